//! `placewright plan` as the gate of a repository's pull requests.

use std::fs;

use crate::plan::{offline, stream};
use crate::plan_live::settle;
use crate::support::*;

const ALL_CHECKS: &str = "misconfigured,emptied,unsatisfied,held,warnings,removals=1";

/// `app/broken` and `app/short` have problems that no pull request is to be blamed for.
fn main_branch() -> Vec<Object> {
    vec![
        Object(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "app"}})),
        selector_set("all", json!({})),
        binding("app", "all"),
        cluster("a").label("gpu", "yes"),
        cluster("b").label("zone", "west"),
        cluster("c").label("zone", "west"),
        placement("app/broken", json!({"numberOfClusters": -1})),
        placement("app/gpu", json!({"predicates": [label_predicate(json!({"gpu": "yes"}))]})),
        placement("app/short", json!({"numberOfClusters": 2, "predicates": [cel_predicate("false")]})),
        west("app/web", 2),
    ]
}

fn west(key: &str, number: i32) -> Object {
    placement(key, json!({"numberOfClusters": number, "predicates": [label_predicate(json!({"zone": "west"}))]}))
}

/// The main branch without the objects of some keys, and with others.
fn branch(removed: &[&str], added: Vec<Object>) -> Vec<Object> {
    main_branch().into_iter().filter(|it| !removed.contains(&key_of(&it.0).as_str())).chain(added).collect()
}

fn gate(hub: Option<&Hub>, base: &[Object], new: &[Object], flags: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    for (name, objects) in [("main", base), ("pr", new)] {
        fs::create_dir_all(folder.path().join(name).join("apps")).unwrap();
        fs::write(folder.path().join(name).join("apps/all.yaml"), stream(objects)).unwrap();
    }
    let mut command = hub.map_or_else(|| offline(BINARY), |hub| hub.command(BINARY));
    command.current_dir(&folder).args(["plan", "-R", "-f", "pr", "--base", "main"]).args(hub.map(|_| "--live"));
    Output::of(command.args(flags.split_whitespace()), "").unwrap()
}

/// The checks that fail, and the moves that the edit causes.
fn verdict(output: &Output) -> (String, String) {
    let diff: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let list = |value: &Value| value.as_array().unwrap().clone();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let failed: Vec<_> = list(&diff["failures"]).iter().map(|it| text(&it["check"])).collect();
    assert_eq!((output.code, &diff["passed"]), (Some((!failed.is_empty()).into()), &json!(failed.is_empty())));
    let mut moves = Vec::new();
    for placement in list(&diff["placements"]) {
        for (sign, field) in [('-', "removed"), ('+', "added")] {
            for it in list(&placement[field]).iter().filter(|it| it["causedByEdit"] == true) {
                let [key, cluster, reason] = [&placement["placement"], &it["cluster"], &it["reason"]].map(text);
                moves.push(format!("{key} {sign}{cluster} {reason}"));
            }
        }
    }
    (failed.join(","), moves.join(", "))
}

