//! Compares two builds of a CUDA project with real CMake and nvcc.
//!
//! [`verify`] copies both sides to a scratch folder and configures them (`cmake`). It reads the
//! commands that each would run (`plan`), reduces them to what they mean (`meaning`) and compares
//! those (`compare`). On request it builds both (`binaries`) and runs their tests (`testing`).

mod binaries;
mod cmake;
mod compare;
mod edits;
mod error;
mod failures;
mod files;
mod judgement;
mod listing;
mod meaning;
mod plan;
mod process;
mod progress;
mod report;
mod request;
mod scratch;
mod scripts;
mod session;
mod shell;
mod stand_ins;
mod testing;
mod tools;
mod trace;

pub use error::{Error, Result};
pub use judgement::acceptance::Acceptance;
#[doc(hidden)]
pub use listing::Listing;
pub use progress::Progress;
pub use report::{
    Aspect, Comparison, Counts, Coverage, Difference, Failure, Intended, Level, Lines, Place,
    Report, Side, Step, Verdict, Versions,
};
pub use request::{Extras, FindSwitches, FindVariants, Request, Sides, Tree, Variant, Variants};
pub use scratch::Extent;
pub use session::{verify, verify_with};
pub use tools::describe_machine;
#[doc(hidden)]
pub use trace::{Effect, Sighting, Trace, trace};
