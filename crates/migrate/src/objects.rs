//! Lists of generated objects and PTX files become OBJECT libraries.

use cumigrate_model::{Condition, Item, Meaning, ReadForm, Step, Symbol};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use crate::edit::{Lines, guarded};
use crate::facts::{Call, CallSite, Code, Facts, Format};
use crate::plan::{Plan, Planned, Spot, command};
use crate::targets::{is_keyword_argument, options_position};

const OUTPUT_FOLDER: &str = "CUDA_GENERATED_OUTPUT_DIR";
const LISTS_SOURCES: [&str; 5] = [
    "add_library",
    "add_executable",
    "cuda_add_library",
    "cuda_add_executable",
    "target_sources",
];

fn generating<'f, 'p>(facts: &'f Facts<'p>) -> impl Iterator<Item = &'f CallSite<'p>> {
    facts
        .sites
        .iter()
        .filter(|site| site.role.result_position().is_some())
}

/// Names each library after the variable that held its files.
pub(crate) fn name_libraries(facts: &Facts, plan: &mut Plan) -> Planned {
    let mut taken = facts
        .project
        .steps_named(&["add_custom_target"])
        .filter_map(|step| step.word(0))
        .collect_vec();
    for site in generating(facts).filter(|site| site.compiles()) {
        let variable = plan
            .editor
            .argument_for_quotes(site.site, site.first_source() - 1);
        let stem = if variable.contains('$') {
            format!("cuda_{}", site.format().extension().replace('o', "objects"))
        } else {
            variable.trim_matches('_').to_ascii_lowercase()
        };
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let is_free = |name: &String| {
            !taken.contains(name) && facts.targets.get(&name.as_str().into()).is_none()
        };
        let stem = std::iter::once(stem.clone())
            .chain(numbered)
            .find(is_free)
            .unwrap_or_default();
        taken.push(stem.clone());
        plan.target(site.site).is_cuda_only = true;
        let runs_once = site.calls.len() == 1 && facts.is_plain_statement(site.calls[0].step);
        plan.target(site.site).name = if runs_once {
            stem
        } else {
            let text = distinguishing_text(facts, site)
                .map_or_else(|| source_stem(facts, site, plan), Ok)?;
            format!("{text}_{stem}")
        };
    }
    Ok(())
}

/// A reference that is a different word at each visit: a parameter or a loop's variable.
fn distinguishing_text(facts: &Facts, site: &CallSite) -> Option<String> {
    let project = facts.project;
    let first = site.calls[0].step;
    let nearby = |step: &Step| {
        project
            .steps()
            .iter()
            .filter(move |other| other.parent == step.parent && other.site.file == step.site.file)
            .collect::<Vec<_>>()
    };
    let names = nearby(first)
        .into_iter()
        .flat_map(|step| &step.reads)
        .filter(|read| read.form != ReadForm::Bare)
        .map(|read| (read.name.clone(), read.form));
    let is_distinct = |(name, form): &(std::sync::Arc<str>, ReadForm)| {
        let value = |step: &Step| match form {
            ReadForm::Parameter => nearby(step)
                .into_iter()
                .flat_map(|step| &step.reads)
                .find(|read| read.name == *name)
                .map(|read| read.value.clone()),
            _ => Some(project.value_at(name, step)),
        };
        let is_word = |value: &cumigrate_model::Value| {
            let unknown_parameter = matches!(value.only_symbol(), Some(Symbol::Computed { step, name }) if &**name != "ARGN" && matches!(project.name(&project[*step]), "function" | "macro"));
            unknown_parameter
                || value.text().is_some_and(|text| {
                    !text.is_empty()
                        && text
                            .chars()
                            .all(|c| c.is_ascii_alphanumeric() || "_.+-".contains(c))
                })
        };
        let values: Option<Vec<_>> = site
            .steps()
            .map(|step| value(step).filter(is_word))
            .collect();
        let varies = |step: &Step| {
            *form == ReadForm::Parameter
                || project
                    .variable(name, step.moment, step.when)
                    .writers
                    .iter()
                    .all(|&(writer, _)| {
                        project.ancestry(step).any(|outer| {
                            outer.id == writer || Some(outer.id) == project[writer].parent
                        })
                    })
        };
        values.is_some_and(|values| values.iter().map(cumigrate_model::target_key).all_unique())
            && site.steps().all(varies)
    };
    names
        .unique_by(|(name, _)| name.clone())
        .find(is_distinct)
        .map(|(name, _)| format!("${{{name}}}"))
}

