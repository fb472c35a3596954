//! What bears on the result for now, without showing in it.

use std::collections::BTreeSet;

use api::text::{counted, quote, some_of};
use api::time;
use engine::Inspection;
use engine::cache::ClusterId;
use engine::policy::Prioritizer;
use engine::publish::describe_quota;
use engine::schedule::{Context, Outcome, PreemptionScope, prioritizers, quota};

pub fn find(inspection: &Inspection) -> Vec<String> {
    let Some((outcome, _)) = &inspection.result else { return Vec::new() };
    let mut candidates = inspection.candidates.to_vec();
    candidates.sort_unstable_by_key(|&id| inspection.cx.cache.name_ranks()[id]);
    let mut search = Search { cx: &inspection.cx, candidates, notes: Vec::new() };
    if inspection.has_unapplied_edit {
        search.say("Its latest edit is not applied, so all this is by the spec before that.".into());
    }
    search.scores();
    search.expressions();
    search.groups(outcome);
    search.queue(outcome);
    search.preemption(outcome);
    search.ranking();
    search.notes
}

struct Search<'a> {
    cx: &'a Context<'a>,
    /// By name.
    candidates: Vec<ClusterId>,
    notes: Vec<String>,
}

impl Search<'_> {
    fn say(&mut self, note: String) {
        self.notes.push(note);
    }

    fn scores(&mut self) {
        let cx = self.cx;
        let resources = cx.policy.prioritizers.iter().filter_map(|entry| match entry.prioritizer {
            Prioritizer::AddOn(column) => Some(&cx.cache.columns.key(column)?.resource),
            _ => None,
        });
        for resource in resources.collect::<BTreeSet<_>>() {
            let all = self.candidates.iter().flat_map(|&id| cx.cache.info(id).scores.iter().map(move |set| (id, set)));
            let expired: Vec<_> = all.filter(|(_, set)| set.resource == *resource && set.has_expired(cx.now)).collect();
            if let Some(last) = expired.iter().filter_map(|(_, set)| set.valid_until).max() {
                let clusters = some_of(expired.iter().map(|(id, _)| cx.cache.name(*id)), 3);
                let effect = if cx.policy.require_scores { "missing" } else { "0" };
                let (resource, last) = (quote(resource), time::format(last));
                let grace =
                    if cx.cache.timing.grace.is_zero() { "" } else { " (on a published cluster, after a grace)" };
                self.say(format!(
                    "The scores {resource} of {clusters} expired by {last}, and count as {effect}{grace}."
                ));
            }
        }
    }

    fn expressions(&mut self) {
        let cx = self.cx;
        for used in cx.policy.expressions.iter().filter(|used| cx.policy.scores_by(used.id)) {
            let errors = &cx.cache.expressions[used.id].errors;
            let errors: Vec<_> = self.candidates.iter().filter_map(|&id| errors.get(id)).collect();
            if let Some(error) = errors.first().filter(|_| errors.len() < self.candidates.len()) {
                let count = counted(errors.len(), "candidate");
                self.say(format!("{} fails on {count}, and gives 0 there: {}", used.path, error.message));
            }
        }
    }

    fn groups(&mut self, outcome: &Outcome) {
        let cx = self.cx;
        let filled: BTreeSet<_> = outcome.selected.iter().map(|&id| cx.policy.group(cx.cache, id)).collect();
        for (index, group) in cx.policy.groups.iter().enumerate() {
            let matches = |&id: &ClusterId| cx.cache.selectors[group.selector].contains(id);
            // A group that matches no candidate gets a hint of its own.
            if filled.is_empty() || filled.contains(&index) || !self.candidates.iter().any(matches) {
                continue;
            }
            let why = match outcome.selected.iter().any(matches) {
                true => "has no cluster that an earlier group hasn't taken",
                false => "matches no selected cluster",
            };
            self.say(format!("The group {} {why}, so a rollout goes on without it.", quote(&group.name)));
        }
    }

    fn queue(&mut self, outcome: &Outcome) {
        let cx = self.cx;
        let selected = outcome.selected.len();
        if let Some((resource, words)) = quota::exhausted(cx, selected).zip(describe_quota(cx, selected)) {
            let used = cx.cache.tenant(&cx.placement().namespace).map(|it| it.charge.of(resource)).unwrap_or_default();
            self.say(format!("It can have no more clusters, as {words}. The namespace holds {used}."));
        }
        if let Some(reservation) = cx.cache.reservation.as_ref().filter(|reservation| reservation.placement == cx.id) {
            self.say(format!("It has waited long enough to reserve {}.", cx.cache.name(reservation.cluster)));
        }
    }

    fn preemption(&mut self, outcome: &Outcome) {
        let (cx, placement) = (self.cx, self.cx.placement());
        let lacks_room = outcome.rejected.keys().any(|rejection| rejection.is_resolvable());
        if cx.policy.preempts && lacks_room && cx.policy.is_short(outcome.selected.len() + outcome.nominations.len()) {
            let among = |place| format!("Evicting placements {place} of a priority below {}", placement.priority);
            self.say(match cx.preemption {
                PreemptionScope::Off => "It preempts no one, as --preemption is off.".into(),
                PreemptionScope::Namespace => {
                    among("in this namespace") + " would free no more capacity that it can use."
                }
                PreemptionScope::Hub => among("on the hub") + " would free no more capacity that it can use.",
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
    }
}
