//! The rate limits, judged only by what the hub shows and when.

use std::num::NonZeroU32;
use std::time::Duration;

use jiff::Timestamp;
use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use seeds::for_each_seed;
use serde_json::{Value, json};

use super::sim::*;
use crate::engine::Settings;

const CLUSTERS: usize = 5;

struct Watched {
    name: String,
    membership_wait: f64,
    score_wait: f64,
    entries: Value,
    clusters: Names,
    /// The last update that this process made, and the last of any process.
    updated: (Option<Timestamp>, Timestamp),
}

fn seconds(from: Timestamp, to: Timestamp) -> f64 {
    to.duration_since(from).as_secs_f64()
}

fn capped(per_minute: u32) -> Settings {
    Settings { hub_updates_per_minute: NonZeroU32::new(per_minute), ..Settings::default() }
}

fn top_scores(number: usize, per_minute: u32, score_limit: u32) -> Value {
    let limits = json!({"maxUpdatesPerMinute": per_minute, "scoreRateLimit": format!("{score_limit}s")});
    with(with(by_score(), limits), json!({"numberOfClusters": number, "sortBy": "Score"}))
}

fn under_churn(rng: &mut StdRng) {
    let cap = *[0, 0, 12].choose(rng).unwrap();
    let mut sim = Sim::with_clusters(CLUSTERS, capped(cap));
    let mut all = Vec::new();
    for name in ["a", "b", "c"] {
        let (per_minute, score_limit) = (*[4, 20, 600].choose(rng).unwrap(), *[0, 4, 20].choose(rng).unwrap());
        sim.place(name, top_scores(rng.random_range(1..=3), per_minute, score_limit));
        sim.settle();
        let membership_wait = 60.0 / f64::from(per_minute);
        all.push(Watched {
            name: name.into(),
            membership_wait,
            score_wait: membership_wait.max(score_limit.into()),
            entries: sim.object(&format!("{name}-decision-1"))["status"].take(),
            clusters: sim.decision(name).split(' ').map(String::from).collect(),
            updated: (Some(sim.hub.now), sim.hub.now),
        });
    }

    let (mut tainted, mut last_paced, mut paced) = (String::new(), None, 0);
    for _ in 0..150 {
        let cluster = format!("c{}", rng.random_range(0..CLUSTERS));
        match rng.random_range(0..40) {
            0 => {
                sim.restart();
                last_paced = None;
                all.iter_mut().for_each(|watched| watched.updated.0 = None);
            }
            1 | 2 => {
                sim.taint(&tainted, None);
                sim.taint(&cluster, Some("maintenance"));
                tainted = cluster;
            }
            3..20 => sim.score(&cluster, rng.random_range(-100..=100)),
            _ => {
                let later = sim.hub.now + Duration::from_millis(rng.random_range(1..3000));
                sim.hub.now = sim.next_wake().map_or(later, |wake| wake.min(later));
            }
        }
        sim.settle();

        let now = sim.hub.now;
        for watched in &mut all {
            let entries = sim.object(&format!("{}-decision-1", watched.name))["status"].take();
            let clusters: Names = sim.decision(&watched.name).split(' ').map(String::from).collect();
            assert!(!clusters.contains(&tainted), "a required update waits");
            if entries == watched.entries {
                continue;
            }
            if !watched.clusters.contains(&tainted) {
                let (last, wait) = match clusters == watched.clusters {
                    true => (Some(watched.updated.1), watched.score_wait),
                    false => (watched.updated.0, watched.membership_wait),
                };
                assert!(last.is_none_or(|last| seconds(last, now) >= wait), "{} exceeds its limit", watched.name);
                let gap = last_paced.replace(now).map(|last| seconds(last, now));
                assert!(cap == 0 || gap.is_none_or(|gap| gap >= 60.0 / f64::from(cap)), "a burst: {gap:?}");
                paced += 1;
            }
            (watched.entries, watched.clusters, watched.updated) = (entries, clusters, (Some(now), now));
        }
    }
    assert!(paced > 0);
    sim.assert_right_at_rest();
}

