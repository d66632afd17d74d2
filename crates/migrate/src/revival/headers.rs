//! The dialect and the folder that the toolkit's Thrust, CUB and libcu++ need.

use cumigrate_lint::Finding;
use cumigrate_model::Tree;
use cumigrate_rules::toolkits;

use super::Reviver;
use crate::edit::decode;

impl Reviver<'_, '_> {
    pub(super) fn header_libraries(&mut self, tree: &dyn Tree) {
        let (project, cccl) = (self.facts.project, toolkits::cccl());
        for finding in cumigrate_lint::header_library_needs(project, tree, self.revival.toolkit) {
            let Some([edit]) = finding.fix.as_ref().map(|fix| fix.edits.as_slice()) else {
                continue;
            };
            let Some(file) = project.file_ids().find(|&it| project[it].path == edit.path) else {
                continue;
            };
            let (old, new) = (decode(&project[file].bytes[edit.span.range()]), decode(&edit.text));
            let change = if old.is_empty() {
                self.revival.gained.push(cccl.folder.clone());
                format!("`{}` is added", new.trim())
            } else {
                // The verifier names a dialect as the compilers do.
                let spellings = |level: &String| [format!("c++{level}"), format!("gnu++{level}")];
                self.revival.lost.extend(cccl.older_dialects.iter().flat_map(spellings));
                self.revival.gained.extend(spellings(&cccl.dialect));
                format!("`{old}` becomes `{new}`")
            };
            let message = format!("{change}: {}", finding.message);
            let note =
                Finding::in_file("intended-difference", &finding.path, finding.span, message);
            self.revival.notes.push(note);
            let commands = project[file].script.commands.iter();
            let mut holding = commands.enumerate().filter(|(_, it)| it.span.contains(edit.span));
            if let Some((command, _)) = holding.next() {
                self.note_cache_entries(cumigrate_model::Site { file, command });
            }
            self.editor.replace(file, edit.span, new);
        }
    }
}
