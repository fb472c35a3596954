//! The flags of the controller's side jobs.

use super::feature_gates::FeatureGates;
use crate::controller::SideJobs;
use crate::settings::dns_name;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Other systems")]
pub struct OtherSystems {
    /// Taint any cluster whose agent falls silent, and not only those with the label placewright/monitored
    #[arg(long)]
    monitor_clusters: bool,

    /// Keep a ManagedCluster for each of SIG-Multicluster's ClusterProfiles in this namespace
    #[arg(long, value_name = "NAMESPACE", value_parser = dns_name)]
    cluster_profiles: Option<String>,

    /// After each update, have Argo CD refresh the ApplicationSets that use the placement
    #[arg(long)]
    refresh_argocd: bool,
}

impl OtherSystems {
    pub fn jobs(&self, gates: &FeatureGates) -> SideJobs {
        let Self { monitor_clusters, cluster_profiles, refresh_argocd } = self.clone();
        let sig_placement_decision = gates.sig_placement_decision();
        SideJobs { sig_placement_decision, cluster_profiles, refresh_argocd, monitor_clusters }
    }
}
