//! Scripts that a setting chooses between, as in `include(machines/${MACHINE}.cmake)`.
//!
//! A walk takes the default, and offers the others. Those that nothing else has reached by its end
//! are opened for the next walk, each under its value of the setting.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::Walker;
use crate::places::StepId;
use crate::unseen::Cause;
use crate::values::condition::{Atom, Condition};
use crate::values::value::{Content, Form, Symbol, Value};

/// Stands for the setting in a path, which cannot hold it.
const HOLE: &str = "\0";

/// Of a setting with more values than this, the path counts as computed.
const VALUE_LIMIT: usize = 32;

/// A path with a setting in it.
struct Template<'f> {
    text: String,
    setting: &'f Content,
    default: Option<String>,
}

impl Walker<'_> {
    /// The opened paths that `path` can name with a setting away from its default.
    pub(super) fn chosen_paths(
        &mut self,
        step: StepId,
        path: &Value,
        context: Condition,
    ) -> Vec<(Condition, String)> {
        let mut chosen = Vec::new();
        if path.symbols().next().is_none() {
            return chosen;
        }
        let is_script = self.project.name(&self.project[step]) == "include";
        for form in path.forms(context, self.logic()).unwrap_or_default() {
            let Some(template) = self.template(&form) else { continue };
            let values = self.possible_values(&template, is_script);
            if values.len() > VALUE_LIMIT {
                self.note_unseen_under(step, form.when, Cause::ComputedPath);
                continue;
            }
            for value in values {
                let text = template.text.replace(HOLE, &value);
                let script = if is_script {
                    self.find_script(&text)
                } else {
                    Some(self.absolute(&text).join("CMakeLists.txt"))
                };
                let Some(script) = script.filter(|it| self.may_be_chosen(&template, it)) else {
                    continue;
                };
                if self.opened.scripts.contains(&script) {
                    let sides = [template.setting.clone(), Content::Text(value.into())];
                    let test = Atom::Test("STREQUAL", sides.map(|side| vec![side]).into());
                    chosen.push((self.logic().and(form.when, self.logic().atom(test)), text));
                } else {
                    self.offered.push(script);
                }
            }
        }
        chosen
    }

    /// The last unknown of a path is taken for the setting, and the others must have defaults.
    fn template<'f>(&self, form: &'f Form) -> Option<Template<'f>> {
        let default_of = |content: &Content| match content.symbol()? {
            Symbol::Cache { default, .. } => default.with_defaults(self.logic()).text(),
            _ => None,
        };
        let setting = form.contents.iter().rfind(|content| content.symbol().is_some())?;
        let is_setting = matches!(
            setting.symbol()?,
            Symbol::Cache { .. } | Symbol::Outside(_) | Symbol::Environment(_)
        );
        let parts = form.contents.iter().map(|content| match content {
            Content::Text(text) => Some(text.to_string()),
            _ if content == setting => Some(HOLE.to_owned()),
            _ => default_of(content),
        });
        let text = parts.collect::<Option<String>>().filter(|_| is_setting)?;
        Some(Template { text, setting, default: default_of(setting) })
    }

    /// The values that make the first unknown part of the path the name of something that exists.
    fn possible_values(&self, template: &Template, is_script: bool) -> Vec<String> {
        let Some((before, after)) = template.text.split_once(HOLE) else { return Vec::new() };
        // A setting that holds a whole path is taken to stay in the folder of its default.
        let within = match template.default.as_deref().unwrap_or_default() {
            "" if before.is_empty() || self.is_any_neighbour(before) => return Vec::new(),
            default if !default.contains('/') => "",
            default if is_script && after.is_empty() => &default[..last_part(default)],
            _ => return Vec::new(),
        };
        let before = [before, within].concat();
        let (folder, start) = before.split_at(last_part(&before));
        let end = after.split(['/', '\0']).next().unwrap_or_default();
        let mut folders = vec![self.absolute(folder)];
        if is_script && folder.is_empty() {
            folders.extend(self.module_folders());
        }
        let entries = folders.iter().flat_map(|folder| self.tree.list(folder));
        let values = entries.filter_map(|(path, _)| {
            let name = path.file_name()?.to_str()?.strip_prefix(start)?;
            let is_module = is_script && folder.is_empty() && !end.contains('.');
            let is_module = is_module && !template.default.iter().any(|it| it.contains(".cmake"));
            let name = name.strip_suffix(".cmake").filter(|_| is_module).unwrap_or(name);
            Some([within, name.strip_suffix(end)?].concat())
        });
        values.filter(|value| Some(value) != template.default.as_ref()).unique().collect()
    }

    /// Whether a path that starts so can name all that lies beside the running script.
    fn is_any_neighbour(&self, start: &str) -> bool {
        let own = [&*self.project[self.at.directory].source, &self.project[self.at.file].path];
        let folder = self.absolute(start);
        start.ends_with('/') && (folder == own[0] || Some(&*folder) == own[1].parent())
    }

    /// Where the setting is the whole path, only a script about CUDA is worth the guess.
    fn may_be_chosen(&self, template: &Template, script: &Path) -> bool {
        let name = script.file_name().unwrap_or_default().to_string_lossy();
        let is_about_cuda = || self.tree.read(script).is_ok_and(|it| crate::mentions_cuda(&it));
        (name == "CMakeLists.txt" || name.ends_with(".cmake") && !name.starts_with("Find"))
            && self.is_file(script)
            && (template.text != HOLE || is_about_cuda())
    }

    /// The scripts that were offered, and that the walk did not reach.
    pub(super) fn scripts_to_open(&self) -> impl Iterator<Item = PathBuf> {
        self.offered.iter().filter(|it| !self.file_ids.contains_key(it.as_os_str())).cloned()
    }
}

/// Where the last part of a path starts.
fn last_part(path: &str) -> usize {
    path.rfind('/').map_or(0, |slash| slash + 1)
}
