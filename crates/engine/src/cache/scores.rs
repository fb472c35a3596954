//! Add-on scores: stored by cluster, and laid out as one column for each score that placements use.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::{Bits, Cache, ClusterId, ClusterInfo, ColumnId, Id, PlacementId, Timing};
use crate::clock::later;
use crate::select::cel::Changed;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ScoreName {
    pub resource: String,
    pub score: String,
}

/// One AddOnPlacementScore.
#[derive(Clone, Debug, PartialEq)]
pub struct ScoreSet {
    pub resource: String,
    pub values: Vec<(String, i32)>,
    pub valid_until: Option<Timestamp>,
}

impl From<api::AddOnPlacementScore> for ScoreSet {
    fn from(wire: api::AddOnPlacementScore) -> Self {
        Self {
            resource: wire.metadata.name,
            values: wire.status.scores.into_iter().map(|item| (item.name, item.value.clamp(-100, 100))).collect(),
            valid_until: wire.status.valid_until,
        }
    }
}

impl ScoreSet {
    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.valid_until.is_some_and(|end| end <= now)
    }
}

/// A number for each cluster, 0 where there is none.
#[derive(Clone, Debug, Default)]
pub struct Column {
    values: Vec<i32>,
    pub present: Bits,
    /// The add-on scores that have expired or gone.
    pub lapses: BTreeMap<ClusterId, Lapse>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lapse {
    since: Timestamp,
    pub is_expired: bool,
    /// What it counts as, for now, for a placement that has the cluster.
    pub kept: i32,
}

/// How a refresh changed one cluster's cell of a column.
pub struct ScoreChange {
    pub column: ColumnId,
    pub old: Option<i32>,
    pub has_new_lapse: bool,
}

impl Column {
    pub fn value(&self, cluster: ClusterId) -> i32 {
        self.values.get(cluster.index()).copied().unwrap_or(0)
    }

    pub fn get(&self, cluster: ClusterId) -> Option<i32> {
        self.present.contains(cluster).then(|| self.value(cluster))
    }

    pub(super) fn set(&mut self, cluster: ClusterId, value: Option<i32>) {
        self.present.set(cluster, value.is_some());
        if value.is_some() && cluster.index() >= self.values.len() {
            self.values.resize(cluster.index() + 1, 0);
        }
        if let Some(cell) = self.values.get_mut(cluster.index()) {
            *cell = value.unwrap_or(0);
        }
    }
}

impl Column {
    /// Returns whether its lapse changed.
    fn refresh(&mut self, id: ClusterId, info: &ClusterInfo, name: &ScoreName, timing: Timing, now: Timestamp) -> bool {
        let set = info.scores.iter().find(|set| set.resource == name.resource);
        let value =
            set.and_then(|set| set.values.iter().find(|(score, _)| *score == name.score)).map(|&(_, value)| value);
        let expiry = set.filter(|set| set.has_expired(now)).and_then(|set| set.valid_until);
        let (was_present, old) = (self.present.contains(id), self.lapses.remove(&id));
        self.set(id, value.filter(|_| expiry.is_none()));
        let Some(cluster) = info.cluster.as_ref() else { return false };
        let lapse = match (value, expiry) {
            (Some(_), None) => None,
            (Some(value), Some(since)) => {
                let in_grace = |start| cluster.accepted && now < later(start, timing.grace);
                // A grace that a restart begins again may keep a cluster, but must not count against it.
                let revived = if in_grace(timing.connected) { value.max(0) } else { 0 };
                Some(Lapse { since, is_expired: true, kept: if in_grace(since) { value } else { revived } })
            }
            (None, _) => old.map(|old| old.since).or(was_present.then_some(now)).map(|since| Lapse {
                since,
                is_expired: false,
                kept: 0,
            }),
        };
        self.lapses.extend(lapse.map(|lapse| (id, lapse)));
        lapse != old
    }
}

impl Cache {
    pub fn acquire_column(&mut self, name: ScoreName, user: PlacementId, now: Timestamp) -> ColumnId {
        self.columns.acquire(name, user, |name| {
            let mut column = Column::default();
            self.clusters.ids().for_each(|id| _ = column.refresh(id, &self.clusters[id], name, self.timing, now));
            column
        })
    }

    /// The cluster name and resource name of each AddOnPlacementScore.
    pub fn score_objects(&self) -> impl Iterator<Item = (&str, &str)> {
        let clusters = self.ids.values().map(|&id| &self.clusters[id]);
        clusters.flat_map(|info| info.scores.iter().map(|set| (&*info.name, set.resource.as_str())))
    }

    /// Replaces or removes an AddOnPlacementScore. The columns follow with [`Self::refresh_scores`].
    pub fn set_scores(&mut self, id: ClusterId, resource: &str, new: Option<ScoreSet>) {
        let scores = Arc::make_mut(&mut self.clusters[id].scores);
        let old = scores.iter().position(|set| set.resource == resource).map(|index| scores.swap_remove(index));
        let values_changed = old.as_ref().map(|set| &set.values) != new.as_ref().map(|set| &set.values);
        scores.reserve_exact(1);
        scores.extend(new);
        if values_changed {
            self.invalidate_verdicts(id, &Changed::Scores(resource));
        }
        self.forget_if_unused(id);
    }

    /// Brings the columns up to date for one cluster.
    pub fn refresh_scores(&mut self, id: ClusterId, now: Timestamp) -> Vec<ScoreChange> {
        let mut changes = Vec::new();
        self.columns.update_each(|column, name, cells| {
            let old = cells.get(id);
            let has_new_lapse = cells.refresh(id, &self.clusters[id], name, self.timing, now);
            if has_new_lapse || old != cells.get(id) {
                changes.push(ScoreChange { column, old, has_new_lapse });
            }
        });
        changes
    }

    /// When the grace of a cluster that lacks this score ends.
    pub fn score_grace_end(&self, column: ColumnId, id: ClusterId) -> Timestamp {
        let since = self.columns[column].lapses.get(&id).map(|lapse| lapse.since).unwrap_or_default();
        later(since.max(self.timing.connected), self.timing.grace)
    }

    /// When one of the cluster's scores next expires, or the grace of an expired one ends.
    pub fn next_score_change(&self, id: ClusterId, now: Timestamp) -> Option<Timestamp> {
        let Timing { grace, connected, .. } = self.timing;
        let expiries = self.clusters[id].scores.iter().filter_map(|set| set.valid_until);
        expiries
            .flat_map(|end| [end, later(end, grace), later(end.max(connected), grace)])
            .filter(|&time| time > now)
            .min()
    }
}
