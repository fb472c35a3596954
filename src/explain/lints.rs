//! What is valid but probably not meant, and what bears on the result without showing in it.

use std::collections::BTreeSet;

use super::{counted, sets_in_use, some_of};
use crate::api::text::{quote, suggest};
use crate::api::{self, time};
use crate::cache::{Cluster, ClusterId, ScoreName, SelectorId};
use crate::engine::Inspection;
use crate::policy::Prioritizer;
use crate::schedule::{Context, Outcome, PreemptionScope, prioritizers};
use crate::select::{Property, Source, Test};

pub fn find(inspection: &Inspection) -> Vec<String> {
    let mut candidates = inspection.candidates.to_vec();
    candidates.sort_unstable_by_key(|&id| inspection.cx.cache.name_ranks()[id]);
    let mut search = Search { cx: &inspection.cx, candidates, hints: Vec::new() };
    search.sets();
    if let Ok((outcome, _)) = &inspection.result {
        if let Ok(spec) = api::effective_spec(inspection.placement) {
            search.tolerations(&spec.tolerations);
        }
        if !search.candidates.is_empty() {
            search.properties();
            search.scores();
            search.expressions();
            search.resources();
        }
        search.groups(outcome);
        search.neighbours(outcome);
        search.ranking();
    }
    search.hints
}

struct Search<'a> {
    cx: &'a Context<'a>,
    /// By name.
    candidates: Vec<ClusterId>,
    hints: Vec<String>,
}

/// The end of a sentence that says that there is no such word.
fn likely<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    suggest(word, known).map_or(".".into(), |meant| format!("; did you mean {}?", quote(meant)))
}

impl<'a> Search<'a> {
    fn say(&mut self, hint: String) {
        if !self.hints.contains(&hint) {
            self.hints.push(hint);
        }
    }

