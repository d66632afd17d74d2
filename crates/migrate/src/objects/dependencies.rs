//! Generated files were made as part of the target that used them, and so after all that this
//! target waits for. An OBJECT library has to be told.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use cumigrate_model::{Condition, Item, ReadForm, Site, Step, Symbol, Value, target_key};
use itertools::Itertools;
use regex::regex;
use rustc_hash::FxHashSet;

use super::generating;
use crate::edit::{Lines, Rank, guarded};
use crate::facts::{Call, CallSite, Facts, bytes_pattern};
use crate::plan::{Placement, Plan};

const HEADERS: [&str; 7] = ["h", "hh", "hpp", "hxx", "cuh", "inc", "inl"];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// An argument of `add_dependencies`.
    Dependency,
    /// A link to one of the project's targets.
    Link,
    /// A generated header among the sources, which make wrote before it compiled anything.
    Header,
}

/// Something that a target waits for.
#[derive(Clone, Copy)]
struct Edge<'p> {
    step: &'p Step,
    item: &'p Item,
    kind: Kind,
}

/// What each target waits for. Custom targets count too, so all go by name.
pub(super) struct Dependencies<'f, 'p> {
    facts: &'f Facts<'p>,
    edges: HashMap<String, Vec<Edge<'p>>>,
    headers: HashMap<String, Vec<Edge<'p>>>,
    /// The targets that list a file which a custom command makes.
    generators: FxHashSet<String>,
}

