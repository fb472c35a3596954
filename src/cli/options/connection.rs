//! Which API server to talk to, and as whom.

use std::path::PathBuf;

use crate::hub::{Client, kubeconfig};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Connection {
    /// The kubeconfig file [default: $KUBECONFIG, else ~/.kube/config, else the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context to use [default: its current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
}

impl Connection {
    /// Call it inside a tokio runtime.
    pub fn client(&self) -> anyhow::Result<Client> {
        let connection = self.clone();
        Client::new(move || connection.config())
    }

    /// Reads the files afresh.
    pub fn config(&self) -> anyhow::Result<kube::Config> {
        kubeconfig::load(self.kubeconfig.as_deref(), self.context.as_deref())
    }
}
