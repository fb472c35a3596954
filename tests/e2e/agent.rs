//! The score agent, its chart and its hub credentials.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::chart::{DEPLOYMENT, assert_restricted};
use crate::manual::{Shell, blocks};
use crate::support::*;

pub const NODE: Kind = Kind::new("v1", "Node");
const POD: Kind = Kind::new("v1", "Pod");
const EAST_SCORES: &str = "east/resource-usage-score";
const RELEASE: &str = "placewright/placewright-agent";

pub fn node(name: &str, cpus: &str) -> Object {
    let resources = json!({"cpu": cpus, "memory": "256Gi", "pods": "110"});
    let conditions = json!([{"type": "Ready", "status": "True"}]);
    object(NODE, name)
        .with(json!({"status": {"capacity": resources, "allocatable": resources, "conditions": conditions}}))
}

fn container(name: &str, cpus: &str) -> Value {
    json!({"name": name, "image": "none", "resources": {"requests": {"cpu": cpus}}})
}

fn pod(name: &str, node: &str, cpus: &str) -> Object {
    object(POD, &format!("default/{name}"))
        .with(json!({"spec": {"nodeName": node, "containers": [container("c", cpus)]}}))
}

/// East's node score and cluster score for one resource, or nulls.
fn scores(hub: &Hub, name: &str) -> Value {
    let object = hub.find(SCORE, EAST_SCORES).unwrap_or_default();
    let value = |suffix| {
        let mut scores = object["status"]["scores"].as_array().into_iter().flatten();
        scores.find(|score| score["name"] == format!("{name}{suffix}")).map(|score| score["value"].clone())
    };
    json!(["NodeAvailable", "ClusterAvailable"].map(value))
}

#[track_caller]
pub fn expect_cpu_scores(hub: &Hub, expected: [i64; 2]) {
    eventually_eq("the CPU scores", || scores(hub, "cpu"), json!(expected));
}

/// East's agent, which writes each change at once.
pub fn start_agent(managed: &Hub, kubeconfig: &Path, hub_kubeconfig: &Path) -> Process {
    let args = ["agent", "--cluster-name=east", "--max-updates-per-minute=600", "--hub-kubeconfig"];
    managed.launch("agent", BINARY).kubeconfig(kubeconfig).args(args).arg(hub_kubeconfig).start()
}

fn valid_until(hub: &Hub) -> String {
    hub.get(SCORE, EAST_SCORES)["status"]["validUntil"].as_str().unwrap().to_owned()
}

/// The status of a probe, or 0 if there is no answer.
fn probe(agent: &Process, path: &str) -> u16 {
    use std::io::{Read, Write};
    let ask = || -> anyhow::Result<u16> {
        let mut stream = std::net::TcpStream::connect(("127.0.0.1", agent.port()))?;
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n")?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply)?;
        Ok(reply.split(' ').nth(1).unwrap_or_default().parse()?)
    };
    ask().unwrap_or(0)
}

pub fn token_in(kubeconfig: &Path) -> String {
    read_manifests(kubeconfig).unwrap()[0]["users"][0]["user"]["token"].as_str().unwrap().to_owned()
}

/// Stands in for the kubelet: brings the file that the agent reads into line with its Secret, and gives its path.
pub fn mount_secret(managed: &Hub) -> PathBuf {
    let pod = &managed.get(DEPLOYMENT, RELEASE)["spec"]["template"]["spec"];
    let secret = pod["volumes"][0]["secret"]["secretName"].as_str().unwrap();
    let template = "go-template={{.data.kubeconfig | base64decode}}";
    let kubeconfig = managed.kubectl(["-n", "placewright", "get", "secret", secret, "-o", template]).success();
    let volume = managed.dir().join("volume");
    fs::create_dir_all(&volume).unwrap();
    crate::trial::replace_file(&volume.join("kubeconfig"), kubeconfig);
    volume.join("kubeconfig")
}

