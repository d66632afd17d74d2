//! The edits that fixes are made of.

use cumigrate_model::{Project, Site};
use cumigrate_syntax::lines::whole_lines;

use crate::Edit;

pub(crate) fn remove_command(project: &Project, site: Site) -> Edit {
    let file = &project[site.file];
    let span = whole_lines(&file.bytes, project[site].span);
    Edit { path: file.path.clone(), span, text: Vec::new() }
}
