//! Reads the command lines of nvcc and of the host compiler, in every configuration at once.

use std::collections::BTreeSet;

use cumigrate_model::Condition;
use cumigrate_options::{
    DEBUG_INFO, Effect, Flag, Format, HostOption, NvccOptions, OPTIMIZATION, POSITION_INDEPENDENCE,
    group,
};
use cumigrate_rules::commands::COMMANDS;
use cumigrate_rules::nvcc::{self, Takes};

use super::settings::{Aspect, Settings};
use crate::read::surroundings::DEFAULT;
use crate::space::{Space, When, Words, is_lone_unknown};
use crate::text::{Quoting, Text, UNSHARED};

/// What nvcc is asked to make.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Job {
    Compile(Format),
    DeviceLink,
}

/// The words of a variable such as `CMAKE_CUDA_FLAGS`, which goes to a shell.
pub fn shell_words(text: &Text, space: &Space) -> Words {
    unmarked(text.with_gaps(Quoting::Shell, space).with_single_host_options(space).words(space))
}

/// The words of a list of options, from which CMake drops repeats.
pub fn option_words(list: &Text, space: &Space) -> Words {
    let text = list.with_gaps(Quoting::List, space).with_open_groups(space);
    let words = text.with_single_host_options(space).words(space).into_iter().enumerate();
    let keyed = words.map(|(index, it)| {
        When::new(it.when, (it.value.contains(UNSHARED).then_some(index), it.value))
    });
    unmarked(
        space.first_mentions(keyed).into_iter().map(|it| When::new(it.when, it.value.1)).collect(),
    )
}

pub fn unmarked(mut words: Words) -> Words {
    for word in &mut words {
        word.value.retain(|it| it != UNSHARED);
    }
    words
}

/// Each option, with the next word if `takes_a_word`.
pub fn paired(
    words: &[When<String>],
    takes_a_word: impl Fn(&str) -> bool,
    space: &Space,
) -> Vec<When<Vec<String>>> {
    space.scan(words, None, |waiting: &mut Option<String>, word, _, out| {
        match (waiting.take(), word) {
            (None, Some(word)) if takes_a_word(word) => *waiting = Some(word.clone()),
            (None, None) => {}
            (option, word) => out.push(option.into_iter().chain(word.cloned()).collect()),
        }
    })
}

fn flag_of(words: Vec<String>) -> Flag<String> {
    group(words, String::clone).swap_remove(0)
}

impl Settings {
    fn add_unknown(&mut self, word: &str, when: Condition, space: &Space) -> Condition {
        let when = space.and(when, space.is_true(word));
        self.add(Aspect::UnknownOption, word, when, space);
        when
    }

    fn add_precedence(&mut self, options: &[String], unknowns: &[When<String>], space: &Space) {
        for (option, unknown) in itertools::iproduct!(options, unknowns) {
            let pair = format!("{option}` over `{}", unknown.value);
            self.add(Aspect::Precedence, &pair, unknown.when, space);
        }
    }

    pub fn read_host(&mut self, words: &[When<String>], space: &Space) {
        let (mut folders, mut forced) = ([Words::new(), Words::new()], Words::new());
        let mut switches = Words::new();
        for When { when, value } in paired(words, HostOption::takes_a_word, space) {
            let Some(option) = HostOption::read_all(value).pop() else { continue };
            if let HostOption::Flag(flag) = &option
                && (flag.starts_with("-m") || flag.starts_with("-W"))
            {
                switches.push(When::new(when, flag.clone()));
            }
            match (option.effect(), &option) {
                (_, HostOption::Input(word)) if is_lone_unknown(word) => {
                    self.add_unknown(word, when, space);
                }
                // A list of definitions holds it.
                (_, HostOption::Valued(name, word)) if name == "-D" && is_lone_unknown(word) => {
                    self.add(Aspect::Macro, word, space.and(when, space.is_true(word)), space);
                }
                (_, HostOption::Input(word)) if !word.is_empty() => {
                    self.add(Aspect::HostOption, word, when, space);
                }
                (Effect::None, _) => {}
                (Effect::Macro(name, value), _) => {
                    self.set((Aspect::Macro, &name), value.as_deref(), when, space);
                }
                (Effect::Folder { path, is_system }, _) => {
                    folders[usize::from(is_system)].push(When::new(when, tidy(&path)));
                }
                (Effect::ForcedInclude(file), _) => forced.push(When::new(when, file)),
                (Effect::Dialect(dialect), _) => {
                    self.set((Aspect::Dialect, HOST), Some(&dialect), when, space);
                }
                (Effect::Sets(key, value), _) => {
                    // A plain `-g` does not lower the level.
                    let is_higher = |it: &String| it == "-g3" && value.as_deref() == Some("-g");
                    let when = space.unless(
                        when,
                        space.wherever(self.get(Aspect::HostOption, &key), is_higher),
                    );
                    self.set((Aspect::HostOption, &key), value.as_deref(), when, space);
                }
                (Effect::Joins(_, member), _) => {
                    self.set(
                        (Aspect::HostOption, &member.replacen("-fno-", "-f", 1)),
                        Some(&member),
                        when,
                        space,
                    );
                }
            }
        }
        let [mut own, system] = folders.map(|it| space.present(it));
        // A folder that is given both ways counts as the system's.
        for folder in &mut own {
            folder.when =
                space.unless(folder.when, space.wherever(&system, |it| *it == folder.value));
        }
        self.add_in_order(Aspect::IncludeFolder, [own, system].concat(), space);
        self.add_in_order(Aspect::ForcedInclude, forced, space);
        let has_rival =
            |it: &&When<String>| switches.iter().any(|other| are_rivals(&it.value, &other.value));
        let contested = switches.iter().filter(has_rival).cloned();
        self.orders.insert(Aspect::HostOption, space.first_mentions(contested));
    }

