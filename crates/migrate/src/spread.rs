//! Chooses between one statement for many targets and one for each.

use cumigrate_model::Step;
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use crate::facts::{CallSite, Facts};
use crate::language::Enabling;
use crate::plan::Spot;

/// Calls that get a setting from one spot.
#[derive(Clone)]
pub(crate) struct Group<'f, 'p> {
    pub spot: Spot<'p>,
    pub sites: Vec<&'f CallSite<'p>>,
}

impl<'p> Group<'_, 'p> {
    pub fn steps(&self) -> impl Iterator<Item = &'p Step> {
        self.sites.iter().flat_map(|site| site.steps())
    }
}

pub(crate) struct Spread<'f, 'p> {
    pub facts: &'f Facts<'p>,
    pub enabling: &'f Enabling<'p>,
}

impl<'f, 'p> Spread<'f, 'p> {
    /// Groups all compiling calls. Those of a group want the same, and see the `watched`
    /// variables as its spot does.
    pub fn groups<K: PartialEq>(
        &self,
        watched: &[&str],
        wants: impl Fn(&CallSite<'p>) -> K,
    ) -> Vec<Group<'f, 'p>> {
        self.split(self.facts.compiling().collect(), watched, &|sites| {
            sites.iter().map(|site| wants(site)).all_equal()
        })
    }

    fn split(
        &self,
        sites: Vec<&'f CallSite<'p>>,
        watched: &[&str],
        agree: &dyn Fn(&[&CallSite<'p>]) -> bool,
    ) -> Vec<Group<'f, 'p>> {
        let project = self.facts.project;
        if let Some(anchor) = self.anchor(&sites, watched).filter(|_| agree(&sites)) {
            return vec![Group { spot: Spot::Directory(anchor), sites }];
        }
        let steps = sites.iter().flat_map(|site| site.steps()).collect_vec();
        let around = |step: &Step| {
            std::iter::successors(Some(step.directory), |&id| project[id].parent).collect_vec()
        };
        let Some(common) = steps.first().and_then(|first| {
            around(first)
                .into_iter()
                .find(|&outer| steps.iter().all(|step| project.is_within(step.directory, outer)))
        }) else {
            return Vec::new();
        };
        let branch =
            |step: &Step| around(step).into_iter().find(|&id| project[id].parent == Some(common));
        let by_branch = sites
            .into_iter()
            .into_group_map_by(|site| site.agreed(|call| branch(call.step)).flatten());
        let groups = by_branch.into_iter().sorted_by_key(|(branch, _)| *branch).flat_map(
            |(branch, sites)| match branch {
                Some(_) => self.split(sites, watched, agree),
                None => sites
                    .into_iter()
                    .map(|site| Group { spot: Spot::Target(site.site), sites: vec![site] })
                    .collect(),
            },
        );
        groups.collect()
    }

    /// The statement before which a directory's setting reaches these calls and no others.
    pub fn anchor(&self, sites: &[&CallSite<'p>], watched: &[&str]) -> Option<&'p Step> {
        let facts = self.facts;
        let steps = sites.iter().flat_map(|site| site.steps()).collect_vec();
        let anchor = facts.anchor(&steps)?;
        let is_reached = |step: &Step| {
            facts.project.is_within(step.directory, anchor.directory)
                && (step.directory == anchor.directory || step.id > anchor.id)
                && facts.logic.overlap(step.when, anchor.when)
        };
        let mut others =
            facts.compiling().filter(|other| sites.iter().all(|site| site.site != other.site));
        let is_unchanged = |(name, step): (&&str, &&Step)| {
            facts.project.variable(name, anchor.moment, step.when).value
                == facts.project.value_at(name, step)
        };
        // The sources of WRAP_CUDA have no target of their own to carry a setting.
        let has_no_choice = sites.iter().any(|site| site.role == Role::WrapCuda);
        let fits = !facts.is_mixed()
            && !self.enabling.comes_after(facts, anchor)
            && !others.any(|other| other.steps().any(is_reached))
            && steps.iter().all(|step| facts.home(step) == facts.home(anchor))
            && itertools::iproduct!(watched, &steps).all(is_unchanged);
        (fits || has_no_choice).then_some(anchor)
    }
}
