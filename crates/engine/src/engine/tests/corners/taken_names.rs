//! Another owner has the name of one of a placement's decisions.

use super::*;

#[test]
fn a_new_strategy_that_lacks_a_name_is_still_due_after_a_restart() {
    let mut sim = hub_with(2, json!({}));
    sim.meddle("web-decision-2", anothers());
    sim.place("web", stable(1));
    sim.rest();
    sim.restart();
    sim.rest();
    assert_blocked_by(&sim, "web-decision-2");
    assert_eq!(waves(&sim), "c0 c1");
    sim.delete_object("web-decision-2");
    sim.assert_right_at_rest();
    assert_eq!(waves(&sim), "c0 | c1");
}

#[test]
fn stable_groups_whose_object_is_taken_keep_their_members_until_it_is_free() {
    let mut sim = hub_with(3, stable(2));
    sim.taint("c1", Some("maintenance"));
    sim.rest();
    assert_eq!(waves(&sim), "c0 | c2");
    sim.meddle("web-decision-2", anothers());
    sim.assert_right_at_rest();
    assert_blocked_by(&sim, "web-decision-2");
    sim.delete_object("web-decision-2");
    sim.assert_right_at_rest();
    assert_eq!((sim.held_for("web"), &*waves(&sim)), ("", "c0 | c2"));
}

#[test]
fn adopted_groups_that_are_cut_anew_do_without_a_name_that_they_no_longer_need() {
    let mut sim = hub_with(4, in_groups_of(1));
    sim.delete("web");
    sim.meddle("web-decision-3", anothers());
    sim.place("web", stable(2));
    sim.assert_right_at_rest();
    assert_eq!((sim.held_for("web"), &*waves(&sim)), ("", "c0 c1 | c2 c3"));
}

#[test]
fn an_object_that_replaces_anothers_is_hidden_until_it_has_its_clusters() {
    let mut sim = hub_with(3, in_groups_of(1));
    // The status goes on listing the object, so consumers still look for it.
    sim.refused.push(key("web"));
    sim.meddle("web-decision-2", anothers());
    after(&mut sim, 1.0, "c0 c2", "");
    sim.delete_object("web-decision-2");
    sim.refused.clear();
    while sim.object("web-decision-2")["status"].is_null() {
        assert_eq!(sim.object("web-decision-2")["metadata"]["labels"][api::PLACEMENT_LABEL], Value::Null);
        assert!(!sim.settle_within(1), "the object is not replaced");
    }
    sim.assert_right_at_rest();
    assert_eq!(waves(&sim), "c0 | c1 | c2");
}
