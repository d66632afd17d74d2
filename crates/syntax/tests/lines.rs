//! The line boundaries that editors of a script rely on.

use cumigrate_syntax::lines::{indentation, newline, start_with_comments, whole_lines};
use cumigrate_syntax::parse;

/// The text from the comments that belong to the command `marked` on.
fn with_comments(source: &str) -> &str {
    let (bytes, offset) = (source.as_bytes(), source.find("marked").unwrap());
    &source[start_with_comments(bytes, &parse(bytes), offset)..]
}

#[test]
fn only_whole_comment_lines_directly_above_belong_to_a_command() {
    assert_eq!(with_comments("# a\n\n# b\n # c\nmarked() # d\n"), "# b\n # c\nmarked() # d\n");
    assert_eq!(with_comments("other() # a\nmarked()\n# b\n"), "marked()\n# b\n");
    assert_eq!(with_comments("#[[a\nb]]\r\nmarked()"), "#[[a\nb]]\r\nmarked()");
}

#[test]
fn the_first_line_starts_behind_the_byte_order_mark() {
    let source = "\u{feff}\t first()\r\nsecond()\n";
    let (bytes, span) = (source.as_bytes(), parse(source.as_bytes()).commands[0].span);
    assert_eq!(&source[whole_lines(bytes, span).range()], "\t first()\r\n");
    assert_eq!(indentation(bytes, span.start), "\t ");
    assert_eq!(newline(bytes), "\r\n");
}
