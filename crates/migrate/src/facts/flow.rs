//! Where values and headers end up.

use cumigrate_model::{
    Cause, Condition, FileKind, Item, Meaning, Place, Site, Step, Target, normalize,
};
use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_rules::inventory::Role;
use regex::bytes::regex;

use super::Facts;

impl<'p> Facts<'p> {
    /// The steps that receive what was read at a place, however far it travelled.
    pub fn sinks(&self, place: Place) -> impl Iterator<Item = &'p Step> {
        self.index.sinks.get(&place).into_iter().flatten().copied()
    }

    /// What one written argument gives, at all visits to its command.
    pub fn given(&self, site: Site, position: usize) -> impl Iterator<Item = &'p Item> {
        let items = self.project.visits(site).flat_map(|visit| &visit.items);
        items.filter(move |item| item.argument == position)
    }

    /// The commands that read a property of the target, or of one that cannot be named.
    pub fn property_reads(&self, target: &Target, name: &str) -> impl Iterator<Item = &'p Step> {
        let getters = self.project.steps_named(&["get_target_property", "get_property"]);
        getters.filter(move |step| {
            let is_short = self.project.name(step) == "get_target_property";
            let owner = if is_short { step.items.get(1) } else { step.after("TARGET") };
            let may_be_it = |owner: &Item| match self.targets.get(&owner.value) {
                Some(known) => known.is(target),
                None => owner.text().is_none(),
            };
            step.has(name) && owner.is_some_and(may_be_it)
        })
    }

    pub fn is_program(&self, target: &Target) -> bool {
        let mut definitions = target.definitions.iter().peekable();
        definitions.peek().is_some()
            && definitions.all(|step| self.project.name(step).ends_with("executable"))
    }

    /// Whether the model knows all that is compiled with a directory's setting. Unread scripts and
    /// other packages' commands may make targets of their own.
    pub fn sees_all_users(&self, setting: &Step) -> bool {
        let unseen = self.project.unseen.iter().filter(|it| it.cause == Cause::Command);
        !self.has_unread_scripts()
            && !unseen.map(|it| &self.project[it.step]).any(|it| self.applies_to(setting, it))
    }

    /// Whether a step runs a command of a package or a module that cannot be seen.
    pub fn is_foreign(&self, step: &Step) -> bool {
        step.meaning == Meaning::Ordinary
            && !CONVENTIONS.own_command.is_match(self.project.name(step))
    }

    /// Whether a step hands values on without looking into them.
    pub fn only_passes_on(&self, step: &Step) -> bool {
        let moves = ["APPEND", "PREPEND", "INSERT", "REMOVE_DUPLICATES"];
        match self.project.name(step) {
            "set" | "cmake_parse_arguments" | "foreach" => true,
            "list" => step
                .items
                .first()
                .is_some_and(|operation| moves.iter().any(|name| operation.is(name))),
            _ => matches!(
                step.meaning,
                Meaning::OwnFunction | Meaning::OwnMacro | Meaning::Legacy(Role::WrapCuda)
            ),
        }
    }

    /// Whether a target's host sources may include the toolkit's headers.
    pub fn may_include_toolkit(&self, target: &Target) -> bool {
        target.sources.iter().any(|source| {
            let is_host = self.is_host_source(source.step, source.item);
            let folder = &self.project[source.step.directory].source;
            let names = source.item.value.texts(source.step.when, self.logic);
            let includes = |(_, name): &(Condition, String)| {
                !name.is_empty() && self.code.may_include_toolkit(&normalize(&folder.join(name)))
            };
            self.is_unknown_source(&source.item.value)
                || is_host && self.forces_includes()
                || is_host && names.is_none_or(|names| names.iter().any(includes))
        })
    }

    /// Whether the text of some script matches, also where the walk does not evaluate it.
    pub fn scripts_mention(&self, pattern: &regex::bytes::Regex) -> bool {
        let mut scripts = self.project.files().iter().filter(|file| file.kind == FileKind::Script);
        scripts.any(|it| pattern.is_match(&it.bytes))
    }

    /// Whether a script may use the folders, links or sources of a target as text, which the model
    /// of the build does not follow.
    pub fn reads_properties_back(&self) -> bool {
        self.scripts_mention(regex!(
            r"(?-u)(TARGET_PROPERTY:|(?i:get_\w*property)\s*\()[^)>]*(INCLUDE_DIRECTORIES|LINK_LIBRARIES|LINK_DIRECTORIES|SOURCES)\b"
        ))
    }

    /// Whether a source may get a header that it does not name.
    pub fn forces_includes(&self) -> bool {
        let forcing = regex!(
            r#"(?-u)[\s"(:;](-include[\s;]|/FI)|(?i:target_precompile_headers|cotire)\s*\("#
        );
        *self.index.forces_includes.get_or_init(|| self.scripts_mention(forcing))
    }
}
