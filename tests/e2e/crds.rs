//! `placewright crds`, on a real server.

use std::process::{Command, Stdio};

use crate::support::*;

fn crds() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_placewright"));
    command.arg("crds");
    command
}

#[test]
fn it_prints_the_crds_that_the_tests_run_on() {
    let printed = String::from_utf8(crds().output().unwrap().stdout).unwrap();
    let files: Vec<_> = std::fs::read_dir(repository("crds")).unwrap().map(|file| file.unwrap().path()).collect();
    assert_eq!((files.len(), printed.matches("---\n").count()), (6, 6));
    for file in files {
        assert!(printed.contains(&std::fs::read_to_string(&file).unwrap()), "{file:?}");
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = crds().stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn kubectl_get_shows_the_verdict_and_the_group() {
    let hub = hub();
    let satisfied = json!({"type": "PlacementSatisfied", "status": "False", "reason": "NoIntersection", "message": "",
        "lastTransitionTime": "2026-01-01T00:00:00Z"});
    hub.create(placement("app/web", json!({"sortBy": "Name", "sticky": true, "numberOfClusters": 4})));
    hub.patch_status(PLACEMENT, "app/web", json!({"numberOfSelectedClusters": 3, "conditions": [satisfied]}));
    hub.create(
        object(DECISION, "app/web-decision-1")
            .label(&format!("{GROUP}/placement"), "web")
            .label(&format!("{GROUP}/decision-group-index"), "0")
            .label(&format!("{GROUP}/decision-group-name"), "canary")
            .with(json!({"status": {"decisions": [{"clusterName": "a", "reason": ""}, {"clusterName": "b", "reason": ""}]}})),
    );
    hub.create(cluster("a").taint("one", "NoSelect").taint("two", "NoSelect"));
    hub.create(score("app", "load", &[]).with(json!({"status": {"validUntil": "2999-01-01T00:00:00Z"}})));
    let without_age = |kind| {
        let table = hub.kubectl(["get", kind, "-n=app"]).success();
        let words: Vec<_> = table.split_whitespace().collect();
        words[..words.len() - 1].join(" ")
    };
    assert_eq!(
        without_age("placements"),
        "NAME SATISFIED REASON SELECTED WANTED REPLICAS MISCONFIGURED HELD CLUSTERS AGE web False NoIntersection 3 4"
    );
    assert_eq!(
        without_age("placementdecisions"),
        "NAME PLACEMENT GROUP GROUP NAME FIRST CLUSTER AGE web-decision-1 web 0 canary a"
    );
    assert_eq!(without_age("addonplacementscores"), "NAME VALID UNTIL AGE load 2999-01-01T00:00:00Z");
    assert!(without_age("managedclusters").ends_with(" one"));
    let wide = hub.kubectl(["get", "managedclusters,placementdecisions", "-n=app", "-o=wide"]).success();
    assert!(wide.contains(r#""key":"two""#) && wide.contains(r#""clusterName":"b""#), "{wide}");
}
