//! Compares two builds in every configuration in which the old one configures.

mod effects;
mod intended;
mod mismatches;
pub mod rounds;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use cumigrate_model::{Condition, Step};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::commands::{Aspect, Build, Command, Settings, Subject};
use crate::space::{Example, Space, When, has_unknown};
use crate::toolkit;
use intended::Judgement;
use mismatches::{Change, Mismatch, Mismatches};

pub use intended::{Rival, Sources};

/// More findings of one kind than this tell nobody anything new.
const FINDINGS_LIMIT: usize = 20;

/// A difference or a doubt, with a configuration that shows it.
pub struct Found<'p> {
    pub what: String,
    pub example: Example,
    /// On the old side.
    pub step: Option<&'p Step>,
}

pub struct Comparison<'a, 'p> {
    space: &'a Space,
    builds: [&'a Build<'p>; 2],
    intended: intended::Context<'a>,
    /// Where the old side configures.
    pub possible: Condition,
    /// Where both sides configure.
    relevant: Condition,
    /// Where the old side does something that the model does not follow. That is doubt enough.
    unclear: Condition,
    mismatches: FxHashMap<[*const Settings; 2], Rc<Mismatches>>,
    reported: FxHashSet<(String, bool)>,
    bounds: FxHashMap<Condition, String>,
    pub open_points: BTreeSet<String>,
    pub differences: Vec<Found<'p>>,
    pub doubts: Vec<Found<'p>>,
}

impl<'a, 'p> Comparison<'a, 'p> {
    pub fn of(
        space: &'a Space,
        builds @ [old, new]: [&'a Build<'p>; 2],
        sources: &'a dyn Sources,
    ) -> Self {
        let (mismatches, reported, bounds, open_points, differences, doubts) = Default::default();
        let relevant = space.not(space.any(old.stops.iter().map(|it| it.when)));
        let intended = intended::Context { space, old, sources, tested_macros: RefCell::default() };
        let mut comparison = Self {
            space,
            builds,
            intended,
            possible: relevant,
            relevant,
            unclear: Condition::NEVER,
            mismatches,
            reported,
            bounds,
            open_points,
            differences,
            doubts,
        };
        if relevant == Condition::NEVER
            && let Some(stop) = old.stops.iter().max_by_key(|it| it.when == Condition::ALWAYS)
        {
            let what = format!("the old scripts seem never to configure: {}", stop.cause);
            comparison.doubts.push(Found {
                what,
                example: Example::default(),
                step: Some(stop.step),
            });
        }
        for (doubt, step) in old
            .doubts
            .iter()
            .map(|it| (it, Some(it.step)))
            .chain(new.doubts.iter().map(|it| (it, None)))
        {
            comparison.report(
                &doubt.cause,
                |_| doubt.cause.clone(),
                [doubt.when, Condition::NEVER],
                step,
            );
        }
        comparison.unclear = space.any(old.doubts.iter().map(|it| it.when));
        for stop in &new.stops {
            let is_sure = Condition::constant(!has_unknown(&stop.cause));
            let what =
                |verb: &str| format!("the configure {verb} now fail: {}", space.spell(&stop.cause));
            let fails = space.and(stop.when, relevant);
            comparison.report(
                &stop.cause,
                what,
                [fails, space.and(space.surely(fails), is_sure)],
                None,
            );
        }
        comparison.relevant = space.unless(relevant, space.any(new.stops.iter().map(|it| it.when)));
        comparison.commands();
        if !space.is_cut_short() {
            comparison.effects();
        }
        comparison
    }

    /// It is a difference where it is `sure`, and otherwise a doubt. `what` gets "would" or "may".
    /// Only the first of each kind is kept.
    fn report(
        &mut self,
        kind: &str,
        what: impl Fn(&str) -> String,
        [when, sure]: [Condition; 2],
        step: Option<&'p Step>,
    ) {
        let space = self.space;
        let when = space.and(when, self.possible);
        if when == Condition::NEVER || space.is_cut_short() {
            return;
        }
        self.leave_open(&what(if space.overlap(when, sure) { "would" } else { "may" }), when);
        let when = space.unless(space.and(when, self.relevant), self.unclear);
        let sure = space.and(when, sure);
        let is_sure = sure != Condition::NEVER;
        let found = if is_sure { &mut self.differences } else { &mut self.doubts };
        let lists_all = is_sure && self.intended.sources.wants_every_difference();
        let kind = if lists_all { what("would") } else { kind.to_owned() };
        if when != Condition::NEVER
            && (lists_all || found.len() < FINDINGS_LIMIT)
            && self.reported.insert((kind, is_sure))
        {
            let (verb, when) = if is_sure { ("would", sure) } else { ("may", when) };
            found.push(Found { what: what(verb), example: space.example(when), step });
        }
    }

    /// A configuration on each side of its condition tells a point from one that holds more widely.
    fn leave_open(&mut self, what: &str, when: Condition) {
        if when != Condition::NEVER {
            let (space, possible) = (self.space, self.possible);
            let bounds = self.bounds.entry(when).or_insert_with(|| {
                let sides = [when, space.unless(possible, when)].into_iter();
                let sides = sides.filter(|&it| it != Condition::NEVER);
                sides.map(|it| space.example(it).describe().unwrap_or_default()).join(", but not ")
            });
            self.open_points.insert(format!("{bounds}: {what}"));
        }
    }

