//! Runs plain code in every configuration at once, by splitting them only where the code asks.

use cumigrate_model::Condition;

use super::{Space, When};

/// Code that tells more configurations apart than this is not followed.
const CASE_LIMIT: usize = 256;

/// The configurations that have given the same answers so far.
pub struct Case<'s> {
    space: &'s Space,
    pub when: Condition,
    postponed: Vec<Condition>,
}

impl Case<'_> {
    /// Goes on with yes where both can happen, and leaves no for another run.
    pub fn holds(&mut self, condition: Condition) -> bool {
        let known = self.space.given(condition, self.when);
        if known != Condition::NEVER && known != Condition::ALWAYS {
            self.postponed.push(self.space.unless(self.when, condition));
            self.when = self.space.and(self.when, condition);
        }
        known != Condition::NEVER
    }

    pub fn pick<'l, T>(&mut self, list: &'l [When<T>]) -> Vec<&'l T> {
        list.iter().filter(|it| self.holds(it.when)).map(|it| &it.value).collect()
    }
}

impl Space {
    /// What `run` gives in each case; `None` if there are too many.
    pub fn try_cases<T>(
        &self,
        when: Condition,
        mut run: impl FnMut(&mut Case) -> T,
    ) -> Option<Vec<When<T>>> {
        let mut case = Case { space: self, when, postponed: Vec::new() };
        let mut results = Vec::new();
        while case.when != Condition::NEVER {
            let value = run(&mut case);
            results.push(When::new(case.when, value));
            if results.len() + case.postponed.len() > CASE_LIMIT || self.is_cut_short() {
                return None;
            }
            case.when = case.postponed.pop().unwrap_or(Condition::NEVER);
        }
        Some(results)
    }

    /// The same, with equal results joined.
    pub fn cases<T: PartialEq>(
        &self,
        when: Condition,
        run: impl FnMut(&mut Case) -> T,
    ) -> Vec<When<T>> {
        let cases = self.try_cases(when, run);
        self.is_cut_short.set(self.is_cut_short.get() || cases.is_none());
        self.joined(cases.unwrap_or_default())
    }

    /// Each value once, wherever it was.
    pub fn joined<T: PartialEq>(&self, all: impl IntoIterator<Item = When<T>>) -> Vec<When<T>> {
        let mut joined: Vec<When<T>> = Vec::new();
        for one in all.into_iter().filter(|it| it.when != Condition::NEVER) {
            match joined.iter_mut().find(|known| known.value == one.value) {
                Some(known) => known.when = self.or(known.when, one.when),
                None => joined.push(one),
            }
        }
        joined
    }

    /// Feeds a list to a machine, and gives what that puts out. Configurations that are in the
    /// same state go on together, so independent elements cost their sum and not their product.
    /// The machine gets `None` at the end.
    pub fn scan<T, S: Clone + PartialEq, O: PartialEq>(
        &self,
        list: &[When<T>],
        start: S,
        mut step: impl FnMut(&mut S, Option<&T>, &mut Case, &mut Vec<O>),
    ) -> Vec<When<O>> {
        let mut states = vec![When::always(start)];
        let mut all = Vec::new();
        let elements = list.iter().map(|it| (it.when, Some(&it.value)));
        for (when, element) in elements.chain([(Condition::ALWAYS, None)]) {
            let (mut next, mut outputs) = (Vec::new(), Vec::new());
            for state in states {
                let run = |case: &mut Case| {
                    let (mut state, mut output) = (state.value.clone(), Vec::new());
                    step(&mut state, element, case, &mut output);
                    (state, output)
                };
                for When { when, value: (state, output) } in
                    self.cases(self.and(state.when, when), run)
                {
                    next.push(When::new(when, state));
                    outputs.push(When::new(when, output));
                }
                next.push(When::new(self.unless(state.when, when), state.value));
            }
            for When { when, value } in self.joined(outputs) {
                all.extend(value.into_iter().map(|it| When::new(when, it)));
            }
            states = self.joined(next);
            if states.len() > CASE_LIMIT || self.is_cut_short() {
                self.is_cut_short.set(true);
                break;
            }
        }
        all
    }
}
