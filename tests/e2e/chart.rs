//! What the chart renders without a hub, and the helpers of the other chart tests.

use std::process::Command;

use crate::support::*;

pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/placewright");
pub const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment");
pub const POLICY: Kind = Kind::new("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy");

/// Installs or upgrades the release `placewright` in this namespace, with these `--set` values.
pub fn install(hub: &Hub, namespace: &str, values: &[&str]) -> Output {
    install_from(CHART, hub, namespace, values)
}

pub fn install_from(chart: &str, hub: &Hub, namespace: &str, values: &[&str]) -> Output {
    let command = ["upgrade", "--install", "placewright", chart, "--create-namespace", "--namespace", namespace];
    hub.helm(command.into_iter().chain(values.iter().flat_map(|value| ["--set", value])))
}

/// Runs Helm with no cluster to talk to.
fn helm(args: &[&str]) -> Output {
    let mut command = Command::new(tools::Tool::Helm.require().unwrap());
    Output::of(command.env("KUBECONFIG", "/dev/null").args(args), "").unwrap()
}

fn template(flags: &[&str]) -> Output {
    helm(&[&["template", "placewright", CHART, "--namespace=hub"], flags].concat())
}

pub fn render(flags: &[&str]) -> Vec<Value> {
    serde_saphyr::from_multiple(&template(flags).success()).unwrap()
}

pub fn only<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    let found: Vec<&Value> = objects.iter().filter(|object| object["kind"] == kind).collect();
    assert_eq!(found.len(), 1, "objects of the kind {kind}");
    found[0]
}

fn count(objects: &[Value], kind: &str) -> usize {
    objects.iter().filter(|object| object["kind"] == kind).count()
}

pub fn arguments(deployment: &Value) -> Vec<String> {
    serde_json::from_value(deployment["spec"]["template"]["spec"]["containers"][0]["args"].clone()).unwrap()
}

#[test]
fn the_bare_image_name_is_never_pulled() {
    let policy = |flags: &[&str]| {
        only(&render(flags), "Deployment")["spec"]["template"]["spec"]["containers"][0]["imagePullPolicy"].clone()
    };
    assert_eq!([policy(&[]), policy(&["--set=image.repository=example.com/placewright"])], ["Never", "IfNotPresent"]);
}

/// Pod Security only warns about a Deployment, so this asks for its pod. The namespace must enforce `restricted`.
pub fn assert_restricted(hub: &Hub, deployment: &str) {
    let pods = Kind::new("v1", "Pod");
    let dry_run = pods.collection(split_key(deployment).0) + "?dryRun=All";
    let create = |pod: &Object| hub.request("POST", &dry_run, Some(&pod.0));
    let pod = || object(pods, deployment).with(hub.get(DEPLOYMENT, deployment)["spec"]["template"].clone());
    let lax = pod().with(json!({"spec": {"securityContext": {"runAsNonRoot": false}}}));
    eventually("a lax pod is refused", || create(&lax).text.contains("violates PodSecurity"));
    eventually("the pod is admitted", || create(&pod()).success());
}

#[test]
fn passes_the_strict_linter_and_has_the_binary_s_version() {
    helm(&["lint", "--strict", CHART]).success();
    let objects = render(&[]);
    let image = &only(&objects, "Deployment")["spec"]["template"]["spec"]["containers"][0]["image"];
    assert_eq!(image, concat!("placewright:", env!("CARGO_PKG_VERSION")));
}

#[test]
fn bad_values_are_refused_by_name() {
    for (value, named) in [
        ("replicaCount=3", "replicaCount"),
        ("controller.claimOnly=true", "claimOnly"),
        ("resources.limit.memory=1Gi", "limit"),
        ("controller.unreachableGrace=180", "unreachableGrace"),
        ("controller.outageThreshold=101", "outageThreshold"),
        ("crds.install=yes", "install"),
        ("prometheusRule.disabledAlerts={NoLeader}", "disabledAlerts"),
        ("controller.disableLeaderElection=true", "needs replicas=1"),
    ] {
        let error = template(&["--set", value]).failure();
        assert!(error.contains(named), "{value}: {error}");
    }
}

#[test]
fn the_crds_are_those_of_the_crds_folder_and_are_kept() {
    let objects = render(&[]);
    let rendered: Vec<&Value> = objects.iter().filter(|object| object["kind"] == CRD.name).collect();
    let current = read_manifests(&repository("crds")).unwrap();
    let same = rendered.iter().map(|crd| &crd["spec"]).eq(current.iter().map(|crd| &crd["spec"]));
    assert!(same, "the chart's CRDs are stale: run `cargo xtask crds`");
    for crd in rendered {
        assert_eq!(crd["metadata"]["annotations"]["helm.sh/resource-policy"], "keep");
    }
    assert_eq!(count(&render(&["--set=crds.install=false"]), CRD.name), 0);
}

