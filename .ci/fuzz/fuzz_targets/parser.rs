//! Any bytes parse, print back as they were, and split into segments.

#![no_main]

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let script = cumigrate_syntax::parse(source);
    assert_eq!(script.print(source), source);
    assert!(script.errors.iter().all(|error| source.get(error.span.range()).is_some()));
    for argument in script.commands.iter().flat_map(|command| &command.arguments) {
        argument.segments(source);
    }
});
