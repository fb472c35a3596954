//! No stream of changes for some placements keeps the others from their turn.

use jiff::Timestamp;
use serde_json::json;

use crate::api::Kind;
use crate::engine::scheduler::BATCH;
use crate::engine::{Event, Key, Settings};
use crate::offline::DryRun;
use crate::schedule::Untimed;

#[test]
fn the_last_placement_is_evaluated_while_scores_keep_the_first_ones_busy() {
    let mut hub = DryRun::new(Settings::default(), Timestamp::UNIX_EPOCH);
    let named =
        |namespace: &str, name: &str, spec| json!({"metadata": {"namespace": namespace, "name": name}, "spec": spec});
    let everything = json!({"clusterSelector": {"selectorType": "LabelSelector", "labelSelector": {}}});
    hub.put(Kind::ManagedClusterSet, named("", "all", everything)).unwrap();
    hub.put(Kind::ManagedClusterSetBinding, named("app", "all", json!({}))).unwrap();
    hub.put(Kind::ManagedCluster, named("", "c0", json!({}))).unwrap();
    let add_on = json!({"type": "AddOn", "addOn": {"resourceName": "usage", "scoreName": "cpu"}});
    // Spread leaves no cut, so each change of the score calls for an evaluation.
    let constraint = json!({"topologyKey": "zone", "topologyKeyType": "Label"});
    let busy = json!({
        "numberOfClusters": 1,
        "prioritizerPolicy": {"mode": "Exact", "configurations": [{"scoreCoordinate": add_on}]},
        "spreadPolicy": {"spreadConstraints": [constraint]},
    });
    hub.put(Kind::ManagedCluster, named("", "c1", json!({}))).unwrap();
    for number in 0..BATCH {
        hub.put(Kind::Placement, named("app", &format!("busy-{number}"), busy.clone())).unwrap();
    }
    hub.send(Event::Lead);
    hub.settle();

    hub.put(Kind::Placement, named("app", "last", json!({}))).unwrap();
    for value in 1..=3 {
        let mut score = named("c1", "usage", json!(null));
        score["status"] = json!({"scores": [{"name": "cpu", "value": -value}]});
        hub.put(Kind::AddOnPlacementScore, score).unwrap();
        assert!(hub.engine.step(hub.now, &Untimed), "the batch was not full");
    }
    assert_eq!(hub.engine.next_request().map(|request| request.key), Some(Key::new("app", "last-decision-1")));
}