#[test]
fn each_pull_request_gets_its_verdict_with_and_without_a_hub() {
    let deleted = "app/web -b PlacementDeleted, app/web -c PlacementDeleted";
    let renamed = format!("{deleted}, app/site +b FirstDecision, app/site +c FirstDecision");
    let all_deleted = format!("{deleted}, app/gpu -a PlacementDeleted");
    let no_replicas = json!({"spec": {"replicas": {"total": 0}}});
    let cases = [
        ("no change", main_branch(), "", ""),
        ("a harmless label", branch(&["a"], vec![cluster("a").label("gpu", "yes").label("team", "x")]), "", ""),
        ("a harmless placement", branch(&[], vec![west("app/new", 1)]), "", "app/new +b FirstDecision"),
        ("a deleted placement", branch(&["app/web"], vec![]), "emptied,removals=1", deleted),
        ("a deleted placement that had nothing", branch(&["app/short"], vec![]), "", ""),
        (
            "a renamed placement",
            branch(&["app/web"], vec![west("app/site", 2)]),
            "emptied,removals=1",
            renamed.as_str(),
        ),
        ("a deleted namespace", branch(&["app"], vec![west("app/new", 1)]), "emptied,removals=1", all_deleted.as_str()),
        ("no replicas", branch(&["app/web"], vec![west("app/web", 2).with(no_replicas)]), "emptied", ""),
        ("a deleted cluster", branch(&["c"], vec![]), "unsatisfied", "app/web -c ClusterDeleted"),
        (
            "a dropped label",
            branch(&["a"], vec![cluster("a")]),
            "emptied,unsatisfied,warnings",
            "app/gpu -a PredicateFailed",
        ),
        ("a misconfiguration", branch(&["app/web"], vec![west("app/web", -1)]), "misconfigured,unsatisfied", ""),
    ];
    let (hub, base) = (hub(), main_branch());
    settle(&hub, &base.iter().map(|it| json!(it)).collect::<Vec<_>>());
    let (mut actual, mut expected) = (Vec::new(), Vec::new());
    for hub in [None, Some(&*hub)] {
        let flags = format!("--fail-on {ALL_CHECKS} -o diff-json");
        for (title, new, failed, moves) in &cases {
            actual.push((hub.is_some(), *title, verdict(&gate(hub, &base, new, &flags))));
            expected.push((hub.is_some(), *title, (failed.to_string(), moves.to_string())));
        }
        let unbound = branch(&["app/all"], vec![]);
        let postponed = gate(hub, &base, &unbound, "--binding-grace=10m --fail-on emptied,held -o diff-json");
        assert_eq!(verdict(&postponed).0, "emptied,held", "a grace period gets nothing past the gate");

        let deletion = branch(&["app/web"], vec![]);
        assert_eq!(gate(hub, &base, &deletion, "--fail-on misconfigured,removals=2").code, Some(0));
        let unchecked = gate(hub, &base, &deletion, "");
        assert!(unchecked.stdout.starts_with("app/web: deleted, with 2 clusters\n  - b\n  - c\n"), "{unchecked:?}");
        assert!(unchecked.code == Some(1) && !unchecked.stderr.contains("--base"), "{unchecked:?}");
    }
    let wrong: Vec<_> = actual.iter().zip(&expected).filter(|(actual, expected)| actual != expected).collect();
    assert!(wrong.is_empty(), "actual, and expected: {wrong:#?}");

    let unsynced = branch(&["a"], vec![cluster("a").label("gpu", "no")]);
    let output = gate(Some(&hub), &unsynced, &unsynced, &format!("--fail-on {ALL_CHECKS}"));
    assert!(output.success().contains("app/gpu: from 1 to 0 clusters, even without these edits"));

    let (with_namespace, without) = ([base[0].clone(), base[1].clone()], [base[1].clone()]);
    let output = gate(Some(&hub), &with_namespace, &without, "--fail-on emptied");
    assert!(output.stdout.ends_with("Failed on emptied: app/web, app/gpu\n"), "they are only on the hub: {output:?}");
    assert!(output.stderr.contains("no longer have the Namespace \"app\""), "{output:?}");
}

#[test]
fn a_race_for_freed_room_is_named_for_the_placements_in_it() {
    let job = |name: &str, zone: Value| {
        let spec =
            json!({"numberOfClusters": 1, "resourceRequests": {"cpu": "1"}, "predicates": [label_predicate(zone)]});
        placement(&format!("app/{name}"), spec)
    };
    let holder = |name: &str| job(&format!("holds-{name}"), json!({"name": name}));
    let hub_with = |holders: Vec<Object>| {
        let clusters = ["a", "b"].map(|name| cluster(name).label("name", name).allocatable("cpu", "1"));
        let others = [job("waits-1", json!({})), job("waits-2", json!({})), placement("app/web", json!({}))];
        [clusters.to_vec(), holders, others.to_vec()].concat()
    };
    let idle = |name| holder(name).with(json!({"spec": {"numberOfClusters": 0}}));
    let base = hub_with(vec![holder("a"), holder("b")]);
    for (holders, race) in [
        (vec![idle("a"), idle("b")], Some("writes")),
        (vec![], Some("edits")),
        (vec![idle("a"), holder("b")], Some("writes")),
        (vec![holder("a"), holder("b"), job("waits-3", json!({})), job("waits-4", json!({}))], None),
        (vec![holder("b")], None),
    ] {
        let new = hub_with(holders);
        let diff: Value = serde_json::from_str(&gate(None, &base, &new, "--assume-bound -o diff-json").stdout).unwrap();
        let placements = diff["placements"].as_array().unwrap().iter();
        let marked = placements.filter_map(|it| Some((it["placement"].as_str()?, it["dependsOnOrderOf"].as_str()?)));
        let expected = race.into_iter().flat_map(|race| [("app/waits-1", race), ("app/waits-2", race)]);
        assert_eq!(Vec::from_iter(marked), Vec::from_iter(expected), "{diff:#}");
        for flags in ["--assume-bound", "--assume-bound -o markdown"] {
            let Output { stdout, stderr, .. } = gate(None, &base, &new, flags);
            let output = stdout + &stderr;
            let notes: Vec<_> = output.lines().filter(|line| line.contains("compete for capacity")).collect();
            assert_eq!(notes.len(), race.iter().len(), "{output}");
            assert!(notes.iter().all(|note| note.ends_with(": app/waits-1, app/waits-2")), "{output}");
        }
    }
}

