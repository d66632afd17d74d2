//! What the walk could not follow, so that nobody takes its result for the whole truth.

use std::path::PathBuf;

use crate::places::StepId;
use crate::values::condition::Condition;

/// One step that may do more, or something else, than the model shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unseen {
    pub step: StepId,
    /// The configurations that this concerns. They include those of code that the walk only
    /// opened: see [`crate::Logic::reachable`].
    pub when: Condition,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A command that is neither CMake's, FindCUDA's nor the project's.
    Command,
    /// Code of the project's own that was not run: deep recursion, a find module that was passed
    /// over, or what `cmake_language` evaluates.
    SkippedCall,
    /// The path of a script or folder is only known at configure time.
    ComputedPath,
    /// The script or folder is not there: it is not checked out, generated, or another package's.
    Absent(PathBuf),
    /// An included module that is neither CMake's nor the project's.
    Module,
    /// The name of the variable that is written is only known at configure time.
    ComputedName,
    /// The list that the model keeps may differ in its order, or in which elements remain.
    InexactList,
    /// A loop was walked once for an unknown number of rounds.
    Rounds,
    /// The result of a `list` or `string` operation is a [`crate::Symbol::Computed`].
    Operation,
}

impl Cause {
    /// Whether commands may run that are not among the steps. The other causes only blur values.
    pub fn hides_commands(&self) -> bool {
        matches!(
            self,
            Self::Command | Self::SkippedCall | Self::ComputedPath | Self::Absent(_) | Self::Module
        )
    }
}
