//! Candidates, and the rejections that no other placement's leaving can lift.
//!
//! A rejection is the words that follow a count of several clusters in a status message.

use api::{AffinityTerm, Taint, Toleration};
use jiff::SignedDuration;

use super::ranking::Prioritizer;
use super::{Names, Question};

impl<'a> Question<'a> {
    pub(super) fn bound_sets(&self) -> Vec<&'a str> {
        let bindings = self.hub.bindings.iter().filter(|binding| binding.namespace == self.key.namespace);
        bindings.map(|binding| &*binding.name).filter(|set| self.hub.sets.contains_key(*set)).collect()
    }

    pub(super) fn sets_in_use(&self) -> Vec<&'a str> {
        let listed = &self.spec().cluster_sets;
        self.bound_sets().into_iter().filter(|set| listed.is_empty() || listed.iter().any(|name| name == set)).collect()
    }

    pub(super) fn candidates(&self) -> Names {
        let members = |set| if self.hub.is_invalid_set(set) { self.published.clone() } else { self.hub.members(set) };
        self.sets_in_use().into_iter().flat_map(members).filter(|name| self.is_live(name)).collect()
    }

    pub(super) fn is_live(&self, name: &str) -> bool {
        self.hub.clusters.get(name).is_some_and(|(cluster, _)| cluster.metadata.deletion_timestamp.is_none())
    }

    pub(super) fn is_withdrawn(&self, name: &str) -> bool {
        let holds = |set: &&str| !self.hub.is_invalid_set(set) && self.hub.members(set).contains(name);
        !(self.candidates().contains(name) || (self.is_live(name) && self.bound_sets().iter().any(holds)))
    }

    pub fn is_unwell(&self, name: &str) -> bool {
        self.hub.has_health_taint(name)
            || (self.hub.is_recovering(name) && !self.published.is_empty())
            || (self.hub.is_pending(name) && !self.candidates().iter().all(|other| self.hub.is_pending(other)))
    }

    /// What another placement of the namespace publishes.
    pub(super) fn clusters_of(&self, placement: &str) -> impl Iterator<Item = &'a String> {
        let key = self.key.sibling(&placement.into());
        self.holdings
            .get(&key)
            .filter(|_| self.hub.placements.contains_key(&key))
            .into_iter()
            .flat_map(|other| &other.published)
    }

    pub(super) fn unresolvable(&self, name: &str) -> Option<String> {
        self.predicates(name)
            .or_else(|| self.taints(name))
            .or_else(|| self.required_scores(name))
            .or_else(|| self.topology_keys(name))
            .or_else(|| self.affinity(name))
    }

    fn predicates(&self, name: &str) -> Option<String> {
        let predicates = &self.spec().predicates;
        let matched = predicates.iter().any(|predicate| self.hub.matches(name, &predicate.required_cluster_selector));
        (!predicates.is_empty() && !matched).then(|| "match no predicate".into())
    }

    pub(super) fn taints(&self, name: &str) -> Option<String> {
        let is_new = !self.published.contains(name);
        let rejects = |taint: &&Taint| match taint.effect.as_str() {
            "NoSelect" => true,
            "NoSelectIfNew" => is_new,
            _ => false,
        };
        self.untolerated(name).find(rejects).map(|taint| format!("have the taint {}", taint.key))
    }

    pub(super) fn untolerated(&self, name: &str) -> impl Iterator<Item = &'a Taint> {
        let tolerated = |taint| self.spec().tolerations.iter().any(|toleration| self.tolerates(toleration, taint));
        self.cluster(name).spec.taints.iter().filter(move |taint| !tolerated(taint))
    }

    fn tolerates(&self, toleration: &Toleration, taint: &Taint) -> bool {
        let value_matches = match toleration.operator.as_str() {
            "Exists" => true,
            "" | "Equal" => toleration.value == taint.value,
            _ => false,
        };
        let lasts =
            |seconds| taint.time_added.is_some_and(|added| self.hub.now < added + SignedDuration::from_secs(seconds));
        (toleration.effect.is_empty() || toleration.effect == taint.effect)
            && (toleration.key.is_empty() || toleration.key == taint.key)
            && value_matches
            && toleration.toleration_seconds.is_none_or(lasts)
    }

    pub(super) fn required_scores(&self, name: &str) -> Option<String> {
        if self.spec().require_scores != Some(true) {
            return None;
        }
        self.prioritizers().into_iter().find_map(|weighted| match weighted.prioritizer {
            Prioritizer::AddOn(score) if self.hub.current_score(name, score).is_none() => {
                Some(format!("have no current score AddOn/{}/{}", score.resource_name, score.score_name))
            }
            _ => None,
        })
    }

    fn topology_keys(&self, name: &str) -> Option<String> {
        let constraints = self.spec().spread_policy.spread_constraints.iter();
        let mut hard = constraints.filter(|constraint| constraint.when_unsatisfiable == "DoNotSchedule");
        let lacked = hard.find(|each| self.hub.value(name, &each.topology_key_type, &each.topology_key).is_none())?;
        Some(format!("lack the {}", property(&lacked.topology_key_type, &lacked.topology_key)))
    }

    fn affinity(&self, name: &str) -> Option<String> {
        let affinity = &self.spec().affinity;
        let with = affinity.with.iter().filter(|term| self.shares_domain(name, term) != Some(true));
        let away = affinity.away_from.iter().filter(|term| self.shares_domain(name, term) != Some(false));
        let (words, term) = with.map(|term| ("with", term)).chain(away.map(|term| ("away from", term))).next()?;
        let by = match term.topology_key.as_str() {
            "" => String::new(),
            key => format!(" by the {}", property(&term.topology_key_type, key)),
        };
        Some(format!("are not {words} {}{by}", term.placement))
    }

    /// None if the cluster lacks the key.
    fn shares_domain(&self, name: &str, term: &AffinityTerm) -> Option<bool> {
        let domain = |name: &str| match term.topology_key.as_str() {
            "" => Some(name.to_owned()),
            key => self.hub.value(name, &term.topology_key_type, key).map(str::to_owned),
        };
        let own = domain(name)?;
        Some(self.clusters_of(&term.placement).any(|theirs| domain(theirs).as_ref() == Some(&own)))
    }
}

fn property(kind: &str, key: &str) -> String {
    format!("{} {key}", if kind == "Claim" { "claim" } else { "label" })
}
