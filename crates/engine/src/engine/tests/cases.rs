//! Runs the scheduling cases in `tests/cases`, whose README gives the format.

mod scene;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use api::yaml::{self, Part};
use api::{Kind, parse_duration};
use jiff::Timestamp;
use scene::{Scene, key_of, time};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::engine::{Engine, Event, Key, News, Object, PlacementSummary, Settings};
use crate::moves::FreezeSettings;
use crate::offline::DryRun;
use crate::schedule::PreemptionScope;

#[derive(Deserialize)]
#[serde(untagged)]
enum Expectation {
    Decision(String),
    Fields(BTreeMap<String, Value>),
}

#[derive(Deserialize)]
struct Step {
    at: Option<i64>,
    #[serde(default)]
    flags: BTreeMap<String, String>,
    #[serde(default)]
    restart: bool,
    /// Seconds between the change and the expectations.
    #[serde(default)]
    after: i64,
    /// The placements that this step deletes leave their objects behind.
    #[serde(default)]
    orphan: bool,
    /// Why the contract lets a new controller decide otherwise here.
    #[serde(rename = "restartDiffers")]
    restart_differs: Option<String>,
    #[serde(default)]
    expect: BTreeMap<String, Expectation>,
    /// A merge patch for the [`Scene`], which refuses unknown keys.
    #[serde(flatten)]
    change: Value,
}

#[derive(Deserialize)]
struct Case {
    case: String,
    #[serde(default)]
    then: Vec<Step>,
    #[serde(flatten)]
    first: Step,
}

#[test]
fn every_case_holds() {
    let (mut failures, mut cases) = (Vec::new(), 0);
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "yaml") {
            continue;
        }
        let (file, text) = (path.file_name().unwrap().display(), std::fs::read_to_string(&path).unwrap());
        let read = yaml::read(&text, 10_000, &mut |part| {
            let Part::Document(node) = part else { panic!("{file}: a case has no `items`") };
            let case: Case = serde_json::from_value(node.value).unwrap_or_else(|error| panic!("{file}: {error}"));
            failures.extend(check(&case).into_iter().map(|failure| format!("{file}: {}: {failure}", case.case)));
            cases += 1;
        });
        read.unwrap_or_else(|error| panic!("{file}: {error:?}"));
    }
    assert!(cases > 0, "no case was found");
    assert!(failures.is_empty(), "{} failures in {cases} cases:\n{}", failures.len(), failures.join("\n"));
}

/// Returns what was not as expected.
fn check(case: &Case) -> Vec<String> {
    let mut settings = Settings::default();
    let mut hub = DryRun::new(settings.clone(), time(0));
    let (mut scene, mut failures, mut second) = (Scene::default(), Vec::new(), -60);
    for (number, step) in std::iter::once(&case.first).chain(&case.then).enumerate() {
        hub.notices.clear();
        second = step.at.unwrap_or(second + 60);
        assert!(time(second) >= hub.now, "{}: step {number} goes back in time", case.case);
        hub.run_until(time(second));
        if !step.flags.is_empty() {
            configure(&mut settings, &step.flags);
            hub.send(Event::Settings(Box::new(settings.clone())));
        }
        if let Err(error) = scene.change(&step.change, &mut hub) {
            return vec![format!("step {number}: {error}")];
        }
        if !step.orphan {
            collect_garbage(&mut hub);
        }
        if number == 0 || step.restart {
            restart(&mut hub, &settings);
        }
        let unseen = restart_shows(&hub, &settings);
        hub.run_until(time(second + step.after));
        match (unseen.or_else(|| restart_shows(&hub, &settings)), &step.restart_differs) {
            (Some(difference), None) => failures.push(format!("step {number}: after a restart, {difference}")),
            (None, Some(why)) => failures.push(format!("step {number}: a restart doesn't differ, although {why}")),
            _ => {}
        }
        for (name, expectation) in &step.expect {
            let seen = observe(&hub, &key_of(name));
            let fields = match expectation {
                Expectation::Decision(decision) => &BTreeMap::from([("decision".into(), json!(decision))]),
                Expectation::Fields(fields) => fields,
            };
            for (field, expected) in fields.iter().filter(|(field, expected)| seen.get(field) != Some(expected)) {
                failures.push(format!("step {number}: {name}: {field} is {}, not {expected}", seen[field]));
            }
        }
    }
    if case.then.last().unwrap_or(&case.first).expect.is_empty() {
        failures.push("the last step expects nothing".into());
    }
    failures
}

