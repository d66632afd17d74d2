//! Writes a project as a person would: a few habits first, then statement by statement.
//!
//! Only architectures that both CUDA 12 and 13 have are used, and no toolkit library but the runtime
//! and cuRAND, so a seed is valid wherever the tests run.

mod flags;
mod helpers;
mod idioms;
mod layout;
mod settings;
mod sources;
mod targets;

use fastrand::Rng;

use crate::project::{Project, Spelling, Statement, StockFile, command};

/// Each switch may cost the verifier a configuration.
const MOST_SWITCHES: usize = 2;

/// The same seed gives the same project.
pub fn generate(seed: u64) -> Project {
    let mut author = Author::new(seed);
    let statements = author.top_script();
    let spelling = Spelling {
        upper_case: author.chance(20),
        tabs: author.chance(20),
        echoes: author.chance(20),
    };
    Project { statements, stock: author.stock, spelling }
}

#[derive(Default)]
struct Author {
    random: Rng,
    habits: Habits,
    names_given: usize,
    stock: Vec<StockFile>,
    /// Options and cache values, which stand at the top.
    declarations: Vec<Statement>,
    switches: Vec<String>,
    /// Definitions of helpers, which stand above the first target.
    helpers: Vec<Statement>,
    /// Those for targets, with the kind that each makes.
    target_helpers: Vec<(String, Kind)>,
    libraries: Vec<Library>,
    /// The test that the targets being written stand under.
    guard: Option<String>,
}

/// What has to be alike throughout a project for it to be valid.
#[derive(Default)]
struct Habits {
    /// CMake forbids links with and without a keyword for one target.
    links_with_keywords: bool,
    /// FindCUDA's device link does not split flags at spaces, so those are then never strings.
    is_separable: bool,
    /// An exported library may only link exported ones.
    exports: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Program,
    Static,
    Shared,
    /// As `BUILD_SHARED_LIBS` says.
    Library,
    Interface,
}

#[derive(Clone)]
struct Library {
    name: String,
    kind: Kind,
    guard: Option<String>,
}

impl Author {
    fn new(seed: u64) -> Self {
        let mut author = Self { random: Rng::with_seed(seed), ..Self::default() };
        author.habits = Habits {
            links_with_keywords: author.chance(20),
            is_separable: author.chance(20),
            exports: author.chance(20),
        };
        author
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.roll(100) < percent
    }

    /// A number below `sides`.
    fn roll(&mut self, sides: u32) -> u32 {
        self.random.u32(..sides)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// From one to `most` different choices, in their order.
    fn some(&mut self, most: usize, choices: &[&str]) -> Vec<String> {
        let mut left: Vec<_> = choices.iter().map(|&choice| choice.to_owned()).collect();
        let count = self.random.usize(1..=most);
        while left.len() > count {
            left.remove(self.random.usize(..left.len()));
        }
        left
    }

    /// A name that nothing else has.
    fn name(&mut self, stem: &str) -> String {
        self.names_given += 1;
        format!("{stem}{}", self.names_given)
    }

    fn switch(&mut self) -> String {
        if self.switches.len() == MOST_SWITCHES || !self.switches.is_empty() && self.chance(50) {
            return self.pick(&self.switches.clone());
        }
        let stem = self.pick(&["WITH_FEATURE", "ENABLE_EXTRA", "USE_VARIANT"]);
        let (name, default) = (self.name(stem), self.pick(&["ON", "OFF"]));
        let declaration = match self.roll(5) {
            0 => command("set", format!("{name} {default} CACHE BOOL \"A switch\"")).into(),
            _ => command("option", format!("{name} \"A switch\" {default}")).into(),
        };
        self.declarations.push(declaration);
        self.switches.push(name.clone());
        name
    }

    /// Declares a cache string, and returns its name.
    fn cache_value(&mut self, stem: &str, default: &str) -> String {
        let name = self.name(stem);
        let declaration = command("set", format!("{name} \"{default}\" CACHE STRING \"A value\""));
        self.declarations.push(declaration.making(&name).into());
        name
    }

    fn test(&mut self) -> String {
        match self.roll(10) {
            0..4 => self.switch(),
            4 => format!("NOT {}", self.switch()),
            5 => format!("{} {}", self.switch(), self.pick(&["AND UNIX", "AND NOT APPLE"])),
            _ => self
                .pick(&[
                    "UNIX",
                    "NOT WIN32",
                    "APPLE",
                    "CMAKE_COMPILER_IS_GNUCXX",
                    "CMAKE_CXX_COMPILER_ID MATCHES \"GNU|Clang\"",
                    "CMAKE_BUILD_TYPE STREQUAL \"Debug\"",
                    "CMAKE_BUILD_TYPE MATCHES Release",
                    "CUDA_VERSION VERSION_GREATER 10.2",
                    "CUDA_VERSION VERSION_LESS \"11.0\"",
                    "CUDA_VERSION_MAJOR GREATER 10",
                ])
                .to_owned(),
        }
    }

    /// What `write` gives, now and then under a test, with more of it for the other case.
    fn perhaps_under_test(
        &mut self,
        write: impl Fn(&mut Self) -> Vec<Statement>,
    ) -> Vec<Statement> {
        let then = write(self);
        if !self.chance(30) {
            return then;
        }
        let otherwise = if self.chance(30) { write(self) } else { Vec::new() };
        vec![Statement::If { test: self.test(), then, otherwise }]
    }
}
