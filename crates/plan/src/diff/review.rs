//! What an edit does to each placement in the end, why, and whether the edit is to blame.

use std::collections::{BTreeMap, BTreeSet};

use engine::cache::Name;
use engine::moves::{Hold, HoldReason};
use engine::{Key, PlacementSummary};
use serde::Serialize;

use super::change::{Action, LineKind};
use super::changes::Diff;
use super::competition::{Competition, Order};
use crate::forecast::{Forecast, clusters};
use crate::words::as_text;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    #[serde(serialize_with = "as_text")]
    pub placement: Key,
    pub action: Action,
    pub caused_by_edit: bool,
    pub clusters_before: usize,
    pub clusters_after: usize,
    pub added: Vec<Move>,
    pub removed: Vec<Move>,
    /// Of the clusters that stay, and problems that end.
    pub other_changes: Vec<String>,
    /// The worst first.
    pub problems: Vec<Problem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depends_on_order_of: Option<Order>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Move {
    pub cluster: Name,
    pub reason: String,
    pub message: String,
    /// It waits for a hold or an overlap, which `reason` names.
    pub delayed: bool,
    pub caused_by_edit: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    #[serde(rename = "type", serialize_with = "as_text")]
    pub kind: ProblemKind,
    pub message: String,
    pub caused_by_edit: bool,
}

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProblemKind {
    Emptied,
    Misconfigured,
    Unsatisfied,
    Held,
    Warnings,
}

impl std::fmt::Display for ProblemKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Review {
    /// One for each placement that would change, have a problem or compete for capacity. `baseline` is what would happen
    /// without the edit: with none, the edit is to blame for everything.
    pub fn all(
        diff: &Diff,
        forecast: &Forecast,
        baseline: Option<&Forecast>,
        competition: Option<&Competition>,
    ) -> Vec<Self> {
        let changes: BTreeMap<_, _> = diff.changes.iter().map(|(key, change)| (key, change)).collect();
        let keys: BTreeSet<_> = forecast.after.keys().chain(changes.keys().copied()).collect();
        let reviews = keys.into_iter().map(|key| {
            let mut review = Self::of(key, forecast, baseline);
            review.depends_on_order_of = competition.filter(|it| it.placements.contains(key)).map(|it| it.order);
            if let Some(change) = changes.get(key) {
                review.action = change.action;
                review.caused_by_edit |= !change.comes_anyway;
                let others =
                    change.lines.iter().filter(|(kind, _)| matches!(kind, LineKind::Changed | LineKind::Resolved));
                review.other_changes = others.map(|(_, line)| line.clone()).collect();
            }
            review
        });
        reviews
            .filter(|it| it.action != Action::None || !it.problems.is_empty() || it.depends_on_order_of.is_some())
            .collect()
    }

