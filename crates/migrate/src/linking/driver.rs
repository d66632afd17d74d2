//! Keeps the compiler that links each target, where CMake would now pick the one for CUDA.

use std::collections::BTreeSet;

use cumigrate_model::{Condition, Site, Step, Symbol, Target, Value};
use cumigrate_rules::inventory::{Module, Role};
use cumigrate_rules::modern::MODERN;
use itertools::Itertools;

use super::Runtime;
use crate::edit::Rank;
use crate::facts::{Call, Code, Facts, Format};
use crate::given::host_flags::CXX_FLAGS;
use crate::placer::Placer;
use crate::plan::candidates::Candidate;
use crate::plan::{Placement, Plan, Planned};
use crate::style::Accident;

/// Where a target has sources of these extensions for the host compiler.
fn has_host_sources(facts: &Facts, target: &Target, extensions: &[&str]) -> Condition {
    let sources = target
        .sources
        .iter()
        .filter(|source| facts.goes_to_nvcc(source.step, source.item) == Condition::NEVER);
    facts.logic.any(sources.map(|source| {
        facts.logic.and(source.step.when, facts.has_extension(source.step, source.item, extensions))
    }))
}

/// Whether all links depend on their driver. One as CUDA takes none of the settings for C or C++
/// that `language` names, and records no run path for the toolkit's libraries.
fn matters_for_all(facts: &Facts, runtime: &Runtime, language: &str) -> bool {
    let shapes_link = |name: &str| {
        name.starts_with("CMAKE_")
            && name.split('_').contains(&language)
            && (language == "C" || !name.starts_with(CXX_FLAGS))
            && !MODERN.cxx_compile_setting.is_match(&name.replace("_C_", "_CXX_"))
    };
    let commands =
        ["add_link_options", "target_link_options", "target_link_libraries", "set_property"];
    let mut words = facts.project.steps_named(&commands).flat_map(|step| &step.items);
    !matches!(runtime, Runtime::Static)
        || facts
            .written_names()
            .any(|name| shapes_link(name) || name.starts_with("CMAKE_INTERPROCEDURAL_OPTIMIZATION"))
        || words.any(|word| word.value.outline().contains("$<LINK_LANG"))
        || crate::enabling::host_compiler::is_chosen(facts)
        || facts.project.steps_with(&[Role::LinkCublas, Role::LinkCufft]).next().is_some()
        || facts.project.steps_named(&["link_directories", "link_libraries"]).next().is_some()
}

fn matters_for(facts: &Facts, target: &Target) -> bool {
    let is_shared_library =
        |symbol: &Symbol| symbol.toolkit_name().is_some_and(|name| name != "CUDA_LIBRARIES");
    let may_need_run_path = |library: &Value| {
        library.symbols().any(is_shared_library)
            || library.outline().starts_with(['?', '/'])
                && !matches!(library.only_symbol(), Some(Symbol::Toolkit { .. }))
    };
    let closure = facts.targets.link_closure(target);
    facts.targets.property(target, "INTERPROCEDURAL_OPTIMIZATION").next().is_some()
        || facts.targets.property(target, "CXX_LINKER_LAUNCHER").next().is_some()
        || closure.iter().flat_map(|linked| &linked.definitions).any(|made| made.has("IMPORTED"))
        || closure.iter().flat_map(|it| &it.links).any(|link| may_need_run_path(&link.item.value))
        || target.definitions[0].policies < (3, 4) && facts.code.looks_up_symbols()
}

/// A library without a type is shared if the builder says so.
fn may_be_linked(facts: &Facts, made: &Step) -> bool {
    let is_shared = ["SHARED", "MODULE"].iter().any(|keyword| {
        made.items
            .iter()
            .any(|item| item.value.with_defaults(facts.logic).outline().contains(keyword))
    });
    facts.project.name(made).ends_with("executable")
        || is_shared
        || !made.has("STATIC") && !made.has("OBJECT")
}

/// FindCUDA always linked its targets with the C++ compiler.
pub(super) fn keep_cxx_linkers(facts: &Facts, runtime: &Runtime, plan: &mut Plan) {
    let matters = matters_for_all(facts, runtime, "CXX");
    for site in &facts.sites {
        let Some(need) =
            site.calls.iter().filter_map(|call| cxx_linker_need(facts, call, matters)).max()
        else {
            continue;
        };
        let change = "targets with only CUDA sources are linked as CUDA, without the C++ flags and \
                      without a run path for the toolkit's libraries";
        if need == Need::Flags && plan.offer(Candidate::WithoutCxxLinker(site.site))
            || need != Need::Language && plan.drops(Accident::Linker, facts, site.site, change)
        {
            continue;
        }
        plan.set_property(Placement::Target(site.site), "LINKER_LANGUAGE", "CXX");
        plan.target(site.site).remark = (need != Need::Language)
            .then_some(" # Linked as CUDA, it may lose run paths and C++ flags.");
    }
}

