//! Unified diffs that `git apply` takes, exact to the byte.

use std::io;
use std::ops::Range;
use std::path::Path;

use codespan_reporting::term::termcolor::{Color, ColorSpec, NoColor, WriteColor};
use cumigrate_migrate::FileChange;
use similar::{Algorithm, DiffOp, DiffTag};

use crate::terminal::paint;

const CONTEXT_LINES: usize = 3;

/// Writes the changes with their paths relative to `base`.
pub fn write<'change>(
    out: &mut impl WriteColor,
    changes: impl IntoIterator<Item = &'change FileChange>,
    base: &Path,
) -> io::Result<()> {
    changes.into_iter().try_for_each(|change| FileDiff::new(change).write(out, base))
}

pub fn plain<'change>(
    changes: impl IntoIterator<Item = &'change FileChange>,
    base: &Path,
) -> io::Result<Vec<u8>> {
    let mut patch = NoColor::new(Vec::new());
    write(&mut patch, changes, base)?;
    Ok(patch.into_inner())
}

/// One file's change, line by line.
pub struct FileDiff<'change> {
    path: &'change Path,
    before: Vec<&'change [u8]>,
    after: Vec<&'change [u8]>,
    steps: Vec<DiffOp>,
}

impl<'change> FileDiff<'change> {
    pub fn new(change: &'change FileChange) -> Self {
        // similar's own splitting also ends a line at a lone carriage return, which git does not.
        let lines =
            |bytes: &'change [u8]| bytes.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>();
        let (before, after) = (lines(&change.before), lines(&change.after));
        let steps = similar::capture_diff_slices(Algorithm::Patience, &before, &after);
        Self { path: &change.path, before, after, steps }
    }

    /// How many lines are added, and how many removed.
    pub fn size(&self) -> (usize, usize) {
        let edits = self.steps.iter().filter(|step| step.tag() != DiffTag::Equal);
        edits.fold((0, 0), |(added, removed), step| {
            (added + step.new_range().len(), removed + step.old_range().len())
        })
    }

    fn write(&self, out: &mut impl WriteColor, base: &Path) -> io::Result<()> {
        let path = self.path.strip_prefix(base).unwrap_or(self.path);
        for (mark, side) in [("--- ", "a"), ("+++ ", "b")] {
            let header = [mark.as_bytes(), &file_name(side, path)].concat();
            paint(out, ColorSpec::new().set_bold(true), &header)?;
            out.write_all(b"\n")?;
        }
        let (mut old_line, mut new_line) = (0, 0);
        for hunk in similar::group_diff_ops(self.steps.clone(), CONTEXT_LINES) {
            // Between hunks both sides skip the same lines.
            let skipped = hunk[0].old_range().start - old_line;
            let length = |side: fn(&DiffOp) -> Range<usize>| {
                hunk.iter().map(|step| side(step).len()).sum::<usize>()
            };
            let old = old_line + skipped..old_line + skipped + length(DiffOp::old_range);
            let new = new_line + skipped..new_line + skipped + length(DiffOp::new_range);
            (old_line, new_line) = (old.end, new.end);
            let header = format!("@@ -{} +{} @@", line_range(old), line_range(new));
            paint(out, ColorSpec::new().set_fg(Some(Color::Cyan)), header.as_bytes())?;
            out.write_all(b"\n")?;
            for step in &hunk {
                self.write_step(out, step)?;
            }
        }
        Ok(())
    }

    fn write_step(&self, out: &mut impl WriteColor, step: &DiffOp) -> io::Result<()> {
        let old = &self.before[step.old_range()];
        if step.tag() == DiffTag::Equal {
            return write_lines(out, b" ", None, old);
        }
        write_lines(out, b"-", Some(Color::Red), old)?;
        write_lines(out, b"+", Some(Color::Green), &self.after[step.new_range()])
    }
}

fn write_lines(
    out: &mut impl WriteColor,
    mark: &[u8],
    color: Option<Color>,
    lines: &[&[u8]],
) -> io::Result<()> {
    for line in lines {
        let text = line.strip_suffix(b"\n");
        paint(out, ColorSpec::new().set_fg(color), &[mark, text.unwrap_or(line)].concat())?;
        out.write_all(b"\n")?;
        if text.is_none() {
            out.write_all(b"\\ No newline at end of file\n")?;
        }
    }
    Ok(())
}

/// An empty range names the line before it.
fn line_range(lines: Range<usize>) -> String {
    format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
}

/// Spells a name as git does: a tab ends one with spaces, and quotes hold one with odder bytes.
fn file_name(side: &str, path: &Path) -> Vec<u8> {
    let mut name = side.as_bytes().to_vec();
    for part in path {
        name.push(b'/');
        name.extend(part.as_encoded_bytes());
    }
    let is_odd = |byte: u8| byte.is_ascii_control() || matches!(byte, b'"' | b'\\');
    if name.iter().copied().any(is_odd) {
        let escape = |byte| {
            if is_odd(byte) { format!("\\{byte:03o}").into_bytes() } else { vec![byte] }
        };
        return [vec![b'"'], name.into_iter().flat_map(escape).collect(), vec![b'"']].concat();
    }
    if name.contains(&b' ') {
        name.push(b'\t');
    }
    name
}
