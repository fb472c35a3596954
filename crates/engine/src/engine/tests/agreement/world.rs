//! A small hub, and random things that happen to it.

use std::time::Duration;

use api::Kind;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::dice::Dice;
use super::referee::{Oracle, Referee};
use super::specs::{self, EFFECTS, LABELS, SCORE_OBJECTS, SETS, TAINTS, VALUES};
use crate::engine::{Key, Settings};
use crate::policy::Moves;
use crate::schedule::PreemptionScope;

pub const PLACEMENTS: [&str; 4] = ["p", "q", "r", "s"];
const NAMESPACES: [&str; 2] = ["one", "two"];
/// Domains of unequal size, so that skew has something to limit.
const UNEVEN: [&str; 7] = ["a", "a", "a", "a", "b", "b", "c"];
const CLUSTERS: [&str; 14] = ["c5", "c1", "c7", "c10", "c3", "c2", "c8", "c4", "c6", "c9", "d3", "d1", "d2", "d0"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Theme {
    /// One placement among decisions that never change.
    Alone,
    /// Several placements that see each other only through Balance.
    Crowded,
    /// One placement with spread constraints.
    Spread,
    Neighbours,
    Everything,
    /// Neighbours under a quota.
    Quotas,
    /// Spread over a larger fleet, of which mostly the scores change.
    SpreadByScore,
}

pub struct World {
    pub referee: Referee,
    dice: Dice,
    theme: Theme,
    oracle: Oracle,
    clusters: &'static [&'static str],
}

impl World {
    pub fn new(theme: Theme, oracle: Oracle, seed: u64) -> Self {
        let mut dice = Dice::new(seed * 5 + theme as u64);
        let mut settings = Settings {
            outage_recovery: Duration::from_secs(15),
            preemption: dice.pick(&[PreemptionScope::Hub, PreemptionScope::Namespace]),
            stable_groups: seed % 3 == 2,
            ..match oracle {
                Oracle::Reference => {
                    Settings { healthy_first: dice.chance(40), outage_threshold: 100, ..Settings::like_ocm() }
                }
                Oracle::PlainEvaluation => with_short_waits(&mut dice),
            }
        };
        if theme == Theme::Quotas {
            settings.tenants = format!("one: {{quota: {{cpu: {}}}}}", dice.pick(&[2, 5, 8, 12])).parse().unwrap();
            settings.preemption = PreemptionScope::Off;
        } else if theme == Theme::Neighbours && dice.chance(30) {
            settings.tenants = "one: {maxPriority: 1}".parse().unwrap();
        }
        let sizes = match theme {
            Theme::Alone | Theme::Crowded => [4, 5, 5, 6],
            Theme::Neighbours | Theme::Quotas => [2, 3, 3, 5],
            Theme::Spread | Theme::Everything => [5, 6, 7, 9],
            Theme::SpreadByScore => [5, 8, 11, 14],
        };
        let clusters = &CLUSTERS[..dice.pick(&sizes)];
        let start = Timestamp::from_second(1_800_000_000).unwrap();
        Self { referee: Referee::new(oracle, settings, start, seed), dice, theme, oracle, clusters }
    }

    pub fn play(&mut self, rounds: usize) {
        self.populate();
        for _ in 0..rounds {
            if self.dice.chance(7) {
                self.change_nothing_that_counts();
                continue;
            }
            for _ in 0..self.dice.pick(&[1, 1, 1, 1, 2, 3, 6]) {
                self.change_something();
                let steps = self.dice.pick(&[0, 0, 1, 3, 8]);
                self.referee.work(steps);
            }
            self.referee.settle();
            self.referee.pass(self.dice.pick(&[0, 1, 1, 1, 2, 5]));
        }
        self.referee.come_to_rest();
    }

