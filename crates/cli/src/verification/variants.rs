//! Has the model choose the configurations that the verifier tries.

use std::path::Path;

use cumigrate_model::{Configurations, Place, Project, ProjectVersion};
use cumigrate_verify::{Lines, Side, Sides, Variants};
use cumigrate_workspace::analysis::ANALYSIS_STACK_BYTES;
use cumigrate_workspace::disk::{LISTS_FILE, Repository};

/// `project` is relative to both trees, and `given` are the user's settings.
pub fn find(trees: Sides<&Path>, project: &Path, edited: &[Lines], given: &[String]) -> Variants {
    let choose = || {
        let sides =
            [(Side::Before, trees.before), (Side::After, trees.after)].map(|(side, top)| {
                let repository = Repository::at(top);
                let entry = cumigrate_model::normalize(&top.join(project).join(LISTS_FILE));
                (side, Project::load(&repository, &entry), repository)
            });
        let tests = sides.each_ref().map(|(side, project, repository)| {
            let spans = edited.iter().filter(|lines| lines.side == *side).filter_map(|lines| {
                let path = repository.top.join(&lines.path);
                let file = project.file_ids().find(|&file| project[file].path == path)?;
                let lengths =
                    project[file].bytes.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::len);
                let start_of = |line: usize| lengths.clone().take(line - 1).sum::<usize>();
                Some((file, start_of(lines.first)..start_of(lines.last + 1)))
            });
            let spans: Vec<_> = spans.collect();
            move |place: Place| {
                spans
                    .iter()
                    .any(|(file, span)| *file == place.file && span.contains(&place.span.start))
            }
        });
        let versions = sides
            .iter()
            .zip(&tests)
            .map(|((_, project, tree), is_edited)| ProjectVersion { project, tree, is_edited });
        Configurations::choose(&versions.collect::<Vec<_>>(), given)
    };
    let Configurations { settings, build_types } = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES);
        let thread = thread.spawn_scoped(scope, choose).expect("room for one more thread");
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    Variants { settings, build_types }
}

/// Adds each doubted configuration that no chosen one covers, and that leaves the user's settings be.
pub fn with_doubted(mut variants: Variants, doubted: &[Vec<String>], given: &[String]) -> Variants {
    let name = |setting: &String| setting.split([':', '=']).next().map(str::to_owned);
    for settings in doubted {
        let is_covered = variants
            .settings
            .iter()
            .any(|groups| settings.iter().all(|it| groups.concat().contains(it)));
        let is_overruled = settings.iter().any(|it| given.iter().any(|own| name(own) == name(it)));
        if !is_covered && !is_overruled {
            // The first may be the one that turns CUDA on, which is built.
            variants.settings.insert(variants.settings.len().min(1), vec![settings.clone()]);
        }
    }
    variants
}
