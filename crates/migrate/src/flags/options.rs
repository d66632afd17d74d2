//! The `OPTIONS` of a call become compile options of its target.

use cumigrate_model::Value;
use cumigrate_options::Flag;
use itertools::Itertools;

use super::device_link::{add_device_link_options, matters_to_device_link};
use super::dialect::{self, Choice};
use super::extraction::Extraction;
use super::layout::as_command_line;
use super::repeats::repeats_matter;
use super::taken::Taken;
use super::words::{WrittenFlag, WrittenWord, written_flags};
use crate::edit::{Lines, Rank};
use crate::facts::{Call, CallSite, Facts, Format};
use crate::given::arguments::{is_keyword_argument, options_position};
use crate::given::flags::{GENERAL, evaluated, is_opaque};
use crate::given::settings::is_device_linked;
use crate::plan::{Placement, Plan};

/// The flags for one build type, or for all.
type Section = (Option<String>, Vec<Flag<WrittenWord>>);

/// The written `OPTIONS` of one call.
pub(super) struct Options<'f, 'p> {
    pub site: &'f CallSite<'p>,
    /// `None` where they have to be split at configure time.
    pub sections: Option<Vec<Section>>,
    /// The written arguments, each with its build type; `None` where keywords come in variables.
    positions: Option<Vec<(Option<String>, usize)>>,
}

impl<'f, 'p> Options<'f, 'p> {
    pub fn all(facts: &'f Facts<'p>, plan: &Plan) -> Vec<Self> {
        facts.compiling().map(|site| Self::of(facts, plan, site)).collect()
    }

    fn of(facts: &Facts<'p>, plan: &Plan, site: &'f CallSite<'p>) -> Self {
        let count = facts.project[site.site].arguments.len();
        let start = options_position(facts, site).unwrap_or(count);
        let (mut positions, mut config) = (Vec::new(), None);
        for position in (start + 1..count).filter(|&position| !is_keyword_argument(site, position))
        {
            let text = plan.editor.argument_for_quotes(site.site, position);
            if facts.configs.contains(&text) {
                config = Some(text);
            } else if text != "OPTIONS" {
                positions.push((config.clone(), position));
            }
        }
        let is_written = |call: &Call| {
            let mut keywords = call.step.items.iter().filter(|item| item.is("OPTIONS"));
            keywords.all(|keyword| keyword.argument >= start)
                && call
                    .options
                    .iter()
                    .all(|(config, option)| positions.contains(&(config.clone(), option.argument)))
        };
        if !site.calls.iter().all(is_written) {
            return Self { site, sections: None, positions: None };
        }
        let runs = positions.chunk_by(|a, b| a.0 == b.0 && a.1 + 1 == b.1);
        let sections = runs.map(|run| {
            let range = run[0].1..run[run.len() - 1].1 + 1;
            Some((run[0].0.clone(), written_flags(facts, &plan.editor, site.site, range)?))
        });
        Self { site, sections: sections.collect(), positions: Some(positions) }
    }

    /// `mirrored` says that the general variable has lost its `-std`.
    pub fn apply(
        &self,
        facts: &Facts,
        architectures: Option<&Extraction>,
        mirrored: bool,
        plan: &mut Plan,
    ) {
        let Some(positions) = &self.positions else {
            return self.split_at_configure_time(facts, plan);
        };
        let site = self.site.site;
        // A `-std` that stays in the variable would beat the property, but not a later option.
        let has_rival = |step| {
            let flags = evaluated(facts, &facts.value_at(GENERAL, step), step);
            !mirrored && flags.iter().any(|flag| flag.is("--std"))
        };
        // One that overrides unknown flags has to stay behind them.
        let overrides_unknown = |call: &Call| {
            let given = Value::from_items(call.options.iter().map(|it| it.1), facts.logic);
            let flags = evaluated(facts, &given, call.step);
            flags.iter().skip_while(|flag| !is_opaque(flag)).any(|flag| flag.is("--std"))
        };
        let is_property = matches!(dialect::of_nvcc(facts, self.site), Choice::Always(_))
            && !self.site.steps().any(has_rival)
            && !self.site.calls.iter().any(overrides_unknown);
        for config in positions.iter().map(|(config, _)| config.as_deref()).unique().sorted() {
            let Some(sections) = &self.sections else {
                let written = positions.iter().filter(|(section, _)| section.as_deref() == config);
                let text = written
                    .map(|&(_, position)| plan.editor.argument_for_quotes(site, position))
                    .join(" ");
                self.add_text(facts, plan, config, &text);
                continue;
            };
            let taken = Taken { architectures, dialect: is_property && config.is_none() };
            let sections = sections.iter().filter(|(section, _)| section.as_deref() == config);
            let mut flags =
                sections.flat_map(|(_, flags)| taken.remaining(site, flags)).collect_vec();
            // The language hands a builder's value of its own variable to nvcc by itself.
            if config.is_none() && !facts.is_written("CMAKE_CUDA_FLAGS") {
                flags.retain(|flag| flag.words[0].source != "${CMAKE_CUDA_FLAGS}");
            }
            match flags
                .iter()
                .map(|flag| flag.compile_option(facts, site))
                .collect::<Option<Vec<_>>>()
                .filter(|it| {
                    it.is_empty() || !self.site.calls.iter().any(|it| repeats_matter(facts, it))
                }) {
                Some(options) => self.add(facts, plan, Vec::new(), config, &options.join(";")),
                None => self.add_text(
                    facts,
                    plan,
                    config,
                    &flags.iter().map(|flag| flag.command_line()).join(" "),
                ),
            }
        }
    }