#[test]
fn a_comment_has_the_worst_first_and_fits_however_large_the_change() {
    let fleet = |names: &[String]| {
        let many = (0..60).map(|number| placement(&format!("app/p{number}"), json!({})));
        names.iter().map(|name| cluster(name)).chain(many).collect::<Vec<_>>()
    };
    let (mut base, new) = (fleet(&cluster_names(0..70)), fleet(&cluster_names(0..1)));
    base.push(placement("app/zebra", json!({"numberOfClusters": 1})));
    let output = gate(None, &base, &new, "--assume-bound --fail-on emptied -o markdown");
    let comment = &output.stdout;
    assert!(comment.starts_with("### Placement plan: failed\n\n- **emptied**: `app/zebra`\n"), "{output:?}");
    assert!(comment.lines().find(|line| line.starts_with("**`")).unwrap().contains("app/zebra"), "{comment}");
    assert!(comment.contains("<summary>60 more lines</summary>") && comment.contains("\nNo room for "), "{comment}");
    assert_eq!(comment.matches("<details>").count(), comment.matches("</details>").count());
    assert!(comment.len() < 65_536);
}

#[test]
fn clusters_without_status_are_named_as_the_reason_only_when_they_are() {
    let notes = |cluster: Object| {
        let objects = [cluster, placement("app/web", json!({"resourceRequests": {"cpu": "4"}}))];
        gate(None, &objects, &objects, "--assume-bound").stderr
    };
    assert!(notes(cluster("a")).contains("without status.allocatable in the files have no capacity for 1 placement"));
    assert_eq!(notes(cluster("a").allocatable("cpu", "2")), "");
}

#[test]
fn a_warning_about_a_file_fails_only_the_edit_that_brings_it() {
    let rule = json!({"apiVersion": "apps.open-cluster-management.io/v1", "kind": "PlacementRule", "metadata": {"name": "old"}});
    let with_rule = branch(&[], vec![Object(rule)]);
    let code = |base: &[Object]| gate(None, base, &with_rule, "--fail-on warnings").code;
    assert_eq!([code(&main_branch()), code(&with_rule)], [Some(1), Some(0)]);
}

#[test]
fn a_gate_that_cannot_judge_is_an_error() {
    let base = main_branch();
    for (base, flags, cause) in [
        (&base[..], "--fail-on empty", "use misconfigured, emptied"),
        (&base[..], "--fail-on removals=-1", "a whole number"),
        (&base[..0], "", "can't read --base"),
    ] {
        let output = gate(None, base, &main_branch(), flags);
        assert!(output.code == Some(2) && output.stderr.contains(cause), "{output:?}");
    }
}

#[test]
fn settings_that_cannot_be_read_stop_a_gate_but_a_hub_without_any_does_not() {
    let (hub, base) = (hub(), main_branch());
    let proxy = hub.proxy();
    let run =
        |flags: &str| gate(Some(&hub), &base, &base, &format!("--kubeconfig {} {flags}", proxy.kubeconfig().display()));
    let expect_error = |flags: &str, cause: &str| {
        let Output { code, stderr, .. } = run(&format!("--fail-on emptied {flags}"));
        assert!(code == Some(2) && stderr.contains("--fail-on can't judge") && stderr.contains(cause), "{stderr}");
        assert_ne!(run(flags).code, Some(2), "without --fail-on, it is only a warning");
    };
    let expect_error_without = |path: &str, cause: &str| {
        let refusal = proxy.inject(Rule::reads().path(path), Fault::Status(403));
        expect_error("", cause);
        refusal.lift();
    };
    let no_controller = run("--fail-on emptied");
    assert!(no_controller.code == Some(0) && no_controller.stderr.contains("defaults are used"), "{no_controller:?}");
    expect_error_without("/configmaps", "ConfigMaps can't be listed");

    settle(&hub, &base.iter().map(|it| json!(it)).collect::<Vec<_>>());
    run("--fail-on emptied").success();
    expect_error_without("/leases", "can't list Leases");
    expect_error_without("/configmaps", "can't read the ConfigMap default/placewright-settings");
    expect_error("--controller-namespace typo", "no Lease or ConfigMap has them in the namespace typo");
}