/// Deletes the decision objects whose placement is gone, as Kubernetes does.
fn collect_garbage(hub: &mut DryRun) {
    let objects: Vec<_> = hub.store.list(Kind::PlacementDecision).collect();
    for metadata in objects.iter().map(Object::metadata) {
        let key = Key::of(metadata);
        let is_gone = |name: &String| hub.store.get(Kind::Placement, &Key::new(&key.namespace, name)).is_none();
        if metadata.labels.get(api::PLACEMENT_LABEL).is_some_and(is_gone) {
            hub.remove(Kind::PlacementDecision, key);
        }
    }
}

/// Replaces the engine with a new leader, which knows only the hub's objects.
fn restart(hub: &mut DryRun, settings: &Settings) {
    hub.engine = Engine::new(settings.clone());
    for kind in Kind::ALL {
        hub.send(Event::Listed { kind, objects: hub.store.list(kind).collect(), unreadable: Vec::new() });
    }
    hub.send(Event::Lead);
}

/// How a new leader's clusters, holds or tokens differ from those of this engine, if it evaluates every placement now.
fn restart_shows(hub: &DryRun, settings: &Settings) -> Option<String> {
    let (mut veteran, mut newcomer) = (hub.clone(), hub.clone());
    let Engine { model, queue, .. } = &mut veteran.engine;
    model.placements.listed().into_iter().for_each(|id| queue.mark(model, id));
    restart(&mut newcomer, settings);
    let outlook = |hub: &mut DryRun| -> BTreeMap<_, _> {
        // This takes the rate limits, a drain's turns and gathering out of both.
        hub.engine.lift_rate_limits();
        hub.settle();
        let describe = |(key, summary): (Key, PlacementSummary)| {
            let holds: Vec<_> = summary.holds.iter().map(|it| (it.reason, &it.clusters, &it.token)).collect();
            let clusters: BTreeSet<_> = summary.layout.clusters().collect();
            (key, format!("{clusters:?}, leaving {:?}, held {holds:?}", summary.leaving))
        };
        hub.engine.summaries().into_iter().map(describe).collect()
    };
    let (old, new) = (outlook(&mut veteran), outlook(&mut newcomer));
    let (key, outlook) = old.iter().find(|(key, outlook)| new.get(key) != Some(outlook))?;
    Some(format!("{key} has {}, not {outlook}", new[key]))
}

fn configure(settings: &mut Settings, flags: &BTreeMap<String, String>) {
    if flags.get("profile").is_some_and(|profile| profile == "ocm") {
        *settings = Settings::like_ocm();
    }
    for (flag, value) in flags {
        match (flag.as_str(), value.as_str()) {
            ("profile", "ocm") => {}
            ("unreachable-grace", _) => settings.unreachable_grace = parse_duration(value).unwrap(),
            ("binding-grace", _) => settings.binding_grace = parse_duration(value).unwrap(),
            ("overlap", _) => settings.moves.overlap = Some(parse_duration(value).unwrap()),
            ("guard", _) => settings.moves.guard = value.parse().unwrap(),
            ("freeze", _) => settings.freeze = FreezeSettings { namespaces: value.parse().unwrap(), until: None },
            ("outage-threshold", _) => settings.outage_threshold = value.parse().unwrap(),
            ("sweep-threshold", _) => settings.sweep_threshold = value.parse().unwrap(),
            ("publish-scores", _) => settings.publish_scores = value.parse().unwrap(),
            ("healthy-first", _) => settings.healthy_first = value.parse().unwrap(),
            ("stable-groups", _) => settings.stable_groups = value.parse().unwrap(),
            ("tenants", _) => settings.tenants = value.parse().unwrap(),
            ("grant-requests", _) => settings.grant_requests = value.parse().unwrap(),
            ("spec-annotation", _) => settings.spec_annotation = value.parse().unwrap(),
            ("reserve-after", _) => settings.reserve_after = Some(parse_duration(value).unwrap()),
            ("preemption", "off") => settings.preemption = PreemptionScope::Off,
            ("preemption", "hub") => settings.preemption = PreemptionScope::Hub,
            _ => panic!("the cases don't know the flag --{flag}={value}"),
        }
    }
}

