//! `placewright join` and `placewright leave`: a cluster's life on a hub without OCM.

mod agent;
mod arrival;
mod credentials;
mod image;
pub mod join;
pub mod leave;
mod objects;
mod token;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use api::ManagedCluster;

use super::options::{Connection, Kubeconfig};
use super::session::Session;

/// How to reach the cluster itself.
#[derive(Clone, Debug, clap::Args)]
struct Managed {
    /// The kubeconfig's context for the cluster, as an administrator. --context is the hub's
    #[arg(long, value_name = "NAME")]
    cluster_context: Option<String>,

    /// The kubeconfig file for the cluster [default: the same as for the hub]
    #[arg(long, value_name = "FILE")]
    cluster_kubeconfig: Option<PathBuf>,
}

impl Managed {
    fn open(&self, hub: &Connection) -> Result<Option<Session>> {
        if self.cluster_context.is_none() && self.cluster_kubeconfig.is_none() {
            return Ok(None);
        }
        let kubeconfig = self.cluster_kubeconfig.clone().or_else(|| hub.file.kubeconfig.clone());
        Session::open(&Kubeconfig { kubeconfig, context: self.cluster_context.clone() }.into())
            .context("the cluster")
            .map(Some)
    }
}

fn find_cluster(hub: &Session, name: &str) -> Result<Option<ManagedCluster>> {
    hub.get("", name).context("can't read ManagedClusters. Is Placewright installed on the hub?")
}

/// It is an error if another system has registered it.
fn check_is_ours(cluster: &ManagedCluster) -> Result<()> {
    let name = &cluster.metadata.name;
    let is_imported = cluster.metadata.labels.contains_key(api::IMPORTED_LABEL);
    ensure!(!is_imported, "{name} is imported from a ClusterProfile, and comes and goes with that");
    let is_ocm_s = cluster.condition(api::HUB_ACCEPTED_CONDITION).is_some();
    ensure!(!is_ocm_s, "{name} is registered with OCM: use clusteradm");
    Ok(())
}