/// An edge that a call's files waited for.
type Wait<'f, 'p> = (&'f Call<'p>, Edge<'p>);

impl<'f, 'p> Dependencies<'f, 'p> {
    pub fn of(facts: &'f Facts<'p>) -> Self {
        let mut graph = Self {
            facts,
            edges: HashMap::new(),
            headers: HashMap::new(),
            generators: FxHashSet::default(),
        };
        if generating(facts).next().is_none() {
            return graph;
        }
        for step in facts.project.steps_named(&["add_dependencies"]) {
            let Some((name, needed)) = step.items.split_first() else { continue };
            let edges = needed.iter().map(|item| Edge { step, item, kind: Kind::Dependency });
            graph.edges.entry(graph.key(&name.value)).or_default().extend(edges);
        }
        let commands = facts.project.steps_named(&["add_custom_command"]);
        let made: FxHashSet<_> = commands.flat_map(outputs).map(file_name).collect();
        for target in facts.targets.all() {
            let key = graph.key(&target.definitions[0].items[0].value);
            let mut sources = target.sources.iter();
            if sources
                .any(|it| made.contains(&file_name(it.item)) || is_from_package(facts, it.item))
            {
                graph.generators.insert(key.clone());
            }
            let headers = target.sources.iter().filter(|source| {
                let name = file_name(source.item);
                made.contains(&name)
                    && name.rsplit_once('.').is_some_and(|(_, end)| HEADERS.contains(&end))
            });
            let headers =
                headers.map(|it| Edge { step: it.step, item: it.item, kind: Kind::Header });
            graph.headers.insert(key.clone(), headers.collect());
            let links = target.links.iter().filter(|link| {
                (link.applies_to_owner() || !target.is_built())
                    && facts.targets.get(&link.item.value).is_some()
            });
            let edges =
                links.map(|link| Edge { step: link.step, item: link.item, kind: Kind::Link });
            graph.edges.entry(key).or_default().extend(edges);
        }
        graph
    }

    fn key(&self, name: &Value) -> String {
        let made = self.facts.targets.get(name).and_then(|target| target.definitions.first());
        target_key(made.map_or(name, |made| &made.items[0].value))
    }

    fn edges(&self, key: &str) -> &[Edge<'p>] {
        self.edges.get(key).map_or(&[], Vec::as_slice)
    }

    /// A target, and all that it waits for.
    fn closure(&self, key: String) -> FxHashSet<String> {
        let (mut found, mut pending) = (FxHashSet::default(), vec![key]);
        while let Some(key) = pending.pop() {
            if found.insert(key.clone()) {
                pending.extend(self.edges(&key).iter().map(|edge| self.key(&edge.item.value)));
            }
        }
        found
    }

    /// The targets that had a call's files made, each with where it does.
    fn users(&self, call: &Call) -> Vec<(String, Condition)> {
        let facts = self.facts;
        let is_ours = |item: &Item| is_from(call, item);
        let commands = facts.project.steps_named(&["add_custom_command"]);
        let derived = commands.filter(|step| step.items.iter().any(is_ours)).flat_map(outputs);
        let derived = derived.map(file_name).collect_vec();
        let is_made = |item: &Item| {
            is_ours(item) || !derived.is_empty() && derived.contains(&file_name(item))
        };
        let targets =
            if derived.is_empty() { facts.users_of(call) } else { facts.targets.all().collect() };
        let listed = targets.into_iter().flat_map(|target| {
            let name = &target.definitions[0].items[0];
            target.sources.iter().map(move |source| (name, source.step, source.item))
        });
        let custom = facts.project.steps_named(&["add_custom_target"]);
        let custom =
            custom.flat_map(|it| it.items.iter().map(move |item| (&it.items[0], it, item)));
        let users = listed.chain(custom).filter(|(_, _, item)| is_made(item));
        users
            .map(|(name, step, item)| {
                (self.key(&name.value), facts.logic.and(step.when, item.when))
            })
            .collect()
    }

    fn waits(&self, call: &'f Call<'p>) -> Vec<Wait<'f, 'p>> {
        let (logic, users) = (self.facts.logic, self.users(call));
        let makes_files = |key: &String| {
            self.generators.contains(key)
                || self.edges(key).iter().any(|edge| edge.kind == Kind::Dependency)
        };
        let matters = |edge: &Edge, listed: Condition| {
            let when = logic.and(listed, logic.and(edge.step.when, edge.item.when));
            let key = self.key(&edge.item.value);
            let needed = self.closure(key.clone());
            // What another user does without cannot be needed, and what uses the files comes later.
            let rules_out = |(user, uses): &(String, Condition)| {
                needed.contains(user) && logic.overlap(when, *uses)
                    || logic.implies(when, *uses) && !self.closure(user.clone()).contains(&key)
            };
            when != Condition::NEVER
                && (edge.kind != Kind::Link || needed.iter().any(makes_files))
                && !users.iter().any(rules_out)
        };
        // A target of another directory only links the files, which this one has made.
        let elsewhere = self.facts.users_of(call).into_iter().map(|it| it.definitions[0]);
        let elsewhere = elsewhere.filter(|made| made.directory != call.step.directory);
        let elsewhere = elsewhere.map(|made| self.key(&made.items[0].value)).collect_vec();
        let makers = users.iter().filter(|(user, _)| !elsewhere.contains(user));
        let edges = makers.flat_map(|(user, listed)| {
            self.edges(user).iter().filter(|edge| matters(edge, *listed))
        });
        // A header that is made from the call's own files cannot come before them.
        let mut commands = self.facts.project.steps_named(&["add_custom_command"]);
        let feeds_commands = commands.any(|step| step.items.iter().any(|it| is_from(call, it)));
        let listing = users.iter().filter(|_| !feeds_commands);
        let headers = listing.filter_map(|(user, _)| self.headers.get(user)).flatten();
        let headers = headers.filter(|edge| {
            edge.step.directory == call.step.directory && may_be_included(self.facts, edge.item)
        });
        edges.chain(headers).map(|&edge| (call, edge)).collect()
    }

    /// Makes the library for a call wait for what its users wait for.
    pub fn hand_on(&self, site: &'f CallSite<'p>, plan: &mut Plan) {
        let facts = self.facts;
        let mut by_command = BTreeMap::<Site, Vec<Wait>>::new();
        for wait in site.calls.iter().flat_map(|call| self.waits(call)) {
            by_command.entry(wait.1.step.site).or_default().push(wait);
        }
        let library = plan.target(site.site).name.clone();
        let mut named = Vec::new();
        for (command, waits) in by_command {
            if self.add_beside(command, &library, &waits, plan) {
                continue;
            }
            if let Some(lines) = self.by_variable(site, &library, &waits) {
                plan.add(Placement::Target(site.site), lines);
                continue;
            }
            if waits[0].1.kind == Kind::Header {
                let message = "CUDA objects are now compiled before this target's generated \
                               headers; list those that they include in their OBJECT library";
                plan.note(facts, command, message);
                continue;
            }
            match waits.iter().map(|wait| self.fixed_name(site, wait.1)).collect::<Option<Vec<_>>>()
            {
                Some(names) => named.extend(names),
                None if waits[0].1.kind == Kind::Link => {
                    let message = "CUDA objects are no longer compiled after this library; if they \
                                   include a file that it generates, use add_dependencies()";
                    plan.note(facts, command, message);
                }
                None => self.add_by_search(command, &library, plan),
            }
        }
        if !named.is_empty() {
            let line = format!("add_dependencies({library} {})", named.iter().unique().join(" "));
            plan.add(Placement::Target(site.site), vec![line]);
        }
    }

    /// Where no name for the library holds at an `add_dependencies`, its target's sources have it.
    fn add_by_search(&self, command: Site, library: &str, plan: &mut Plan) {
        let arguments = plan.editor.arguments(command);
        let Some((target, awaited)) = arguments.split_first() else { return };
        let [sources, source] =
            ["target_sources", "target_source"].map(|it| self.facts.unused_name(it));
        let name = regex!(r"\$\{\w+\}").replace_all(library, ".*");
        let lines = vec![
            "# Its CUDA objects have to wait for the same.".to_owned(),
            format!("get_target_property({sources} {target} SOURCES)"),
            format!("foreach({source} ${{{sources}}})"),
            format!("if({source} MATCHES \"<TARGET_OBJECTS:({name})>\")"),
            format!("add_dependencies(${{CMAKE_MATCH_1}} {})", awaited.join(" ")),
            "endif()".to_owned(),
            "endforeach()".to_owned(),
        ];
        plan.editor.insert_after(command, Rank::Settings, lines);
    }

    /// Repeats a command's arguments for the library, if its name means the same there.
    fn add_beside(&self, command: Site, library: &str, waits: &[Wait], plan: &mut Plan) -> bool {
        let (facts, logic) = (self.facts, self.facts.logic);
        let knows_name = |(call, edge): &Wait| {
            let is_between = |other: &Step| call.step.id < other.id && other.id < edge.step.id;
            call.step.id < edge.step.id
                && (!library.contains('$')
                    || facts.is_in_round_of(edge.step, call.step)
                        && facts.is_in_round_of(call.step, edge.step)
                        && !generating(facts).flat_map(CallSite::steps).any(is_between))
        };
        let positions =
            waits.iter().map(|wait| wait.1.item.argument).sorted().dedup().collect_vec();
        let is_waited_for = |item: &Item| waits.iter().any(|wait| std::ptr::eq(wait.1.item, item));
        let is_bare =
            |wait: &Wait| wait.1.kind != Kind::Link || !wait.1.item.value.outline().contains("$<");
        let fits = waits.iter().all(|wait| knows_name(wait) && is_bare(wait))
            && positions.iter().all(|&at| at > 0 && facts.given(command, at).all(is_waited_for));
        if fits {
            let exists = |(call, edge): &Wait| {
                logic.implies(edge.step.when, logic.and(call.step.when, call.has_cuda))
            };
            let test = (!waits.iter().all(exists)).then(|| format!("TARGET {library}"));
            let needed = positions.iter().map(|&at| plan.editor.argument(command, at)).join(" ");
            let line = match waits[0].1.kind {
                Kind::Header => format!("target_sources({library} PRIVATE {needed})"),
                _ => format!("add_dependencies({library} {needed})"),
            };
            plan.editor.insert_after(command, Rank::Settings, guarded(test.as_deref(), vec![line]));
        }
        fits
    }

    /// Lines for the place of the call, if the targets are in a variable that is the same there.
    fn by_variable(&self, site: &CallSite, library: &str, waits: &[Wait]) -> Option<Lines> {
        let (project, logic) = (self.facts.project, self.facts.logic);
        let variable = |(call, edge): &Wait| {
            let written = project[edge.step.site].arguments[edge.item.argument].span;
            let read = edge.step.reads.iter().find(|read| read.place.span == written)?;
            let value = project.value_at(&read.name, call.step);
            let both = logic.and(call.step.when, edge.step.when);
            let is_safe = |item: &Item| {
                let needed = self.closure(self.key(&item.value));
                let is_named = logic.implies(logic.and(call.step.when, item.when), edge.step.when);
                let mut users = site.calls.iter().flat_map(|call| self.users(call));
                (is_named || item.text().is_none()) && users.all(|(it, _)| !needed.contains(&it))
            };
            let fits = edge.kind == Kind::Dependency
                && read.form == ReadForm::Reference
                && value.given(both, logic) == read.value.given(both, logic)
                && value.items(call.step.when, logic).iter().all(is_safe);
            fits.then(|| read.name.clone())
        };
        let name = waits.iter().map(variable).all_equal_value().ok()??;
        Some(guarded(Some(&name), vec![format!("add_dependencies({library} ${{{name}}})")]))
    }

    /// The name of a target that there is whenever the call runs, and that uses none of its files.
    fn fixed_name(&self, site: &CallSite, edge: Edge) -> Option<String> {
        let (facts, logic) = (self.facts, self.facts.logic);
        let key = self.key(&edge.item.value);
        let name = edge.item.text().map(|_| key.clone()).filter(|key| !key.contains(['$', '(']))?;
        let custom = facts.project.steps_named(&["add_custom_target"]);
        let made = facts.targets.get(&edge.item.value).into_iter().flat_map(|it| &it.definitions);
        let made = made.copied().chain(custom.filter(|it| it.word(0).as_ref() == Some(&name)));
        let named = logic.and(edge.step.when, edge.item.when);
        let exists = logic.any(made.map(|step| step.when).chain([named]));
        let needed = self.closure(key);
        let fits = |call: &Call| {
            logic.implies(call.step.when, exists)
                && self.users(call).iter().all(|(user, _)| !needed.contains(user))
        };
        site.calls.iter().all(fits).then_some(name)
    }
}

/// Whether a CUDA source or a header names a file.
fn may_be_included(facts: &Facts, header: &Item) -> bool {
    let name = bytes_pattern(&regex::escape(&file_name(header)));
    let is_code = |path: &&PathBuf| {
        path.extension().is_some_and(|end| end == "cu" || HEADERS.iter().any(|it| end == *it))
    };
    let mut texts = facts.code.files().iter().filter(is_code).map(|it| facts.code.tree().read(it));
    texts.any(|text| text.is_ok_and(|text| name.is_match(&text)))
}

fn is_from(call: &Call, item: &Item) -> bool {
    item.value.symbols().contains(&Symbol::Generated(call.step.id))
}

/// Whether a source is the result of a command such as `protobuf_generate_cpp`.
fn is_from_package(facts: &Facts, source: &Item) -> bool {
    source.value.symbols().any(|symbol| {
        matches!(symbol, Symbol::Computed { step, .. } if facts.is_foreign(&facts.project[*step]))
    })
}

/// The files that a custom command makes.
pub(super) fn outputs(command: &Step) -> impl Iterator<Item = &Item> {
    let is_keyword = |item: &Item| {
        item.text().is_some_and(|word| word.chars().all(|it| it.is_ascii_uppercase() || it == '_'))
    };
    let starts = ["OUTPUT", "BYPRODUCTS"].into_iter().filter_map(|it| command.position(it));
    starts
        .flat_map(move |at| command.items_from(at + 1).iter().take_while(move |it| !is_keyword(it)))
}

fn file_name(path: &Item) -> String {
    target_key(&path.value).rsplit('/').next().unwrap_or_default().to_owned()
}
