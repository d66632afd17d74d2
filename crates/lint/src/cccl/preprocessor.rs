//! The directives of a C++ or CUDA file, and the configurations in which an `#if` holds.

use bstr::ByteSlice;
use cumigrate_model::{Condition, Logic};
use regex::bytes;
use regex::regex;
use rustc_hash::FxHashMap;

/// Tests that nest deeper than this cannot be read.
const DEPTH_LIMIT: usize = 32;

pub(super) struct Directive {
    pub keyword: String,
    pub operand: String,
}

/// Those outside comments, in their order.
pub(super) fn directives(text: &[u8]) -> Vec<Directive> {
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    let code = bytes::regex!(r"(?s-u)//[^\n]*|/\*.*?\*/|\\\r?\n").replace_all(text, &b""[..]);
    let lines = bytes::regex!(r"(?m-u)^[ \t]*#.*").find_iter(&code);
    let directives = lines.map(|line| {
        let line = line.as_bytes().trim_ascii_start()[1..].trim_ascii().to_str_lossy();
        let operand = line.trim_start_matches(|it: char| it.is_ascii_alphabetic());
        let keyword = line[..line.len() - operand.len()].to_owned();
        Directive { keyword, operand: operand.trim_start().to_owned() }
    });
    directives.collect()
}

/// The macros that are known, each with its values and where it has them.
#[derive(Clone, Default)]
pub(super) struct Macros(FxHashMap<String, Vec<(Condition, Option<i64>)>>);

impl Macros {
    /// `text` is `NAME`, `NAME=value` or `NAME value`. With `NEVER` it is known to be undefined.
    pub fn define(&mut self, text: &str, when: Condition) {
        let (name, value) = text.split_once(['=', ' ', '\t', '(']).unwrap_or((text, "1"));
        self.0.entry(name.to_owned()).or_default().push((when, number(value.trim())));
    }

    pub fn undefine(&mut self, name: &str, when: Condition, logic: &Logic) {
        for (defined, _) in self.0.get_mut(name).into_iter().flatten() {
            *defined = logic.unless(*defined, when);
        }
    }

    pub fn defined(&self, name: &str, logic: &Logic) -> Condition {
        logic.any(self.0.get(name).into_iter().flatten().map(|&(when, _)| when))
    }

    /// `None` for a test that cannot be read.
    pub fn test(&self, expression: &str, logic: &Logic) -> Option<Test> {
        let tokens = regex!(r"(?-u:\w)+|&&|\|\||[<>=!]=|\S").find_iter(expression);
        let tokens: Vec<_> = tokens.map(|token| token.as_str()).collect();
        let mut reader = Reader { macros: self, logic, rest: &tokens, is_sure: true };
        let holds = reader.any(0).filter(|_| reader.rest.is_empty())?;
        Some(Test { holds, is_sure: reader.is_sure })
    }
}

pub(super) struct Test {
    pub holds: Condition,
    /// False if a macro was taken as undefined that a header out of sight may define.
    pub is_sure: bool,
}

fn number(text: &str) -> Option<i64> {
    text.trim_end_matches(['L', 'U', 'l', 'u']).parse().ok()
}

struct Reader<'r> {
    macros: &'r Macros,
    logic: &'r Logic,
    rest: &'r [&'r str],
    is_sure: bool,
}

impl<'r> Reader<'r> {
    fn take(&mut self) -> Option<&'r str> {
        self.rest.split_off_first().copied()
    }

    fn skip(&mut self, token: &str) -> bool {
        self.rest.first() == Some(&token) && self.take().is_some()
    }

    fn any(&mut self, depth: usize) -> Option<Condition> {
        let mut holds = self.all(depth)?;
        while self.skip("||") {
            holds = self.logic.or(holds, self.all(depth)?);
        }
        Some(holds)
    }

    fn all(&mut self, depth: usize) -> Option<Condition> {
        let mut holds = self.one(depth)?;
        while self.skip("&&") {
            holds = self.logic.and(holds, self.one(depth)?);
        }
        Some(holds)
    }

    fn one(&mut self, depth: usize) -> Option<Condition> {
        match self.take().filter(|_| depth < DEPTH_LIMIT)? {
            "!" => Some(self.logic.not(self.one(depth + 1)?)),
            "(" => self.any(depth + 1).filter(|_| self.skip(")")),
            "defined" => {
                let is_wrapped = self.skip("(");
                let name = self.take().filter(|_| !is_wrapped || self.skip(")"))?;
                self.is_sure &= self.macros.0.contains_key(name);
                Some(self.macros.defined(name, self.logic))
            }
            operand => self.comparison(operand),
        }
    }

    /// An operand alone, or compared with a number.
    fn comparison(&mut self, operand: &str) -> Option<Condition> {
        let operators = ["<", "<=", ">", ">=", "==", "!="];
        let (operator, other) = match operators.into_iter().find(|it| self.skip(it)) {
            Some(operator) => (operator, number(self.take()?)?),
            None => ("!=", 0),
        };
        let holds = |value: i64| {
            Condition::constant(match value.cmp(&other) {
                std::cmp::Ordering::Less => matches!(operator, "<" | "<=" | "!="),
                std::cmp::Ordering::Equal => matches!(operator, "<=" | ">=" | "=="),
                std::cmp::Ordering::Greater => matches!(operator, ">" | ">=" | "!="),
            })
        };
        if let Some(value) = number(operand) {
            return Some(holds(value));
        }
        let values = self.macros.0.get(operand);
        // Nobody tests for a version that is not defined somewhere.
        values.or(Some(&Vec::new()).filter(|_| other <= 1))?;
        self.is_sure &= values.is_some();
        values.into_iter().flatten().try_fold(holds(0), |earlier, &(when, value)| {
            Some(self.logic.choose(when, holds(value?), earlier))
        })
    }
}
