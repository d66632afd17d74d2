//! Generated objects brought no CUDA runtime to a link, and those of an OBJECT library do.

use cumigrate_model::{Entry, Step, Target};
use itertools::Itertools;

use super::generating;
use crate::edit::Rank;
use crate::facts::{Facts, Format};
use crate::plan::Plan;

/// Leaves the runtime to the project, for the targets to which FindCUDA linked none.
pub(super) fn keep_unlinked(facts: &Facts, plan: &mut Plan) {
    let sites = generating(facts).filter(|site| site.compiles() && site.format() == Format::Object);
    let users = sites.flat_map(|site| &site.calls).flat_map(|call| facts.users_of(call));
    let linked = users.flat_map(|user| {
        let is_final = user.definitions.iter().all(|made| is_linked(facts, made));
        let consumers = if is_final { Vec::new() } else { facts.targets.consumers(user) };
        consumers.into_iter().chain([user])
    });
    let made = linked.flat_map(|target| &target.definitions).filter(|made| is_linked(facts, made));
    for site in made.map(|made| made.site).unique() {
        let mut targets = facts.project.visits(site).map(|made| facts.targets.subject_of(made));
        if targets.all(|target| target.is_some_and(|target| lacks_runtime(facts, target))) {
            let name = plan.editor.argument(site, 0);
            let line =
                format!("set_target_properties({name} PROPERTIES CUDA_RUNTIME_LIBRARY None)");
            plan.editor.insert_after(site, Rank::Settings, vec![line]);
        }
    }
}

fn is_linked(facts: &Facts, made: &Step) -> bool {
    facts.project.name(made).ends_with("executable") || made.has("SHARED") || made.has("MODULE")
}

fn lacks_runtime<'p>(facts: &Facts<'p>, target: &Target<'p>) -> bool {
    let may_be_runtime = |link: &Entry| {
        let value = facts.settled(&link.item.value);
        let mut names = value.symbols().map(|symbol| symbol.toolkit_name());
        value.outline().contains("cudart")
            || names.any(|name| match name {
                Some(name) => name == "CUDA_LIBRARIES" || name.to_lowercase().contains("cudart"),
                // An unknown library may be one of the project's that leaves it to the language.
                None => facts.target_sites().next().is_some(),
            })
    };
    facts.targets.link_closure(target).iter().all(|part| {
        !part.links.iter().any(may_be_runtime)
            && part.definitions.iter().all(|it| it.role().is_none() && !facts.is_native(part, it))
    })
}
