//! Chooses the cache that host compilers go through.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::report::Level;
use crate::request::{Request, value_of};

const LAUNCHER: &str = "CMAKE_CXX_COMPILER_LAUNCHER";

/// The launcher that the user named as CMake would take it, or else ccache.
pub fn choose(request: &Request) -> Option<PathBuf> {
    let named = value_of(&request.settings, LAUNCHER).map(Into::into).or(env::var_os(LAUNCHER));
    let Some(named) = named else {
        // With a shared cache `__FILE__` is a relative path, which tests may stumble over.
        return which::which("ccache").ok().filter(|_| request.level == Level::Build);
    };
    let launcher = which::which(named).ok()?;
    if launcher.file_stem().is_some_and(|name| name == "sccache") {
        // Started by a build, its server would keep the scratch folder for temporary files, and
        // fail once that is gone. This call fails if a server runs already.
        let mut start = Command::new(&launcher);
        let _ = start.arg("--start-server").stdout(Stdio::null()).stderr(Stdio::null()).status();
    }
    Some(launcher)
}
