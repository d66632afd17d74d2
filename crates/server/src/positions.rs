//! Between bytes and the positions of the protocol, which count UTF-16 units.

use cumigrate_syntax::{Span, UTF8_MARK};
use lsp_types::{Position, Range};

pub struct Lines<'text> {
    bytes: &'text [u8],
    starts: Vec<usize>,
}

impl<'text> Lines<'text> {
    /// For a text that the editor has sent. If that has a byte-order mark, the editor counts it.
    pub fn of_buffer(bytes: &'text [u8]) -> Self {
        let ends_line = |at: &usize| match bytes[*at] {
            b'\r' => bytes.get(at + 1) != Some(&b'\n'),
            byte => byte == b'\n',
        };
        let later = (0..bytes.len()).filter(ends_line).map(|at| at + 1);
        Self { bytes, starts: std::iter::once(0).chain(later).collect() }
    }

    /// For a file that the editor has yet to read, and whose byte-order mark it will not show.
    pub fn of_file(bytes: &'text [u8]) -> Self {
        let mut lines = Self::of_buffer(bytes);
        if bytes.starts_with(UTF8_MARK) {
            lines.starts[0] = UTF8_MARK.len();
        }
        lines
    }

    /// Where the line starts; past the last line, the end of the text.
    pub fn start(&self, line: usize) -> usize {
        self.starts.get(line).copied().unwrap_or(self.bytes.len())
    }

    /// Each with its ending.
    pub fn all(&self) -> Vec<&'text [u8]> {
        (0..self.starts.len())
            .map(|line| &self.bytes[self.start(line)..self.start(line + 1)])
            .collect()
    }

    fn content(&self, line: usize) -> &'text [u8] {
        let whole = &self.bytes[self.start(line)..self.start(line + 1)];
        let rest = whole.strip_suffix(b"\n").unwrap_or(whole);
        rest.strip_suffix(b"\r").unwrap_or(rest)
    }

    fn position(&self, offset: usize) -> Position {
        let line = self.starts.partition_point(|&start| start <= offset).saturating_sub(1);
        let content = self.content(line);
        let before = &content[..offset.saturating_sub(self.start(line)).min(content.len())];
        // In a file that is not UTF-8, such as Latin-1, each stray byte is one letter.
        let chunks = before.utf8_chunks();
        let units = chunks.map(|it| it.valid().encode_utf16().count() + it.invalid().len()).sum();
        let narrow = |number: usize| u32::try_from(number).unwrap_or(u32::MAX);
        Position::new(narrow(line), narrow(units))
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    /// In a buffer. A position beyond its line stands for the end of that.
    pub fn offset(&self, position: Position) -> usize {
        let line = position.line as usize;
        let mut left = position.character as usize;
        let content = str::from_utf8(self.content(line)).unwrap_or_default();
        let fits =
            |letter: &char| left.checked_sub(letter.len_utf16()).map(|it| left = it).is_some();
        self.start(line) + content.chars().take_while(fits).map(char::len_utf8).sum::<usize>()
    }

    pub fn span(&self, range: Range) -> Span {
        let start = self.offset(range.start);
        Span::new(start, self.offset(range.end).max(start))
    }
}

/// Where a byte of a text was in an earlier version. `None` from the first edited line to the last.
pub fn offset_before_edits(old: &str, new: &str, offset: usize) -> Option<usize> {
    if old == new {
        return Some(offset);
    }
    let [old_lines, new_lines] = [old, new].map(|text| text.split_inclusive('\n'));
    let length_if_alike = |(one, other): (&str, &str)| (one == other).then_some(one.len());
    let head: usize = old_lines.clone().zip(new_lines.clone()).map_while(length_if_alike).sum();
    let tail: usize = old_lines.rev().zip(new_lines.rev()).map_while(length_if_alike).sum();
    let from_end = new.len().saturating_sub(offset);
    if offset < head {
        Some(offset)
    } else {
        (1..=tail.min(old.len() - head)).contains(&from_end).then(|| old.len() - from_end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_ending_and_letter_is_counted_as_editors_do() {
        let text = "é😀a\r\nb\rc\nd";
        let lines = Lines::of_buffer(text.as_bytes());
        for (letter, line, character) in [('a', 0, 3), ('b', 1, 0), ('c', 2, 0), ('d', 3, 0)] {
            let (offset, position) = (text.find(letter).unwrap(), Position::new(line, character));
            assert_eq!((lines.position(offset), lines.offset(position)), (position, offset));
        }
        assert_eq!(lines.position(text.find('\n').unwrap()), Position::new(0, 4));
        assert_eq!(lines.offset(Position::new(0, 2)), "é".len());
        assert_eq!(lines.offset(Position::new(0, 99)), text.find('\r').unwrap());
        assert_eq!(lines.offset(Position::new(99, 0)), text.len());
    }

    #[test]
    fn a_byte_is_followed_back_unless_its_line_was_edited() {
        let before = |new: &str, letter| offset_before_edits("a\nb\nc\n", new, new.find(letter)?);
        assert_eq!(['a', 'b', 'c'].map(|it| before("a\né b\nc\n", it)), [Some(0), None, Some(4)]);
        assert_eq!(['x', 'a'].map(|it| before("x\na\nb\nc\n", it)), [None, Some(0)]);
        assert_eq!(before("c\n", 'c'), Some(4));
        assert_eq!(offset_before_edits("a\n", "a\na\n", 2), None);
    }

    #[test]
    fn a_file_has_no_mark_and_may_be_latin_1() {
        let bytes = b"\xEF\xBB\xBF\xE9a";
        assert_eq!(Lines::of_file(bytes).position(0), Position::new(0, 0));
        assert_eq!(Lines::of_file(bytes).position(4), Position::new(0, 1));
        assert_eq!(Lines::of_buffer(bytes).position(4), Position::new(0, 2));
    }
}
