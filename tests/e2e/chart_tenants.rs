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
