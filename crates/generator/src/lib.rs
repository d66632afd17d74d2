//! Makes up valid FindCUDA projects, has real CMake judge their migrations, and shrinks those that
//! fail.
//!
//! ```
//! let project = cumigrate_generator::generate(7);
//! assert!(project.files()["CMakeLists.txt"].contains("CUDA"));
//! ```

mod author;
mod judge;
mod project;
mod render;
mod shrink;

pub use author::generate;
pub use judge::{Judge, Judgement, Outcome, Symptom};
pub use project::Project;
pub use shrink::shrink;
