//! Chooses between one statement for many targets and one for each.

use cumigrate_model::{DirectoryId, Step};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::enabling::language::Enabling;
use crate::facts::{CallSite, Facts};
use crate::plan::Placement;

/// Calls that get a setting from one placement.
#[derive(Clone)]
pub(crate) struct Group<'f, 'p> {
    pub placement: Placement<'p>,
    pub sites: Vec<&'f CallSite<'p>>,
}

impl<'p> Group<'_, 'p> {
    pub fn steps(&self) -> impl Iterator<Item = &'p Step> {
        self.sites.iter().flat_map(|site| site.steps())
    }
}

/// The calls below one subdirectory, or those beside all subdirectories.
type Branch<'f, 'p> = (Option<DirectoryId>, Vec<&'f CallSite<'p>>);

pub(crate) struct Placer<'f, 'p> {
    pub facts: &'f Facts<'p>,
    pub enabling: &'f Enabling<'p>,
}

impl<'f, 'p> Placer<'f, 'p> {
    /// Groups all compiling calls. Those of a group want the same, and see the `watched`
    /// variables as its placement does.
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
            return vec![Group { placement: Placement::Directory(anchor), sites }];
        }
        let steps = sites.iter().flat_map(|site| site.steps()).collect_vec();
        let around = |step: &Step| project.directories_around(step.directory);
        let holds_all =
            |&outer: &_| steps.iter().all(|step| project.is_within(step.directory, outer));
        let Some(common) = steps.first().and_then(|first| around(first).find(holds_all)) else {
            return Vec::new();
        };
        let branch = |step: &Step| around(step).find(|&id| project[id].parent == Some(common));
        let by_branch = sites
            .into_iter()
            .into_group_map_by(|site| site.agreed(|call| branch(call.step)).flatten());
        let mut branches = by_branch.into_iter().sorted_by_key(|(branch, _)| *branch).collect_vec();
        let shared = self.take_last_alike(&mut branches, watched, agree);
        let groups = branches.into_iter().flat_map(|(branch, sites)| match branch {
            Some(_) => self.split(sites, watched, agree),
            None => sites
                .into_iter()
                .map(|site| Group { placement: Placement::Target(site.site), sites: vec![site] })
                .collect(),
        });
        groups.chain(shared).collect()
    }

    /// A directory's setting skips the subdirectories added above it, so those that follow the
    /// last odd one can still share one.
    fn take_last_alike(
        &self,
        branches: &mut Vec<Branch<'f, 'p>>,
        watched: &[&str],
        agree: &dyn Fn(&[&CallSite<'p>]) -> bool,
    ) -> Option<Group<'f, 'p>> {
        let facts = self.facts;
        let (last, sites) = branches.last()?;
        let (sample, added) = (sites[0], &facts.project[facts.project[(*last)?].added_by?]);
        let is_alike = |site: &&'f CallSite<'p>| {
            agree(&[site, sample])
                && site.steps().all(|step| facts.home(step) == facts.home(added))
                && self.is_unchanged(watched, added, site)
        };
        let is_odd =
            |(branch, sites): &Branch<'f, 'p>| branch.is_none() || !sites.iter().all(is_alike);
        let first = branches.iter().rposition(is_odd).map_or(0, |odd| odd + 1);
        if branches.len() - first < 2 {
            return None;
        }
        let sites = branches[first..].iter().flat_map(|(_, sites)| sites.clone()).collect_vec();
        let anchor = self.anchor(&sites, watched)?;
        branches.truncate(first);
        Some(Group { placement: Placement::Directory(anchor), sites })
    }

    /// Whether a call sees the `watched` variables as a statement above it does.
    fn is_unchanged(&self, watched: &[&str], statement: &Step, site: &CallSite) -> bool {
        let project = self.facts.project;
        watched.iter().all(|name| {
            site.steps().all(|step| {
                project.variable(name, statement.moment, step.when).value
                    == project.value_at(name, step)
            })
        })
    }

    /// The statement before which a directory's setting reaches these calls and no others.
    pub fn anchor(&self, sites: &[&CallSite<'p>], watched: &[&str]) -> Option<&'p Step> {
        let facts = self.facts;
        let steps = sites.iter().flat_map(|site| site.steps()).collect_vec();
        let anchor = facts.anchor(&steps)?;
        let is_reached = |step: &Step| facts.applies_to(anchor, step);
        let own: FxHashSet<_> = sites.iter().map(|site| site.site).collect();
        let mut others =
            facts.compiling_below(anchor.directory).filter(|it| !own.contains(&it.site));
        // The sources of WRAP_CUDA have no target of their own to carry a setting.
        let has_no_choice = sites.iter().any(|site| site.role == Role::WrapCuda);
        let fits = !facts.is_mixed()
            && !self.enabling.comes_after(facts, anchor)
            && !others.any(|other| other.steps().any(is_reached))
            && steps.iter().all(|step| facts.home(step) == facts.home(anchor))
            && sites.iter().all(|site| self.is_unchanged(watched, anchor, site));
        (fits || has_no_choice).then_some(anchor)
    }
}
