//! Code that no pass edits, and whose meaning the migration would change all the same.

use cumigrate_model::{
    Atom, Condition, Content, Item, Meaning, Property, Read, ReadForm, Step, Symbol, Target, Value,
    fits, is_true,
};
use cumigrate_rules::inventory::{self, Role};
use itertools::Itertools;

use crate::facts::Facts;
use crate::given::settings::SEPARABLE;
use crate::plan::{CheckEach, Planned};

/// What would break once FindCUDA is gone.
pub(crate) fn without_module(facts: &Facts) -> Planned {
    let of_step =
        [check_shared_load, check_overridden_command, check_unfollowed_names, check_flags_test];
    let whole = [check_disabled_find, check_gpu_lists, check_included_templates];
    run(facts, &of_step, &whole)
}

/// What would change once the language builds the CUDA sources.
pub(crate) fn with_language(facts: &Facts) -> Planned {
    let of_step = [check_toolkit_targets, check_language_settings, check_language_test];
    let whole =
        [check_split_targets, check_harvests, check_source_languages, check_link_time_optimisation];
    run(facts, &of_step, &whole)
}

fn run(
    facts: &Facts,
    of_step: &[fn(&Facts, &Step) -> Planned],
    whole: &[fn(&Facts) -> Planned],
) -> Planned {
    let steps = facts.project.script_steps();
    let steps = steps.flat_map(|step| of_step.iter().map(move |check| check(facts, step)));
    steps.chain(whole.iter().map(|check| check(facts))).check_each(|result| result)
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
        return facts.refuse(step.site, "this finds CUDA and other packages too", "shared-find");
    }
    Ok(())
}

