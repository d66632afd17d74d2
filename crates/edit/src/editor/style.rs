//! How a file is written, so that new code can look the same.

use cumigrate_model::SourceFile;
use cumigrate_syntax::lines::{indentation, newline};
use cumigrate_syntax::{Command, Statement};

#[derive(Clone)]
pub(super) struct Style {
    upper_case: bool,
    /// What stands between the name and `(` of a command, and of a block's keyword.
    gaps: [&'static str; 2],
    padding: &'static str,
    indent: String,
    pub newline: &'static str,
}

fn is_block_keyword(name: &str) -> bool {
    let opener = name.strip_prefix("end").unwrap_or(name);
    matches!(opener, "if" | "elseif" | "else" | "foreach" | "while" | "function" | "macro")
}

fn is_upper_case(command: &Command, bytes: &[u8]) -> bool {
    !bytes[command.name_span.range()].iter().any(u8::is_ascii_lowercase)
}

impl Style {
    pub fn of(file: &SourceFile) -> Self {
        let (bytes, commands) = (&file.bytes, &file.script.commands);
        let mostly = |among: &dyn Fn(&Command) -> bool, holds: &dyn Fn(&Command) -> bool| {
            let votes = commands.iter().filter(|command| among(command));
            votes.map(|command| if holds(command) { 1 } else { -1 }).sum::<i64>() > 0
        };
        let space = |wanted: bool| if wanted { " " } else { "" };
        let gap = |block: bool| {
            let any_block = commands.iter().any(|command| is_block_keyword(&command.name));
            let among = |command: &Command| is_block_keyword(&command.name) == (block && any_block);
            space(mostly(&among, &|command| command.open > command.name_span.end))
        };
        // FindCUDA's manual spells its commands in upper case, and many copy that.
        let is_ordinary =
            |command: &Command| !command.name.starts_with("cuda_") || commands.len() < 3;
        Self {
            upper_case: mostly(&is_ordinary, &|command| is_upper_case(command, bytes)),
            gaps: [gap(false), gap(true)],
            padding: space(mostly(&|command| !command.arguments.is_empty(), &|command| {
                bytes.get(command.open + 1) == Some(&b' ')
            })),
            indent: indent_unit(file).unwrap_or_else(|| "  ".to_owned()),
            newline: newline(bytes),
        }
    }

    /// The style for code in place of a command, which in a mixed file may have a case of its own.
    pub fn replacing(&self, command: &Command, bytes: &[u8]) -> Self {
        let upper_case = if command.name.starts_with("cuda_") {
            self.upper_case
        } else {
            is_upper_case(command, bytes)
        };
        Self { upper_case, ..self.clone() }
    }

    pub fn name(&self, name: &str) -> String {
        if self.upper_case { name.to_ascii_uppercase() } else { name.to_owned() }
    }

    /// The lines at the depth of `margin`, joined by line endings, without the first margin.
    pub fn render(&self, lines: &[String], margin: &str) -> String {
        let indent = if margin.starts_with('\t') { "\t" } else { &self.indent };
        let mut depth = 0_usize;
        let mut text = String::new();
        for (index, line) in lines.iter().enumerate() {
            let (name, rest) =
                line.split_once('(').filter(|_| !line.starts_with('#')).unwrap_or(("", line));
            let is_block = is_block_keyword(name);
            if is_block && (name.starts_with("end") || name.starts_with("else")) {
                depth = depth.saturating_sub(1);
            }
            let inset = indent.repeat(depth);
            if index > 0 {
                text += self.newline;
                if !line.is_empty() {
                    text += margin;
                }
            }
            let code = match self.spaced(name, rest) {
                Some(command) => format!("{inset}{command}"),
                None if line.is_empty() => String::new(),
                None => format!("{inset}{line}"),
            };
            let continuation = format!("{}{margin}{inset}{indent}", self.newline);
            text += &code.replace("\r\n", "\n").replace('\n', &continuation);
            if is_block && !name.starts_with("end") {
                depth += 1;
            }
        }
        text
    }

    /// A command in the file's case and spacing, from its name and all that follows `(`.
    fn spaced(&self, name: &str, rest: &str) -> Option<String> {
        if name.is_empty() {
            return None;
        }
        let has_remark = matches!(name, "cmake_policy" | "list" | "set" | "set_target_properties")
            && !rest.ends_with(')');
        let (arguments, remark) = match rest.split_once(") # ").filter(|_| has_remark) {
            Some((arguments, remark)) => (arguments, format!(" # {remark}")),
            None => (rest.strip_suffix(')')?, String::new()),
        };
        let padding = if arguments.is_empty() { "" } else { self.padding };
        let gap = self.gaps[usize::from(is_block_keyword(name))];
        Some(format!("{}{gap}({padding}{arguments}{padding}){remark}", self.name(name)))
    }
}

fn indent_unit(file: &SourceFile) -> Option<String> {
    let (bytes, script) = (&file.bytes, &file.script);
    let in_blocks = script.statements.iter().filter_map(|statement| match statement {
        Statement::Block { clauses, .. } => {
            let head = clauses.first().filter(|clause| !clause.body.is_empty())?.head;
            Some((script.commands[head].span.start, script.commands.get(head + 1)?.span.start))
        }
        Statement::Command(_) => None,
    });
    let in_commands = script
        .commands
        .iter()
        .filter_map(|command| Some((command.span.start, command.arguments.last()?.span.start)));
    let mut units = in_blocks.chain(in_commands).filter_map(|(outer, inner)| {
        Some(indentation(bytes, inner).strip_prefix(&indentation(bytes, outer))?.to_owned())
    });
    units.find(|unit| matches!(unit.as_str(), "\t" | "  " | "   " | "    "))
}