/// Stands in for the kubelet: runs the installed Deployment's arguments, with its Secret and its ServiceAccount.
pub fn start_deployment(managed: &Hub) -> Process {
    let pod = &managed.get(DEPLOYMENT, RELEASE)["spec"]["template"]["spec"];
    let (container, volume) = (&pod["containers"][0], mount_secret(managed).with_file_name("."));
    let text = |value: &Value| value.as_str().unwrap().to_owned();

    let mount = text(&container["volumeMounts"][0]["mountPath"]);
    let listen = format!("0.0.0.0:{}", container["ports"][0]["containerPort"]);
    let local = |arg| text(arg).replace(&mount, volume.to_str().unwrap()).replace(&listen, "127.0.0.1:{port}");
    let account = format!("placewright/{}", text(&pod["serviceAccountName"]));
    let agent = (managed.launch("agent", BINARY).args(container["args"].as_array().unwrap().iter().map(local)))
        .kubeconfig(managed.kubeconfig_for_service_account(&account))
        .start();
    for kind in ["livenessProbe", "readinessProbe"] {
        eventually_eq(kind, || probe(&agent, &text(&container[kind]["httpGet"]["path"])), 200);
    }
    agent
}

pub fn assert_confined_to_east(hub: &Hub, kubeconfig: &Path) {
    let agent = hub.https().with_token(&token_in(kubeconfig));
    let (scores, clusters) = (|namespace| SCORE.collection(namespace), CLUSTER.collection(""));
    let (merge, apply) = ("application/merge-patch+json", "application/apply-patch+yaml");
    let empty = |name: &str| json!(object(SCORE, name)).to_string();
    for (method, path, content_type, expected) in [
        ("PATCH", format!("{}/resource-usage-score/status", scores("east")), merge, 200),
        ("GET", format!("{clusters}/east/status"), merge, 200),
        ("PATCH", format!("{}/resource-usage-score/status", scores("west")), merge, 403),
        ("PATCH", format!("{}/resource-usage-score?fieldManager=x", scores("west")), apply, 403),
        ("PATCH", format!("{}/cost?fieldManager=x", scores("east")), apply, 403),
        ("POST", scores("east"), "application/json", 403),
        ("GET", scores(""), merge, 403),
        ("PATCH", format!("{clusters}/west/status"), merge, 403),
        ("GET", format!("{clusters}/west/status"), merge, 403),
        ("PATCH", format!("{clusters}/east"), merge, 403),
    ] {
        let body = empty(if path.contains("/cost") { "cost" } else { "resource-usage-score" });
        let reply = agent.request(method, &path, content_type, body.into()).unwrap();
        assert_eq!(reply.status, expected, "{method} {path}: {}", reply.text);
    }
    let relabel = json!({"metadata": {"labels": {"tier": "gold"}}}).to_string();
    agent.request("PATCH", &format!("{clusters}/east/status"), merge, relabel.into()).unwrap().success().unwrap();
    assert_eq!(hub.get(CLUSTER, "east")["metadata"]["labels"], Value::Null);
}

