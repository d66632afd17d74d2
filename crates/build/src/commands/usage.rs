//! What a target has from itself and from the targets that it links.

use std::rc::Rc;

use cumigrate_model::Condition;

use super::Generator;
use crate::space::{When, Words, is_lone_unknown};
use crate::state::TargetId;
use crate::text::{Expressions, Purpose, Text};
use crate::toolkit;

/// Properties that name one another more deeply than this are taken for a circle.
const DEPTH_LIMIT: usize = 8;

/// What a link's item is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Linked {
    Own(TargetId),
    /// What may be another package's target, with requirements of its own.
    Foreign(String),
    /// A library or a flag.
    Plain(String),
}

pub type Links = Rc<[When<Linked>]>;

impl Generator<'_, '_> {
    /// Evaluates the generator expressions of a text for the target `head`.
    pub(super) fn evaluate(&self, text: &Text, head: Option<TargetId>, purpose: Purpose) -> Text {
        let property = |target: Option<&str>, name: &str| {
            let own = Vec::from_iter(head.map(When::always));
            let targets = target.map_or(own.as_slice(), |it| self.state.named(it));
            let mut value = Text::default();
            self.depth.set(self.depth.get() + 1);
            for target in targets.iter().filter(|_| self.depth.get() < DEPTH_LIMIT) {
                let owner = &self.state.targets[target.value];
                let found = match name {
                    "INCLUDE_DIRECTORIES" | "COMPILE_DEFINITIONS" | "COMPILE_OPTIONS" => {
                        self.gathered(target.value, name, purpose)
                    }
                    "TYPE" => owner.kind.name().into(),
                    "NAME" => owner.name.as_str().into(),
                    _ => self.evaluate(owner.properties.get(name), Some(target.value), purpose),
                };
                value.append(&found, target.when, self.space);
            }
            self.depth.set(self.depth.get() - 1);
            match target.filter(|_| targets.is_empty()) {
                Some(target) => self.of_package(target, name),
                None => value,
            }
        };
        Expressions {
            space: self.space,
            purpose,
            build_type: &self.build_type,
            property: &property,
        }
        .evaluate(text)
    }

    /// A property of a target that the project does not make.
    fn of_package(&self, target: &str, name: &str) -> Text {
        match name.trim_start_matches("INTERFACE_") {
            "INCLUDE_DIRECTORIES" | "SYSTEM_INCLUDE_DIRECTORIES"
                if target.starts_with("CUDA::") =>
            {
                toolkit::HEADERS.into()
            }
            _ if target.starts_with("CUDA::") || target == "Threads::Threads" => Text::default(),
            name => {
                let name = name.trim_start_matches("SYSTEM_");
                let label = || format!("<{name} of {}>", self.space.spell(target));
                self.space.unknown(format!("{name} of {target}"), label).into()
            }
        }
    }

    pub(super) fn property(&self, id: TargetId, name: &str, purpose: Purpose) -> Words {
        self.evaluate(self.state.targets[id].properties.get(name), Some(id), purpose)
            .elements(self.space)
    }

    pub(super) fn is_on(&self, id: TargetId, name: &str) -> Condition {
        self.state.targets[id].properties.get(name).is_true(self.space)
    }

    /// The items of `LINK_LIBRARIES`, or of its interface.
    pub(super) fn links(&self, id: TargetId, name: &'static str, purpose: Purpose) -> Links {
        if let Some(known) = self.links.borrow().get(&(id, name, purpose)) {
            return Rc::clone(known);
        }
        let space = self.space;
        let items = self.property(id, name, purpose).into_iter().flat_map(|item| {
            let targets = space.only(self.state.named(&item.value), item.when);
            let otherwise = space.unless(item.when, space.any(targets.iter().map(|it| it.when)));
            let targets = targets.into_iter().map(|it| When::new(it.when, Linked::Own(it.value)));
            let is_a_path = || {
                regex::regex!(r" from find_\w+>$|^\$\{CMAKE_").is_match(&space.spell(&item.value))
            };
            let is_foreign =
                item.value.contains("::") || is_lone_unknown(&item.value) && !is_a_path();
            targets.chain([When::new(
                otherwise,
                if is_foreign { Linked::Foreign } else { Linked::Plain }(item.value),
            )])
        });
        let links: Links = space.first_mentions(items).into();
        self.links.borrow_mut().insert((id, name, purpose), Rc::clone(&links));
        links
    }

    /// What a target links, directly or not, as far as it has the property `wanted` to hand on. An
    /// empty name wants all that reaches the link.
    pub(super) fn providers(&self, id: TargetId, wanted: &str) -> Vec<When<Linked>> {
        self.through(id, "LINK_LIBRARIES", wanted)
    }

    fn through(&self, id: TargetId, links: &'static str, wanted: &str) -> Vec<When<Linked>> {
        let is_for_link = wanted.is_empty() || wanted.starts_with("INTERFACE_LINK_");
        let links = self.links(id, links, if is_for_link { Purpose::Link } else { Purpose::Usage });
        let mut found = Vec::new();
        for link in links.iter() {
            let Linked::Own(linked) = link.value else {
                let is_target = matches!(link.value, Linked::Foreign(_));
                found.extend((wanted.is_empty() || is_target).then(|| link.clone()));
                continue;
            };
            if wanted.is_empty() || self.state.targets[linked].properties.0.contains_key(wanted) {
                found.push(link.clone());
            }
            found.extend(self.space.only(&self.handed_on(linked, wanted), link.when));
        }
        self.space.first_mentions(found)
    }

    fn handed_on(&self, id: TargetId, wanted: &str) -> Links {
        let key = (id, wanted.to_owned());
        if let Some(known) = self.handed_on.borrow().get(&key) {
            return Rc::clone(known);
        }
        // Static libraries may link one another in a circle.
        self.handed_on.borrow_mut().insert(key.clone(), Links::default());
        let links: Links = self.through(id, "INTERFACE_LINK_LIBRARIES", wanted).into();
        self.handed_on.borrow_mut().insert(key, Rc::clone(&links));
        links
    }

    /// A list property, followed by what the linked targets add to it.
    pub(super) fn gathered(&self, id: TargetId, name: &str, purpose: Purpose) -> Text {
        let (space, target) = (self.space, &self.state.targets[id]);
        let mut all = self.evaluate(target.properties.get(name), Some(id), purpose);
        if name == "COMPILE_DEFINITIONS" {
            let own = self.state.directories[&target.step.directory].properties.get(name);
            all.add_element(&self.evaluate(own, Some(id), purpose), Condition::ALWAYS, space);
        }
        let interface = format!("INTERFACE_{name}");
        for provider in self.providers(id, &interface) {
            let provided = match &provider.value {
                Linked::Own(other) => self.evaluate(
                    self.state.targets[*other].properties.get(&interface),
                    Some(id),
                    purpose,
                ),
                Linked::Foreign(other)
                    if name.ends_with("INCLUDE_DIRECTORIES") || name == "COMPILE_DEFINITIONS" =>
                {
                    self.of_package(other, name)
                }
                _ => continue,
            };
            all.add_element(&provided, provider.when, space);
        }
        all
    }
}
