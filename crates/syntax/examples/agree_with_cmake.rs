//! Holds the parser against the `cmake` on PATH, on every CMake file below a folder:
//!
//!     cargo run --release -p cumigrate-syntax --example agree_with_cmake -- FOLDER
//!
//! Each file must print back byte for byte, and have errors exactly if CMake rejects it.

#![allow(clippy::print_stdout)]

use std::error::Error;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs, io};

use walkdir::WalkDir;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let folder = env::args_os().nth(1).ok_or("name a folder of CMake files")?;
    let scratch = tempfile::tempdir()?;
    let (mut files, mut rejected, mut faults) = (0, 0, 0);
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if !is_cmake_file(&path) {
            continue;
        }
        let source = fs::read(&path)?;
        let script = cumigrate_syntax::parse(&source);
        for argument in script.commands.iter().flat_map(|command| &command.arguments) {
            std::hint::black_box(argument.segments(&source));
        }
        let accepted = cmake_accepts(&source, scratch.path())?;
        files += 1;
        rejected += usize::from(!accepted);
        if script.print(&source) != source {
            faults += 1;
            println!("{}: does not print back", path.display());
        }
        if script.errors.is_empty() != accepted {
            faults += 1;
            let verdict = if accepted { "accepts" } else { "rejects" };
            println!("{}: only CMake {verdict} it; {:?}", path.display(), script.errors);
        }
    }
    println!("{files} files, {rejected} rejected by CMake, {faults} faults");
    Ok(ExitCode::from(u8::from(files == 0 || faults > 0)))
}

fn is_cmake_file(path: &Path) -> bool {
    let is_script = path.extension().is_some_and(|extension| extension == "cmake");
    (is_script || path.ends_with("CMakeLists.txt")) && path.is_file()
}

/// CMake parses a whole file before it runs any of it, so a leading `return()` gets the verdict
/// and runs nothing.
fn cmake_accepts(source: &[u8], scratch: &Path) -> io::Result<bool> {
    let marks: [&[u8]; 4] = [b"\xEF\xBB\xBF", b"\0\0\xFE\xFF", b"\xFF\xFE", b"\xFE\xFF"];
    let mark = marks.into_iter().find(|mark| source.starts_with(mark));
    let (mark, rest) = source.split_at(mark.map_or(0, <[u8]>::len));
    let copy = scratch.join("script.cmake");
    fs::write(&copy, [mark, b"return()\n", rest].concat())?;
    Ok(Command::new("cmake").arg("-P").arg(copy).output()?.status.success())
}
