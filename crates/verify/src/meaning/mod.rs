//! Commands as they run on this machine, by what they mean.

mod host;
mod nvcc;

pub use cumigrate_options::{
    DEBUG_INFO, Format, HostSettings, Mode, OPTIMIZATION, POSITION_INDEPENDENCE,
};
pub use host::HostLine;
pub use nvcc::NvccLine;
