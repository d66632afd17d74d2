//! The differences that a migration may make. `docs/verification.md` gives the reason for each.

use std::cell::RefCell;
use std::path::Path;

use cumigrate_model::Condition;
use cumigrate_options::{OPTIMIZATION, POSITION_INDEPENDENCE};
use cumigrate_rules::commands::COMMANDS;
use rustc_hash::FxHashMap;

use super::mismatches::{Change, Mismatch};
use crate::commands::{Aspect, Build, Settings, Subject};
use crate::read::surroundings::DEFAULT;
use crate::space::{Space, has_unknown};
use crate::toolkit;

/// Questions about a project's code.
pub trait Sources {
    /// Without a name, whether it tests any macro that ends in `_EXPORTS`.
    fn tests_macro(&self, name: Option<&str>) -> bool;
    /// False only if nothing that the source includes, at any depth, may be the toolkit's.
    fn may_include_toolkit(&self, source: &Path) -> bool;
    /// Whether the folder is known, and has nothing that `__has_include` asks for.
    fn adds_no_header(&self, folder: &Path) -> bool;
    /// Whether one `#include` could find a file in both places, as far as they are known.
    fn share_a_header(&self, folder: &Path, other: Rival) -> bool;
    /// True only if the source itself includes a header that both folders have.
    fn includes_a_namesake(&self, source: &Path, folders: [&Path; 2]) -> bool;
    /// Whether one difference may not stand for the others of its kind.
    fn wants_every_difference(&self) -> bool;
}

/// Another place in which a compiler looks for headers.
#[derive(Clone, Copy)]
pub enum Rival<'a> {
    Folder(&'a Path),
    Toolkit,
    System,
}

pub struct Judgement {
    /// Where the mismatch is not allowed.
    pub when: Condition,
    /// Whether it changes the build for certain.
    pub is_sure: bool,
}

pub struct Context<'a> {
    pub space: &'a Space,
    pub old: &'a Build<'a>,
    pub sources: &'a dyn Sources,
    pub tested_macros: RefCell<FxHashMap<Option<String>, bool>>,
}

/// A target that builds nothing only hands on to others, where it is compared.
pub fn may_be_added(subject: &Subject, new: &Build) -> bool {
    let is_interface = |it: &crate::space::When<crate::commands::Command>| {
        it.value
            .settings
            .get(Aspect::Property, "TYPE")
            .iter()
            .all(|it| it.value.ends_with("INTERFACE_LIBRARY"))
    };
    matches!(subject, Subject::Target(_)) && new.commands[subject].iter().all(is_interface)
}

/// What CMake links along with the runtime or with another of the toolkit's libraries.
fn is_companion(library: &str) -> bool {
    COMMANDS.libraries.companions.values().flatten().any(|it| it == library)
}

