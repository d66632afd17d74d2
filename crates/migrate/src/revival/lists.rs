//! Retired architectures in the lists from which a project computes its flags.

use cumigrate_model::{Meaning, Read, ReadForm, Site, Step};
use cumigrate_rules::gpus;
use cumigrate_rules::inventory::Role;
use cumigrate_syntax::Span;
use itertools::Itertools;
use regex::regex;
use rustc_hash::FxHashSet;

use super::Reviver;
use super::flags::ARCHITECTURE_FLAG;

impl<'p> Reviver<'_, 'p> {
    pub(super) fn architecture_lists(&mut self) {
        let feeding = self.feeding_sites();
        let lists = self.commands().into_iter().filter(|step| feeding.contains(&step.site));
        let lists = lists.collect_vec();
        for step in &lists {
            let words = self.words(step);
            let changed =
                words.iter().filter_map(|(span, word)| Some((span, word, self.living(word)?)));
            let changed = changed.collect_vec();
            let is_emptied = changed.len() == words.len()
                && changed.iter().all(|(.., living)| living.is_empty());
            let mut needs_one = is_emptied && !self.has_others(step, &lists)
                || self.loses_last_ptx(step, &words, &lists);
            if is_emptied && !needs_one && !changed.is_empty() && is_call(step) {
                self.editor.remove_command(step.site);
            }
            for (span, word, mut living) in changed.into_iter().rev() {
                if living.is_empty() && std::mem::take(&mut needs_one) {
                    self.revival.gained.extend(Self::spellings(self.oldest()));
                    living.push(respelled(word, self.oldest(), is_call(step)));
                }
                self.note_renumbering(&Self::named(word));
                let gone = Self::named(word).into_iter().filter(|&number| self.is_gone(number));
                self.revival.lost.extend(gone.flat_map(Self::spellings).collect_vec());
                let instead = living.join(";");
                self.alter(step.site, *span, Some(instead.as_str()).filter(|it| !it.is_empty()));
            }
        }
    }

    /// The written words that a command adds to a list.
    fn words(&self, step: &Step) -> Vec<(Span, String)> {
        let first = if step.has("INSERT") {
            3
        } else {
            usize::from(!is_call(step) || step.items.len() > 1)
        };
        let start = self.facts.project[step.site].arguments.get(first).map(|it| it.span.start);
        let word = regex::bytes::regex!(r#"(?-u)\d\.?\d\(\d\.?\d\)|[^\s;"()]+"#);
        let mut words = self.matches(step.site, word);
        words.retain(|(span, _)| start.is_some_and(|start| start <= span.start));
        words
    }

    /// Whether the list that a command adds to gets architectures from elsewhere too.
    fn has_others(&self, step: &Step, lists: &[&Step]) -> bool {
        let project = self.facts.project;
        let adds = |other: &&Step| {
            if !is_call(step) {
                return other.has("APPEND") && other.word(1) == step.word(0);
            }
            let is_living = |(_, word): &(Span, String)| self.living(word).is_none();
            project.name(other) == project.name(step)
                && step.items.len() == 1
                && (other.id > step.id || self.words(other).iter().any(is_living))
        };
        project.name(step) == "list" || lists.iter().any(adds)
    }

    /// Without PTX, nothing would run on newer GPUs.
    fn loses_last_ptx(&self, step: &Step, words: &[(Span, String)], lists: &[&Step]) -> bool {
        let keeps_ptx = |(_, word): &(Span, String)| {
            let gpus = gpus::select(word).unwrap_or_default();
            gpus.iter().any(|gpu| {
                gpu.is_ptx && (!self.is_gone(gpu.number) || self.new_number(gpu.number).is_some())
            })
        };
        let others = lists.iter().filter(|other| self.facts.logic.overlap(other.when, step.when));
        words.iter().any(|(_, word)| word.ends_with("+PTX") && self.living(word).is_some())
            && !others.flat_map(|other| self.words(other)).any(|word| keeps_ptx(&word))
    }

    /// The architectures that a word such as `35`, `sm_35`, `3.5+PTX` or `Kepler` stands for.
    fn named(word: &str) -> Vec<u32> {
        let number = regex!(r"^(?:sm_|compute_)?(\d+)\.?(\d)[af]?(?:\(.*\)|\+PTX)?$");
        match number.captures(word) {
            Some(found) => format!("{}{}", &found[1], &found[2]).parse().into_iter().collect(),
            None if word == "Auto" => Vec::new(),
            None => {
                gpus::select(word).into_iter().flatten().map(|gpu| gpu.number).unique().collect()
            }
        }
    }

    /// What is left of a word that names something retired.
    fn living(&self, word: &str) -> Option<Vec<String>> {
        Self::named(word).into_iter().find(|&number| self.is_gone(number))?;
        if let Some(new) = self.renumbered(word, &Self::named(word)) {
            return Some(vec![new]);
        }
        let gpus = gpus::select(word).unwrap_or_default();
        let living =
            gpus.iter().filter(|gpu| !gpu.is_ptx && !self.is_gone(gpu.number)).map(|gpu| {
                let has_ptx = gpus.iter().any(|other| other.is_ptx && other.number == gpu.number);
                format!("{}{}", gpus::dotted(gpu.number), if has_ptx { "+PTX" } else { "" })
            });
        Some(living.collect())
    }

    /// The commands whose words can end up as the number in an architecture flag.
    fn feeding_sites(&self) -> FxHashSet<Site> {
        let project = self.facts.project;
        let mut pending: Vec<&Step> = Vec::new();
        for first in self.commands() {
            let flags = self.matches(first.site, &ARCHITECTURE_FLAG);
            for step in project.visits(first.site) {
                let is_in_flag =
                    |read: &&Read| flags.iter().any(|(span, _)| span.contains(read.place.span));
                pending.extend(
                    step.reads.iter().filter(is_in_flag).flat_map(|it| self.sources(step, it)),
                );
                pending.extend((step.role() == Some(Role::SelectArchitectures)).then_some(step));
            }
        }
        let mut seen = FxHashSet::default();
        while let Some(step) = pending.pop() {
            if seen.insert(step.id) {
                pending.extend(step.reads.iter().flat_map(|read| self.sources(step, read)));
            }
        }
        seen.into_iter().map(|step| project[step].site).collect()
    }

    /// The steps that gave a read its value.
    fn sources(&self, step: &'p Step, read: &Read) -> Vec<&'p Step> {
        let project = self.facts.project;
        if read.form == ReadForm::Parameter {
            return project
                .ancestry(step)
                .find(|it| it.meaning == Meaning::OwnMacro)
                .into_iter()
                .collect();
        }
        let writers = read.writers.iter().map(|&writer| &project[writer]);
        writers.filter(|writer| !matches!(writer.meaning, Meaning::Load(_))).collect()
    }
}

fn is_call(step: &Step) -> bool {
    matches!(step.meaning, Meaning::OwnMacro | Meaning::OwnFunction)
}

/// Another architecture, in the notation of `word`. A project's own code may not know `+PTX`.
fn respelled(word: &str, number: u32, is_own: bool) -> String {
    if is_own && word.contains('.') && !word.ends_with("+PTX") {
        return gpus::dotted(number);
    }
    if word.contains('.') || word.starts_with(char::is_uppercase) {
        return format!("{}+PTX", gpus::dotted(number));
    }
    format!("{}{number}", word.split(|it: char| it.is_ascii_digit()).next().unwrap_or_default())
}
