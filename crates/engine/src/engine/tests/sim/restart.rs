//! A restart is invisible: an engine that is forked from the stored objects does what the one that saw it all does.

use std::collections::BTreeMap;
use std::time::Duration;

use api::{Key, Kind};

use super::{Names, Sim, view};
use crate::moves::HoldReason;

/// A placement's clusters, its leaving ones with their times, and each hold with its clusters and its token.
pub type Outlook = BTreeMap<Key, (Names, Option<String>, Vec<String>)>;

impl Sim {
    pub(super) fn outlook(&self) -> Outlook {
        self.outlook_naming(true)
    }

    /// With `misfits`, it has the clusters that are too small for new requests.
    fn outlook_naming(&self, misfits: bool) -> Outlook {
        let (view, summaries) = (&self.hub.view, self.engine.summaries());
        let ours = summaries.into_iter().filter(|(key, _)| !view::is_left_alone(view.placement(key).unwrap()));
        let outlook = ours.map(|(key, summary)| {
            let holds = summary.holds.iter().map(|it| {
                let clusters = (misfits || it.reason != HoldReason::RequestsNotGranted).then_some(&it.clusters);
                format!("{:?} {clusters:?} {:?}", it.reason, it.token)
            });
            let holds = holds.chain(summary.layout.replicas().map(|count| format!("{count} replicas")));
            let outlook = (view.union(&key), view.leaving(&key).cloned(), holds.collect());
            (key, outlook)
        });
        outlook.collect()
    }

    /// For a hub on which nothing is being written, and whose last event the engine may be yet to see.
    pub fn assert_a_restart_is_invisible(&self) {
        let [veteran, newcomer] = [false, true].map(|restarts| {
            let mut sim = self.fork();
            sim.trace(format_args!("a fork, which restarts: {restarts}"));
            if restarts {
                sim.restart();
            }
            // The waits that may start again are taken out of both: rate limits, drains, gathering and settling.
            sim.engine.lift_rate_limits();
            sim.deliver_all();
            sim.relist(Kind::AddOnPlacementScore);
            sim.configure(|settings| settings.moves.settle_for = Duration::ZERO);
            // Both evaluate at the same moment, so neither may be waiting for CEL.
            sim.start_jobs();
            while !sim.jobs.is_empty() {
                sim.finish_job(0);
                sim.start_jobs();
            }
            sim.settle();
            sim
        });
        // Shares depend on the order of grants, and which clusters are too small depends on the shares.
        let shares =
            |sim: &Self| Vec::from_iter(sim.hub.view.keys(Kind::Placement).iter().map(|it| sim.hub.view.shares(it)));
        let misfits = shares(&newcomer) == shares(&veteran);
        assert_eq!(newcomer.outlook_naming(misfits), veteran.outlook_naming(misfits), "a restart shows");
    }

    fn fork(&self) -> Self {
        assert!(self.flights.is_empty() && self.jobs.is_empty());
        Self {
            hub: self.hub.clone(),
            engine: self.engine.clone(),
            role: self.role,
            watches: self.watches.clone(),
            seen: self.seen.clone(),
            excuses: self.excuses.clone(),
            moves: self.moves.clone(),
            consumers: self.consumers.clone(),
            floors: self.floors.clone(),
            replica_floors: self.replica_floors.clone(),
            ..Self::new(self.settings.clone())
        }
    }
}