impl Context<'_> {
    pub fn judge(&self, subject: &Subject, mismatch: &Mismatch, new: &Settings) -> Judgement {
        let counts =
            |when, is_sure| Judgement { when: self.space.and(mismatch.when, when), is_sure };
        let (allowed, doubt, sure) = (
            counts(Condition::NEVER, false),
            counts(Condition::ALWAYS, false),
            counts(Condition::ALWAYS, true),
        );
        let (key, before, after) = match &mismatch.change {
            Change::Order(pair) => {
                if let (Aspect::IncludeFolder, Subject::Compile { source, .. }) =
                    (mismatch.aspect, subject)
                    && self
                        .sources
                        .includes_a_namesake(source.as_ref(), pair.each_ref().map(Path::new))
                {
                    return sure;
                }
                return if self.order_counts(mismatch.aspect, pair) { doubt } else { allowed };
            }
            Change::Value { key, before, after } => {
                (key.as_str(), before.as_deref(), after.as_deref())
            }
        };
        let by_nvcc = matches!(subject, Subject::Compile { by_nvcc: true, .. });
        match (mismatch.aspect, key, before, after) {
            (Aspect::Macro, ..) if by_nvcc && (key == "NVCC" || key.ends_with("_EXPORTS")) => {
                if self.is_unused(key) {
                    allowed
                } else {
                    doubt
                }
            }
            (Aspect::HostOption, OPTIMIZATION, Some("-Os"), Some("-O1")) if by_nvcc => {
                counts(self.space.not(self.old.is_minimal), true)
            }
            (
                Aspect::HostOption,
                POSITION_INDEPENDENCE,
                None | Some("-fpic" | "-fPIC"),
                Some("-fPIC" | "-fPIE"),
            ) if by_nvcc => allowed,
            (Aspect::Dialect, _, Some(before), Some("c++17" | "c++20"))
                if by_nvcc && before.ends_with(DEFAULT) =>
            {
                counts(self.space.not(new.follows_cxx.unwrap_or(Condition::NEVER)), true)
            }
            (Aspect::HostCompiler, ..) => {
                let is_usual = |it: &str| {
                    ["${CMAKE_C_COMPILER}", "${CMAKE_CXX_COMPILER}"]
                        .contains(&&*self.space.spell(it))
                };
                if before.into_iter().chain(after).all(is_usual) { allowed } else { doubt }
            }
            (Aspect::IncludeFolder, ..) if key.starts_with(toolkit::ROOT) => match subject {
                Subject::Compile { source, .. }
                    if !by_nvcc
                        && after.is_none()
                        && self.sources.may_include_toolkit(source.as_ref()) =>
                {
                    doubt
                }
                _ if after.is_none() && self.is_overtaken(subject) => doubt,
                _ => allowed,
            },
            (Aspect::IncludeFolder, _, None, _) if self.hides_nothing(subject, key) => allowed,
            (Aspect::Runtime, ..) => self.runtime(subject, mismatch),
            (Aspect::Library, _, None, _)
                if is_companion(key) || self.space.spell(key) == "${CMAKE_THREAD_LIBS_INIT}" =>
            {
                allowed
            }
            (Aspect::Library, "cudadevrt", ..) => allowed,
            (Aspect::LinkOption, ..) if key.starts_with(&format!("-L {}", toolkit::ROOT)) => {
                let searches = after.is_none().then_some(new.may_search_toolkit).flatten();
                counts(searches.unwrap_or(Condition::NEVER), false)
            }
            // Whether these matter is for the preprocessor and the linker to say.
            (Aspect::IncludeFolder, ..)
            | (Aspect::Library, "dl" | "m" | "pthread" | "rt" | "stdc++", ..) => doubt,
            _ if before.into_iter().chain(after).any(has_unknown) => doubt,
            _ => sure,
        }
    }

    fn is_unused(&self, name: &str) -> bool {
        let name = Some(name).filter(|it| !has_unknown(it));
        let mut known = self.tested_macros.borrow_mut();
        let is_tested = |name: Option<&str>| self.sources.tests_macro(name);
        // One search settles most of a project's many export macros.
        let any = *known.entry(None).or_insert_with(|| is_tested(None));
        name != Some("NVCC") && !any
            || !*known.entry(name.map(str::to_owned)).or_insert_with(|| is_tested(name))
    }

    /// A compile that worked finds the same files with one more folder, unless that has namesakes.
    fn hides_nothing(&self, subject: &Subject, folder: &str) -> bool {
        let orders = self.old.commands[subject]
            .iter()
            .filter_map(|it| it.value.settings.orders.get(&Aspect::IncludeFolder));
        let mut others = orders
            .flatten()
            .filter(|it| it.value != folder)
            .map(|it| Rival::Folder(it.value.as_ref()))
            .chain([Rival::Toolkit, Rival::System]);
        self.sources.adds_no_header(folder.as_ref())
            && !others.any(|other| self.sources.share_a_header(folder.as_ref(), other))
    }

    /// Without the toolkit's folder in its place, one of the project's that stood behind it wins.
    fn is_overtaken(&self, subject: &Subject) -> bool {
        self.old.commands[subject].iter().any(|command| {
            let folders =
                command.value.settings.orders.get(&Aspect::IncludeFolder).into_iter().flatten();
            let mut behind = folders.skip_while(|it| it.value != toolkit::HEADERS);
            behind.any(|it| self.sources.share_a_header(it.value.as_ref(), Rival::Toolkit))
        })
    }

    fn order_counts(&self, aspect: Aspect, [first, second]: &[String; 2]) -> bool {
        let is_nvidias = |it: &str| {
            regex::regex!("^(cu|npp|nv)").is_match(it)
                && COMMANDS.libraries.companions.contains_key(it)
                || ["cufft", "curand", "nppc", "nvToolsExt"].contains(&it)
        };
        match aspect {
            Aspect::IncludeFolder => match [first, second]
                .map(|it| Some(Path::new(it)).filter(|_| !it.starts_with(toolkit::ROOT)))
            {
                [Some(folder), other] | [other, Some(folder)] => {
                    self.sources.share_a_header(folder, other.map_or(Rival::Toolkit, Rival::Folder))
                }
                [None, None] => false,
            },
            Aspect::HostOption => crate::commands::are_rivals(first, second),
            Aspect::Library => ![first, second].iter().any(|it| is_companion(it) || is_nvidias(it)),
            _ => true,
        }
    }

    /// The runtime may come, go or change where nothing can call it.
    fn runtime(&self, subject: &Subject, mismatch: &Mismatch) -> Judgement {
        let space = self.space;
        let (Subject::Link(target) | Subject::DeviceLink(target) | Subject::Target(target)) =
            subject
        else {
            return Judgement { when: mismatch.when, is_sure: true };
        };
        let sources = self.old.linked_sources.get(target).map_or(&[][..], Vec::as_slice);
        let calls_it = space.and(mismatch.when, space.wherever(sources, |(_, by_nvcc)| *by_nvcc));
        if calls_it != Condition::NEVER {
            // Without a runtime, the old link failed or had it from a library.
            let had_one = matches!(mismatch.change, Change::Value { before: Some(_), .. });
            return Judgement { when: calls_it, is_sure: had_one };
        }
        let may_call_it = space
            .wherever(sources, |(source, _)| self.sources.may_include_toolkit(source.as_ref()));
        Judgement { when: space.and(mismatch.when, may_call_it), is_sure: false }
    }
}
