//! Nests commands into blocks. It keeps its own stack, so no file can overflow the program's.

use crate::{Clause, Command, Statement, SyntaxError};

/// Blocks nest at most this deep, so that code which walks them may recurse.
pub const MAX_BLOCK_DEPTH: usize = 100;

const OPENERS: [&str; 6] = ["if", "foreach", "while", "function", "macro", "block"];

pub fn nest(commands: &[Command]) -> (Vec<Statement>, Vec<SyntaxError>) {
    let mut nester = Nester { commands, top: Vec::new(), open: Vec::new(), errors: Vec::new() };
    for (index, command) in commands.iter().enumerate() {
        let name = command.name.as_str();
        if OPENERS.contains(&name) {
            if nester.open.len() == MAX_BLOCK_DEPTH {
                nester.report(
                    index,
                    format!(
                        "blocks nest more than {MAX_BLOCK_DEPTH} deep, which is cumigrate's limit"
                    ),
                );
                return ((0..commands.len()).map(Statement::Command).collect(), nester.errors);
            }
            let clause = Clause { head: index, body: Vec::new() };
            nester.open.push(OpenBlock { opener: name, earlier: Vec::new(), clause });
        } else if matches!(name, "elseif" | "else") {
            nester.continue_if(index);
        } else if let Some(opener) = name.strip_prefix("end").filter(|rest| OPENERS.contains(rest))
        {
            nester.close(index, opener);
        } else {
            nester.body().push(Statement::Command(index));
        }
    }
    nester.abandon_above(0);
    nester.errors.sort_by_key(|error| error.span);
    (nester.top, nester.errors)
}

struct OpenBlock<'script> {
    opener: &'script str,
    earlier: Vec<Clause>,
    clause: Clause,
}

impl OpenBlock<'_> {
    fn into_clauses(mut self) -> Vec<Clause> {
        self.earlier.push(self.clause);
        self.earlier
    }
}

struct Nester<'script> {
    commands: &'script [Command],
    top: Vec<Statement>,
    open: Vec<OpenBlock<'script>>,
    errors: Vec<SyntaxError>,
}

impl Nester<'_> {
    fn body(&mut self) -> &mut Vec<Statement> {
        self.open.last_mut().map_or(&mut self.top, |block| &mut block.clause.body)
    }

    fn continue_if(&mut self, index: usize) {
        let commands = self.commands;
        let name = &commands[index].name;
        match self.open.last_mut().filter(|block| block.opener == "if") {
            None => self.stray(index, format!("`{name}()` is not directly inside an `if()`")),
            Some(block) if commands[block.clause.head].name == "else" => {
                self.stray(index, format!("`{name}()` follows the `else()` of its `if()`"));
            }
            Some(block) => {
                let next = Clause { head: index, body: Vec::new() };
                block.earlier.push(std::mem::replace(&mut block.clause, next));
            }
        }
    }

    fn close(&mut self, end: usize, opener: &str) {
        let Some(depth) = self.open.iter().rposition(|block| block.opener == opener) else {
            return self.stray(end, format!("`end{opener}()` has no `{opener}()` to close"));
        };
        self.abandon_above(depth + 1);
        let clauses = self.open.remove(depth).into_clauses();
        self.body().push(Statement::Block { clauses, end });
    }

    /// Reports the blocks deeper than `depth` as unclosed, and keeps their commands in order.
    fn abandon_above(&mut self, depth: usize) {
        for block in self.open.split_off(depth) {
            let opener = block.opener;
            let clauses = block.into_clauses();
            self.report(clauses[0].head, format!("this `{opener}()` has no `end{opener}()`"));
            for clause in clauses {
                self.body().push(Statement::Command(clause.head));
                self.body().extend(clause.body);
            }
        }
    }

    fn stray(&mut self, index: usize, message: String) {
        self.report(index, message);
        self.body().push(Statement::Command(index));
    }

    fn report(&mut self, index: usize, message: String) {
        let span = self.commands[index].name_span;
        self.errors.push(SyntaxError { span, message });
    }
}
