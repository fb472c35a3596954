//! A placement is deleted while one of its writes is unanswered.

use super::*;

#[test]
fn a_write_that_lands_after_its_placements_deletion_holds_its_room_too() {
    let exclusive = json!({"exclusiveKeys": ["port/80"]});
    let mut sim = hub_with(1, exclusive.clone());
    sim.hanging.push(key("web-decision-1"));
    sim.join("c1", "east", 8);
    sim.place("next", exclusive);
    sim.wait(1.0);
    assert_eq!([sim.decision("web"), sim.decision("next")], ["c0", ""]);
    sim.delete("web");
    sim.wait(1.0);
    assert_eq!([sim.decision("web"), sim.decision("next")], ["c0", ""]);

    sim.hanging.clear();
    sim.wait(1.0);
    assert_eq!([sim.decision("web"), sim.decision("next")], ["c0 c1", ""]);
    sim.delete_object("web-decision-1");
    sim.assert_right_at_rest();
    assert_eq!([sim.decision("web"), sim.decision("next")], ["", "c0 c1"]);
}

#[test]
fn a_placement_made_anew_keeps_every_cluster_although_its_predecessors_last_reply_was_lost() {
    for answered in 0..3 {
        let mut sim = hub_with(3, in_groups_of(1));
        sim.stalled_kinds.push(Kind::PlacementDecision);
        sim.place("web", in_groups_of(3));
        sim.settle_within(answered);
        sim.lose_a_reply();
        sim.delete("web");
        sim.place("web", in_groups_of(2));
        while !sim.settle_within(1) {
            assert_eq!(sim.decision("web"), "c0 c1 c2", "with {answered} writes answered");
        }
        sim.stalled_kinds.clear();
        sim.assert_right_at_rest();
        assert_eq!(waves(&sim), "c0 c1 | c2");
    }
}

#[test]
fn an_object_that_a_list_lacked_holds_no_room_once_its_placement_is_deleted() {
    let exclusive = json!({"exclusiveKeys": ["port/80"]});
    let mut sim = hub_with(1, exclusive.clone());
    sim.stalled_kinds.push(Kind::PlacementDecision);
    sim.join("c1", "east", 8);
    sim.settle_within(1);
    sim.end_watch(Kind::PlacementDecision);
    sim.settle();
    assert_eq!(sim.decision("web"), "c0 c1");

    sim.delete_object("web-decision-1");
    sim.stalled_kinds.clear();
    sim.deliver_all();
    sim.delete("web");
    sim.place("next", exclusive);
    sim.assert_right_at_rest();
    assert_eq!(sim.decision("next"), "c0 c1");
}

#[test]
fn a_write_whose_reply_was_lost_holds_its_room_after_its_placements_deletion() {
    let exclusive = json!({"exclusiveKeys": ["port/80"]});
    let mut sim = hub_with(1, exclusive.clone());
    sim.stalled_kinds.push(Kind::PlacementDecision);
    sim.join("c1", "east", 8);
    sim.lose_a_reply();
    sim.delete("web");
    sim.place("next", exclusive);
    sim.wait(10.0);
    assert_eq!([sim.decision("web"), sim.decision("next")], ["c0 c1", ""]);

    sim.stalled_kinds.clear();
    sim.delete_object("web-decision-1");
    sim.assert_right_at_rest();
    assert_eq!(sim.decision("next"), "c0 c1");
}
