//! The comments that mark what a step has written, so that the next one can take it back.
//!
//! ```text
//! # FindCUDA bridge: begin
//! # FindCUDA bridge: was: <an old line>
//! <new lines>
//! # FindCUDA bridge: end <checksum of the new lines>
//!
//! # FindCUDA bridge: the next command was FindCUDA's
//! add_library(…)
//! ```

use bstr::ByteSlice;
use cumigrate_edit::{Splice, Splices};
use cumigrate_syntax::lines::whole_lines;
use cumigrate_syntax::{Span, UTF8_MARK, parse};
use itertools::Itertools;
use sha2::{Digest, Sha256};
use similar::{Algorithm, DiffTag, capture_diff_slices};

const MARK: &str = "# FindCUDA bridge: ";
const BEGIN: &str = "begin";
const WAS: &str = "was: ";
const END: &str = "end ";
const RENAMED: &str = "the next command was FindCUDA's";
const PREFIX: &str = "cuda_";

pub(super) fn is_marked(text: &[u8]) -> bool {
    text.contains_str(MARK)
}

/// Each command with its whole lines, and each other line.
fn units(text: &[u8]) -> Vec<&[u8]> {
    let script = parse(text);
    let mut commands = script.commands.iter().map(|it| whole_lines(text, it.span)).peekable();
    let (mut units, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let mut end = whole_lines(text, Span::new(start, start)).end;
        while let Some(command) = commands.next_if(|it| it.start < end) {
            end = end.max(command.end);
        }
        units.push(&text[start..end]);
        start = end;
    }
    units
}

fn margin(line: &[u8]) -> &[u8] {
    &line[..line.iter().take_while(|byte| b" \t".contains(byte)).count()]
}

/// A unit as it is once its `cuda_add_library` or `cuda_add_executable` is renamed.
fn renamed(unit: &[u8]) -> Vec<u8> {
    let name = regex::bytes::regex!(r"(?i-u)^(\s*)cuda_(add_(?:library|executable)\b)");
    name.replace(unit, &b"$1$2"[..]).trim_ascii_end().to_vec()
}

/// Formatters may move the white space between words, and change the case of commands.
fn checksum(code: &[u8]) -> String {
    let (mut text, script) = (code.to_vec(), parse(code));
    let mut is_text = vec![false; code.len()];
    for command in &script.commands {
        text[command.name_span.range()].make_ascii_lowercase();
        for argument in &command.arguments {
            is_text[argument.span.range()].fill(true);
        }
    }
    let counts =
        |&(byte, is_text): &(u8, bool)| byte != b'\r' && (is_text || !byte.is_ascii_whitespace());
    let letters = text.into_iter().zip(is_text).filter(counts).map(|(byte, _)| byte);
    hex::encode(&Sha256::digest(letters.collect_vec())[..3])
}

/// The new text, with each change to the old one marked.
pub(super) fn mark(old: &[u8], new: &[u8]) -> Vec<u8> {
    if let (Some(old), Some(new)) = (old.strip_prefix(UTF8_MARK), new.strip_prefix(UTF8_MARK)) {
        return [UTF8_MARK, &mark(old, new)].concat();
    }
    let ending: &[u8] = if old.contains_str("\r\n") { b"\r\n" } else { b"\n" };
    let comment = |like: &[u8], text: &[u8]| [margin(like), MARK.as_bytes(), text, ending].concat();
    let ended =
        |unit: &&[u8]| [*unit, if unit.ends_with(b"\n") { &b""[..] } else { ending }].concat();
    let (before, after) = (units(old), units(new));
    let keys = [&before, &after].map(|units| units.iter().map(|it| renamed(it)).collect_vec());
    let mut text = Vec::new();
    for operation in capture_diff_slices(Algorithm::Patience, &keys[0], &keys[1]) {
        let (gone, come) = (&before[operation.old_range()], &after[operation.new_range()]);
        if operation.tag() == DiffTag::Equal {
            for (gone, come) in gone.iter().zip(come) {
                if gone.trim_ascii_end() != come.trim_ascii_end() {
                    text.extend(comment(come, RENAMED.as_bytes()));
                }
                text.extend(ended(come));
            }
            continue;
        }
        let like =
            come.iter().chain(gone).find(|it| !it.trim_ascii().is_empty()).map_or(&[][..], |it| it);
        let code = come.iter().flat_map(ended).collect_vec();
        text.extend(comment(like, BEGIN.as_bytes()));
        for line in gone.concat().lines_with_terminator() {
            text.extend([margin(like), MARK.as_bytes(), WAS.as_bytes(), &ended(&line)].concat());
        }
        text.extend(&code);
        text.extend(comment(like, format!("{END}{}", checksum(&code)).as_bytes()));
    }
    if !old.ends_with(b"\n") {
        text.truncate(text.len().saturating_sub(ending.len()));
    }
    text
}