/// A reference to a name made from the sources, where each visit has other ones.
fn source_stem(facts: &Facts, site: &CallSite, plan: &mut Plan) -> Planned<String> {
    let stem = |call: &Call| {
        Some(
            facts
                .path_of(call.step, call.sources.iter().exactly_one().ok()?)
                .file_stem()?
                .to_owned(),
        )
    };
    let paths = |call: &Call| {
        call.sources
            .iter()
            .map(|source| cumigrate_model::target_key(&source.value))
            .collect_vec()
    };
    let (name, sources) = (
        facts.unused_name("kernel_name"),
        written_sources(facts, site, plan).join(" "),
    );
    let lines = if site
        .calls
        .iter()
        .map(stem)
        .collect::<Option<Vec<_>>>()
        .is_some_and(|stems| stems.iter().all_unique())
    {
        vec![format!("get_filename_component({name} {sources} NAME_WLE)")]
    } else if site
        .calls
        .iter()
        .map(|call| (call.step.directory, paths(call)))
        .all_unique()
    {
        let list = sources.replace('"', "");
        vec![format!(
            "string(MD5 {name} \"${{CMAKE_CURRENT_BINARY_DIR}} {list}\")"
        )]
    } else {
        let help = "give the function or loop a variable that holds a different word each time";
        return facts.refuse(
            site.site,
            "this runs more than once, and nothing here can name a library for each time",
            help,
        );
    };
    plan.editor
        .insert_before(site.site, crate::edit::Rank::Settings, lines);
    Ok(format!("${{{name}}}"))
}

fn written_sources(facts: &Facts, site: &CallSite, plan: &Plan) -> Vec<String> {
    let end = options_position(facts, site).unwrap_or(facts.project[site.site].arguments.len());
    let written =
        (site.first_source()..end).filter(|&position| !is_keyword_argument(site, position));
    written
        .map(|position| plan.editor.argument(site.site, position))
        .collect()
}

pub(crate) fn rewrite<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) -> Planned {
    for site in generating(facts) {
        let variable = plan.editor.argument(site.site, site.first_source() - 1);
        if !site.compiles() {
            plan.editor
                .replace_command(site.site, vec![format!("set({variable})")]);
            continue;
        }
        inherit_settings(facts, site, plan)?;
        let name = plan.target(site.site).name.clone();
        let (preparation, sources, test) = sources(facts, site, plan);
        let result = match site.format() {
            Format::Object => hand_over_objects(facts, site, plan, &variable)?,
            _ => hand_over_files(facts, site, plan, &variable, &sources)?,
        };
        let library = command("add_library", &format!("{name} OBJECT"), &sources);
        let lines = library
            .into_iter()
            .chain(plan.target(site.site).lines())
            .chain(result)
            .collect();
        let reset = test.as_ref().map(|_| format!("set({variable})"));
        plan.editor.replace_command(
            site.site,
            preparation
                .into_iter()
                .chain(reset)
                .chain(guarded(test.as_deref(), lines))
                .collect(),
        );
    }
    for site in facts
        .sites
        .iter()
        .filter(|site| site.role == Role::WrapCuda)
    {
        plan.editor.rename_command(site.site, "list");
        let start = facts.project[site.site].arguments[0].span.start;
        plan.editor.replace(
            site.site.file,
            cumigrate_syntax::Span::new(start, start),
            "APPEND ",
        );
    }
    if generating(facts).all(|site| {
        site.format() == Format::Object
            || site
                .steps()
                .all(|step| facts.value_at(OUTPUT_FOLDER, step).is_empty())
    }) {
        crate::inputs::retire(facts, plan, OUTPUT_FOLDER);
    }
    Ok(())
}

