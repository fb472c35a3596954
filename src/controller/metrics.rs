//! What `/metrics` shows. No metric here has a label for a cluster or a placement.

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use api::Kind;
use engine::causes::{Change, Changes, Code};
use engine::moves::HoldReason;
use engine::schedule::{Stage, Stopwatch};
use engine::{Census, Gauges, UpdateKind};
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::hub::WatchHealth;
use crate::settings::Effective;

/// Those of OCM's histograms, so that its dashboards keep working.
const DURATION_BUCKETS: [f64; 10] = [1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0, 1000.0];
const LATENCY_BUCKETS: [f64; 14] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0];

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub struct Metrics {
    evaluations: Histogram,
    writes: Histogram,
    cel_jobs: Histogram,
    plugins: Family<Labels<2>, Histogram>,
    latency: Histogram,
    updates: Family<Labels<1>, Counter>,
    write_errors: Counter,
    clusters_removed: Counter,
    cluster_changes: Family<[(&'static str, String); 2], Counter>,
    leader: Gauge,
    paused: Gauge,
    bad_settings: Gauge,
    watches: [(Kind, WatchHealth); 6],
}

impl Metrics {
    pub fn new() -> Self {
        let durations = || Histogram::new(DURATION_BUCKETS);
        let updates = Family::<Labels<1>, Counter>::default();
        // A series that first appears with the value 1 shows no increase.
        for kind in [UpdateKind::Required, UpdateKind::Membership, UpdateKind::Score] {
            updates.get_or_create(&[("kind", kind.name())]).inc_by(0);
        }
        let cluster_changes = Family::<_, Counter>::default();
        for (change, codes) in [("added", Code::OF_ADDITIONS), ("removed", Code::OF_REMOVALS)] {
            for &code in codes {
                cluster_changes.get_or_create(&change_labels(change, code)).inc_by(0);
            }
        }
        Self {
            evaluations: durations(),
            writes: durations(),
            cel_jobs: durations(),
            plugins: Family::new_with_constructor(durations),
            latency: Histogram::new(LATENCY_BUCKETS),
            updates,
            write_errors: Counter::default(),
            clusters_removed: Counter::default(),
            cluster_changes,
            leader: Gauge::default(),
            paused: Gauge::default(),
            bad_settings: Gauge::default(),
            watches: Kind::ALL.map(|kind| (kind, WatchHealth::default())),
        }
    }

    pub fn watches(&self) -> [(Kind, WatchHealth); 6] {
        self.watches.clone()
    }

    pub fn set_leader(&self, leads: bool) {
        self.leader.set(leads.into());
    }

    pub fn set_settings(&self, settings: &Effective) {
        self.paused.set(settings.paused.into());
        self.bad_settings.set(settings.problems.len() as i64);
    }

    pub fn ran_cel(&self, took: Duration) {
        self.cel_jobs.observe(took.as_secs_f64());
    }

    pub fn wrote(&self, took: Duration, answered: bool) {
        self.writes.observe(took.as_secs_f64());
        self.write_errors.inc_by((!answered).into());
    }

    pub fn updated(&self, kind: UpdateKind, changes: &Changes, latency: Duration) {
        self.updates.get_or_create(&[("kind", kind.name())]).inc();
        self.clusters_removed.inc_by(Change::count(&changes.removed) as u64);
        for (change, all) in [("added", &changes.added), ("removed", &changes.removed)] {
            for Change { clusters, why } in all {
                self.cluster_changes.get_or_create(&change_labels(change, why.code)).inc_by(clusters.len() as u64);
            }
        }
        self.latency.observe(latency.as_secs_f64());
    }

    pub fn encode(&self, gauges: &Gauges, census: Option<Census>) -> Result<String, fmt::Error> {
        let mut registry = Registry::default();
        self.register_scheduling(registry.sub_registry_with_prefix("scheduling"));
        let ours = registry.sub_registry_with_prefix("placewright");
        self.register_process(ours);
        register_engine(ours, gauges);
        census.into_iter().for_each(|census| super::series::register(ours, census));
        let mut page = String::new();
        text::encode(&mut page, &registry)?;
        Ok(page)
    }

    fn register_scheduling(&self, registry: &mut Registry) {
        let registry = registry.sub_registry_with_label(("name".into(), "placement_scheduling".into()));
        registry.register("scheduling_duration_seconds", "Time to evaluate one placement", self.evaluations.clone());
        registry.register("bind_duration_seconds", "Time of one write to a decision or a status", self.writes.clone());
        registry.register("cel_runtime_duration_seconds", "Time of one batch of CEL work", self.cel_jobs.clone());
        registry.register("plugin_duration_seconds", "Time in one filter or prioritizer", self.plugins.clone());
    }

    fn register_process(&self, registry: &mut Registry) {
        let staleness = Family::<Labels<1>, Gauge<f64, AtomicU64>>::default();
        for (kind, health) in &self.watches {
            staleness.get_or_create(&[("kind", kind.name())]).set(health.silence().as_secs_f64());
        }
        registry.register(
            "leader",
            "1 while this process writes decisions, or would but for a pause",
            self.leader.clone(),
        );
        registry.register("paused", "1 while the controller is paused", self.paused.clone());
        registry.register("bad_settings", "Keys of the settings that are unknown or bad", self.bad_settings.clone());
        registry.register("watch_staleness_seconds", "Time since a kind's watch last gave a sign of life", staleness);
        registry.register("decision_latency_seconds", "Time from a change to its written update", self.latency.clone());
        registry.register("updates", "Updates written", self.updates.clone());
        registry.register("write_errors", "Writes that failed, conflicts aside", self.write_errors.clone());
        registry.register("clusters_removed", "Clusters removed from decisions", self.clusters_removed.clone());
        registry.register("cluster_changes", "Clusters added and removed, by cause", self.cluster_changes.clone());
    }
}

fn change_labels(change: &str, code: Code) -> [(&'static str, String); 2] {
    [("change", change.into()), ("cause", format!("{code:?}"))]
}

fn register_engine(registry: &mut Registry, gauges: &Gauges) {
    for (name, help, value) in [
        ("queue_depth", "Placements that wait to be evaluated or written", gauges.queue_depth),
        ("updates_held", "Updates that a rate limit holds back", gauges.held),
        ("placements", "Placements that this scheduler handles", gauges.placements),
        ("placements_unsatisfied", "Placements without the clusters that they ask for", gauges.unsatisfied),
        ("placements_misconfigured", "Placements that are misconfigured", gauges.misconfigured),
        ("placements_waiting_for_room", "Placements that wait for resources or keys", gauges.waiting_for_room),
        ("leaving_clusters", "Clusters that stay in a decision only until a move ends", gauges.leaving),
        ("given_up_clusters", "Clusters that are given up, once for each placement", gauges.given_up),
        ("reports", "Applications and ManifestWorks that report on a placement", gauges.reports),
        ("unmonitored_clusters", "Clusters in decisions that have no availability condition", gauges.unmonitored),
        ("freeze", "1 while the settings freeze a namespace", gauges.freeze.is_on(jiff::Timestamp::now()).into()),
        ("outage_brake", "1 while the outage brake is on", gauges.outage_brake.into()),
    ] {
        registry.register(name, help, ConstGauge::new(value as i64));
    }
    let holds = Family::<Labels<1>, Gauge>::default();
    for reason in HoldReason::ALL {
        holds.get_or_create(&[("reason", reason.name())]).set(gauges.holds[reason as usize] as i64);
    }
    registry.register("holds", "Placements whose decision is held, by each reason that applies", holds);
    let preemptions = ConstCounter::new(gauges.preemptions);
    registry.register("preemptions", "Clusters that placements lost to one of higher priority", preemptions);
}

impl Stopwatch for Metrics {
    fn time(&self, stage: Stage, work: &mut dyn FnMut()) {
        let start = Instant::now();
        work();
        let seconds = start.elapsed().as_secs_f64();
        let (plugin_type, name) = match stage {
            Stage::Evaluation => return self.evaluations.observe(seconds),
            Stage::Filter(name) => ("filter", name),
            Stage::Prioritizer(name) => ("prioritizer", name),
        };
        self.plugins.get_or_create(&[("plugin_type", plugin_type), ("plugin_name", name)]).observe(seconds);
    }
}