#[test]
fn installed_as_documented_its_scores_move_a_decision_and_expire() {
    let (hub, east) = (hub(), hub());
    let condition = |kind| json!({"type": kind, "status": "True", "reason": "ByOcm", "message": "", "lastTransitionTime": seconds_from_now(0)});
    let conditions = ["HubAcceptedManagedCluster", "ManagedClusterJoined"].map(condition);
    let of_ocm = cluster("east").with(json!({"status": {"conditions": conditions}}));
    let registered = hub.create(of_ocm.claim("region", "north").allocatable("gone", "1"));
    hub.create(cluster("west"));
    hub.create(score("west", "resource-usage-score", &[("cpuClusterAvailable", -10)]));
    bind_all(&hub, &["apps"]);
    let by_cpu = addon_prioritizer("resource-usage-score", "cpuClusterAvailable", 1);
    let policy = json!({"mode": "Exact", "configurations": [by_cpu]});
    hub.create(placement("apps/p", json!({"numberOfClusters": 1, "prioritizerPolicy": policy})));
    east.create_all([node("a", "40"), node("b", "30"), object(SERVICE_ACCOUNT, "default/default")]);

    let shell = Shell::new(&[("hub", &hub), ("east", &east)]);
    for flags in ["--cluster-context east", "--register-only --set prod"] {
        let said = shell.run(&format!("if placewright join east {flags}; then exit 1; fi"));
        assert!(said.contains("registered with OCM"), "{said}");
    }
    let manual = |words: &str| {
        let block = blocks("docs/joining.md", "sh").into_iter().find(|block| block.contains(words));
        block.unwrap().replace("west", "east")
    };
    shell.run(&manual("install placewright-agent").replace(" --set prod", ""));
    assert_eq!(hub.get(CLUSTER, "east"), registered);
    assert!(!east.get(DEPLOYMENT, RELEASE).to_string().contains("--report-status"));
    let as_agent = hub.https().with_token(&token_in(&mount_secret(&east)));
    assert_eq!(as_agent.get(&format!("{}/status", CLUSTER.path("east"))).unwrap().status, 403);
    east.kubectl(["label", "namespace", "placewright", "pod-security.kubernetes.io/enforce=restricted"]).success();
    assert_restricted(&east, RELEASE);
    shell.run(
        "sed s/CLUSTER/east/ charts/placewright-agent/hub/status-rights.yaml | kubectl apply -f -
        helm --kube-context east -n placewright upgrade placewright-agent charts/placewright-agent --reuse-values \
          --set agent.reportStatus=true,agent.validFor=4s,agent.maxUpdatesPerMinute=600,agent.logFormat=json \
          --set 'agent.verbosity=4,agent.resource={mem=512Gi,slots=pods:220}'",
    );
    let agent = start_deployment(&east);
    expect_cpu_scores(&hub, [-20, 40]);
    assert_eq!(
        ["mem", "gpu", "slots"].map(|name| scores(&hub, name)),
        [[0, 100], [-100, -100], [0, 100]].map(|s| json!(s))
    );
    let status = hub.get(CLUSTER, "east")["status"].take();
    assert_eq!(status["allocatable"], json!({"cpu": "70", "memory": "512Gi", "pods": "220"}));
    assert_eq!(status["capacity"], status["allocatable"]);
    assert_eq!(status["version"]["kubernetes"], east.call("GET", "/version", None).unwrap()["gitVersion"]);
    assert_eq!(status["clusterClaims"][0]["value"], "north");

    let _controller = controller(&hub, &[]);
    hub.expect_selected("apps/p", &["east"]);

    // The init container and the sidecar before it need 35 CPUs, which kubectl confirms.
    let sidecar =
        json!({"name": "s", "image": "none", "restartPolicy": "Always", "resources": {"limits": {"cpu": "5"}}});
    east.create(pod("big", "a", "1").with(json!({"spec": {"initContainers": [sidecar, container("i", "30")]}})));
    east.create(pod("waiting", "", "20"));
    assert!(east.kubectl(["describe", "node", "a"]).success().contains(" 35 (87%)"));
    expect_cpu_scores(&hub, [-40, -30]);
    hub.expect_selected("apps/p", &["west"]);

    // Expired scores count as 0, which beats west's -10, but moves nothing.
    agent.terminate();
    assert!(agent.wait().success());
    eventually("the scores expire", || valid_until(&hub) < seconds_from_now(0));
    hub.create(placement("apps/new", json!({"numberOfClusters": 1, "prioritizerPolicy": policy})));
    hub.expect_selected("apps/new", &["east"]);
    assert_eq!(hub.selected("apps/p"), ["west"]);

    let kubeconfig = mount_secret(&east);
    assert_confined_to_east(&hub, &kubeconfig);
    let before = hub.get(SCORE, "west/resource-usage-score");
    let launch = east.launch("agent", BINARY).args(["agent", "--cluster-name=west", "--max-updates-per-minute=600"]);
    launch.arg("--hub-kubeconfig").arg(&kubeconfig).start().wait_for_log("403 Forbidden");
    assert_eq!(hub.get(SCORE, "west/resource-usage-score"), before);

    shell.run(&manual("delete serviceaccount"));
    let revoked = hub.https().with_token(&token_in(&kubeconfig));
    eventually_eq("the token is revoked", || revoked.get("/apis").unwrap().status, 401);
    east.helm(["-n", "placewright", "uninstall", "placewright-agent"]).success();
    assert!(!east.kubectl(["get", "clusterroles,clusterrolebindings"]).success().contains("placewright"));
}

