//! Shows on stderr what each side is doing.

mod overview;

use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use cumigrate_verify::{Progress, Side, Step};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::terminal::{printable, say};
pub use overview::{Overview, Tally};

const SPINNER: &str = "{spinner} {prefix:6} {wide_msg} {elapsed}";
const BAR: &str = "{spinner} {prefix:6} {msg} {wide_bar} {percent:>3}% {elapsed}";

/// A line that moves for each side on a terminal, and a plain line for each step elsewhere.
pub struct Display {
    terminal: Option<MultiProgress>,
    bars: Mutex<[Option<ProgressBar>; 2]>,
}

impl Default for Display {
    fn default() -> Self {
        Self {
            terminal: io::stderr().is_terminal().then(MultiProgress::new),
            bars: Mutex::default(),
        }
    }
}

impl Display {
    fn with_bar(&self, side: Side, action: impl FnOnce(&mut Option<ProgressBar>)) {
        let mut bars = self.bars.lock().unwrap_or_else(PoisonError::into_inner);
        action(&mut bars[usize::from(side == Side::After)]);
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a valid template")
}

impl Progress for Display {
    fn started(&self, side: Side, step: Step, configuration: &str) {
        let Some(terminal) = &self.terminal else {
            return say(&format!("{} {} ({configuration})", step.name(), side.name()));
        };
        let bar = terminal.add(ProgressBar::new_spinner().with_style(style(SPINNER)));
        bar.set_prefix(side.name());
        bar.set_message(printable(&format!("{} ({configuration})", step.name())));
        bar.enable_steady_tick(Duration::from_millis(100));
        self.with_bar(side, |slot| *slot = Some(bar));
    }

    fn advanced(&self, side: Side, done: u64, total: u64) {
        self.with_bar(side, |slot| {
            if let Some(bar) = slot {
                bar.set_style(style(BAR));
                bar.set_length(total);
                bar.set_position(done);
            }
        });
    }

    fn finished(&self, side: Side) {
        self.with_bar(side, |slot| {
            if let Some(bar) = slot.take() {
                bar.finish_and_clear();
            }
        });
    }
}
