//! Generator expressions, as they are evaluated for a source of one language.

use cumigrate_model::{Atom, Condition, Content, Logic, is_true};
use itertools::Itertools;

use crate::conditions::texts;

/// Expressions that nest deeper than this cannot be read.
const DEPTH_LIMIT: usize = 32;
/// The operator of a question that a generator expression asks.
const EXPRESSION: &str = "$<>";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    /// With nvcc.
    Cuda,
    Cxx,
}

/// The expressions that have begun in a list and not ended. A variable within one spreads it over
/// several elements, and which of them holds the end may differ by configuration.
pub(super) struct OpenExpressions {
    language: Language,
    open: Vec<Open>,
}

struct Open {
    test: Condition,
    /// For `$<IF:…>`, the test of what follows the next comma.
    otherwise: Option<Condition>,
    /// The configurations in which it is still open.
    when: Condition,
}

impl OpenExpressions {
    pub fn new(language: Language) -> Self {
        Self { language, open: Vec::new() }
    }

    /// Reads the text after a `$<`, and gives what follows the test.
    pub fn begin<'t>(&mut self, text: &'t str, when: Condition, logic: &Logic) -> &'t str {
        if let Some(choice) = text.strip_prefix("IF:")
            && let Some(comma) = top_level(choice, [',']).next()
            && let Some(test) = truth(&choice[..comma], 0, self.language, logic)
        {
            self.open.push(Open { test, otherwise: Some(logic.not(test)), when });
            return &choice[comma + 1..];
        }
        let (test, body) = opening(text, self.language, logic);
        self.open.push(Open { test, otherwise: None, when });
        body
    }

    /// Reads a comma, and says whether it led to the other branch of an `$<IF:…>`.
    pub fn turn(&mut self) -> bool {
        let Some(open) = self.open.last_mut() else { return false };
        open.otherwise.take().map(|otherwise| open.test = otherwise).is_some()
    }

    /// Reads a `>`, and says whether it ended anything.
    pub fn end(&mut self, when: Condition, logic: &Logic) -> bool {
        let mut unused = when;
        for open in self.open.iter_mut().rev() {
            (open.when, unused) =
                (logic.unless(open.when, unused), logic.unless(unused, open.when));
        }
        self.open.retain(|open| open.when != Condition::NEVER);
        unused != when
    }

    /// Where text that stands under `when` passes the tests around it.
    pub fn passed(&self, when: Condition, logic: &Logic) -> Condition {
        let around = self.open.iter().filter(|open| logic.overlap(open.when, when));
        around.fold(when, |all, open| logic.and(all, open.test))
    }
}

/// Reads up to the colon of `$<test:…>`. Expressions that compute text, and tests that cannot be
/// read, give nothing.
fn opening<'t>(text: &'t str, language: Language, logic: &Logic) -> (Condition, &'t str) {
    let head = top_level(text, [':', '>']).next().unwrap_or(text.len());
    let holds = match &text[..head] {
        "BUILD_INTERFACE" | "LINK_ONLY" => Some(Condition::ALWAYS),
        test if test.starts_with("$<") || test == "1" => truth(test, 0, language, logic),
        _ => None,
    };
    (holds.unwrap_or(Condition::NEVER), text[head..].strip_prefix(':').unwrap_or(&text[head..]))
}

/// The offsets of these characters outside nested expressions.
fn top_level<const N: usize>(text: &str, wanted: [char; N]) -> impl Iterator<Item = usize> {
    let mut depth = 0_usize;
    text.char_indices().filter_map(move |(at, character)| {
        let is_wanted = depth == 0 && wanted.contains(&character);
        match character {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_wanted.then_some(at)
    })
}

/// The expression, if a question is one.
pub(crate) fn asked(atom: &Atom) -> Option<&str> {
    matches!(atom, Atom::Test(EXPRESSION, _)).then(|| texts(atom).next())?
}

/// `None` for a test that may tell nvcc's commands from others in a way that is not understood.
fn truth(expression: &str, depth: usize, language: Language, logic: &Logic) -> Option<Condition> {
    let unknown =
        || logic.atom(Atom::Test(EXPRESSION, vec![vec![Content::Text(expression.into())]]));
    let inner = expression.strip_prefix("$<").and_then(|inner| inner.strip_suffix('>'));
    let Some((name, list)) = inner.and_then(|inner| inner.split_once(':')) else {
        return Some(match expression {
            "0" | "1" => Condition::constant(expression == "1"),
            _ => unknown(),
        });
    };
    let ends = top_level(list, [',']).chain([list.len()]).collect_vec();
    let starts = std::iter::once(0).chain(ends.iter().map(|end| end + 1));
    let operands = starts.zip(&ends).map(|(start, &end)| &list[start..end]).collect_vec();
    let each = || operands.iter().map(|operand| truth(operand, depth + 1, language, logic));
    let any = || each().fold_options(Condition::NEVER, |all, one| logic.or(all, one));
    Some(match name {
        _ if depth > DEPTH_LIMIT => return None,
        "NOT" => logic.not(any()?),
        "OR" => any()?,
        "AND" => each().fold_options(Condition::ALWAYS, |all, one| logic.and(all, one))?,
        "BOOL" if !list.contains(['?', '$']) => Condition::constant(is_true(list)),
        "COMPILE_LANGUAGE" if language == Language::Cxx => {
            Condition::constant(operands.contains(&"CXX"))
        }
        "COMPILE_LANG_AND_ID" if language == Language::Cxx => {
            logic.and(Condition::constant(operands[0] == "CXX"), unknown())
        }
        "COMPILE_LANGUAGE" => Condition::constant(operands.contains(&"CUDA")),
        "CUDA_COMPILER_ID" => Condition::constant(operands.contains(&"NVIDIA")),
        "COMPILE_LANG_AND_ID" => {
            Condition::constant(operands[0] == "CUDA" && operands.contains(&"NVIDIA"))
        }
        _ if list.contains("COMPILE_LANG") || expression.contains("TARGET_PROPERTY") => {
            return None;
        }
        _ => unknown(),
    })
}