    /// A wrapper's callers pass `OPTIONS` among the sources.
    fn split_at_configure_time(&self, facts: &Facts, plan: &mut Plan) {
        let site = self.site.site;
        let prefix = facts.unused_name("NVCC_CALL");
        let given = self.site.calls.iter().flat_map(|call| &call.options);
        let configs =
            given.filter_map(|(config, _)| config.as_deref()).unique().sorted().collect_vec();
        let positions = (self.site.first_source()..facts.project[site].arguments.len())
            .filter(|&position| !is_keyword_argument(self.site, position));
        let positions = positions.collect_vec();
        let arguments =
            positions.iter().map(|&position| plan.editor.argument(site, position)).join(" ");
        let keywords = ["OPTIONS"].iter().chain(&configs).join(";");
        let parse = format!("cmake_parse_arguments({prefix} \"\" \"\" \"{keywords}\" {arguments})");
        plan.editor.insert_before(site, Rank::Settings, vec![parse]);
        let Some((&first, rest)) = positions.split_first() else { return };
        plan.editor.rewrite(
            site.file,
            facts.project[site].arguments[first].span,
            format!("${{{prefix}_UNPARSED_ARGUMENTS}}"),
        );
        for &position in rest {
            plan.editor.remove_argument(site, position);
        }
        for config in std::iter::once(None).chain(configs.into_iter().map(Some)) {
            self.add_text(
                facts,
                plan,
                config,
                &format!("${{{prefix}_{}}}", config.unwrap_or("OPTIONS")),
            );
        }
    }

    /// Adds source text that holds flags split by spaces and semicolons alike.
    fn add_text(&self, facts: &Facts, plan: &mut Plan, config: Option<&str>, text: &str) {
        let suffix =
            config.map(|config| format!("_{}", config.to_ascii_lowercase())).unwrap_or_default();
        let joined = facts.unused_name(&format!("nvcc_options{suffix}"));
        let given = self.site.calls.iter().map(|call| {
            Value::from_items(call.options.iter().map(|(_, option)| *option), facts.logic)
        });
        let preparation = as_command_line(facts, &joined, text, &given.collect_vec());
        self.add(facts, plan, preparation, config, &format!("SHELL:${{{joined}}}"));
    }

    fn add(
        &self,
        facts: &Facts,
        plan: &mut Plan,
        preparation: Lines,
        config: Option<&str>,
        options: &str,
    ) {
        if options.is_empty() || config.is_some() && self.site.format() != Format::Object {
            return;
        }
        let placement = Placement::Target(self.site.site);
        plan.add_options(placement, preparation, config, options);
        let matters = |call: &Call| {
            let given =
                Value::from_items(call.options.iter().map(|(_, option)| *option), facts.logic);
            evaluated(facts, &given, call.step)
                .iter()
                .any(|flag| matters_to_device_link(flag, plan))
        };
        // FindCUDA gave the device link only the options for all build types.
        if config.is_none()
            && is_device_linked(facts, self.site)
            && self.site.calls.iter().any(matters)
        {
            add_device_link_options(plan, self.site.site, config, options);
        }
    }
}
