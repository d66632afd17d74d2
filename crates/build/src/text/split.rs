//! Splits text into words, as CMake, a shell and nvcc do.
//!
//! A first stage marks the gaps between words and keeps no word in its state, since a word in
//! quotes may have many independent parts. Only [`Text::words`] puts words together.

use cumigrate_model::Condition;

use super::Text;
use crate::space::{Space, When, Words};

const GAP: char = '\0';
/// Marks a word that is kept although it is empty, or repeats another.
pub const UNSHARED: char = '\u{1}';

const SHELL_GROUP: &str = "SHELL:";
const FOR_THE_HOST: [&str; 2] = ["-Xcompiler", "--compiler-options"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    /// Only `;` separates.
    List,
    Shell,
    /// The arguments of a CMake command, as which FindCUDA's script reads its flags.
    Script,
}

#[derive(Clone, Default, PartialEq)]
struct Quotes {
    open: Option<char>,
    is_escaped: bool,
    is_in_word: bool,
    /// Quotes that open within a script's word stay in it.
    are_kept: bool,
    /// What a script's word has had last of a `$(NAME)`, whose parentheses stay in it.
    make_variable: Option<char>,
}

impl Quotes {
    fn read(&mut self, quoting: Quoting, character: char, out: &mut String) {
        let is_escaped = std::mem::take(&mut self.is_escaped);
        let is_quote = character == '"' || character == '\'' && quoting == Quoting::Shell;
        let separates = match quoting {
            Quoting::List => character == ';',
            Quoting::Shell => character.is_ascii_whitespace() && self.open.is_none(),
            Quoting::Script => {
                character == ';' || character.is_ascii_whitespace() && self.open.is_none()
            }
        };
        let make_variable = self.make_variable.take();
        if quoting == Quoting::Script && self.open.is_none() && !is_escaped {
            match (make_variable, character) {
                (_, '$') | (Some('$'), '(') => self.make_variable = Some(character),
                (Some('('), ')') => {}
                (_, '(' | ')') => {
                    self.is_in_word = false;
                    return out.extend([GAP, character, GAP]);
                }
                (Some('('), _) if !separates => self.make_variable = make_variable,
                _ => {}
            }
        }
        match character {
            _ if is_escaped => {
                let escapes = match quoting {
                    Quoting::List => character == ';',
                    Quoting::Shell => self.open.is_none() || "\"\\$`".contains(character),
                    Quoting::Script => true,
                };
                out.extend((!escapes).then_some('\\').into_iter().chain([character]));
            }
            '\\' if self.open != Some('\'') => self.is_escaped = true,
            _ if separates => out.push(GAP),
            _ if quoting == Quoting::List => out.push(character),
            _ if is_quote && self.open.is_none() => {
                self.open = Some(character);
                self.are_kept = quoting == Quoting::Script && self.is_in_word;
                out.extend(self.are_kept.then_some(character));
                out.extend((quoting == Quoting::Shell).then_some(UNSHARED));
            }
            _ if self.open == Some(character) => {
                self.open = None;
                out.extend(std::mem::take(&mut self.are_kept).then_some(character));
            }
            _ => out.push(character),
        }
        self.is_in_word = quoting == Quoting::Script && (is_escaped || !separates);
    }
}

/// How far a word is known to be one of those that a stage looks for.
#[derive(Clone, PartialEq)]
enum Progress {
    Start(String),
    /// The next word is the value.
    Awaited,
    Within(Quotes),
    Other,
}

impl Text {
    fn rewrite<S: Clone + PartialEq>(
        &self,
        space: &Space,
        start: S,
        read: impl Fn(&mut S, char, &mut String),
    ) -> Self {
        let parts = space.scan(&self.0, start, |state, part, _, out| {
            let mut text = String::new();
            part.iter().flat_map(|it| it.chars()).for_each(|it| read(state, it, &mut text));
            out.push(text);
        });
        let mut text = Self::default();
        for part in &parts {
            text.push(part.when, &part.value);
        }
        text
    }

