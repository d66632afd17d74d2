//! Lets a verification end its builds and clean up on Ctrl-C.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::{Result, anyhow};
use cumigrate_report::exit;
use cumigrate_report::terminal::say;

static VERIFICATIONS: AtomicUsize = AtomicUsize::new(0);

/// A handler cannot be removed again, so between verifications it ends the program itself.
static FLAG: LazyLock<Result<Arc<AtomicBool>, ctrlc::Error>> = LazyLock::new(|| {
    let flag = Arc::new(AtomicBool::new(false));
    let raised = Arc::clone(&flag);
    ctrlc::set_handler(move || {
        raised.store(true, Ordering::SeqCst);
        if VERIFICATIONS.load(Ordering::SeqCst) == 0 {
            leave();
        }
    })?;
    Ok(flag)
});

/// While one exists, a signal only raises the flag. The last one to go ends the program.
pub struct Guard(Arc<AtomicBool>);

impl Guard {
    pub fn new() -> Result<Self> {
        let flag = FLAG.as_ref().map_err(|cause| anyhow!("cannot listen for Ctrl-C: {cause}"))?;
        VERIFICATIONS.fetch_add(1, Ordering::SeqCst);
        Ok(Self(Arc::clone(flag)))
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    pub fn flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.0)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if VERIFICATIONS.fetch_sub(1, Ordering::SeqCst) == 1 && self.is_raised() {
            leave();
        }
    }
}

fn leave() -> ! {
    say("Interrupted.");
    std::process::exit(exit::INTERRUPTED.into())
}
