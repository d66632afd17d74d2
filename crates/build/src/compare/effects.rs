//! Pairs the commands that the model knows by their arguments alone.

use std::path::Path;

use cumigrate_model::Condition;
use itertools::Itertools;

use super::Comparison;
use crate::space::Words;
use crate::state::Effect;

/// The folder, the command, and where it runs with which arguments.
type Key<'p> = (&'p Path, &'p str, Condition, Vec<Words>);

impl<'p> Comparison<'_, 'p> {
    pub(super) fn effects(&mut self) {
        let [old, new] = self.builds;
        let mut unpaired = new.effects.iter().into_group_map_by(|it| self.key(it));
        let mut lost = Vec::new();
        for effect in &old.effects {
            lost.extend(
                unpaired.get_mut(&self.key(effect)).and_then(Vec::pop).is_none().then_some(effect),
            );
        }
        let gained = unpaired
            .into_values()
            .flatten()
            .filter(|it| !it.may_be_added)
            .sorted_by_key(|it| it.step.id)
            .collect_vec();
        for effect in &lost {
            let what = format!("`{}` may do something else now", self.title(effect));
            self.report(
                &what,
                |_| what.clone(),
                [effect.when, Condition::NEVER],
                Some(effect.step),
            );
        }
        for effect in
            gained.into_iter().filter(|it| lost.iter().all(|other| other.command != it.command))
        {
            let what = format!("`{}` is new", self.title(effect));
            self.report(&what, |_| what.clone(), [effect.when, Condition::NEVER], None);
        }
    }

    fn title(&self, effect: &Effect) -> String {
        let first = effect
            .arguments
            .first()
            .and_then(|it| it.value.constant())
            .filter(|it| !it.contains('/'));
        format!(
            "{}({})",
            effect.command,
            first.map_or("…".to_owned(), |it| format!("{} …", self.space.spell(it)))
        )
    }

    fn key(&self, effect: &Effect<'p>) -> Key<'p> {
        let (space, when) = (self.space, self.space.and(effect.when, self.relevant));
        let arguments = space.only(&effect.arguments, when).into_iter().map(|it| {
            // One text can be put together from different parts.
            let forms = space.try_cases(it.when, |case| it.value.pick(case));
            let forms = forms.map(|all| {
                space.joined(all).into_iter().sorted_by(|a, b| a.value.cmp(&b.value)).collect()
            });
            let mut parts = forms.unwrap_or_else(|| it.value.only(it.when, space).0);
            parts.push(crate::space::When::new(it.when, String::new()));
            parts
        });
        (effect.folder, effect.command, when, arguments.collect())
    }
}