/// CMake keeps a command that is defined anew under its name with an underscore.
fn check_overridden_command(facts: &Facts, step: &Step) -> Planned {
    let wrapped = facts.project.name(step).strip_prefix('_');
    if wrapped.is_some_and(|name| inventory::commands().contains_key(name)) {
        let message = "this calls a FindCUDA command that the project overrides";
        return facts.refuse(step.site, message, "overridden-command");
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
    let words = step.items.iter().filter(|_| takes_names).filter_map(Item::text);
    words.filter(|word| is_unfollowed_name(facts, step, word)).check_each(|word| {
        let message = format!("`{word}` would mean nothing here without FindCUDA");
        facts.refuse(step.site, message, "unfollowed-name")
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
        return facts.refuse(step.site, message, "flags-test");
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
            "own-toolkit-target",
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
    if sets("COMPILE_WARNING_AS_ERROR") {
        let message = "COMPILE_WARNING_AS_ERROR would newly apply to CUDA sources";
        return facts.refuse(step.site, message, "language-wide-setting");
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
        && steers_the_build(facts, &read.name)
    {
        let message = format!("this tests `{}`, which was never set and now will be", read.name);
        return facts.refuse(step.site, message, "language-test");
    }
    Ok(())
}

/// Whether more hangs on a variable of the language than messages, and a launcher such as ccache.
fn steers_the_build(facts: &Facts, name: &str) -> bool {
    let (project, logic) = (facts.project, facts.logic);
    let outside = Content::Symbol(Symbol::Outside(name.into()).into());
    let is_about_it = |atom: &Atom| match atom {
        Atom::IsTrue(contents) => contents.contains(&outside),
        Atom::Test(_, operands) => operands.iter().any(|it| it.contains(&outside)),
        _ => false,
    };
    let only_prepares = |step: &Step| {
        let is_launcher = |name: &str| name.ends_with("_LAUNCHER") || name.contains("XCODE");
        let is_setting = |name: &str| name.starts_with("CMAKE_") || name.starts_with("CUDA_");
        let aside = ["if", "elseif", "else", "message", "execute_process", "file", "string"];
        (facts.only_passes_on(step) || aside.contains(&project.name(step)))
            && step.writes.iter().all(|it| is_launcher(&it.name) || !is_setting(&it.name))
    };
    let acting = project.steps().iter().filter(|step| !only_prepares(step));
    let conditions = acting.flat_map(|step| {
        let pieces = step.items.iter().flat_map(|item| &item.value.pieces).map(|it| it.when);
        pieces.chain(step.items.iter().map(|item| item.when)).chain([step.when])
    });
    conditions.unique().any(|when| logic.atoms(when).iter().any(is_about_it))
}

/// A copy of CMake's `select_compute_arch.cmake` gives the same with the language as without.
pub(crate) fn is_gpu_selection(facts: &Facts, step: &Step) -> bool {
    facts.project.steps_named(&["function"]).any(|definition| {
        definition.site.file == step.site.file
            && definition
                .word(0)
                .is_some_and(|it| it.to_ascii_lowercase().ends_with("cuda_detect_installed_gpus"))
    })
}

fn check_gpu_lists(facts: &Facts) -> Planned {
    let lists = ["CUDA_COMMON_GPU_ARCHITECTURES", "CUDA_KNOWN_GPU_ARCHITECTURES"];
    let edits = lists.iter().flat_map(|name| facts.writes(name)).map(|(step, _)| *step);
    let is_obeyed = |edit: &&Step| {
        let mut selections =
            facts.project.steps_with(&[Role::SelectArchitectures, Role::DetectGpus]);
        selections.any(|selection| {
            edit.id < selection.id && facts.logic.overlap(edit.when, selection.when)
        })
    };
    edits.filter(|edit| is_obeyed(edit) && !is_gpu_selection(facts, edit)).check_each(|edit| {
        let message = "this changes what FindCUDA's selection of GPUs gives";
        facts.refuse(edit.site, message, "edited-gpu-list")
    })
}

/// FindCUDA gave a `.cu` file to nvcc whatever its `LANGUAGE` said.
fn check_source_languages(facts: &Facts) -> Planned {
    facts.compile_calls().check_each(|call| {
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
            return facts.refuse(property.step.site, message, "source-language");
        }
        Ok(())
    })
}

/// CMake has one switch for the host's and the device's link-time optimisation.
fn check_link_time_optimisation(facts: &Facts) -> Planned {
    const NAME: &str = "INTERPROCEDURAL_OPTIMIZATION";
    let variables = facts.written_names().filter(|name| name.starts_with(&format!("CMAKE_{NAME}")));
    let writes = variables.flat_map(|name| facts.writes(name));
    let writes = writes.filter(|(_, write)| is_true(&write.value.outline())).map(|(step, _)| *step);
    let writes = writes.collect_vec();
    facts.compile_calls().check_each(|call| {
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
            return facts.refuse(setting.site, message, "device-lto");
        }
        Ok(())
    })
}

fn check_disabled_find(facts: &Facts) -> Planned {
    facts.writes("CMAKE_DISABLE_FIND_PACKAGE_CUDA").iter().check_each(|(step, _)| {
        facts.refuse(step.site, "this would no longer turn CUDA off", "disabled-find")
    })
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
                "included-template",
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
    facts.native.iter().map(|native| native.step).filter(is_split).check_each(|made| {
        let message =
            "FindCUDA compiles some of this target's .cu files, and the CUDA language others";
        facts.refuse(made.site, message, "split-target")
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
    queries.filter(|query| query.has("SOURCES")).check_each(|query| {
        let position = query.position("SOURCES").unwrap_or_default();
        let names = query.items[..position].iter().skip(1);
        let may_name = |target: &Target| {
            let own = target.definitions[0].items[0].value.outline();
            names.clone().any(|name| {
                facts.targets.get(&name.value).is_some_and(|it| it.is(target))
                    || name.text().is_none() && fits(&name.value.outline(), &own)
            })
        };
        let has_objects = facts.compile_calls().filter_map(|it| facts.target_of(it)).any(may_name);
        let mut sources = facts.targets.all().flat_map(|target| &target.sources);
        if has_objects && sources.any(|source| comes_from(&source.item.value, query)) {
            let message =
                "this takes CUDA objects from a target's SOURCES, where they no longer are";
            return facts.refuse(query.site, message, "harvested-objects");
        }
        Ok(())
    })
}
