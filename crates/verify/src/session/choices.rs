//! Chooses the configurations, and the order in which they run.

use std::collections::VecDeque;

use itertools::Itertools;

use super::{BUILD_TYPE, Choice, Machine, Purpose, Session};
use crate::error::Result;
use crate::report::{Level, Step};
use crate::request::{Variant, Variants, value_of};

/// How many configurations go to the project's own settings.
const MOST_VARIANTS: usize = 20;

impl Session<'_> {
    pub fn run_all(&mut self, variants: Variants) -> Result<()> {
        let request = self.request;
        for extra in [&Vec::new()].into_iter().chain(&request.configurations) {
            self.run(&Choice {
                level: request.level,
                purpose: Purpose::Asked,
                ..Choice::new(extra)
            })?;
        }
        self.run_variants(variants.settings.into())?;

        let Some(base) = self
            .first_with_cuda()
            .filter(|(_, it)| it.failures.iter().all(|it| it.step != Step::Configure))
        else {
            return Ok(());
        };
        let base = base.0.to_vec();
        for name in ["Debug".to_owned()].into_iter().chain(variants.build_types).unique() {
            if value_of(&[&request.settings, &base[..]].concat(), BUILD_TYPE).unwrap_or("Release")
                != name
            {
                self.run(&Choice::new(&[&base[..], &[format!("{BUILD_TYPE}={name}")]].concat()))?;
            }
        }
        if request.preset.is_none() && value_of(&request.settings, BUILD_TYPE).is_none() {
            self.run(&Choice { leaves_build_type: true, ..Choice::new(&base) })?;
        }

        let on = |machine, extra| Choice { machine, ..Choice::new(extra) };
        if self.tools.without_nvcc_on_path.is_some() {
            self.run(&on(Machine::AsTheUserHasIt, &base))?;
        }
        for extra in [&[][..], &base].into_iter().unique() {
            self.run(&on(Machine::WithoutToolkit, extra))?;
        }
        if !self.edits.coverage().1.is_empty() {
            self.run(&on(Machine::WithOnlyARoot, &base))?;
        }
        Ok(())
    }

    /// While CUDA is left out, each is taken as far as was asked, so the first that brings it in is built.
    fn run_variants(&mut self, mut waiting: VecDeque<Variant>) -> Result<()> {
        let mut tried = [&[Vec::new()], &self.request.configurations[..]].concat();
        let limit = tried.len() + MOST_VARIANTS;
        while let Some(mut groups) = waiting.pop_front() {
            // What the user has set stays so: it may be what keeps a download away.
            let is_free = |it: &&String| {
                value_of(&self.request.settings, it.split('=').next().unwrap_or(it)).is_none()
            };
            let extra = groups.iter().flatten().filter(is_free).unique().cloned().collect_vec();
            if tried.contains(&extra) {
                continue;
            }
            if tried.len() == limit {
                let rest = waiting.len() + 1;
                self.note(format!(
                    "{rest} more configurations were left out; --configuration adds one"
                ));
                break;
            }
            let choice = match self.first_with_cuda() {
                None => Choice {
                    level: self.request.level,
                    purpose: Purpose::Search,
                    ..Choice::new(&extra)
                },
                Some(_) if groups.len() > 1 => {
                    Choice { purpose: Purpose::Merged, ..Choice::new(&extra) }
                }
                Some(_) => Choice::new(&extra),
            };
            if self.run(&choice)? && groups.len() > 1 {
                let second_half = groups.split_off(groups.len() / 2);
                waiting.push_front(second_half);
                waiting.push_front(groups);
            }
            tried.push(extra);
        }
        Ok(())
    }
}

impl Choice {
    fn new(extra: &[String]) -> Self {
        Self {
            extra: extra.to_vec(),
            level: Level::Configure,
            leaves_build_type: false,
            machine: Machine::WithNvccOnPath,
            purpose: Purpose::Variant,
        }
    }
}
