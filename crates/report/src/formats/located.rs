//! Findings as a code host wants them: placed from the top of the repository, and recognisable
//! from one commit to the next.

use std::collections::HashMap;

use anyhow::anyhow;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::checkouts::{Checkouts, HostedFile};
use crate::record::{FindingRecord, RunRecord};
use crate::terminal;

pub struct Located<'run> {
    pub finding: &'run FindingRecord,
    pub file: HostedFile,
    /// Unique in the run, and the same after lines have moved.
    pub fingerprint: String,
}

pub fn locate<'run>(run: &'run RunRecord, checkouts: &Checkouts) -> Vec<Located<'run>> {
    let mut repeats = HashMap::<String, usize>::new();
    let located = run.findings().into_iter().map(|finding| {
        let file = checkouts.file(&finding.path);
        let key = format!("{}\0{}\0{}", file.full_path(), finding.rule, finding.code);
        let nth = *repeats.entry(key.clone()).and_modify(|nth| *nth += 1).or_default();
        let digest = Sha256::digest(format!("{key}\0{nth}"));
        let fingerprint = hex::encode(&digest[..16]);
        Located { finding, file, fingerprint }
    });
    let located = located.collect_vec();
    let number = located.iter().map(|it| &it.file.checkout).unique().count();
    if number > 1 {
        terminal::warn(&anyhow!(
            "the findings lie in {number} checkouts, and a code host takes every path as one of \
             a single repository; run cumigrate once for each checkout"
        ));
    }
    located
}