/// What a step has written in one place.
pub(super) struct Block<'t> {
    /// From its first mark to its last; for a renamed command, up to the end of the name.
    pub span: Span,
    pub code: &'t [u8],
    was: Vec<u8>,
}

/// The lines that are marks, each with its text.
fn marks(text: &[u8]) -> impl Iterator<Item = (Span, &[u8])> {
    let mut end = if text.starts_with(UTF8_MARK) { UTF8_MARK.len() } else { 0 };
    text[end..].lines_with_terminator().filter_map(move |line| {
        end += line.len();
        let mark = line.trim_ascii_start().strip_prefix(MARK.trim_end().as_bytes())?;
        Some((Span::new(end - line.len(), end), mark.strip_prefix(b" ").unwrap_or(mark)))
    })
}

/// The blocks of a script, or the first mark that no longer fits its code.
pub(super) fn blocks(text: &[u8]) -> Result<Vec<Block<'_>>, Span> {
    let (mut blocks, mut marks) = (Vec::new(), marks(text).peekable());
    while let Some((first, mark)) = marks.next() {
        if mark.trim_ascii_end() == RENAMED.as_bytes() {
            let name = regex::bytes::regex!(r"(?i-u)^(\s*)(add_(?:library|executable))\b");
            let (whole, [margin, name]) = name.captures(&text[first.end..]).ok_or(first)?.extract();
            let prefix = if name[0].is_ascii_uppercase() {
                PREFIX.to_ascii_uppercase()
            } else {
                PREFIX.to_owned()
            };
            let was = [margin, prefix.as_bytes(), name].concat();
            blocks.push(Block {
                span: Span::new(first.start, first.end + whole.len()),
                code: &[],
                was,
            });
            continue;
        }
        let (mut was, mut start) = (Vec::new(), first.end);
        while let Some((line, old)) =
            marks.next_if(|it| it.1.starts_with(WAS.trim_end().as_bytes()))
        {
            was.extend(old.strip_prefix(WAS.as_bytes()).unwrap_or(&old[WAS.len() - 1..]));
            start = line.end;
        }
        let (last, end) =
            marks.next().filter(|_| mark.trim_ascii_end() == BEGIN.as_bytes()).ok_or(first)?;
        let code = &text[start..last.start];
        if end.trim_ascii_end() != format!("{END}{}", checksum(code)).as_bytes() {
            return Err(first);
        }
        let mut span = Span::new(first.start, last.end);
        // A script without a last line break gets none.
        if !end.ends_with(b"\n") && was.is_empty() {
            span.start = text[..first.start].trim_end_with(|it| it == '\n' || it == '\r').len();
        } else if !end.ends_with(b"\n") {
            was.truncate(was.trim_ascii_end().len());
        }
        blocks.push(Block { span, code, was });
    }
    Ok(blocks)
}

/// The edits that give a script back as it was before the first step.
pub(super) fn taking_back<'t>(text: &'t [u8], blocks: &[Block]) -> Splices<'t> {
    let mut splices = Splices::new(text);
    for block in blocks {
        splices.add(Splice::new(block.span, block.was.clone()));
    }
    splices
}

/// The edits that leave the steps' code as the project's own.
pub(super) fn unmarking(text: &[u8]) -> Splices<'_> {
    let mut splices = Splices::new(text);
    for (line, _) in marks(text) {
        splices.add(Splice::new(line, ""));
    }
    splices
}