/// Argo CD renders like this: no look-ups, only the names of the hub's APIs.
#[test]
fn api_versions_alone_reveal_an_ocm_hub() {
    let work = "work.open-cluster-management.io/v1";
    let (managed, hub) = (format!("{work},{work}/AppliedManifestWork"), format!("{work}/ManifestWork"));
    for api in ["operator.open-cluster-management.io/v1/ClusterManager", work, &hub, &format!("{managed},{hub}")] {
        let error = template(&["--api-versions", api]).failure();
        assert!(error.contains("This hub runs OCM"), "{error}");
        let objects = render(&["--api-versions", api, "--set=controller.claimedOnly=true"]);
        assert_eq!((count(&objects, CRD.name), count(&objects, POLICY.name)), (0, 0));
        assert_eq!(tenant_roles(&objects), 0);
    }
    // The second sync sees the CRDs of the first, and must not drop them.
    for api in [PLACEMENT.api_version, &managed] {
        let objects = render(&["--api-versions", api]);
        assert_eq!((count(&objects, CRD.name), count(&objects, POLICY.name), tenant_roles(&objects)), (6, 3, 2));
    }
}

fn tenant_roles(objects: &[Value]) -> usize {
    let label = "rbac.authorization.k8s.io/aggregate-to-admin";
    objects.iter().filter(|object| object["metadata"]["labels"][label] == "true").count()
}

#[test]
fn tenant_roles_can_be_forced_on_and_off() {
    let on_ocm = ["--api-versions=work.open-cluster-management.io/v1", "--set=controller.claimedOnly=true"];
    assert_eq!(tenant_roles(&render(&[on_ocm[0], on_ocm[1], "--set=tenantRoles.install=true"])), 2);
    assert_eq!(tenant_roles(&render(&["--set=tenantRoles.install=false"])), 0);
    // As after `helm upgrade --reuse-values` from a release without that value.
    assert_eq!(tenant_roles(&render(&["--set=tenantRoles=null"])), 2);
}

#[test]
fn too_old_a_kubernetes_is_refused() {
    assert!(template(&["--kube-version=1.29.9"]).failure().contains("requires kubeVersion"));
    template(&["--kube-version=v1.30.0-gke.1"]).success();
}

#[test]
fn a_parent_chart_can_switch_each_chart_on() {
    let parent = tempfile::tempdir().unwrap();
    let names = ["placewright", "placewright-agent"];
    let dependencies = names.map(|name| json!({"name": name, "version": "*", "condition": format!("{name}.enabled")}));
    let chart = json!({"apiVersion": "v2", "name": "parent", "version": "1.0.0", "dependencies": dependencies});
    std::fs::write(parent.path().join("Chart.yaml"), chart.to_string()).unwrap();
    Output::of(Command::new("cp").arg("-R").arg(repository("charts")).arg(parent.path()), "").unwrap().success();
    for (on, off) in [(names[0], names[1]), (names[1], names[0])] {
        let values = format!("--set={on}.enabled=true,{off}.enabled=false,placewright-agent.agent.clusterName=east");
        let rendered = helm(&["template", "all", parent.path().to_str().unwrap(), &values]).success();
        let objects: Vec<Value> = serde_saphyr::from_multiple(&rendered).unwrap();
        assert_eq!(only(&objects, "Deployment")["metadata"]["name"], format!("all-{on}"));
    }
}

#[test]
fn alerts_watch_their_own_release_and_are_documented() {
    let objects = render(&["--set=prometheusRule.enabled=true,prometheusRule.disabledAlerts={PlacewrightNoLeader}"]);
    let rules = only(&objects, "PrometheusRule")["spec"]["groups"][0]["rules"].as_array().unwrap();
    let manual = std::fs::read_to_string(repository("docs/monitoring.md")).unwrap();
    assert_eq!(rules.len() + 1, manual.lines().filter(|line| line.starts_with("| `Placewright")).count());
    for rule in rules {
        let (name, severity) = (rule["alert"].as_str().unwrap(), rule["labels"]["severity"].as_str().unwrap());
        assert!(manual.contains(&format!("| `{name}` | {severity} |")), "{name} is not in docs/monitoring.md");
        assert!(rule["expr"].as_str().unwrap().contains(r#"{job="placewright",namespace="hub""#), "{rule}");
    }
    let approval = rules.iter().find(|rule| rule["alert"] == "PlacewrightRemovalsAwaitApproval").unwrap();
    assert_eq!(approval["for"], "1m");
}
