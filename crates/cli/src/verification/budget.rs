//! Shares one number of jobs among verifications that run side by side.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::sync::mpsc;
use std::thread;

use itertools::Itertools;

/// Runs `work` for each index of `weights` with some of the `jobs`, and hands each result to
/// `done` on the calling thread.
///
/// A build cannot take on more jobs once it runs. So the heaviest start first, each with its share
/// of what is free, and the light ones fill the gaps at the end.
pub fn share<R: Send>(
    jobs: NonZeroUsize,
    weights: &[usize],
    work: impl Fn(usize, NonZeroUsize) -> R + Sync,
    mut done: impl FnMut(usize, thread::Result<R>),
) {
    let mut waiting = (0..weights.len()).sorted_by_key(|&index| Reverse(weights[index])).peekable();
    let (mut free, mut waiting_weight) = (jobs.get(), weights.iter().sum::<usize>());
    let (sender, results) = mpsc::channel();
    thread::scope(|scope| {
        loop {
            while let Some(index) = waiting.next_if(|_| free > 0) {
                let fair = free.saturating_mul(weights[index]) / waiting_weight.max(1);
                let share = NonZeroUsize::new(fair).unwrap_or(NonZeroUsize::MIN);
                free -= share.get();
                waiting_weight -= weights[index];
                let (sender, work) = (sender.clone(), std::panic::AssertUnwindSafe(&work));
                scope.spawn(move || {
                    let result = std::panic::catch_unwind(move || (*work)(index, share));
                    sender.send((index, share, result))
                });
            }
            if free == jobs.get() {
                return;
            }
            let (index, share, result) = results.recv().expect("a sender is held here");
            free += share.get();
            done(index, result);
        }
    });
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    fn shares(jobs: usize, weights: &[usize]) -> Vec<usize> {
        let mut shares = vec![0; weights.len()];
        let in_use = AtomicUsize::new(0);
        let work = |_, share: NonZeroUsize| {
            assert!(in_use.fetch_add(share.get(), Ordering::SeqCst) + share.get() <= jobs);
            thread::yield_now();
            in_use.fetch_sub(share.get(), Ordering::SeqCst);
            share.get()
        };
        share(jobs.try_into().unwrap(), weights, work, |index, got| shares[index] = got.unwrap());
        shares
    }

    #[test]
    fn jobs_go_by_weight_and_never_past_the_budget() {
        assert_eq!(shares(8, &[5]), [8]);
        assert_eq!(shares(8, &[10, 60, 10]), [1, 6, 1]);
        assert_eq!(shares(3, &[1; 50]), [1; 50]);
    }

    #[test]
    fn tasks_run_side_by_side_and_a_panic_stops_only_its_own() {
        let (both, mut finished) = (Barrier::new(2), [false; 2]);
        let work = |index, _| {
            both.wait();
            assert_eq!(index, 1);
        };
        share(2.try_into().unwrap(), &[1, 1], work, |index, got| finished[index] = got.is_ok());
        assert_eq!(finished, [false, true]);
    }
}
