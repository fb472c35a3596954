use serde_json::{Value, json};

use super::Health::{BeingDeleted, Degraded, NotReady, Ready};
use super::ReportKind::{Application, ManifestWork};
use super::*;

const THEN: &str = "2026-01-01T00:00:00Z";

fn read(kind: ReportKind, mut object: Value, patch: &Value) -> Option<Report> {
    json_patch::merge(&mut object, patch);
    let metadata = serde_json::from_value(object["metadata"].clone()).unwrap();
    Report::read(kind, &metadata, &object.to_string(), Some("argocd"))
}

fn application(patch: &Value) -> Option<Report> {
    let target = json!({"source": {"repoURL": "git", "path": "chart"}, "destination": {"name": "east"}});
    let labels = json!({"placewright/placement": "web", "placewright/cluster": "east"});
    let object = json!({
        "metadata": {"namespace": "shop", "name": "web-east", "labels": labels},
        "spec": target,
        "status": {"sync": {"status": "Synced", "comparedTo": target}, "health": {"status": "Healthy"}},
    });
    read(Application, object, patch)
}

#[test]
fn an_application_is_ready_only_when_its_present_spec_is_synced_and_healthy() {
    let compared = |target: Value| json!({"sync": {"comparedTo": target}});
    let two = json!([{"repoURL": "a"}, {"repoURL": "b"}]);
    let hydrator =
        |branch| json!({"drySource": {"repoURL": "git"}, "syncSource": {"path": "chart", "targetBranch": branch}});
    let on_main = compared(json!({"source": {"targetRevision": "main"}}));
    for (patch, health) in [
        (json!({}), Ready),
        (json!({"status": null}), NotReady),
        (json!({"status": "nonsense"}), NotReady),
        (json!({"status": {"sync": {"status": "Unknown"}}}), NotReady),
        (json!({"status": {"health": {"status": "Progressing"}}}), NotReady),
        (json!({"status": {"health": {"status": "Degraded"}}}), Degraded(None)),
        (
            json!({"status": {"health": {"status": "Degraded", "lastTransitionTime": THEN}}}),
            Degraded(THEN.parse().ok()),
        ),
        (json!({"metadata": {"deletionTimestamp": THEN}}), BeingDeleted),
        (json!({"operation": {"sync": {}}}), NotReady),
        (json!({"status": {"operationState": {"phase": "Succeeded"}}}), Ready),
        (json!({"status": {"operationState": {"phase": "Running"}}}), NotReady),
        (json!({"status": {"operationState": {"phase": "Failed"}}}), NotReady),
        (json!({"status": {"operationState": {"phase": "Error"}}}), NotReady),
        (json!({"spec": {"source": {"targetRevision": "v2"}}}), NotReady),
        (json!({"spec": {"destination": {"namespace": "other"}}}), NotReady),
        (json!({"spec": {"source": {"directory": {"recurse": false}, "chart": ""}}}), Ready),
        (json!({"status": compared(json!({"source": {"directory": {"jsonnet": {}}}}))}), Ready),
        (json!({"spec": {"sources": two}}), NotReady),
        (json!({"spec": {"sources": two}, "status": compared(json!({"sources": two}))}), Ready),
        (json!({"spec": {"sourceHydrator": hydrator("main")}, "status": on_main}), Ready),
        (json!({"spec": {"sourceHydrator": hydrator("next")}, "status": on_main}), NotReady),
    ] {
        assert_eq!(application(&patch).unwrap().health, health, "{patch}");
    }
}

#[test]
fn only_an_application_in_argo_cd_s_namespace_speaks_for_another() {
    for (namespace, label, placement) in [
        ("shop", None, Some("shop/web")),
        ("shop", Some("shop"), Some("shop/web")),
        ("shop", Some("bank"), None),
        ("argocd", Some("bank"), Some("bank/web")),
        ("argocd", None, Some("argocd/web")),
    ] {
        let patch = json!({"metadata": {"namespace": namespace, "labels": {"placewright/namespace": label}}});
        assert_eq!(application(&patch).map(|it| it.placement.to_string()).as_deref(), placement);
    }
    assert_eq!(application(&json!({"metadata": {"labels": {"placewright/cluster": null}}})), None);
    let owned = json!({"metadata": {"ownerReferences": [{"kind": "ApplicationSet", "name": "front"}]}});
    assert_eq!(&*application(&owned).unwrap().consumer, "ApplicationSet shop/front");
}

#[test]
fn a_manifest_work_is_ready_only_by_the_conditions_of_its_present_generation() {
    let labels = json!({
        "work.open-cluster-management.io/placementname": "web",
        "work.open-cluster-management.io/manifestworkreplicaset": "shop.front.v2",
    });
    let work = json!({"metadata": {"namespace": "east", "name": "front", "generation": 2, "labels": labels}});
    for (conditions, health) in [
        ("", NotReady),
        ("Applied=True@2", NotReady),
        ("Applied=True@2 Available=True@2", Ready),
        ("Applied=True@2 Available=True@1", NotReady),
        ("Applied=False@2 Available=True@2", NotReady),
        ("Applied=True@2 Available=True@2 Progressing=False@2 Degraded=False@2", Ready),
        ("Applied=True@2 Available=True@2 Progressing=True@2", NotReady),
        ("Applied=True@2 Available=True@2 Progressing=False@1", NotReady),
        ("Applied=True@2 Available=True@2 Degraded=True@1", NotReady),
        ("Applied=True@2 Available=True@2 Degraded=True@2", Degraded(THEN.parse().ok())),
    ] {
        let parsed = conditions.split_whitespace().map(|text| {
            let [type_, status, generation] = text.split(['=', '@']).collect::<Vec<_>>()[..] else { panic!() };
            let generation: i64 = generation.parse().unwrap();
            json!({"type": type_, "status": status, "observedGeneration": generation, "lastTransitionTime": THEN})
        });
        let report =
            read(ManifestWork, work.clone(), &json!({"status": {"conditions": Value::from_iter(parsed)}})).unwrap();
        assert_eq!((report.placement, &*report.cluster), (Key::new("shop", "web"), "east"));
        assert_eq!(report.health, health, "{conditions}");
    }
}
