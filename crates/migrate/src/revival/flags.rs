//! `-gencode` and `-arch` flags that spell out a retired architecture.

use std::sync::LazyLock;

use cumigrate_model::{Condition, Place, Site};
use cumigrate_syntax::Span;
use itertools::Itertools;
use regex::bytes::Regex;
use regex::regex;

use super::{GAP, Reviver};
use crate::facts::{Call, bytes_pattern};
use crate::given::flags::architecture_flags;

/// A whole flag, whether its architectures are written out or come from references.
pub(super) static ARCHITECTURE_FLAG: LazyLock<Regex> = LazyLock::new(|| {
    let word = r"(?:\w|\$\{\w+\})+";
    let codes = format!(r#"(?:\\+"[^"]*"|\[[^\]]*\]|{word}(?:,{word})*)"#);
    let gencode = format!("(?:-gencode|--generate-code)(?:=|{GAP})arch={word},code={codes}");
    let code = format!("{GAP}(?:-code|--gpu-code)(?:=|{GAP}){codes}");
    bytes_pattern(&format!("{gencode}|(?:-arch|--gpu-architecture)(?:=|{GAP}){word}(?:{code})?"))
});

fn numbers(flag: &str) -> Vec<u32> {
    let named = regex!(r"(?:sm|compute)_(\d+)");
    named.captures_iter(flag).filter_map(|found| found[1].parse().ok()).unique().collect()
}

fn embeds_ptx(flag: &str) -> bool {
    flag.rsplit_once("code").is_none_or(|(_, codes)| codes.contains("compute_"))
}

struct Retired {
    site: Site,
    span: Span,
    text: String,
    instead: Option<String>,
}

impl Reviver<'_, '_> {
    pub(super) fn architecture_flags(&mut self) {
        let mut retired = Vec::new();
        for site in self.commands().into_iter().map(|step| step.site) {
            let written = self.matches(site, &ARCHITECTURE_FLAG).into_iter();
            for (span, text) in written {
                if let Some(new) = self.renumbered(&text, &numbers(&text)) {
                    self.note_renumbering(&numbers(&text));
                    // The flag may span two arguments. Its value alone changes, and keeps its quotes.
                    let start = text
                        .find("arch=")
                        .filter(|_| text.contains("code="))
                        .unwrap_or_else(|| {
                            text.find("sm_")
                                .into_iter()
                                .chain(text.find("compute_"))
                                .min()
                                .unwrap_or(0)
                        });
                    self.alter(site, Span::new(span.start + start, span.end), Some(&new[start..]));
                } else if self.names_retired(&text) {
                    retired.push(Retired { site, span, instead: self.living_codes(&text), text });
                }
            }
        }
        for call in self.facts.compile_calls() {
            self.keep_some(call, &mut retired);
        }
        for Retired { site, span, text, instead } in retired {
            self.revival.lost.extend(numbers(&text).into_iter().flat_map(Self::spellings));
            if instead.is_some() {
                self.revival.gained.extend(Self::spellings(self.oldest()));
            }
            self.alter(site, span, instead.as_deref());
        }
    }

    fn names_retired(&self, flag: &str) -> bool {
        numbers(flag).into_iter().any(|it| self.is_gone(it) && self.new_number(it).is_none())
    }

    /// Flags for the machine code that a flag made from a retired source for a living GPU.
    fn living_codes(&self, flag: &str) -> Option<String> {
        let oldest = self.oldest();
        let living = numbers(flag).into_iter().filter(|&number| !self.is_gone(number));
        let codes = living.map(|number| format!("sm_{number}")).collect_vec();
        let ptx = embeds_ptx(flag).then(|| format!("compute_{oldest}"));
        let mut flags =
            codes.iter().chain(&ptx).map(|it| format!("-gencode=arch=compute_{oldest},code={it}"));
        (!codes.is_empty()).then(|| flags.join(" "))
    }

    /// Replaces a flag without which a call would have no architecture, or lose its last PTX.
    fn keep_some(&self, call: &Call, retired: &mut [Retired]) {
        let (logic, oldest) = (self.facts.logic, self.oldest());
        let (gone, living): (Vec<_>, Vec<_>) = architecture_flags(self.facts, call)
            .into_iter()
            .partition(|flag| self.names_retired(&flag.text));
        let (halved, gone): (Vec<_>, Vec<_>) =
            gone.into_iter().partition(|flag| self.living_codes(&flag.text).is_some());
        let living = living.into_iter().chain(halved).collect_vec();
        let mut has_any = logic.any(living.iter().map(|flag| flag.when));
        let mut has_ptx =
            logic.any(living.iter().filter(|flag| embeds_ptx(&flag.text)).map(|flag| flag.when));
        for flag in gone.iter().rev() {
            let lacks = |has: Condition| !logic.implies(logic.and(call.step.when, flag.when), has);
            let instead = if lacks(has_any) {
                format!("-arch=sm_{oldest}")
            } else if embeds_ptx(&flag.text) && lacks(has_ptx) {
                format!("-gencode=arch=compute_{oldest},code=compute_{oldest}")
            } else {
                continue;
            };
            let is_source = |written: &&mut Retired| {
                let overlaps = |origin: &Place| {
                    origin.file == written.site.file
                        && origin.span.start < written.span.end
                        && written.span.start < origin.span.end
                };
                flag.origins.iter().any(overlaps) && numbers(&written.text) == numbers(&flag.text)
            };
            if let Some(written) = retired.iter_mut().rfind(is_source) {
                written.instead.get_or_insert(instead);
                (has_any, has_ptx) = (logic.or(has_any, flag.when), logic.or(has_ptx, flag.when));
            }
        }
    }
}