    /// Takes the quotes away, and marks the gaps.
    pub fn with_gaps(&self, quoting: Quoting, space: &Space) -> Self {
        self.rewrite(space, Quotes::default(), |quotes, it, out| quotes.read(quoting, it, out))
    }

    /// Splits each `SHELL:` group, in a text whose gaps are marked.
    pub fn with_open_groups(&self, space: &Space) -> Self {
        let ended = Self::join([self, &Self::default()], &GAP.to_string());
        ended.rewrite(space, Progress::Start(String::new()), |progress, character, out| {
            match progress {
                _ if character == GAP => {
                    if let Progress::Start(start) = progress {
                        out.push_str(start);
                    }
                    out.push(GAP);
                    *progress = Progress::Start(String::new());
                }
                Progress::Start(start) => {
                    start.push(character);
                    if start == SHELL_GROUP {
                        *progress = Progress::Within(Quotes::default());
                    } else if !SHELL_GROUP.starts_with(start.as_str()) {
                        out.push_str(start);
                        *progress = Progress::Other;
                    }
                }
                Progress::Within(quotes) => {
                    quotes.read(Quoting::Shell, character, out);
                    out.extend(out.ends_with(|it| it != GAP).then_some(UNSHARED));
                }
                Progress::Awaited | Progress::Other => out.push(character),
            }
        })
    }

    /// Gives each word behind `-Xcompiler` an option of its own, in a text whose gaps are marked.
    pub fn with_single_host_options(&self, space: &Space) -> Self {
        self.rewrite(space, Progress::Start(String::new()), |progress, character, out| {
            if *progress == Progress::Awaited && character != GAP {
                *progress = Progress::Within(Quotes::default());
            }
            match progress {
                Progress::Start(start) if FOR_THE_HOST.contains(&start.as_str()) => match character
                {
                    GAP => *progress = Progress::Awaited,
                    '=' => *progress = Progress::Within(Quotes::default()),
                    UNSHARED => {}
                    _ => *progress = Progress::Other,
                },
                Progress::Awaited => {}
                _ if character == GAP => *progress = Progress::Start(String::new()),
                Progress::Start(start) if character != UNSHARED => {
                    start.push(character);
                    if !FOR_THE_HOST.iter().any(|it| it.starts_with(start.as_str())) {
                        *progress = Progress::Other;
                    }
                }
                Progress::Within(quotes) => {
                    let mut read = String::new();
                    quotes.read(Quoting::Shell, character, &mut read);
                    if read.contains(GAP) {
                        out.extend([UNSHARED, GAP, UNSHARED]);
                        return out.push_str("-Xcompiler=");
                    }
                }
                Progress::Start(_) | Progress::Other => {}
            }
            out.push(character);
        })
    }

    /// The words between the marked gaps.
    pub fn words(&self, space: &Space) -> Words {
        // A word ends at once where a gap is sure to follow, or each later part would carry it on.
        let mut gap_follows = Condition::ALWAYS;
        let mut parts = Vec::with_capacity(self.0.len());
        for part in self.0.iter().rev() {
            parts.push(When::new(part.when, (part.value.as_str(), gap_follows)));
            gap_follows = space.choose(
                part.when,
                Condition::constant(part.value.starts_with(GAP)),
                gap_follows,
            );
        }
        parts.reverse();
        space.scan(&parts, String::new(), |word, part, case, out| {
            let Some(&(text, gap_follows)) = part else { return };
            for (index, piece) in text.split(GAP).enumerate() {
                out.extend((index > 0 && !word.is_empty()).then(|| std::mem::take(word)));
                word.push_str(piece);
            }
            out.extend((!word.is_empty() && case.holds(gap_follows)).then(|| std::mem::take(word)));
        })
    }

    pub fn split(&self, quoting: Quoting, space: &Space) -> Words {
        let mut words = self.with_gaps(quoting, space).words(space);
        for word in &mut words {
            word.value.retain(|it| it != UNSHARED);
        }
        words
    }

    /// The elements of a list, without those that are empty.
    pub fn elements(&self, space: &Space) -> Words {
        space.present(self.split(Quoting::List, space))
    }
}
