//! Layouts as data. One is written as its objects, such as `0 canary: a=7 b | 1: c`, each with its group's index.

use super::*;
use crate::cache::{Cache, ClusterId};
use crate::policy::{GroupSize, Policy};

fn parse(text: &str) -> Layout {
    let slice = |text: &str| {
        let ((index, name), clusters) = text.split_once(':').map(|(group, rest)| (group.split_at(1), rest)).unwrap();
        let entries = clusters.split_whitespace().map(|text| {
            let (name, score) = text.split_once('=').unwrap_or((text, ""));
            Entry::new(name.into(), score.parse().ok())
        });
        Slice { group_index: index.parse().unwrap(), group_name: name.trim().into(), entries: entries.collect() }
    };
    Layout::from_slices(text.split(" | ").map(slice).collect())
}

fn policy(group_size: GroupSize, stable_groups: bool) -> Policy {
    let mut policy = Policy::default();
    (policy.group_size, policy.stable_groups) = (group_size, stable_groups);
    policy
}

/// With scores, each selected cluster has 5.
fn lay_out(policy: &Policy, previous: &str, selected: &str, leaving: &str) -> Layout {
    let mut cache = Cache::default();
    let mut ids = |names: &str| -> Vec<ClusterId> { names.split_whitespace().map(|name| cache.intern(name)).collect() };
    let (selected, leaving, previous) = (&ids(selected), &ids(leaving), &parse(previous));
    cache.sort_names();
    let scores = &vec![5; selected.len()];
    Input {
        policy,
        cache: &cache,
        selected,
        scores,
        leaving,
        keeps_entries: false,
        previous,
        unfit: &Default::default(),
        recuts: false,
    }
    .layout()
}

#[test]
fn a_leaving_cluster_keeps_its_name_and_entry_and_takes_no_room() {
    let (pairs, halves) = (GroupSize::Clusters(2), GroupSize::Percent(50.0));
    let cases = [
        (pairs, false, "0: a b=9 | 1: c d", "a c d e", "b", "0: a b=9 c | 1: d e"),
        (pairs, false, "0: a b | 1: c", "a b", "c", "0: a b c"),
        (halves, false, "0: a b | 1: c d", "c d", "a b", "0: a b c | 1: d"),
        (pairs, false, "0 canary: a | 1: b", "b", "a", "0: b | 1 canary: a"),
        (pairs, false, "0: a", "", "a", "0: a"),
        (pairs, true, "0: a b=9 | 1: c d", "a c d e", "b", "0: a b=9 e | 1: c d"),
        (pairs, true, "0 canary: a | 1: b", "b", "a", "0 canary: a | 1: b"),
        (pairs, true, "0: a b | 1: c", "a b", "c", "0: a b | 1: c"),
    ];
    for (size, stable, previous, selected, leaving, expected) in cases {
        assert_eq!(lay_out(&policy(size, stable), previous, selected, leaving), parse(expected), "from {previous}");
    }
}

#[test]
fn a_leaving_cluster_is_sorted_by_its_old_score() {
    for stable in [false, true] {
        let mut policy = policy(GroupSize::All, stable);
        (policy.sort_by_score, policy.publishes_scores, policy.hub_keeps_scores) = (true, true, true);
        assert_eq!(lay_out(&policy, "0: c=9 b=8 a=1", "b", "a c"), parse("0: c=9 b=5 a=1"));
    }
}

#[test]
fn a_stable_group_that_outgrows_its_objects_gets_the_next_number() {
    let names = |prefix: &str, count| Vec::from_iter((0..count).map(|n| format!("{prefix}{n:03}"))).join(" ");
    let (first, second) = (names("c", 100), names("d", 150));
    let (second_a, second_b) = second.split_at(100 * 5);
    let previous = format!("0: {first} | 1: {second_a} | 1: {second_b}");
    let layout = lay_out(&policy(GroupSize::Clusters(150), true), &previous, &format!("a {first} {second}"), "");
    assert_eq!(layout, parse(&format!("{previous} | 0: a")));
    assert_eq!(layout.retaining(true, |name| name != "a"), parse(&previous));
}
