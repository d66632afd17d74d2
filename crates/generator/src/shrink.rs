//! Makes a project smaller, one piece of its structure at a time.

use std::collections::HashSet;

use crate::project::{Command, Project, Spelling, Statement, names_in};

/// A project that still fails, and from which no single piece can be taken.
///
/// A step can leave the project invalid, so `still_fails` has to ask for the same failure.
pub fn shrink<E>(
    mut project: Project,
    mut still_fails: impl FnMut(&Project) -> Result<bool, E>,
) -> Result<Project, E> {
    let mut tried = HashSet::from([project.fixture()]);
    loop {
        let known = tried.len();
        for step in [Step::RemoveRun, Step::Remove, Step::Unwrap, Step::RemoveItem, Step::Respell] {
            // Going on from where the last success was spares asking again about what is needed.
            let mut position = 0;
            while let Some(smaller) = step.results(&project).into_iter().nth(position) {
                if tried.insert(smaller.fixture()) && still_fails(&smaller)? {
                    project = smaller;
                } else {
                    position += 1;
                }
            }
        }
        if tried.len() == known {
            return Ok(project);
        }
    }
}

/// The ways to shrink, with the largest gains first.
#[derive(Clone, Copy)]
enum Step {
    RemoveRun,
    Remove,
    /// Puts a block's body in its place.
    Unwrap,
    RemoveItem,
    Respell,
}

const RUN_LENGTH: usize = 3;

impl Step {
    fn results(self, project: &Project) -> Vec<Project> {
        if let Self::Respell = self {
            return vec![Project { spelling: Spelling::default(), ..project.clone() }];
        }
        let names = made_by(&project.statements);
        let with = |mut statements| {
            remove_dangling(&mut statements, &names);
            Project { statements, ..project.clone() }
        };
        self.anywhere_in(&project.statements).into_iter().map(with).collect()
    }

    /// Later statements come first, since they are what keeps earlier ones needed.
    fn anywhere_in(self, list: &[Statement]) -> Vec<Vec<Statement>> {
        let mut results = Vec::new();
        for (position, statement) in list.iter().enumerate().rev() {
            let (before, after) = (&list[..position], &list[position + 1..]);
            let mut instead = |new: &[Statement]| results.push([before, new, after].concat());
            match self {
                Self::Remove if !is_essential(statement) => instead(&[]),
                Self::Unwrap => unwrapped(statement).iter().for_each(|body| instead(body)),
                Self::RemoveItem => with_fewer_items(statement).for_each(|it| instead(&[it])),
                Self::RemoveRun if after.len() % RUN_LENGTH == 0 && position + 1 >= RUN_LENGTH => {
                    let (kept, run) = list[..=position].split_at(position + 1 - RUN_LENGTH);
                    let essential = run.iter().filter(|it| is_essential(it));
                    results.push(kept.iter().chain(essential).chain(after).cloned().collect());
                }
                _ => {}
            }
            for (number, body) in statement.bodies().into_iter().enumerate() {
                for smaller in self.anywhere_in(body) {
                    let mut result = list.to_vec();
                    *result[position].bodies_mut()[number] = smaller;
                    results.push(result);
                }
            }
        }
        results
    }
}

fn is_essential(statement: &Statement) -> bool {
    matches!(statement, Statement::Command(Command { is_essential: true, .. }))
        || statement.bodies().into_iter().flatten().any(is_essential)
}

fn unwrapped(statement: &Statement) -> Vec<Vec<Statement>> {
    match statement {
        Statement::Helper { .. } => Vec::new(),
        Statement::Foreach { variable, items, body } => {
            let mut body = body.clone();
            substitute(&mut body, &format!("${{{variable}}}"), &items[0]);
            vec![body]
        }
        _ => statement.bodies().into_iter().filter(|body| !body.is_empty()).cloned().collect(),
    }
}

fn substitute(statements: &mut [Statement], reference: &str, value: &str) {
    for statement in statements {
        if let Statement::Command(Command { head, items, tail, .. }) = statement {
            for code in items.iter_mut().chain([head, tail]) {
                *code = code.replace(reference, value);
            }
        }
        statement.bodies_mut().into_iter().for_each(|body| substitute(body, reference, value));
    }
}

fn items_of(statement: &mut Statement) -> Option<&mut Vec<String>> {
    match statement {
        Statement::Command(Command { items, .. }) | Statement::Foreach { items, .. } => Some(items),
        _ => None,
    }
}

fn with_fewer_items(statement: &Statement) -> impl Iterator<Item = Statement> {
    (0..).map_while(|position| {
        let mut smaller = statement.clone();
        items_of(&mut smaller).filter(|it| it.len() > position.max(1))?.remove(position);
        Some(smaller)
    })
}

fn made_by(statements: &[Statement]) -> HashSet<String> {
    let mut names = HashSet::new();
    for statement in statements {
        match statement {
            Statement::Command(command) => names.extend(command.makes.clone()),
            Statement::Helper { name, .. } => names.extend([name.clone()]),
            _ => {}
        }
        names.extend(statement.bodies().into_iter().flat_map(|body| made_by(body)));
    }
    names
}

/// Removes what uses one of `names` that nothing makes any more, and blocks that are left empty.
fn remove_dangling(statements: &mut Vec<Statement>, names: &HashSet<String>) {
    loop {
        let made = made_by(statements);
        let is_gone = |name: &str| names.contains(name) && !made.contains(name);
        remove_users(statements, &|code| names_in(code).any(is_gone));
        if made_by(statements) == made {
            return;
        }
    }
}

fn remove_users(statements: &mut Vec<Statement>, dangles: &dyn Fn(&str) -> bool) {
    statements.retain_mut(|statement| {
        if let Some(items) = items_of(statement).filter(|items| !items.is_empty()) {
            items.retain(|item| !dangles(item));
            if items.is_empty() {
                return false;
            }
        }
        if let Statement::Command(Command { name, head, tail, .. }) = statement {
            return ![name, head, tail].iter().any(|code| dangles(code));
        }
        statement.bodies_mut().into_iter().for_each(|body| remove_users(body, dangles));
        statement.bodies().iter().any(|body| !body.is_empty())
    });
}
