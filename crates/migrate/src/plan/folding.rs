//! Lines that many targets need alike become one function.

use cumigrate_model::ReadForm;
use itertools::Itertools;
use regex::regex;
use rustc_hash::FxHashSet;

use super::Plan;
use crate::edit::{Lines, Rank};
use crate::facts::{CallSite, Facts};

/// A function has to save this many lines, beyond those that it takes.
const WORTHWHILE: usize = 6;

/// Puts what each target was given behind the command that makes it.
pub(crate) fn append_settings(facts: &Facts, plan: &mut Plan) {
    let parameter = facts.unused_name("target");
    let bodies =
        facts.target_sites().map(|site| (site, body(plan, site, &parameter))).collect_vec();
    let mut folded = FxHashSet::default();
    let mut functions = 0;
    let foldable = bodies.iter().filter(|(site, body)| can_fold(facts, site, body));
    let by_body = foldable.map(|(site, body)| (body, *site)).into_group_map();
    for (body, alike) in by_body.into_iter().sorted_by_key(|(_, sites)| sites[0].calls[0].step.id) {
        let steps = alike.iter().flat_map(|site| site.steps()).collect_vec();
        let pays = alike.len() * body.len() >= alike.len() + body.len() + 3 + WORTHWHILE;
        let is_shared =
            |anchor: &&_| steps.iter().all(|step| facts.home(step) == facts.home(anchor));
        let Some(anchor) = pays.then(|| facts.anchor(&steps)).flatten().filter(is_shared) else {
            continue;
        };
        functions += 1;
        let suffix = if functions > 1 { format!("_{functions}") } else { String::new() };
        let name = facts.unused_name(&format!("apply_cuda_settings{suffix}"));
        let head = vec![
            "# Gives a CUDA target the project's settings, as they stand at the call.".to_owned(),
            format!("function({name} {parameter})"),
        ];
        let definition = [head, body.clone(), vec!["endfunction()".to_owned()]].concat();
        plan.editor.insert_before(anchor.site, Rank::Functions, definition);
        for site in alike {
            let call = format!("{name}({})", plan.target(site.site).name);
            plan.editor.insert_after(site.site, Rank::Settings, vec![call]);
            folded.insert(site.site);
        }
    }
    for (site, _) in bodies.iter().filter(|(site, _)| !folded.contains(&site.site)) {
        let lines = plan.target(site.site).lines();
        plan.editor.insert_after(site.site, Rank::Settings, lines);
    }
}

/// What a target was given, with a function's parameter in place of its name.
fn body(plan: &mut Plan, site: &CallSite, parameter: &str) -> Lines {
    let (target, reference) = (plan.target(site.site), format!("${{{parameter}}}"));
    let name = std::mem::replace(&mut target.name, reference.clone());
    let (named, general) = (format!("({name} "), format!("({reference} "));
    let lines = target.lines().iter().map(|line| line.replace(&named, &general)).collect();
    target.name = name;
    lines
}

/// A function cannot see a macro's parameters, nor set CMake's variables for the directory.
fn can_fold(facts: &Facts, site: &CallSite, body: &Lines) -> bool {
    let reads = facts.project.visits(site.site).flat_map(|step| &step.reads);
    let mut parameters = reads.filter(|read| read.form == ReadForm::Parameter);
    let is_local = |line: &String| regex!(r"\$\{ARG|CMAKE_CUDA_FLAGS|^#").is_match(line);
    !body.iter().any(is_local)
        && !parameters
            .any(|read| body.iter().any(|line| line.contains(&format!("${{{}}}", read.name))))
}
