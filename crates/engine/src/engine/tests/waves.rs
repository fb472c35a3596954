//! Stable groups, across crashes and from a takeover on.

use api::Kind;
use serde_json::{Value, json};

use super::sim::*;
use crate::engine::{Key, Settings};

pub(super) fn stable(size: usize) -> Value {
    with(in_groups_of(size), json!({"stableGroups": true}))
}

fn with_canaries(size: usize) -> Value {
    let selector = json!({"labelSelector": {"matchLabels": {"zone": "b"}}});
    let groups = json!([{"groupName": "canary", "groupClusterSelector": selector}]);
    with(stable(size), json!({"decisionStrategy": {"groupStrategy": {"decisionGroups": groups}}}))
}

/// Such as `canary: c0 | c1 c2`, for groups of one object.
pub(super) fn waves(sim: &Sim) -> String {
    let status = sim.hub.view.placement(&key("web")).unwrap().status.as_ref().unwrap();
    let groups = status.decision_groups.iter().map(|group| {
        let object = sim.hub.view.decision(&key(&group.decisions[0])).unwrap();
        let clusters = object.status.iter().flat_map(|it| &it.decisions).map(|entry| entry.cluster_name.clone());
        let name = (!group.decision_group_name.is_empty()).then(|| format!("{}:", group.decision_group_name));
        Vec::from_iter(name.into_iter().chain(clusters)).join(" ")
    });
    Vec::from_iter(groups).join(" | ")
}

fn decision_writes(sim: &mut Sim, change: impl FnOnce(&mut Sim)) -> usize {
    let before = sim.writes.len();
    change(sim);
    sim.wait(10.0);
    sim.writes[before..].iter().filter(|(_, object)| *object != key("web")).count()
}

/// Objects and status as another controller leaves them.
fn taken_over(clusters: usize, spec: Value) -> Sim {
    let mut sim = Sim::with_clusters(clusters, Settings { record: false, ..Settings::default() });
    sim.place("web", with(spec, json!({"stableGroups": null})));
    sim.wait(2.0);
    sim.leave_as_ocm_does("web");
    sim.hub.edit(Kind::Placement, &key("web"), |placement| placement["spec"]["stableGroups"] = json!(true));
    sim
}

#[test]
fn among_2000_clusters_one_that_joins_or_leaves_is_one_write() {
    let mut sim = taken_over(2000, stable(500));
    assert_eq!(decision_writes(&mut sim, Sim::restart), 1, "the state is stored");
    assert_eq!(decision_writes(&mut sim, |sim| sim.taint("c0", Some("maintenance"))), 1);
    assert_eq!(decision_writes(&mut sim, |sim| sim.join("a", "east", 8)), 1);
    let leave_unseen = |sim: &mut Sim| {
        sim.restart();
        sim.hub.delete(Kind::ManagedCluster, &Key::new("", "c1500"));
    };
    assert_eq!(decision_writes(&mut sim, leave_unseen), 1);
    assert_eq!(decision_writes(&mut sim, Sim::restart), 0);
    assert_eq!(decision_writes(&mut sim, |sim| sim.join("b", "east", 8)), 1);
}

#[test]
fn groups_that_were_taken_over_are_cut_anew_for_another_size_only() {
    for (edit, expected) in [(json!({"sticky": true}), "c1 | c2 c3 | c4"), (in_groups_of(3), "c1 c2 c3 | c4")] {
        for unseen in [false, true] {
            let mut sim = taken_over(5, stable(2));
            sim.restart();
            sim.taint("c0", Some("maintenance"));
            sim.rest();
            sim.place("web", with(stable(2), edit.clone()));
            if unseen {
                sim.restart();
            }
            sim.assert_right_at_rest();
            assert_eq!(waves(&sim), expected);
        }
    }
}

#[test]
fn a_crash_after_any_write_leads_to_the_same_groups() {
    type Change = fn(&mut Sim);
    let changes: [(Change, &str); 4] = [
        (|sim| sim.place("web", with_canaries(2)), "c0 c1 | c2 c3 | c4 c5 | c6"),
        (
            |sim| ["c0", "c3"].into_iter().for_each(|it| sim.label(it, "zone", "b")),
            "canary: c0 c3 | c1 c2 | c4 c5 | c6",
        ),
        (|sim| sim.label("c1", "zone", "b"), "canary: c0 c3 | canary: c1 | c2 | c4 c5 | c6"),
        (|sim| sim.place("web", with_canaries(3)), "canary: c0 c1 c3 | c2 c4 c5 | c6"),
    ];
    for writes in 1..25 {
        let mut sim = Sim::with_clusters(7, Settings::default());
        for (change, expected) in changes {
            change(&mut sim);
            sim.settle_within(writes);
            sim.restart();
            sim.wait(5.0);
            assert_eq!(waves(&sim), expected, "with a crash after {writes} writes");
        }
    }
}
