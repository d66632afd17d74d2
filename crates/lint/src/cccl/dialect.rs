//! `dialect-too-old`: a dialect below the one that the libraries insist on.

use cumigrate_model::{Condition, Step, Target, entries};
use cumigrate_rules::toolkits;
use itertools::Itertools;
use regex::regex;

use super::Headers;
use crate::build::expressions::Language;
use crate::build::{self, CudaTarget, Route, Setting, Source, Word, sources, words};
use crate::context::{Context, contains, is_untouched};
use crate::removed::LegacyFlags;
use crate::{Finding, Fix, fix};

/// The two characters that name the dialect in `14`, `c++14` or `cuda_std_14`, if it is too old.
fn too_old(text: &str) -> Option<&str> {
    let level = regex!(r"(?:^|\+\+|_std_)(\w\w)$").captures(text)?.get(1)?.as_str();
    toolkits::cccl().older_dialects.iter().any(|old| old == level).then_some(level)
}

fn may_enable_cxx(context: &Context) -> bool {
    context.project.steps_named(&["project", "enable_language"]).any(|step| {
        // A project that names no language gets C and C++.
        !step.has("CUDA") || step.has("CXX") || step.items[1..].iter().any(|it| it.text().is_none())
    })
}

impl<'p> Headers<'_, 'p> {
    pub(super) fn old_dialects(&self, targets: &[CudaTarget<'_, 'p>]) -> Vec<Finding> {
        let context = self.context;
        let mut scripts = context.project.files().iter();
        if scripts.any(|file| contains(&file.bytes, &toolkits::cccl().dialect_waiver)) {
            return Vec::new();
        }
        let mut findings = Vec::new();
        for of in targets {
            let (chosen, is_hosts) = self.of_language(of);
            let is_sure = !is_hosts || !self.links_stranger(of.target);
            findings.extend(self.report(
                &chosen,
                (Some(of.target), Language::Cuda),
                &sources::for_cuda(context, of.target),
                is_sure,
            ));
        }
        for target in context.targets.all().filter(|target| target.is_built()) {
            let chosen = target.definitions.iter().flat_map(|made| self.of_host(target, made));
            let chosen = chosen.filter(|word| too_old(&word.text).is_some()).collect_vec();
            if !chosen.is_empty() {
                findings.extend(self.report(
                    &chosen,
                    (Some(target), Language::Cxx),
                    &sources::for_cxx(context, target),
                    !self.links_stranger(target),
                ));
            }
        }
        for call in LegacyFlags::calls(context) {
            let mut sources = sources::listed(context, &entries(call, 0).collect_vec());
            sources.retain(Source::is_cu_file);
            // FindCUDA hands nvcc only some of a target's macros.
            findings.extend(self.report(
                &self.of_findcuda(call),
                (None, Language::Cuda),
                &sources,
                true,
            ));
        }
        findings
    }

    /// The words that decide nvcc's dialect, and whether they are meant for C++.
    fn of_language(&self, of: &CudaTarget<'_, 'p>) -> (Vec<Word>, bool) {
        let context = self.context;
        let (flags, options): (Vec<_>, Vec<_>) =
            of.settings.iter().partition(|setting| matches!(setting.route, Route::Flags));
        let options = self.last_standards(options);
        if !options.is_empty() {
            return (options, false);
        }
        // nvcc's default meets such a feature, so CMake goes on to take the dialect of C++.
        let is_met = |feature: &String| too_old(feature).is_some() || feature.ends_with("_17");
        let own = build::property(context, of.target, of.definition, "CUDA_STANDARD");
        let follows_cxx = own.is_some_and(|value| is_untouched(&value, "CMAKE_CUDA_STANDARD"))
            && self.features(of.target, "CUDA").iter().all(is_met);
        for language in ["CUDA", "CXX"].into_iter().skip(usize::from(follows_cxx)) {
            if let Some(words) = self.of_property(of.target, of.definition, of.when, language) {
                return (words, language == "CXX");
            }
        }
        // Under the old policy, CMake's own flag for the default dialect of C++ follows.
        let flags_count =
            context.policies.is_new("CMP0128", (3, 22), of.definition) || !may_enable_cxx(context);
        (if flags_count { self.last_standards(flags) } else { Vec::new() }, true)
    }

    fn of_host(&self, target: &Target<'p>, made: &Step) -> Vec<Word> {
        let options = build::compile_options::of_target(self.context, target, made);
        if options.iter().any(|(option, _)| option.item.value.outline().contains("std=")) {
            let logic = self.context.logic;
            let words = options.chunk_by(|one, next| one.1 == next.1).flat_map(|run| {
                let options = run.iter().map(|&(option, _)| option).collect_vec();
                let words = words::of_entries(&options, Language::Cxx, logic).into_iter();
                words.flat_map(move |(_, word)| word.only_when(run[0].1, logic).split())
            });
            let settings = build::settings(self.context, words.collect(), Route::Flags);
            return self.last_standards(&settings);
        }
        let end = self.context.project[made.directory].end;
        self.of_property(target, made, made.when, "CXX")
            .unwrap_or_else(|| self.of_cxx_flags(end, made.when))
    }

    /// FindCUDA hands the flags for C++ to nvcc too.
    fn of_findcuda(&self, call: &Step) -> Vec<Word> {
        let context = self.context;
        let mut words = self.last_standards(&LegacyFlags::of(context, call).settings(context));
        let switch = context.project.value_at("CUDA_PROPAGATE_HOST_FLAGS", call);
        if switch.with_defaults(context.logic).text().is_none_or(|it| cumigrate_model::is_true(&it))
        {
            words.extend(self.of_cxx_flags(call.moment, call.when));
        }
        words
    }

    fn of_cxx_flags(&self, moment: cumigrate_model::Moment, when: Condition) -> Vec<Word> {
        let context = self.context;
        let flags = context.project.variable("CMAKE_CXX_FLAGS", moment, when).value;
        let words = words::of_command_line(&flags, when, context.logic);
        self.last_standards(&build::settings(context, words, Route::Flags))
    }

    /// What `<language>_STANDARD` holds, unless a feature raises it. `None` if neither is set.
    fn of_property(
        &self,
        target: &Target<'p>,
        made: &Step,
        when: Condition,
        language: &str,
    ) -> Option<Vec<Word>> {
        let (context, name) = (self.context, format!("{language}_STANDARD"));
        let features = self.features(target, language);
        let value = build::property(context, target, made, &name).unwrap_or_default();
        if features.iter().any(|feature| too_old(feature).is_none()) {
            return Some(Vec::new());
        }
        let is_set = !is_untouched(&value, &format!("CMAKE_{name}")) || !features.is_empty();
        is_set.then(|| words::of_list(&value, when, context.logic))
    }

    /// The compile features that ask for a dialect of a language.
    fn features(&self, target: &Target<'p>, language: &str) -> Vec<String> {
        let prefix = format!("{}_std_", language.to_ascii_lowercase());
        let features = build::features(self.context, target).into_iter();
        features.map(|it| it.item.value.outline()).filter(|it| it.contains(&prefix)).collect()
    }

    /// The value of each `-std`, where no later one follows.
    fn last_standards<'s>(&self, settings: impl IntoIterator<Item = &'s Setting<'s>>) -> Vec<Word> {
        let logic = self.context.logic;
        let flags = settings.into_iter().filter(|it| it.long() == Some("--std")).collect_vec();
        let mut open = Condition::ALWAYS;
        let words = flags.into_iter().rev().map(|flag| {
            let word = flag.next.as_ref().unwrap_or(&flag.word).only_when(open, logic);
            open = logic.unless(open, flag.when());
            word
        });
        words.collect()
    }

    fn report(
        &self,
        chosen: &[Word],
        compile: (Option<&Target<'p>>, Language),
        sources: &[Source],
        is_sure: bool,
    ) -> Vec<Finding> {
        let (context, needed) = (self.context, &toolkits::cccl().dialect);
        let findings = chosen.iter().filter_map(|word| {
            let level = too_old(&word.text)?;
            let user = self.user(compile, sources, word.when);
            let (user, found) =
                user.filter(|(_, it)| !context.logic.overlap(it.when, it.waived))?;
            let raised = format!("{}{needed}", word.text.strip_suffix(level)?);
            // In `-std=c++${level}`, the number stands where the variable is set.
            let spelled = word.spelling(context).map(|place| (place, raised));
            let spelled = spelled.or_else(|| Some((word.find(context, level)?, needed.clone())));
            let place =
                spelled.as_ref().map(|&(place, _)| place).or_else(|| word.place(context))?;
            let edit = spelled.map(|(place, text)| fix::replace(context.project, place, text));
            let message =
                format!("{user}, which needs C++{needed} in CUDA {}, not C++{level}", self.toolkit);
            let finding = context
                .finding("dialect-too-old", place, message)
                .with_help(format!("raise the dialect to {needed}"))
                .with_fix(edit.map(|edit| Fix::changing([edit])));
            self.unless_guarded(finding, &found, is_sure)
        });
        findings.collect()
    }
}