    fn commands(&mut self) {
        let (space, [old, new]) = (self.space, self.builds);
        let whereabouts = |build: &Build, subject| {
            space.any(build.commands.get(subject).into_iter().flatten().map(|it| it.when))
        };
        let mut unpaired = Vec::new();
        for (subject, commands) in old.commands.iter().take_while(|_| !space.is_cut_short()) {
            let others = new.commands.get(subject).map_or(&[][..], Vec::as_slice);
            for command in commands {
                self.pair(subject, command, others);
                unpaired.push((
                    subject,
                    space.unless(command.when, whereabouts(new, subject)),
                    Some(command.value.step),
                ));
            }
        }
        if space.is_cut_short() {
            return;
        }
        let gained = new
            .commands
            .keys()
            .map(|it| (it, space.unless(whereabouts(new, it), whereabouts(old, it)), None));
        unpaired.extend(gained);
        // What has an unknown name may be the counterpart of anything.
        let unnamed = unpaired.iter().filter(|(subject, ..)| has_unknown(&describe(subject)));
        let is_clear = space.not(space.any(unnamed.map(|it| it.1)));
        for (subject, when, step) in unpaired.into_iter().filter(|it| it.1 != Condition::NEVER) {
            if step.is_none() && intended::may_be_added(subject, new) {
                continue;
            }
            let (name, fate) =
                (space.spell(&describe(subject)), if step.is_some() { "lost" } else { "new" });
            self.report(
                &format!(
                    "{fate} {:?} {:?}",
                    std::mem::discriminant(subject),
                    step.map(|it| it.site)
                ),
                |verb| format!("{name} {verb} be {fate}"),
                [when, space.surely(space.and(when, is_clear))],
                step,
            );
        }
    }

    /// One source may be compiled several times, and any of the other side's commands may match.
    fn pair(&mut self, subject: &Subject, old: &When<Command<'p>>, others: &[When<Command<'p>>]) {
        let space = self.space;
        let mut candidates = Vec::new();
        let mut unmatched = space.and(old.when, self.possible);
        for new in others.iter().filter(|it| space.overlap(it.when, old.when)) {
            let sides = [&old.value.settings, &new.value.settings];
            let key = sides.map(Rc::as_ptr);
            let mismatches = Rc::clone(
                self.mismatches
                    .entry(key)
                    .or_insert_with(|| Rc::new(Mismatches::of(sides.map(|it| &**it), space))),
            );
            let both = space.and(unmatched, new.when);
            for it in mismatches.all.iter().filter(|it| is_beyond_judging(it)) {
                let what = format!("{} may {}", describe(subject), it.describe());
                self.leave_open(&space.spell(&what), space.and(it.when, both));
            }
            if space.is_cut_short() {
                return;
            }
            let judged = mismatches.all.iter().filter(|it| space.overlap(it.when, both));
            let judged: Vec<_> = judged
                .filter_map(|it| Some((it.clone(), self.judge(subject, it, sides[1])?)))
                .collect();
            unmatched = space.unless(
                unmatched,
                space.unless(new.when, space.any(judged.iter().map(|it| it.1.when))),
            );
            candidates.push((new.when, mismatches.is_murky, judged));
        }
        for (when, is_murky, judged) in candidates {
            for (mismatch, Judgement { when: counts, is_sure }) in judged {
                let sure = if is_sure {
                    space.surely(space.unless(counts, is_murky))
                } else {
                    Condition::NEVER
                };
                let change = space.spell(&mismatch.describe());
                let what =
                    |verb: &str| format!("{} {verb} {change}", space.spell(&describe(subject)));
                // One unknown value unsettles many settings of an aspect.
                let kind = if sure == Condition::NEVER { mismatch.aspect.name() } else { &change };
                self.report(
                    kind,
                    what,
                    [space.and(space.and(unmatched, when), counts), sure],
                    Some(old.value.step),
                );
            }
        }
    }

    fn judge(&self, subject: &Subject, mismatch: &Mismatch, new: &Settings) -> Option<Judgement> {
        Some(self.intended.judge(subject, mismatch, new)).filter(|it| it.when != Condition::NEVER)
    }
}

/// The model knows neither the system libraries that go with a runtime, nor the headers in a folder
/// outside the project. Such a mismatch may pass, but a result without it is the better one.
fn is_beyond_judging(mismatch: &Mismatch) -> bool {
    match (mismatch.aspect, &mismatch.change) {
        (Aspect::IncludeFolder, Change::Order(pair)) => {
            !pair.iter().any(|it| it.starts_with(toolkit::ROOT))
        }
        (aspect, _) => aspect == Aspect::Runtime,
    }
}

pub fn describe(subject: &Subject) -> String {
    match subject {
        Subject::Compile { source, target, by_nvcc, format } => {
            let name = source.rsplit('/').next().unwrap_or(source);
            let compiler = if *by_nvcc { "nvcc's" } else { "the host compiler's" };
            let result = match target {
                Some(target) => format!(" for `{target}`"),
                None if format.is_device_only() => format!(" to {}", format.extension()),
                None => String::new(),
            };
            format!("{compiler} compile of `{name}`{result}")
        }
        Subject::DeviceLink(target) => format!("the device link of `{target}`"),
        Subject::Link(target) => format!("the link of `{target}`"),
        Subject::Target(target) => format!("the target `{target}`"),
    }
}
