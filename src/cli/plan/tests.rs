//! The diff, against a hub that is a rehearsal at rest. The end-to-end tests have a real one.

use std::fmt::Write;

use api::input::Document;
use api::{GROUP, Kind};
use engine::Settings;
use jiff::Timestamp;

use super::*;
use crate::files;

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

/// Each line is a kind, a name, and the rest of the object as the inside of a YAML flow mapping.
fn documents(lines: &str) -> Vec<Document> {
    let mut yaml = String::new();
    for line in lines.lines() {
        let (kind, rest) = line.split_once(' ').unwrap();
        let (name, rest) = rest.split_once(' ').unwrap_or((rest, ""));
        let kind = Kind::ALL.into_iter().find(|known| known.name() == kind).unwrap();
        let mut identity = format!("name: {name}");
        if let Some((namespace, name)) = name.split_once('/') {
            identity = format!("namespace: {namespace}, name: {name}");
        }
        let rest = match rest.strip_prefix("metadata: {") {
            Some(rest) => format!("metadata: {{{identity}, {rest}"),
            None => format!("metadata: {{{identity}}}, {rest}"),
        };
        writeln!(yaml, "---\n{{apiVersion: {}, kind: {kind}, {}}}", kind.api_version(), rest.replace("$G", GROUP))
            .unwrap();
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &yaml).unwrap();
    let paths = if yaml.is_empty() { Vec::new() } else { vec![file.path().to_owned()] };
    files::read(&paths.into(), "app").unwrap().documents
}

const FLEET: &str = "\
ManagedClusterSet all spec: {clusterSelector: {selectorType: LabelSelector, labelSelector: {}}}
ManagedClusterSetBinding all spec: {clusterSet: all}
ManagedClusterSetBinding other/all spec: {clusterSet: all}
ManagedCluster a metadata: {labels: {zone: east}}, status: {allocatable: {cpu: 8}}
ManagedCluster b metadata: {labels: {zone: east}}, status: {allocatable: {cpu: 4}}
ManagedCluster c metadata: {labels: {zone: west}}, status: {allocatable: {cpu: 4}}
";

fn hub_at_rest(objects: &str) -> World {
    let mut world = World::of_files(documents(&format!("{FLEET}{objects}")), NOW);
    let forecast = Forecast::new(&world, &Settings::default(), NOW).unwrap();
    for kind in [Kind::Placement, Kind::PlacementDecision] {
        forecast.dry_run.store.list(kind).for_each(|object| world.insert(kind, object));
    }
    world
}

/// A case is `=== title` and the hub's objects. After `--- unseen` come changes that no controller has acted on, after
/// `--- files` the user's, and after `--- without` the clusters to leave out.
fn check(case: &str) -> String {
    let (case, without) = case.split_once("--- without\n").unwrap_or((case, ""));
    let (case, files) = case.split_once("--- files\n").unwrap_or((case, ""));
    let (objects, unseen) = case.split_once("--- unseen\n").unwrap_or((case, ""));
    let mut world = hub_at_rest(objects);
    documents(unseen).into_iter().for_each(|document| world.insert(document.kind, document.object));

    let mut text = String::new();
    world
        .apply(&[], documents(files), NOW)
        .unwrap()
        .iter()
        .for_each(|warning| writeln!(text, "warning: {}", warning.text).unwrap());
    leave_out(&mut world, &without.lines().map(String::from).collect::<Vec<_>>(), &[]).unwrap();
    let settings = Settings::default();
    let (forecast, baseline) = Forecast::with_baseline(&world, &settings, NOW).unwrap();
    let is_takeover = files.is_empty() && without.is_empty();
    let baseline = (!is_takeover).then_some(baseline);
    let diff = Diff::new(&world, &forecast, baseline.as_ref(), is_takeover);
    let mut output = Vec::new();
    diff::write(&mut output, &diff, Palette::default()).unwrap();
    format!("{text}{}", String::from_utf8(output).unwrap())
}

#[test]
fn diffs() {
    let mut report = String::new();
    for case in include_str!("diffs.txt").split("=== ").skip(1) {
        let (title, case) = case.split_once('\n').unwrap();
        writeln!(report, "=== {title}\n{}", with_deep_stack(|| Ok(check(case))).unwrap()).unwrap();
    }
    insta::assert_snapshot!(report);
}

#[test]
fn the_table_says_what_is_wrong() {
    let placements = "\
Placement fine spec: {numberOfClusters: 2, publishScores: true}
Placement groups spec: {decisionStrategy: {groupStrategy: {decisionGroups: [{groupName: west, groupClusterSelector: {labelSelector: {matchLabels: {zone: west}}}}]}}}
Placement short spec: {numberOfClusters: 4, resourceRequests: {cpu: 6}}
Placement typo spec: {predicates: [{requiredClusterSelector: {labelSelector: {matchExpressions: [{key: a, operator: \"in\\e[2J\"}]}}}]}
Placement theirs metadata: {annotations: {placewright/scheduler: other, $G/experimental-scheduling-disable: 'true'}}, spec: {}
Placement nowhere/unbound spec: {}
";
    let world = World::of_files(documents(&format!("{FLEET}{placements}")), NOW);
    let mut output = Vec::new();
    table::write(&mut output, &Forecast::new(&world, &Settings::default(), NOW).unwrap(), Palette::default()).unwrap();
    insta::assert_snapshot!(String::from_utf8(output).unwrap());
}

#[test]
fn decisions_that_a_dry_run_made_are_printed_without_a_record() {
    let objects = |number| {
        documents(&format!("{FLEET}Placement web spec: {{replicas: {{total: 2}}, numberOfClusters: {number}}}"))
    };
    let mut world = World::of_files(objects(1), NOW).outcome(Settings::default(), NOW).unwrap();
    world.replace(objects(2), NOW);
    let forecast = Forecast::new(&world, &Settings::default(), NOW).unwrap();
    let list = serde_json::to_value(decisions::list(&world, &forecast)).unwrap();
    let annotations = list["items"][0]["metadata"]["annotations"].as_object().unwrap();
    assert_eq!(Vec::from_iter(annotations.keys()), [api::STATE_ANNOTATION]);
}
