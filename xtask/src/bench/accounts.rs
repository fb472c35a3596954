//! ServiceAccounts for the controllers. An administrator would be exempt from API priority and fairness.

use anyhow::Result;
use serde_json::json;
use testhub::kind::GROUP;
use testhub::objects::object;
use testhub::{Hub, Kind, read_manifests};

use crate::workspace;

pub const OURS: &str = "default/placewright";
pub const PEER: &str = "default/peer";

const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub fn create(hub: &Hub) -> Result<()> {
    let chart = workspace::path("charts/placewright").display().to_string();
    let template = ["template", "placewright", &chart, "--namespace=default", "--show-only=templates/rbac.yaml"];
    let file = hub.unique_path("rbac");
    std::fs::write(&file, hub.helm(template).result()?)?;
    hub.apply_all(&read_manifests(&file)?)?;

    // The peer's exact needs are unknown, and wider rights make no request faster.
    let groups = [GROUP, "", "events.k8s.io", "coordination.k8s.io", "authentication.k8s.io", "authorization.k8s.io"];
    let rules = json!({"rules": [{"apiGroups": groups, "resources": ["*"], "verbs": ["*"]}]});
    let binding = json!({
        "roleRef": {"kind": "ClusterRole", "name": "peer"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "peer"}],
    });
    hub.try_create_all([
        object(Kind::new(RBAC, "ClusterRole"), "peer").with(rules),
        object(Kind::new(RBAC, "ClusterRoleBinding"), "peer").with(binding),
    ])
}
