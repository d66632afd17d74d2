//! Values: sequences of text and symbols, each piece under its own condition.

use std::borrow::Cow;
use std::sync::Arc;

use cumigrate_syntax::Span;

use super::condition::{Condition, Logic};
use super::shared::{Element, Shared, Summary};
use super::views::{Conditional, summarize_conditions};
use crate::places::{FileId, Place, StepId};

/// A value with more forms than this is treated as unknown.
const ALTERNATIVE_LIMIT: usize = 32;

/// Text that only a real configure knows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// A variable that the project has not set: CMake's, a package's, the builder's, or empty.
    Outside(Arc<str>),
    /// A cache entry that the project declares, and the builder may change.
    Cache {
        name: Arc<str>,
        default: Value,
    },
    Environment(Arc<str>),
    /// A result of FindCUDA. `certain` if it is `CUDA_FOUND` after a find that cannot fail.
    Toolkit {
        name: Arc<str>,
        certain: bool,
    },
    /// The files that a FindCUDA command generates.
    Generated(StepId),
    /// What a command computed into the named variable.
    Computed {
        step: StepId,
        name: Arc<str>,
    },
    /// One element of a list that is not known.
    Element(Value),
}

impl Symbol {
    /// The variable, for a result of FindCUDA.
    pub fn toolkit_name(&self) -> Option<&str> {
        match self {
            Self::Toolkit { name, .. } => Some(name),
            _ => None,
        }
    }

