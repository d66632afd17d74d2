//! Code that no pass edits, and whose meaning the migration would change all the same.

use cumigrate_model::{
    Condition, Item, Meaning, Property, Read, ReadForm, Step, Symbol, Value, is_true,
};
use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_rules::inventory::{self, Role};
use itertools::Itertools;

use crate::facts::{Facts, pattern};
use crate::given::settings::SEPARABLE;
use crate::plan::Planned;

pub(crate) fn checks(facts: &Facts) -> Vec<Planned> {
    let steps = facts.project.script_steps();
    let of_step = |step: &Step| {
        check_shared_load(facts, step)?;
        check_overridden_command(facts, step)?;
        check_unfollowed_names(facts, step)?;
        check_flags_test(facts, step)?;
        check_toolkit_targets(facts, step)?;
        check_language_settings(facts, step)?;
        check_language_test(facts, step)
    };
    steps
        .map(of_step)
        .chain([
            check_packages(facts),
            check_split_targets(facts),
            check_harvests(facts),
            check_gpu_lists(facts),
            check_source_languages(facts),
            check_link_time_optimisation(facts),
            check_included_templates(facts),
        ])
        .collect()
}

fn check_shared_load(facts: &Facts, step: &Step) -> Planned {
    let is_load = |visit: &Step| matches!(visit.meaning, Meaning::Load(_));
    let is_shared = is_load(step) && !facts.project.visits(step.site).all(is_load);
    let may_name_cuda = |name: &Item| {
        let names = name.value.with_defaults(facts.logic).texts(step.when, facts.logic);
        names.into_iter().flatten().any(|(_, name)| name == "CUDA")
    };
    let is_chosen = step.meaning == Meaning::Ordinary
        && facts.project.name(step) == "find_package"
        && step.items.first().is_some_and(|name| name.text().is_none() && may_name_cuda(name));
    if is_shared || is_chosen {
        let help = "give CUDA a find_package() of its own";
        return facts.refuse(step.site, "this finds CUDA and other packages too", help);
    }
    Ok(())
}

/// CMake keeps a command that is defined anew under its name with an underscore.
fn check_overridden_command(facts: &Facts, step: &Step) -> Planned {
    let wrapped = facts.project.name(step).strip_prefix('_');
    if wrapped.is_some_and(|name| inventory::commands().contains_key(name)) {
        let message = "this calls a FindCUDA command that the project overrides";
        return facts.refuse(step.site, message, "give the wrapper a name of its own");
    }
    Ok(())
}

/// A name of FindCUDA's that a command takes as a word, without the model seeing what for.
fn check_unfollowed_names(facts: &Facts, step: &Step) -> Planned {
    let takes_names = match facts.project.name(step) {
        "if" | "elseif" | "add_dependencies" | "get_directory_property" | "get_property" => true,
        "set_property" if step.has("CACHE") => true,
        _ => facts.is_foreign(step),
    };
    let mut words = step.items.iter().filter(|_| takes_names).filter_map(Item::text);
    words.find(|word| is_unfollowed_name(facts, step, word)).map_or(Ok(()), |word| {
        let message = format!("`{word}` would mean nothing here without FindCUDA");
        facts.refuse(step.site, message, "use its value, or a variable of the project's own")
    })
}

fn is_unfollowed_name(facts: &Facts, step: &Step, word: &str) -> bool {
    let command = facts.project.name(step);
    if word == "clean_cuda_depends" || word == "CUDA" && command == "ament_export_dependencies" {
        return true;
    }
    if command.ends_with("if") {
        return step.has("COMMAND")
            && inventory::commands().contains_key(&word.to_ascii_lowercase());
    }
    let is_input = inventory::inputs().get(word).is_some_and(|it| it.module.covers(facts.module));
    // For a command that cannot be seen, a result is defined under its old name.
    let is_variable = is_input || facts.result_named(word).is_some() && !facts.is_foreign(step);
    let is_followed = step.reads.iter().any(|read| *read.name == *word) || step.writes_to(word);
    is_variable && !is_followed && !step.has("TARGET")
}

fn check_flags_test(facts: &Facts, step: &Step) -> Planned {
    let is_entry = |read: &Read| {
        read.form == ReadForm::Bare
            && read.name.starts_with("CUDA_NVCC_FLAGS")
            && step.after("DEFINED").is_some_and(|name| name.is(&read.name))
    };
    if step.reads.iter().any(is_entry) && crate::given::settings::is_overridden(facts, step) {
        let message = "FindCUDA always defined its flags, and nothing will now";
        return facts.refuse(step.site, message, "remove the test, and the branch that never ran");
    }
    Ok(())
}

