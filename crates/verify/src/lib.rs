//! Compares two builds of a CUDA project with real CMake and nvcc.
//!
//! [`verify`] copies both sides to a scratch folder and configures them (`cmake`). It reads the
//! commands that each would run (`plan`), reduces them to what they mean (`meaning`) and compares
//! those (`compare`). On request it builds both (`binaries`) and runs their tests (`testing`).

mod binaries;
mod choices;
mod cmake;
mod compare;
mod cures;
mod edits;
mod error;
mod files;
mod findings;
mod listing;
mod meaning;
mod noise;
mod origins;
mod plan;
mod process;
mod report;
mod request;
mod scratch;
mod scripts;
mod session;
mod stand_ins;
mod testing;
mod tools;
mod trial;
mod verdict;

pub use error::{Error, Result};
#[doc(hidden)]
pub use listing::Listing;
pub use report::{
    Aspect, Comparison, Counts, Coverage, Difference, Failure, Intended, Lines, Place, Report,
    Side, Step, Verdict, Versions,
};
pub use request::{
    Extras, FindSwitches, FindVariants, Level, Progress, Request, Sides, Tree, Variant, Variants,
};
pub use scratch::Extent;
pub use session::{verify, verify_with};
pub use tools::describe_machine;
