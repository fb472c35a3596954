//! The output for small fleets, and that it agrees with what the engine decides.

mod agreement;
mod pages;

use api::{Kind, schema};
use engine::{Object, Settings};
use jiff::Timestamp;
use plan::World;
use serde_json::{Value, json};

use super::*;

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

/// A world in which the set `all` is bound to the namespace `apps`.
struct Scene {
    world: World,
    settings: Settings,
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

impl Scene {
    fn new() -> Self {
        let mut scene = Self { world: World::default(), settings: Settings::default() };
        let all = "spec: {clusterSelector: {selectorType: LabelSelector, labelSelector: {matchExpressions: \
                   [{key: private, operator: DoesNotExist}]}}}";
        scene.add(Kind::ManagedClusterSet, "all", yaml(all));
        scene.add(Kind::ManagedClusterSetBinding, "apps/all", yaml("spec: {clusterSet: all}"));
        scene
    }

    fn add(&mut self, kind: Kind, key: &str, mut object: Value) -> &mut Self {
        let (namespace, name) = key.split_once('/').unwrap_or(("", key));
        object["metadata"]["name"] = json!(name);
        schema::of(kind).apply(&mut object);
        object["metadata"]["namespace"] = json!(namespace);
        self.world.insert(kind, Object::decode(kind, &object.to_string()).unwrap());
        self
    }

    /// With a score `load/free`.
    fn cluster(&mut self, name: &str, free: i32, labels: &str, rest: &str) -> &mut Self {
        let mut object = json!({"spec": {"hubAcceptsClient": true}});
        json_patch::merge(&mut object, &yaml(&format!("{{metadata: {{labels: {{{labels}}}}}, {rest}}}")));
        let scores = json!({"status": {"scores": [{"name": "free", "value": free}]}});
        self.add(Kind::ManagedCluster, name, object).add(Kind::AddOnPlacementScore, &format!("{name}/load"), scores)
    }

    /// `BY_LOAD` stands for the prioritizer of that score.
    fn placement(&mut self, name: &str, spec: &str) -> &mut Self {
        let by_load = "{scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: free}}}";
        let object = json!({"metadata": {"generation": 1}, "spec": yaml(&spec.replace("BY_LOAD", by_load))});
        self.add(Kind::Placement, &format!("apps/{name}"), object)
    }

    /// Lets a controller decide, and takes on all that it writes.
    fn decide(&mut self) -> &mut Self {
        let mut dry_run = self.world.dry_run(self.settings.clone(), NOW).unwrap();
        dry_run.decide();
        for kind in [Kind::Placement, Kind::PlacementDecision] {
            dry_run.store.list(kind).for_each(|object| self.world.insert(kind, object));
        }
        self
    }

    fn edit(&mut self, name: &str, patch: &str) -> &mut Self {
        let key = Key::new("apps", name);
        let Some(Object::Placement(placement)) = self.world.get(Kind::Placement, &key) else { panic!("no {key}") };
        let mut object = json!(placement);
        json_patch::merge(&mut object, &yaml(patch));
        self.add(Kind::Placement, &key.to_string(), object)
    }

    fn on_hub(&self, name: &str, cluster: Option<&str>) -> Explanation {
        as_it_stands(&self.world, self.settings.clone(), &Key::new("apps", name), cluster, NOW).unwrap()
    }

    fn in_files(&self, name: &str) -> Explanation {
        in_its_turn(&self.world, self.settings.clone(), &Key::new("apps", name), None, NOW).unwrap()
    }

    fn page(&self, name: &str) -> String {
        render(&self.on_hub(name, None), None, false)
    }

    fn about(&self, name: &str, cluster: &str) -> String {
        render(&self.on_hub(name, Some(cluster)), Some(cluster), false)
    }
}

fn render(explanation: &Explanation, cluster: Option<&str>, all: bool) -> String {
    let mut bytes = Vec::new();
    let compares = explanation.published.state != State::Absent;
    Page { explanation, cluster, all, compares, palette: Palette::default() }.write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}
