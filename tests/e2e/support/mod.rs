//! What every end-to-end test needs: `use crate::support::*;`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub use serde_json::{Value, json};
pub use testhub::kind::*;
pub use testhub::objects::*;
pub use testhub::proxy::*;
pub use testhub::*;

pub const BINARY: &str = env!("CARGO_BIN_EXE_placewright");

pub const DISABLE: &str = "cluster.open-cluster-management.io/experimental-scheduling-disable";

pub const SATISFIED: &str = "PlacementSatisfied";
pub const HELD: &str = "PlacementHeld";
pub const MISCONFIGURED: &str = "PlacementMisconfigured";

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// An empty hub with the project's CRDs, for this test alone. It comes from a pool, so it is cheap.
#[track_caller]
pub fn hub() -> PooledHub<'static> {
    static POOL: LazyLock<Pool> = LazyLock::new(|| Pool::new(with_crds()));
    started(POOL.take())
}

/// A new hub with the project's CRDs, and Kubernetes' controllers for garbage, namespaces and aggregated roles.
#[track_caller]
pub fn collecting_hub() -> Hub {
    started(with_crds().garbage_collector(true).start())
}

/// A new hub with no CRDs.
#[track_caller]
pub fn bare_hub() -> Hub {
    started(Hub::options().one_core_each().start())
}

/// Starts `placewright controller` with these flags, as the administrator and without leader election.
#[track_caller]
pub fn controller(hub: &Hub, flags: &[&str]) -> Process {
    hub.controller(BINARY).args(flags).start()
}

/// Creates the set `all`, of every cluster, and binds it to these namespaces.
#[track_caller]
pub fn bind_all(hub: &Hub, namespaces: &[&str]) {
    hub.apply(selector_set("all", json!({})));
    hub.create_all(namespaces.iter().map(|namespace| binding(namespace, "all")));
}

/// `c000`, `c001` and so on, which sort as they count.
pub fn cluster_names(numbers: std::ops::Range<usize>) -> Vec<String> {
    numbers.map(|number| format!("c{number:03}")).collect()
}

/// Brings a silent cluster back as a hub does: it becomes available, and then loses its taints.
#[track_caller]
pub fn become_available(hub: &Hub, cluster: &str) {
    let condition = json!({
        "type": "ManagedClusterConditionAvailable", "status": "True", "reason": "Back", "message": "",
        "lastTransitionTime": seconds_from_now(0),
    });
    hub.patch_status(CLUSTER, cluster, json!({"conditions": [condition]}));
    hub.untaint(cluster);
}

fn with_crds() -> HubOptions {
    Hub::options().one_core_each().crds(repository("crds"))
}

#[track_caller]
fn started<T>(hub: anyhow::Result<T>) -> T {
    match hub {
        Ok(hub) => hub,
        Err(error) => panic!("{error:#}"),
    }
}
