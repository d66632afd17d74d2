//! A configured side's commands by what they mean, for tests that hold a model to real CMake.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use cumigrate_options::{HostSettings, NvccOptions};
use cumigrate_rules::commands::COMMANDS;

use crate::meaning::{DEBUG_INFO, OPTIMIZATION, POSITION_INDEPENDENCE};
use crate::plan::{Compile, Line, Link, LinkSettings, Plan};
use crate::tools::Toolkit;

/// Each with the name of its aspect.
type Settings = BTreeSet<(String, String)>;

/// What a compiler picks when it is told nothing stands as `default`.
#[derive(Debug, Default)]
pub struct Listing {
    pub commands: BTreeMap<String, Settings>,
    /// What nvcc picks: its dialect, and the number of its architecture.
    pub defaults: [String; 2],
}

struct Lister<'a> {
    plan: &'a Plan,
    toolkit: &'a Toolkit,
}

pub fn list(plan: &Plan, toolkit: &Toolkit) -> Listing {
    let (lister, consumers) = (Lister { plan, toolkit }, plan.consumers());
    let defaults = toolkit.defaults(&[]);
    let number = defaults.architectures.first().map_or("", |it| it.trim_start_matches("compute_"));
    let mut listing =
        Listing { defaults: [defaults.dialect.clone(), number.to_owned()], ..Listing::default() };
    let mut add = |title: String, settings: Settings| {
        listing.commands.entry(title).or_default().extend(settings);
    };
    for compile in &plan.compiles {
        let links = consumers.get(compile.output.as_path()).into_iter().flatten();
        let targets: Vec<_> = links.map(|link| plan.target_name(link)).collect();
        let (source, format) = (lister.path(&compile.source), compile.format().extension());
        for target in if targets.is_empty() { vec!["nothing".to_owned()] } else { targets } {
            add(format!("compile {source} to {format} for {target}"), lister.compile(compile));
        }
    }
    for link in &plan.links {
        let target = plan.target_name(link);
        if let Some(line) = &link.line {
            add(format!("link {target}"), lister.link(&LinkSettings::read(line, plan, toolkit)));
        }
        lister
            .device_link(link)
            .into_iter()
            .for_each(|it| add(format!("device link {target}"), it));
    }
    listing
}

impl Lister<'_> {
    fn path(&self, path: &Path) -> String {
        if self.toolkit.holds_header(path) {
            return "<toolkit>/include".to_owned();
        }
        self.plan.folders.neutral(&path.to_string_lossy())
    }

    fn each(&self, aspect: &str, values: impl IntoIterator<Item = String>) -> Settings {
        values.into_iter().map(|it| (aspect.to_owned(), self.plan.folders.neutral(&it))).collect()
    }

    fn architectures(&self, line: &NvccOptions) -> Settings {
        self.each("Architecture", line.architectures(|it| self.toolkit.defaults(it).architectures))
    }

    fn compile(&self, compile: &Compile) -> Settings {
        let nvcc = match &compile.line {
            Line::Host(line) => return self.host(line.settings()),
            Line::Nvcc(nvcc) => nvcc,
        };
        let line = nvcc.without_debug.as_ref().unwrap_or(&nvcc.line);
        let mut host = line.host_line().settings();
        let of_host = host.dialect.take().map(|it| it.replace("gnu++", "c++"));
        let dialect = match (line.dialect(), of_host) {
            (Some(device), Some(host)) if device != host => {
                format!("{device}, and {host} for the host")
            }
            (device, host) => device.or(host).unwrap_or_else(|| self.toolkit.defaults(&[]).dialect),
        };
        let is_for_the_host =
            |key: &str| [OPTIMIZATION, DEBUG_INFO, POSITION_INDEPENDENCE].contains(&key);
        host.options.retain(|key, _| !nvcc.format.is_device_only() || !is_for_the_host(key));
        let own = self.each("NvccOption", line.own_options().into_values());
        [self.host(host), self.each("Dialect", [dialect]), self.architectures(line), own]
            .into_iter()
            .flatten()
            .collect()
    }

    fn host(&self, settings: HostSettings) -> Settings {
        let folders = settings.include_folders.iter().chain(&settings.system_include_folders);
        let all = [
            self.each("IncludeFolder", folders.map(|it| self.path(it))),
            self.each("Macro", settings.macros.into_values()),
            self.each("HostOption", settings.options.into_values()),
            self.each("ForcedInclude", settings.forced_includes),
            self.each("Dialect", settings.dialect),
        ];
        all.into_iter().flatten().collect()
    }

    fn link(&self, settings: &LinkSettings) -> Settings {
        let own = |library: &String| {
            let mut links = self.plan.links.iter();
            let link = links
                .find(|it| self.plan.folders.neutral(&it.output.to_string_lossy()) == *library);
            link.map_or_else(|| library.clone(), |link| self.plan.target_name(link))
        };
        let (runtimes, others): (Vec<_>, Vec<_>) =
            settings.libraries.iter().map(own).partition(|it| it.starts_with("cudart"));
        let all = [
            self.each("Runtime", runtimes.into_iter().take(1)),
            self.each("Library", others),
            self.each("LinkOption", settings.options.values().cloned()),
        ];
        all.into_iter().flatten().collect()
    }

    fn device_link(&self, link: &Link) -> Option<Settings> {
        let summary = crate::compare::summarize_device_links(self.plan, link, self.toolkit);
        let is_relevant =
            |it: &String| COMMANDS.nvcc.device_link.iter().any(|name| it.starts_with(name));
        let sources = summary.sources.iter().map(|it| it.replacen("of ", "<source>/", 1));
        let all = [
            self.each("RelocatableCode", sources),
            self.each("Architecture", summary.architectures),
            self.each("NvccOption", summary.options.into_values().filter(is_relevant)),
        ];
        (!all[0].is_empty()).then(|| all.into_iter().flatten().collect())
    }
}
