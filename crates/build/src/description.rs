//! What nvcc gets for the target that an argument names, in every configuration, and from which lines.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use cumigrate_model::{Condition, Meaning, Project, Site, Step};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::Original;
use crate::commands::{Aspect, Inspection, Object, Origin};
use crate::read::surroundings::{BUILD_TYPE, DEFAULT};
use crate::read::{Names, Reader};
use crate::space::{Question, Space, When, Words, has_unknown, is_lone_unknown};
use crate::state::{State, TargetId};

const NARROWED: &str = "the project has too many configurations, so this is for CUDA 12.4, CMake 3.31 \
    and the defaults of the options that are not about CUDA or the target";

pub struct Description {
    pub target: String,
    /// Empty if the model sees no source of it that nvcc compiles.
    pub compiles: Vec<Compile>,
    /// Why nvcc may get something else.
    pub caveats: Vec<Caveat>,
}

/// Sources that get the same. Their paths, and those in settings, start at the project's top.
pub struct Compile {
    pub sources: Vec<String>,
    pub by_findcuda: bool,
    /// When any of them is compiled, in words with code in backticks. `None` for always.
    pub condition: Option<String>,
    pub settings: Vec<Setting>,
}

pub struct Setting {
    /// Such as "Architectures".
    pub heading: &'static str,
    /// `None` leaves the choice to nvcc.
    pub value: Option<String>,
    /// Whether it has no part that only a configure knows.
    pub is_known: bool,
    pub condition: Option<String>,
    /// The commands that give it. There are none for what CMake or FindCUDA adds.
    pub lines: Vec<Line>,
}

pub struct Caveat {
    /// A sentence without its full stop, with code in backticks.
    pub what: String,
    pub line: Option<Line>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    pub path: PathBuf,
    /// From 1.
    pub number: usize,
}

/// One for each target that the argument at this byte of a script names. `Err` says which limit
/// the project has passed.
pub fn describe(
    walked: &Original,
    script: &Path,
    offset: usize,
) -> Result<Vec<Description>, &'static str> {
    let project = &walked.project;
    let Some((site, argument)) = argument_at(project, &walked.relocation.shown(script), offset)
    else {
        return Ok(Vec::new());
    };
    if let Some((_, limit)) = project.limit_passed {
        return Err(limit);
    }
    let names = Names::of([project; 2], walked.build_types.clone(), (3, 18));
    let within = |space: &Space| {
        let state = State::replay_with_journal(Reader::new(project, space, &names));
        space.next_stage()?;
        let describer = Describer {
            walked,
            space,
            state: &state,
            inspection: Inspection::of(&state),
            build_types: space.choice(BUILD_TYPE, &walked.build_types),
        };
        describer.targets_at(site, argument)
    };
    if let Some(descriptions) = within(&Space::for_steps(project.steps().len())) {
        return Ok(descriptions);
    }
    let narrowed = within(&with_defaults(project, site, &names)).filter(|it| !it.is_empty());
    let mut descriptions = narrowed.ok_or("its commands are too long or have too many forms")?;
    for description in &mut descriptions {
        description.caveats.insert(0, Caveat { what: NARROWED.to_owned(), line: None });
    }
    Ok(descriptions)
}

/// The configurations in which the builder changes only options that are about CUDA, or that
/// decide whether the command runs.
fn with_defaults(project: &Project, site: Site, names: &Names) -> Space {
    let [scratch, mut space] = [(); 2].map(|()| Space::for_steps(project.steps().len()));
    let reader = Reader::new(project, &scratch, names);
    for step in project.visits(site) {
        reader.condition(step.when);
    }
    let deciding = scratch.asked();
    space.assume = Box::new(move |question| match question {
        Question::Changed(name, _) => {
            let is_deciding =
                |it: &Question| matches!(it, Question::Changed(own, _) if own == name);
            let is_free = regex::regex!("(?i)cuda|gpu|nvcc").is_match(name)
                || deciding.iter().any(is_deciding);
            (!is_free).then_some(false)
        }
        Question::Chosen(name, _) => (*name != BUILD_TYPE).then_some(false),
        Question::HasLibrary(_) | Question::ToolkitFound => Some(true),
        Question::Test(..) | Question::Undecided(_) => None,
    });
    space
}

