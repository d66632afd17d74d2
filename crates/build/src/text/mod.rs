//! Text whose parts each have their own condition, and the ways in which tools take it apart.

mod genex;
mod split;

use cumigrate_model::Condition;

use crate::space::{Case, Space, When, Words};

pub use genex::{Expressions, OBJECTS_OF, Purpose};
pub use split::{Quoting, UNSHARED};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text(pub Words);

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::under(Condition::ALWAYS, text)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl Text {
    pub fn under(when: Condition, text: &str) -> Self {
        let mut all = Self::default();
        all.push(when, text);
        all
    }

    /// A list of the words.
    pub fn list(words: &[When<String>]) -> Self {
        let mut list = Self::default();
        for word in words {
            list.push(word.when, &format!(";{}", word.value));
        }
        list
    }

    pub fn push(&mut self, when: Condition, text: &str) {
        match self.0.last_mut() {
            _ if when == Condition::NEVER || text.is_empty() => {}
            Some(last) if last.when == when => last.value.push_str(text),
            _ => self.0.push(When::new(when, text.to_owned())),
        }
    }

    pub fn append(&mut self, other: &Self, when: Condition, space: &Space) {
        other.0.iter().for_each(|part| self.push(space.and(part.when, when), &part.value));
    }

    /// Adds the other behind a `;`.
    pub fn add_element(&mut self, other: &Self, when: Condition, space: &Space) {
        if !other.0.is_empty() {
            self.push(when, ";");
            self.append(other, when, space);
        }
    }

    /// The texts one after the other, with `glue` between them.
    pub fn join<'t>(texts: impl IntoIterator<Item = &'t Self>, glue: &str) -> Self {
        let mut all = Self::default();
        for (index, text) in texts.into_iter().enumerate() {
            all.push(Condition::constant(index > 0), glue);
            text.0.iter().for_each(|part| all.push(part.when, &part.value));
        }
        all
    }

    pub fn only(&self, when: Condition, space: &Space) -> Self {
        let mut narrowed = Self::default();
        narrowed.append(self, when, space);
        narrowed
    }

    /// The text as code under `context` sees it.
    pub fn given(&self, context: Condition, space: &Space) -> Self {
        let mut seen = Self::default();
        self.0.iter().for_each(|part| seen.push(space.given(part.when, context), &part.value));
        seen
    }

    pub fn choose(test: Condition, then: &Self, otherwise: &Self, space: &Space) -> Self {
        let mut either = otherwise.only(space.not(test), space);
        either.append(then, test, space);
        either
    }

    /// The text, if it is the same in every configuration.
    pub fn constant(&self) -> Option<&str> {
        match self.0.as_slice() {
            [] => Some(""),
            [only] if only.when == Condition::ALWAYS => Some(&only.value),
            _ => None,
        }
    }

    pub fn pick(&self, case: &mut Case) -> String {
        case.pick(&self.0).into_iter().map(String::as_str).collect()
    }

    /// Each text that it can be.
    pub fn forms(&self, when: Condition, space: &Space) -> Words {
        space.cases(when, |case| self.pick(case))
    }

    pub fn is_true(&self, space: &Space) -> Condition {
        const FEW_PARTS: usize = 6;
        let is_long =
            self.0.len() > FEW_PARTS && self.0.iter().any(|it| it.value.contains([' ', ';']));
        let forms = (!is_long).then(|| space.try_cases(Condition::ALWAYS, |case| self.pick(case)));
        let forms = forms.flatten();
        let parts = forms.as_ref().unwrap_or(&self.0).iter().filter(|it| it.value != ";");
        space.any(parts.map(|it| space.and(it.when, space.is_true(&it.value))))
    }
}

/// To CMake and FindCUDA, `kernel.CU` is none.
pub fn is_cu_file(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extension == "cu")
}
