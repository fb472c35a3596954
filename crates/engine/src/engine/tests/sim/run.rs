//! One random run: its hub, and each thing that users, a faulty server, lagging watches and consumers may do next.

use std::num::NonZeroU32;
use std::time::Duration;

use api::Health;
use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use super::*;
use crate::cache::View as ReportView;
use crate::moves::FreezeSettings;
use crate::policy::MaxRemovals;
use crate::schedule::PreemptionScope;

const PLACEMENTS: [&str; 6] = ["red-a", "red-b", "red-c", "red-d", "blue-a", "blue-b"];
const SETS: [&str; 2] = ["east", "west"];

/// What a test's runs are about.
#[derive(Clone, Copy, Default)]
pub struct Aim {
    /// The share of placements with requests, keys or affinity.
    pub neighbourly: f64,
    pub moving: bool,
    pub quotas: bool,
    /// Specs also have `clusterSets`, tolerations, `sticky`, tiers and their own freeze, and sets change more often.
    pub varied: bool,
    /// No spec uses Balance, by which a result depends on the order of evaluations.
    pub without_balance: bool,
    /// Consumers deploy most placements and report on them, and some clusters are broken.
    pub reported: bool,
    /// Most specs have replicas, many with requests, domains or overflow, and reports tell of shares.
    pub replicas: bool,
}

/// Each run has its own mix of troubles, since a run with all of them seldom gets far with any.
pub struct Run<'a> {
    pub sim: Sim,
    pub rng: &'a mut StdRng,
    pub clusters: usize,
    pub placements: &'static [&'static str],
    aim: Aim,
    failure_rate: f64,
    /// The placement whose requests and replies take long.
    slow: Option<Key>,
    pub has_relisted: bool,
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.sim.trace_the_hub();
        }
    }
}

pub type Move = fn(&mut Run);

