//! Code that the walk does not run, and the variables that it may change.

use cumigrate_rules::cmake::CMAKE;
use cumigrate_syntax::{Clause, Command, Statement};
use itertools::Itertools;

use super::Walker;
use crate::places::StepId;
use crate::project::Project;
use crate::unseen::{Cause, Unseen};
use crate::values::condition::Condition;
use crate::values::value::{Item, Value};
use crate::variables::CACHE;

impl Walker<'_> {
    pub(super) fn note_unseen(&mut self, step: StepId, cause: Cause) {
        self.note_unseen_under(step, self.when, cause);
    }

    pub(super) fn note_unseen_under(&mut self, step: StepId, when: Condition, cause: Cause) {
        let unseen = Unseen { step, when, cause };
        if when != Condition::NEVER && self.project.unseen.last() != Some(&unseen) {
            self.project.unseen.push(unseen);
        }
    }

    /// A command for which the walk has no rule.
    pub(super) fn other_command(&mut self, step: StepId, command: &str) {
        if CMAKE.set_no_variable.contains(command) {
            return;
        }
        if !CMAKE.only_set_variables.contains(command) && !command.starts_with("check_") {
            self.note_unseen(step, Cause::Command);
        }
        self.doubt_named(step);
        if command.starts_with("pkg_") || command.starts_with("fetchcontent_") {
            let prefixes = self.project[step].word(0);
            prefixes.inspect(|prefix| self.doubt_results(step, prefix));
        }
    }

    pub(super) fn skip_call(&mut self, step: StepId) {
        self.note_unseen(step, Cause::SkippedCall);
        self.doubt_named(step);
    }

    /// The step may set each variable that it is given by name, unless it is known to write it.
    pub(super) fn doubt_named(&mut self, step: StepId) {
        let visit = &self.project[step];
        let texts = |item: &Item| item.value.texts(self.when, self.logic()).unwrap_or_default();
        let words = visit.items.iter().flat_map(texts).map(|(_, word)| word);
        let names = words.filter(|word| !visit.writes_to(word)).unique().collect_vec();
        for name in names {
            self.doubt(step, &name);
        }
    }

    /// The step may set the variable, in the scope or in the cache, or leave it as it is.
    pub(super) fn doubt(&mut self, step: StepId, name: &str) {
        let variables = &self.project.variables;
        let [in_scope, in_cache] = [self.at.scope, CACHE]
            .map(|scope| variables.binding(name, variables.now(scope)).decided != Condition::NEVER);
        if !in_scope && !in_cache {
            // What comes from outside is unknown already, but an earlier test no longer holds.
            self.project.named_to_unseen.insert(name.into());
            let is_cmakes = CMAKE.platforms.contains(name) || name.starts_with("CMAKE_");
            if is_cmakes || !self.tested.contains(name) {
                return;
            }
        }
        let Project { variables, logic, .. } = &mut self.project;
        let (value, when) = (Value::computed(step, name), logic.undecided(step));
        let scopes = [(self.at.scope, in_scope || !in_cache), (CACHE, in_cache)];
        for (scope, _) in scopes.into_iter().filter(|(_, is_affected)| *is_affected) {
            let when = logic.and(self.when, when);
            variables.write((scope, name), Some(&value), when, Some(step), logic);
        }
    }

    /// The variables in sight that have a name like this, in a fixed order.
    pub(super) fn names_like(&self, fits: impl Fn(&str) -> bool) -> Vec<String> {
        let names = self.project.variables.names(self.at.scope).filter(|name| fits(name));
        names.sorted().dedup().map(str::to_owned).collect()
    }

    /// A package sets its results, whatever the project had put there.
    pub(super) fn doubt_results(&mut self, step: StepId, package: &str) {
        let is_result = |name: &str| {
            name.split_at_checked(package.len()).is_some_and(|(start, rest)| {
                start.eq_ignore_ascii_case(package)
                    && rest.starts_with('_')
                    && CMAKE.package_results.iter().any(|end| rest.ends_with(end))
            })
        };
        for name in self.names_like(|name| is_result(name) && !name.starts_with("CUDA")) {
            match self.binding(&name).value.text() {
                Some(text) if !crate::is_true(&text) => {
                    self.assign_quietly(&name, Some(&Value::computed(step, &name)), None);
                }
                Some(_) => self.doubt(step, &name),
                None => {}
            }
        }
    }

    /// One round stands for many, so a switch or a counter that the body tests may already hold
    /// what an earlier round left in it.
    pub(super) fn allow_for_earlier_rounds(&mut self, step: StepId, clause: &Clause) {
        self.note_unseen(step, Cause::Rounds);
        let end = match clause.body.last() {
            Some(Statement::Command(last) | Statement::Block { end: last, .. }) => *last,
            None => return,
        };
        let file = &self.project[self.at.file];
        let body = &file.script.commands[clause.head + 1..=end];
        let words = |command: &Command| {
            let written = command.arguments.iter().map(|it| &file.bytes[it.content.range()]);
            written.map(|word| String::from_utf8_lossy(word).into_owned()).collect_vec()
        };
        let tests = body.iter().filter(|command| matches!(&*command.name, "if" | "elseif"));
        let tested = tests.flat_map(words).collect_vec();
        let is_tested = |name: &String| {
            tested.iter().any(|word| word.trim_start_matches("${").trim_end_matches('}') == name)
        };
        let left = body.iter().filter_map(|command| match (&*command.name, &words(command)[..]) {
            ("set", [name, text]) if !text.contains('$') => Some((name.clone(), (&**text).into())),
            ("set" | "unset", [name]) => Some((name.clone(), Value::default())),
            ("math", [_, name, ..]) => Some((name.clone(), Value::computed(step, name))),
            _ => None,
        });
        let outer = self.when;
        for (name, value) in left.filter(|(name, _)| is_tested(name)).unique().collect_vec() {
            self.when = self.logic().and(outer, self.logic().undecided(step));
            self.assign_quietly(&name, Some(&value), None);
        }
        self.when = outer;
    }
}
