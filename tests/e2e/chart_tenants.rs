//! What the chart's roles let a namespace's own people, and a reader of the hub, do.

use crate::chart::install;
use crate::support::*;

/// kubectl as the ServiceAccount `team/USER`.
fn kubectl(hub: &Hub, user: &str, command: &str, input: &str) -> Output {
    let mut kubectl = hub.command(tools::Tool::Kubectl.require().unwrap());
    kubectl.arg(format!("--as=system:serviceaccount:team:{user}")).args(command.split(' '));
    Output::of(&mut kubectl, input).unwrap()
}

#[test]
fn tenants_manage_their_placements_and_a_reader_can_plan() {
    let hub = collecting_hub();
    let priority = ["priorityClassName=system-cluster-critical", "priorityClassQuota=true"];
    install(&hub, "placewright", &priority).success();
    let quota = hub.get(Kind::new("v1", "ResourceQuota"), "placewright/placewright-priority");
    assert_eq!(quota["spec"]["scopeSelector"]["matchExpressions"][0]["values"], json!(["system-cluster-critical"]));

    bind_all(&hub, &["team"]);
    hub.create(cluster("a"));
    let _controller = controller(&hub, &[]);
    let bind = |command: String| hub.kubectl(command.split(' ')).success();
    for role in ["admin", "edit", "view"] {
        bind(format!("-n team create rolebinding {role} --clusterrole={role} --serviceaccount=team:{role}"));
    }
    bind("create clusterrolebinding reader --clusterrole=placewright-reader --serviceaccount=team:reader".into());
    let can = |user: &str, what: &str| {
        let answer = kubectl(&hub, user, &format!("auth can-i {what}"), "");
        assert!(answer.stdout.starts_with("yes") || answer.stdout.starts_with("no"), "{answer:?}");
        answer.stdout.starts_with("yes")
    };
    let who_can = |what: &str| ["admin", "edit", "view", "reader"].into_iter().filter(|user| can(user, what)).collect();
    for (what, users) in [
        ("-n team list placementdecisions", &["admin", "edit", "view", "reader"][..]),
        ("-n team get managedclustersetbindings", &["admin", "edit", "view", "reader"]),
        ("-n team delete placements", &["admin", "edit"]),
        ("-n team patch placements --subresource=scale", &["admin", "edit"]),
        ("-n other get placements", &["reader"]),
        ("-A list events", &["reader"]),
        ("-n placewright get leases", &["reader"]),
        ("-n placewright get configmaps/placewright-settings", &["reader"]),
        ("-n placewright get configmaps/another", &[]),
        ("-n team patch placements --subresource=status", &[]),
        ("-n team create placementdecisions", &[]),
        ("-n team patch placementdecisions --subresource=status", &[]),
        ("-n team create managedclustersetbindings", &[]),
        ("-n team create managedclustersets/all --subresource=bind", &[]),
    ] {
        eventually_eq(what, || -> Vec<_> { who_can(what) }, users);
    }

    kubectl(&hub, "edit", "apply -f -", &json!(placement("team/web", json!({}))).to_string()).success();
    eventually_eq("the status", || hub.verdict("team/web", SATISFIED), "True/AllDecisionsScheduled");
    let selected = "-n team get placementdecisions -o jsonpath={..clusterName}";
    assert_eq!(kubectl(&hub, "view", selected, "").success(), "a");

    let reader = hub.kubeconfig_for_service_account("team/reader");
    let plan = hub.run(BINARY, ["plan", "--live", "--kubeconfig", reader.to_str().unwrap()], "").success();
    assert!(plan.contains("Nothing would change for 1 placement"), "{plan}");
}

#[test]
fn a_tenant_gets_past_neither_priority_nor_quota_and_sees_no_other_namespace() {
    let hub = collecting_hub();
    let limits = ["controller.tenants.team.maxPriority=0", "controller.tenants.team.quota.gpu=4"];
    install(&hub, "placewright", &limits).success();
    let deployment = hub.get(crate::chart::DEPLOYMENT, "placewright/placewright");
    let mut arguments = crate::chart::arguments(&deployment).into_iter();
    let tenants = arguments.find(|it| it.starts_with("--tenants=")).unwrap();
    let controller = controller(&hub, &[&tenants, "--preemption=hub"]);
    bind_all(&hub, &["team", "rival"]);
    hub.kubectl("-n team create rolebinding edit --clusterrole=edit --serviceaccount=team:edit".split(' ')).success();
    let job = |gpus: i32, clusters: i32, priority: i32| {
        let requests = json!({"gpu": gpus});
        json!({"numberOfClusters": clusters, "resourceRequests": requests, "priority": priority, "preemptionPolicy": "PreemptLowerPriority"})
    };
    hub.create_all([cluster("a").allocatable("gpu", "4"), placement("rival/secret", job(4, 1, 1))]);
    hub.expect_selected("rival/secret", &["a"]);

    let by_annotation = json!({"metadata": {"annotations": {"placewright/spec": job(2, 3, i32::MAX).to_string()}}});
    for object in [placement("team/open", job(2, 3, i32::MAX)), placement("team/sly", json!({})).with(by_annotation)] {
        let apply = || kubectl(&hub, "edit", "apply -f -", &json!(object).to_string()).code == Some(0);
        eventually("the role is aggregated", apply);
    }
    let message = |key: &str, type_: &str| hub.condition(key, type_)["message"].as_str().unwrap_or_default().to_owned();
    for key in ["team/open", "team/sly"] {
        let capped = "Its priority of 2147483647 counts as 0, the most for this namespace.";
        eventually_eq("the warning", || message(key, "PlacementWarning"), capped);
        assert!(message(key, SATISFIED).ends_with("1 lacks free gpu (others leave less than 2)"));
    }
    hub.create_all(["b", "c", "d"].map(|name| cluster(name).allocatable("gpu", "2")));
    eventually_eq("the clusters that the quota allows", || hub.selected("team/open").len(), 2);
    eventually("the quota is named", || message("team/sly", SATISFIED).contains("quota of 4 gpu doesn't allow 2"));
    assert_eq!([hub.selected("team/sly").len(), hub.selected("rival/secret").len()], [0, 1]);

    hub.create(placement("rival/hidden", job(2, 3, 1)));
    let preempted = || kubectl(&hub, "edit", "-n team get events -o yaml", "").success().contains("Preempted");
    eventually("the Event of a preemption", preempted);
    let route = controller.https().with_token(&hub.service_account_token("team/edit"));
    let mut seen = kubectl(&hub, "edit", "-n team get placements,placementdecisions,events -o yaml", "").success();
    for name in ["open", "sly"] {
        seen += &route.get(&format!("/debug/placements/team/{name}")).unwrap().success().unwrap().text;
    }
    assert!(["rival", "secret", "hidden"].iter().all(|name| !seen.contains(name)), "{seen}");
}
