//! Gives an OBJECT library what FindCUDA gave its files, and no more.

use std::path::Path;

use cumigrate_model::{Condition, Item, Step};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use crate::edit::{Rank, guarded};
use crate::facts::{Call, CallSite, Facts, Format};
use crate::given::flags;
use crate::given::macros::{Given, given, name_in};
use crate::plan::{CheckEach, Placement, Plan, Planned};

const DEFINING: [&str; 2] = ["add_definitions", "add_compile_definitions"];

pub(super) fn inherit_settings(facts: &Facts, site: &CallSite, plan: &mut Plan) -> Planned {
    let placement = Placement::Target(site.site);
    let is_shared = is_shared(facts, site)?;
    match site.format() {
        Format::Object if is_shared => {
            plan.set_property(placement, "POSITION_INDEPENDENT_CODE", "ON");
        }
        Format::Object => {}
        Format::Ptx => plan.set_property(placement, "CUDA_PTX_COMPILATION", "ON"),
        Format::Cubin => plan.set_property(placement, "CUDA_CUBIN_COMPILATION", "ON"),
        Format::Fatbin => plan.set_property(placement, "CUDA_FATBIN_COMPILATION", "ON"),
    }
    if matches!(site.format(), Format::Cubin | Format::Fatbin) {
        plan.cmake_needed = (Format::FIRST_WITH_RULES, Some(site.site));
    }
    if site.role == Role::WrapSources
        && !site.calls[0].step.has("PHONY")
        && !facts.copy_lacks("TARGET_PROPERTY:${cuda_target}")
    {
        follow_owner(site, is_shared, plan);
        return Ok(());
    }
    if takes_directory_links(facts, site) {
        plan.set_property(placement, "LINK_LIBRARIES", "");
    }
    check_later_folders(facts, site)?;
    let later = later_macros(facts, site, plan)?;
    if !later.is_empty() {
        let options = later.iter().unique().map(|name| format!("-U{name}")).join(";");
        plan.add_options(placement, Vec::new(), None, &options);
    }
    Ok(())
}

/// Whether `link_libraries` may give the library the definitions and folders of some target.
fn takes_directory_links(facts: &Facts, site: &CallSite) -> bool {
    let may_be_target = |library: &Item| match library.text() {
        Some(name) => name.contains([':', '$']) || facts.targets.get(&library.value).is_some(),
        None => library.value.symbols().any(|symbol| symbol.toolkit_name().is_none()),
    };
    facts.project.steps_named(&["link_libraries"]).any(|step| {
        step.items.iter().any(may_be_target)
            && site.steps().any(|call| step.id < call.id && facts.applies_to(step, call))
    })
}

fn is_shared(facts: &Facts, site: &CallSite) -> Planned<bool> {
    let mut keywords = site.calls.iter().flat_map(|call| &call.keywords);
    let is_known = keywords.all(|word| word.text().is_some() && word.when == Condition::ALWAYS);
    let is_shared = |call: &Call| call.is_for_shared_library() && !call.step.has("STATIC");
    match site.agreed(is_shared) {
        Some(is_shared) if is_known => Ok(is_shared),
        _ => facts.refuse(
            site.site,
            "whether these objects are for a shared library depends on the configuration",
            "object-type",
        ),
    }
}

/// `cuda_wrap_srcs` took the folders and definitions of the target that it names.
fn follow_owner(site: &CallSite, is_shared: bool, plan: &mut Plan) {
    let owner = plan.editor.argument_for_quotes(site.site, 0);
    let [folders, macros] = ["INCLUDE_DIRECTORIES", "COMPILE_DEFINITIONS"]
        .map(|property| format!("$<TARGET_PROPERTY:{owner},{property}>"));
    let exports = if is_shared { format!(" {owner}_EXPORTS") } else { String::new() };
    let name = &plan.target(site.site).name;
    let lines = vec![
        format!("target_include_directories({name} PRIVATE {folders})"),
        format!("target_compile_definitions({name} PRIVATE {macros}{exports})"),
    ];
    plan.add(Placement::Target(site.site), lines);
}

fn follows(facts: &Facts, step: &Step, call: &Step) -> bool {
    call.directory == step.directory
        && call.id < step.id
        && facts.logic.overlap(call.when, step.when)
}