#[test]
fn no_limit_is_exceeded_and_the_newest_result_lands() {
    for_each_seed(20, under_churn);
}

#[test]
fn a_held_update_lands_the_moment_its_wait_ends() {
    let mut sim = Sim::with_clusters(3, Settings::default());
    sim.place("web", top_scores(1, 6, 30));
    sim.wait(1.0);
    sim.score("c1", 10);
    sim.wait(1.0);
    sim.score("c2", 20);
    sim.wait(7.9);
    assert_eq!((&*sim.decision("web"), sim.engine.gauges().held), ("c0", 1));
    sim.wait(0.1);
    assert_eq!(sim.decision("web"), "c2");

    sim.score("c2", 21);
    sim.wait(29.9);
    assert_eq!(sim.object("web-decision-1")["status"]["decisions"][0]["score"], 20);
    sim.wait(0.1);
    assert_eq!(sim.object("web-decision-1")["status"]["decisions"][0]["score"], 21);
}

#[test]
fn a_result_that_changes_back_is_not_written() {
    let mut sim = Sim::with_clusters(2, Settings::default());
    sim.place("web", top_scores(1, 1, 0));
    sim.wait(5.0);
    let writes = sim.writes.len();
    sim.score("c1", 10);
    sim.wait(10.0);
    sim.score("c1", -10);
    sim.rest();
    assert_eq!(sim.writes.len(), writes);
}

#[test]
fn required_updates_wait_for_no_limit() {
    let mut sim = Sim::with_clusters(3, capped(1));
    let mut expect = |clusters: &str, change: &dyn Fn(&mut Sim)| {
        change(&mut sim);
        sim.settle();
        assert_eq!(sim.decision("web"), clusters);
    };
    expect("c0", &|sim| sim.place("web", top_scores(1, 1, 600)));
    expect("c0 c1", &|sim| sim.place("web", top_scores(2, 1, 600)));
    expect("c1 c2", &|sim| sim.taint("c0", Some("maintenance")));
    expect("c1 c2", &|sim| sim.taint("c0", None));
    expect("c0 c1", &|sim| sim.annotate("web", "placewright/note", Some("any")));
    expect("c0 c1", &|sim| sim.delete_object("web-decision-1"));
    expect("", &|sim| ["c0", "c1", "c2"].iter().for_each(|cluster| sim.taint(cluster, Some("maintenance"))));
    expect("c2", &|sim| sim.taint("c2", None));
}

#[test]
fn a_new_message_alone_is_paced_and_restarts_no_wait() {
    let mut sim = Sim::with_clusters(1, Settings::default());
    sim.place("web", with(matching(IS_GOLD), json!({"numberOfClusters": 3, "maxUpdatesPerMinute": 6})));
    sim.settle();
    let join_tin = |sim: &mut Sim, cluster: &str| {
        sim.join(cluster, "east", 8);
        sim.label(cluster, "tier", "tin");
    };
    join_tin(&mut sim, "c1");
    sim.wait(9.9);
    assert_eq!(sim.satisfied("web").message, "1 of 3 selected from 1 candidate");
    sim.wait(0.1);
    assert_eq!(sim.satisfied("web").message, "1 of 3 selected from 2 candidates: 1 matches no predicate");

    let writes = sim.writes.len();
    join_tin(&mut sim, "c2");
    sim.wait(1.0);
    assert_eq!(sim.writes.len(), writes);
    sim.label("c1", "tier", "gold");
    sim.settle();
    assert_eq!(sim.decision("web"), "c0 c1");
}

#[test]
fn the_hub_wide_cap_serves_the_longest_waiting_first_and_evenly() {
    let mut sim = Sim::with_clusters(1, Settings { record: false, ..capped(6) });
    let order = ["c", "a", "d", "b"];
    for name in order {
        let has_label = json!({"matchExpressions": [{"key": name, "operator": "Exists"}]});
        sim.place(name, json!({"predicates": [{"requiredClusterSelector": {"labelSelector": has_label}}]}));
        sim.label("c0", name, "");
    }
    sim.join("c1", "east", 8);
    sim.wait(100.0);
    let (start, writes) = (sim.hub.now, sim.writes.len());
    for name in order {
        sim.label("c1", name, "");
        sim.wait(1.0);
    }
    sim.rest();
    let updates = sim.writes[writes..]
        .iter()
        .filter_map(|(time, object)| Some((object.name.strip_suffix("-decision-1")?, seconds(start, *time))));
    assert_eq!(Vec::from_iter(updates), [("c", 0.0), ("a", 10.0), ("d", 20.0), ("b", 30.0)]);
}