/// One API server plays both clusters, through a proxy for each.
#[test]
fn it_publishes_only_a_whole_view_and_outlasts_faults_on_either_side() {
    let hub = hub();
    let (to_hub, to_managed) = (hub.proxy(), hub.proxy());
    hub.create_all([node("a", "100"), object(SERVICE_ACCOUNT, "default/default")]);
    hub.create_all((0..260).map(|number| pod(&format!("p{number}"), "a", "250m")));
    hub.namespace("east");
    let credentials = hub.kubeconfig_for(to_hub.port(), json!({"token": "expired"}));

    let second_page = to_managed.inject(Rule::reads().path("continue="), Fault::Status(500));
    let agent = (hub.launch("agent", BINARY).kubeconfig(to_managed.kubeconfig()))
        .args(["agent", "--cluster-name=east", "--valid-for=2s", "--max-updates-per-minute=600"])
        .args(["--report-status", "--listen=127.0.0.1:{port}", "--hub-kubeconfig"])
        .arg(&credentials)
        .start();
    let score_writes = || to_hub.requests(Rule::writes().path("addonplacementscores")).len();
    second_page.wait_for_hits(3);
    assert_eq!(score_writes(), 0);
    second_page.lift();

    agent.wait_for_log("cannot write the scores");
    fs::rename(to_hub.kubeconfig(), &credentials).unwrap();
    expect_cpu_scores(&hub, [-30, -30]);

    // The scores didn't wait for the missing ManagedCluster, but readiness does.
    assert_eq!((probe(&agent, "/healthz"), probe(&agent, "/readyz")), (200, 503));
    hub.create(cluster("east"));
    eventually_eq("the agent is ready", || probe(&agent, "/readyz"), 200);
    hub.delete(SCORE, EAST_SCORES);
    expect_cpu_scores(&hub, [-30, -30]);
    let checks = || to_hub.requests(Rule::reads().path("managedclusters")).len();
    let before = checks();
    eventually("the status has been checked again", || checks() >= before + 2);
    assert_eq!(to_hub.requests(Rule::writes().path("managedclusters")).len(), 1);

    let outage = to_hub.inject(Rule::any(), Fault::Status(503));
    hub.patch_status(POD, "default/p0", json!({"phase": "Succeeded"}));
    hub.patch_status(POD, "default/p1", json!({"phase": "Failed"}));
    eventually_eq("the agent is not ready", || probe(&agent, "/readyz"), 503);
    outage.lift();
    expect_cpu_scores(&hub, [-29, -29]);

    // Cut off from its own cluster, it lets the scores expire. What it missed comes with the next list.
    let blind = to_managed.inject(Rule::reads(), Fault::Status(500));
    let gone = to_managed.inject(Rule::watches(), Fault::Gone);
    blind.wait_for_hits(2);
    eventually("the scores expire", || valid_until(&hub) < seconds_from_now(0));
    hub.call("DELETE", &format!("{}/p2?gracePeriodSeconds=0", POD.collection("default")), None).unwrap();
    hub.create(pod("late", "a", "20750m"));
    gone.lift();
    blind.lift();
    expect_cpu_scores(&hub, [-70, -70]);
}

#[test]
fn it_and_plan_finish_behind_a_front_that_refuses_a_fifth_of_all_requests() {
    let hub = hub();
    let proxy = hub.proxy();
    hub.create_all([node("a", "100"), object(SERVICE_ACCOUNT, "default/default"), placement("east/web", json!({}))]);
    hub.create_all((0..260).map(|number| pod(&format!("p{number}"), "a", "250m")));
    hub.create_all(cluster_names(0..260).iter().map(|name| cluster(name)));
    let (requests, busy) = (AtomicUsize::new(0), Fault::TooManyRequests { retry_after: 1 });
    let fifth = proxy.inject(Rule::any().when(move |_| requests.fetch_add(1, Ordering::Relaxed) % 5 == 0), busy);
    let later_pages = ["/pods?", "/managedclusters?"].map(|path| Rule::reads().path(path).path("continue="));
    later_pages.iter().for_each(|rule| drop(proxy.inject(rule.clone().times(1), busy)));

    // Its credentials for its own cluster are rotated, too.
    let credentials = hub.kubeconfig_for(proxy.port(), json!({"token": "expired"}));
    let agent = start_agent(&hub, &credentials, &proxy.kubeconfig());
    agent.wait_for_log("401 Unauthorized");
    crate::trial::replace_file(&credentials, fs::read(proxy.kubeconfig()).unwrap());
    let plan = hub.run(BINARY, ["plan", "--live", "--kubeconfig", proxy.kubeconfig().to_str().unwrap()], "");
    assert_eq!(plan.code, Some(1), "{plan:?}");
    expect_cpu_scores(&hub, [-30, -30]);

    assert!(fifth.hits() > 2);
    for path in ["/pods?", "/managedclusters?"] {
        let pages = proxy.requests(Rule::reads().path(path).path("limit=250"));
        assert_eq!(pages.iter().filter(|page| page.status == Some(200)).count(), 2, "{pages:#?}");
    }
}

