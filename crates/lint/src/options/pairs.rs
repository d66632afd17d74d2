//! `torn-option`: an option whose second occurrence CMake drops, leaving its value behind.

use crate::build::{CudaTarget, Route, Setting};
use crate::conditions::coincide;
use crate::context::Context;
use crate::{Finding, Fix, fix};

pub(super) fn check(context: &Context, of: &CudaTarget) -> Vec<Finding> {
    let is_pair =
        |setting: &&Setting| matches!(setting.route, Route::Options(_)) && setting.next.is_some();
    let pairs: Vec<_> = of.settings.iter().filter(is_pair).collect();
    let findings = pairs.iter().enumerate().filter_map(|(index, pair)| {
        let mut earlier = pairs[..index].iter().filter(|earlier| {
            earlier.word.text == pair.word.text
                && coincide(context.logic, earlier.when(), pair.when())
        });
        // A pair that is repeated whole is dropped whole.
        if earlier.clone().any(|earlier| earlier.value() == pair.value()) {
            return None;
        }
        earlier.next()?;
        let (option, value) = (&pair.word.text, pair.value()?);
        let message = format!("CMake drops this repeated `{option}`, so `{value}` stands alone");
        let finding = context
            .finding("torn-option", pair.place(context)?, message)
            .with_help(format!("write the pair as one word: `{option}={value}`"));
        Some(finding.with_fix(joined(context, pair)))
    });
    findings.collect()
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
