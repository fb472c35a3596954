//! `join` and `leave`, and the agent's Lease and token.

use std::fs;

use crate::agent::{assert_confined_to_east, node, start_deployment, token_in};
use crate::chart::DEPLOYMENT;
use crate::manual::{Shell, blocks};
use crate::support::*;

const AGENT: &str = "placewright/placewright-agent";
const SECRET: Kind = Kind::new("v1", "Secret");
const EAST_LEASE: &str = "east/managed-cluster-lease";
const IMAGE: &str = "registry.example.com/placewright:0.2.0";

/// The kubeconfig in the agent's Secret, as a file.
fn mounted(shell: &Shell) -> std::path::PathBuf {
    shell.run(
        "kubectl --context east -n placewright get secret placewright-hub \
           -o go-template='{{.data.kubeconfig | base64decode}}' > mounted",
    );
    shell.dir.join("mounted")
}

/// The versions of all that `join` writes. A server-side apply counts as a request even if it changes nothing.
fn versions(shell: &Shell) -> String {
    shell.run(
        "for context in hub east; do
           kubectl --context $context get -A -o custom-columns=N:.metadata.name,V:.metadata.resourceVersion \
             namespaces,serviceaccounts,secrets,deployments,roles,rolebindings,clusterroles,clusterrolebindings
         done
         kubectl get managedcluster east -o jsonpath='{.metadata.resourceVersion}'",
    )
}

/// Every object of the chart's, for the values that `join` prints, is in the cluster as the chart has it.
fn assert_as_the_chart_would(shell: &Shell, east: &Hub) {
    shell.run(&format!("placewright join east --image {IMAGE} --dry-run -o yaml > secret.yaml"));
    let secret = read_manifests(&shell.dir.join("secret.yaml")).unwrap().remove(0);
    fs::write(shell.dir.join("values.yaml"), secret["stringData"]["values.yaml"].as_str().unwrap()).unwrap();
    shell.run("helm template placewright-agent charts/placewright-agent -n placewright -f values.yaml > chart.yaml");
    let rendered = read_manifests(&shell.dir.join("chart.yaml")).unwrap();
    assert_eq!(rendered.len(), 6);
    for mut object in rendered {
        let (owned, key) = (object.clone(), key_of(&object));
        let kind = Kind::of(&owned).unwrap();
        let mut installed = east.get(kind, &key);
        if kind == DEPLOYMENT {
            let args = "/spec/template/spec/containers/0/args";
            let defaults = ["--log-format=text", "--max-updates-per-minute=6", "--valid-for=5m"];
            object.pointer_mut(args).unwrap().as_array_mut().unwrap().retain(|arg| defaults.iter().all(|it| arg != it));
            object["spec"]["template"]["metadata"]["labels"] = object["spec"]["selector"]["matchLabels"].clone();
            object = east.call("PUT", &format!("{}?dryRun=All", kind.path(&key)), Some(&object)).unwrap();
        }
        (object["metadata"], installed["metadata"]) = (Value::Null, Value::Null);
        assert_eq!(installed, object);
    }
}

