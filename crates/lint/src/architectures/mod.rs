//! The list in `CUDA_ARCHITECTURES`: what it holds, and who gets to choose it.

mod forced;
mod missing;
mod native;
mod passed;
mod spelling;
mod torch;

use cumigrate_model::{Condition, Step, Target, Value};
use cumigrate_rules::toolkits::Release;

use crate::build::{self, ARCHITECTURES, CudaTarget};
use crate::context::Context;
use crate::{Finding, conditions};

const PROPERTY: &str = "CUDA_ARCHITECTURES";
const ENVIRONMENT: &str = "ENV{CUDAARCHS}";

/// The architectures of a target that has CUDA sources, or may have.
struct Choice<'c, 'p> {
    target: &'c Target<'p>,
    definition: &'p Step,
    when: Condition,
    value: Value,
}

impl<'c, 'p> Choice<'c, 'p> {
    fn of(context: &'c Context<'p>, definition: &'p Step, when: Condition) -> Option<Self> {
        let target = context.targets.subject_of(definition)?;
        let value = build::property(context, target, definition, PROPERTY)?;
        let value = value.given(when, context.logic);
        (!context.is_uncalled(definition)).then_some(Self { target, definition, when, value })
    }

    /// Whether the target keeps what the variable held when it was made.
    fn is_inherited(&self, context: &Context) -> bool {
        context.target_property(self.target, PROPERTY).is_empty()
    }

    /// Whether the list that a builder passes can reach the target.
    fn takes_builders(&self) -> bool {
        self.value.symbols().filter_map(conditions::name).any(|name| name == ARCHITECTURES)
    }

    /// The commands that gave the variable that value.
    fn writers<'q>(&self, context: &Context<'q>) -> Vec<&'q Step> {
        let project = context.project;
        let binding = project.variable(ARCHITECTURES, self.definition.moment, self.when);
        binding.writers.iter().map(|&(step, _)| &project[step]).collect()
    }
}

pub(crate) fn check(
    context: &Context,
    targets: &[CudaTarget],
    toolkit: Option<Release>,
) -> Vec<Finding> {
    let known = targets.iter().map(|of| (of.definition, of.when));
    let made = known.chain(build::possible_targets(context, targets));
    let choices: Vec<_> = made.filter_map(|(made, when)| Choice::of(context, made, when)).collect();
    let sure = if targets.is_empty() { &[][..] } else { &choices };
    let discarded = torch::check(context, &choices);
    // A list that nothing is compiled for overrides nothing.
    let forced = if discarded.is_empty() { forced::check(context, &choices) } else { Vec::new() };
    [
        spelling::check(context, &choices),
        missing::check(context, sure),
        passed::check(context, &choices, toolkit),
        forced,
        native::check(context, &choices),
        discarded,
    ]
    .concat()
}