#[test]
fn bad_flags_and_values_are_refused_with_the_reason() {
    let refusal = |command: &mut Command| Output::of(command.env("KUBECONFIG", "/nonexistent"), "").unwrap().failure();
    for (flags, reason) in [
        ("--cluster-name=../west", "lower-case letters"),
        ("--cluster-name=east --resource=cpu=4,disk=1Ti", "write disk=RESOURCE:MAX"),
        ("--cluster-name=east --valid-for=25h", "from 1s to 24h"),
        ("--cluster-name=east --valid-for=29s", "--valid-for to at least 30s"),
        ("--cluster-name=east --max-updates-per-minute=0", "--max-updates-per-minute"),
        ("--cluster-name=east", "--hub-kubeconfig: can't use the kubeconfig /nonexistent"),
    ] {
        let said =
            refusal(Command::new(BINARY).args(["agent", "--hub-kubeconfig=/nonexistent"]).args(flags.split(' ')));
        assert!(said.contains(reason), "{flags}: {said}");
    }

    let helm = |verb: &str, values: &str| {
        let mut command = Command::new(tools::Tool::Helm.require().unwrap());
        command.args(verb.split(' ')).arg(repository("charts/placewright-agent")).args(["--set", values]);
        command
    };
    Output::of(&mut helm("lint --strict", "agent.clusterName=east"), "").unwrap().success();
    for (repository, policy) in [("placewright", "Never"), ("example.com/placewright", "IfNotPresent")] {
        let values = format!("agent.clusterName=east,image.repository={repository}");
        let rendered = Output::of(&mut helm("template", &values), "").unwrap().success();
        assert!(rendered.contains(&format!("imagePullPolicy: {policy}\n")), "{rendered}");
    }
    for (values, reason) in [
        ("agent.reportStatus=true", "set agent.clusterName"),
        ("agent.clusterName=East", "clusterName"),
        ("agent.clusterName=east,agent.validFr=1m", "validFr"),
        ("agent.clusterName=east,agent.resource={disk=1Ti}", "resource"),
    ] {
        let said = refusal(&mut helm("template", values));
        assert!(said.contains(reason), "{values}: {said}");
    }
}

#[test]
fn the_chart_covers_every_flag() {
    let run = |command: &mut Command| Output::of(command, "").unwrap().success();
    let values = "agent.clusterName=e,agent.context=c,agent.reportStatus=true,agent.verbosity=4,kubeconfigSecret=k";
    let rendered = run(Command::new(tools::Tool::Helm.require().unwrap())
        .arg("template")
        .arg(repository("charts/placewright-agent"))
        .args(["--set", values, "--set", "agent.resource={cpu=4}"]));
    let renewing = run(Command::new(tools::Tool::Helm.require().unwrap())
        .arg("template")
        .arg(repository("charts/placewright-agent"))
        .args(["--set", "agent.clusterName=e,agent.renewToken=720h"]));
    let help = run(Command::new(BINARY).args(["agent", "-h"]));
    let first_words = help.lines().filter_map(|line| line.trim_start().split([' ', ',']).next());
    let flags: Vec<_> = first_words.filter(|word| word.starts_with('-') && *word != "-h").collect();
    assert!(flags.len() > 10, "{help}");
    for flag in flags {
        let is_rendered = [&rendered, &renewing].iter().any(|text| text.contains(&format!("- {flag}")));
        assert!(is_rendered, "{flag}");
    }
    assert!(!rendered.contains("ClusterRole"), "an agent that watches another cluster needs no rights in its own");
}