/// What a target would lack without the C++ linker.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// Only the project's C++ flags, of which the model knows whether they reach a link.
    Flags,
    Settings,
    Language,
}

fn cxx_linker_need(facts: &Facts, call: &Call, matters_for_all: bool) -> Option<Need> {
    let target = facts.target_of(call)?;
    let has_cxx =
        facts.logic.implies(call.step.when, has_host_sources(facts, target, &Code::CXX_SOURCES));
    if has_cxx || facts.targets.property(target, "LINKER_LANGUAGE").next().is_some() {
        return None;
    }
    if call.has_cuda != Condition::ALWAYS && !(call.step.has("STATIC") && call.has_unknown_sources)
    {
        return Some(Need::Language);
    }
    let archiving = ["CREATE_STATIC_LIBRARY", "ARCHIVE_CREATE", "ARCHIVE_APPEND", "ARCHIVE_FINISH"];
    let matters = archiving.iter().any(|rule| facts.is_written(&format!("CMAKE_CXX_{rule}")))
        || may_be_linked(facts, call.step) && (matters_for_all || matters_for(facts, target));
    let has_flags = || facts.written_names().any(|name| name.starts_with(CXX_FLAGS));
    let flags = || (may_be_linked(facts, call.step) && has_flags()).then_some(Need::Flags);
    matters.then_some(Need::Settings).or_else(flags)
}

/// CUDA objects had no language, so a C program that took them in was still linked as C.
pub(super) fn keep_c_linkers(placer: &Placer, runtime: &Runtime, plan: &mut Plan) -> Planned {
    let facts = placer.facts;
    let holders = facts
        .compile_calls()
        .filter(|call| call.format == Some(Format::Object) && facts.module == Module::Stock);
    let holders = holders.flat_map(|call| facts.holders_of(call)).collect_vec();
    let matters = matters_for_all(facts, runtime, "C");
    let mut sites = BTreeSet::new();
    for target in facts.targets.all() {
        let Some(parts) = parts_in_c(facts, target) else { continue };
        let is_affected = parts.iter().any(|part| holders.iter().any(|holder| holder.is(part)))
            && (matters || matters_for(facts, target));
        let plain = target.definitions.iter().filter(|made| {
            made.role().is_none()
                && may_be_linked(facts, made)
                && placer.enabling.covers(facts, made)
        });
        sites.extend(plain.filter(|_| is_affected).map(|made| made.site));
    }
    for site in sites {
        let mut made = facts.project.visits(site).map(|visit| facts.targets.subject_of(visit));
        if !made.all(|target| target.is_some_and(|it| parts_in_c(facts, it).is_some())) {
            let message = "this makes C targets that would newly be linked by C++, and others too";
            return facts.refuse(site, message, "c-linker");
        }
        let name = plan.editor.argument(site, 0);
        let line = format!("set_target_properties({name} PROPERTIES LINKER_LANGUAGE C)");
        plan.editor.insert_after(site, Rank::Settings, vec![line]);
        keep_cxx_library_off(placer, site, plan);
    }
    Ok(())
}

/// CMake links the C++ library wherever there are CUDA objects. A C program had it only by asking.
fn keep_cxx_library_off(placer: &Placer, site: Site, plan: &mut Plan) {
    let facts = placer.facts;
    let asks = |target: &Target| {
        let mut links = facts.targets.link_closure(target).into_iter().flat_map(|it| &it.links);
        links.any(|link| link.item.value.outline().contains("stdc++"))
    };
    let made = facts.project.visits(site);
    let made = made.filter(|made| !facts.targets.subject_of(made).is_some_and(asks)).collect_vec();
    if let Some(anchor) = facts.anchor(&made).filter(|it| !placer.enabling.comes_after(facts, it)) {
        let lines = vec![
            "# C programs link the libraries of C++ only if they ask for them.".to_owned(),
            "list(REMOVE_ITEM CMAKE_CUDA_IMPLICIT_LINK_LIBRARIES stdc++ m)".to_owned(),
        ];
        plan.add(Placement::Directory(anchor), lines);
    }
}

/// A target and the archives that go into it, if CMake links them as C for want of other languages.
fn parts_in_c<'f, 'p>(facts: &'f Facts<'p>, target: &'f Target<'p>) -> Option<Vec<&'f Target<'p>>> {
    let is_chosen = facts.targets.property(target, "LINKER_LANGUAGE").next().is_some();
    if is_chosen || has_host_sources(facts, target, &["c"]) == Condition::NEVER {
        return None;
    }
    let is_archive = |part: &Target| {
        part.definitions.iter().any(|made| !made.has("SHARED") && !made.has("MODULE"))
    };
    let is_all_c = |part: &&Target| {
        has_host_sources(facts, part, &Code::CXX_SOURCES) == Condition::NEVER
            && !part.sources.iter().any(|source| facts.is_unknown_source(&source.item.value))
    };
    let mut parts = facts.targets.link_closure(target);
    parts.retain(|part| part.is(target) || is_archive(part));
    parts.iter().all(is_all_c).then_some(parts)
}
