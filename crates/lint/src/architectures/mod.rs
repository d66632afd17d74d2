//! The list in `CUDA_ARCHITECTURES`: what it holds, and who gets to choose it.

mod forced;
mod missing;
mod native;
mod spelling;
mod torch;

use cumigrate_model::{Condition, Step, Target, Value};

use crate::Finding;
use crate::build::{self, ARCHITECTURES, CudaTarget};
use crate::context::Context;

const PROPERTY: &str = "CUDA_ARCHITECTURES";
const ENVIRONMENT: &str = "ENV{CUDAARCHS}";

/// The architectures of a target that has CUDA sources, or may have.
struct Choice<'c, 'p> {
    target: &'c Target<'p>,
    definition: &'p Step,
    when: Condition,
    value: Value,
}

impl Choice<'_, '_> {
    /// Whether the target keeps what the variable held when it was made.
    fn is_inherited(&self, context: &Context) -> bool {
        context.target_property(self.target, PROPERTY).is_empty()
    }

    /// The commands that gave the variable that value.
    fn writers<'p>(&self, context: &Context<'p>) -> Vec<&'p Step> {
        let project = context.project;
        let binding = project.variable(ARCHITECTURES, self.definition.moment, self.when);
        binding.writers.iter().map(|&(step, _)| &project[step]).collect()
    }
}

pub(crate) fn check(context: &Context, targets: &[CudaTarget]) -> Vec<Finding> {
    let known = targets.iter().map(|of| (of.definition, of.when));
    let made = known.chain(build::possible_targets(context, targets));
    let choices = made.filter_map(|(definition, when)| {
        let target = context.targets.subject_of(definition)?;
        let value = build::property(context, target, definition, PROPERTY)?;
        let value = value.given(when, context.logic);
        (!context.is_uncalled(definition)).then_some(Choice { target, definition, when, value })
    });
    let choices: Vec<_> = choices.collect();
    let sure = if targets.is_empty() { &[][..] } else { &choices };
    let discarded = torch::check(context, &choices);
    // A list that nothing is compiled for overrides nothing.
    let forced = if discarded.is_empty() { forced::check(context, &choices) } else { Vec::new() };
    [
        spelling::check(context, &choices),
        missing::check(context, sure),
        forced,
        native::check(context, &choices),
        discarded,
    ]
    .concat()
}
