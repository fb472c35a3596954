//! Which API server to talk to, and as whom.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, anyhow, bail};
use kube::config::{Config, Kubeconfig};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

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
    /// A client that never retries by itself. Call it inside a tokio runtime.
    pub fn client(&self) -> anyhow::Result<kube::Client> {
        kube::Client::try_from(self.config()?).map_err(|error| anyhow!("can't use the credentials: {error}"))
    }

    /// Reads the files afresh.
    pub fn config(&self) -> anyhow::Result<Config> {
        let mut config = match self.kubeconfig()? {
            Some(kubeconfig) => self.select_context(kubeconfig)?,
            None if self.context.is_some() => {
                bail!("--context needs a kubeconfig: pass --kubeconfig or set KUBECONFIG")
            }
            None if env::var_os("KUBERNETES_SERVICE_HOST").is_none() => {
                bail!("no kubeconfig was found, and this is not a pod: pass --kubeconfig or set KUBECONFIG")
            }
            None => Config::incluster().map_err(|error| anyhow!("can't use the pod's service account: {error}"))?,
        };
        config.default_retry = false;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        let agent = concat!("placewright/", env!("CARGO_PKG_VERSION"));
        config.headers.push((http::header::USER_AGENT, http::HeaderValue::from_static(agent)));
        trim_token(&mut config);
        Ok(config)
    }

    fn kubeconfig(&self) -> anyhow::Result<Option<Kubeconfig>> {
        let in_home = || env::home_dir().map(|home| home.join(".kube/config")).filter(|path| path.exists());
        let read = |path: &PathBuf| {
            let kubeconfig = Kubeconfig::read_from(path).map_err(|error| anyhow!("{}", first_line(&error)));
            kubeconfig.with_context(|| format!("can't use the kubeconfig {}", path.display()))
        };
        if let Some(path) = &self.kubeconfig {
            return read(path).map(Some);
        }
        match Kubeconfig::from_env() {
            Ok(None) => in_home().as_ref().map(read).transpose(),
            found => found.map_err(|error| anyhow!("can't use $KUBECONFIG: {}", first_line(&error))),
        }
    }

    fn select_context(&self, mut kubeconfig: Kubeconfig) -> anyhow::Result<Config> {
        if let Some(wanted) = &self.context {
            let names: Vec<_> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
            if !names.contains(&wanted.as_str()) {
                bail!("the kubeconfig has no context {wanted:?}; it has {names:?}");
            }
            kubeconfig.current_context = Some(wanted.clone());
        }
        Config::try_from(kubeconfig).map_err(|error| anyhow!("can't use the kubeconfig: {error}"))
    }
}

/// A parse error goes on to quote the file, which holds secrets.
fn first_line(error: &impl ToString) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

/// `kubectl` takes a token file that ends in a newline, but kube would put that newline in a header.
fn trim_token(config: &mut Config) {
    let auth = &mut config.auth_info;
    if auth.token.is_none()
        && let Some(text) = auth.token_file.as_ref().and_then(|path| fs::read_to_string(path).ok())
        && text.trim() != text
    {
        auth.token = Some(text.trim().into());
    }
}