/// All that a case can expect of a placement, read from the hub's objects.
fn observe(hub: &DryRun, key: &Key) -> Value {
    let placement: api::Placement = serde_json::from_value(hub.store.get(Kind::Placement, key).unwrap()).unwrap();
    let status = placement.status.unwrap_or_default();
    let objects = objects_of(hub, key);
    let label = |object: &api::PlacementDecision, label: &str| object.metadata.labels[label].clone();
    let index = |object: &api::PlacementDecision| label(object, api::DECISION_GROUP_INDEX_LABEL);
    let entries = |object: &api::PlacementDecision| object.status.clone().unwrap().decisions;

    let (mut groups, mut described) = (Vec::new(), Vec::new());
    for group in objects.chunk_by(|a, b| index(a) == index(b)) {
        let name = label(&group[0], api::DECISION_GROUP_NAME_LABEL);
        let clusters = group.iter().flat_map(entries).map(|entry| match entry.score {
            Some(score) => format!("{}={score}", entry.cluster_name),
            None => entry.cluster_name,
        });
        let clusters: Vec<_> = clusters.collect();
        assert_eq!(index(&group[0]), groups.len().to_string(), "the group indexes of {key}");
        described.push(api::DecisionGroupStatus {
            decision_group_index: groups.len() as i32,
            decision_group_name: name.clone(),
            decisions: group.iter().map(|object| object.metadata.name.clone()).collect(),
            cluster_count: clusters.len() as i32,
        });
        groups.push(if name.is_empty() { clusters.join(" ") } else { format!("{name}: {}", clusters.join(" ")) });
    }
    assert_eq!(status.decision_groups, described, "the status of {key} must describe its objects");
    let selected: i32 = described.iter().map(|group| group.cluster_count).sum();
    assert_eq!(status.number_of_selected_clusters.unwrap_or(0), selected, "numberOfSelectedClusters of {key}");

    let condition = |type_: &str| status.conditions.iter().find(|condition| condition.type_ == type_);
    let (satisfied, misconfigured) = (condition(api::SATISFIED_CONDITION), condition(api::MISCONFIGURED_CONDITION));
    let verdict = |condition: &api::Condition| format!("{}/{}", condition.status, condition.reason);
    let events = hub.notices.iter().filter(|notice| notice.placement == *key).filter_map(|notice| match &notice.news {
        News::Event { reason, message, .. } => Some(format!("{reason}: {message}")),
        _ => None,
    });
    json!({
        "decision": groups.join(" | "),
        "objects": objects.iter().map(|object| entries(object).len()).collect::<Vec<_>>(),
        "reasons": objects.iter().flat_map(entries).map(|it| (it.cluster_name, it.reason)).collect::<BTreeMap<_, _>>(),
        "shares": objects.iter().flat_map(entries).map(share).collect::<Vec<_>>().join(" "),
        "replicas": status.replicas,
        "held": condition(api::HELD_CONDITION).map(verdict),
        "why": condition(api::HELD_CONDITION).filter(|it| it.status == "True").map(|it| &it.message),
        "leaving": objects.first().and_then(leaving).unwrap_or_default(),
        "satisfied": satisfied.map(verdict),
        "message": satisfied.map(|condition| &condition.message),
        "misconfigured": misconfigured.map(verdict),
        "problem": misconfigured.filter(|condition| condition.status == "True").map(|condition| &condition.message),
        "warning": condition(api::WARNING_CONDITION).map(|it| if it.status == "True" { &it.message } else { &it.reason }),
        "events": events.collect::<Vec<_>>(),
    })
}

fn leaving(first: &api::PlacementDecision) -> Option<String> {
    let times: BTreeMap<String, Timestamp> =
        serde_json::from_str(first.metadata.annotations.get(api::LEAVING_ANNOTATION)?).unwrap();
    let entry = |(name, end): (&String, &Timestamp)| format!("{name}@{}", end.as_second() - time(0).as_second());
    Some(times.iter().map(entry).collect::<Vec<_>>().join(" "))
}

/// Such as `a:3`, or `(a:3)` while it is leaving.
fn share(entry: api::ClusterDecision) -> String {
    let reason: Value = serde_json::from_str(&entry.reason).unwrap_or_default();
    let share = format!("{}:{}", entry.cluster_name, reason["replicas"]);
    if reason["leaving"] == true { format!("({share})") } else { share }
}

/// The objects that carry the placement's label, which must be numbered from 1, in the order of their groups.
fn objects_of(hub: &DryRun, key: &Key) -> Vec<api::PlacementDecision> {
    let labelled = |object: Object| match object {
        Object::Decision(object) if *object.metadata.namespace == *key.namespace => {
            (**object.metadata.labels.get(api::PLACEMENT_LABEL)? == *key.name).then_some(*object)
        }
        _ => None,
    };
    let mut objects: Vec<_> = hub.store.list(Kind::PlacementDecision).filter_map(labelled).collect();
    objects.sort_by_key(|object| (object.metadata.name.len(), object.metadata.name.clone()));
    for (number, object) in (1..).zip(&objects) {
        assert_eq!(object.metadata.name, format!("{}-decision-{number}", key.name));
    }
    objects.sort_by_key(|object| object.metadata.labels[api::DECISION_GROUP_INDEX_LABEL].parse::<usize>().unwrap());
    objects
}