#[test]
fn a_cluster_joins_once_is_confined_to_itself_and_leaves_when_it_is_empty() {
    let (hub, east) = (hub(), hub());
    east.create(node("a", "8"));
    hub.create(cluster("west"));
    bind_all(&hub, &["apps"]);
    let in_the_eu = json!({"numberOfClusters": 1, "predicates": [label_predicate(json!({"region": "eu"}))]});
    hub.create_all([placement("apps/web", in_the_eu), placement("apps/logs", json!({}))]);
    let _controller = controller(&hub, &["--monitor-clusters"]);
    let shell = Shell::new(&[("hub", &hub), ("east", &east)]);
    let refusal = |command: &str| shell.run(&format!("if placewright {command}; then exit 1; fi"));
    let manual = blocks("docs/joining.md", "sh");

    // No kubelet starts the agent.
    let impatient = refusal("join east --cluster-context east --label region=eu --timeout 1s");
    assert!(impatient.contains("waited in vain for the first scores"), "{impatient}");
    assert_eq!(hub.get(CLUSTER, "east")["spec"]["taints"][0]["key"], "placewright/joining");
    hub.expect_selected("apps/logs", &["west"]);
    let agent = std::thread::scope(|scope| {
        let joining = scope.spawn(|| shell.run(&manual[0]));
        eventually("the image is set", || east.get(DEPLOYMENT, AGENT).to_string().contains(IMAGE));
        let agent = start_deployment(&east);
        assert!(joining.join().unwrap().ends_with("east has joined\n"));
        agent
    });
    hub.expect_selected("apps/web", &["east"]);
    assert_eq!(hub.get(CLUSTER, "east")["metadata"]["labels"][format!("{GROUP}/clusterset")], "prod");
    assert_eq!(hub.get(CLUSTER, "east")["spec"]["hubAcceptsClient"], true);

    let before = versions(&shell);
    shell.run(&manual[0]);
    assert_eq!(versions(&shell), before);
    assert_as_the_chart_would(&shell, &east);
    assert!(refusal("join north --cluster-context east").contains("has joined as \"east\""));
    assert!(refusal("join east --cluster-context hub").contains("east has a working agent"));

    // Asked for longer tokens, the agent finds its own due at once.
    let first = token_in(&mounted(&shell));
    drop(agent);
    shell.run("placewright join east --cluster-context east --token-duration 2000h --timeout 0s");
    let agent = start_deployment(&east);
    agent.wait_for_log("renewed the token");
    let kubeconfig = mounted(&shell);
    let second = token_in(&kubeconfig);
    assert_ne!(first, second);
    hub.patch(CLUSTER, "east", json!({"metadata": {"labels": null}}));
    assert_confined_to_east(&hub, &kubeconfig);
    hub.namespace("west");
    let as_east = hub.https().with_token(&second);
    for (method, path) in [
        ("PATCH", LEASE.path("west/managed-cluster-lease")),
        ("PATCH", LEASE.path("east/placement-lock")),
        ("POST", SERVICE_ACCOUNT.path("west/placewright-agent/token")),
        ("POST", SERVICE_ACCOUNT.path("east/default/token")),
    ] {
        let reply = as_east.request(method, &path, "application/merge-patch+json", "{}".into()).unwrap();
        assert_eq!(reply.status, 403, "{path}");
    }

    hub.patch(CLUSTER, "east", json!({"metadata": {"labels": {"region": "eu"}}}));
    hub.expect_selected("apps/web", &["east"]);
    let held = refusal("leave east --cluster-context east");
    assert!(held.contains("still have east: apps/web\n") && held.contains("placewright drain east"), "{held}");
    hub.delete(PLACEMENT, "apps/web");
    assert!(
        shell.run("placewright leave east --cluster-context east").contains("it leaves the decisions of apps/logs")
    );
    hub.expect_selected("apps/logs", &["west"]);
    eventually_eq("the token is revoked", || as_east.get("/apis").unwrap().status, 401);
    assert_eq!([east.find(DEPLOYMENT, AGENT), east.find(SECRET, "placewright/placewright-hub")], [None, None]);
    assert!(!rights(&shell).contains("placewright"));
    assert!(refusal("leave east").contains("the hub has no cluster east"));

    shell.run(&manual[1].replace("west", "east"));
    assert_eq!(east.get(DEPLOYMENT, AGENT)["metadata"]["labels"]["app.kubernetes.io/managed-by"], "Helm");
    assert!(refusal("join east --cluster-context east").contains("Helm manages"));
}

fn rights(shell: &Shell) -> String {
    shell.run("for c in hub east; do kubectl --context $c get -A sa,roles,rolebindings,clusterroles,clusterrolebindings; done")
}

/// One API server plays both clusters.
#[test]
fn the_agent_renews_its_lease_while_its_cluster_answers_and_keeps_a_new_token_in_its_file() {
    let hub = hub();
    let shell = Shell::new(&[("hub", &hub)]);
    shell.run("placewright join east --lease-duration 1s --token-duration 10m --dry-run -o kubeconfig > east");
    let (kubeconfig, to_managed) = (shell.dir.join("east"), hub.proxy());
    let first = token_in(&kubeconfig);
    let unlisted = to_managed.inject(Rule::reads().path("/pods"), Fault::Status(500));
    let agent = (hub.launch("agent", BINARY).kubeconfig(to_managed.kubeconfig()))
        .args(["agent", "--cluster-name=east", "--report-status", "--max-updates-per-minute=600", "--renew-token=1h"])
        .arg("--hub-kubeconfig")
        .arg(&kubeconfig)
        .start();
    agent.wait_for_log("renewed the token");
    assert_ne!(token_in(&kubeconfig), first);
    unlisted.wait_for_hits(3);
    assert_eq!(hub.find(LEASE, EAST_LEASE), None, "there are no scores yet");
    unlisted.lift();

    let renewed = || hub.find(LEASE, EAST_LEASE).map(|mut lease| lease["spec"]["renewTime"].take());
    let created = eventually("the Lease is there", renewed);
    eventually("it is renewed", || renewed().as_ref() != Some(&created));
    let blind = to_managed.inject(Rule::reads().path("/version"), Fault::Status(500));
    agent.wait_for_log("the managed cluster doesn't answer");
    let (last, hits) = (renewed(), blind.hits());
    blind.wait_for_hits(hits + 3);
    assert_eq!(renewed(), last);
    blind.lift();
    eventually("it is renewed again", || renewed() != last);
}
