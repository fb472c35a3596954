//! The few fields of Nodes and Pods that the agent reads. Decoding skips the rest without building it.

use std::collections::BTreeMap;

use api::{Amount, Quantity};
use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Option<BTreeMap<Box<str>, Quantity>>")]
pub struct Resources(Box<[(Box<str>, Amount)]>);

impl Resources {
    pub fn get(&self, resource: &str) -> Option<Amount> {
        self.iter().find(|(name, _)| *name == resource).map(|(_, amount)| amount)
    }

    /// The amount, or zero if the resource is not listed.
    pub fn of(&self, resource: &str) -> Amount {
        self.get(resource).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Amount)> {
        self.0.iter().map(|(name, amount)| (&**name, *amount))
    }
}

impl From<Option<BTreeMap<Box<str>, Quantity>>> for Resources {
    /// The API server takes no malformed or negative amount, and one must not fail a whole list, so it counts as
    /// zero. Amounts stop at the largest `int64`, as in kube-scheduler, so that no sum over a cluster can saturate.
    fn from(quantities: Option<BTreeMap<Box<str>, Quantity>>) -> Self {
        const LARGEST: Amount = Amount::from_nanos(i64::MAX as i128 * 1_000_000_000);
        let amount = |quantity: Quantity| quantity.amount().unwrap_or_default().clamp(Amount::ZERO, LARGEST);
        Self(quantities.into_iter().flatten().map(|(name, quantity)| (name, amount(quantity))).collect())
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub resource_version: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    pub reason: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub metadata: Metadata,
    pub spec: NodeSpec,
    pub status: NodeStatus,
}

impl Node {
    pub fn is_ready(&self) -> bool {
        self.status.conditions.iter().any(|condition| condition.kind == "Ready" && condition.status == "True")
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    pub unschedulable: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NodeStatus {
    pub allocatable: Resources,
    pub capacity: Resources,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Metadata,
    pub spec: PodSpec,
    pub status: PodStatus,
}

impl Pod {
    /// Whether it takes up room. A pod that is being deleted does, until it has finished or gone.
    pub fn occupies_a_node(&self) -> bool {
        !self.spec.node_name.is_empty() && !matches!(&*self.status.phase, "Succeeded" | "Failed")
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: String,
    pub containers: Vec<Container>,
    pub init_containers: Vec<Container>,
    pub overhead: Resources,
    pub resources: Requirements,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: String,
    pub resources: Requirements,
    pub restart_policy: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub requests: Resources,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodStatus {
    pub phase: String,
    pub conditions: Vec<Condition>,
    pub container_statuses: Vec<ContainerStatus>,
    pub init_container_statuses: Vec<ContainerStatus>,
    pub allocated_resources: Resources,
    pub resources: Requirements,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStatus {
    pub name: String,
    pub allocated_resources: Resources,
    pub resources: Requirements,
}
