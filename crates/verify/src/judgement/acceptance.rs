//! Differences that a maintainer has looked at, and accepts.

use crate::report::{Comparison, Difference, Report};

#[derive(Clone, Debug)]
pub struct Acceptance {
    /// As [`Difference::name`] gives it.
    pub difference: String,
    /// Without one, it holds for all targets.
    pub target: Option<String>,
    pub reason: String,
}

impl Difference {
    /// What changed, in the words of the report.
    pub fn name(&self) -> String {
        let aspect = self.aspect.name();
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => format!("{aspect} {before} became {after}"),
            (Some(before), None) => format!("lost {aspect} {before}"),
            (None, after) => format!("gained {aspect} {}", after.as_deref().unwrap_or_default()),
        }
    }
}

impl Comparison {
    pub(crate) fn overlook_differences(&mut self) {
        self.verdict = self.but_for_differences.unwrap_or(self.verdict);
    }
}

impl Report {
    /// Sets the accepted differences apart. If no other is left, they no longer decide the verdict.
    pub fn accept(&mut self, acceptances: &[Acceptance]) {
        for difference in std::mem::take(&mut self.differences) {
            let name = difference.name();
            let named: Vec<_> = acceptances.iter().filter(|it| it.difference == name).collect();
            let covers = |target: &Option<String>| {
                named.iter().any(|it| it.target.is_none() || it.target == *target)
            };
            match named.first() {
                Some(first) if difference.places.iter().all(|place| covers(&place.target)) => {
                    self.accepted.push((difference, first.reason.clone()));
                }
                _ => self.differences.push(difference),
            }
        }
        if self.differences.is_empty()
            && let Some(otherwise) = self.but_for_differences.take()
        {
            (self.verdict, self.obstacle) = otherwise;
            self.comparisons.iter_mut().for_each(Comparison::overlook_differences);
        }
    }
}
