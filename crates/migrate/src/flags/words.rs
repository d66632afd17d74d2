//! Written arguments as nvcc came to see them, once FindCUDA had parsed them a second time.

use std::ops::Range;

use cumigrate_model::{Site, Step, Symbol, Value};
use cumigrate_options::{Flag, group};
use cumigrate_syntax::{Segment, Span};
use itertools::Itertools;

use crate::edit::{Editor, decode, escape};
use crate::facts::Facts;
use crate::given::expressions::{escape_brackets, has_loose_bracket, may_give_list, nesting};
use crate::given::flags::evaluated;

#[derive(Clone, Debug, Default)]
pub(super) struct WrittenWord {
    /// How it is written inside quotes.
    pub source: String,
    /// The same with the backslashes that a second parse takes away.
    escaped: String,
    pub start: usize,
    /// The references in it.
    pub references: Vec<Span>,
    /// Whether it is one reference and nothing else.
    pub is_reference: bool,
    /// Whether its text means nothing special to a shell, angle brackets aside.
    pub is_plain: bool,
    /// Whether quotes held it together, whatever its references hold.
    pub is_grouped: bool,
}

impl WrittenWord {
    fn append(&mut self, text: &str) {
        self.source += text;
        self.escaped += text;
    }

    fn has_brackets(&self) -> bool {
        self.source.contains(['<', '>'])
    }

    /// How it is written for a shell, inside quotes.
    pub fn for_shell(&self) -> String {
        if self.has_brackets() { format!("\\\"{}\\\"", self.source) } else { self.requoted() }
    }

    /// How it is written for a second parse, inside quotes.
    pub fn requoted(&self) -> String {
        if self.is_grouped { format!("\\\"{}\\\"", self.source) } else { self.escaped.clone() }
    }
}

/// The flags in some written arguments; `None` where their quoting is beyond a plain rewrite.
pub(super) fn written_flags(
    facts: &Facts,
    editor: &Editor,
    site: Site,
    positions: Range<usize>,
) -> Option<Vec<Flag<WrittenWord>>> {
    let bytes = &facts.project[site.file].bytes;
    let mut splitter = Splitter::default();
    for argument in &facts.project[site].arguments[positions] {
        for segment in argument.segments(bytes) {
            match segment {
                Segment::Text { bytes, .. } if bytes == b"\\;" => return None,
                Segment::Text { span, bytes } => splitter.text(span.start, &decode(&bytes))?,
                Segment::Reference { .. } if splitter.is_escaping => return None,
                Segment::Reference { span, .. } => {
                    let word = splitter.word(span.start);
                    word.is_reference = word.source.is_empty() && !word.is_grouped;
                    word.append(&editor.text(site.file, span));
                    word.references.push(span);
                }
            }
        }
        (splitter.quote.is_none() && !splitter.is_escaping).then(|| splitter.end_word())??;
    }
    // An expression that is more than a condition on one word is split once it has been evaluated.
    let is_intricate = |word: &WrittenWord| {
        let text = &word.source;
        nesting(text) > 0 || may_give_list(text) || text.contains("$<COMPILE_LANG")
    };
    if splitter.words.iter().any(is_intricate) {
        return None;
    }
    Some(group(splitter.words, |word| word.source.clone()))
}

#[derive(Default)]
struct Splitter {
    words: Vec<WrittenWord>,
    current: Option<WrittenWord>,
    /// Inside quotes: whether they began the word, and so only group it.
    quote: Option<bool>,
    /// Right behind a backslash.
    is_escaping: bool,
    /// Between two quotes with backslashes, which are part of the word and group nothing.
    has_open_escape: bool,
}

impl Splitter {
    fn word(&mut self, start: usize) -> &mut WrittenWord {
        self.current.get_or_insert_with(|| WrittenWord {
            start,
            is_plain: true,
            ..WrittenWord::default()
        })
    }

    fn end_word(&mut self) -> Option<()> {
        self.words.extend(self.current.take().filter(|word| !word.source.is_empty()));
        (!self.has_open_escape).then_some(())
    }

    fn text(&mut self, start: usize, text: &str) -> Option<()> {
        for (offset, character) in text.char_indices() {
            match (character, self.quote) {
                ('"', None) if self.is_escaping => {
                    self.is_escaping = false;
                    self.has_open_escape ^= true;
                    self.word(start + offset).escaped += &escape("\\");
                    self.push(start + offset, character);
                }
                _ if self.is_escaping => return None,
                ('\\', None) if self.current.is_some() => self.is_escaping = true,
                ('\\' | '(' | ')' | '#', _) | (';', Some(_)) => return None,
                (' ' | '\t' | '\n' | ';', None) => self.end_word()?,
                ('"', None) if self.current.is_none() => {
                    self.quote = Some(true);
                    let word = self.word(start + offset);
                    (word.is_grouped, word.is_plain) = (true, false);
                }
                ('"', Some(true)) => self.quote = None,
                _ => {
                    if character == '"' {
                        self.quote = self.quote.xor(Some(false));
                    }
                    self.push(start + offset, character);
                }
            }
        }
        Some(())
    }

