//! Which API server to talk to, and as whom.

use std::path::PathBuf;
use std::time::Duration;

use api::parse_duration;

use crate::hub::Client;
use crate::hub::kubeconfig::{self, Overrides};

const OVERRIDES: &str = "Overriding the kubeconfig";

/// All that the controller and the agent take, since anyone on a node can read a pod's command line.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
pub struct Kubeconfig {
    /// The kubeconfig file [default: $KUBECONFIG, else ~/.kube/config, else the pod's service account]
    #[arg(long, value_name = "FILE", help_heading = "Connection")]
    pub kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context to use [default: its current one]
    #[arg(long, value_name = "NAME", help_heading = "Connection")]
    pub context: Option<String>,
}

impl Kubeconfig {
    /// Call it inside a tokio runtime.
    pub fn client(&self) -> anyhow::Result<Client> {
        Connection::from(self.clone()).client()
    }

    /// Reads the files afresh.
    pub fn config(&self) -> anyhow::Result<kube::Config> {
        Connection::from(self.clone()).config()
    }
}

/// kubectl's flags, except `--cluster` and `--server`, which mean a managed cluster and the controller here.
#[derive(Clone, Default, PartialEq, clap::Args)]
pub struct Connection {
    #[command(flatten)]
    pub file: Kubeconfig,

    /// The kubeconfig's user to be, in place of the context's
    #[arg(long, value_name = "NAME", help_heading = OVERRIDES)]
    user: Option<String>,

    /// A bearer token for the hub, in place of all the user's credentials
    #[arg(long, value_name = "TOKEN", help_heading = OVERRIDES)]
    pub token: Option<String>,

    /// The user to impersonate
    #[arg(long = "as", value_name = "USER", help_heading = OVERRIDES)]
    pub as_user: Option<String>,

    /// A group to impersonate; repeat it for more
    #[arg(long, value_name = "GROUP", requires = "as_user", help_heading = OVERRIDES)]
    as_group: Vec<String>,

    /// The certificates to trust
    #[arg(long, value_name = "FILE", help_heading = OVERRIDES)]
    pub certificate_authority: Option<PathBuf>,

    /// Trust any certificate
    #[arg(long, conflicts_with = "certificate_authority", help_heading = OVERRIDES)]
    pub insecure_skip_tls_verify: bool,

    /// How long to wait for each answer. A bare number is seconds, and 0 leaves the default [default: about 30s]
    #[arg(long, value_name = "DURATION", value_parser = seconds_or_duration, help_heading = OVERRIDES)]
    request_timeout: Option<Duration>,
}

fn seconds_or_duration(text: &str) -> anyhow::Result<Duration> {
    Ok(text.parse().map(Duration::from_secs).or_else(|_| parse_duration(text))?)
}

impl From<Kubeconfig> for Connection {
    fn from(file: Kubeconfig) -> Self {
        Self { file, ..Self::default() }
    }
}

impl Connection {
    pub fn has_flags(&self) -> bool {
        *self != Self::default()
    }

    /// Without the flags that, with `--server`, are about the controller and not the hub.
    pub fn kubeconfig_alone(&self) -> Self {
        Self { file: self.file.clone(), user: self.user.clone(), ..Self::default() }
    }

    pub fn time_limit(&self) -> Option<Duration> {
        self.request_timeout.filter(|limit| !limit.is_zero())
    }

    /// Call it inside a tokio runtime.
    pub fn client(&self) -> anyhow::Result<Client> {
        let connection = self.clone();
        Ok(Client::new(move || connection.config())?.with_time_limit(self.time_limit()))
    }

    /// Reads the files afresh.
    pub fn config(&self) -> anyhow::Result<kube::Config> {
        let overrides = Overrides {
            context: self.file.context.as_deref(),
            user: self.user.as_deref(),
            token: self.token.as_deref(),
            impersonate: self.as_user.as_deref().map(|user| (user, &self.as_group[..])),
            certificate_authority: self.certificate_authority.as_deref(),
            insecure: self.insecure_skip_tls_verify,
        };
        kubeconfig::load(self.file.kubeconfig.as_deref(), &overrides)
    }
}
