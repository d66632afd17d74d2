//! Where FindCUDA's keywords stand among the written arguments of a call.

use cumigrate_model::Item;

use crate::facts::{Call, CallSite, Facts};

/// The position of the written `OPTIONS`.
pub(crate) fn options_position(facts: &Facts, site: &CallSite) -> Option<usize> {
    let (command, bytes) = (&facts.project[site.site], &facts.project[site.site.file].bytes);
    command.arguments.iter().position(|argument| &bytes[argument.content.range()] == b"OPTIONS")
}

/// Whether the written argument gives nothing but type keywords, at every visit.
pub(crate) fn is_keyword_argument(site: &CallSite, position: usize) -> bool {
    let given = || {
        site.calls.iter().flat_map(|call| {
            call.step
                .items
                .iter()
                .filter(move |item| item.argument == position)
                .map(move |item| (call, item))
        })
    };
    given().next().is_some()
        && given()
            .all(|(call, item)| call.keywords.iter().any(|keyword| std::ptr::eq(*keyword, item)))
}

/// The keywords that follow a source, and share their argument with other words.
pub(crate) fn buried<'p>(site: &CallSite, call: &Call<'p>) -> Vec<&'p Item> {
    let position = |item: &Item| call.step.items.iter().position(|other| std::ptr::eq(other, item));
    let is_buried = |keyword: &&Item| {
        !is_keyword_argument(site, keyword.argument)
            && call.sources.first().is_some_and(|source| position(source) < position(keyword))
    };
    call.keywords.iter().copied().filter(is_buried).collect()
}