    pub fn of_nvcc(words: &[When<String>], job: Job, space: &Space) -> Self {
        let mut settings = Self::default();
        let (mut forwarded, mut translated, mut architectures) =
            (Words::new(), Words::new(), Vec::new());
        let mut unknowns = Words::new();
        for When { when, value } in
            paired(words, |word| flag_of(vec![word.to_owned()]).lacks_value(), space)
        {
            if is_lone_unknown(&value[0]) {
                // It may hold a `-std`, and the last one wins.
                let when = settings.add_unknown(&value[0], when, space);
                settings.set((Aspect::Dialect, ""), Some(&value[0]), when, space);
                settings.add_precedence(&value[..1], &space.only(&unknowns, when), space);
                unknowns.push(When::new(when, value[0].clone()));
                continue;
            }
            let mut options = NvccOptions::default();
            options.add(&flag_of(value));
            if !unknowns.is_empty() {
                settings.add_precedence(&overriding(&options), &space.only(&unknowns, when), space);
            }
            forwarded.extend(options.forwarded_words().into_iter().map(|it| When::new(when, it)));
            translated.extend(options.translated_words().into_iter().map(|it| When::new(when, it)));
            for (aspect, value) in [
                (Aspect::Dialect, options.dialect().as_deref()),
                (Aspect::HostCompiler, options.host_compiler()),
            ] {
                if let Some(value) = value {
                    settings.set((aspect, ""), Some(value), when, space);
                }
            }
            for (key, spelled) in options.spelled_options() {
                let is_default =
                    options.own_options().is_empty() && !COMMANDS.nvcc.fast_math.contains_key(&key);
                settings.set(
                    (Aspect::NvccOption, &key),
                    (!is_default).then_some(&spelled),
                    when,
                    space,
                );
            }
            let is_architecture = |it: &(&str, String)| {
                ["--generate-code", "--gpu-architecture", "--gpu-code"].contains(&it.0)
            };
            architectures.extend(
                options.options.into_iter().filter(is_architecture).map(|it| When::new(when, it)),
            );
        }
        settings.read_architectures(&architectures, job, space);
        if job == Job::DeviceLink {
            let is_relevant = |key: &str| {
                COMMANDS.nvcc.device_link.iter().any(|it| key.split('=').next() == Some(it))
            };
            settings.values.retain(|(aspect, key), _| {
                matches!(aspect, Aspect::Architecture | Aspect::UnknownOption) || is_relevant(key)
            });
            return settings;
        }
        settings.read_host(&[forwarded, translated].concat(), space);
        settings.settle_dialect(space);
        if matches!(job, Job::Compile(format) if format.is_device_only()) {
            for key in [OPTIMIZATION, DEBUG_INFO, POSITION_INDEPENDENCE] {
                settings.values.remove(&(Aspect::HostOption, key.to_owned()));
            }
        }
        settings
    }

