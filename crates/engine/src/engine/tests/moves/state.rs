//! When the stored state is written, how large it gets, and its format.

use super::*;
use crate::moves::StoredState;

/// The writes to decision objects that a change causes.
fn writes_for(sim: &mut Sim, change: impl FnOnce(&mut Sim)) -> usize {
    let before = sim.writes.len();
    change(sim);
    sim.rest();
    sim.writes[before..].iter().filter(|(_, object)| *object != key("web")).count()
}

#[test]
fn an_ordinary_update_and_a_new_total_write_no_state() {
    let spec = |total| with(with(best(2), of_tier("gold")), json!({"replicas": {"total": total}}));
    let mut sim = Sim::with_clusters(8, Settings { record: false, ..Settings::default() });
    sim.place("web", spec(4));
    sim.rest();
    let state = sim.state("web");
    let changes: [&dyn Fn(&mut Sim); 7] = [
        &|sim| sim.score("c2", 10),
        &|sim| sim.taint("c0", TAINT),
        &|sim| sim.set_reachable("c1", false),
        &|sim| sim.label("c2", "tier", "tin"),
        &|sim| sim.hub.delete(Kind::ManagedCluster, &Key::new("", "c3")),
        &|sim| sim.place("web", spec(9)),
        &|sim| sim.place("web", spec(2)),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        assert_eq!((writes_for(&mut sim, change), sim.state("web")), (1, state.clone()), "change {index}");
    }
}

