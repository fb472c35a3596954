//! For random pull requests, `plan --base` foretells what the controller does after a server-side apply.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{Rng, SeedableRng};

use crate::plan::stream;
use crate::plan_live::{essence, planned};
use crate::support::*;

const PULL_REQUESTS: usize = 8;

struct Repository {
    rng: StdRng,
    clusters: BTreeMap<String, Object>,
    placements: BTreeMap<String, Object>,
    /// Names sort as they age, since placements made within one second are served by name.
    names: usize,
}

impl Repository {
    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{:03}", self.names)
    }

    fn write_cluster(&mut self, name: String) {
        let mut object = cluster(&name);
        for key in ["zone", "tier"] {
            if self.rng.random_bool(0.7) {
                object = object.label(key, ["x", "y"].choose(&mut self.rng).unwrap());
            }
        }
        if self.rng.random_bool(0.2) {
            object = object.taint("maintenance", "NoSelect");
        }
        self.clusters.insert(name, object);
    }

    fn write_placement(&mut self, key: String) {
        let label = *["zone", "tier", "added-on-the-hub"].choose(&mut self.rng).unwrap();
        let fields = [
            json!({"numberOfClusters": self.rng.random_range(1..4)}),
            json!({"predicates": [label_predicate(json!({label: "x"}))]}),
            json!({"tolerations": [{"key": "maintenance", "operator": "Exists"}]}),
            json!({"resourceRequests": {"cpu": "2"}}),
            json!({"decisionStrategy": {"groupStrategy": {"clustersPerDecisionGroup": 2}}}),
        ];
        let chosen = fields.into_iter().filter(|_| self.rng.random_bool(0.5));
        let object = chosen.fold(placement(&key, json!({})), |object, spec| object.with(json!({"spec": spec})));
        self.placements.insert(key, object);
    }

    fn edit(&mut self) {
        let cluster = self.clusters.keys().choose(&mut self.rng).cloned();
        let old = self.placements.keys().choose(&mut self.rng).cloned();
        let (new_cluster, new) = (self.name("c"), self.name("app/p"));
        match (self.rng.random_range(0..10), cluster, old) {
            (0, Some(name), _) => drop(self.clusters.remove(&name)),
            (1, _, Some(key)) => drop(self.placements.remove(&key)),
            (2, _, Some(key)) => {
                let spec = self.placements.remove(&key).unwrap().0["spec"].take();
                self.placements.insert(new.clone(), placement(&new, spec));
            }
            (3 | 4, Some(name), _) => self.write_cluster(name),
            (5..=7, _, Some(key)) => self.write_placement(key),
            (8, ..) => self.write_cluster(new_cluster),
            _ => self.write_placement(new),
        }
    }

    fn objects(&self) -> Vec<Value> {
        let scope = [selector_set("all", json!({})), binding("app", "all")];
        scope.iter().chain(self.clusters.values()).chain(self.placements.values()).map(|it| json!(it)).collect()
    }
}

/// Each placement and cluster that the hub's decisions pair.
fn seats(hub: &Hub) -> BTreeSet<String> {
    let of = |key: String| hub.selected(&key).into_iter().map(move |cluster| format!("{key} {cluster}"));
    hub.list(PLACEMENT, "").iter().map(key_of).flat_map(of).collect()
}

fn foretold(diff: &Value, field: &str) -> BTreeSet<String> {
    let mut seats = BTreeSet::new();
    for placement in diff["placements"].as_array().unwrap() {
        for it in placement[field].as_array().unwrap() {
            seats.insert(format!("{} {}", placement["placement"].as_str().unwrap(), it["cluster"].as_str().unwrap()));
        }
    }
    seats
}

/// As a GitOps tool does, between two runs of the controller so that it sees the edits together.
fn sync(hub: &Hub, base: &[Value], new: &[Value]) {
    hub.run(tools::Tool::Kubectl.require().unwrap(), ["apply", "--server-side", "-f", "-"], &stream(new)).success();
    for gone in base.iter().filter(|old| new.iter().all(|it| key_of(it) != key_of(old))) {
        hub.delete(Kind::of(gone).unwrap(), &key_of(gone));
        // This hub collects no garbage.
        if gone["kind"] == "Placement" {
            hub.decisions(&key_of(gone)).iter().for_each(|decision| hub.delete(DECISION, &key_of(decision)));
        }
    }
}

fn let_the_controller_finish(hub: &Hub) {
    // As in a forecast, no placement waits while another goes ahead.
    let controller = controller(hub, &["--max-updates-per-minute=60000000"]);
    let is_seen = |it: &Value| it["status"]["conditions"][0]["observedGeneration"] == it["metadata"]["generation"];
    eventually("every edit to be seen", || hub.list(PLACEMENT, "").iter().all(is_seen));
    eventually("nothing to be left to do", || hub.run(BINARY, ["plan", "--live"], "").code == Some(0));
    controller.terminate();
    controller.wait();
}

#[test]
fn random_pull_requests_land_as_foretold() {
    let hub = hub();
    hub.namespace("app");
    let mut repository =
        Repository { rng: StdRng::seed_from_u64(1), clusters: BTreeMap::new(), placements: BTreeMap::new(), names: 0 };
    for _ in 0..6 {
        let (name, key) = (repository.name("c"), repository.name("app/p"));
        repository.write_cluster(name);
        repository.write_placement(key);
    }
    sync(&hub, &[], &repository.objects());
    for name in repository.clusters.keys() {
        hub.patch(CLUSTER, name, json!({"metadata": {"labels": {"added-on-the-hub": "x"}}}));
        // Room for all: who gets scarce room that an edit frees depends on which write lands first.
        hub.patch_status(CLUSTER, name, json!({"allocatable": {"cpu": "1000"}}));
    }
    let_the_controller_finish(&hub);

    let (file, mut removals) = (hub.unique_path("base"), 0);
    for number in 0..PULL_REQUESTS {
        let base = repository.objects();
        fs::write(&file, stream(&base)).unwrap();
        (0..4).for_each(|_| repository.edit());
        let new = repository.objects();
        let [list, diff] = ["json", "diff-json"].map(|format| {
            hub.run(
                BINARY,
                ["plan", "--live", "-f", "-", "--base", file.to_str().unwrap(), "-o", format],
                &stream(&new),
            )
        });
        let diff: Value = serde_json::from_str(&diff.stdout).unwrap();

        let before = seats(&hub);
        sync(&hub, &base, &new);
        let_the_controller_finish(&hub);
        let after = seats(&hub);
        assert_eq!(foretold(&diff, "removed"), &before - &after, "pull request {number}: {diff:#}");
        assert_eq!(foretold(&diff, "added"), &after - &before, "pull request {number}: {diff:#}");
        assert_eq!(planned(&list), essence(&hub.list(DECISION, "")), "pull request {number}");
        removals += before.difference(&after).count();
    }
    assert!(removals > PULL_REQUESTS, "the edits were too tame to show anything");
}
