//! The scene of the tests of faults and leadership: one placement whose every update rewrites several objects.

use std::path::Path;

use crate::support::*;

pub const WEB: &str = "apps/web";
/// Losing it moves every second cluster to another object, and leaves the last object surplus.
const FIRST: &str = "c000";
const CLUSTERS: usize = 7;

pub struct Trial<'a> {
    hub: &'a Hub,
    watcher: Option<DecisionWatcher<'a>>,
}

impl<'a> Trial<'a> {
    pub fn new(hub: &'a Hub) -> Self {
        bind_all(hub, &["apps"]);
        hub.create_all(cluster_names(0..CLUSTERS).iter().map(|name| cluster(name)));
        let groups = json!({"groupStrategy": {"clustersPerDecisionGroup": 2}});
        hub.create(placement(WEB, json!({"decisionStrategy": groups, "maxUpdatesPerMinute": 6000})));
        Self { hub, watcher: None }
    }

    /// Waits for the first decision, and records every write from then on.
    #[track_caller]
    pub fn begin(&mut self) {
        self.expect_all();
        self.watcher = Some(self.hub.watch_decisions(WEB));
    }

    pub fn lose_cluster(&self) {
        self.hub.taint(FIRST, "lost");
    }

    pub fn regain_cluster(&self) {
        self.hub.untaint(FIRST);
    }

    #[track_caller]
    pub fn expect_all(&self) {
        self.expect(&cluster_names(0..CLUSTERS));
    }

    #[track_caller]
    pub fn expect_loss(&self) {
        self.expect(&cluster_names(1..CLUSTERS));
    }

    /// There and back again.
    #[track_caller]
    pub fn round_trip(&self) {
        self.lose_cluster();
        self.expect_loss();
        self.regain_cluster();
        self.expect_all();
    }

    pub fn still_has_all(&self) -> bool {
        self.hub.selected(WEB) == cluster_names(0..CLUSTERS)
    }

    /// The objects and the status come to show these clusters, and no consumer could see a bad state on the way.
    #[track_caller]
    fn expect(&self, clusters: &[String]) {
        let objects = || {
            let objects = self.hub.decision_state(WEB).objects.into_iter();
            let names = |object: Decision| object.entries.into_iter().map(|(name, _)| name).collect::<Vec<_>>();
            objects.map(|object| (object.group_index, names(object))).collect::<Vec<_>>()
        };
        let expected: Vec<_> = clusters.chunks(2).enumerate().map(|(n, names)| (Some(n), names.to_vec())).collect();
        eventually_eq("the decisions", objects, expected);
        let count = || self.hub.get(PLACEMENT, WEB)["status"]["numberOfSelectedClusters"].clone();
        eventually_eq("the count in the status", count, json!(clusters.len()));
        if let Some(watcher) = &self.watcher {
            watcher.assert_safe(&cluster_names(1..CLUSTERS));
        }
    }
}

/// A controller, without leader election, whose every request goes through the proxy.
///
/// It keeps no record, whose writes come in their own time and would upset every count.
pub fn behind<'a>(hub: &'a Hub, proxy: &Proxy) -> Launch<'a> {
    hub.controller(BINARY).kubeconfig(proxy.kubeconfig()).arg("--record=false")
}

/// The watches that feed the engine. The monitor has another of the clusters, which must not take a rule's hit.
pub fn engine_watches() -> Rule {
    Rule::watches().path(GROUP).when(|request| !request.path.contains("labelSelector"))
}

/// Writes to decisions and to the status of placements.
pub fn decision_writes() -> Rule {
    Rule::writes().path(GROUP)
}

/// The value of a series, such as `placewright_updates_total{kind="required"}`.
#[track_caller]
pub fn metric(hub: &Hub, controller: &Process, series: &str) -> f64 {
    let client = controller.https().with_token(hub.admin_token());
    let page = eventually("/metrics answers", || client.get("/metrics")?.success()).text;
    let value = page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    value.unwrap_or_else(|| panic!("no {series} in:\n{page}")).parse().unwrap()
}

/// Gives the ServiceAccount `default/<account>` these RBAC rules on the whole hub.
pub fn grant(hub: &Hub, account: &str, rules: Value) {
    let rbac = "rbac.authorization.k8s.io";
    let version = format!("{rbac}/v1");
    hub.apply(object(Kind::new(&version, "ClusterRole"), account).with(json!({"rules": rules})));
    hub.apply(object(Kind::new(&version, "ClusterRoleBinding"), account).with(json!({
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": account},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": account}],
    })));
}

/// Rights that the controller has under OCM's operator too.
pub fn controller_rules() -> Value {
    let read = ["managedclusters", "managedclustersets", "managedclustersetbindings", "addonplacementscores"];
    json!([
        {"apiGroups": [GROUP], "resources": read, "verbs": ["get", "list", "watch"]},
        {"apiGroups": [GROUP], "resources": ["placements", "placementdecisions"], "verbs": ["get", "list", "watch"]},
        {"apiGroups": [GROUP], "resources": ["placementdecisions"], "verbs": ["create", "patch", "delete"]},
        {"apiGroups": [GROUP], "resources": ["placements/status", "placementdecisions/status"], "verbs": ["patch"]},
        {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["create", "get", "list", "watch", "update"]},
        {"apiGroups": [""], "resources": ["events"], "verbs": ["create"]},
    ])
}

/// Replaces a file in one step, as the kubelet does.
pub fn replace_file(path: &Path, contents: impl AsRef<[u8]>) {
    let next = path.with_extension("next");
    std::fs::write(&next, contents).unwrap();
    std::fs::rename(next, path).unwrap();
}
