//! New code as text, before it has a place and a style.

/// Lines of new code in lower case, without indentation. One may hold a multi-line command.
pub type Lines = Vec<String>;

/// Bytes that are not UTF-8 travel through strings as characters from here on, in a private plane.
const RAW_BYTES: u32 = 0x10_FF00;

/// A file's bytes as text that can be built into new code, and is written back as it was.
pub fn decode(bytes: &[u8]) -> String {
    let raw = |&byte: &u8| char::from_u32(RAW_BYTES + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if u32::from(character) < RAW_BYTES {
                text.push(character);
            } else {
                text.extend(character.encode_utf8(&mut [0; 4]).as_bytes().iter().filter_map(raw));
            }
        }
        text.extend(chunk.invalid().iter().filter_map(raw));
    }
    text
}

pub(crate) fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match u32::from(character).checked_sub(RAW_BYTES).map(u8::try_from) {
            Some(Ok(raw)) => bytes.push(raw),
            _ => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// Literal text as it must be written inside quotes.
pub fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace("${", "\\${")
}

/// Source text as one argument, in quotes only if it needs them.
pub fn quote(source: &str) -> String {
    let plain =
        !source.is_empty() && !source.contains([' ', '\t', '\n', '"', '(', ')', '#', ';', '\\']);
    if plain { source.to_owned() } else { format!("\"{source}\"") }
}

/// `if(test)` around the lines, or the lines alone where there is no test.
pub fn guarded(test: Option<&str>, lines: Lines) -> Lines {
    match test {
        Some(test) if !lines.is_empty() => {
            [vec![format!("if({test})")], lines, vec!["endif()".to_owned()]].concat()
        }
        _ => lines,
    }
}