fn check_toolkit_targets(facts: &Facts, step: &Step) -> Planned {
    let is_shim = facts.project.name(step) == "add_library"
        && step.word(0).is_some_and(|name| name.starts_with("CUDA::"));
    let is_guarded = || facts.project.ancestry(step).any(|outer| outer.has("TARGET"));
    if is_shim && !is_guarded() {
        return facts.refuse(
            step.site,
            "FindCUDAToolkit will define this target itself",
            "remove the project's definition",
        );
    }
    Ok(())
}

/// Settings that concern every enabled language.
fn check_language_settings(facts: &Facts, step: &Step) -> Planned {
    if !facts.runs_nvcc() {
        return Ok(());
    }
    let sets = |name: &str| {
        let value = step.after(name).or(step.after(&format!("CMAKE_{name}")));
        facts.project.name(step).starts_with("set")
            && value.is_some_and(|value| is_true(&value.value.outline()))
    };
    if let Some(name) =
        ["UNITY_BUILD", "COMPILE_WARNING_AS_ERROR"].into_iter().find(|name| sets(name))
    {
        return facts.refuse(
            step.site,
            format!("{name} would newly apply to CUDA sources"),
            "turn it off, migrate, and turn it on again",
        );
    }
    Ok(())
}

fn check_language_test(facts: &Facts, step: &Step) -> Planned {
    let tests_language =
        |read: &&Read| read.name.starts_with("CMAKE_CUDA_COMPILER") && read.writers.is_empty();
    let asks_itself =
        || facts.project.steps_named(&["check_language"]).any(|check| check.has("CUDA"));
    if let Some(read) = step.reads.iter().find(tests_language)
        && facts.runs_nvcc()
        && facts.modern.is_empty()
        && facts.project.name(step).ends_with("if")
        && !asks_itself()
        && !is_gpu_selection(facts, step)
    {
        let message = format!("this tests `{}`, which was never set and now will be", read.name);
        let help = "remove the branch, or give it an option of its own";
        return facts.refuse(step.site, message, help);
    }
    Ok(())
}

/// A copy of CMake's `select_compute_arch.cmake` gives the same with the language as without.
fn is_gpu_selection(facts: &Facts, step: &Step) -> bool {
    facts.project.steps_named(&["function"]).any(|definition| {
        definition.site.file == step.site.file
            && definition
                .word(0)
                .is_some_and(|it| it.eq_ignore_ascii_case("cuda_detect_installed_gpus"))
    })
}

fn check_gpu_lists(facts: &Facts) -> Planned {
    let lists = ["CUDA_COMMON_GPU_ARCHITECTURES", "CUDA_KNOWN_GPU_ARCHITECTURES"];
    let mut edits = lists.iter().flat_map(|name| facts.writes(name)).map(|(step, _)| *step);
    let is_obeyed = |edit: &&Step| {
        let mut selections =
            facts.project.steps_with(&[Role::SelectArchitectures, Role::DetectGpus]);
        selections.any(|selection| edit.id < selection.id)
    };
    edits.find(is_obeyed).map_or(Ok(()), |edit| {
        let message = "this changes what FindCUDA's selection of GPUs gives";
        facts.refuse(edit.site, message, "pass the list to cuda_select_nvcc_arch_flags() instead")
    })
}

/// FindCUDA gave a `.cu` file to nvcc whatever its `LANGUAGE` said.
fn check_source_languages(facts: &Facts) -> Planned {
    for call in facts.compile_calls() {
        let compiled =
            call.sources.iter().filter(|it| facts.goes_to_nvcc(call.step, it) != Condition::NEVER);
        let mut properties = compiled.flat_map(|source| facts.properties_of(call.step, source));
        let is_other_language = |property: &&Property| {
            property.name.is("LANGUAGE")
                && property.values.iter().any(|language| language.is("CXX") || language.is("C"))
                && property.step.directory == call.step.directory
                && facts.logic.overlap(property.step.when, call.step.when)
        };
        if let Some(property) = properties.find(is_other_language) {
            let message = "this would take a file away from nvcc, which compiles it here too";
            let help =
                "set it in the branch without CUDA, or move one target to a directory of its own";
            return facts.refuse(property.step.site, message, help);
        }
    }
    Ok(())
}

/// CMake has one switch for the host's and the device's link-time optimisation.
fn check_link_time_optimisation(facts: &Facts) -> Planned {
    const NAME: &str = "INTERPROCEDURAL_OPTIMIZATION";
    let variables = facts.written_names().filter(|name| name.starts_with(&format!("CMAKE_{NAME}")));
    let writes = variables.flat_map(|name| facts.writes(name));
    let writes = writes.filter(|(_, write)| is_true(&write.value.outline())).map(|(step, _)| *step);
    let writes = writes.collect_vec();
    for call in facts.compile_calls() {
        let properties =
            facts.target_of(call).into_iter().flat_map(|it| facts.targets.properties_of(it));
        let properties = properties.filter(|property| {
            property.name.value.outline().starts_with(NAME)
                && property.values.iter().any(|value| is_true(&value.value.outline()))
        });
        let seen = writes.iter().copied().filter(|write| facts.is_seen_from(write, call.step));
        let mut settings = seen.chain(properties.map(|property| property.step));
        let is_separable = |setting: &&Step| {
            let is_on = facts.switch(SEPARABLE.name, SEPARABLE.default, call.step);
            facts.logic.overlap(facts.logic.and(is_on, call.step.when), setting.when)
        };
        if let Some(setting) = settings.find(is_separable) {
            let message = "this would newly optimise relocatable device code at link time";
            return facts.refuse(
                setting.site,
                message,
                "turn it off, migrate, and turn it on again",
            );
        }
    }
    Ok(())
}

