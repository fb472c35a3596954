//! Names of sets, scores, resources and placements that nothing has.

use std::collections::BTreeSet;

use api::text::quote;

use super::{Audience, Search};
use crate::cache::ScoreName;
use crate::policy::Prioritizer;

impl Search<'_> {
    pub(super) fn sets(&mut self) {
        let cx = self.cx;
        let (sets, namespace, wanted) = (&cx.cache.sets, &cx.placement().namespace, &cx.policy.cluster_sets);
        let sees_all = self.audience == Audience::Administrator;
        let visible = || sets.names().map(|name| &**name).filter(|name| sees_all || sets.is_bound(namespace, name));
        let likely = |search: &Self, name: &str| search.likely(name, search.metered(visible()).collect::<Vec<_>>());
        for name in wanted.iter().filter(|name| !sets.is_bound(namespace, name)) {
            let set = quote(name);
            self.say(match (sees_all, sets.exists(name)) {
                (true, true) => {
                    format!("The set {set} is not bound to {namespace}: add a ManagedClusterSetBinding there.")
                }
                (true, false) => format!("There is no set {set}{}", likely(self, name)),
                (false, _) => format!("No set {set} is bound to {namespace}{}", likely(self, name)),
            });
        }
        let in_use = sets.bound_to(namespace).filter(|name| wanted.is_empty() || wanted.contains(&***name));
        let (existing, missing): (Vec<_>, Vec<_>) = in_use.partition(|name| sets.exists(name));
        for name in missing {
            self.say(format!("The binding {} names a set that doesn't exist{}", quote(name), likely(self, name)));
        }
        if wanted.is_empty() && sets.bound_to(namespace).next().is_none() {
            self.say(format!("No set is bound to {namespace}: add a ManagedClusterSetBinding there."));
        } else if self.candidates.is_empty() && cx.scope.has_sets() && cx.scope.problem.is_none() {
            let (sets, label) =
                (existing.iter().map(|name| &***name).collect::<Vec<_>>().join(", "), api::CLUSTER_SET_LABEL);
            self.say(format!("No cluster is in {sets}. A cluster joins by the set's selector, or the label {label}."));
        }
    }

    pub(super) fn scores(&mut self) {
        let cx = self.cx;
        for entry in &cx.policy.prioritizers {
            if let Prioritizer::AddOn(column) = entry.prioritizer
                && !cx.cache.columns[column].present.meets(self.candidates)
                && let Some(name) = cx.cache.columns.key(column)
            {
                self.score(name);
            }
        }
    }

    fn score(&mut self, ScoreName { resource, score }: &ScoreName) {
        let all = self.ids().flat_map(|id| self.cx.cache.info(id).scores.iter());
        let (named, others): (Vec<_>, Vec<_>) = all.partition(|set| set.resource == *resource);
        if named.is_empty() {
            let end = self.likely(resource, others.iter().map(|set| set.resource.as_str()).collect::<BTreeSet<_>>());
            return self.say(format!("No candidate has the AddOnPlacementScore {}{end}", quote(resource)));
        }
        let values = self.metered(named.iter().flat_map(|set| &set.values));
        let known: BTreeSet<_> = values.map(|(name, _)| name.as_str()).collect();
        if !known.contains(score.as_str()) {
            let end = self.likely(score, known);
            self.say(format!("No candidate has the score {} in {}{end}", quote(score), quote(resource)));
        }
    }

    pub(super) fn resources(&mut self) {
        for resource in self.cx.policy.requested().map(|(resource, _)| resource).collect::<BTreeSet<_>>() {
            if !self.clusters().any(|cluster| cluster.allocatable.contains_key(&**resource)) {
                let known = self.metered(self.clusters().flat_map(|cluster| cluster.allocatable.keys()));
                let end = self.likely(resource, known.map(String::as_str).collect::<BTreeSet<_>>());
                self.say(format!("No candidate has the allocatable resource {}{end}", quote(resource)));
            }
        }
    }

    pub(super) fn placements(&mut self) {
        let (cx, placement) = (self.cx, self.cx.placement());
        for (field, name) in cx.policy.named_placements().filter(|(_, name)| cx.cache.sibling(cx.id, name).is_none()) {
            let all = self.metered(cx.cache.placements.ids()).map(|id| &cx.cache.placements[id]);
            let near = all.filter(|other| other.namespace == placement.namespace && other.name != placement.name);
            let end = self.likely(name, near.map(|other| &*other.name).collect::<Vec<_>>());
            self.say(format!("spec.{field} names {}, but there is no such placement{end}", quote(name)));
        }
    }
}
