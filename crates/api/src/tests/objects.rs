//! The kinds on the wire, and their schemas.

use serde_json::{Value, from_value, json};

use crate::*;

#[test]
fn odd_values_decode() {
    let placement: Placement = from_value(json!({
        "metadata": {"name": "web", "labels": null, "creationTimestamp": null, "managedFields": [{}]},
        "spec": {
            "numberOfClusters": 3_000_000_000u64, "priority": -1e30, "predicates": null, "fromTheFuture": 1,
            "tolerations": [{"operator": "exists", "tolerationSeconds": u64::MAX}],
            "resourceRequests": {"cpu": 4, "memory": "1e1.5"},
            "decisionStrategy": {"groupStrategy": {"clustersPerDecisionGroup": "5"}},
        },
    }))
    .unwrap();
    let expected = json!({
        "apiVersion": "cluster.open-cluster-management.io/v1beta1", "kind": "Placement", "metadata": {"name": "web"},
        "spec": {
            "numberOfClusters": i32::MAX, "priority": i32::MIN,
            "tolerations": [{"operator": "exists", "tolerationSeconds": i64::MAX}],
            "resourceRequests": {"cpu": "4", "memory": "1e1.5"},
            "decisionStrategy": {"groupStrategy": {"clustersPerDecisionGroup": "5"}},
        },
    });
    assert_eq!(json!(placement), expected);
}

#[test]
fn an_empty_selector_is_not_an_absent_one() {
    let selector = |value| from_value::<ManagedClusterSelector>(value).unwrap().label_selector;
    assert_eq!(selector(json!({"labelSelector": {}})), Some(LabelSelector::default()));
    assert_eq!(selector(json!({})), None);
}

#[test]
fn what_consumers_need_is_written_even_when_empty() {
    assert_eq!(json!(PlacementDecisionStatus::default()), json!({"decisions": []}));
    assert_eq!(
        json!(ClusterDecision { score: Some(0), ..Default::default() }),
        json!({"clusterName": "", "reason": "", "score": 0})
    );
    assert_eq!(
        json!(DecisionGroupStatus::default()),
        json!({"decisionGroupIndex": 0, "decisionGroupName": "", "clusterCount": 0})
    );
    assert_eq!(
        json!(Condition::default()),
        json!({"type": "", "status": "", "reason": "", "message": "", "lastTransitionTime": "1970-01-01T00:00:00Z"})
    );
}

/// A keyword that `schema` does not run would be enforced by a server, but not in files or the annotation.
#[test]
fn every_field_is_described_and_every_keyword_is_run() {
    const KNOWN: &str = "type description properties required items additionalProperties anyOf default nullable enum \
        format pattern minimum maximum minLength maxLength maxItems x-kubernetes-int-or-string \
        x-kubernetes-list-type x-kubernetes-list-map-keys x-kubernetes-map-type";
    fn check(schema: &Value) {
        let Some(keywords) = schema.as_object() else { return };
        assert!(keywords.keys().all(|keyword| KNOWN.split(' ').any(|known| known == keyword)), "{schema}");
        assert!(schema["minLength"].as_u64().is_none_or(|length| length == 1), "{schema}");
        regex::Regex::new(schema["pattern"].as_str().unwrap_or_default()).unwrap();
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            assert!(
                field["description"].is_string() || ["apiVersion", "kind", "metadata"].contains(&&**name),
                "{name}"
            );
            check(field);
        }
        check(&schema["items"]);
        check(&schema["additionalProperties"]);
    }
    for crd in crds() {
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        assert!(schema["description"].is_string());
        check(schema);
    }
}