fn check_packages(facts: &Facts) -> Planned {
    if let Some((step, _)) = facts.writes("CMAKE_DISABLE_FIND_PACKAGE_CUDA").first() {
        return facts.refuse(
            step.site,
            "this would no longer turn CUDA off",
            "put the find under an option",
        );
    }
    let mut reads = facts.project.steps().iter().flat_map(|step| &step.reads);
    if reads.any(|read| {
        read.name.starts_with('T') && pattern(&CONVENTIONS.lua_torch).is_match(&read.name)
    }) {
        return Ok(());
    }
    let adds_flags = pattern(&CONVENTIONS.sets_nvcc_flags);
    let mut finds = facts
        .project
        .steps_named(&["find_package"])
        .filter(|step| step.word(0).is_some_and(|name| adds_flags.is_match(&name)));
    match finds.find(|find| facts.compile_calls().any(|call| facts.is_seen_from(find, call.step))) {
        Some(find) => facts.refuse(
            find.site,
            "this package adds to CUDA_NVCC_FLAGS, unseen",
            "migrate by hand, with the flags that the package documents",
        ),
        None => Ok(()),
    }
}

/// A template that the project configures and then includes is a script that the model never ran.
fn check_included_templates(facts: &Facts) -> Planned {
    let project = facts.project;
    for step in project.steps_named(&["configure_file"]) {
        let [input, output, ..] = step.items.as_slice() else { continue };
        let Some(template) =
            project.files().iter().find(|file| file.path == facts.path_of(step, input))
        else {
            continue;
        };
        let made = facts.path_of(step, output);
        let includes = |include: &Step| {
            include
                .items
                .first()
                .is_some_and(|path| facts.path_of(include, path).file_name() == made.file_name())
        };
        let mentions_cuda =
            template.bytes.windows(5).any(|word| word.eq_ignore_ascii_case(b"cuda_"));
        if mentions_cuda && project.steps_named(&["include"]).any(includes) {
            return facts.refuse(
                step.site,
                "this generates a script that uses FindCUDA, and the project includes it",
                "move the CUDA code out of the template",
            );
        }
    }
    Ok(())
}

/// In one target, nothing could keep the two kinds of CUDA sources apart.
fn check_split_targets(facts: &Facts) -> Planned {
    let is_split = |made: &&Step| {
        let target = facts.targets.subject_of(made);
        let mut added = target.into_iter().flat_map(|target| &target.sources);
        made.role().is_some()
            && facts.compile_steps().any(|call| call.id == made.id)
            && added.any(|source| {
                source.step.role().is_none()
                    && facts.logic.overlap(source.step.when, made.when)
                    && facts.may_be_cu_file(source.step, source.item)
            })
    };
    facts.native.iter().map(|native| native.step).find(is_split).map_or(Ok(()), |made| {
        let message =
            "FindCUDA compiles some of this target's .cu files, and the CUDA language others";
        facts.refuse(made.site, message, "list them all in this call")
    })
}

/// FindCUDA listed its objects among a target's `SOURCES`, where other targets could pick them up.
fn check_harvests(facts: &Facts) -> Planned {
    fn comes_from(value: &Value, query: &Step) -> bool {
        value.symbols().any(|symbol| match symbol {
            Symbol::Computed { step, .. } => *step == query.id,
            Symbol::Element(list) => comes_from(list, query),
            _ => false,
        })
    }
    let queries = facts.project.steps_named(&["get_target_property", "get_property"]);
    for query in queries.filter(|query| query.has("SOURCES")) {
        let mut named =
            query.items_from(1).iter().filter_map(|name| facts.targets.get(&name.value));
        let has_objects = named.any(|target| {
            facts.compile_calls().filter_map(|call| facts.target_of(call)).any(|it| it.is(target))
        });
        let mut sources = facts.targets.all().flat_map(|target| &target.sources);
        if has_objects && sources.any(|source| comes_from(&source.item.value, query)) {
            let message =
                "this takes CUDA objects from a target's SOURCES, where they no longer are";
            return facts.refuse(query.site, message, "use $<TARGET_OBJECTS:...> for them");
        }
    }
    Ok(())
}