/// The sources as arguments, the lines that prepare them, and the test for whether there are any.
fn sources(facts: &Facts, site: &CallSite, plan: &Plan) -> (Lines, Vec<String>, Option<String>) {
    let written = written_sources(facts, site, plan);
    // FindCUDA passed over everything but CUDA sources.
    let has_others = site.calls.iter().any(|call| {
        let is_host = |source: &&Item| {
            facts.has_extension(call.step, source, &Code::HOST_SOURCES) != Condition::NEVER
                && facts.goes_to_nvcc(call.step, source) == Condition::NEVER
        };
        call.has_unknown_sources
            || call.sources.iter().any(is_host)
            || call
                .keywords
                .iter()
                .any(|keyword| !is_keyword_argument(site, keyword.argument))
    });
    if !has_others
        && site
            .calls
            .iter()
            .all(|call| call.has_cuda == Condition::ALWAYS)
    {
        return (Vec::new(), written, None);
    }
    let list = facts.unused_name("cuda_sources");
    let mut lines = command("set", &list, &written).into_iter().collect_vec();
    lines.extend(has_others.then(|| format!("list(FILTER {list} INCLUDE REGEX \"\\\\.cu$\")")));
    let test = site
        .calls
        .iter()
        .any(|call| call.has_cuda != Condition::ALWAYS)
        .then(|| list.clone());
    (lines, vec![format!("${{{list}}}")], test)
}

/// Gives the library what FindCUDA gave the files, and no more.
fn inherit_settings(facts: &Facts, site: &CallSite, plan: &mut Plan) -> Planned {
    let spot = Spot::Target(site.site);
    let name = plan.target(site.site).name.clone();
    let is_shared = |call: &Call| {
        call.keywords
            .iter()
            .any(|word| word.is("SHARED") || word.is("MODULE"))
            && !call.step.has("STATIC")
    };
    let Some(is_shared) = site.agreed(is_shared).filter(|_| {
        site.calls
            .iter()
            .flat_map(|call| &call.keywords)
            .all(|word| word.text().is_some() && word.when == Condition::ALWAYS)
    }) else {
        return facts.refuse(
            site.site,
            "whether these objects are for a shared library depends on the configuration",
            "make one call for each type",
        );
    };
    match site.format() {
        Format::Object if is_shared => plan.set_property(spot, "POSITION_INDEPENDENT_CODE", "ON"),
        Format::Object => {}
        Format::Ptx => plan.set_property(spot, "CUDA_PTX_COMPILATION", "ON"),
        Format::Cubin => plan.set_property(spot, "CUDA_CUBIN_COMPILATION", "ON"),
        Format::Fatbin => plan.set_property(spot, "CUDA_FATBIN_COMPILATION", "ON"),
    }
    if matches!(site.format(), Format::Cubin | Format::Fatbin) {
        plan.cmake_needed = ((3, 27), Some(site.site));
    }
    if site.role == Role::WrapSources && !site.calls[0].step.has("PHONY") {
        let owner = plan.editor.argument_for_quotes(site.site, 0);
        let exports = is_shared
            .then(|| format!(" {owner}_EXPORTS"))
            .unwrap_or_default();
        plan.add(spot, vec![
            format!("target_include_directories({name} PRIVATE $<TARGET_PROPERTY:{owner},INCLUDE_DIRECTORIES>)"),
            format!("target_compile_definitions({name} PRIVATE $<TARGET_PROPERTY:{owner},COMPILE_DEFINITIONS>{exports})"),
        ]);
        return Ok(());
    }
    // These calls took the directory's definitions as they stood; a library takes later ones too.
    let mut later = Vec::new();
    for step in facts
        .project
        .steps_named(&["add_definitions", "add_compile_definitions"])
    {
        let follows = |call: &Step| {
            call.directory == step.directory
                && call.id < step.id
                && facts.logic.overlap(call.when, step.when)
        };
        if !site.steps().any(follows) {
            continue;
        }
        for item in step
            .items
            .iter()
            .filter(|item| !facts.settled(&item.value).is_empty())
        {
            let outline = item.value.outline();
            let definition =
                if facts.project.name(step) == "add_definitions" && !outline.starts_with('?') {
                    outline.strip_prefix("-D").or(outline.strip_prefix("/D"))
                } else {
                    Some(outline.as_str())
                };
            match definition.and_then(|definition| definition.split('=').next()) {
                Some(name) if name.contains('?') || !site.steps().all(follows) => {
                    return facts.refuse(
                        step.site,
                        "this definition would newly reach CUDA files compiled above it",
                        "move it above the cuda_compile call, or give it to single targets",
                    );
                }
                name => later.extend(name.map(|name| format!("-U{name}"))),
            }
        }
    }
    if !later.is_empty() {
        plan.add_options(spot, Vec::new(), None, &later.iter().unique().join(";"));
    }
    Ok(())
}