impl Run<'_> {
    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options.choose(self.rng).unwrap().clone()
    }

    pub fn cluster(&mut self) -> String {
        format!("c{}", self.rng.random_range(0..self.clusters))
    }

    fn spec(&mut self, name: &str) -> Value {
        let mut spec = json!({"maxUpdatesPerMinute": self.pick(&[2, 60, 6000])});
        if self.rng.random_bool(0.7) {
            spec["numberOfClusters"] = json!(self.rng.random_range(1..=self.clusters.min(4)));
        }
        if self.aim.without_balance {
            spec["prioritizerPolicy"] =
                json!({"mode": "Exact", "configurations": [{"scoreCoordinate": {"builtIn": "Steady"}}]});
        }
        if self.rng.random() {
            let order = json!({"sortBy": self.pick(&["Score", "Score", "ClusterName"])});
            spec = with(with(spec, by_score()), with(order, json!({"scoreRateLimit": self.pick(&["0s", "5s"])})));
        }
        if self.rng.random_bool(0.7) {
            spec = with(spec, in_groups_of(self.pick(&[1, 1, 2, 3])));
        }
        if self.rng.random_bool(0.3) {
            let selector = json!({"labelSelector": {"matchLabels": {"zone": self.pick(&["a", "b"])}}});
            let group = json!({"groupName": self.pick(&["canary", "first"]), "groupClusterSelector": selector});
            spec["decisionStrategy"]["groupStrategy"]["decisionGroups"] = json!([group]);
        }
        spec["stableGroups"] = json!(self.rng.random_bool(0.4));
        let draw = self.sim.hub.version as usize;
        if draw.is_multiple_of(3) {
            spec = with(spec, shares::outputs([0, 3, 7, 20][draw % 4], [0, 1, 1, 1, 2][draw % 5]));
        }
        if self.aim.replicas && self.rng.random_bool(0.8) {
            let (total, min) = (self.pick(&[0, 2, 5, 8, 12, 20]), self.pick(&[0, 1, 1, 2]));
            let by = json!({"topologyKey": "zone", "weights": {"a": 2, "c": self.pick(&[0, 5])}});
            let requests = self.pick(&[None, Some("1"), Some("1"), Some("2")]).map(|cpu| json!({"cpu": cpu}));
            let more = json!({"requests": requests, "by": self.rng.random_bool(0.3).then_some(by), "overflow": self.pick(&[0, 1, 3])});
            spec = with(with(spec, shares::outputs(total, min)), json!({"replicas": more}));
            spec["allOrNothing"] = json!(self.rng.random_bool(0.2));
        }
        let by_label = json!({"requiredClusterSelector": {"labelSelector": {"matchLabels": {"tier": "gold"}}}});
        spec = match self.rng.random_range(0..20) {
            0..3 => with(spec, json!({"predicates": [by_label]})),
            3..6 => with(spec, matching(IS_GOLD)),
            // A long text is compiled in the slow lane.
            6 => with(spec, matching(&format!("{IS_GOLD}{:1024}", ""))),
            _ => spec,
        };
        if self.aim.varied {
            spec = self.vary(spec);
        }
        if self.aim.reported {
            let (within, after) = (self.pick(&["2s", "20s", "15m"]), self.pick(&[None, None, Some("3s")]));
            let overlap = self.rng.random_bool(0.1).then_some("0s");
            spec = with(spec, json!({"moves": {"readyWithin": within, "failAfter": after, "overlap": overlap}}));
        }
        if self.rng.random_bool(self.aim.neighbourly) { with(spec, self.neighbours(name)) } else { spec }
    }

    fn vary(&mut self, mut spec: Value) -> Value {
        let lists: [&[&str]; 6] = [&[], &["east"], &["east"], &["west"], &SETS, &["west", view::EITHER_SET]];
        spec["clusterSets"] = json!(self.pick(&lists));
        if self.rng.random_bool(0.3) {
            spec["tolerations"] = json!([{"key": "maintenance", "operator": "Exists"}]);
        }
        if self.rng.random_bool(0.2) {
            spec["sticky"] = json!(true);
        }
        if self.rng.random_bool(0.2) && spec.get("numberOfClusters").is_some() {
            spec["preferences"] = json!([{"labelSelector": {"matchLabels": {"zone": self.pick(&["a", "b"])}}}]);
        }
        if self.rng.random_bool(0.15) {
            spec["moves"] = json!({"freeze": true});
        }
        spec
    }

    fn neighbours(&mut self, name: &str) -> Value {
        let policy = self.pick(&["Never", "PreemptLowerPriority", "PreemptLowerPriority"]);
        let mut spec = json!({"priority": self.rng.random_range(0..4), "preemptionPolicy": policy});
        if self.rng.random_bool(0.8) {
            spec["resourceRequests"] = json!({"cpu": self.rng.random_range(1..=6).to_string()});
        }
        if self.rng.random_bool(0.4) {
            spec["exclusiveKeys"] = json!([self.pick(&["port/80", "port/80", "port/443"])]);
        }
        let leader = self.pick(self.placements);
        if self.rng.random_bool(0.35) && key(leader).namespace == key(name).namespace {
            let terms = [json!({"placement": leader}), json!({"placement": leader, "topologyKey": "zone"})];
            let (list, term) = (self.pick(&["with", "awayFrom"]), self.pick(&terms));
            spec["affinity"] = json!({list: [term]});
        }
        spec
    }

    fn place(&mut self, name: &str) {
        let spec = self.spec(name);
        self.sim.trace(format_args!("{name} asks for {spec}"));
        self.sim.place(name, spec);
    }

    pub fn change_placement(&mut self) {
        let (name, choice) = (self.pick(self.placements), self.rng.random_range(0..20));
        self.sim.trace(format_args!("{name} gets change {choice}"));
        match choice {
            0 | 1 => self.sim.delete(name),
            2 => {
                self.sim.delete(name);
                self.place(name);
            }
            3 => self.sim.annotate(name, api::SPEC_ANNOTATION, Some("numberOfClustres: 1")),
            4 | 5 => self.sim.annotate(name, api::DISABLE_ANNOTATION, Some("true")),
            6..10 => self.sim.annotate(name, api::DISABLE_ANNOTATION, None),
            10 => self.sim.annotate(name, api::REBALANCE_ANNOTATION, Some(&self.sim.hub.version.to_string())),
            11 => {
                let patch = json!({"metadata": {"finalizers": self.pick(&[json!(["x"]), json!(null), json!(null)])}});
                self.sim.hub.edit(Kind::Placement, &key(name), |object| json_patch::merge(object, &patch));
            }
            _ => self.place(name),
        }
    }

    /// As an autoscaler does.
    pub fn scale(&mut self) {
        let (name, total) = (self.pick(self.placements), self.rng.random_range(0..25));
        self.sim.trace(format_args!("{name} gets change of total to {total}"));
        self.sim.hub.edit(Kind::Placement, &key(name), |object| {
            object.pointer_mut("/spec/replicas/total").into_iter().for_each(|it| *it = json!(total));
        });
    }

    /// Changes a cluster's weight or cap, so that replicas shift.
    pub fn reweigh(&mut self) {
        let cluster = self.cluster();
        let (label, value) = self.pick(&[("tier", "gold"), ("tier", "tin"), ("zone", "a"), ("zone", "b")]);
        self.sim.trace(format_args!("{cluster} gets change of {label} to {value}"));
        self.sim.label(&cluster, label, value);
    }

    pub fn change_fleet(&mut self) {
        let (cluster, set, namespace) = (self.cluster(), self.pick(&SETS), self.pick(&["red", "blue"]));
        let (sim, rng) = (&mut self.sim, &mut *self.rng);
        let choice = rng.random_range(0..35);
        sim.trace(format_args!("{cluster}, {set} or {namespace} gets change {choice}"));
        match choice {
            0 => sim.hub.delete(Kind::ManagedCluster, &Key::new("", &cluster)),
            1 => sim.hub.delete(Kind::ManagedClusterSetBinding, &Key::new(namespace, set)),
            2 => sim.hub.delete(Kind::ManagedClusterSet, &Key::new("", "west")),
            3 | 4 => sim.hub.apply(Kind::ManagedClusterSet, &Key::new("", "west"), json!({"spec": {}})),
            5..8 => sim.bind(namespace, set),
            8..11 => sim.join(&cluster, set, *[4, 8, 8].choose(rng).unwrap()),
            11..15 => sim.taint(&cluster, rng.random_bool(0.3).then_some("maintenance")),
            15..19 => sim.label(&cluster, "tier", ["gold", "gold", "tin"].choose(rng).unwrap()),
            19..22 => sim.label(&cluster, "zone", ["a", "b", "c"].choose(rng).unwrap()),
            22 => sim.hub.delete(Kind::AddOnPlacementScore, &Key::new(&cluster, "load")),
            23..26 => sim.taint(&cluster, rng.random_bool(0.6).then_some(api::UNREACHABLE_TAINT)),
            _ => sim.score(&cluster, rng.random_range(-100..=100)),
        }
    }

    pub fn change_sets(&mut self) {
        let (cluster, namespace) = (self.cluster(), self.pick(&["red", "blue"]));
        let (own, set) = (self.pick(&SETS), self.pick(&["east", "west", view::EITHER_SET]));
        let choice = self.rng.random_range(0..8);
        self.sim.trace(format_args!("{cluster} goes to {own}, or {namespace} and {set} get change {choice}"));
        match choice {
            0..2 => self.sim.label(&cluster, api::CLUSTER_SET_LABEL, own),
            2..4 => self.sim.unbind(namespace, set),
            _ => self.sim.bind(namespace, set),
        }
    }

    pub fn meddle(&mut self) {
        let name = self.pick(self.placements);
        let object = format!("{name}-decision-{}", self.pick(&[1, 1, 2, 2, 3, 4]));
        let entries = json!({"decisions": [{"clusterName": self.cluster(), "reason": self.pick(&["", "mine"])}]});
        let another = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": "x", "controller": true});
        let patch = match self.rng.random_range(0..16) {
            0..5 => return self.sim.delete_object(&object),
            5 => {
                // After a crash, only the status tells which objects there were.
                self.sim.excuses.lost.retain(|object, _| placement_of(object) != key(name));
                return self.sim.hub.edit(Kind::Placement, &key(name), |it| it["status"]["decisionGroups"] = json!([]));
            }
            6 => {
                let labels = json!({api::PLACEMENT_LABEL: name});
                return self.sim.meddle(&format!("{name}-decision-x"), json!({"metadata": {"labels": labels}}));
            }
            7 | 8 => json!({"status": entries}),
            9 => json!({"metadata": {"labels": {api::PLACEMENT_LABEL: null}}}),
            10 => json!({"metadata": {"labels": {api::DECISION_GROUP_INDEX_LABEL: "7"}}}),
            11 => json!({"metadata": {"ownerReferences": self.pick(&[json!([another]), json!(null)])}}),
            12 | 13 => json!({"metadata": {"finalizers": ["x"]}}),
            14 => json!({"metadata": {"finalizers": null}}),
            _ => json!({"metadata": {"annotations": {"touched": self.sim.hub.version.to_string()}}}),
        };
        if self.sim.hub.view.decision(&key(&object)).is_some() || self.rng.random_bool(0.3) {
            self.sim.meddle(&object, patch);
        }
    }

    pub fn collect_garbage(&mut self) {
        let view = &self.sim.hub.view;
        let is_orphan = |key: &Key| {
            let owner = view::owner(view.decision(key).unwrap()).filter(|owner| owner.kind == "Placement");
            owner.is_some_and(|owner| view.placement(&placement_of(key)).is_none_or(|it| it.metadata.uid != owner.uid))
        };
        if let Some(orphan) = view.keys(Kind::PlacementDecision).into_iter().find(is_orphan) {
            self.sim.delete_object(&orphan.name);
        }
    }

    pub fn deliver(&mut self) {
        for kind in Kind::ALL {
            if !self.sim.stalled_kinds.contains(&kind) && self.rng.random() {
                self.sim.deliver(kind);
            }
        }
    }

    pub fn stall(&mut self) {
        self.slow = self.rng.random_bool(0.5).then(|| key(self.pick(self.placements)));
        let kinds = [Kind::PlacementDecision, Kind::PlacementDecision, Kind::Placement, self.pick(&Kind::ALL)];
        self.sim.stalled_kinds = if self.rng.random() { vec![self.pick(&kinds)] } else { Vec::new() };
    }

    pub fn relist(&mut self) {
        let kinds = [Kind::PlacementDecision, Kind::PlacementDecision, Kind::Placement, self.pick(&Kind::ALL)];
        let kind = self.pick(&kinds);
        self.sim.end_watch(kind);
        self.has_relisted = true;
    }

    /// A large hub's engine also sends requests while evaluations are still due.
    pub fn work(&mut self) {
        while self.sim.evaluate() && self.rng.random_bool(0.7) {}
        self.sim.start_jobs();
        while self.sim.send() && self.rng.random() {}
    }

    pub fn compute(&mut self) {
        if !self.sim.jobs.is_empty() {
            self.sim.finish_job(self.rng.random_range(0..self.sim.jobs.len()));
        }
    }

    /// A request reaches the server, or its reply the engine. A failure before the server is a 429 or a 500, and one
    /// after it a lost reply.
    pub fn transmit(&mut self) {
        if self.sim.flights.is_empty() {
            return;
        }
        let index = self.rng.random_range(0..self.sim.flights.len());
        if self.slow == Some(placement_of(&self.sim.flights[index].request.key)) && self.rng.random_bool(0.95) {
            return;
        }
        if self.rng.random_bool(self.failure_rate) {
            let retry_after = self.pick(&[None, None, Some(Duration::from_millis(200))]);
            self.sim.flights[index].reply = Some(Reply::Failed { retry_after });
        }
        if self.sim.flights[index].reply.is_some() { self.sim.answer(index) } else { self.sim.serve(index) }
    }

    pub fn pass_time(&mut self) {
        let millis =
            if self.rng.random_bool(0.01) { self.pick(&[40_000, 200_000]) } else { self.pick(&[1, 30, 30, 300, 1100]) };
        self.sim.hub.now += Duration::from_millis(millis);
    }

    pub fn operate(&mut self) {
        let (name, cluster, choice) = (self.pick(self.placements), self.cluster(), self.rng.random_range(0..20));
        let (namespaces, rate) = (self.pick(&["", "", "red", "*,!red"]), self.pick(&[6, 600]));
        let until = self.rng.random_bool(0.5).then(|| self.sim.hub.now + Duration::from_secs(20));
        self.sim.trace(format_args!("{name} or {cluster} gets operation {choice}: {namespaces} {until:?}"));
        match choice {
            0..5 => self.sim.drain(&cluster, rate),
            5..8 => {
                self.sim.configure(|it| it.freeze = FreezeSettings { namespaces: namespaces.parse().unwrap(), until })
            }
            8 if self.sim.role == Role::Leader => self.sim.assert_lost_at_once(&cluster, self.placements),
            _ => self.sim.approve(name),
        }
    }

    /// A consumer takes one step, for any of its copies.
    pub fn consume(&mut self) {
        if let Some((consumer, placement, cluster, health)) = self.sim.consumers_work().choose(self.rng) {
            self.sim.report_as(consumer, &placement.name, cluster, *health);
        }
    }

    /// A cluster breaks or is mended, or a report goes bad, vanishes, or stays as it is long after that was true.
    pub fn disturb_reports(&mut self) {
        let (cluster, name, choice) = (self.cluster(), self.pick(self.placements), self.rng.random_range(0..12));
        let sim = &mut self.sim;
        sim.trace(format_args!("{cluster} or the reports of {name} get change {choice}"));
        let own: Vec<_> = sim.consumers.on_hub.keys().filter(|it| it.0 == key(name)).cloned().collect();
        let degraded = Health::Degraded(Some(sim.hub.now));
        match (choice, own.choose(self.rng)) {
            (0..3, _) => _ = sim.consumers.broken.insert(cluster),
            (3, _) => _ = sim.consumers.broken.remove(&cluster),
            (4, Some((_, cluster, consumer))) => sim.report_as(consumer, name, cluster, Some(Health::NotReady)),
            (5 | 6, Some((_, cluster, consumer))) => {
                sim.consumers.broken.insert(cluster.clone());
                sim.report_as(consumer, name, cluster, Some(degraded));
            }
            (7, Some((_, cluster, consumer))) => sim.report_as(consumer, name, cluster, None),
            (8, _) => own.iter().for_each(|(_, cluster, consumer)| sim.report_as(consumer, name, cluster, None)),
            (9, _) => sim.lose_sight_of_reports(*[ReportView::Listing, ReportView::Failing].choose(self.rng).unwrap()),
            _ => sim.consumers.is_watch_stalled = self.rng.random_bool(0.3),
        }
    }

    pub fn change_leader(&mut self) {
        self.has_relisted = true;
        if self.sim.role == Role::Leader && self.rng.random_bool(0.3) {
            self.sim.depose();
        } else if self.sim.role == Role::Standby {
            if self.sim.hub.version.is_multiple_of(2) { self.sim.inherit() } else { self.sim.elect() }
        }
    }
}

