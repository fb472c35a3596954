//! The API server's own count of write requests.

use anyhow::{Context, Result};

use crate::{Hub, lock, must};

/// Write requests of the kinds that a controller makes, from anyone, refused ones included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Writes {
    /// To PlacementDecisions and their status.
    pub decisions: u64,
    /// To the status of Placements.
    pub statuses: u64,
    pub events: u64,
    /// To AddOnPlacementScores and their status.
    pub scores: u64,
}

impl std::ops::Sub for Writes {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            decisions: self.decisions - earlier.decisions,
            statuses: self.statuses - earlier.statuses,
            events: self.events - earlier.events,
            scores: self.scores - earlier.scores,
        }
    }
}

impl Writes {
    fn from_metrics(metrics: &str) -> Result<Self> {
        let mut writes = Self::default();
        for row in metrics.lines().filter_map(|line| line.strip_prefix("apiserver_request_total{")) {
            let (labels, count) = row.rsplit_once("} ").with_context(|| format!("unreadable metric: {row}"))?;
            let label = |name: &str| {
                let value = labels.split(',').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
                value.unwrap_or_default().trim_matches('"')
            };
            let counter = match (label("verb"), label("resource"), label("subresource")) {
                ("GET" | "LIST" | "WATCH", ..) => continue,
                (_, "placementdecisions", _) => &mut writes.decisions,
                (_, "placements", "status") => &mut writes.statuses,
                (_, "events", _) => &mut writes.events,
                (_, "addonplacementscores", _) => &mut writes.scores,
                _ => continue,
            };
            // Large counts come in exponent form.
            *counter += count.parse::<f64>()? as u64;
        }
        Ok(writes)
    }
}

impl Hub {
    /// The writes since the API server last started, or since the hub left its pool.
    #[track_caller]
    pub fn writes(&self) -> Writes {
        must(self.all_writes()) - *lock(&self.earlier_writes)
    }

    pub(crate) fn all_writes(&self) -> Result<Writes> {
        Writes::from_metrics(&self.https.get("/metrics")?.success()?.text)
    }
}
