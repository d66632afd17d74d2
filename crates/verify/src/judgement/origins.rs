//! Points from a difference to the CMake commands behind it.

use std::collections::BTreeSet;
use std::path::Path;

use cumigrate_rules::nvcc;
use itertools::Itertools;

use crate::plan::Plan;
use crate::report::{Aspect, Difference, Level, Lines, Side};
use crate::request::Sides;
use crate::scripts::{self, Command};

/// More lines than this would hide the ones that matter.
const MOST_PER_SIDE: usize = 3;

/// Fills in the origins: commands that spell out what changed, or else those that make the targets.
pub fn attach(differences: &mut [Difference], plans: Sides<&Plan>) {
    if differences.is_empty() {
        return;
    }
    let scripts = plans.map(|plan| {
        let scripts = plan.model.scripts.iter().unique();
        scripts.map(|path| (path.as_path(), scripts::commands(path))).collect_vec()
    });
    for difference in differences {
        for (side, value) in [(Side::Before, &difference.before), (Side::After, &difference.after)]
        {
            let spellings = value.as_ref().map(|value| spellings(difference.aspect, value));
            let spellings = spellings.unwrap_or_default();
            let commands = scripts.get(side).iter().flat_map(|(path, commands)| {
                let matching = commands.iter().filter(|command| spells_any(command, &spellings));
                matching.map(move |it| lines(plans.get(side), side, path, it.first_line))
            });
            difference.origins.extend(commands.take(MOST_PER_SIDE));
        }
        if difference.origins.is_empty() {
            difference.origins = target_lines(difference, plans);
        }
    }
}

fn lines(plan: &Plan, side: Side, script: &Path, line: usize) -> Lines {
    Lines {
        side,
        path: script.strip_prefix(&plan.folders.site.tree).unwrap_or(script).to_owned(),
        first: line,
        last: line,
    }
}

fn target_lines(difference: &Difference, plans: Sides<&Plan>) -> BTreeSet<Lines> {
    let names = difference.places.iter().filter_map(|place| place.target.as_ref()).unique();
    let origins = names.filter_map(|name| {
        [Side::After, Side::Before].into_iter().find_map(|side| {
            let plan = plans.get(side);
            let target = plan.model.targets.iter().find(|target| target.name == *name)?;
            let (script, line) = target.made_at.as_ref()?;
            Some(lines(plan, side, script, *line))
        })
    });
    origins.take(MOST_PER_SIDE).collect()
}

/// The words by which a script may ask for this value.
fn spellings(aspect: Aspect, value: &str) -> Vec<String> {
    let name = value.split('=').next().unwrap_or(value);
    match aspect {
        Aspect::Macro => {
            name.get(2..).into_iter().flat_map(|it| [it.to_owned(), name.to_owned()]).collect()
        }
        Aspect::Library => vec![
            value.to_owned(),
            format!("-l{value}"),
            format!("CUDA_{value}_LIBRARY"),
            format!("CUDA_{}_LIBRARIES", value.to_uppercase()),
        ],
        Aspect::Dialect => {
            vec![value.to_owned(), "CMAKE_CUDA_STANDARD".into(), "CUDA_STANDARD".into()]
        }
        Aspect::Architecture | Aspect::DeviceLink => {
            let number = value.rsplit('_').next().unwrap_or(value);
            let suffix = if value.starts_with("sm_") { "real" } else { "virtual" };
            vec![value.to_owned(), number.to_owned(), format!("{number}-{suffix}")]
        }
        Aspect::NvccOption | Aspect::HostOption | Aspect::LinkOption => vec![name.to_owned()],
        _ if aspect.level() > Level::Configure => Vec::new(),
        _ => vec![value.to_owned()],
    }
}

fn spells_any(command: &Command, spellings: &[String]) -> bool {
    let is_separator =
        |character: char| !character.is_alphanumeric() && !"_-+./".contains(character);
    let mut words = command.arguments.iter().flat_map(|argument| argument.split(is_separator));
    !["if", "elseif", "endif", "message"].contains(&command.name.as_str())
        && words.any(|word| {
            let long = nvcc::option(word).filter(|option| option.value.is_none()).map(|it| it.long);
            spellings.iter().any(|spelling| spelling == word || long == Some(spelling))
        })
}