#[test]
fn what_never_waits_applies_while_the_rest_of_an_edit_is_held() {
    let spec = |tier, number, total| with(with(best(number), of_tier(tier)), json!({"replicas": {"total": total}}));
    let mut sim = hub_with(3, spec("gold", 1, 2));
    sim.place("web", moving(json!({"overlap": "1m"}), spec("glod", 2, 6)));
    after(&mut sim, 10.0, "c0 c1", "TooManyRemovals");
    assert_eq!(sim.object("web-decision-1")["status"]["decisions"][1]["reason"], r#"{"replicas":3}"#);
    sim.score("c2", 10);
    sim.wait(59.0);
    assert_eq!(sim.decision("web"), "c0 c1 c2");
    after(&mut sim, 2.0, "c0 c2", "TooManyRemovals");
}

#[test]
fn the_annotations_stay_under_224_kib_and_leaving_clusters_wait_their_turn() {
    const CLUSTERS: usize = 120;
    let name = |index: usize| format!("c{index:0252}");
    let mut sim = Sim::with_clusters(0, Settings::default());
    (0..2 * CLUSTERS).for_each(|index| sim.join(&name(index), "east", 8));
    (CLUSTERS..2 * CLUSTERS).for_each(|index| sim.label(&name(index), "tier", "tin"));
    (0..300).for_each(|index| sim.bind("red", &name(index)));
    let ballast = json!({"tolerations": [{"key": "ballast", "value": "x".repeat(127 * 1024)}]});
    let spec = |tier| moving(json!({"overlap": "1m", "maxRemovals": "100%"}), with(of_tier(tier), ballast.clone()));
    sim.place("web", spec("gold"));
    sim.rest();

    let (start, seen) = (sim.hub.now, sim.hub.version);
    sim.place("web", spec("tin"));
    sim.wait(59.0);
    assert_eq!(sim.hub.view.union(&key("web")).len(), 2 * CLUSTERS);
    sim.rest();
    assert_eq!(sim.hub.view.union(&key("web")), (CLUSTERS..2 * CLUSTERS).map(name).collect());
    assert!(sim.hub.now >= start + Duration::from_secs(120), "all left in one overlap");

    let versions = sim.hub.logs[&Kind::PlacementDecision].iter().filter(|(version, ..)| *version > seen);
    let annotations = versions.filter_map(|(.., stored)| Some(&stored.as_ref()?.object.metadata().annotations));
    let most = annotations.map(|all| all.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>()).max();
    assert!((140 * 1024..224 * 1024).contains(&most.unwrap()), "{most:?}");
}

#[test]
fn a_forecast_skips_graces_settling_and_overlaps_but_no_approval_or_freeze() {
    type Change = fn(&mut Sim);
    let cases: [(Value, Change, &str, &str, &str); 6] = [
        (json!({}), |sim| sim.set_reachable("c0", false), "Unreachable", "c1", ""),
        (json!({}), |sim| sim.unbind("red", "east"), "BindingGrace", "", ""),
        (json!({"settleFor": "1h", "overlap": "1h"}), |sim| sim.score("c1", 10), "Settling", "c1", ""),
        (json!({"overlap": "1h"}), |sim| sim.score("c1", 10), "Overlapping", "c1", ""),
        (json!({"freeze": true}), |sim| sim.score("c1", 10), "Frozen", "c0", "Frozen"),
        (json!({}), |sim| sim.place("web", of_tier("glod")), "TooManyRemovals", "c0", "TooManyRemovals"),
    ];
    for (moves, change, held_for, clusters, still_held_for) in cases {
        let mut sim = hub_with(2, moving(moves, best(1)));
        sim.configure(|settings| settings.binding_grace = Duration::from_secs(600));
        change(&mut sim);
        sim.wait(10.0);
        assert_eq!(sim.held_for("web"), held_for);

        // As `plan --live` does it: a dry run on the hub's objects.
        let mut run = dry_run(&sim, Settings { binding_grace: Duration::from_secs(600), ..Settings::default() });
        run.decide();
        run.engine.skip_waits();
        run.settle();
        let summary = &run.engine.summaries()[&key("web")];
        let left = Vec::from_iter(summary.layout.clusters().cloned()).join(" ");
        assert_eq!((&*left, summary.holds.first().map_or("", |hold| hold.reason.name())), (clusters, still_held_for));
    }
}

fn dry_run(sim: &Sim, settings: Settings) -> DryRun {
    let mut run = DryRun::new(settings, sim.hub.now);
    for kind in Kind::ALL {
        sim.hub.view.all(kind).for_each(|(_, stored)| run.put(kind, stored.json.clone()).unwrap());
    }
    run
}

/// The annotations as the engine would write them back.
fn rewritten(annotations: &[(&str, &str)]) -> Vec<(&'static str, String)> {
    let annotations = annotations.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    let stored = StoredState::encode(&StoredState::read(&api::Metadata { annotations, ..Default::default() }).decode());
    stored.annotations().into_iter().filter_map(|(key, value)| Some((key, value?.to_owned()))).collect()
}

#[track_caller]
fn assert_is_written_as_read(annotations: &[(&str, &str)]) {
    assert_eq!(Vec::from_iter(rewritten(annotations).iter().map(|(key, value)| (*key, &**value))), annotations);
}

/// Hubs have these texts, so a change here needs a migration.
#[test]
fn the_stored_format_is_written_as_it_is_read() {
    let state = concat!(
        r#"{"version":"3","spec":{"numberOfClusters":2,"resourceRequests":{"cpu":"2"}},"origin":"TakenOver","#,
        r#""bindings":["east"],"heldEdit":{"digest":"r0123456789ab","rule":"NoClusterLeft"},"swept":["a","b"],"sweepsBindings":true,"#,
        r#""guarded":["*"],"guardRule":{"MaxRemovals":{"allowed":2,"earlier":1}},"passedMismatches":["c"],"#,
        r#""passedWithdrawals":["d"],"unbound":{"d":"2026-01-01T00:00:00Z"},"#,
        r#""removed":{"e":{"time":"2026-01-01T00:01:00.5Z","approved":true}},"#,
        r#""followed":{"cache":{"f":null},"db by label zone":{"g":"eu"}},"replacements":["h"],"#,
        r#""formerTolerations":[{"key":"gpu","operator":"Exists"}],"isRecutting":true}"#,
    );
    assert_is_written_as_read(&[
        ("placewright/state", state),
        ("placewright/leaving", r#"{"i":"2026-01-01T00:05:00Z","j":null}"#),
        ("placewright/rebalance", "once"),
    ]);
    assert_is_written_as_read(&[("placewright/state", r#"{"version":"3"}"#)]);
    for origin in ["BeforeHeldEdit", "RequestsOnly"] {
        assert_is_written_as_read(&[("placewright/state", &format!(r#"{{"version":"3","origin":"{origin}"}}"#))]);
    }
    for rule in ["Sticky", "Spread", "EarlierRelease"] {
        assert_is_written_as_read(&[("placewright/state", &format!(r#"{{"version":"3","guardRule":"{rule}"}}"#))]);
    }
}

#[test]
fn the_state_of_a_follower_names_its_terms_as_hubs_have_them() {
    let terms = json!([{"placement": "db"}, {"placement": "db", "topologyKey": "zone"}]);
    let mut sim = hub_with(1, json!({"affinity": {"with": terms}}));
    sim.place("db", json!({}));
    sim.rest();
    let state: Value = serde_json::from_str(&sim.state("web")).unwrap();
    assert_eq!(state["followed"], json!({"db": {"c0": null}, "db by label zone": {"c0": "a"}}));
}

const DAMAGED: [&str; 8] = [
    "",
    "[]",
    "{}",
    r#"{"version":"3","sp"#,
    r#"{"version":"4"}"#,
    r#"{"version":"3","swept":1}"#,
    r#"{"version":"3","spec":7}"#,
    "null",
];

#[test]
fn a_damaged_state_counts_as_none_and_releases_no_held_edit() {
    for text in DAMAGED {
        let mut sim = hub_with(2, of_tier("gold"));
        sim.place("web", of_tier("glod"));
        after(&mut sim, 10.0, "c0 c1", "TooManyRemovals");
        let token = sim.token("web");
        sim.restart();
        sim.meddle("web-decision-1", json!({"metadata": {"annotations": {api::STATE_ANNOTATION: text}}}));
        after(&mut sim, 3600.0, "c0 c1", "TooManyRemovals");
        assert_eq!(sim.token("web"), token, "{text}");
        sim.place("web", of_tier("gold"));
        after(&mut sim, 1.0, "c0 c1", "");
    }
}

#[test]
fn a_damaged_state_books_no_room_twice() {
    for text in DAMAGED {
        let whole = |priority| json!({"resourceRequests": {"cpu": "8"}, "priority": priority});
        let mut sim = hub_with(1, whole(0));
        sim.restart();
        sim.meddle("web-decision-1", json!({"metadata": {"annotations": {api::STATE_ANNOTATION: text}}}));
        sim.place("first-in-line", whole(9));
        sim.wait(60.0);
        assert_eq!([sim.decision("web"), sim.decision("first-in-line")], ["c0", ""], "{text}");
    }
}

#[test]
fn a_damaged_list_of_leaving_clusters_begins_the_overlap_again() {
    for text in ["", "[]x", r#"{"c0":"soon"}"#] {
        let mut sim = hub_with(2, moving(json!({"overlap": "1m"}), best(1)));
        sim.score("c1", 10);
        after(&mut sim, 50.0, "c0 c1", "Overlapping");
        sim.restart();
        sim.meddle("web-decision-1", json!({"metadata": {"annotations": {api::LEAVING_ANNOTATION: text}}}));
        after(&mut sim, 59.0, "c0 c1", "Overlapping");
        after(&mut sim, 1.0, "c1", "");
    }
}
