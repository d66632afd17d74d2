//! Modern forms of a read that mostly mean the same. The model of the build says whether they do.

use cumigrate_model::{Value, parse_version};
use cumigrate_syntax::Span;
use itertools::Itertools;
use regex::bytes::regex;

use super::in_place::Replacement;
use super::{Reading, whole_argument};
use crate::enabling::toolkit_search::names_target_folder;
use crate::facts::Facts;
use crate::given::settings::TOOLKIT_ROOT;
use crate::plan::VERSION;

pub(super) fn judged(facts: &Facts, reading: &Reading) -> Option<Replacement> {
    let read = reading.read;
    read.spelled
        .filter(|_| read.place.file == reading.step.site.file && !facts.is_written(&read.name))?;
    match &*read.name {
        "CUDA_VERSION" | "CUDA_VERSION_STRING" => version_test(facts, reading)
            .or_else(|| reading.is_reference().then(|| (read.place.span, VERSION.to_owned()))),
        TOOLKIT_ROOT if reading.is_reference() => below_root(facts, reading),
        // A find that fails for the toolkit's version still sets the root.
        TOOLKIT_ROOT if facts.project.loads().all(|load| facts.is_required(load)) => {
            reading.asks_if_set(facts).then(|| (read.place.span, "CUDAToolkit_FOUND".to_owned()))
        }
        _ => None,
    }
}

/// The new version has a third number, so a test of the old one gets another bound or operator.
fn version_test(facts: &Facts, reading: &Reading) -> Option<Replacement> {
    let (step, command) = (reading.step, &facts.project[reading.step.site]);
    let position =
        whole_argument(facts, step, reading.read).filter(|_| command.name.ends_with("if"))?;
    let written = command.arguments.get(position + 2)?;
    let bound = step.arguments.get(position + 2).and_then(Value::text);
    let bound = bound.filter(|it| it.len() == written.content.range().len())?;
    let (major, minor) = parse_version(&bound)?;
    let is_last = minor == 9 && major < 13;
    let next = if is_last { format!("{}.0", major + 1) } else { format!("{major}.{}", minor + 1) };
    let [_, operator] = reading.neighbours(facts);
    let operator = operator.trim_start_matches("VERSION_").trim_start_matches("STR");
    // The two halves of `EQUAL 9.0 OR GREATER 9.0` cover the third number between them.
    let has = |wanted: &str| {
        step.items.iter().tuple_windows().any(|(it, other)| {
            it.text().is_some_and(|it| it.trim_start_matches("VERSION_") == wanted)
                && other.is(&bound)
        })
    };
    let test = match operator {
        "EQUAL" | "GREATER" if step.has("OR") && has("EQUAL") && has("GREATER") => {
            format!("VERSION_{operator} {bound}")
        }
        "LESS" => format!("VERSION_LESS {bound}"),
        "GREATER_EQUAL" => format!("VERSION_GREATER_EQUAL {bound}"),
        "GREATER" => format!("VERSION_GREATER_EQUAL {next}"),
        "LESS_EQUAL" => format!("VERSION_LESS {next}"),
        "EQUAL" => format!("MATCHES \"^{major}\\\\.{minor}\\\\.\""),
        _ => return None,
    };
    let span = Span::new(command.arguments[position].span.start, written.span.end);
    Some((span, format!("CUDAToolkit_VERSION {test}")))
}

/// `CUDAToolkit_TARGET_DIR` is the root, but for a cross build, where it has the right libraries.
fn below_root(facts: &Facts, reading: &Reading) -> Option<Replacement> {
    let (place, command) = (reading.read.place, facts.project.name(reading.step));
    let behind = &facts.project[place.file].bytes[place.span.end..];
    let is_for_target = regex!(r"(?-u)^/(include|lib|lib64)\b").is_match(behind)
        || ["find_library", "find_path"].contains(&command);
    let may_cross = names_target_folder(facts) || !facts.reads("CMAKE_CROSSCOMPILING").is_empty();
    (is_for_target && !may_cross).then(|| (place.span, "${CUDAToolkit_TARGET_DIR}".to_owned()))
}