/// Each step that receives the generated files, with the reads through which it does.
fn receivers<'p>(facts: &Facts<'p>, site: &CallSite) -> Vec<(&'p Step, &'p cumigrate_model::Read)> {
    let is_ours = |symbol: &Symbol| {
        site.steps()
            .any(|step| *symbol == Symbol::Generated(step.id))
    };
    let reads = facts
        .project
        .steps()
        .iter()
        .flat_map(|step| step.reads.iter().map(move |read| (step, read)));
    reads
        .filter(|(_, read)| read.value.symbols().any(is_ours))
        .collect()
}

/// Writes `text` in place of each use of the result, or else gives the line that sets it.
fn hand_over(facts: &Facts, site: &CallSite, plan: &mut Plan, variable: &str, text: &str) -> Lines {
    let reads = facts.reads(variable);
    let is_plain = |(step, read): &(&Step, &cumigrate_model::Read)| {
        read.form == ReadForm::Reference
            && read.place.file == step.site.file
            && read.value.only_symbol() == Some(&Symbol::Generated(site.calls[0].step.id))
    };
    let is_declared = text.contains("${")
        || reads.is_empty()
        || !reads.iter().all(is_plain)
        || site
            .calls
            .iter()
            .any(|call| call.has_cuda != Condition::ALWAYS);
    if is_declared {
        return vec![format!("set({variable} {text})")];
    }
    for (_, read) in reads {
        plan.editor.replace(read.place.file, read.place.span, text);
    }
    Vec::new()
}

fn hand_over_objects(
    facts: &Facts,
    site: &CallSite,
    plan: &mut Plan,
    variable: &str,
) -> Planned<Lines> {
    let accepts = |step: &Step| {
        let name = facts.project.name(step);
        facts.only_passes_on(step)
            || LISTS_SOURCES.contains(&name)
            || matches!(
                name,
                "message" | "source_group" | "if" | "set_source_files_properties"
            )
    };
    if let Some((step, _)) = receivers(facts, site)
        .into_iter()
        .find(|(step, _)| !accepts(step))
    {
        let message = "this needs the paths of CUDA objects, which are only known once the build is generated";
        return facts.refuse(
            step.site,
            message,
            "list the objects among a target's sources, or use $<TARGET_OBJECTS:...> by hand",
        );
    }
    let objects = format!("$<TARGET_OBJECTS:{}>", plan.target(site.site).name);
    Ok(hand_over(facts, site, plan, variable, &objects))
}