    fn clusters(&self) -> impl Iterator<Item = &'a Cluster> {
        self.candidates.iter().filter_map(|&id| self.cx.cache.cluster(id))
    }

    fn sets(&mut self) {
        let cx = self.cx;
        let (sets, namespace, wanted) = (&cx.cache.sets, &cx.placement().namespace, &cx.policy.cluster_sets);
        let existing: BTreeSet<&str> = sets.names().map(|name| &**name).collect();
        let bound: BTreeSet<&str> =
            sets.bindings().filter(|(other, _)| *other == namespace).map(|(_, name)| &**name).collect();
        for name in wanted.iter().filter(|name| !bound.contains(name.as_str())) {
            let set = quote(name);
            self.say(match existing.contains(name.as_str()) {
                true => format!("The set {set} is not bound to {namespace}: add a ManagedClusterSetBinding there."),
                false => format!("There is no set {set}{}", likely(name, existing.iter().copied())),
            });
        }
        for name in bound.difference(&existing).filter(|name| wanted.is_empty() || wanted.contains(**name)) {
            let end = likely(name, existing.iter().copied());
            self.say(format!("The binding {} names a set that doesn't exist{end}", quote(name)));
        }
        if bound.is_empty() && wanted.is_empty() {
            self.say(format!("No set is bound to {namespace}: add a ManagedClusterSetBinding there."));
        } else if self.candidates.is_empty() && cx.scope.has_sets() && cx.scope.problem.is_none() {
            let (sets, label) = (some_of(sets_in_use(cx), 4), api::CLUSTER_SET_LABEL);
            self.say(format!("No cluster is in {sets}. A cluster joins by the set's selector, or the label {label}."));
        }
    }

    fn tolerations(&mut self, tolerations: &[api::Toleration]) {
        let keys: BTreeSet<&str> = self.clusters().flat_map(|cluster| &cluster.taints).map(|it| &*it.key).collect();
        for (index, api::Toleration { key, operator, .. }) in tolerations.iter().enumerate() {
            let path = format!("spec.tolerations[{index}]");
            if !["", "Equal", "Exists"].contains(&operator.as_str()) {
                let end = likely(operator, ["Equal", "Exists"]);
                self.say(format!("{path} matches no taint, as its operator is {}{end}", quote(operator)));
            }
            // Most tolerations are for taints that no cluster has yet. Those that come with the hub look alike.
            let is_known = keys.contains(key.as_str()) || key.starts_with(api::GROUP);
            let short_for = keys.iter().copied().find(|other| other.rsplit('/').next() == Some(key));
            if let Some(meant) = short_for.or_else(|| suggest(key, keys.iter().copied())).filter(|_| !is_known) {
                self.say(format!("No candidate has the taint {}; did you mean {}?", quote(key), quote(meant)));
            }
        }
    }

    fn properties(&mut self) {
        let policy = self.cx.policy;
        let matches = policy.predicates.iter().chain(policy.preferences.iter().map(|tier| &tier.selector));
        let matches = matches.map(|entry| entry.selector);
        let selectors: Vec<SelectorId> = matches.chain(policy.groups.iter().map(|group| group.selector)).collect();
        for selector in selectors.into_iter().filter_map(|id| self.cx.cache.selectors.key(id)) {
            selector.requirements.iter().for_each(|wanted| self.property(&wanted.property, &wanted.test));
        }
        let domains = policy.affinity.iter().filter_map(|term| term.domain.as_ref());
        for property in policy.spread.iter().map(|constraint| &constraint.property).chain(domains) {
            self.property(property, &Test::Exists);
        }
    }

    fn property(&mut self, property: &Property, test: &Test) {
        let values: BTreeSet<&str> = self.clusters().filter_map(|it| property.value_in(&it.properties)).collect();
        if values.is_empty() {
            return self.missing_key(property, matches!(test, Test::In(_) | Test::Exists));
        }
        let (Test::In(wanted) | Test::NotIn(wanted)) = test else { return };
        // Beside a value that is in use, one that resembles it is more likely a sibling, such as another zone.
        let others = values.iter().copied().filter(|value| !wanted.iter().any(|listed| listed == value));
        let others: Vec<_> = others.collect();
        for value in wanted.iter().filter(|value| !values.contains(value.as_str())) {
            if let Some(meant) = suggest(value, others.iter().copied()) {
                self.say(format!("No candidate's {property} is {}; did you mean {}?", quote(value), quote(meant)));
            }
        }
    }

    fn missing_key(&mut self, property: &Property, is_needed: bool) {
        let keys = |source: Source| -> BTreeSet<&str> {
            let maps = self.clusters().map(|cluster| match source {
                Source::Label => &cluster.properties.labels,
                Source::Claim => &cluster.properties.claims,
            });
            maps.flat_map(|map| map.keys().map(String::as_str)).collect()
        };
        let (other, noun) =
            if property.source == Source::Label { (Source::Claim, "claim") } else { (Source::Label, "label") };
        let end = match keys(other).contains(property.key.as_str()) {
            true => format!(", but there is a {noun} of that name."),
            false => likely(&property.key, keys(property.source)),
        };
        if is_needed || end != "." {
            self.say(format!("No candidate has the {property}{end}"));
        }
    }

    fn scores(&mut self) {
        let cx = self.cx;
        for entry in &cx.policy.prioritizers {
            if let Prioritizer::AddOn(column) = entry.prioritizer
                && let Some(name) = cx.cache.columns.key(column)
            {
                self.score(name);
            }
        }
    }

    fn score(&mut self, ScoreName { resource, score }: &ScoreName) {
        let cx = self.cx;
        let all = self.candidates.iter().flat_map(|&id| cx.cache.info(id).scores.iter().map(move |set| (id, set)));
        let (named, others): (Vec<_>, Vec<_>) = all.partition(|(_, set)| set.resource == *resource);
        if named.is_empty() {
            let known: BTreeSet<_> = others.iter().map(|(_, set)| set.resource.as_str()).collect();
            let end = likely(resource, known);
            return self.say(format!("No candidate has the AddOnPlacementScore {}{end}", quote(resource)));
        }
        let known: BTreeSet<_> = named.iter().flat_map(|(_, set)| &set.values).map(|(name, _)| name.as_str()).collect();
        if !known.contains(score.as_str()) {
            let end = likely(score, known);
            return self.say(format!("No candidate has the score {} in {}{end}", quote(score), quote(resource)));
        }
        let expired: Vec<_> = named.iter().filter(|(_, set)| set.has_expired(cx.now)).collect();
        if let Some(last) = expired.iter().filter_map(|(_, set)| set.valid_until).max() {
            let clusters = some_of(expired.iter().map(|(id, _)| cx.cache.name(*id)), 3);
            let effect = if cx.policy.require_scores { "missing" } else { "0" };
            let (resource, last) = (quote(resource), time::format(last));
            self.say(format!("The scores {resource} of {clusters} expired by {last}, and count as {effect}."));
        }
    }

    fn expressions(&mut self) {
        let cx = self.cx;
        for used in &cx.policy.expressions {
            let expression = &cx.cache.expressions[used.id];
            let is_score = cx.policy.prioritizers.iter().any(|it| it.prioritizer == Prioritizer::Expression(used.id));
            let errors: Vec<_> = self.candidates.iter().filter_map(|id| expression.errors.get(id)).collect();
            let path = &used.path;
            match errors.first() {
                Some(error) if errors.len() == self.candidates.len() => {
                    self.say(format!("{path} fails on every candidate: {}", error.message));
                }
                Some(error) if is_score => {
                    let count = counted(errors.len(), "candidate");
                    self.say(format!("{path} fails on {count}, and gives 0 there: {}", error.message));
                }
                _ if is_score && !self.candidates.iter().any(|&id| expression.scores.present.contains(id)) => {
                    self.say(format!("{path} gives no number, so every candidate scores 0."));
                }
                _ => {}
            }
        }
    }

    fn resources(&mut self) {
        let Some(requests) = &self.cx.policy.requests else { return };
        let known: BTreeSet<_> = self.clusters().flat_map(|it| it.allocatable.keys().map(String::as_str)).collect();
        for resource in requests.resources().keys().filter(|resource| !known.contains(&***resource)) {
            let end = likely(resource, known.iter().copied());
            self.say(format!("No candidate has the allocatable resource {}{end}", quote(resource)));
        }
    }

    fn groups(&mut self, outcome: &Outcome) {
        let cx = self.cx;
        let filled: BTreeSet<_> = outcome.selected.iter().map(|&id| cx.policy.group(cx.cache, id)).collect();
        for (index, group) in cx.policy.groups.iter().enumerate() {
            if filled.is_empty() || filled.contains(&index) {
                continue;
            }
            let why = match outcome.selected.iter().any(|&id| cx.cache.selectors[group.selector].contains(id)) {
                true => "has no cluster that an earlier group hasn't taken",
                false => "matches no selected cluster",
            };
            self.say(format!("The group {} {why}, so a rollout goes on without it.", quote(&group.name)));
        }
    }

    fn neighbours(&mut self, outcome: &Outcome) {
        let (cx, placement) = (self.cx, self.cx.placement());
        for (term, _) in cx.policy.affinity.iter().zip(&placement.leaders).filter(|(_, leader)| leader.is_none()) {
            let all = cx.cache.placements.ids().map(|id| &cx.cache.placements[id]);
            let near = all.filter(|other| other.namespace == placement.namespace && other.name != placement.name);
            let end = likely(&term.placement, near.map(|other| &*other.name));
            self.say(format!("spec.affinity names {}, but there is no such placement{end}", quote(&term.placement)));
        }
        let lacks_room = outcome.rejected.keys().any(|rejection| rejection.is_resolvable());
        if cx.policy.preempts && lacks_room && cx.policy.is_short(outcome.selected.len() + outcome.nominations.len()) {
            let among = |place| format!("Evicting placements {place} of a priority below {}", placement.priority);
            self.say(match cx.preemption {
                PreemptionScope::Off => "It preempts no one, as --preemption is off.".into(),
                PreemptionScope::Namespace => among("in this namespace") + " would make no more room that it can use.",
                PreemptionScope::Hub => among("on the hub") + " would make no more room that it can use.",
            });
        }
    }

    fn ranking(&mut self) {
        let cx = self.cx;
        if prioritizers::weight(cx, Prioritizer::Steady) < 0 {
            self.say("Steady has a negative weight, so each evaluation tends to move to other clusters.".into());
        }
        if cx.rebalance {
            self.say("A rebalance is pending, so no cluster is ranked as published.".into());
        }
        if cx.outage.brake_is_on() {
            self.say("The outage brake is on: unreachable clusters stay in their decisions, and join none.".into());
        }
    }
}
