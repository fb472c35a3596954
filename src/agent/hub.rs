//! The agent's two writes. Each request names its object, so that RBAC can confine an agent to its own.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::{Api, Client};
use serde_json::{Map, Value, json};

use super::ledger::Size;
use crate::api::{Amount, GROUP, Kind, ScoreItem, time};

/// The name that OCM's resource-usage add-on uses, so that placements written for it work.
const SCORE_NAME: &str = "resource-usage-score";
const FIELD_MANAGER: &str = "placewright-agent";

/// A connection to the hub that reads its credentials afresh after any failure, so they can be rotated under it.
#[derive(Clone)]
pub struct Hub {
    cluster: String,
    connect: Rc<dyn Fn() -> anyhow::Result<Client>>,
    client: Option<Client>,
}

impl Hub {
    /// Fails if the credentials can't be read. Whether the hub answers is left to the first write.
    pub fn new(cluster: String, connect: impl Fn() -> anyhow::Result<Client> + 'static) -> anyhow::Result<Self> {
        Ok(Self { cluster, client: Some(connect()?), connect: Rc::new(connect) })
    }

    pub async fn write_scores(&mut self, scores: &[ScoreItem], valid_for: Duration) -> anyhow::Result<()> {
        let client = self.take_client()?;
        let kind = Kind::AddOnPlacementScore;
        let api = Api::<DynamicObject>::namespaced_with(client.clone(), &self.cluster, &resource(kind));
        // The time is cut to whole seconds, which must not shorten it.
        let valid_until = time::format(Timestamp::now().checked_add(valid_for + Duration::from_millis(999))?);
        let status = Patch::Merge(json!({"status": {"scores": scores, "validUntil": valid_until}}));
        match api.patch_status(SCORE_NAME, &merging(), &status).await {
            Err(kube::Error::Api(error)) if error.code == 404 => {
                // A POST has no name for RBAC to check. An apply does.
                let metadata = json!({"name": SCORE_NAME});
                let empty =
                    Patch::Apply(json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": metadata}));
                api.patch(SCORE_NAME, &PatchParams::apply(FIELD_MANAGER), &empty).await.with_context(|| {
                    format!("creating {SCORE_NAME}, which needs the namespace {} and the CRD {kind}", self.cluster)
                })?;
                api.patch_status(SCORE_NAME, &merging(), &status).await?
            }
            result => result?,
        };
        self.client = Some(client);
        Ok(())
    }

    /// Brings the ManagedCluster's status into line, without a write if it already is.
    pub async fn write_status(&mut self, size: &Size, version: &str) -> anyhow::Result<()> {
        let client = self.take_client()?;
        let api = Api::<DynamicObject>::all_with(client.clone(), &resource(Kind::ManagedCluster));
        let cluster = api.get_status(&self.cluster).await?;
        let patch = status_patch(cluster.data.get("status").unwrap_or(&Value::Null), size, version);
        if !patch.is_empty() {
            api.patch_status(&self.cluster, &merging(), &Patch::Merge(json!({"status": patch}))).await?;
        }
        self.client = Some(client);
        Ok(())
    }

    /// The caller puts the client back only if it succeeds, so a write that fails or is abandoned drops it.
    fn take_client(&mut self) -> anyhow::Result<Client> {
        self.client.take().map_or_else(|| (self.connect)(), Ok)
    }
}

fn resource(kind: Kind) -> ApiResource {
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(GROUP, kind.version(), kind.name()), kind.plural())
}

fn merging() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() }
}

/// A merge patch of the three fields that the agent owns. It removes resources that no node has any more.
fn status_patch(status: &Value, size: &Size, version: &str) -> Map<String, Value> {
    let texts = |amounts: &BTreeMap<Box<str>, Amount>| -> Map<String, Value> {
        amounts.iter().map(|(name, amount)| (name.to_string(), amount.to_string().into())).collect()
    };
    let fields = [
        ("allocatable", texts(&size.allocatable)),
        ("capacity", texts(&size.capacity)),
        ("version", Map::from_iter([("kubernetes".into(), version.into())])),
    ];
    let changed = |(field, mut wanted): (&str, Map<String, Value>)| {
        let found = status.get(field).and_then(Value::as_object).cloned().unwrap_or_default();
        (found != wanted).then(|| {
            found.into_iter().for_each(|(name, _)| _ = wanted.entry(name).or_insert(Value::Null));
            (field.to_owned(), wanted.into())
        })
    };
    fields.into_iter().filter_map(changed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_patch_holds_only_what_differs() {
        let cpus = |cpus: &str| BTreeMap::from([("cpu".into(), cpus.parse().unwrap())]);
        let size = Size { capacity: cpus("8"), allocatable: cpus("7.5") };
        let patch = |status: &Value| Value::from(status_patch(status, &size, "v1.34.3"));

        let mut status =
            json!({"capacity": {"cpu": "8"}, "allocatable": {"cpu": "7500m"}, "version": {"kubernetes": "v1.34.3"}});
        assert_eq!(patch(&Value::Null), status);
        status["clusterClaims"] = json!([{"name": "region", "value": "north"}]);
        assert_eq!(patch(&status), json!({}));
        status["capacity"]["nvidia.com/gpu"] = json!("2");
        assert_eq!(patch(&status), json!({"capacity": {"cpu": "8", "nvidia.com/gpu": null}}));
    }
}
