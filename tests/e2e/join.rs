//! `join` and `leave`, and the agent's Lease and token.

use std::fs;

use crate::agent::{assert_confined_to_east, mount_secret, node, start_deployment, token_in};
use crate::chart::DEPLOYMENT;
use crate::manual::{Shell, blocks};
use crate::support::*;

const AGENT: &str = "placewright/placewright-agent";
const SECRET: Kind = Kind::new("v1", "Secret");
const EAST_LEASE: &str = "east/managed-cluster-lease";
const IMAGE: &str = "registry.example.com/placewright:0.2.0";

fn container(managed: &Hub) -> Value {
    managed.get(DEPLOYMENT, AGENT)["spec"]["template"]["spec"]["containers"][0].take()
}

fn accepts(hub: &Hub, token: &str) -> bool {
    hub.https().with_token(token).get("/apis").unwrap().status == 200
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
    shell.run(&format!("placewright join east --image {IMAGE} --register-only > secret.yaml"));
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
    assert_eq!(container(&east)["imagePullPolicy"], "Never", "{impatient}");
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
    assert_eq!(hub.get(CLUSTER, "east")["metadata"]["labels"]["placewright/monitored"], "true");
    assert_eq!(hub.get(CLUSTER, "east")["spec"]["hubAcceptsClient"], true);

    let before = versions(&shell);
    shell.run(&manual[0]);
    assert_eq!(versions(&shell), before);
    assert_as_the_chart_would(&shell, &east);
    assert!(refusal("join north --cluster-context east").contains("has joined as \"east\""));
    assert!(refusal("join east --cluster-context hub").contains("east has a working agent"));

    // Asked for longer tokens, the agent finds its own due at once.
    let first = token_in(&mount_secret(&east));
    drop(agent);
    shell.run("placewright join east --cluster-context east --token-duration 2000h --timeout 0s");
    let agent = start_deployment(&east);
    agent.wait_for_log("renewed the token");
    let kubeconfig = mount_secret(&east);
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
fn the_agent_renews_its_lease_while_its_cluster_is_live_and_keeps_a_new_token_in_its_file() {
    let hub = hub();
    let shell = Shell::new(&[("hub", &hub)]);
    shell.run("placewright join east --lease-duration 1s --token-duration 10m --register-only -o kubeconfig > east");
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
    let blind = to_managed.inject(Rule::reads().path("/livez"), Fault::Status(500));
    agent.wait_for_log("the managed cluster fails /livez");
    let (last, hits) = (renewed(), blind.hits());
    blind.wait_for_hits(hits + 3);
    assert_eq!(renewed(), last);
    blind.lift();
    eventually("it is renewed again", || renewed() != last);
}

#[test]
fn an_agent_whose_cluster_has_lost_its_etcd_stops_renewing() {
    let (hub, east) = (hub(), bare_hub());
    let shell = Shell::new(&[("hub", &hub)]);
    shell.run("placewright join east --lease-duration 1s --register-only -o kubeconfig > east");
    let agent = (east.launch("agent", BINARY).args(["agent", "--cluster-name=east", "--report-status"]))
        .args(["--max-updates-per-minute=600", "--hub-kubeconfig"])
        .arg(shell.dir.join("east"))
        .start();
    eventually("the Lease is there", || hub.find(LEASE, EAST_LEASE));
    east.stop_etcd();
    agent.wait_for_log("cannot renew the cluster's Lease on the hub: the managed cluster fails /livez");
    east.call("GET", "/version", None).unwrap();
}

/// One API server plays both clusters.
#[test]
fn a_dry_run_writes_nothing() {
    let hub = hub();
    let proxy = hub.proxy();
    let kubeconfig = proxy.kubeconfig().display().to_string();
    let join = |flags: &str| {
        hub.run(BINARY, ["join", "east", "--kubeconfig", &kubeconfig].into_iter().chain(flags.split(' ')), "")
    };
    let writes = || proxy.requests(Rule::writes().when(|it| !it.path.contains("/tokenreviews"))).len();
    for outcome in ["east would be registered on the hub (dry run)", "east would have its rights and a token"] {
        let before = writes();
        for flags in ["--cluster-context=hub --label=a=b", "--cluster-context=hub --permanent-token", "--register-only"]
        {
            let said = join(&format!("--dry-run {flags}")).success();
            assert!(said.contains(outcome), "{flags}: {said}");
        }
        assert!(join("--dry-run -o yaml").failure().contains("pass --register-only"));
        assert_eq!(writes(), before);
        join("--cluster-context=hub --timeout=0s").success();
        assert!(writes() > before);
    }
}

/// One API server plays both clusters.
#[test]
fn joining_again_keeps_what_it_does_not_name_and_replaces_a_dead_token() {
    let hub = hub();
    let shell = Shell::new(&[("hub", &hub)]);
    let join = |flags: &str| shell.run(&format!("placewright join east --cluster-context hub --timeout 0s {flags}"));
    let server = format!("https://localhost:{}", hub.port());
    let state = || (container(&hub), fs::read_to_string(mount_secret(&hub)).unwrap(), hub.get(CLUSTER, "east"));
    join(&format!(
        "--image {IMAGE} --resource cpu=16,slots=pods:50 --token-duration 48h --hub-server {server} \
         --set prod --label a=b --lease-duration 7s"
    ));
    let before = state();
    join("");
    assert_eq!(state(), before);
    join("--resource cpu=32");
    assert_eq!(container(&hub).to_string(), before.0.to_string().replace("cpu=16,slots=pods:50", "cpu=32"));

    // As after a restore with every status: all looks well, but the ServiceAccount is another.
    become_available(&hub, "east");
    hub.create(score("east", "resource-usage-score", &[]).valid_for(600));
    hub.create(object(LEASE, EAST_LEASE).with(json!({"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})));
    hub.delete(SERVICE_ACCOUNT, "east/placewright-agent");
    hub.create(object(SERVICE_ACCOUNT, "east/placewright-agent"));
    let said = shell.run("if placewright join east --cluster-context hub --timeout 1s; then exit 1; fi");
    assert!(said.contains("waited in vain for the agent's Lease") && said.contains(&server), "{said}");
    let token = token_in(&mount_secret(&hub));
    assert!(!before.1.contains(&token) && accepts(&hub, &token));
}

/// One API server plays both clusters.
#[test]
fn a_hub_that_caps_tokens_is_reported_and_can_give_one_that_does_not_expire() {
    let host = Host { api_server_flags: vec!["--service-account-max-token-expiration=24h".into()], ..Host::default() };
    let hub = Hub::options().one_core_each().crds(repository("crds")).host(host).start().unwrap();
    hub.start_token_controller().unwrap();
    let shell = Shell::new(&[("hub", &hub)]);
    let join = |flags: &str| shell.run(&format!("placewright join east --cluster-context hub --timeout 0s {flags}"));
    let token = || token_in(&mount_secret(&hub));
    for said in [join(""), join(""), shell.run("placewright join west --register-only > /dev/null")] {
        assert!(said.contains("grants tokens for 24h, not 720h") && said.contains("more than 16h"), "{said}");
    }

    let expiring = token();
    assert!(!join("--permanent-token").contains("grants tokens"));
    let permanent = token();
    assert_ne!(permanent, expiring);
    join("");
    assert!(shell.run("placewright join east --register-only").contains(&permanent));
    assert_eq!(token(), permanent);

    // The agent looks at its token as it starts, and would find any that expires due.
    let agent = start_deployment(&hub);
    eventually("the Lease is there", || hub.find(LEASE, EAST_LEASE));
    assert!(!agent.log().contains("the token for the hub"), "{}", agent.log());
    assert_eq!(token(), permanent);
    drop(agent);

    // After a restore, only the cluster knows which kind it had.
    const ON_THE_HUB: &str = "east/placewright-agent-token";
    hub.delete(SERVICE_ACCOUNT, "east/placewright-agent");
    eventually("the token's Secret goes too", || hub.find(SECRET, ON_THE_HUB).is_none());
    assert!(!join("").contains("grants tokens"));
    let second = token();
    assert!(second != permanent && accepts(&hub, &second));

    assert!(!join("--token-duration 12h").contains("grants tokens"));
    assert_ne!(token(), second);
    assert_eq!(hub.find(SECRET, ON_THE_HUB), None);
}

/// The old hub's API server plays the managed cluster too.
#[test]
fn an_agent_follows_its_secret_to_a_new_hub_and_saves_no_token_of_the_old_one() {
    let (old, new) = (hub(), hub());
    let shell = Shell::new(&[("old", &old), ("new", &new)]);
    let join = "placewright join east --cluster-context old --lease-duration 1s --token-duration 10m --timeout 0s";
    shell.run(join);
    let mounted = mount_secret(&old);
    shell.run(&format!("{join} --context new"));
    let saved = || old.get(SECRET, "placewright/placewright-hub")["data"].take();
    let from_join = saved();

    // The kubelet has yet to update the file, and the new token is due at once.
    let agent = (old.launch("agent", BINARY).args(["agent", "--cluster-name=east", "--report-status"]))
        .args(["--max-updates-per-minute=600", "--renew-token=1h", "--hub-secret=placewright/placewright-hub"])
        .arg("--hub-kubeconfig")
        .arg(&mounted)
        .start();
    agent.wait_for_log("the token for the hub");
    eventually("the old hub has the Lease", || old.find(LEASE, EAST_LEASE));
    assert_eq!(saved(), from_join);

    mount_secret(&old);
    eventually("the new hub has the Lease", || new.find(LEASE, EAST_LEASE));
    agent.wait_for_log("renewed the token");
    assert_ne!(saved(), from_join);
    assert!(accepts(&new, &token_in(&mount_secret(&old))));
}
