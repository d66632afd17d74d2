//! What the walk records: files, directories, and each visit to a command.

use std::path::PathBuf;
use std::sync::Arc;

use cumigrate_rules::inventory::{Module, Role};
use cumigrate_syntax::{Script, Span};

use crate::places::{DirectoryId, FileId, Place, Site, StepId};
use crate::values::condition::Condition;
use crate::values::shared::{Element, Shared};
use crate::values::value::{Item, Value};
use crate::variables::Moment;

/// From this many pieces on, a list is not split just to be joined again.
pub(crate) const WHOLE_LIST: usize = 256;

/// A CMake version, as major and minor number.
pub type Version = (u32, u32);

impl Element for StepId {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Script,
    /// The input of `configure_file`, which need not be CMake code.
    Template,
    /// A FindCUDA module that the project carries, or a part of one. It is never rewritten.
    Vendored,
}

pub struct SourceFile {
    pub path: PathBuf,
    pub kind: FileKind,
    pub bytes: Vec<u8>,
    pub script: Arc<Script>,
    /// Why the file could not be read.
    pub read_error: Option<String>,
}

pub struct Directory {
    pub source: PathBuf,
    pub parent: Option<DirectoryId>,
    /// The `add_subdirectory` that entered it.
    pub added_by: Option<StepId>,
    /// Its variables once all its commands have run.
    pub end: Moment,
}

/// What a command's name meant at one visit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// CMake's own, or another package's.
    Ordinary,
    OwnFunction,
    OwnMacro,
    /// Loads FindCUDA.
    Load(Load),
    /// Includes only the part of FindCUDA that picks architectures.
    LoadHelpers,
    Legacy(Role),
    /// FindCUDA's in some configurations and the project's own in others.
    Contested,
    /// `cmake_language` that may run one of FindCUDA's commands.
    Computed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load {
    /// `None` for a module of the project's that is neither CMake's nor has `WRAP_CUDA`.
    pub module: Option<Module>,
    pub vendored: Option<FileId>,
    pub required: bool,
}

/// One visit to a command. A macro's or a loop's body has one for each call or round.
pub struct Step {
    pub id: StepId,
    pub site: Site,
    pub meaning: Meaning,
    pub when: Condition,
    /// The clause, loop, call, `include` or `add_subdirectory` that led here.
    pub parent: Option<StepId>,
    /// For `elseif` and `else` the `if`; otherwise the step itself.
    pub opener: StepId,
    pub directory: DirectoryId,
    /// The variables just before the command.
    pub moment: Moment,
    pub policies: Version,
    /// The value of each written argument.
    pub arguments: Vec<Value>,
    /// The arguments as the command receives them.
    pub items: Vec<Item>,
    pub reads: Vec<Read>,
    pub writes: Vec<Write>,
}

impl Step {
    pub fn role(&self) -> Option<Role> {
        match self.meaning {
            Meaning::Legacy(role) => Some(role),
            _ => None,
        }
    }

    /// The known text of the argument at `position`.
    pub fn word(&self, position: usize) -> Option<String> {
        self.items.get(position)?.text()
    }

    pub fn position(&self, keyword: &str) -> Option<usize> {
        self.items.iter().position(|item| item.is(keyword))
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.position(keyword).is_some()
    }

    pub fn after(&self, keyword: &str) -> Option<&Item> {
        self.items.get(self.position(keyword)? + 1)
    }

    pub fn items_from(&self, position: usize) -> &[Item] {
        self.items.get(position..).unwrap_or_default()
    }

    /// The items, without a long value that `set(x ${x} …)` only carries over. Earlier steps show
    /// all that it holds, and spelling it out at each would take quadratic time.
    pub fn new_items(&self) -> impl Iterator<Item = &Item> {
        let builds_up = self.reads.iter().any(|read| self.writes_to(&read.name));
        let is_new = move |(position, item): &(usize, &Item)| {
            !builds_up || *position != 1 || item.value.pieces.len() < WHOLE_LIST
        };
        self.items.iter().enumerate().filter(is_new).map(|(_, item)| item)
    }

    pub fn writes_to(&self, name: &str) -> bool {
        self.writes.iter().any(|write| *write.name == *name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadForm {
    /// `${name}`, or `@name@` in a template.
    Reference,
    /// The name alone, as in `if(name)` and `list(APPEND name …)`.
    Bare,
    /// A reference whose name is partly unknown, and may be this one.
    Uncertain,
    /// A macro's parameter.
    Parameter,
}

#[derive(Clone, Debug)]
pub struct Read {
    pub name: Arc<str>,
    pub form: ReadForm,
    /// The whole reference, or the bare name.
    pub place: Place,
    /// The bytes that spell the name, unless it is computed.
    pub spelled: Option<Span>,
    pub value: Value,
    pub writers: Shared<StepId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Scope,
    ParentScope,
    /// A cache entry that is only created if there is none.
    CacheDefault,
    CacheForced,
}

#[derive(Clone, Debug)]
pub struct Write {
    pub name: Arc<str>,
    pub destination: Destination,
    /// The bytes that spell the name, unless it is computed.
    pub spelled: Option<Span>,
    pub value: Value,
}

/// A project that `try_compile` or `ExternalProject_Add` configures.
pub struct Subproject {
    pub step: StepId,
    pub source: PathBuf,
    /// The cache entries handed down.
    pub settings: Vec<String>,
}

/// A function of texts, with the values that it was to be applied to.
pub struct Recipe {
    pub inputs: Vec<Value>,
    pub function: Box<Function>,
}

type Function = dyn Fn(&[String]) -> Option<String> + Send;