    fn populate(&mut self) {
        self.put_set("all", json!({"selectorType": "LabelSelector", "labelSelector": {}}));
        self.put_set("east", json!({}));
        for namespace in NAMESPACES {
            self.referee.put(Kind::ManagedClusterSetBinding, object(namespace, "all"));
        }
        for name in self.clusters {
            self.add_cluster(name);
            self.put_score(name, "load");
        }
        (0..self.dice.below(4)).for_each(|_| self.change_foreign_decision());
        (0..5).for_each(|_| self.change_placement());
        self.referee.restart();
        self.referee.settle();
    }

    fn change_something(&mut self) {
        let name = self.dice.pick(self.clusters);
        let (scores, placements) = match self.theme {
            Theme::Alone | Theme::Crowded => (75, 20),
            Theme::Spread => (20, 15),
            Theme::SpreadByScore => (90, 30),
            Theme::Neighbours | Theme::Quotas => (5, 35),
            Theme::Everything => (25, 15),
        };
        if self.dice.chance(scores) {
            let second = self.dice.chance(30);
            let object = self.dice.pick(&SCORE_OBJECTS[..1 + usize::from(second)]);
            return self.put_score(name, object);
        }
        if self.dice.chance(placements) {
            return self.change_placement();
        }
        match self.dice.below(30) {
            0..2 => self.referee.remove(Kind::ManagedCluster, &Key::new("", name)),
            2 => self.referee.remove(Kind::AddOnPlacementScore, &Key::new(name, self.dice.pick(&SCORE_OBJECTS))),
            3..6 if self.dice.uses("sets", 35) => self.change_scope(),
            6..9 if self.theme != Theme::Alone => self.change_foreign_decision(),
            9 => self.change_behind_a_broken_watch(),
            10 if self.dice.uses("outages", 40) => self.change_reachability(),
            11 if self.dice.uses("restarts", 30) => self.referee.restart(),
            14 if self.oracle == Oracle::PlainEvaluation && self.dice.uses("taken names", 30) => {
                self.take_or_free_a_name()
            }
            12 | 13 if self.oracle == Oracle::PlainEvaluation => self.change_health(name),
            _ => self.change_cluster(name),
        }
    }

    fn change_nothing_that_counts(&mut self) {
        let (name, nonce) = (self.dice.pick(self.clusters), self.dice.below(1000));
        let (writes, has_put_off) = (self.referee.writes, self.referee.has_put_off());
        match self.dice.below(5) {
            // The brake counts the clusters of every decision.
            0 if self.theme != Theme::Alone && self.oracle == Oracle::Reference => self.change_foreign_decision(),
            // Listing the scores starts their graces again.
            1 if self.oracle == Oracle::Reference => self.referee.relist(self.dice.pick(&Kind::ALL)),
            2 => self.put_score(name, "unread"),
            _ => {
                if let Some(mut cluster) = self.referee.get(Kind::ManagedCluster, &Key::new("", name)) {
                    cluster["metadata"]["labels"]["unread"] = json!(nonce.to_string());
                    cluster["status"]["conditions"][0] = json!({"type": "Available", "message": nonce.to_string()});
                    self.referee.put(Kind::ManagedCluster, cluster);
                }
            }
        }
        self.referee.settle();
        assert!(has_put_off || self.referee.writes == writes, "a change that no placement reads caused a write");
        self.referee.note_temptations();
    }

    fn add_cluster(&mut self, name: &str) {
        let mut cluster = object("", name);
        cluster["metadata"]["labels"] = json!({"unread": "0"});
        cluster["status"] = json!({"allocatable": {}, "capacity": {"cpu": "16", "memory": "16Gi"}});
        (0..7).chain([9]).for_each(|aspect| self.vary(&mut cluster, aspect));
        self.referee.put(Kind::ManagedCluster, cluster);
    }

    fn change_cluster(&mut self, name: &str) {
        let Some(mut cluster) = self.referee.get(Kind::ManagedCluster, &Key::new("", name)) else {
            return self.add_cluster(name);
        };
        let aspect = self.dice.pick(&[0, 1, 1, 2, 3, 4, 5, 5, 5, 6, 7, 7, 7, 7, 7, 8, 9, 9]);
        self.vary(&mut cluster, aspect);
        self.referee.put(Kind::ManagedCluster, cluster);
    }

