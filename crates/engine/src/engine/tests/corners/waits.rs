//! Waits that must end although a wait for CEL comes in between.

use std::num::NonZeroU32;

use super::*;
use crate::engine::Lane;

#[test]
fn settling_ends_on_time_although_another_cluster_is_lost_during_a_wait_for_cel() {
    let mut sim = hub_with(4, moving(json!({"settleFor": "1m"}), with(best(2), matching(IS_GOLD))));
    sim.score("c2", 10);
    sim.score("c3", 20);
    after(&mut sim, 10.0, "c0 c1", "Settling");
    // The new label puts the verdict on that cluster out of date.
    sim.label("c3", "zone", "b");
    sim.taint("c0", Some("maintenance"));
    after(&mut sim, 49.0, "c1 c3", "Settling");
    after(&mut sim, 1.0, "c2 c3", "");
    sim.assert_right_at_rest();
}

#[test]
fn a_placement_gets_its_turn_under_the_hubs_cap_although_its_values_wait_for_cel() {
    let values = json!({"values": [{"name": "name", "expression": "managedCluster.metadata.name"}]});
    let mut sim = hub_with(2, moving(json!({"overlap": "1m"}), with(with(best(2), of_tier("gold")), values)));
    sim.configure(|settings| settings.hub_updates_per_minute = NonZeroU32::new(30));
    sim.label("c0", "tier", "tin");
    sim.settle_within(1);
    // Before its turn it would only fill the gap, and in its turn it needs the values of both of these.
    for cluster in ["c2", "c3"] {
        sim.join(cluster, "east", 8);
        sim.score(cluster, 10);
    }
    after(&mut sim, 10.0, "c0 c1 c2 c3", "Overlapping");
    after(&mut sim, 60.0, "c2 c3", "");
    assert_eq!(sim.object("web-decision-1")["status"]["decisions"][1]["reason"], r#"{"name":"c3"}"#);
}

#[test]
fn an_overlap_ends_on_time_although_a_rate_limit_holds_the_way_back() {
    let slow = with(best(1), json!({"maxUpdatesPerMinute": 1}));
    let mut sim = hub_with(2, moving(json!({"overlap": "20s", "settleFor": "0s"}), slow));
    sim.wait(60.0);
    sim.score("c1", 10);
    after(&mut sim, 5.0, "c0 c1", "Overlapping");
    sim.score("c0", 20);
    after(&mut sim, 20.0, "c1", "");
}

#[test]
fn a_placement_that_is_disabled_during_a_wait_for_cel_loses_no_cluster() {
    let mut sim = hub_with(2, matching(IS_GOLD));
    sim.hanging.push(key("web-decision-1"));
    sim.join("c2", "east", 8);
    sim.wait(5.0);
    sim.stalled_lanes = vec![Lane::Quick, Lane::Slow];
    sim.join("c3", "east", 8);
    sim.taint("c0", Some("maintenance"));
    sim.settle();
    sim.annotate("web", api::DISABLE_ANNOTATION, Some("true"));
    sim.deliver_all();
    sim.hub.now += Duration::from_secs(1);
    sim.hanging.clear();
    sim.wait(5.0);
    assert_eq!(sim.decision("web"), "c0 c1 c2");
}
