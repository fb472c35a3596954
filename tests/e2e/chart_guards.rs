//! The chart keeps tenants to their sets, and never lets two controllers write one decision.

use crate::chart::{CHART, DEPLOYMENT, POLICY, install};
use crate::support::*;

pub const CLUSTER_MANAGER: Kind = Kind::new("operator.open-cluster-management.io/v1", "ClusterManager");
const WEBHOOKS: Kind = Kind::new("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration");

/// Lets the ServiceAccount `team/USER` do this everywhere.
fn grant(hub: &Hub, user: &str, role: &str, rule: Value) {
    let kind = |name| Kind::new("rbac.authorization.k8s.io/v1", name);
    hub.apply(object(kind("ClusterRole"), role).with(json!({"rules": [rule]})));
    hub.create(object(kind("ClusterRoleBinding"), &format!("{user}-{role}")).with(json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "namespace": "team", "name": user}],
    })));
}

#[track_caller]
fn assert_refused(reply: Reply, status: u16, why: &str) {
    assert!(reply.status == status && reply.text.contains(why), "{} {}", reply.status, reply.text);
}

#[test]
fn binding_a_set_takes_the_bind_right_and_the_set_s_name() {
    let hub = hub();
    let misnamed = |name: &str, set: &str| binding("team", name).with(json!({"spec": {"clusterSet": set}}));
    hub.create(misnamed("older", "prod"));
    install(&hub, "placewright", &[]).success();

    let [owner, tenant] = ["owner", "tenant"].map(|user| {
        let rule = json!({"apiGroups": [GROUP], "resources": ["managedclustersetbindings"], "verbs": ["*"]});
        grant(&hub, user, "edit-bindings", rule);
        hub.https().with_token(&hub.service_account_token(&format!("team/{user}")))
    });
    let rule = json!({"apiGroups": [GROUP], "resources": ["managedclustersets/bind"], "verbs": ["create"], "resourceNames": ["prod"]});
    grant(&hub, "owner", "bind-prod", rule);

    let create = |user: &Https, binding: Object, query: &str| {
        user.post(&format!("{}{query}", BINDING.collection("team")), binding.0.to_string()).unwrap()
    };
    let patch = |user: &Https, name: &str, patch: Value| {
        let path = BINDING.path(&format!("team/{name}"));
        user.request("PATCH", &path, "application/merge-patch+json", patch.to_string().into()).unwrap()
    };
    let (needs_bind, needs_name) = ("managedclustersets/bind", "name must equal its spec.clusterSet");
    eventually("the policy is enforced", || {
        create(&tenant, binding("team", "prod"), "?dryRun=All").text.contains(needs_bind)
    });

    assert_refused(create(&tenant, binding("team", "prod"), ""), 403, needs_bind);
    assert_refused(create(&owner, binding("team", "staging"), ""), 403, needs_bind);
    assert_refused(create(&owner, misnamed("prod", "staging"), ""), 422, needs_name);
    assert_refused(create(&owner, misnamed("staging", "prod"), ""), 422, needs_name);
    assert_refused(create(&owner, object(BINDING, "team/prod"), ""), 422, needs_name);
    eventually("the owner may bind", || create(&owner, binding("team", "prod"), "").success());

    assert_refused(patch(&owner, "prod", json!({"spec": {"clusterSet": "staging"}})), 422, needs_name);
    assert_refused(patch(&tenant, "older", json!({"spec": {"clusterSet": "older"}})), 403, needs_bind);
    for name in ["prod", "older"] {
        patch(&tenant, name, json!({"metadata": {"labels": {"team": "a"}}})).success().unwrap();
    }
}

#[test]
fn taking_a_placement_from_its_scheduler_takes_a_right() {
    let hub = hub();
    let annotated = |annotations: Value| json!({"metadata": {"annotations": annotations}});
    let claimed = annotated(json!({DISABLE: "true", "placewright/scheduler": "placewright"}));
    hub.create_all([placement("team/web", json!({})), placement("team/claimed", json!({})).with(claimed)]);
    install(&hub, "placewright", &[]).success();
    let [owner, tenant] = ["owner", "tenant"].map(|user| {
        grant(
            &hub,
            user,
            "edit-placements",
            json!({"apiGroups": [GROUP], "resources": ["placements"], "verbs": ["*"]}),
        );
        hub.https().with_token(&hub.service_account_token(&format!("team/{user}")))
    });
    grant(
        &hub,
        "owner",
        "disable",
        json!({"apiGroups": [GROUP], "resources": ["placements/disable"], "verbs": ["create"]}),
    );
    let annotate = |user: &Https, name: &str, annotations: Value| {
        try_patch(user, &PLACEMENT.path(&format!("team/{name}")), annotated(annotations))
    };
    let right = "placements/disable";

    eventually("the policy is enforced", || annotate(&tenant, "web", json!({DISABLE: "true"})).text.contains(right));
    assert_refused(annotate(&tenant, "web", json!({DISABLE: "True"})), 403, right);
    assert_refused(annotate(&tenant, "claimed", json!({"placewright/scheduler": "nobody"})), 403, right);
    assert_refused(annotate(&tenant, "claimed", json!({"placewright/scheduler": null})), 403, right);
    let born_disabled = placement("team/new", json!({})).with(annotated(json!({DISABLE: "true"})));
    assert_refused(tenant.post(&PLACEMENT.collection("team"), born_disabled.0.to_string()).unwrap(), 403, right);
    for allowed in [json!({"note": "x"}), json!({DISABLE: null})] {
        annotate(&tenant, "claimed", allowed).success().unwrap();
    }
    eventually("the owner may", || annotate(&owner, "web", json!({DISABLE: "true"})).status == 200);
}