    fn vary(&mut self, cluster: &mut Value, aspect: usize) {
        let (now, dice) = (self.referee.now(), &mut self.dice);
        let claim =
            |dice: &mut Dice| json!({"name": dice.pick(&["cloud", "cloud", "other"]), "value": dice.pick(&VALUES)});
        let taint = |dice: &mut Dice| {
            let added = dice.chance(85).then(|| now - SignedDuration::from_secs(dice.pick(&[0, 0, 3])));
            let (key, value, effect) = (dice.pick(&TAINTS), dice.pick(&["", "a"]), dice.pick(&EFFECTS));
            json!({"key": key, "value": value, "effect": effect, "timeAdded": added})
        };
        let patch = match aspect {
            0..3 => json!({"metadata": {"labels": {LABELS[aspect]: dice.chance(90).then(|| dice.pick(&UNEVEN))}}}),
            3 => json!({"metadata": {"labels": {api::CLUSTER_SET_LABEL: dice.pick(&SETS[1..])}}}),
            4 => json!({"status": {"clusterClaims": dice.some(2, claim)}}),
            5 => {
                json!({"status": {"allocatable": {"cpu": dice.chance(92).then(|| dice.pick(&["2", "4", "4", "6", "8"]))}}})
            }
            6 => {
                let (free, total) = (dice.pick(&["2Gi", "4Gi", "5Gi"]), dice.chance(85).then_some("16Gi"));
                json!({"status": {"allocatable": {"memory": free}, "capacity": {"memory": total}}})
            }
            7 => json!({"spec": {"taints": dice.often("taints", 60).then(|| dice.some(2, taint))}}),
            8 => json!({"metadata": {"deletionTimestamp": dice.chance(40).then_some(now)}}),
            _ => {
                let (answered, joined) = (api::HUB_ACCEPTED_CONDITION, api::JOINED_CONDITION);
                let stages = [(false, "Other"), (true, answered), (true, joined), (false, joined)];
                let (accepted, type_) = if dice.often("joining", 45) { dice.pick(&stages) } else { (true, "Other") };
                let since =
                    dice.often("recovery", 45).then(|| now - SignedDuration::from_secs(dice.pick(&[0, 10, 99])));
                let conditions = json!([{"type": "Available"}, {"type": type_, "status": "True"}, available(since)]);
                json!({"spec": {"hubAcceptsClient": accepted}, "status": {"conditions": conditions}})
            }
        };
        json_patch::merge(cluster, &patch);
    }

    /// The cluster falls silent or is drained, or else comes back.
    fn change_health(&mut self, name: &str) {
        let Some(mut cluster) = self.referee.get(Kind::ManagedCluster, &Key::new("", name)) else { return };
        let now = self.referee.now();
        if cluster["spec"]["taints"][0].is_null() {
            let is_drain = self.dice.often("drains", 30);
            let (key, effect) =
                if is_drain { ("placewright/drain", "NoSelectIfNew") } else { (api::UNAVAILABLE_TAINT, "NoSelect") };
            cluster["spec"]["taints"] = json!([{"key": key, "effect": effect, "timeAdded": now}]);
        } else {
            (cluster["spec"]["taints"], cluster["status"]["conditions"][2]) = (json!([]), available(Some(now)));
        }
        self.referee.put(Kind::ManagedCluster, cluster);
    }

    fn change_reachability(&mut self) {
        let added = self.referee.now() - SignedDuration::from_secs(self.dice.pick(&[0, 0, 0, 3595, 7200]));
        let taint = json!([{"key": api::UNREACHABLE_TAINT, "effect": "NoSelect", "timeAdded": added}]);
        let taints = if self.dice.chance(55) { taint } else { json!([]) };
        for name in self.clusters {
            let found = self.referee.get(Kind::ManagedCluster, &Key::new("", name));
            if let Some(mut cluster) = found.filter(|_| self.dice.chance(85)) {
                cluster["spec"]["taints"] = taints.clone();
                self.referee.put(Kind::ManagedCluster, cluster);
            }
        }
    }

