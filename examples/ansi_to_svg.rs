//! Draws coloured terminal output as SVG, for `scripts/picture`.

use std::io::{self, Write};

fn main() -> io::Result<()> {
    let text = io::read_to_string(io::stdin())?;
    // The dark red and green are hard to read on black.
    let mut palette = anstyle_svg::WIN10_CONSOLE;
    palette.0.copy_within(9..11, 1);
    let terminal = anstyle_svg::Term::new().palette(palette);
    io::stdout().write_all(terminal.render_svg(&text).as_bytes())
}
