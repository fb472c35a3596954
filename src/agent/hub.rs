//! The agent's writes. Each request names its object, so that RBAC can confine an agent to its own.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Context;
use api::{Amount, CLUSTER_LEASE, Kind, ManagedCluster, ScoreItem, time};
use http::Method;
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::Api;
use kube::api::{DynamicObject, ObjectMeta, Patch, PatchParams};
use serde_json::{Map, Value, json};

use super::ledger::Size;
use crate::hub::{Client, Failure, convert, dynamic_api, resource_of};

/// The name that OCM's resource-usage add-on uses, so that placements written for it work.
pub const SCORE_NAME: &str = "resource-usage-score";
const FIELD_MANAGER: &str = "placewright-agent";
const REQUEST_LIMIT: Duration = Duration::from_secs(12);

pub struct Hub {
    pub cluster: String,
    pub client: Client,
}

impl Hub {
    pub async fn write_scores(&self, scores: &[ScoreItem], valid_for: Duration) -> anyhow::Result<()> {
        let kind = Kind::AddOnPlacementScore;
        let (api, params) = (self.api(kind, &self.cluster), as_agent());
        // The time is cut to whole seconds, which must not shorten it.
        let valid_until = time::format(Timestamp::now().checked_add(valid_for + Duration::from_millis(999))?);
        let status = Patch::Merge(json!({"status": {"scores": scores, "validUntil": valid_until}}));
        let patch_status = || self.send(api.patch_status(SCORE_NAME, &params, &status));
        match patch_status().await {
            Err(failure) if failure.code() == Some(404) => {
                // A POST has no name for RBAC to check. An apply does.
                let empty = Patch::Apply(DynamicObject::new(SCORE_NAME, &resource_of(kind)));
                self.send(api.patch(SCORE_NAME, &params, &empty)).await.with_context(|| {
                    format!("creating {SCORE_NAME}, which needs the namespace {} and the CRD {kind}", self.cluster)
                })?;
                patch_status().await?
            }
            result => result?,
        };
        Ok(())
    }

    /// Brings the ManagedCluster's status into line, without a write if it already is.
    pub async fn write_status(&self, size: &Size, version: &str) -> anyhow::Result<()> {
        let patch = status_patch(&self.read_cluster().await?.data["status"], size, version);
        if !patch.is_empty() {
            let patch = Patch::Merge(json!({"status": patch}));
            self.send(self.api(Kind::ManagedCluster, "").patch_status(&self.cluster, &as_agent(), &patch)).await?;
        }
        Ok(())
    }

    /// The status subresource has the whole object, and is all that the agent may read.
    async fn read_cluster(&self) -> Result<DynamicObject, Failure> {
        self.send(self.api(Kind::ManagedCluster, "").get_status(&self.cluster)).await
    }

    pub async fn lease_period(&self) -> anyhow::Result<Duration> {
        Ok(convert::<ManagedCluster>(self.read_cluster().await?)?.lease_period())
    }

    /// Says whether the Lease exists.
    pub async fn renew_lease(&self, period: Duration) -> anyhow::Result<bool> {
        match self.send(self.leases().patch(CLUSTER_LEASE, &as_agent(), &Patch::Merge(lease(period)))).await {
            Err(failure) if failure.code() == Some(404) => Ok(false),
            answer => Ok(answer.map(|_| true)?),
        }
    }

    pub async fn create_lease(&self, period: Duration) -> anyhow::Result<()> {
        self.send(self.leases().patch(CLUSTER_LEASE, &as_agent().force(), &Patch::Apply(lease(period)))).await?;
        Ok(())
    }

    fn api(&self, kind: Kind, namespace: &str) -> Api<DynamicObject> {
        dynamic_api(&self.client.for_apis(|| REQUEST_LIMIT), &resource_of(kind), namespace)
    }

    fn leases(&self) -> Api<Lease> {
        Api::namespaced(self.client.for_apis(|| REQUEST_LIMIT), &self.cluster)
    }

    /// Reads the kubeconfig again after any failure: new credentials may have the right that the old ones lack.
    async fn send<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
        request.await.map_err(Failure::from).inspect_err(|_| self.client.reconnect())
    }
}

pub async fn server_version(client: &Client) -> anyhow::Result<String> {
    let info = client.for_apis(|| REQUEST_LIMIT).apiserver_version().await.map_err(Failure::from)?;
    Some(info.git_version).filter(|version| !version.is_empty()).context("the answer has no gitVersion")
}

/// Unlike `/version`, this fails when the API server has lost its etcd.
pub async fn check_liveness(client: &Client) -> Result<(), Failure> {
    client.call(Method::GET, "/livez", None::<&()>, REQUEST_LIMIT).await.map(drop)
}

fn lease(period: Duration) -> Lease {
    let (renew_time, lease_duration_seconds) = (Some(MicroTime(Timestamp::now())), period.as_secs().try_into().ok());
    Lease {
        metadata: ObjectMeta { name: Some(CLUSTER_LEASE.into()), ..ObjectMeta::default() },
        spec: Some(LeaseSpec { renew_time, lease_duration_seconds, ..LeaseSpec::default() }),
    }
}

fn as_agent() -> PatchParams {
    PatchParams::apply(FIELD_MANAGER)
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