    fn change_behind_a_broken_watch(&mut self) {
        let kind = self.dice.pick(&[Kind::ManagedCluster, Kind::AddOnPlacementScore]);
        self.referee.watching = false;
        for name in self.dice.some(4, |dice| dice.pick(self.clusters)) {
            match (kind, self.dice.chance(25)) {
                (Kind::ManagedCluster, true) => self.referee.remove(kind, &Key::new("", name)),
                (Kind::ManagedCluster, false) => self.change_cluster(name),
                (_, true) => self.referee.remove(kind, &Key::new(name, "load")),
                (_, false) => self.put_score(name, "load"),
            }
        }
        self.referee.watching = true;
        self.referee.relist(kind);
    }

    fn put_score(&mut self, cluster: &str, name: &str) {
        let (now, dice) = (self.referee.now(), &mut self.dice);
        let step = if dice.uses("fine scores", 30) { 10 } else { 50 };
        let value = dice.below(200 / step + 1) * step;
        let lasts = dice.often("expiry", 30).then(|| now + SignedDuration::from_secs(dice.pick(&[0, 3, 10, 40])));
        let item = json!({"name": if dice.chance(95) { "x" } else { "y" }, "value": value as i64 - 100});
        let mut score = object(cluster, name);
        score["status"] = json!({"scores": [item], "validUntil": lasts});
        self.referee.put(Kind::AddOnPlacementScore, score);
    }

    fn put_set(&mut self, name: &str, selector: Value) {
        let mut set = object("", name);
        set["spec"]["clusterSelector"] = selector;
        self.referee.put(Kind::ManagedClusterSet, set);
    }

    fn change_scope(&mut self) {
        let (namespace, set) = (self.dice.pick(&NAMESPACES), self.dice.pick(&SETS));
        let test = |values: &[&str]| json!({"matchExpressions": [{"key": "env", "operator": "In", "values": values}]});
        let labels = self.dice.pick(&[json!({}), json!({}), json!(null), test(&["a", "b"]), test(&["c"]), test(&[])]);
        match self.dice.below(10) {
            0 => self.referee.remove(Kind::ManagedClusterSet, &Key::new("", set)),
            1 => self.referee.remove(Kind::ManagedClusterSetBinding, &Key::new(namespace, set)),
            2 => self.put_set(set, json!({})),
            3..6 => self.put_set(set, json!({"selectorType": "LabelSelector", "labelSelector": labels})),
            _ => self.referee.put(Kind::ManagedClusterSetBinding, object(namespace, set)),
        }
    }

    fn change_foreign_decision(&mut self) {
        let name = self.dice.pick(&["x", "y", "z"]);
        if self.dice.chance(20) {
            return self.referee.remove(Kind::PlacementDecision, &Key::new("other", name));
        }
        let names = CLUSTERS.iter().filter(|_| self.dice.chance(45));
        let mut decision = object("other", name);
        decision["status"]["decisions"] = names.map(|name| json!({"clusterName": name, "reason": ""})).collect();
        self.referee.put(Kind::PlacementDecision, decision);
    }

    fn take_or_free_a_name(&mut self) {
        let name = format!("{}-decision-{}", self.dice.pick(&PLACEMENTS), self.dice.pick(&[1, 2]));
        let key = Key::new(NAMESPACES[0], &name);
        let owner = json!([{"kind": "Other", "name": "other", "uid": "other", "controller": true}]);
        match self.referee.get(Kind::PlacementDecision, &key) {
            None => {
                let mut decision = object(&key.namespace, &name);
                decision["metadata"]["ownerReferences"] = owner;
                self.referee.put(Kind::PlacementDecision, decision);
            }
            Some(decision) if decision["metadata"]["ownerReferences"] == owner => {
                self.referee.remove(Kind::PlacementDecision, &key)
            }
            Some(_) => {}
        }
    }

