//! The cleaner forms that passes offer in place of their literal ones.
//!
//! A pass does not know whether such a form gives the same build. The [search](crate::search) has
//! the model of the build find that out.

use std::cell::RefCell;
use std::collections::BTreeSet;

use cumigrate_model::Site;

/// In the order in which they are tried. Flags are those of a build type, or for `None` of all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Candidate {
    /// One list of architectures, set before the language so that builders can replace it.
    DefaultArchitectures,
    /// The architectures leave the flags, each where it was written.
    NamedArchitectures,
    /// One list that is set after the language, whose test of nvcc some of them would fail.
    FixedArchitectures,
    /// Each write of nvcc's flags gives them to nvcc itself.
    FlagsInPlace(Option<String>),
    /// Each write of the C++ flags is repeated for nvcc's host compiler.
    HostFlagsBeside(Option<String>),
    /// Each `-std` among the C++ flags is repeated as the CUDA standard.
    DialectBeside,
    /// All reads of one of FindCUDA's results use the new names, so that it need not be defined.
    ResultInPlace(String),
    /// One line puts the toolkit's headers before a bundled copy, for all targets below it.
    ToolkitFirstForAll,
    /// Only the policies that matter are kept old.
    SinglePolicies,
    WithoutEmptyListGuard,
    WithoutHostLevel,
    WithoutDialect(Site),
    WithoutCxxLinker(Site),
    WithoutRuntime(Site),
    WithoutToolkitFolder(Site),
}

impl Candidate {
    /// Whether it changes the folders or links that a script can read back from a target.
    pub fn changes_properties(&self) -> bool {
        matches!(
            self,
            Self::ToolkitFirstForAll | Self::WithoutRuntime(_) | Self::WithoutToolkitFolder(_)
        )
    }
}

/// What one attempt takes, and what its passes have offered.
#[derive(Default)]
pub(crate) struct Choices {
    pub taken: BTreeSet<Candidate>,
    pub offered: RefCell<BTreeSet<Candidate>>,
    /// Whether lines that only keep an accident of FindCUDA's are left out.
    pub drops_accidents: bool,
}

impl Choices {
    /// Offers a candidate, and says whether to write it.
    pub fn offer(&self, candidate: Candidate) -> bool {
        let is_taken = self.taken.contains(&candidate);
        self.offered.borrow_mut().insert(candidate);
        is_taken
    }
}
