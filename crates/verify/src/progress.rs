//! How a caller follows a verification.

use crate::listing::Listing;
use crate::report::{Comparison, Side, Step};

/// Hears of each step as it runs. Both sides may call at once.
pub trait Progress: Sync {
    fn started(&self, side: Side, step: Step, configuration: &str);
    fn advanced(&self, side: Side, done: u64, total: u64);
    fn finished(&self, side: Side);

    #[doc(hidden)]
    fn configured(
        &self,
        _side: Side,
        _configuration: &Comparison,
        _commands: &dyn Fn() -> Listing,
    ) {
    }
}
