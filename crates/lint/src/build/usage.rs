//! The include folders or the macros that a target has from its directories, itself and its links.

use cumigrate_model::{Entry, StepId, Target, entries};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::directories::Inherited;

pub(crate) struct Usage<'c, 'p> {
    context: &'c Context<'p>,
    property: &'static str,
    of_directories: Inherited<'p>,
    /// By the target's first definition.
    of_targets: FxHashMap<StepId, Vec<Entry<'p>>>,
}

impl<'c, 'p> Usage<'c, 'p> {
    pub fn folders(context: &'c Context<'p>) -> Self {
        Self::new(context, "INCLUDE_DIRECTORIES", "include_directories")
    }

    pub fn macros(context: &'c Context<'p>) -> Self {
        Self::new(context, "COMPILE_DEFINITIONS", "add_compile_definitions")
    }

    fn new(context: &'c Context<'p>, property: &'static str, for_directory: &str) -> Self {
        let project = context.project;
        let mut of_targets = FxHashMap::<_, Vec<_>>::default();
        for step in project.steps_named(&[&format!("target_{}", property.to_ascii_lowercase())]) {
            let made = context.targets.subject_of(step).and_then(|it| it.definitions.first());
            if let Some(made) = made {
                of_targets.entry(made.id).or_default().extend(entries(step, 1));
            }
        }
        let of_directories = Inherited::new(project, project.steps_named(&[for_directory]));
        Self { context, property, of_directories, of_targets }
    }

    pub fn of(&self, target: &Target<'p>) -> Vec<Entry<'p>> {
        let context = self.context;
        let made = target.definitions[0];
        // A directory's command also reaches the targets that it has made already.
        let steps = self.of_directories.around(made.directory);
        let steps = steps.filter(|step| step.id < made.id || step.directory == made.directory);
        let of = |owner: &Target, property: &str| {
            let given = owner.definitions.first().and_then(|it| self.of_targets.get(&it.id));
            let set = context.target_property(owner, property).into_iter();
            let set = set.flat_map(super::property_entries);
            given.into_iter().flatten().copied().chain(set).collect_vec()
        };
        let own = of(target, self.property).into_iter().filter(Entry::applies_to_owner);
        let for_consumers = format!("INTERFACE_{}", self.property);
        let providers = context.targets.providers(target).into_iter();
        let provided = providers.flat_map(|it| of(it, &for_consumers));
        let inherited = steps.flat_map(|step| entries(step, 0));
        own.chain(inherited).chain(provided.filter(Entry::applies_to_consumers)).collect()
    }
}
