//! Reduces a command to what it means, so that two spellings of one thing compare equal.

mod architectures;
mod host;
mod link;
mod nvcc;

use std::path::Path;

use crate::files;

pub use host::{DEBUG_INFO, HostLine, HostSettings, OPTIMIZATION, POSITION_INDEPENDENCE};
pub use link::LinkSettings;
pub use nvcc::{Format, Mode, NvccLine};

/// Names a compiler installation, whether it is called as `cc`, `g++` or through a link.
pub fn compiler_identity(program: &str) -> String {
    let path = Path::new(program);
    let path = if path.is_dir() { path.join("gcc") } else { path.to_owned() };
    let real = files::real(&which::which(&path).unwrap_or(path));
    let name = files::name(&real).replace("clang++", "clang").replace("g++", "gcc");
    real.with_file_name(name.replace("c++", "cc")).display().to_string()
}

fn listed(list: &[String], word: &str) -> bool {
    list.iter().any(|item| item == word)
}

#[cfg(test)]
fn invocation(line: &str) -> crate::plan::Invocation {
    crate::plan::Invocation { folder: "/build".into(), words: shlex::split(line).unwrap() }
}
