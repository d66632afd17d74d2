//! Reads from CMake's errors what a configure lacks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::{Regex, regex};

use super::StandIn;
use crate::failures::CmakeError;
use crate::files;
use crate::scratch::Site;
use crate::scripts::{self, Command};

/// What may help beyond the `known` stand-ins. A later error often follows from an earlier one, so
/// only the most basic kind is given.
pub fn missing(output: &str, site: &Site, known: &BTreeSet<StandIn>) -> Vec<StandIn> {
    let errors = CmakeError::all_in(output);
    let is_new = |stand_in: &StandIn| !known.contains(stand_in) && !is_cuda(stand_in);
    let wanted = errors.iter().filter_map(|error| {
        let error = Failed { error, site };
        let mut ways =
            [error.package(), error.named(output), error.unset(), error.tested(), error.check()]
                .into_iter();
        ways.find_map(|all| {
            Some(all.into_iter().filter(is_new).collect_vec()).filter(|it| !it.is_empty())
        })
    });
    let mut wanted = wanted.flatten().unique().collect_vec();
    let is_basic = |it: &StandIn| {
        matches!(
            it,
            StandIn::Package(_) | StandIn::Module(_) | StandIn::File(_) | StandIn::Script(_)
        )
    };
    if wanted.iter().any(is_basic) {
        wanted.retain(is_basic);
    }
    wanted
}

fn is_cuda(stand_in: &StandIn) -> bool {
    use cumigrate_rules::inventory;
    match stand_in {
        StandIn::Package(name) => name == "CUDA" || name == "CUDAToolkit",
        StandIn::Target(name) => name.starts_with("CUDA::"),
        StandIn::Command(name) => inventory::commands().contains_key(name),
        StandIn::Setting(name) => {
            inventory::outputs().get(name).is_some_and(|it| !it.own_lookup)
                || name.starts_with("CMAKE_")
        }
        _ => false,
    }
}

struct Failed<'a> {
    error: &'a CmakeError,
    site: &'a Site,
}