    fn delete_placement(&mut self, key: &Key) {
        let orphans = self.dice.often("orphans", 40);
        if orphans {
            // What is published passes to the objects here, so they must be written.
            self.referee.settle();
        }
        self.referee.remove(Kind::Placement, key);
        if !orphans {
            self.referee.collect_garbage(key);
        }
    }

    fn change_placement(&mut self) {
        let key = match self.theme {
            Theme::Alone | Theme::Spread => Key::new(NAMESPACES[0], PLACEMENTS[0]),
            _ if self.dice.chance(15) => Key::new(NAMESPACES[1], PLACEMENTS[0]),
            _ => Key::new(NAMESPACES[0], self.dice.pick(&PLACEMENTS)),
        };
        let mut fresh = specs::spec(&mut self.dice, self.theme, &key.name);
        if self.oracle == Oracle::PlainEvaluation {
            specs::adapt_to_plain_evaluation(&mut self.dice, self.theme, &mut fresh);
        }
        let Some(mut placement) = self.referee.get(Kind::Placement, &key) else {
            // Any objects that it left behind are otherwise adopted.
            if self.dice.chance(50) {
                self.referee.collect_garbage(&key);
            }
            let mut placement = object(&key.namespace, &key.name);
            placement["metadata"]["creationTimestamp"] = json!(self.referee.now());
            placement["metadata"]["generation"] = json!(1);
            placement["spec"] = fresh;
            return self.referee.put(Kind::Placement, placement);
        };
        if let Some(token) = self.referee.token(&key).filter(|_| self.dice.chance(30)) {
            placement["metadata"]["annotations"][api::APPROVE_ANNOTATION] = json!(token);
            return self.referee.put(Kind::Placement, placement);
        }
        match self.dice.below(12) {
            0 | 1 if self.theme != Theme::Alone => return self.delete_placement(&key),
            0..4 => {
                placement["metadata"]["annotations"][api::REBALANCE_ANNOTATION] = json!(self.dice.pick(&VALUES));
            }
            4 if matches!(self.theme, Theme::Neighbours | Theme::Everything) && self.dice.uses("left alone", 40) => {
                // What is published passes to the objects here, so they must be written.
                self.referee.settle();
                placement = self.referee.get(Kind::Placement, &key).unwrap();
                let disabled = &mut placement["metadata"]["annotations"][api::DISABLE_ANNOTATION];
                *disabled = json!((*disabled != "true").to_string());
            }
            choice => {
                let field = self.dice.pick(&["numberOfClusters", "resourceRequests", "priority", "affinity"]);
                // A tier by placement needs a number, for the reason that `specs::spec` gives.
                let needs_number =
                    placement["spec"]["preferences"][0]["placement"].is_string() && fresh["numberOfClusters"].is_null();
                match choice {
                    0..8 if !needs_number => placement["spec"][field] = fresh[field].clone(),
                    _ => placement["spec"] = fresh,
                }
                placement["metadata"]["generation"] = json!(placement["metadata"]["generation"].as_i64().unwrap() + 1);
            }
        }
        self.referee.put(Kind::Placement, placement);
    }
}

/// The defaults, and in some runs what `--profile=safe` adds, with waits that a run outlasts.
fn with_short_waits(dice: &mut Dice) -> Settings {
    let mut sometimes = |seconds| dice.chance(25).then_some(Duration::from_secs(seconds));
    let (overlap, settle_for, binding_grace) = (sometimes(8), sometimes(6), sometimes(12));
    let max_removals = dice.pick(&["none", "none", "none", "25%"]).parse().unwrap();
    Settings {
        unreachable_grace: Duration::from_secs(10),
        binding_grace: binding_grace.unwrap_or_default(),
        moves: Moves { overlap, settle_for: settle_for.unwrap_or_default(), max_removals, ..Moves::default() },
        ..Settings::default()
    }
}

fn available(since: Option<Timestamp>) -> Value {
    json!({"type": api::AVAILABLE_CONDITION, "status": "True", "lastTransitionTime": since.unwrap_or_default()})
}

fn object(namespace: &str, name: &str) -> Value {
    json!({"metadata": {"namespace": namespace, "name": name}})
}