    /// Whether this is the variable `name` as it came from outside the project.
    pub fn is_outside(&self, name: &str) -> bool {
        matches!(self, Self::Outside(own) if **own == *name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    /// Never holds a `;` that separates list elements.
    Text(Arc<str>),
    Symbol(Arc<Symbol>),
    /// A `;` written in the text.
    Semicolon,
    /// The `;` between two arguments, which is absent where nothing stands before it.
    Boundary,
}

impl Content {
    pub fn separates(&self) -> bool {
        matches!(self, Self::Semicolon | Self::Boundary)
    }

    pub fn symbol(&self) -> Option<&Symbol> {
        match self {
            Self::Symbol(symbol) => Some(symbol),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    pub content: Content,
    pub when: Condition,
    /// The bytes that text was written as; for a result of FindCUDA, where it was first read.
    pub origin: Option<Place>,
}

impl Piece {
    /// The piece under another condition, unless that never holds.
    pub(crate) fn under(&self, when: Condition) -> Option<Self> {
        (when != Condition::NEVER).then(|| Self { when, ..self.clone() })
    }
}

impl Element for Piece {
    fn size(&self) -> usize {
        1 + match (&self.content, self.content.symbol()) {
            (Content::Text(text), _) => text.len() / size_of::<Self>(),
            (_, Some(Symbol::Cache { default: inner, .. } | Symbol::Element(inner))) => {
                inner.pieces.size()
            }
            _ => 0,
        }
    }

    fn is_marked(&self) -> bool {
        self.content.symbol().is_some()
    }
}

impl Conditional for Piece {
    fn when(&self) -> Condition {
        self.when
    }

    fn summarize(before: Summary, pieces: &[Self], logic: &Logic) -> Summary {
        let is_filled = |separator: &Self, beside: &mut dyn Iterator<Item = &Self>| {
            let element = beside.take_while(|piece| !piece.content.separates());
            logic.implies(separator.when, logic.any(element.map(|piece| piece.when)))
        };
        let leaves_gap = |(at, piece): (usize, &Self)| {
            piece.content.separates() && !is_filled(piece, &mut pieces[at + 1..].iter())
                || piece.content == Content::Semicolon
                    && !is_filled(piece, &mut pieces[..at].iter().rev())
        };
        let has_gap = before.has_gap || pieces.iter().enumerate().any(leaves_gap);
        Summary { has_gap, ..summarize_conditions(before, pieces, logic) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Value {
    pub pieces: Shared<Piece>,
}

/// One element of a list. An unquoted symbol counts as one, though it may hold none or many.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub value: Value,
    pub when: Condition,
    /// The written argument that it came from.
    pub argument: usize,
}

impl Item {
    /// An element that is there in every configuration, and came from no written argument.
    pub(crate) fn always(value: Value) -> Self {
        Self { value, when: Condition::ALWAYS, argument: 0 }
    }

    pub fn text(&self) -> Option<String> {
        self.value.text()
    }

    pub fn is(&self, text: &str) -> bool {
        self.value.is(text)
    }
}

impl From<Symbol> for Value {
    fn from(symbol: Symbol) -> Self {
        let mut value = Self::default();
        value.push(Content::Symbol(Arc::new(symbol)), None);
        value
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        let mut value = Self::default();
        value.push_text(text, None);
        value
    }
}

impl Value {
    /// Stands for what a step computes in a way that the model does not follow.
    pub(crate) fn computed(step: StepId, name: &str) -> Self {
        Symbol::Computed { step, name: name.into() }.into()
    }

    fn push(&mut self, content: Content, origin: Option<Place>) {
        self.pieces.push(Piece { content, when: Condition::ALWAYS, origin });
    }

    pub(crate) fn push_text(&mut self, text: &str, written: Option<(FileId, Span)>) {
        if text == "\\;" || !text.is_empty() && !text.as_bytes().contains(&b';') {
            let origin = written.map(|(file, span)| Place { file, span });
            return self.push(Content::Text(text.into()), origin);
        }
        let mut offset = 0;
        for (index, part) in text.split(';').enumerate() {
            if index > 0 {
                self.push(Content::Semicolon, None);
            }
            let origin = written.map(|(file, span)| {
                let start = span.start + offset;
                let exact = span.range().len() == text.len();
                Place {
                    file,
                    span: if exact { Span::new(start, start + part.len()) } else { span },
                }
            });
            if !part.is_empty() {
                self.push(Content::Text(part.into()), origin);
            }
            offset += part.len() + 1;
        }
    }

    pub fn append(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
        } else {
            self.pieces.extend(other.pieces);
        }
    }

    pub(crate) fn summary(&self, logic: &Logic) -> Summary {
        self.pieces.summary(|before, added| Piece::summarize(before, added, logic))
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// The text, if it is known and the same in every configuration.
    pub fn text(&self) -> Option<String> {
        self.known_text().map(Cow::into_owned)
    }

    pub(crate) fn known_text(&self) -> Option<Cow<'_, str>> {
        if let Some([Piece { content: Content::Text(only), when: Condition::ALWAYS, .. }]) =
            self.pieces.short()
        {
            return Some(Cow::Borrowed(only));
        }
        let certain = self.pieces.iter().all(|piece| piece.when == Condition::ALWAYS);
        certain.then(|| text_of(self.pieces.iter().map(|piece| &piece.content)))?.map(Cow::Owned)
    }

    /// Whether it is this text in every configuration.
    fn is(&self, text: &str) -> bool {
        if let Some([Piece { content: Content::Text(only), when, .. }]) = self.pieces.short() {
            return *when == Condition::ALWAYS && **only == *text;
        }
        let rest = self.pieces.backwards().try_fold(text, |rest, piece| match &piece.content {
            _ if piece.when != Condition::ALWAYS => None,
            Content::Text(part) => rest.strip_suffix(&**part),
            Content::Symbol(_) => None,
            Content::Boundary if rest.is_empty() => Some(rest),
            Content::Boundary => rest.strip_suffix(';').filter(|rest| !rest.is_empty()),
            Content::Semicolon => rest.strip_suffix(';'),
        });
        rest == Some("")
    }

    /// The pieces that are symbols. In a long list they are found faster than by a search.
    pub fn unknown_pieces(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.marked()
    }

    pub fn symbols(&self) -> impl Iterator<Item = &Symbol> {
        self.unknown_pieces().filter_map(|piece| piece.content.symbol())
    }

    /// The symbol that is the whole value in every configuration.
    pub fn only_symbol(&self) -> Option<&Symbol> {
        match self.pieces.short()? {
            [piece] if piece.when == Condition::ALWAYS => piece.content.symbol(),
            _ => None,
        }
    }

    /// All text of all configurations in a row, with `?` for each symbol.
    pub fn outline(&self) -> String {
        outline_of(self.pieces.iter().map(|piece| &piece.content))
    }

    /// The value with a symbol taken to be empty. As a list, it loses the elements that were
    /// nothing else.
    pub(crate) fn without(&self, is_empty: impl Fn(&Symbol) -> bool, logic: &Logic) -> Self {
        let is_gone = |piece: &Piece| piece.content.symbol().is_some_and(&is_empty);
        let mut pieces = Shared::new();
        for element in
            self.pieces.iter().collect::<Vec<_>>().chunk_by(|_, next| !next.content.separates())
        {
            let mut kept = element.iter().copied().filter(|it| !is_gone(it)).cloned().peekable();
            let boundary = kept.next_if(|first| first.content == Content::Boundary);
            let kept: Vec<_> = kept.collect();
            if let Some(mut boundary) = boundary {
                if element.iter().copied().any(is_gone) {
                    let is_filled = logic.any(kept.iter().map(|piece| piece.when));
                    boundary.when = logic.and(boundary.when, is_filled);
                }
                pieces.extend((boundary.when != Condition::NEVER).then_some(boundary));
            }
            pieces.extend(kept);
        }
        Self { pieces }
    }

    /// The value as code that runs under `context` sees it.
    pub fn given(&self, context: Condition, logic: &Logic) -> Self {
        if context == Condition::ALWAYS {
            return self.clone();
        }
        self.reconditioned(|when| logic.given(when, context))
    }

    /// The value under `condition`, and empty elsewhere.
    pub fn only_when(&self, condition: Condition, logic: &Logic) -> Self {
        if condition == Condition::ALWAYS {
            return self.clone();
        }
        self.reconditioned(|when| logic.and(when, condition))
    }

    fn reconditioned(&self, change: impl Fn(Condition) -> Condition) -> Self {
        let mut pieces = Vec::with_capacity(self.pieces.len());
        pieces.extend(self.pieces.iter().filter_map(|piece| piece.under(change(piece.when))));
        Self { pieces: pieces.into() }
    }

    /// `then` under `test` and `otherwise` elsewhere. Pieces that both have are kept once, so
    /// a value grows with the appends to it and not with the paths through them.
    pub fn choose(test: Condition, then: &Self, otherwise: &Self, logic: &Logic) -> Self {
        if test == Condition::ALWAYS {
            return then.clone();
        }
        let same = |a: &Piece, b: &Piece| a.content == b.content && a.origin == b.origin;
        let mut pieces = Vec::with_capacity(otherwise.pieces.len() + 2);
        let mut keep = |piece: &Piece, then, otherwise| {
            pieces.extend(piece.under(logic.choose(test, then, otherwise)));
        };
        let new: Vec<_> = then.pieces.iter().collect();
        let mut new = new.as_slice();
        for (position, old) in otherwise.pieces.iter().enumerate() {
            let reach = match logic.overlap(old.when, test) {
                false => 0,
                true if old.content.separates() => 1,
                true => new.len(),
            };
            let Some(found) = new.iter().take(reach).position(|piece| same(piece, old)) else {
                // A boundary with nothing before it shows nowhere, so its condition need not grow.
                let is_idle = position == 0 && old.content == Content::Boundary;
                keep(old, if is_idle { old.when } else { Condition::NEVER }, old.when);
                continue;
            };
            for piece in &new[..found] {
                keep(piece, piece.when, Condition::NEVER);
            }
            keep(old, new[found].when, old.when);
            new = &new[found + 1..];
        }
        for piece in new {
            keep(piece, piece.when, Condition::NEVER);
        }
        Self { pieces: pieces.into() }
    }

    /// The non-empty elements of the list, as code under `context` sees them.
    pub fn items(&self, context: Condition, logic: &Logic) -> Vec<Item> {
        if context != Condition::NEVER && self.pieces.iter().all(|it| it.when == Condition::ALWAYS)
        {
            let (mut items, mut pieces) = (Vec::new(), self.pieces.iter().peekable());
            while pieces.peek().is_some() {
                let mut element = Self::default();
                element
                    .pieces
                    .extend(pieces.by_ref().take_while(|it| !it.content.separates()).cloned());
                items.extend((!element.is_empty()).then(|| Item::always(element)));
            }
            return items;
        }
        let mut elements = vec![(Condition::ALWAYS, Self::default())];
        for piece in &self.pieces {
            if piece.content.separates() {
                elements.push((piece.when, Self::default()));
                continue;
            }
            // Text joins the latest element that has begun, which may differ by configuration.
            let mut unplaced = logic.and(piece.when, context);
            for (begun, element) in elements.iter_mut().rev() {
                if unplaced == Condition::NEVER {
                    break;
                }
                let when = logic.and(unplaced, *begun);
                if when != Condition::NEVER {
                    element.pieces.push(Piece { when, ..piece.clone() });
                    unplaced = logic.unless(unplaced, *begun);
                }
            }
        }
        let filled = elements.into_iter().filter(|(_, element)| !element.is_empty());
        let items = filled.map(|(_, element)| {
            let when = logic.any(element.pieces.iter().map(|piece| piece.when));
            Item {
                value: element.given(when, logic),
                when: logic.given(when, context),
                argument: 0,
            }
        });
        items.collect()
    }

    pub fn from_items<'a>(items: impl IntoIterator<Item = &'a Item>, logic: &Logic) -> Self {
        Self::default().with_elements(items, logic)
    }

    /// The list with more elements at its end.
    pub(crate) fn with_elements<'a>(
        self,
        items: impl IntoIterator<Item = &'a Item>,
        logic: &Logic,
    ) -> Self {
        let mut list = self;
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 || !list.is_empty() {
                list.pieces.push(Piece {
                    content: Content::Boundary,
                    when: item.when,
                    origin: None,
                });
            }
            list.append(item.value.only_when(item.when, logic));
        }
        list
    }

    /// The words of a command line: the list split again at white space.
    pub fn words(&self, context: Condition, logic: &Logic) -> Vec<Item> {
        let mut list = Self::default();
        for piece in &self.pieces {
            let Content::Text(text) = &piece.content else {
                list.pieces.push(piece.clone());
                continue;
            };
            for (index, word) in text.split([' ', '\t', '\n']).enumerate() {
                if index > 0 {
                    list.pieces.push(Piece { content: Content::Boundary, ..piece.clone() });
                }
                if !word.is_empty() {
                    list.pieces
                        .push(Piece { content: Content::Text(word.into()), ..piece.clone() });
                }
            }
        }
        list.items(context, logic)
    }

    /// Each form that the value takes under `context`, unless there are too many.
    pub fn forms(&self, context: Condition, logic: &Logic) -> Option<Vec<Form>> {
        let mut forms = vec![Form { when: context, contents: Vec::new() }];
        for piece in &self.pieces {
            for index in 0..forms.len() {
                let form = &mut forms[index];
                let with = logic.and(form.when, piece.when);
                if with == Condition::NEVER {
                    continue;
                }
                let without = (with != form.when).then(|| Form {
                    when: logic.unless(form.when, piece.when),
                    contents: form.contents.clone(),
                });
                form.when = with;
                if piece.content != Content::Boundary || !form.contents.is_empty() {
                    form.contents.push(piece.content.clone());
                }
                forms.extend(without);
            }
            if forms.len() > ALTERNATIVE_LIMIT {
                return None;
            }
        }
        Some(forms)
    }

    /// Each text that the value takes under `context`, if all are known.
    pub fn texts(&self, context: Condition, logic: &Logic) -> Option<Vec<(Condition, String)>> {
        if let Some(text) = self.text().filter(|_| context != Condition::NEVER) {
            return Some(vec![(context, text)]);
        }
        let forms = self.forms(context, logic)?;
        forms.iter().map(|form| Some((form.when, form.text()?))).collect()
    }

    /// The value with each cache entry at its default.
    pub fn with_defaults(&self, logic: &Logic) -> Self {
        let mut value = Self::default();
        for piece in &self.pieces {
            match piece.content.symbol() {
                Some(Symbol::Cache { default, .. }) => {
                    value.append(default.with_defaults(logic).only_when(piece.when, logic));
                }
                _ => value.pieces.push(piece.clone()),
            }
        }
        value
    }
}

/// What a value is in some configurations.
#[derive(Clone, Debug)]
pub struct Form {
    pub when: Condition,
    pub contents: Vec<Content>,
}

impl Form {
    pub fn text(&self) -> Option<String> {
        text_of(&self.contents)
    }

    pub fn outline(&self) -> String {
        outline_of(&self.contents)
    }
}

pub(crate) fn text_of<'a>(
    contents: impl IntoIterator<Item = &'a Content> + Clone,
) -> Option<String> {
    let known = contents.clone().into_iter().all(|content| content.symbol().is_none());
    known.then(|| outline_of(contents))
}

fn outline_of<'a>(contents: impl IntoIterator<Item = &'a Content>) -> String {
    let mut text = String::new();
    for content in contents {
        match content {
            Content::Text(part) => text.push_str(part),
            Content::Symbol(_) => text.push('?'),
            Content::Boundary if text.is_empty() => {}
            Content::Semicolon | Content::Boundary => text.push(';'),
        }
    }
    text
}

/// CMake's reading of a variable's value as true or false.
pub fn is_true(text: &str) -> bool {
    const FALSE: [&str; 8] = ["", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"];
    !text.ends_with("-NOTFOUND") && !FALSE.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether an outline, in which `?` is any text, can be this name.
#[doc(hidden)]
pub fn fits(outline: &str, name: &str) -> bool {
    let mut parts = outline.split('?');
    let Some(rest) = name.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    let rest = parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}
