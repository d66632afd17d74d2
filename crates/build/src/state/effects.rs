//! The other commands that shape a build. They are the same if they get the same arguments.

use std::path::Path;

use cumigrate_model::{Condition, Step};
use cumigrate_rules::conventions::CONVENTIONS;

use super::arguments::words;
use super::{Call, State, Stop, TargetId};
use crate::read::Arguments;
use crate::space::When;
use crate::text::Text;

pub struct Effect<'p> {
    pub step: &'p Step,
    pub folder: &'p Path,
    pub command: &'p str,
    pub when: Condition,
    pub arguments: Arguments,
    /// Whether a build is the same with one more of it.
    pub may_be_added: bool,
}

/// These only compute, and what they compute counts where it is used.
fn only_computes(command: &str, step: &Step) -> bool {
    let computes = regex::regex!(
        r"(?x)^( if | else(if)? | foreach | while | break | continue | return | block | function | macro
        | unset | list | string | math | option | separate_arguments | message | mark_as_advanced
        | include_guard | add_subdirectory | subdirs | source_group | aux_source_directory | site_name
        | add_feature_info | try_compile | try_run | (get|check|cmake)_\w+
        | find_(library|path|file|program|package_handle_standard_args) )$"
    );
    let reads =
        regex::regex!("^(GLOB|READ|STRINGS|TO_|REAL_PATH|RELATIVE_PATH|SHA|MD5|SIZE|TIMESTAMP)");
    computes.is_match(command) && !(command == "cmake_language" && step.has("DEFER"))
        || command == "file" && step.word(0).is_some_and(|it| reads.is_match(&it))
}

impl<'p> State<'p> {
    pub(super) fn other_command(&mut self, step: &'p Step, when: Condition, command: &str) {
        let project = self.reader.project;
        let steers_cmake = |name: &str| {
            let is_modelled = regex::regex!(
                r"^CMAKE_(CUDA_|MODULE_PATH|REQUIRED_|MATCH_|USE_PTHREADS_INIT|(C|CXX)_FLAGS|BUILD_TYPE$)"
            );
            regex::regex!("^(CMAKE|CPACK|CTEST)_").is_match(name) && !is_modelled.is_match(name)
        };
        for write in step.writes.iter().filter(|it| steers_cmake(&it.name)) {
            let arguments = vec![
                When::always((*write.name).into()),
                When::always(self.reader.text(&write.value)),
            ];
            self.record_effect(&Call { step, when, arguments });
            if write.name.starts_with("CMAKE_USER_MAKE_RULES_OVERRIDE") {
                self.doubt(step, when, &format!("`{}` may change CMake's own flags", write.name));
            }
        }
        if command == "set"
            || only_computes(command, step)
            || command == "include" && project.is_entered(step)
        {
            return;
        }
        let mut call = Call { step, when, arguments: self.reader.arguments(step) };
        // Its components only choose the languages that it is tried with.
        if command == "find_package" && step.word(0).as_deref() == Some("OpenMP") {
            call.arguments.truncate(1);
        }
        if let Some(&(template, _)) = project.templates.iter().find(|(_, user)| *user == step.id) {
            self.add_template(&mut call, template);
        }
        self.record_effect(&call);
        if !CONVENTIONS.own_command.is_match(command) {
            for word in self.space.only(&words(&call.arguments, self.space), when) {
                for target in self.space.only(self.named(&word.value), word.when) {
                    self.hand_out(&call, command, &target);
                }
            }
        }
    }

    /// The file as the command writes it counts as one more argument.
    fn add_template(&self, call: &mut Call<'p>, template: cumigrate_model::FileId) {
        let bytes = &self.reader.project[template].bytes;
        let (mut text, mut done) = (Text::default(), 0);
        for read in call.step.reads.iter().filter(|it| it.place.file == template) {
            let end =
                if read.spelled.is_some() { read.place.span.start } else { read.place.span.end };
            text.push(
                Condition::ALWAYS,
                &String::from_utf8_lossy(bytes.get(done..end).unwrap_or_default()),
            );
            let value = self.reader.text(&read.value);
            let value = if read.spelled.is_some() {
                value
            } else {
                Text::under(value.is_true(self.space), " is defined")
            };
            text.append(&value, Condition::ALWAYS, self.space);
            done = read.place.span.end;
        }
        text.push(
            Condition::ALWAYS,
            &String::from_utf8_lossy(bytes.get(done..).unwrap_or_default()),
        );
        call.arguments.push(When::always(text));
    }

    pub(super) fn record_effect(&mut self, &Call { step, when, ref arguments }: &Call<'p>) {
        let project = self.reader.project;
        let (folder, command) = (project[step.directory].source.as_path(), project.name(step));
        let may_be_added = command.starts_with("find_")
            || command == "include"
            || step.writes.iter().any(|it| &*it.name == "CMAKE_POLICY_VERSION_MINIMUM");
        self.effects.push(Effect {
            step,
            folder,
            command,
            when,
            arguments: arguments.clone(),
            may_be_added,
        });
    }

    /// Another package's command may give the target options, which FindCUDA kept from nvcc.
    pub(super) fn hand_out(&mut self, call: &Call<'p>, command: &str, target: &When<TargetId>) {
        let name = self.space.spell(&self.targets[target.value].name);
        let cause = format!("`{command}` may give `{name}` options that now reach nvcc");
        self.handed_out.push((target.value, Stop { when: target.when, step: call.step, cause }));
    }
}