    /// Each `-gencode` adds to the others, and of the `-arch` the last counts.
    fn read_architectures(
        &mut self,
        options: &[When<(&'static str, String)>],
        job: Job,
        space: &Space,
    ) {
        let mode = match job {
            Job::Compile(Format::Ptx) => "--ptx",
            Job::Compile(Format::Cubin) => "--cubin",
            Job::DeviceLink => "--device-link",
            Job::Compile(_) => "--compile",
        };
        let names = |mut options: Vec<(&'static str, String)>| {
            options.push((mode, String::new()));
            let default = || [format!("sm_{DEFAULT}"), format!("compute_{DEFAULT}")].into();
            let expand =
                |asked: &[String]| if asked.is_empty() { default() } else { BTreeSet::new() };
            let is_opaque = is_lone_unknown(&options[0].1) && options[0].0 == "--generate-code";
            if is_opaque {
                [options.swap_remove(0).1].into()
            } else {
                NvccOptions { options }.architectures(expand)
            }
        };
        // A number that is empty or false would make nvcc fail, so nothing is lost by leaving it out.
        let options = options.iter().map(|it| {
            let numbers = it.value.1.split(['_', ',', '"', ']']).filter(|it| is_lone_unknown(it));
            // A computed one is often a whole list, about which the sides have doubts already.
            let numbers =
                numbers.filter(|number| *number != it.value.1 && !space.is_derived(number));
            let when = numbers.fold(it.when, |when, it| space.and(when, space.is_true(it)));
            When::new(when, it.value.clone())
        });
        let options: Vec<_> = options.collect();
        let (added, single): (Vec<_>, Vec<_>) =
            options.iter().cloned().partition(|it| it.value.0 == "--generate-code");
        let mut all: Vec<_> =
            added.into_iter().map(|it| When::new(it.when, names(vec![it.value]))).collect();
        let has_any = space.or(
            space.any(options.iter().map(|it| it.when)),
            self.has_any(Aspect::UnknownOption, space),
        );
        all.push(When::new(space.not(has_any), names(Vec::new())));
        all.extend(space.scan(
            &single,
            Vec::new(),
            |kept: &mut Vec<(&'static str, String)>, option, _, out| match option {
                Some(option) => {
                    kept.retain(|it| it.0 != option.0 || it.0 == "--gpu-code");
                    kept.push(option.clone());
                }
                None => out.extend((!kept.is_empty()).then(|| names(kept.clone()))),
            },
        ));
        for When { when, value } in all {
            for name in &value {
                self.add(Aspect::Architecture, name, when, space);
            }
        }
    }

    /// Where nvcc has no `-std`, the host compiler's stands for both.
    fn settle_dialect(&mut self, space: &Space) {
        let [device, host] = ["", HOST].map(|key| {
            Text(self.values.remove(&(Aspect::Dialect, key.to_owned())).unwrap_or_default())
        });
        let dialects = space.cases(Condition::ALWAYS, |case| {
            let (device, host) = (device.pick(case), host.pick(case).replace("gnu++", "c++"));
            match (device.as_str(), host.as_str()) {
                ("", "") => format!("c++{DEFAULT}"),
                ("", only) | (only, "") => only.to_owned(),
                _ if device == host => device,
                _ => format!("{device}, and {host} for the host"),
            }
        });
        for it in &dialects {
            self.set((Aspect::Dialect, ""), Some(&it.value), it.when, space);
        }
    }
}

/// What some options set that an earlier one may have set otherwise. The dialect has its own rule,
/// and CMake itself adds those for relocatable and position-independent code.
fn overriding(options: &NvccOptions) -> Vec<String> {
    let own = options.options.iter().filter(|(name, _)| {
        let takes = nvcc::option(name).map(|it| it.takes);
        *name == "--gpu-architecture"
            || takes != Some(Takes::None)
                && options.spelled_options().keys().any(|key| key.starts_with(name))
                && *name != "--relocatable-device-code"
    });
    let host = |words: Vec<String>, by: &'static str| {
        let options = HostOption::read_all(words).into_iter();
        options.filter_map(move |option| match option.effect() {
            Effect::Macro(name, _) if name == "NVCC" || name.ends_with("_EXPORTS") => None,
            Effect::Macro(name, value) => Some(value.unwrap_or(format!("-U{name}"))),
            Effect::Sets(key, _) if [POSITION_INDEPENDENCE, DEBUG_INFO].contains(&&*key) => None,
            Effect::Sets(key, value) => Some(format!("{by}{}", value.unwrap_or(key))),
            Effect::Joins(_, member) => Some(format!("{by}{member}")),
            _ => None,
        })
    };
    own.map(|(name, value)| format!("{name}={value}"))
        .chain(host(options.forwarded_words(), "-Xcompiler "))
        .chain(host(options.translated_words(), ""))
        .collect()
}

/// The key of the host compiler's dialect.
const HOST: &str = "host";

fn tidy(path: &str) -> String {
    if std::path::Path::new(path).has_root() {
        cumigrate_model::normalize(path.as_ref()).to_string_lossy().replace('\\', "/")
    } else {
        path.to_owned()
    }
}

/// Whether the later of two `-m` or `-W` switches may undo the other, as `-mavx2` undoes `-mno-avx`.
pub fn are_rivals(one: &str, other: &str) -> bool {
    fn warning(switch: &str) -> Option<&str> {
        let name = switch.strip_prefix("-W")?.trim_start_matches("no-");
        Some(name.trim_start_matches("error="))
    }
    let is_off = |switch: &str| switch[2..].starts_with("no-");
    is_off(one) != is_off(other) && warning(one) == warning(other)
}