#[test]
fn retry_after_is_obeyed_and_delays_no_other_placement() {
    let mut sim = Sim::with_clusters(1, Settings::default());
    sim.failing.insert(key("a"), Some(Duration::from_secs(7)));
    ["a", "b"].iter().for_each(|name| sim.place(name, json!({})));
    sim.settle();
    sim.failing.clear();
    sim.join("c1", "east", 8);
    sim.wait(6.9);
    assert_eq!([sim.decision("a"), sim.decision("b")], ["", "c0 c1"]);
    sim.wait(0.1);
    assert_eq!(sim.decision("a"), "c0");
    sim.assert_right_at_rest();
}

#[test]
fn an_update_that_drops_a_lost_cluster_is_written_first() {
    let mut sim = Sim::with_clusters(2, Settings::default());
    sim.place("z", json!({}));
    sim.settle();
    let writes = sim.writes.len();
    sim.place("a", json!({"priority": 9}));
    sim.taint("c0", Some("maintenance"));
    sim.settle();
    assert_eq!(sim.writes[writes].1, key("z-decision-1"));
}

#[test]
fn setting_the_wall_clock_back_lengthens_no_wait() {
    let mut sim = Sim::with_clusters(3, Settings::default());
    sim.place("web", json!({"maxUpdatesPerMinute": 6}));
    sim.settle();
    sim.join("c3", "east", 8);
    sim.wait(1.0);
    sim.clock_set_back = Duration::from_secs(60);
    sim.wait(9.0);
    assert_eq!(sim.decision("web"), "c0 c1 c2 c3");

    sim.failing.insert(key("web"), None);
    sim.taint("c0", Some("maintenance"));
    sim.wait(30.0);
    sim.failing.clear();
    sim.clock_set_back = Duration::from_secs(120);
    sim.wait(4.0);
    assert_eq!(sim.decision("web"), "c1 c2 c3");
}

#[test]
fn new_settings_apply_at_once() {
    let mut sim = Sim::with_clusters(1, Settings { max_updates_per_minute: NonZeroU32::MIN, ..capped(1) });
    ["a", "b"].iter().for_each(|name| sim.place(name, json!({})));
    sim.settle();
    sim.join("c1", "east", 8);
    sim.wait(2.0);
    assert_eq!([sim.decision("a"), sim.decision("b")], ["c0", "c0"]);
    sim.configure(|settings| *settings = Settings::default());
    sim.settle();
    assert_eq!([sim.decision("a"), sim.decision("b")], ["c0 c1", "c0 c1"]);
    sim.assert_right_at_rest();
}

#[test]
fn a_spread_follows_a_score_although_balance_has_fallen_everywhere() {
    let mut sim = Sim::with_clusters(2, Settings::default());
    sim.label("c1", "zone", "b");
    sim.score("c0", 50);
    let mut spec = with(
        best(1),
        json!({"spreadPolicy": {"spreadConstraints": [{"topologyKey": "zone", "topologyKeyType": "Label"}]}}),
    );
    let prioritizers = spec["prioritizerPolicy"]["configurations"].as_array_mut().unwrap();
    prioritizers.push(json!({"scoreCoordinate": {"type": "BuiltIn", "builtIn": "Balance"}}));
    sim.place("web", spec);
    sim.wait(10.0);
    sim.place("everywhere", json!({}));
    sim.wait(10.0);
    assert_eq!(sim.decision("web"), "c0");
    sim.score("c1", 100);
    sim.wait(10.0);
    assert_eq!(sim.decision("web"), "c1");
}
