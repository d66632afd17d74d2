//! The words that a value gives to nvcc or the linker, with generator expressions resolved.

use std::rc::Rc;

use cumigrate_model::{Atom, Condition, Entry, Item, Logic, Piece, Place, Symbol, Value, is_true};
use cumigrate_syntax::Span;
use itertools::Itertools;

use super::expressions::{Language, OpenExpressions};
use crate::context::Context;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Word {
    /// With `?` for what only a configure knows.
    pub text: String,
    pub when: Condition,
    /// The bytes that the list element was put together from.
    origins: Rc<[Place]>,
}

impl Word {
    /// The bytes that spell a part of the word, if they stand together.
    pub fn find(&self, context: &Context, part: &str) -> Option<Place> {
        let is_edge = |byte: Option<&u8>| {
            byte.is_none_or(|byte| !byte.is_ascii_alphanumeric() && !b"-=_".contains(byte))
        };
        self.origins.iter().filter(|_| !part.is_empty()).find_map(|&origin| {
            let bytes = context.bytes(origin);
            let mut starts = bytes.windows(part.len()).positions(|text| text == part.as_bytes());
            let start = starts.find(|&start| {
                is_edge(bytes[..start].last()) && is_edge(bytes.get(start + part.len()))
            })?;
            let start = origin.span.start + start;
            Some(Place { span: Span::new(start, start + part.len()), ..origin })
        })
    }

    /// The bytes that spell the whole word, which a fix may replace.
    pub fn spelling(&self, context: &Context) -> Option<Place> {
        self.find(context, &self.text)
    }

    /// Where to report the word.
    pub fn place(&self, context: &Context) -> Option<Place> {
        self.spelling(context).or(self.origins.first().copied())
    }

    /// For an element of `CUDA_ARCHITECTURES`, what stands before `-real` or `-virtual`.
    pub fn architecture(&self) -> &str {
        self.text.split('-').next().unwrap_or_default()
    }

    pub fn only_when(&self, when: Condition, logic: &Logic) -> Self {
        Self { when: logic.and(self.when, when), ..self.clone() }
    }

    pub fn without_prefix(&self, prefix: &str) -> Option<Self> {
        Some(Self { text: self.text.strip_prefix(prefix)?.to_owned(), ..self.clone() })
    }

    /// Splits at white space outside quotes, as a shell does.
    pub fn split(&self) -> Vec<Self> {
        let mut quote = None;
        let parts = self.text.split(|c: char| {
            match quote {
                Some(open) if open == c => quote = None,
                None if matches!(c, '"' | '\'') => quote = Some(c),
                _ => {}
            }
            quote.is_none() && c.is_whitespace()
        });
        let parts = parts.filter(|part| !part.is_empty());
        parts.map(|part| Self { text: part.to_owned(), ..self.clone() }).collect()
    }
}

/// The value with cache entries at their defaults, except those that a builder has switched on.
fn at_defaults(value: &Value, when: Condition, logic: &Logic) -> Value {
    let is_switched_on = |piece: &Piece| {
        let Some(Symbol::Cache { default, .. }) = piece.content.symbol() else { return false };
        let is_on = || logic.atom(Atom::IsTrue(vec![piece.content.clone()]));
        default.text().is_some_and(|text| !is_true(&text))
            && logic.implies(logic.and(when, piece.when), is_on())
    };
    let pieces = value.pieces.iter().flat_map(|piece| {
        let alone = Value { pieces: vec![piece.clone()].into() };
        if is_switched_on(piece) { alone.pieces } else { alone.with_defaults(logic).pieces }
    });
    Value { pieces: pieces.collect() }
}

/// Each form of each element.
fn forms(elements: Vec<Item>, when: Condition, logic: &Logic) -> Vec<Word> {
    let of_element = |element: Item| {
        let when = logic.and(when, element.when);
        let forms = element.value.forms(when, logic).unwrap_or_default();
        forms.into_iter().map(move |form| {
            let pieces = element.value.pieces.iter();
            let pieces = pieces.filter(|piece| logic.overlap(piece.when, form.when));
            let origins = pieces.filter_map(|piece| piece.origin).collect();
            Word { text: form.outline(), when: form.when, origins }
        })
    };
    elements.into_iter().flat_map(of_element).filter(|word| !word.text.is_empty()).collect()
}

/// The elements of a list.
pub(crate) fn of_list(value: &Value, when: Condition, logic: &Logic) -> Vec<Word> {
    forms(at_defaults(value, when, logic).items(when, logic), when, logic)
}

/// The words of a string such as `CMAKE_CUDA_FLAGS`. What stands in quotes is one word.
pub(crate) fn of_command_line(value: &Value, when: Condition, logic: &Logic) -> Vec<Word> {
    let words = forms(at_defaults(value, when, logic).words(when, logic), when, logic);
    let is_open = |word: &Word| word.text.matches(['"', '\'']).count() % 2 == 1;
    let joined = words.into_iter().coalesce(|word, next| {
        if is_open(&word) {
            Ok(Word { text: format!("{} {}", word.text, next.text), ..word })
        } else {
            Err((word, next))
        }
    });
    joined.collect()
}

/// What is left of a command's arguments when nvcc compiles a source.
pub(crate) fn of_arguments<'i>(
    items: impl IntoIterator<Item = &'i Item>,
    when: Condition,
    logic: &Logic,
) -> Vec<Word> {
    let elements = of_list(&Value::from_items(items, logic), when, logic);
    resolved(elements, &mut OpenExpressions::new(Language::Cuda), logic)
}

/// What is left of some commands' arguments for a language, each word with its argument.
pub(crate) fn of_entries<'p>(
    entries: &[Entry<'p>],
    language: Language,
    logic: &Logic,
) -> Vec<(Entry<'p>, Word)> {
    let mut words = Vec::new();
    for of_command in entries.chunk_by(|one, next| one.step.id == next.step.id) {
        let mut open = OpenExpressions::new(language);
        for &entry in of_command {
            let elements = of_list(&Value::from_items([entry.item], logic), entry.step.when, logic);
            words.extend(resolved(elements, &mut open, logic).into_iter().map(|it| (entry, it)));
        }
    }
    words
}

fn resolved(elements: Vec<Word>, open: &mut OpenExpressions, logic: &Logic) -> Vec<Word> {
    let mut words = Vec::new();
    for element in elements {
        let (mut rest, mut text, mut holds) = (element.text.as_str(), String::new(), None);
        let word = |text, when| Word { text, when, origins: Rc::clone(&element.origins) };
        while let Some(next) = rest.chars().next() {
            if let Some(inner) = rest.strip_prefix("$<") {
                // A choice within a word leaves only that word's other text known.
                let is_inside = holds.is_some() && inner.starts_with("IF:");
                rest = open.begin(if is_inside { &inner[2..] } else { inner }, element.when, logic);
                continue;
            }
            if next == ',' && open.turn() {
                words.extend(holds.take().map(|when| word(std::mem::take(&mut text), when)));
            } else if next != '>' || !open.end(element.when, logic) {
                let when = open.passed(element.when, logic);
                if when != Condition::NEVER {
                    text.push(next);
                    holds.get_or_insert(when);
                }
            }
            rest = &rest[next.len_utf8()..];
        }
        words.extend(holds.map(|when| word(text, when)));
    }
    words
}
