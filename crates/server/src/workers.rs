//! The threads that read projects. Each kind of work has its own, so that none waits for another.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::{io, thread};

use crossbeam_channel::{Sender, unbounded};
use cumigrate_workspace::analysis::ANALYSIS_STACK_BYTES;

use crate::snapshot::Snapshot;

/// A job's result, with the texts that it holds for.
pub struct Done<Label, Output> {
    pub snapshot: Arc<Snapshot>,
    pub label: Label,
    /// `None` if the texts changed first, or cumigrate itself failed.
    pub output: Option<Output>,
}

pub struct Worker<Label, Input>(Sender<(Arc<Snapshot>, Label, Input)>);

impl<Label: Send + 'static, Input: Send + 'static> Worker<Label, Input> {
    /// `work` may keep something in its first argument for as long as the snapshot is the same.
    pub fn start<Kept: Default + 'static, Output: Send + 'static>(
        results: Sender<Done<Label, Output>>,
        work: fn(&mut Kept, &Snapshot, Input) -> Output,
    ) -> io::Result<Self> {
        let (sender, jobs) = unbounded::<(Arc<Snapshot>, Label, Input)>();
        thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES).spawn(move || {
            let (mut kept, mut last) = (Kept::default(), None);
            for (snapshot, label, input) in jobs {
                if !last.replace(snapshot.clone()).is_some_and(|it| Arc::ptr_eq(&it, &snapshot)) {
                    kept = Kept::default();
                }
                let run = || catch_unwind(AssertUnwindSafe(|| work(&mut kept, &snapshot, input)));
                let output = (!snapshot.unsaved.is_outdated()).then(run).and_then(Result::ok);
                let _ = results.send(Done { snapshot, label, output });
            }
        })?;
        Ok(Self(sender))
    }

    pub fn give(&self, snapshot: Arc<Snapshot>, label: Label, input: Input) {
        let _ = self.0.send((snapshot, label, input));
    }
}
