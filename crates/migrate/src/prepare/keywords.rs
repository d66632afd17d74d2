//! Type keywords that reach a call behind its sources, inside a variable such as `ARGN`.

use itertools::Itertools;

use crate::edit::{Lines, Rank};
use crate::facts::{Facts, TYPE_KEYWORDS};
use crate::given::arguments::buried;
use crate::plan::Plan;

/// FindCUDA took them anywhere; CMake's own commands want them first.
pub(super) fn move_to_front(facts: &Facts, plan: &mut Plan) {
    for site in facts.target_sites() {
        let holders = site.calls.iter().flat_map(|call| buried(site, call)).map(|it| it.argument);
        let Ok(position) = holders.unique().exactly_one() else { continue };
        let [keywords, rest] = ["target_type", "target_arguments"].map(|it| facts.unused_name(it));
        let lines = split(&plan.editor.argument(site.site, position), &keywords, &rest);
        plan.editor.insert_before(site.site, Rank::Settings, lines);
        plan.editor.append_to_argument(site.site, 0, &format!(" ${{{keywords}}}"));
        plan.editor.replace_argument(site.site, position, format!("${{{rest}}}"));
    }
}

/// Lines that sort the words of a list into two variables.
pub(super) fn split(list: &str, keywords: &str, rest: &str) -> Lines {
    let types = TYPE_KEYWORDS.join("|");
    vec![
        format!("set({keywords} {list})"),
        format!("set({rest} {list})"),
        format!("list(FILTER {keywords} INCLUDE REGEX \"^({types})$\")"),
        format!("list(FILTER {rest} EXCLUDE REGEX \"^({types})$\")"),
    ]
}