    fn push(&mut self, start: usize, character: char) {
        let word = self.word(start);
        word.append(&escape(character.encode_utf8(&mut [0; 4])));
        word.is_reference = false;
        word.is_plain &= character.is_alphanumeric() || "[],=:+-_./@%<>".contains(character);
    }
}

/// What the references in a flag can hold, over all visits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Shape {
    pub may_be_list: bool,
    /// Spaces, or an option and its value as two elements.
    pub needs_splitting: bool,
    /// Characters that a shell would act on.
    pub has_specials: bool,
}

/// The value that each visit reads through a reference.
pub(super) fn values<'p>(facts: &Facts<'p>, site: Site, reference: Span) -> Vec<(&'p Step, Value)> {
    let reads =
        facts.project.visits(site).flat_map(|step| step.reads.iter().map(move |read| (step, read)));
    let mut values = reads
        .filter(|(_, read)| read.place.span == reference)
        .map(|(step, read)| (step, facts.settled(&read.value)))
        .collect_vec();
    if values.is_empty() {
        // The environment, or a computed name.
        let unknown = Value::from(Symbol::Environment("".into()));
        values.extend(facts.project.visits(site).map(|step| (step, unknown.clone())));
    }
    values
}

/// A flag as a script spells it, references and all.
pub(super) trait WrittenFlag {
    fn is_reference(&self) -> bool;

    fn shape(&self, facts: &Facts, site: Site) -> Shape;

    /// The flag as part of a command line.
    fn command_line(&self) -> String;

    /// The flag as one compile option, which de-duplication cannot tear apart.
    fn compile_option(&self, facts: &Facts, site: Site) -> Option<String>;
}

impl WrittenFlag for Flag<WrittenWord> {
    fn is_reference(&self) -> bool {
        self.words[0].is_reference
    }

    fn shape(&self, facts: &Facts, site: Site) -> Shape {
        let mut shape = Shape {
            has_specials: self.words.iter().any(|word| !word.is_plain),
            ..Shape::default()
        };
        for (word, &reference) in self
            .words
            .iter()
            .filter(|word| !word.is_grouped)
            .flat_map(|word| word.references.iter().map(move |reference| (word, reference)))
        {
            for (step, value) in values(facts, site, reference) {
                // A part of a word is taken to be one, unless the project shows otherwise.
                let value =
                    if word.is_reference { value } else { value.with_defaults(facts.logic) };
                let is_unknown = word.is_reference
                    && value.symbols().any(|symbol| !Facts::is_single_word(symbol));
                let flags = evaluated(facts, &value, step);
                let has_pairs = flags.iter().any(|flag| flag.words.len() > 1);
                let is_expression_with_words = flags.iter().any(|flag| {
                    let text = flag.words[0].value.outline();
                    text.contains("$<") && (text.contains(' ') || may_give_list(&text))
                });
                // Its value comes with a later write, so only the whole list can be split.
                if word.is_reference && flags.last().is_some_and(Flag::lacks_value) {
                    (shape.needs_splitting, shape.may_be_list) = (true, true);
                }
                let outline = value.outline();
                shape.may_be_list |= if is_unknown {
                    !Facts::is_never_a_list(&value)
                } else {
                    value.pieces.iter().any(|piece| piece.content.separates())
                };
                shape.needs_splitting |= is_unknown
                    || has_pairs
                    || is_expression_with_words
                    || outline.contains([' ', '\t', '\n'])
                    || self.words.len() > 1 && shape.may_be_list;
                shape.has_specials |= outline.contains(['"', '\'', '$', '<', '>', '\\'])
                    && !outline.contains("<build>");
            }
        }
        shape.has_specials |=
            shape.needs_splitting && self.words.iter().any(WrittenWord::has_brackets);
        shape
    }

    fn command_line(&self) -> String {
        self.words.iter().map(WrittenWord::requoted).join(" ")
    }

    fn compile_option(&self, facts: &Facts, site: Site) -> Option<String> {
        let shape = self.shape(facts, site);
        let references = self.words.iter().flat_map(|word| &word.references);
        let mut read = references.flat_map(|&reference| values(facts, site, reference));
        if read.any(|(_, value)| has_loose_bracket(facts, &value)) {
            return None;
        }
        let option = match (shape.needs_splitting, shape.may_be_list, self.words.as_slice()) {
            (true, true, _) => None,
            (true, false, _) if shape.has_specials => None,
            (true, false, _) => Some(format!("SHELL:{}", self.command_line())),
            (false, _, [option, value])
                if option.source.len() == 2 && !option.source.ends_with(['x', 'o', 't', 'e']) =>
            {
                Some(format!("{}{}", option.source, value.source))
            }
            (false, _, words) => Some(words.iter().map(|word| word.source.as_str()).join("=")),
        };
        option.as_deref().map(escape_brackets)
    }
}
