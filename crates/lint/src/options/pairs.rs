//! `torn-option`: an option and its value, of which CMake drops one as a repeat.

use itertools::Itertools;

use crate::build::{CudaTarget, Route, Setting};
use crate::conditions::coincide;
use crate::context::Context;
use crate::{Finding, Fix, fix};

pub(super) fn check(context: &Context, of: &CudaTarget) -> Vec<Finding> {
    let options = of.settings.iter().filter(|setting| matches!(setting.route, Route::Options(_)));
    let options = options.collect_vec();
    let findings =
        options.iter().enumerate().filter_map(|(at, pair)| torn(context, pair, &options[..at]));
    findings.collect()
}

fn torn(context: &Context, pair: &Setting, earlier: &[&Setting]) -> Option<Finding> {
    let (option, value) = (&pair.word.text, &pair.next.as_ref()?.text);
    let follows = |wanted: &dyn Fn(&Setting) -> bool| {
        earlier.iter().any(|one| wanted(one) && coincide(context.logic, one.when(), pair.when()))
    };
    // The host compiler's `-Werror` has no value, and is another rule's.
    let is_hosts = option == "-Werror" && value.starts_with('-');
    // A pair that is repeated whole is dropped whole.
    if is_hosts || follows(&|one| one.word.text == *option && one.value() == Some(value)) {
        return None;
    }
    let is_known = !value.contains('?');
    let loses_value =
        is_known && follows(&|one| one.next.as_ref().unwrap_or(&one.word).text == *value);
    let shown = if is_known { value } else { "…" };
    let message = if loses_value {
        format!("CMake drops this repeated `{value}`, so `{option}` does not get it")
    } else if follows(&|one| one.word.text == *option && one.next.is_some()) {
        let value = if is_known { format!("`{value}`") } else { "its value".to_owned() };
        format!("CMake drops this repeated `{option}`, so {value} stands alone")
    } else {
        return None;
    };
    let finding = context.finding("torn-option", pair.place(context)?, message);
    let Some(mut fix) = joined(context, pair) else {
        return Some(
            finding.with_help(format!("keep the pair together: `\"SHELL:{option} {shown}\"`")),
        );
    };
    fix.is_safe &= !loses_value;
    Some(
        finding
            .with_help(format!("write the pair as one word: `{option}={shown}`"))
            .with_fix(Some(fix)),
    )
}

fn joined(context: &Context, pair: &Setting) -> Option<Fix> {
    let value = pair.value()?;
    let edit = fix::replace(context.project, pair.gap(context)?, "=");
    // nvcc hands warning options that it does not know to the host compiler anyway.
    let is_forwarded = pair.long() == Some("--compiler-options")
        && value.starts_with("-W")
        && !value.contains([',', '?'])
        && cumigrate_rules::nvcc::option(value).is_none();
    // The same line may give options to the host compiler, which knows no `-include=file`.
    let is_nvccs_alone = !matches!(
        pair.long()?,
        "--pre-include"
            | "--system-include"
            | "--include-path"
            | "--define-macro"
            | "--undefine-macro"
    );
    is_nvccs_alone.then(|| Fix { is_safe: is_forwarded, edits: vec![edit] })
}
