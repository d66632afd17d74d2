//! The settings that switch over the options which guard CUDA code.

use anyhow::Result;
use cumigrate_model::Project;
use cumigrate_verify::FindSwitches;

use crate::ANALYSIS_STACK_BYTES;
use crate::disk::{LISTS_FILE, Repository};

pub fn as_settings(switches: &[(String, String)]) -> Vec<String> {
    switches.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

/// For a project that someone else migrated: those that a migration of our own would try.
pub fn finder() -> Result<FindSwitches> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1);
    let pool = pool.stack_size(ANALYSIS_STACK_BYTES).build()?;
    Ok(Box::new(move |tree, folder| {
        pool.install(|| {
            let repository = Repository::around(folder, &[tree.to_owned()]);
            let project = Project::load(&repository, &folder.join(LISTS_FILE));
            as_settings(&cumigrate_migrate::switches(&project, &repository))
        })
    }))
}
