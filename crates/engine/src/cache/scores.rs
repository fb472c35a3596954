//! Add-on scores: stored by cluster, and laid out as one column for each score that placements use.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Bits, Cache, ClusterId, ColumnId, Id, PlacementId};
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

fn current(scores: &[ScoreSet], name: &ScoreName, now: Timestamp) -> Option<i32> {
    let set = scores.iter().find(|set| set.resource == name.resource).filter(|set| !set.has_expired(now))?;
    set.values.iter().find(|(score, _)| *score == name.score).map(|&(_, value)| value)
}

impl Cache {
    pub fn acquire_column(&mut self, name: ScoreName, user: PlacementId, now: Timestamp) -> ColumnId {
        self.columns.acquire(name, user, |name| {
            let mut column = Column::default();
            self.clusters.ids().for_each(|id| column.set(id, current(&self.clusters[id].scores, name, now)));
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

    /// Brings the columns up to date for one cluster. Returns those that changed, with the value that each had.
    pub fn refresh_scores(&mut self, id: ClusterId, now: Timestamp) -> Vec<(ColumnId, Option<i32>)> {
        let mut changed = Vec::new();
        self.columns.update_each(|column_id, name, column| {
            let (old, new) = (column.get(id), current(&self.clusters[id].scores, name, now));
            if old != new {
                column.set(id, new);
                changed.push((column_id, old));
            }
        });
        changed
    }

    pub fn next_score_expiry(&self, id: ClusterId, now: Timestamp) -> Option<Timestamp> {
        self.clusters[id].scores.iter().filter_map(|set| set.valid_until).filter(|&end| end > now).min()
    }
}