pub fn begin(rng: &mut StdRng, aim: Aim) -> Run<'_> {
    let Aim { neighbourly, moving, quotas, varied, .. } = aim;
    let defaults = if rng.random_bool(0.8) { Settings::default() } else { Settings::like_ocm() };
    let mut settings = Settings {
        preemption: *[PreemptionScope::Namespace, PreemptionScope::Hub].choose(rng).unwrap(),
        hub_updates_per_minute: NonZeroU32::new(*[0, 0, 30].choose(rng).unwrap()),
        ..defaults
    };
    if moving && rng.random_bool(0.7) {
        let mut some_seconds = || Duration::from_secs(*[1, 3, 60].choose(rng).unwrap());
        (settings.moves.overlap, settings.moves.settle_for) = (Some(some_seconds()), some_seconds());
        settings.binding_grace = some_seconds();
        settings.record = rng.random_bool(0.3);
        settings.moves.max_removals = MaxRemovals::Clusters(rng.random_range(0..3));
    }
    if quotas {
        settings.tenants = format!("'*': {{quota: {{cpu: {}}}}}", rng.random_range(3..=14)).parse().unwrap();
    }
    let clusters = if neighbourly > 0.5 { rng.random_range(1..=4) } else { rng.random_range(3..=7) };
    let placements = &PLACEMENTS[if neighbourly > 0.5 { 0..6 } else { 2..5 }];
    let mut sim = Sim::with_clusters(clusters, settings);
    (sim.checks_selection, sim.checks_replicas, sim.consumers.tell_shares) =
        (!aim.replicas, aim.replicas, aim.replicas);
    sim.hub.old_crds = rng.random_bool(0.25);
    sim.hub.apply(Kind::ManagedClusterSet, &Key::new("", "locked"), json!({"spec": {}}));
    sim.join("vault", "locked", 100);
    if varied {
        let either = json!({"matchExpressions": [{"key": api::CLUSTER_SET_LABEL, "operator": "In", "values": SETS}]});
        let either = json!({"clusterSelector": {"selectorType": "LabelSelector", "labelSelector": either}});
        for (set, spec) in [("west", json!({})), (view::EITHER_SET, either)] {
            sim.hub.apply(Kind::ManagedClusterSet, &Key::new("", set), json!({"spec": spec}));
            sim.bind("red", set);
        }
    }
    let failure_rate = *[0.0, 0.03, 0.15].choose(rng).unwrap();
    let mut run = Run { sim, rng, clusters, placements, aim, failure_rate, slow: None, has_relisted: false };
    for name in placements {
        run.place(name);
        for (consumer, share) in [("argo", 0.9), ("ocm", 0.2)].into_iter().filter(|_| aim.reported) {
            run.sim.consumers.deploying.extend(run.rng.random_bool(share).then(|| (key(name), consumer)));
        }
    }
    run
}
