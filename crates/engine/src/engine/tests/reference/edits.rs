//! Which spec a placement goes by: an edit is applied unless it is misconfigured or lacks room.

use std::collections::{BTreeMap, BTreeSet};

use super::{Answer, Holds, Names, Question};
use crate::engine::Key;

type Claims = BTreeMap<String, BTreeSet<Key>>;

impl<'a> Question<'a> {
    /// By the spec that the answer applies.
    pub fn following(self, answer: &'a Answer) -> Self {
        Self { spec: answer.spec.as_ref().unwrap_or(self.spec), ..self }
    }

    pub fn answer(&self) -> Answer {
        self.answer_doubting([false; 2])
    }

    /// `is_faulty` makes the applied spec, or the present one, count as misconfigured in any case.
    pub fn answer_doubting(&self, is_faulty: [bool; 2]) -> Answer {
        let (present, in_force) = (&self.hub.placements[self.key].spec, self.hub.in_force(self.key));
        let (applied, edit) = (Question { spec: &in_force, ..*self }, Question { spec: present, ..*self });
        let is_in_cycle = |counts_edits| self.hub.followers_by(self.key, counts_edits).contains(self.key);
        let has_mistake = is_faulty[1] || edit.has_mistake();
        let misconfigured = has_mistake || is_in_cycle(true);

        let mut claims = None;
        if in_force != *present && !has_mistake && !edit.names_a_follower() {
            claims = edit.shortage(&applied);
            if claims.is_none() {
                let whole = Question { holds: Holds::default(), ..edit };
                return Answer { applies_edit: true, misconfigured, ..whole.answer_with_holds(&applied) };
            }
        }
        let mut answer = match is_faulty[0] || applied.has_mistake() || is_in_cycle(false) {
            true => applied.keep_clusters(),
            false => applied.answer_with_holds(&applied),
        };
        (answer.misconfigured, answer.edit_lacks_room) = (misconfigured, claims.is_some());
        if let Some(claims) = claims.filter(|claims| !claims.is_empty()) {
            (answer.claims, answer.claimed_for) = (claims, edit.terms());
        }
        answer
    }

    fn names_a_follower(&self) -> bool {
        let (followers, affinity) = (self.hub.followers(self.key), &self.spec.affinity);
        let mut terms = affinity.with.iter().chain(&affinity.away_from);
        terms.any(|term| followers.contains(&self.key.sibling(&term.placement.as_str().into())))
    }

    /// What is left when the lost clusters are taken out without an evaluation, as in a preemption.
    pub fn without_lost(&self) -> Names {
        let has_edit = self.hub.in_force(self.key) != self.hub.placements[self.key].spec;
        let is_sound = (has_edit || !self.holdings[self.key].misconfigured)
            && !self.has_mistake()
            && !self.hub.followers_by(self.key, false).contains(self.key);
        let is_lost = |name: &str| {
            self.is_withdrawn(name) || (is_sound && self.taints(name).or(self.required_scores(name)).is_some())
        };
        self.published.iter().filter(|name| !is_lost(name)).cloned().collect()
    }

    fn keep_clusters(&self) -> Answer {
        let selected = self.published.iter().filter(|name| !self.is_withdrawn(name)).cloned().collect();
        Answer { candidates: self.candidates(), selected, ..Answer::default() }
    }

    /// If this edit's requests or keys can't be granted yet: what it claims by preemption.
    fn shortage(&self, applied: &Question) -> Option<Claims> {
        if !self.asks_for_more() || self.published.is_empty() {
            return None;
        }
        let with = |holds| Question { holds, ..*self };
        let old = with(Holds { recorded_terms: true, ..Holds::default() }).answer_among(self.candidates());
        let new = with(Holds::default()).answer_among(self.candidates());
        let kept: Names = old.selected.iter().filter(|name| self.published.contains(*name)).cloned().collect();
        let (sticky, needed) = (self.spec.sticky == Some(true), self.published.len().min(old.selected.len()));
        let has_enough = match (sticky, self.number()) {
            (false, _) => new.selected.len() >= needed,
            (true, Some(_)) => new.selected.iter().filter(|name| self.published.contains(*name)).count() >= kept.len(),
            (true, None) => kept.iter().all(|name| new.selected.contains(name)),
        };

        // A cluster that the applied spec is losing could be kept by a hold, so the new terms must fit there too.
        let (staying, going): (Vec<_>, Vec<_>) = self.published.iter().partition(|name| new.selected.contains(name));
        let is_rejected =
            |name: &&String| !applied.candidates().contains(*name) || applied.unresolvable(name).is_some();
        let losing: Vec<_> = going.into_iter().filter(is_rejected).collect();
        let misfits = losing.iter().any(|name| self.resolvable(name).is_some());
        let quota_allows = |clusters| self.quota_allows().is_none_or(|most| most >= clusters);
        let is_wanted = has_enough || (self.rebalance && quota_allows(needed));
        if is_wanted && !misfits && quota_allows(staying.len() + losing.len()) {
            return None;
        }

        let without_victims = |name: &String| (name.clone(), BTreeSet::new());
        if has_enough || misfits {
            return Some(self.holdings[self.key].reserved.intersection(&new.eligible).map(without_victims).collect());
        }
        let all_or_none = |mut trial: Answer, needed: usize| {
            if trial.claims.is_empty() || trial.selected.len() + trial.claims.len() < needed {
                return Claims::new();
            }
            trial.claims.extend(trial.selected.iter().map(without_victims));
            trial.claims
        };
        if !sticky && self.number().is_some() {
            // What is cleared would do on the recorded terms too.
            let opened = new.claims.keys().filter(|name| !old.selected.contains(name)).count();
            return Some(all_or_none(new, (needed + opened).min(self.published.len()).min(self.number()?)));
        }
        let in_place = |clusters: Names| {
            let number = clusters.len().min(self.number().unwrap_or(usize::MAX));
            all_or_none(with(Holds { number: Some(number), ..Holds::default() }).answer_among(clusters), number)
        };
        let begun = &(&self.holdings[self.key].reserved & self.published) & &old.eligible;
        let resumed = if begun.len() >= kept.len() && begun != kept { in_place(begun) } else { Claims::new() };
        let names_a_placement = self.spec.preferences.iter().any(|tier| !tier.placement.is_empty());
        let tier_can_change = self.number().is_none() && names_a_placement && kept != self.published & &old.eligible;
        Some(if !resumed.is_empty() || tier_can_change { resumed } else { in_place(kept) })
    }
}