#[test]
fn the_controller_may_change_only_a_cluster_s_taints_and_conditions() {
    let hub = hub();
    let joining = json!({"spec": {"hubAcceptsClient": false, "taints": [taint("placewright/joining", "NoSelect")]}});
    hub.create_all([cluster("east").label("env", "prod").allocatable("cpu", "4"), cluster("new").with(joining)]);
    install(&hub, "placewright", &["priorityLevel.enabled=true"]).success();
    let controller = hub.https().with_token(&hub.service_account_token("placewright/placewright"));
    let patch = |path: &str, patch: Value| try_patch(&controller, &CLUSTER.path(path), patch);
    let why = "only a cluster's taints and conditions";

    let labels = |labels: Value| json!({"metadata": {"labels": labels}});
    eventually("the policy is enforced", || patch("east", labels(json!({"env": "dev"}))).text.contains(why));
    assert_refused(patch("east", labels(Value::Null)), 403, why);
    assert_refused(patch("east", json!({"metadata": {"finalizers": ["example.com/x"]}})), 403, why);
    assert_refused(patch("east", json!({"spec": {"hubAcceptsClient": false}})), 403, why);
    assert_refused(patch("east", json!({"spec": {"taints": [taint("placewright/joining", "NoSelect")]}})), 403, why);
    let status = |status: Value| try_patch(&controller, &(CLUSTER.path("east") + "/status"), json!({"status": status}));
    assert_refused(status(json!({"allocatable": {"cpu": "400"}})), 403, why);
    status(json!({"conditions": []})).success().unwrap();
    patch("east", json!({"spec": {"taints": [taint("repair", "NoSelect")]}})).success().unwrap();
    patch("new", json!({"spec": {"hubAcceptsClient": true, "taints": null}})).success().unwrap();

    let is_served_apart = r#"flow_schema="placewright",priority_level="placewright""#;
    eventually("its requests have their own priority level", || {
        controller.get(&CLUSTER.collection("")).unwrap();
        hub.https().with_token(hub.admin_token()).get("/metrics").unwrap().text.contains(is_served_apart)
    });
}

/// As a dry run, so that an attempt before the policy is in force changes nothing.
fn try_patch(user: &Https, path: &str, patch: Value) -> Reply {
    user.request("PATCH", &format!("{path}?dryRun=All"), "application/merge-patch+json", patch.to_string().into())
        .unwrap()
}

/// The three things that the chart looks for: CRDs that are not its own, a ClusterManager, and the bindings' webhook.
pub fn hub_like_ocm_s() -> PooledHub<'static> {
    let hub = hub();
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let crd = object(CRD, "clustermanagers.operator.open-cluster-management.io").with(json!({"spec": {
        "group": "operator.open-cluster-management.io",
        "scope": "Cluster",
        "names": {"kind": "ClusterManager", "plural": "clustermanagers"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
    }}));
    let file = hub.unique_path("crd");
    std::fs::write(&file, crd.0.to_string()).unwrap();
    hub.install_crds(file);
    hub.create(object(CLUSTER_MANAGER, "cluster-manager"));
    hub.create(object(WEBHOOKS, &format!("managedclustersetbindingvalidators.admission.{GROUP}")));
    hub
}

#[test]
fn beside_ocm_only_claimed_placements_may_be_handled() {
    let hub = hub_like_ocm_s();
    let crds = hub.list(CRD, "");
    let strategy = || hub.get(DEPLOYMENT, "placewright/placewright")["spec"]["strategy"]["type"].clone();
    let refused = |output: Output, words: &[&str]| {
        let error = output.failure();
        assert!(words.iter().all(|word| error.contains(word)), "{error}");
    };

    let ways_in = ["ClusterManager cluster-manager", "claimedOnly", "placementImagePullSpec", "ocm.controllerOff"];
    refused(install(&hub, "placewright", &[]), &ways_in);
    refused(hub.helm(["template", "placewright", CHART, "--dry-run=server"]), &ways_in);
    assert_eq!(hub.list(DEPLOYMENT, ""), [Value::Null; 0]);

    let held = json!({"spec": {"holderIdentity": "a-pod"}});
    hub.create(object(LEASE, "open-cluster-management-hub/placement-lock").with(held));
    install(&hub, "placewright", &["controller.claimedOnly=true"]).success();
    assert_eq!(hub.list(CRD, ""), crds);
    assert_eq!(hub.list(POLICY, ""), [Value::Null; 0]);
    assert_eq!(hub.find(Kind::new("rbac.authorization.k8s.io/v1", "ClusterRole"), "placewright-tenant-edit"), None);
    assert_eq!(strategy(), "RollingUpdate");
    refused(install(&hub, "placewright", &["controller.claimedOnly=false"]), &ways_in);

    // In hosted mode the ClusterManager is on another cluster, and only the Lease shows.
    hub.delete(CLUSTER_MANAGER, "cluster-manager");
    refused(
        install(&hub, "placewright", &["controller.claimedOnly=false"]),
        &["open-cluster-management-hub/placement-lock", "placewright/placement-lock"],
    );

    // The new pods take another Lease than the old ones, so the two must not overlap.
    hub.create(object(CLUSTER_MANAGER, "cluster-manager"));
    install(&hub, "placewright", &["ocm.controllerOff=true"]).success();
    assert_eq!(strategy(), "Recreate");
    install(&hub, "placewright", &["ocm.controllerOff=true"]).success();
    assert_eq!(strategy(), "RollingUpdate");
}
