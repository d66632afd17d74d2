//! The likeliest cure for each kind of difference.

use crate::report::Aspect;

impl Aspect {
    /// The likeliest cure for a difference of this kind.
    pub fn cure(self) -> &'static str {
        match self {
            Self::Artifact | Self::BuiltFile => {
                "give the target its old name, type and output folder, under its old conditions"
            }
            Self::Compilation => {
                "check that the language is enabled wherever FindCUDA was found, and that the source has its old LANGUAGE and target"
            }
            Self::Compiler => {
                "choose the old nvcc with CMAKE_CUDA_COMPILER; for a link, set LINKER_LANGUAGE"
            }
            Self::HostCompiler | Self::Object => {
                "name the old compiler in CUDAHOSTCXX, or in CMAKE_CUDA_HOST_COMPILER before the language is enabled"
            }
            Self::Architecture => {
                "list the old ones in CMAKE_CUDA_ARCHITECTURES before the target is made; `80` is `80-real` and `80-virtual` together"
            }
            Self::NvccOption => {
                "give the option to the target's CUDA sources; CMAKE_CUDA_FLAGS counts as the folder leaves it, not as it was at the target"
            }
            Self::Dialect => "set CMAKE_CUDA_STANDARD to the dialect that nvcc had",
            Self::Macro | Self::HostOption => {
                "give the source its old options; nvcc needs -Xcompiler for those from CMAKE_CXX_FLAGS, and $<COMPILE_LANGUAGE:C,CXX> keeps others from it"
            }
            Self::IncludeFolder | Self::Header => {
                "give the target its old include folders in their old order; a CUDA:: target makes the toolkit's a system folder, which comes last"
            }
            Self::DeviceLink => {
                "set CUDA_SEPARABLE_COMPILATION, and for a static library CUDA_RESOLVE_DEVICE_SYMBOLS"
            }
            Self::Library | Self::NeededLibrary => {
                "link the old libraries in their old order, and choose the runtime with CUDA_RUNTIME_LIBRARY"
            }
            Self::LinkOption => {
                "set LINKER_LANGUAGE to CXX, so that the target gets the settings for C++ links"
            }
            Self::CustomCommand | Self::TestCommand | Self::InstallRule | Self::InstalledFile => {
                "look for a FindCUDA variable that this command, or an `if` around it, still reads"
            }
            Self::SourceText | Self::GeneratedFile => {
                "look for a FindCUDA variable in the file's template, or in an `if` around what fills it; verify edits to sources on their own"
            }
            Self::DeviceFile => "copy the file from $<TARGET_OBJECTS> to its old path",
            Self::DeviceCode | Self::DeviceData | Self::ExportedSymbol | Self::Test => {
                "mend the other differences first; if there are none, look for a file or variable of the environment that only one build reads"
            }
            Self::BuildOrder => {
                "repeat the add_dependencies() or DEPENDS for the new target; an object library needs those of the target that takes its objects"
            }
            Self::BuildGoal => "give the target its old name, and its old ALL or EXCLUDE_FROM_ALL",
            Self::Package => {
                "keep each PUBLIC, PRIVATE and INTERFACE, and call find_dependency(CUDAToolkit) exactly where an export names a CUDA:: target"
            }
            Self::CacheEntry => "keep the option() or set(… CACHE …) with its old default",
            Self::FirstConfigure => {
                "set the variable before it is read, and before the language is enabled if that reads it"
            }
        }
    }
}
