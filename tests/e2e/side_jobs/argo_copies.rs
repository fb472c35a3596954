//! Copies of tenants' decisions in Argo CD's namespace.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use super::argo_cd::{APPLICATION_SET, REFRESH, hub_with_argo_cd};
use super::*;

const WEB: &str = "shop/web";
const COPIES: &str = "?labelSelector=placewright/namespace%3Dshop,placewright/placement%3Dweb";

fn clusters_in(copy: &Value) -> Vec<String> {
    let entries = copy["status"]["decisions"].as_array().into_iter().flatten();
    entries.map(|entry| entry["clusterName"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn expect_copies(hub: &Hub, expected: &[&str]) {
    let show = |it: &Value| format!("{} {}", key_of(it), clusters_in(it).join(" "));
    eventually_eq("the copies", || Vec::from_iter(hub.list(DECISION, "argocd").iter().map(show)), expected);
}

fn shared_hub() -> (PooledHub<'static>, Process) {
    let hub = hub_with_argo_cd();
    hub.install_consumer_crds().unwrap();
    hub.namespace("argocd");
    hub.create_all(["b", "c"].map(cluster));
    bind_all(&hub, &["shop"]);
    let pod = installed(&hub, &["controller.argocdNamespace=argocd", "controller.refreshArgocd=true"]);
    (hub, pod)
}

fn for_argo_cd(spec: Value) -> Object {
    placement(WEB, spec).label("placewright/argocd", "true")
}

#[test]
fn copies_never_lack_a_staying_cluster_and_go_with_the_label_or_the_placement() {
    let (hub, _pod) = shared_hub();
    let labels = json!({"placewright/namespace": "shop", "placewright/placement": "web"});
    let generator = json!({"clusterDecisionResource": {"labelSelector": {"matchLabels": labels}}});
    hub.create(object(APPLICATION_SET, "argocd/web").with(json!({"spec": {"generators": [generator]}})));
    let waves = json!({"decisionStrategy": {"groupStrategy": {"clustersPerDecisionGroup": 1}}});
    hub.create_all([for_argo_cd(waves), placement("shop/private", json!({}))]);
    expect_copies(&hub, &["argocd/shop.web-decision-1 b", "argocd/shop.web-decision-2 c"]);

    let (unions, mut copies) = (Arc::new(Mutex::new(Vec::new())), BTreeMap::new());
    let noted = Arc::clone(&unions);
    let _watch = hub.watch(&(DECISION.collection("argocd") + COPIES), move |change: Change<Value>, _| {
        match change {
            Change::Listed(all) => copies = all.iter().map(|it| (key_of(it), clusters_in(it))).collect(),
            Change::Applied(copy) => _ = copies.insert(key_of(&copy), clusters_in(&copy)),
            Change::Deleted(copy) => _ = copies.remove(&key_of(&copy)),
        }
        noted.lock().unwrap().push(BTreeSet::from_iter(copies.values().flatten().cloned()));
    });
    // Every cluster moves on to the next object, and then back.
    hub.create(cluster("a"));
    expect_copies(
        &hub,
        &["argocd/shop.web-decision-1 a", "argocd/shop.web-decision-2 b", "argocd/shop.web-decision-3 c"],
    );
    hub.patch(APPLICATION_SET, "argocd/web", json!({"metadata": {"annotations": null}}));
    hub.taint("a", "gone");
    expect_copies(&hub, &["argocd/shop.web-decision-1 b", "argocd/shop.web-decision-2 c"]);
    eventually("the refresh", || hub.get(APPLICATION_SET, "argocd/web")["metadata"]["annotations"][REFRESH] == "true");
    eventually("the watch has caught up", || {
        let unions = unions.lock().unwrap();
        assert!(unions.iter().all(|it| it.contains("b") && it.contains("c")), "{unions:?}");
        unions.iter().any(|it| it.len() == 3) && unions.last().unwrap().len() == 2
    });

    hub.patch(PLACEMENT, WEB, json!({"metadata": {"labels": null}}));
    expect_copies(&hub, &[]);
    eventually("the watch has caught up", || unions.lock().unwrap().last().unwrap().is_empty());
    unions.lock().unwrap().clear();
    hub.patch(PLACEMENT, WEB, json!({"metadata": {"labels": {"placewright/argocd": "true"}}}));
    expect_copies(&hub, &["argocd/shop.web-decision-1 b", "argocd/shop.web-decision-2 c"]);
    assert_eq!(eventually("the first copy", || unions.lock().unwrap().first().map(BTreeSet::len)), 2);
    hub.delete(PLACEMENT, WEB);
    expect_copies(&hub, &[]);
}

#[test]
fn only_argo_cd_s_namespace_reports_for_a_tenant_and_may_be_refreshed() {
    let (hub, pod) = shared_hub();
    let report = |namespace: &str, cluster, health| {
        application(&format!("{namespace}/web"), cluster, health).label("placewright/namespace", "shop")
    };
    hub.create(for_argo_cd(json!({"numberOfClusters": 1})));
    hub.expect_selected(WEB, &["b"]);
    hub.create_all([report("stranger", "c", "Degraded"), report("argocd", "b", "Healthy")]);
    // A new process has read them before it begins any move.
    drop(pod);
    let _pod = start_pod(&hub);
    hub.patch(CLUSTER, "b", json!({"spec": {"taints": [taint("placewright/drain", "NoSelectIfNew")]}}));
    eventually_eq("the hold", || hub.verdict(WEB, HELD), "True/NotReady");
    expect_copies(&hub, &["argocd/shop.web-decision-1 b c"]);
    hub.create(report("argocd", "c", "Healthy"));
    expect_copies(&hub, &["argocd/shop.web-decision-1 c"]);

    let as_pod = hub.https().with_token(&hub.service_account_token("placewright/placewright"));
    let status = |namespace| as_pod.get(&APPLICATION_SET.collection(namespace)).unwrap().status;
    assert_eq!((status("argocd"), status("shop")), (200, 403));
}
