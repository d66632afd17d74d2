//! Applies a function of plain texts to values, in each configuration that they differ by.

use super::Walker;
use crate::places::StepId;
use crate::trace::{Destination, Recipe};
use crate::unseen::Cause;
use crate::values::condition::Condition;
use crate::values::value::{Item, Value};

/// Inputs that combine in more ways than this give a symbol.
const CASE_LIMIT: usize = 32;
/// So does a result of this many bytes.
const RESULT_LIMIT: usize = 1 << 20;
/// Replacing each letter of a long text by another long text would fill the memory.
const PRODUCT_LIMIT: usize = 1 << 30;

/// The text of each input, in some configurations.
type Case = (Condition, Vec<String>);

impl Walker<'_> {
    /// Sets `target` to `function` of the inputs where all are known, and to a symbol otherwise.
    pub(super) fn compute(
        &mut self,
        step: StepId,
        target: &Item,
        inputs: &[&Value],
        function: impl Fn(&[String]) -> Option<String> + Send + 'static,
    ) {
        if let Some(value) = self.result(inputs, &function) {
            return self.assign(step, target, Destination::Scope, Some(&value));
        }
        if self.surroundings.is_some() {
            let inputs = inputs.iter().copied().cloned().collect();
            self.project.recipes.insert(step, Recipe { inputs, function: Box::new(function) });
        }
        self.assign_uncomputed(step, target);
    }

    pub(super) fn assign_uncomputed(&mut self, step: StepId, target: &Item) {
        self.note_unseen(step, Cause::Operation);
        self.assign_unknown(step, target, Destination::Scope);
    }

    fn result(
        &self,
        inputs: &[&Value],
        function: impl Fn(&[String]) -> Option<String>,
    ) -> Option<Value> {
        let logic = self.logic();
        let mut value = Value::default();
        for (when, texts) in self.cases(inputs)? {
            let product = texts.iter().try_fold(1_usize, |all, it| all.checked_mul(it.len() + 1));
            if product? >= PRODUCT_LIMIT {
                return None;
            }
            let text = function(&texts).filter(|text| text.len() < RESULT_LIMIT)?;
            value.append(Value::from(text.as_str()).only_when(logic.given(when, self.when), logic));
        }
        Some(value)
    }

    fn cases(&self, inputs: &[&Value]) -> Option<Vec<Case>> {
        let mut cases = vec![(self.when, Vec::new())];
        for input in inputs {
            if cases.len() > CASE_LIMIT {
                return None;
            }
            for (when, earlier) in std::mem::take(&mut cases) {
                for (when, text) in input.texts(when, self.logic())? {
                    cases.push((when, [earlier.clone(), vec![text]].concat()));
                }
            }
        }
        Some(cases)
    }
}
