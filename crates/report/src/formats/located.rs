//! Findings as a code host wants them: placed from the top of the repository, and recognisable
//! from one commit to the next.

use std::collections::HashMap;
use std::path::Path;

use cumigrate_model::normalize;
use cumigrate_workspace::disk::checkout_around;
use cumigrate_workspace::paths;
use sha2::{Digest, Sha256};

use crate::record::{FindingRecord, RunRecord};

pub struct Checkout<'run> {
    working_folder: &'run Path,
    top: &'run Path,
}

impl<'run> Checkout<'run> {
    /// Without git, the current folder stands in for the top.
    pub fn around(working_folder: &'run Path) -> Self {
        Self { working_folder, top: checkout_around(working_folder).unwrap_or(working_folder) }
    }

    /// From a path of the report to one that starts at the top.
    pub fn path(&self, path: &str) -> String {
        paths::relative(&normalize(&self.working_folder.join(path)), self.top)
    }
}

pub struct Located<'run> {
    pub finding: &'run FindingRecord,
    pub path: String,
    /// Unique in the run, and the same after lines have moved.
    pub fingerprint: String,
}

pub fn locate<'run>(run: &'run RunRecord, checkout: &Checkout) -> Vec<Located<'run>> {
    let mut repeats = HashMap::<String, usize>::new();
    let located = run.findings().into_iter().map(|finding| {
        let path = checkout.path(&finding.path);
        let key = format!("{path}\0{}\0{}", finding.rule, finding.code);
        let nth = *repeats.entry(key.clone()).and_modify(|nth| *nth += 1).or_default();
        let digest = Sha256::digest(format!("{key}\0{nth}"));
        let fingerprint = hex::encode(&digest[..16]);
        Located { finding, path, fingerprint }
    });
    located.collect()
}