/// Only in a command that may take targets.
fn argument_at(project: &Project, script: &Path, offset: usize) -> Option<(Site, usize)> {
    let takes_targets = regex::regex!(
        r"target|add_(library|executable|dependencies)|_add_|^(install|export|[gs]et_property|link_libraries)$"
    );
    let file = project.file_ids().find(|&file| project[file].path == script)?;
    let commands = &project[file].script.commands;
    let command = commands.iter().position(|it| it.span.range().contains(&offset))?;
    let site = Site { file, command };
    let argument =
        project[site].arguments.iter().position(|it| it.span.range().contains(&offset))?;
    let may_name_one = takes_targets.is_match(&project[site].name)
        || project.visits(site).any(|step| step.meaning != Meaning::Ordinary);
    may_name_one.then_some((site, argument))
}

struct Describer<'s, 'p> {
    walked: &'p Original,
    space: &'p Space,
    state: &'s State<'p>,
    inspection: Inspection<'s, 'p>,
    build_types: Words,
}

impl<'p> Describer<'_, 'p> {
    fn named_at(&self, site: Site, argument: usize) -> Vec<TargetId> {
        let (project, state) = (&self.walked.project, self.state);
        let values = project.visits(site).filter_map(|step| step.arguments.get(argument));
        let names = values.flat_map(|value| state.reader.text(value).elements(self.space));
        let mut ids =
            names.flat_map(|name| state.named(&name.value)).map(|it| it.value).collect_vec();
        // A helper of the project's may make the name from its first argument.
        if ids.is_empty() && argument == 0 {
            let is_made_here =
                |&id: &TargetId| project.ancestry(state.targets[id].step).any(|it| it.site == site);
            ids.extend((0..state.targets.len()).filter(is_made_here));
        }
        ids.into_iter().filter(|&id| state.targets[id].kind.is_compiled()).unique().collect()
    }

    /// `None` if that passes the limits.
    fn targets_at(&self, site: Site, argument: usize) -> Option<Vec<Description>> {
        let ids = self.named_at(site, argument).into_iter();
        // A target has several forms if, say, it may be static or shared.
        let by_name = ids.into_group_map_by(|&id| &self.state.targets[id].name).into_values();
        let with_objects = |forms: Vec<TargetId>| {
            (forms.iter().flat_map(|&id| self.inspection.compiles(id)).collect_vec(), forms)
        };
        let targets = by_name.sorted().map(with_objects).collect_vec();
        // Past these limits only lines are missing.
        self.space.next_stage()?;
        let all = targets.into_iter().map(|(objects, forms)| self.target(&forms, objects));
        Some(all.collect()).filter(|_| !self.space.is_exhausted())
    }

    fn target(&self, forms: &[TargetId], objects: Vec<When<Object<'p>>>) -> Description {
        let mut by_source = IndexMap::<String, Vec<When<Object>>>::new();
        for object in objects {
            by_source.entry(object.value.source.clone()).or_default().push(object);
        }
        let mut alike = IndexMap::<Vec<_>, Vec<When<Object>>>::new();
        for objects in by_source.into_values() {
            let key = objects.iter().map(|it| Rc::as_ptr(&it.value.settings)).collect();
            alike.entry(key).or_default().extend(objects);
        }
        Description {
            target: self.space.spell(&self.state.targets[forms[0]].name),
            compiles: alike.values().map(|objects| self.compile(objects)).collect(),
            caveats: self.caveats(forms),
        }
    }

    fn compile(&self, objects: &[When<Object<'p>>]) -> Compile {
        let space = self.space;
        let forms = objects.iter().unique_by(|it| Rc::as_ptr(&it.value.settings)).collect_vec();
        let compiled = space.any(objects.iter().map(|it| it.when));
        // Without a toolkit there is no nvcc to get anything.
        let context = space.and(compiled, space.found());
        let mut all = IndexMap::<(Aspect, &String), Condition>::new();
        for settings in forms.iter().map(|it| &it.value.settings) {
            let applies = space.wherever(objects, |it| Rc::ptr_eq(&it.settings, settings));
            let folders = settings.orders.get(&Aspect::IncludeFolder).into_iter().flatten();
            let values = settings
                .values
                .iter()
                .filter(|(key, _)| key.0 != Aspect::Precedence)
                .flat_map(|(key, values)| values.iter().map(move |value| (key.0, value)));
            for (aspect, it) in folders.map(|it| (Aspect::IncludeFolder, it)).chain(values) {
                let when = all.entry((aspect, &it.value)).or_insert(Condition::NEVER);
                *when = space.or(*when, space.and(it.when, applies));
            }
        }
        all.retain(|_, when| space.overlap(*when, context));
        // nvcc's default is one choice, though it has code and PTX.
        all.retain(|(_, value), _| value.strip_prefix("compute_") != Some(DEFAULT));
        all.sort_by(|one, _, other, _| one.0.cmp(&other.0));
        let origins = forms.iter().flat_map(|it| self.inspection.origins(it)).collect_vec();
        let setting = |((aspect, value), when): ((Aspect, &String), Condition)| {
            let is_left_open = matches!(aspect, Aspect::Architecture | Aspect::Dialect)
                && value.ends_with(DEFAULT);
            // That an unknown value is only there unless it is empty goes without saying.
            let context = match value {
                _ if is_lone_unknown(value) => space.and(context, space.is_true(value)),
                _ => context,
            };
            Setting {
                heading: heading(aspect),
                value: (!is_left_open).then(|| self.show(value)),
                is_known: !has_unknown(value),
                condition: space.wording(when, context, &self.build_types),
                lines: self.lines(
                    if is_left_open { &[] } else { &origins },
                    (aspect, value),
                    space.and(when, context),
                ),
            }
        };
        Compile {
            sources: objects.iter().map(|it| self.show(&it.value.source)).unique().collect(),
            by_findcuda: objects.iter().all(|it| it.value.language.is_empty()),
            condition: space.wording(compiled, space.found(), &self.build_types),
            settings: all.into_iter().map(setting).collect(),
        }
    }

    fn lines(
        &self,
        origins: &[Origin],
        (aspect, value): (Aspect, &str),
        when: Condition,
    ) -> Vec<Line> {
        let space = self.space;
        let gives_it = |origin: &&Origin| {
            let values =
                origin.gives.values.iter().filter(|it| it.0.0 == aspect).flat_map(|it| it.1);
            let mut same = values.filter(|it| it.value == value);
            same.any(|it| space.overlap(space.and(it.when, origin.when), when))
        };
        origins.iter().filter(gives_it).map(|it| self.line(it.step)).sorted().dedup().collect()
    }

    fn caveats(&self, forms: &[TargetId]) -> Vec<Caveat> {
        let (space, state) = (self.space, self.state);
        let exists = space.any(forms.iter().map(|&id| state.targets[id].when));
        let handed_out = state.handed_out.iter().filter(|it| forms.contains(&it.0));
        let handed_out = handed_out.map(|(_, it)| {
            let command = self.walked.project.name(it.step);
            (format!("`{command}` is another package's, and may change the target"), it)
        });
        let doubts = handed_out.chain(state.doubts.iter().map(|it| (space.spell(&it.cause), it)));
        let doubts =
            doubts.filter(|it| space.overlap(it.1.when, exists)).unique_by(|it| it.1.step.site);
        let strangers = forms.iter().flat_map(|&id| self.inspection.strangers(id)).unique();
        let strangers = strangers.map(|name| Caveat {
            what: format!("`{}` is not made by the project, and may add options", self.show(&name)),
            line: None,
        });
        strangers
            .chain(doubts.map(|(what, it)| Caveat { what, line: Some(self.line(it.step)) }))
            .collect()
    }

    fn show(&self, text: &str) -> String {
        let top = self.state.source_folder(self.walked.project.top());
        match self.space.spell(text).replace(&format!("{top}/"), "") {
            text if text == top => ".".to_owned(),
            text if Path::new(&text).is_absolute() => {
                self.walked.relocation.real(text.as_ref()).display().to_string()
            }
            text => text,
        }
    }

    fn line(&self, step: &Step) -> Line {
        let project = &self.walked.project;
        let file = &project[step.site.file];
        let before = &file.bytes[..project[step.site].span.start];
        let number = before.split(|&byte| byte == b'\n').count();
        Line { path: self.walked.relocation.real(&file.path), number }
    }
}

fn heading(aspect: Aspect) -> &'static str {
    match aspect {
        Aspect::Architecture => "Architectures",
        Aspect::Dialect => "Dialect",
        Aspect::Macro => "Macros",
        Aspect::HostOption => "For the host compiler",
        Aspect::HostCompiler => "Host compiler",
        Aspect::IncludeFolder => "Include folders",
        Aspect::ForcedInclude => "Forced includes",
        Aspect::UnknownOption => "Unknown options",
        _ => "Options",
    }
}
