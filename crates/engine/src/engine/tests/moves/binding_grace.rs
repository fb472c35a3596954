//! A cluster that falls out of the bound sets.

use super::*;

/// `c0` is in the set `east`, `c1` in `west`, and both in `all`. The namespace binds all three.
fn hub_with_a_binding_grace(spec: Value) -> Sim {
    let mut sim = Sim::with_clusters(1, Settings { binding_grace: Duration::from_secs(600), ..Settings::default() });
    sim.join("c1", "west", 8);
    let everything = json!({"clusterSelector": {"selectorType": "LabelSelector", "labelSelector": {}}});
    for (set, spec) in [("west", json!({})), ("all", everything)] {
        sim.hub.apply(Kind::ManagedClusterSet, &Key::new("", set), json!({"spec": spec}));
        sim.bind("red", set);
    }
    sim.place("web", spec);
    after(&mut sim, 10.0, "c0", "");
    sim
}

#[test]
fn no_edit_ends_a_binding_grace() {
    let mut sim = hub_with_a_binding_grace(json!({"clusterSets": ["east"]}));
    ["east", "all"].into_iter().for_each(|set| sim.unbind("red", set));
    after(&mut sim, 100.0, "c0", "BindingGrace");
    sim.place("web", json!({"clusterSets": ["east"], "priority": 1}));
    after(&mut sim, 100.0, "c0", "BindingGrace");
    sim.place("web", json!({"clusterSets": ["west"]}));
    after(&mut sim, 100.0, "c0 c1", "BindingGrace");
    sim.restart();
    after(&mut sim, 299.0, "c0 c1", "BindingGrace");
    after(&mut sim, 1.0, "c1", "");
}

#[test]
fn a_cluster_that_another_bound_set_has_is_mismatched_and_gets_no_grace_yet() {
    let mut sim = hub_with_a_binding_grace(moving(json!({"maxRemovals": 0}), json!({"clusterSets": ["east"]})));
    sim.unbind("red", "east");
    after(&mut sim, 10.0, "c0", "TooManyRemovals");
    sim.restart();
    after(&mut sim, 1.0, "c0", "TooManyRemovals");

    // Only now does it fall out of all the bound sets.
    sim.unbind("red", "all");
    after(&mut sim, 599.0, "c0", "BindingGrace");
    after(&mut sim, 1.0, "", "");
}

#[test]
fn a_restart_splits_no_hold_of_more_clusters_than_the_state_names() {
    let mut sim = hub_with_a_binding_grace(json!({"clusterSets": ["east"]}));
    sim.configure(|settings| settings.sweep_threshold = 100);
    (2..=101).for_each(|index| sim.join(&format!("c{index:062}"), "east", 8));
    sim.place("web", moving(json!({"maxRemovals": 100}), json!({"clusterSets": ["east", "west"]})));
    sim.wait(10.0);
    let all = sim.decision("web");
    sim.unbind("red", "east");
    after(&mut sim, 10.0, &all, "TooManyRemovals");
    assert!(sim.state("web").contains(r#""guarded":["*"]"#));
    let token = sim.token("web");
    sim.restart();
    after(&mut sim, 60.0, &all, "TooManyRemovals");
    assert_eq!(sim.token("web"), token);
}

#[test]
fn a_set_that_was_never_bound_gives_no_grace_to_what_an_edit_removed() {
    let spec = |set| moving(json!({"overlap": "1m"}), json!({"clusterSets": [set, "unbound"]}));
    let mut sim = hub_with_a_binding_grace(spec("east"));
    sim.place("web", spec("west"));
    after(&mut sim, 59.0, "c0 c1", "Overlapping");
    after(&mut sim, 1.0, "c1", "");
}

#[test]
fn a_binding_that_is_made_again_within_its_grace_removes_nothing() {
    let mut sim = hub_with(2, json!({}));
    sim.configure(|settings| settings.binding_grace = Duration::from_secs(600));
    sim.unbind("red", "east");
    sim.place("new", json!({}));
    after(&mut sim, 599.0, "c0 c1", "BindingGrace");
    assert_eq!(sim.decision("new"), "");
    sim.bind("red", "east");
    after(&mut sim, 100.0, "c0 c1", "");

    sim.unbind("red", "east");
    sim.wait(100.0);
    sim.hub.delete(api::Kind::ManagedCluster, &Key::new("", "c0"));
    after(&mut sim, 499.0, "c1", "BindingGrace");
    after(&mut sim, 1.0, "", "");
    sim.assert_right_at_rest();
}