/// A library also takes the folders that its directory adds later. A compile that worked without
/// them finds nothing new there, but for a header that it can do without.
fn check_later_folders(facts: &Facts, site: &CallSite) -> Planned {
    let is_generated = |header: &str| {
        let mut outputs =
            facts.project.steps_named(&["configure_file"]).filter_map(|it| it.items.get(1));
        outputs.any(|output| Path::new(&output.value.outline()).ends_with(header))
    };
    let brings_one = |step: &&Step| {
        facts.code.optional_headers().iter().any(|header| {
            let mut paths = step.items.iter().map(|it| facts.path_of(step, it).join(header));
            is_generated(header) || paths.any(|path| facts.code.tree().kind(&path).is_some())
        })
    };
    let steps = facts.project.steps_named(&["include_directories"]);
    let later = steps.filter(|step| site.steps().any(|call| follows(facts, step, call)));
    later.filter(brings_one).check_each(|step| {
        facts.refuse(
            step.site,
            "CUDA files compiled above this would newly find a header that `__has_include` asks for", "later-folder",
        )
    })
}

/// The other calls took the directory's definitions as they stood; a library takes later ones too.
fn later_macros(facts: &Facts, site: &CallSite, plan: &mut Plan) -> Planned<Vec<String>> {
    let mut later = Vec::new();
    facts.project.steps_named(&DEFINING).check_each(|step| {
        let follows = |call: &Step| follows(facts, step, call);
        if !site.steps().any(follows) {
            return Ok(());
        }
        let items = step.items.iter().filter(|item| !facts.settled(&item.value).is_empty());
        let is_given =
            |item: &Item| site.calls.iter().all(|it| flags::includes(facts, it, &item.value));
        let new = items.filter(|item| !is_given(item));
        for definition in new.filter_map(|item| definition_in(facts, step, item)) {
            let name = name_in(&definition);
            let is_known = !name.contains(['?', '$']) && site.steps().all(follows);
            match site.agreed(|call| given(facts, call, &definition)) {
                Some(Given::Always) => {}
                Some(Given::Never) if is_known => later.push(name.to_owned()),
                _ => return take_back(facts, site, step, plan),
            }
        }
        Ok(())
    })?;
    Ok(later)
}

/// Has the configure find out which macros a command adds, and undefine those for the library.
fn take_back(facts: &Facts, site: &CallSite, step: &Step, plan: &mut Plan) -> Planned {
    let library = plan.target(site.site).name.clone();
    if library.contains('$') || !facts.is_plain_statement(step) {
        let message = "this definition would newly reach CUDA files compiled above it";
        return facts.refuse(step.site, message, "later-definition");
    }
    let [earlier, added] = ["earlier_macros", "added_macros"].map(|it| facts.unused_name(it));
    let read = |name| format!("get_directory_property({name} COMPILE_DEFINITIONS)");
    let lines = vec![
        format!("# nvcc compiles {library} without these."),
        read(&added),
        format!("list(REMOVE_ITEM {added} \"\" ${{{earlier}}})"),
        format!("list(TRANSFORM {added} REPLACE \"^([^=]+).*\" \"-U\\\\1\")"),
        format!("target_compile_options({library} PRIVATE ${{{added}}})"),
    ];
    let exists = site.calls.iter().all(|it| it.has_cuda == Condition::ALWAYS)
        && facts.logic.implies(step.when, facts.logic.any(site.steps().map(|it| it.when)));
    let test = (!exists).then(|| format!("TARGET {library}"));
    plan.editor.insert_before(step.site, Rank::Settings, vec![read(&earlier)]);
    plan.editor.insert_after(step.site, Rank::Settings, guarded(test.as_deref(), lines));
    Ok(())
}

/// What an argument may define, with `?` for what is unknown of it.
fn definition_in(facts: &Facts, step: &Step, item: &Item) -> Option<String> {
    let outline = item.value.outline();
    let is_flag = facts.project.name(step) == "add_definitions" && !outline.starts_with('?');
    if !is_flag {
        return Some(outline.trim_start_matches("-D").to_owned());
    }
    let definition = outline.strip_prefix("-D").or(outline.strip_prefix("/D"))?;
    // Several in one string are options, and are kept from nvcc as such.
    (!name_in(definition).contains(' ')).then(|| definition.to_owned())
}
