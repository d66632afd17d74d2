//! Keeps CUDA out of the list of enabled languages, where a project works through that list.

use cumigrate_model::Step;
use itertools::Itertools;

use crate::edit::Rank;
use crate::placer::Placer;
use crate::plan::{CheckEach, Plan, Planned};

pub(crate) fn hide_language(placer: &Placer, plan: &mut Plan) -> Planned {
    let facts = placer.facts;
    if placer.enabling.points.is_empty() {
        return Ok(());
    }
    let getters = facts.project.steps_named(&["get_property", "get_cmake_property"]);
    let getters = getters.filter(|step| step.has("ENABLED_LANGUAGES") && step.items.len() <= 4);
    getters.unique_by(|step| step.site).check_each(|getter| {
        let mut readers = getter.writes.iter().flat_map(|write| facts.reads(&write.name));
        let is_used = readers.any(|(reader, _)| facts.project.name(reader) != "message");
        let is_later =
            |visit: &Step| placer.enabling.points.iter().any(|point| point.step.id < visit.id);
        if !is_used || !facts.project.visits(getter.site).any(is_later) {
            return Ok(());
        }
        if !facts.modern.is_empty() {
            let message = "this list would newly hold CUDA in some configurations";
            return facts.refuse(getter.site, message, "language-list");
        }
        let list = plan.editor.argument(getter.site, 0);
        let line = format!("list(REMOVE_ITEM {list} CUDA) # nvcc has settings of its own.");
        plan.editor.insert_after(getter.site, Rank::Settings, vec![line]);
        Ok(())
    })
}
