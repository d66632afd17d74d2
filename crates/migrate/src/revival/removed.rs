//! Flags and libraries that have left the toolkit.

use cumigrate_rules::{inventory, nvcc, toolkits};
use itertools::Itertools;
use regex::bytes::regex;

use super::{GAP, Reviver};
use crate::facts::bytes_pattern;

impl Reviver<'_, '_> {
    pub(super) fn removed_flags(&mut self) {
        let facts = self.facts;
        let mut commands = self.commands();
        commands.retain(|step| {
            step.role().is_some()
                || step.writes.iter().any(|write| write.name.to_ascii_uppercase().contains("NVCC"))
        });
        for (name, flag) in toolkits::removed_flags() {
            let value =
                if flag.value { format!(r#"(?:=|{GAP})[^\s;")]+"#) } else { r"\b".to_owned() };
            let written = bytes_pattern(&format!("-*{}{value}", regex::escape(name)));
            for step in commands.iter().filter(|_| flag.gone <= self.revival.toolkit).collect_vec()
            {
                for (span, text) in self.matches(step.site, &written) {
                    let before = facts.project[step.site.file].bytes[span.start - 1];
                    if text.starts_with(name) && !matches!(before, b'=' | b',') {
                        // The verifier reports an option by its long name.
                        let long = nvcc::option(name).map_or(name.as_str(), |option| option.long);
                        self.revival.lost.push(long.trim_start_matches('-').to_owned());
                        self.alter(step.site, span, None);
                    }
                }
            }
        }
    }

    pub(super) fn removed_libraries(&mut self) {
        let written = regex!(r#"(?-u)[^\s;"()]+"#);
        let variable = |name: &str| format!("CUDA_{name}_LIBRARY");
        for step in self.commands() {
            let links = self.facts.project.name(step).ends_with("link_libraries")
                || step.writes.iter().any(|write| write.name.to_ascii_uppercase().contains("LIB"));
            for (span, word) in self.matches(step.site, written).into_iter().filter(|_| links) {
                let reference =
                    word.strip_prefix("${CUDA_").and_then(|it| it.strip_suffix("_LIBRARY}"));
                let name = reference.or(word.strip_prefix("-l")).unwrap_or(&word);
                let removed = toolkits::removed_libraries().get(name);
                // FindCUDA itself fills this variable with the parts.
                let Some(library) = removed.filter(|library| {
                    library.gone <= self.revival.toolkit
                        && reference != Some("npp")
                        && self.facts.targets.get(&name.into()).is_none()
                }) else {
                    continue;
                };
                let parts = library.instead.iter();
                let parts = parts.filter(|part| inventory::outputs().contains_key(&variable(part)));
                self.revival.lost.push(name.to_owned());
                self.revival.gained.extend(parts.clone().cloned());
                let instead = parts.map(|part| format!("${{{}}}", variable(part))).join(" ");
                self.alter(step.site, span, Some(instead.as_str()).filter(|it| !it.is_empty()));
            }
        }
    }
}
