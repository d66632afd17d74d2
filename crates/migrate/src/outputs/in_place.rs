//! The modern form of a read, where one has the same meaning.

use cumigrate_model::{ReadForm, Symbol, Value};
use cumigrate_rules::inventory::Output;
use cumigrate_syntax::{ArgumentKind, Span};
use itertools::Itertools;

use super::{DEVICE_RUNTIME, Reading, is_only_linked, whole_argument};
use crate::facts::Facts;
use crate::given::settings::TOOLKIT_ROOT;
use crate::linking::Runtime;
use crate::plan::VERSION;

/// The bytes to replace, and their new text.
pub(super) type Replacement = (Span, String);

pub(super) fn in_place(
    facts: &Facts,
    runtime: &Runtime,
    output: &Output,
    reading: &Reading,
) -> Option<Replacement> {
    let read = reading.read;
    let (name, spelled, whole) = (&*read.name, read.spelled?, read.place.span);
    if let Some(variable) = &output.variable {
        Some((spelled, variable.clone()))
    } else if let Some(libraries) = &output.libraries {
        Some((whole, as_targets(facts, runtime, libraries, reading)?))
    } else if let Some(value) = &output.value {
        let fits = reading.is_certain() && (reading.is_reference() || reading.is_tested(facts));
        fits.then(|| (whole, value.clone()))
    } else if name.starts_with("CUDA_VERSION") {
        version(facts, reading, spelled)
    } else if name == TOOLKIT_ROOT && reading.is_reference() && !facts.is_written(name) {
        toolkit_root(facts, reading, spelled)
    } else {
        None
    }
}

fn as_targets(
    facts: &Facts,
    runtime: &Runtime,
    libraries: &[String],
    reading: &Reading,
) -> Option<String> {
    let name = &*reading.read.name;
    let targets = match name {
        "CUDA_LIBRARIES" => runtime.target()?.to_owned(),
        _ => libraries.iter().map(|library| format!("CUDA::{library}")).join(";"),
    };
    if reading.is_reference() {
        let is_linked = || reading.is_certain() && is_only_linked(facts, reading.read.place);
        let is_gone = targets.is_empty() && name != DEVICE_RUNTIME;
        let is_implied = targets.is_empty() && is_only_linked(facts, reading.read.place);
        return (is_gone || is_implied || is_linked()).then_some(targets);
    }
    // The driver's target also exists where only its stub does.
    if !reading.asks_if_set(facts) || name == "CUDA_CUDA_LIBRARY" {
        return None;
    }
    Some(match targets.split(';').next().unwrap_or_default() {
        "" if name == DEVICE_RUNTIME => "CUDAToolkit_FOUND".to_owned(),
        "" => "FALSE".to_owned(),
        first => format!("TARGET {first}"),
    })
}

fn version(facts: &Facts, reading: &Reading, spelled: Span) -> Option<Replacement> {
    let (project, step, read) = (facts.project, reading.step, reading.read);
    let command = project.name(step);
    let [before, after] = reading.neighbours(facts);
    let position = whole_argument(facts, step, read);
    let has_short_bound = |offset: isize| {
        let bound = position.and_then(|at| step.arguments.get(at.checked_add_signed(offset)?));
        bound.and_then(Value::text).is_some_and(|bound| bound.matches('.').count() < 2)
    };
    // A third number changes no answer of these, as long as the bound has none.
    let ignores_patch = ["VERSION_LESS", "VERSION_GREATER_EQUAL"].contains(&after.as_str())
        && has_short_bound(2)
        || ["VERSION_GREATER", "VERSION_LESS_EQUAL"].contains(&before.as_str())
            && has_short_bound(-2);
    if command == "message" || command.ends_with("if") && ignores_patch {
        return Some((spelled, "CUDAToolkit_VERSION".to_owned()));
    }
    let is_only_use = facts
        .reads(&read.name)
        .iter()
        .all(|(step, other)| other.place == read.place || project.name(step) == "message");
    let is_found = project.loads().all(|load| facts.is_essential(load));
    let is_in_script = read.place.file == step.site.file
        && (reading.is_reference() || reading.is_tested(facts) && !after.is_empty());
    (is_only_use && reading.is_certain() && is_found && is_in_script)
        .then(|| (read.place.span, VERSION.to_owned()))
}

fn toolkit_root(facts: &Facts, reading: &Reading, spelled: Span) -> Option<Replacement> {
    const PROGRAMS: &[u8] = b"/bin";
    let place = reading.read.place;
    let (bytes, whole) = (&facts.project[place.file].bytes, place.span);
    let goes_on = |next: &u8| next.is_ascii_alphanumeric() || *next == b'_';
    let behind = bytes[whole.end..].strip_prefix(PROGRAMS);
    if behind.is_some_and(|rest| !rest.first().is_some_and(goes_on)) && bytes[whole.start] == b'$' {
        let span = Span::new(whole.start, whole.end + PROGRAMS.len());
        return Some((span, "${CUDAToolkit_BIN_DIR}".to_owned()));
    }
    let is_shown = facts.project.name(reading.step) == "message";
    is_shown.then(|| (spelled, "CUDAToolkit_LIBRARY_ROOT".to_owned()))
}

impl Reading<'_> {
    pub(super) fn is_reference(&self) -> bool {
        self.read.form == ReadForm::Reference
    }

    /// Whether it gives FindCUDA's value and nothing else, at every visit.
    fn is_certain(&self) -> bool {
        self.visits
            .iter()
            .all(|(_, read)| matches!(read.value.only_symbol(), Some(Symbol::Toolkit { .. })))
    }

    /// Whether it is an unquoted argument of an `if`.
    fn is_tested(&self, facts: &Facts) -> bool {
        let command = &facts.project[self.step.site];
        let mut unquoted = command.arguments.iter().filter(|it| it.kind == ArgumentKind::Unquoted);
        command.name.ends_with("if") && unquoted.any(|it| it.content == self.read.place.span)
    }

    /// Whether an `if` tests it for truth, and compares it with nothing.
    pub(super) fn asks_if_set(&self, facts: &Facts) -> bool {
        let is_logic = |word: &String| ["", "NOT", "AND", "OR", "(", ")"].contains(&word.as_str());
        self.is_tested(facts) && self.neighbours(facts).iter().all(is_logic)
    }

    /// The known text of the written arguments before and after it.
    pub(super) fn neighbours(&self, facts: &Facts) -> [String; 2] {
        let position = whole_argument(facts, self.step, self.read);
        [position.and_then(|at| at.checked_sub(1)), position.map(|at| at + 1)].map(|at| {
            at.and_then(|at| self.step.arguments.get(at)).map(Value::outline).unwrap_or_default()
        })
    }
}