impl Failed<'_> {
    fn all(&self, pattern: &Regex) -> impl Iterator<Item = String> {
        let found = pattern.captures_iter(&self.error.message);
        found.filter_map(|it| Some(it.iter().skip(1).flatten().next()?.as_str().to_owned()))
    }

    /// The call stack, without the stand-ins' own code.
    fn places(&self) -> impl Iterator<Item = &(PathBuf, usize)> {
        self.error.places.iter().filter(|(script, _)| !script.ends_with("hook.cmake"))
    }

    /// Each command that led to the error, innermost first, with the heads of the blocks around it.
    fn calls(&self) -> impl Iterator<Item = (Vec<Command>, Command)> {
        self.places().filter_map(|(script, line)| {
            let commands = scripts::commands(&self.site.project.join(script));
            let all = scripts::in_blocks(&commands);
            let (around, command) =
                all.iter().find(|(_, it)| (it.first_line..=it.last_line).contains(line))?;
            Some((around.iter().copied().cloned().collect(), (*command).clone()))
        })
    }

    /// The outermost package whose search failed, for whatever cause.
    fn package(&self) -> Vec<StandIn> {
        let finds = self.calls().filter(|(_, command)| command.name == "find_package");
        let written = finds.filter_map(|(_, command)| command.arguments.into_iter().next()).last();
        let said = regex!(
            r#"Could NOT find (\S+)|(?:provided by|configuration file for package) "([^"]+)""#
        );
        let name = written.filter(|name| !name.contains('$')).or_else(|| self.all(said).next());
        name.map(StandIn::Package).into_iter().collect()
    }

    fn named(&self, output: &str) -> Vec<StandIn> {
        let target = regex!(
            r#"(?x) links\ to:?\ (?:target\ )?"?([^\s"]+)"?\ but\ the\ target | contains:\ (\S+)\ but\ the\ target
            | for\ target\ "([^"]+)"\ which\ is\ not\ built | non-existent\ target\ "([^"]+)"
            | (?:dependency\ target|No\ target|because\ target|Target)\ "([^"]+)"(?:\ of\ target\ \S+)?(?:\ does\ not|\ not\ found|$)
            | add\ properties\ to:\ (\S+) | could\ not\ find\ TARGET\ ([^\s.]+)"#
        );
        let file = regex!(
            r#"(?x) Cannot\ find\ source\ file:\ (.+?)(?:\ Tried\ extensions|$)
            | File\ (.+?)\ does\ not\ exist | (?:cannot\ find|STRINGS\ file)\ "([^"]+)"
            | failed\ to\ open\ for\ reading\ \([^)]*\):\ (.+)"#
        );
        let folder = regex!(
            r#"given source "([^"]+)" which is not|The source directory (.+?) does not contain"#
        );
        let module = regex!(
            r"(?:No package|Package) '([^']+)'.* (?:not )?found|None of the required '([^;']+)"
        );
        let setting = regex!(
            r"(\w+) (?:\(ADVANCED\) )?(?:linked by target|used as include directory)|(\w+)-NOTFOUND"
        );

        let files = self.all(file).map(PathBuf::from);
        let files = files.chain(self.all(folder).map(|it| Path::new(&it).join("CMakeLists.txt")));
        let is_pkg_config =
            self.places().next().is_some_and(|it| it.0.ends_with("FindPkgConfig.cmake"));
        let modules = module
            .captures_iter(output)
            .filter(|_| is_pkg_config)
            .map(|it| it.extract::<1>().1[0].to_owned());
        let targets = self.all(target).filter(|name| regex!(r"^[\w.:+-]+$").is_match(name));
        (targets.map(StandIn::Target))
            .chain(
                self.all(regex!(r#"Unknown CMake command "(\w+)""#))
                    .map(|it| StandIn::Command(it.to_lowercase())),
            )
            .chain(self.all(setting).map(StandIn::Setting))
            .chain(files.filter_map(|path| self.in_tree(&path)).map(StandIn::File))
            .chain(
                self.all(regex!(r"include could not find \w+ file: (.+)"))
                    .filter_map(|path| self.in_tree(path.as_ref()))
                    .map(StandIn::Script),
            )
            .chain(modules.map(StandIn::Module))
            .collect()
    }

    /// A relative path starts at the folder whose `CMakeLists.txt` was running.
    fn in_tree(&self, path: &Path) -> Option<PathBuf> {
        let lists = self.error.places.iter().find(|(script, _)| script.ends_with("CMakeLists.txt"));
        let folder = lists.and_then(|(script, _)| script.parent()).unwrap_or(Path::new(""));
        let path = files::absolute(&self.site.project.join(folder), path);
        let inside = path.strip_prefix(&self.site.tree).ok().filter(|_| !path.exists())?;
        Some(inside.to_owned())
    }

    /// For a command that lacks an argument: the variables that it has without quotes.
    fn unset(&self) -> Vec<StandIn> {
        let lacks = regex!(
            r"needs at least \d|requires (at least )?\w+ arguments|incorrect number of arguments"
        );
        let command = self.calls().next().filter(|_| lacks.is_match(&self.error.message));
        let arguments = command.into_iter().flat_map(|(_, command)| command.arguments);
        let names =
            arguments.filter_map(|it| Some(regex!(r"^\$\{(\w+)\}$").captures(&it)?[1].to_owned()));
        names.map(StandIn::Setting).collect()
    }

    /// For an error that the project raises itself: what the `if` before it found wanting.
    fn tested(&self) -> Vec<StandIn> {
        let Some((around, _)) = self.calls().next().filter(|(_, it)| it.name == "message") else {
            return Vec::new();
        };
        let test = around.iter().rfind(|head| head.name.ends_with("if"));
        let names = test.into_iter().flat_map(|test| &test.arguments);
        let names = names.flat_map(|word| regex!(r"\w+").find_iter(word)).map(|name| name.as_str());
        let is_place = regex!(
            r"(?i)_(DIRS?|ROOT|HOME|ARCH|EXECUTABLE|PATH|INCLUDES?|LIB|LIBS|LIBRARY|LIBRARIES)$"
        );
        let wanted = names.filter_map(|name| match name.strip_suffix("_FOUND") {
            Some(package) => Some(StandIn::Package(package.to_owned())),
            None => (is_place.is_match(name) && !name.starts_with("PROJECT_"))
                .then(|| StandIn::Setting(name.to_owned())),
        });
        wanted.collect()
    }

    fn check(&self) -> Vec<StandIn> {
        let is_own = self.calls().next().is_some_and(|(_, command)| command.name == "message");
        // The two sides lie in different folders.
        let message = regex!(r"\S*/").replace_all(&self.error.message, "");
        let is_known_by = message.chars().any(|it| it.is_ascii_alphanumeric());
        (is_own && is_known_by)
            .then(|| StandIn::Check(message.trim().to_owned()))
            .into_iter()
            .collect()
    }
}