    fn of(key: &Key, forecast: &Forecast, baseline: Option<&Forecast>) -> Self {
        let (after, otherwise) = (forecast.after.get(key), baseline.and_then(|it| it.after.get(key)));
        // Only the baseline still knows a placement that the edit deletes.
        let before = forecast.before.get(key).or_else(|| baseline?.before.get(key));
        let had: BTreeSet<_> = before.into_iter().flat_map(PlacementSummary::staying).collect();
        // A grace or a hold must not get a fatal edit past the gate, so what is only postponed counts as done.
        let has = clusters(forecast.end_state(), key);
        let would_have = baseline.filter(|_| otherwise.is_some()).map(|it| clusters(it.end_state(), key));
        let anyway = |name| would_have.as_ref().is_some_and(|other| other.contains(name) == has.contains(name));
        let has_now = clusters(&forecast.after, key);
        let describe =
            |name| Move::of(name, key, forecast, has_now.contains(name) != has.contains(name), !anyway(name));
        let added: Vec<_> = has.difference(&had).copied().map(describe).collect();
        let removed: Vec<_> = had.difference(&has).copied().map(describe).collect();

        let mut problems = Vec::new();
        let mut add = |kind, message, caused_by_edit| problems.push(Problem { kind, message, caused_by_edit });
        if has.is_empty() && !had.is_empty() {
            let message = if after.is_some() { "it loses every cluster" } else { "it is deleted, with its decisions" };
            add(ProblemKind::Emptied, message.to_owned(), would_have.as_ref().is_none_or(|other| !other.is_empty()));
        }
        let replicas = |it: Option<&PlacementSummary>| it.and_then(|it| it.layout.replicas());
        let did_run = before.is_some_and(|it| it.layout.cluster_count() > 0) && replicas(before) != Some(0);
        if did_run && !has.is_empty() && replicas(forecast.end_state().get(key)) == Some(0) {
            let anyway = baseline.is_some_and(|it| replicas(it.end_state().get(key)) == Some(0));
            add(ProblemKind::Emptied, "it loses every replica".to_owned(), !anyway);
        }
        if let Some(problem) = after.and_then(PlacementSummary::problem) {
            add(
                ProblemKind::Misconfigured,
                problem.clone(),
                otherwise.and_then(PlacementSummary::problem) != Some(problem),
            );
        }
        if let Some((missing, message)) = shortfall(forecast, key) {
            let is_worse = baseline.and_then(|it| shortfall(it, key)).is_none_or(|(other, _)| other < missing);
            add(ProblemKind::Unsatisfied, message, is_worse);
        }
        for hold in after.iter().flat_map(|it| &it.holds).filter(|hold| !hold.is_move()) {
            let covers = |other: &Hold| {
                let kept: BTreeSet<_> = other.clusters.iter().collect();
                other.reason == hold.reason && hold.clusters.iter().all(|name| kept.contains(name))
            };
            let is_new = !otherwise.is_some_and(|it| it.holds.iter().any(covers));
            add(ProblemKind::Held, format!("{}: {}", hold.reason.name(), hold.message), is_new);
        }
        for hint in forecast.dry_run.engine.hints(key) {
            let is_new = baseline.is_none_or(|it| !it.dry_run.engine.hints(key).contains(&hint));
            add(ProblemKind::Warnings, hint, is_new);
        }
        let moves = added.iter().chain(&removed).map(|it| it.caused_by_edit);
        let caused_by_edit = moves.chain(problems.iter().map(|it| it.caused_by_edit)).any(|caused| caused);
        Self {
            placement: key.clone(),
            action: if had == has { Action::None } else { Action::Update },
            caused_by_edit,
            clusters_before: had.len(),
            clusters_after: has.len(),
            added,
            removed,
            other_changes: Vec::new(),
            problems,
            depends_on_order_of: None,
        }
    }

    pub fn caused_problems(&self) -> impl Iterator<Item = &Problem> {
        self.problems.iter().filter(|problem| problem.caused_by_edit)
    }

    pub fn caused_removals(&self) -> usize {
        self.removed.iter().filter(|removal| removal.caused_by_edit).count()
    }
}

impl Move {
    fn of(cluster: &Name, key: &Key, forecast: &Forecast, is_postponed: bool, caused_by_edit: bool) -> Self {
        let new = |reason: &str, message: &str, delayed| Self {
            cluster: cluster.clone(),
            reason: reason.into(),
            message: message.into(),
            delayed,
            caused_by_edit,
        };
        let Some(after) = forecast.after.get(key) else {
            return new("PlacementDeleted", "the placement is deleted", false);
        };
        let hold = after.holds.iter().find(|hold| hold.clusters.contains(cluster)).or(after.holds.first());
        if after.awaiting_readiness.contains(cluster) {
            new(HoldReason::NotReady.name(), crate::words::ONCE_READY, true)
        } else if after.leaving.contains_key(cluster) {
            new(HoldReason::Overlapping.name(), "after an overlap", true)
        } else if let Some(hold) = hold.filter(|_| is_postponed) {
            new(hold.reason.name(), &format!("once the hold {} ends", hold.reason.name()), true)
        } else if is_postponed {
            new("Other", "once the hold of another placement ends", true)
        } else if let Some(by) = forecast.preemptors.get(key).and_then(|by| by.get(cluster)) {
            new("Preempted", &format!("preempted by {by}"), false)
        } else if let Some(why) = forecast.causes.get(key).and_then(|causes| causes.get(cluster)) {
            new(&format!("{:?}", why.code), &why.words, false)
        } else {
            new("Other", "the placement is evaluated again", false)
        }
    }
}

/// If it is unsatisfied, now or in the end: how many clusters and replicas it lacks in the end, and why.
fn shortfall(forecast: &Forecast, key: &Key) -> Option<((usize, u32), String)> {
    let (after, end) = (forecast.after.get(key)?.report.as_ref()?, forecast.end_state().get(key)?);
    let message = if after.is_satisfied() { forecast.shortfall(key)? } else { after.message.clone() };
    let replicas = end.wanted_replicas.saturating_sub(end.layout.replicas().unwrap_or(0));
    Some(((end.wanted.unwrap_or(1).saturating_sub(end.staying().count()), replicas), message))
}
