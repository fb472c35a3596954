//! For random pull requests, `plan --base` foretells what the controller does after a server-side apply, or says
//! which placements compete for capacity.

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
        // Room for one, so that placements wait for what an edit frees.
        let mut object = cluster(&name).allocatable("cpu", "2");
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
            json!({"decisionStrategy": {"groupStrategy": {"clustersPerDecisionGroup": 2}}}),
        ];
        let requests = json!({"resourceRequests": {"cpu": "2"}, "numberOfClusters": self.rng.random_range(1..3)});
        let requests = self.rng.random_bool(0.7).then_some(requests);
        let chosen = fields.into_iter().filter(|_| self.rng.random_bool(0.5)).chain(requests);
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

    /// The oldest placements are the likeliest to hold room.
    fn free_room(&mut self) {
        let specs = self.placements.values_mut().filter_map(|it| it.0["spec"].as_object_mut());
        specs
            .filter(|spec| spec.contains_key("resourceRequests"))
            .take(2)
            .for_each(|spec| drop(spec.remove("resourceRequests")));
    }

    fn add_a_job(&mut self) {
        let key = self.name("app/p");
        let spec = json!({"numberOfClusters": self.rng.random_range(1..3), "resourceRequests": {"cpu": "2"}});
        self.placements.insert(key.clone(), placement(&key, spec));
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
        for it in placement[field].as_array().unwrap().iter().filter(|it| it["delayed"] == false) {
            seats.insert(format!("{} {}", placement["placement"].as_str().unwrap(), it["cluster"].as_str().unwrap()));
        }
    }
    seats
}

/// As a GitOps tool does, between two runs of the controller so that it sees the edits together.
fn sync(hub: &Hub, base: &[Value], new: &[Value]) {
    hub.run(tools::Tool::Kubectl.require().unwrap(), ["apply", "--server-side", "-f", "-"], &stream(new)).success();
    for new in new.iter().filter(|it| it["kind"] == "ManagedCluster" && !base.contains(it)) {
        hub.patch_status(CLUSTER, &key_of(new), new["status"].clone());
    }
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
    }
    let_the_controller_finish(&hub);

    let (file, mut removals, mut races) = (hub.unique_path("base"), 0, 0);
    for number in 0..PULL_REQUESTS {
        let base = repository.objects();
        fs::write(&file, stream(&base)).unwrap();
        (0..4).for_each(|_| repository.edit());
        if number % 2 == 0 {
            (0..3).for_each(|_| repository.add_a_job());
        } else {
            repository.free_room();
        }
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

        // All the edits are there when the controller starts, so only its own writes can race.
        let placements = diff["placements"].as_array().unwrap().iter();
        let racing = placements.filter(|it| it["dependsOnOrderOf"] == "writes");
        let racing: Vec<_> = racing.map(|it| it["placement"].as_str().unwrap()).collect();
        let sure = |mut seats: BTreeSet<String>| {
            seats.retain(|seat| !racing.contains(&seat.split(' ').next().unwrap()));
            seats
        };
        let sure_objects = |mut objects: Vec<Value>| {
            let owner = |it: &Value| format!("app/{}", it[0][2][format!("{GROUP}/placement")].as_str().unwrap());
            objects.retain(|it| !racing.contains(&owner(it).as_str()));
            objects
        };
        assert_eq!(sure(foretold(&diff, "removed")), sure(&before - &after), "pull request {number}: {diff:#}");
        assert_eq!(sure(foretold(&diff, "added")), sure(&after - &before), "pull request {number}: {diff:#}");
        assert_eq!(
            sure_objects(planned(&list)),
            sure_objects(essence(&hub.list(DECISION, ""))),
            "pull request {number}"
        );
        removals += sure(&before - &after).len();
        races += racing.len();
    }
    assert!(removals > PULL_REQUESTS && races > 0, "the edits were too tame to show anything");
}