/// PTX and its kin keep their old paths, unless custom commands are all that use them.
fn hand_over_files(
    facts: &Facts,
    site: &CallSite,
    plan: &mut Plan,
    variable: &str,
    sources: &[String],
) -> Planned<Lines> {
    let name = plan.target(site.site).name.clone();
    let objects = format!("$<TARGET_OBJECTS:{name}>");
    let receivers = receivers(facts, site);
    let has_folder = site
        .steps()
        .any(|step| !facts.value_at(OUTPUT_FOLDER, step).is_empty());
    let is_single = site
        .calls
        .iter()
        .all(|call| call.sources.len() == 1 && !call.has_unknown_sources);
    let is_command = |(step, read): &(&Step, &cumigrate_model::Read)| {
        step.meaning == Meaning::Ordinary
            && facts.project.name(step) == "add_custom_command"
            && *read.name == *variable
            && step.has("DEPENDS")
            && !step.has("MAIN_DEPENDENCY")
    };
    if is_single && !has_folder && !receivers.is_empty() && receivers.iter().all(is_command) {
        for (step, _) in receivers {
            // Makefiles need the target too, to build the file first.
            let depends = step
                .position("DEPENDS")
                .map_or(0, |position| step.items[position].argument);
            plan.editor
                .append_to_argument(step.site, depends, &format!(" {name}"));
        }
        return Ok(hand_over(facts, site, plan, variable, &objects));
    }
    let extension = site.format().extension();
    let prefix = match site.role {
        Role::WrapSources => plan.editor.argument_for_quotes(site.site, 0),
        _ => counted_prefix(facts, site).unwrap_or_else(|| {
            plan.note(facts, site.site, format!("the .{extension} files are now named after their library, not after a count of calls"));
            name.clone()
        }),
    };
    let mut folder = "${CMAKE_CURRENT_BINARY_DIR}".to_owned();
    if has_folder {
        let own = facts.unused_name(&format!("{}_OUTPUT_DIR", extension.to_ascii_uppercase()));
        if site
            .steps()
            .any(|step| facts.switch(OUTPUT_FOLDER, false, step) == Condition::NEVER)
        {
            return facts.refuse(
                site.site,
                "only some calls of this have an output folder",
                "set CUDA_GENERATED_OUTPUT_DIR for all of them",
            );
        }
        crate::inputs::rename(facts, plan, OUTPUT_FOLDER, &own)?;
        folder = format!("${{{own}}}");
    }
    let copy_to = |from: &str, to: &str| {
        format!(
            "add_custom_command(OUTPUT ${{{to}}}\nCOMMAND ${{CMAKE_COMMAND}} -E copy {from} ${{{to}}}\nDEPENDS {name} {objects}\nVERBATIM)"
        )
    };
    if let Some(file) = sources
        .first()
        .filter(|source| is_single && !source.contains(['$', '"']))
        .and_then(|source| source.rsplit('/').next())
    {
        return Ok(vec![
            format!("set({variable} {folder}/{prefix}_generated_{file}.{extension})"),
            copy_to(&objects, variable),
        ]);
    }
    let [source, file, copy] =
        ["source", "source_name", "copied_file"].map(|wish| facts.unused_name(wish));
    let mut lines = vec![
        format!("set({variable})"),
        format!("foreach({source} {})", sources.join(" ")),
    ];
    let mut compiled = objects.clone();
    if !is_single {
        lines.push(format!(
            "get_filename_component({file} ${{{source}}} NAME_WLE)"
        ));
        compiled = format!("\"$<FILTER:{objects},INCLUDE,/${{{file}}}(.cu)?.{extension}$>\"");
    }
    let suffix = if is_single {
        lines.push(format!("get_filename_component({file} ${{{source}}} NAME)"));
        ""
    } else {
        ".cu"
    };
    lines.extend([
        format!("set({copy} {folder}/{prefix}_generated_${{{file}}}{suffix}.{extension})"),
        copy_to(&compiled, &copy),
        format!("list(APPEND {variable} ${{{copy}}})"),
        "endforeach()".to_owned(),
    ]);
    Ok(lines)
}

/// The start of the old file names, which counts the `cuda_compile*` calls in the directory.
fn counted_prefix(facts: &Facts, site: &CallSite) -> Option<String> {
    let count = site.agreed(|call| {
        let counted = |other: &&Step| {
            other.directory == call.step.directory
                && other.id <= call.step.id
                && facts.logic.overlap(other.when, call.step.when)
        };
        let earlier = generating(facts)
            .filter(|site| site.role != Role::WrapSources)
            .flat_map(CallSite::steps)
            .filter(counted)
            .collect_vec();
        earlier
            .iter()
            .all(|other| {
                facts.logic.implies(call.step.when, other.when) && facts.is_plain_statement(other)
            })
            .then_some(earlier.len())
    });
    Some(format!(
        "cuda_compile_{}_{}",
        site.format().extension(),
        count??
    ))
}
