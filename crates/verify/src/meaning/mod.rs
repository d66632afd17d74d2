//! Reduces a command to what it means, so that two spellings of one thing compare equal.

mod architectures;
mod host;
mod link;
mod nvcc;

pub use host::{DEBUG_INFO, HostLine, HostSettings, OPTIMIZATION, POSITION_INDEPENDENCE};
pub use link::{LinkSettings, run_path};
pub use nvcc::{Format, Mode, NvccLine};

fn listed(list: &[String], word: &str) -> bool {
    list.iter().any(|item| item == word)
}

#[cfg(test)]
fn invocation(line: &str) -> crate::plan::Invocation {
    crate::plan::Invocation { folder: "/build".into(), words: shlex::split(line).unwrap() }
}
