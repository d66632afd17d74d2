//! The architectures as one list, which is set before the language so that builders can replace it.

use std::collections::BTreeSet;

use cumigrate_model::{DirectoryId, Item, ReadForm, Site, Step};
use itertools::Itertools;

use super::architectures::{merge, when_named};
use super::extraction::{Extraction, Extractor, List, Reach};
use super::options::Options;
use super::selection;
use super::writes::{Order, simple_writes};
use crate::enabling::language::unless_chosen;
use crate::facts::Facts;
use crate::given::flags::{GENERAL, flags_of};
use crate::plan::{DefaultArchitectures, Plan};

pub(super) fn extract<'p>(
    facts: &Facts<'p>,
    plan: &Plan<'p>,
    are_fixed: bool,
) -> Option<(Extraction, DefaultArchitectures<'p>)> {
    let writes = simple_writes(facts, &plan.editor, GENERAL, Order::Judged);
    let mut extractor = Extractor::new(facts, plan, Reach::Judged)?;
    let lists = extractor.take_from_general(writes.as_deref())?;
    // Before the language is enabled, there is no default of CMake's to get rid of.
    extractor.found.uncertain.clear();
    let mut general = lists.into_iter().into_group_map_by(|list| facts.home(list.write.steps[0]));
    let options = Options::all(facts, plan);
    let by_home = options.iter().into_group_map_by(|it| facts.home(it.site.calls[0].step));
    let mut default = DefaultArchitectures { are_fixed, ..DefaultArchitectures::default() };
    for (home, options) in by_home.into_iter().sorted_by_key(|(home, _)| *home) {
        let own: Vec<_> =
            options.iter().map(|it| extractor.take_from_options(it)).collect::<Option<_>>()?;
        let lists = general.remove(&home).unwrap_or_default();
        let mut entries = gather(facts, plan, (home, &lists), &mut extractor, &mut default);
        if own.iter().all_equal() {
            entries.extend(own[0].clone());
            default
                .inputs
                .extend(options.iter().flat_map(|it| inputs(facts, it.site.site, &own[0])));
        } else if lists.is_empty() {
            return None;
        } else {
            options
                .iter()
                .zip(own)
                .try_for_each(|(it, own)| extractor.give_to_target(it.site, own))?;
        }
        default.lists.extend((!entries.is_empty()).then(|| (home, merge(&entries).join(" "))));
    }
    default.may_be_empty = !all_calls_have_some(facts);
    // Such a selection needs the language first, and so comes too late for the list.
    let is_late = extractor.found.selections.iter().any(|&it| selection::may_detect(facts, it));
    (general.is_empty() && !is_late).then_some((extractor.found, default))
}

/// Whether every call has architectures, as long as no builder empties a list that they come from.
fn all_calls_have_some(facts: &Facts) -> bool {
    let (project, logic) = (facts.project, facts.logic);
    let loops = facts.open_loops();
    let has_default = |item: &Item| {
        let default = item.value.with_defaults(logic).text();
        default.is_some_and(|it| it.contains(|letter: char| letter.is_ascii_digit()))
    };
    let skipped = loops.filter(|it| it.items_from(1).iter().any(has_default)).map(|head| {
        let first = project.steps().iter().find(|it| it.parent == Some(head.id));
        logic.unless(head.when, first.map_or(head.when, |it| it.when))
    });
    let skipped = logic.any(skipped.collect_vec());
    facts.compile_calls().all(|call| {
        let named = when_named(facts, &flags_of(facts, call, None));
        logic.implies(logic.unless(call.step.when, skipped), named)
    })
}

/// The entries that stand for the general variable in one project.
fn gather<'p>(
    facts: &Facts<'p>,
    plan: &Plan,
    (home, lists): (DirectoryId, &[List<'_, 'p>]),
    extractor: &mut Extractor,
    default: &mut DefaultArchitectures<'p>,
) -> Vec<String> {
    let calls = facts.compile_steps().filter(|step| facts.home(step) == home).collect_vec();
    let needed = facts.any_of(&calls);
    let is_movable = |list: &List<'_, 'p>| {
        let is_local = |step: &&'p Step| {
            facts.may_repeat(step)
                || !facts.is_at_file_scope(step)
                || step.reads.iter().any(|read| read.form == ReadForm::Parameter)
        };
        !list.entries.concat().contains('$') || !list.write.steps.iter().any(is_local)
    };
    let is_certain = |list: &List| facts.logic.implies(needed, facts.any_of(&list.write.steps));
    let writers = || lists.iter().flat_map(|list| list.write.steps.iter().copied());
    let is_fixed = lists.iter().all(is_certain) && !lists.iter().skip(1).any(|list| list.starts)
        || lists.iter().map(|list| &list.entries).all_equal()
            && facts.logic.implies(needed, facts.any_of(&writers().collect_vec()));
    if !is_fixed || !lists.iter().all(is_movable) {
        let name = facts.unused_name("GPU_ARCHITECTURES");
        let lines = extractor.lines(&name, lists);
        extractor.found.mirrors.extend(lines);
        default.inputs.extend(writers());
        return Vec::from_iter((!lists.is_empty()).then(|| format!("${{{name}}}")));
    }
    let entries = lists.iter().flat_map(|list| list.entries.clone()).collect_vec();
    // A comment about the architectures needs them beside it.
    let is_explained = |list: &List| {
        let (write, editor) = (list.write, &plan.editor);
        !default.are_fixed
            && (editor.has_comment(write.site) || editor.comments_in(write.site).next().is_some())
            && write.flags.iter().all(|flag| extractor.found.has_taken(write.site, flag))
    };
    if let Some(last) =
        lists.last().filter(|last| is_certain(last) && lists.iter().any(is_explained))
    {
        let lines = unless_chosen(&merge(&entries).join(" "), false, last.write.steps[0].policies);
        extractor.found.mirrors.insert(last.write.site, lines);
        default.inputs.extend(writers());
        return Vec::new();
    }
    default.inputs.extend(lists.iter().flat_map(|it| inputs(facts, it.write.site, &it.entries)));
    entries
}

/// The steps that compute what some entries of a command refer to.
fn inputs<'p>(facts: &Facts<'p>, site: Site, entries: &[String]) -> Vec<&'p Step> {
    let (project, text) = (facts.project, entries.concat());
    let reads = project.visits(site).flat_map(|step| &step.reads);
    let reads = reads.filter(|read| text.contains(&format!("${{{}}}", read.name)));
    let writers: BTreeSet<_> = reads.flat_map(|read| read.writers.iter().copied()).collect();
    writers.into_iter().map(|writer| &project[writer]).collect()
}
