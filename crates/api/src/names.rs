//! The labels, annotations and other fixed names that the controller reads and writes.

/// The API group of all six kinds.
pub const GROUP: &str = "cluster.open-cluster-management.io";

/// On a cluster: the exclusive set that holds it.
pub const CLUSTER_SET_LABEL: &str = "cluster.open-cluster-management.io/clusterset";
/// On a decision object: the name of its placement.
pub const PLACEMENT_LABEL: &str = "cluster.open-cluster-management.io/placement";
/// On a decision object: its group's position, from 0.
pub const DECISION_GROUP_INDEX_LABEL: &str = "cluster.open-cluster-management.io/decision-group-index";
/// On a decision object: its group's name, which may be empty.
pub const DECISION_GROUP_NAME_LABEL: &str = "cluster.open-cluster-management.io/decision-group-name";

/// On a placement: `"true"` asks for copies of its decision objects in Argo CD's namespace.
pub const ARGOCD_LABEL: &str = "placewright/argocd";
/// On such a copy, and on an Application: the placement's namespace.
pub const COPY_NAMESPACE_LABEL: &str = "placewright/namespace";
/// On such a copy, and on an Application: the placement's name.
pub const COPY_PLACEMENT_LABEL: &str = "placewright/placement";
/// On an Application: the cluster that it deploys to.
pub const REPORT_CLUSTER_LABEL: &str = "placewright/cluster";

/// On a placement: `"true"` tells controllers to leave it alone.
pub const DISABLE_ANNOTATION: &str = "cluster.open-cluster-management.io/experimental-scheduling-disable";
/// What all of our own annotations start with.
pub const ANNOTATION_PREFIX: &str = "placewright/";
/// On a placement: the name of the scheduler that handles it.
pub const SCHEDULER_ANNOTATION: &str = "placewright/scheduler";
/// On a placement: an object whose keys replace those of `spec`.
pub const SPEC_ANNOTATION: &str = "placewright/spec";
/// On a placement: a new value asks for a rebalance. On its first decision object: the value last handled.
pub const REBALANCE_ANNOTATION: &str = "placewright/rebalance";
/// The annotations of ours that a placement can have.
pub const PLACEMENT_ANNOTATIONS: [&str; 4] =
    [SCHEDULER_ANNOTATION, SPEC_ANNOTATION, REBALANCE_ANNOTATION, APPROVE_ANNOTATION];
/// On a first decision object: the applied spec, and the holds that a restart must know of.
pub const STATE_ANNOTATION: &str = "placewright/state";
/// On a placement: the token of the removals that its owner approves.
pub const APPROVE_ANNOTATION: &str = "placewright/approve";
/// On a first decision object: the clusters that are leaving, and when each goes.
pub const LEAVING_ANNOTATION: &str = "placewright/leaving";
/// On a first decision object: the last updates that changed the clusters, with their causes.
pub const HISTORY_ANNOTATION: &str = "placewright/history";
/// On a decision object: its clusters, for a backup that drops the status.
pub const CLUSTERS_ANNOTATION: &str = "placewright/clusters";

/// In an entry's `reason`: the cluster's share of the replicas.
pub const REPLICAS_KEY: &str = "replicas";
/// In an entry's `reason`: `true` while the cluster stays only for an overlap.
pub const LEAVING_KEY: &str = "leaving";

/// The taint that empties a cluster gently. Its value is the number of placements a minute.
pub const DRAIN_TAINT: &str = "placewright/drain";
/// The taint on a cluster that the hub has lost touch with.
pub const UNREACHABLE_TAINT: &str = "cluster.open-cluster-management.io/unreachable";
/// The taint on a cluster whose agent reports that its API server is down.
pub const UNAVAILABLE_TAINT: &str = "cluster.open-cluster-management.io/unavailable";
pub const HEALTH_TAINTS: [&str; 2] = [UNREACHABLE_TAINT, UNAVAILABLE_TAINT];
/// The taint that `placewright cordon` sets.
pub const CORDON_TAINT: &str = "placewright/cordon";

/// The type of the condition that says that a cluster's agent has completed its registration.
pub const JOINED_CONDITION: &str = "ManagedClusterJoined";
/// The type of the condition that OCM's hub sets when it has answered a cluster's request to join.
pub const HUB_ACCEPTED_CONDITION: &str = "HubAcceptedManagedCluster";

/// The type of the condition that says whether a placement has the clusters that it asks for.
pub const SATISFIED_CONDITION: &str = "PlacementSatisfied";
/// The type of the condition that points out what is valid in a placement, but probably not meant.
pub const WARNING_CONDITION: &str = "PlacementWarning";
/// The type of the condition that says whether something in a placement is wrong.
pub const MISCONFIGURED_CONDITION: &str = "PlacementMisconfigured";
/// The type of the condition that says why a decision is not what the placement would choose now.
pub const HELD_CONDITION: &str = "PlacementHeld";

/// Beside the record's list of clusters: the shares and values of each, as far as they fit.
pub const REASONS_ANNOTATION: &str = "placewright/reasons";
/// On an Application: the share that it deploys.
pub const REPORT_REPLICAS_ANNOTATION: &str = "placewright/replicas";
