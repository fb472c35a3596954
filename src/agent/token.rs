//! Replaces the agent's token for the hub before it expires, where the next start will find it.

use std::convert::Infallible;
use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api::Key;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use k8s_openapi::ByteString;
use k8s_openapi::api::authentication::v1::{TokenRequest, TokenRequestSpec};
use k8s_openapi::api::core::v1::{Secret, ServiceAccount};
use kube::Api;
use kube::api::{Patch, PatchParams, PostParams};
use kube::config::Kubeconfig;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::hub::{Backoff, Client, Complaints, Failure};

const BACKOFF: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));
const REQUEST_LIMIT: Duration = Duration::from_secs(15);
/// Someone else may replace the token meanwhile with one that lasts ten minutes, and the clock may jump.
const LONGEST_SLEEP: Duration = Duration::from_mins(5);

/// Where the kubeconfig for the hub is kept.
pub enum Store {
    File(PathBuf),
    /// A Secret in the managed cluster, whose key `kubeconfig` the kubelet mounts.
    Secret(Key),
}

pub struct Renewal {
    pub store: Store,
    /// How long each new token is to last.
    pub lifetime: Duration,
}

/// A ServiceAccount's token, and what it says of itself. Nothing here checks its signature.
pub struct Token {
    pub text: String,
    pub namespace: String,
    /// None if it doesn't expire.
    pub lifetime: Option<Duration>,
    account: String,
    /// None in a token that doesn't expire, which has other claims.
    account_uid: Option<String>,
    expires: Option<i64>,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    iat: Option<i64>,
    exp: Option<i64>,
    #[serde(default, rename = "kubernetes.io")]
    kubernetes: Value,
}

impl Token {
    pub fn of_kubeconfig(kubeconfig: &str) -> Option<Self> {
        let users = Kubeconfig::from_yaml(kubeconfig).ok()?.auth_infos;
        let [user] = users.as_slice() else { return None };
        Self::parse(user.auth_info.as_ref()?.token.as_ref()?.expose_secret())
    }

    pub fn parse(text: &str) -> Option<Self> {
        let Claims { sub, iat, exp, kubernetes } =
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(text.split('.').nth(1)?).ok()?).ok()?;
        let (namespace, account) = sub.strip_prefix("system:serviceaccount:")?.split_once(':')?;
        Some(Self {
            text: text.trim().into(),
            namespace: namespace.into(),
            lifetime: exp.map(|expires| time_between(iat.unwrap_or(0), expires)),
            account: account.into(),
            account_uid: kubernetes["serviceaccount"]["uid"].as_str().map(String::from),
            expires: exp,
        })
    }

    /// A new one for this ServiceAccount. A hub may give it less time than is asked for.
    pub async fn request(hub: &Client, namespace: &str, account: &str, lifetime: Duration) -> Result<Self> {
        let accounts = Api::<ServiceAccount>::namespaced(hub.for_apis(|| REQUEST_LIMIT), namespace);
        let spec = TokenRequestSpec { expiration_seconds: lifetime.as_secs().try_into().ok(), ..Default::default() };
        let request = TokenRequest { spec, ..TokenRequest::default() };
        let reply =
            accounts.create_token_request(account, &PostParams::default(), &request).await.map_err(Failure::from)?;
        reply.status.and_then(|status| Self::parse(&status.token)).context("the hub's answer has no token")
    }

    fn time_left(&self) -> Option<Duration> {
        Some(time_between(Timestamp::now().as_second(), self.expires?))
    }
}

fn time_between(from: i64, to: i64) -> Duration {
    Duration::from_secs(to.saturating_sub(from).try_into().unwrap_or(0))
}

impl Renewal {
    pub async fn keep(&self, hub: &Client, managed: &Client) -> Infallible {
        let (mut backoff, mut complaints, mut newest) = (BACKOFF, Complaints::default(), None);
        loop {
            match self.renew_if_due(hub, managed, &mut newest).await {
                Ok(wait) => {
                    backoff.reset();
                    sleep(wait.clamp(Duration::from_secs(60), LONGEST_SLEEP)).await;
                }
                Err(error) => {
                    complaints.warn(&format!("cannot renew the token for the hub: {error:#}; will try again"));
                    sleep(backoff.fail(Duration::ZERO, &mut crate::random::rng())).await;
                }
            }
        }
    }

    /// That is when a third of the time that the hub grants has passed. Gives the time until the next look.
    /// `newest` is the last token that this process saved.
    async fn renew_if_due(&self, hub: &Client, managed: &Client, newest: &mut Option<Token>) -> Result<Duration> {
        let (kubeconfig, version) = self.store.load(managed).await?;
        let old = Token::of_kubeconfig(&kubeconfig).filter(|token| kubeconfig.contains(&token.text));
        let old = old.context("the kubeconfig must have one user, with a ServiceAccount's token")?;
        let Some(time_left) = old.time_left() else { return Ok(LONGEST_SLEEP) };
        // Only a token that we asked for shows how much time this hub grants.
        let granted = newest.as_ref().filter(|newest| newest.text == old.text).and_then(|newest| newest.lifetime);
        if let Some(wait) = time_left.checked_sub(granted.unwrap_or(self.lifetime) / 3 * 2) {
            return Ok(wait);
        }
        let new = Token::request(hub, &old.namespace, &old.account, self.lifetime).await?;
        // After `join` has pointed the Secret at a new hub, the client talks to the old one until the kubelet follows.
        ensure!(new.account_uid == old.account_uid, "the saved kubeconfig is not yet the one in use");
        self.store.save(managed, &kubeconfig.replace(&old.text, &new.text), version).await?;
        let granted = newest.insert(new).lifetime.unwrap_or(self.lifetime);
        tracing::info!(seconds = granted.as_secs(), "renewed the token for the hub");
        Ok(granted / 3)
    }
}

/// The value of a Secret's key `kubeconfig`.
pub fn kubeconfig_in(secret: &Secret) -> Option<String> {
    String::from_utf8(secret.data.as_ref()?.get("kubeconfig")?.0.clone()).ok()
}

impl Store {
    /// The kubeconfig and its version. A file's version is its text.
    async fn load(&self, managed: &Client) -> Result<(String, Option<String>)> {
        match self {
            Self::File(path) => {
                let kubeconfig = fs::read_to_string(path).context("reading --hub-kubeconfig")?;
                Ok((kubeconfig.clone(), Some(kubeconfig)))
            }
            Self::Secret(Key { namespace, name }) => {
                let secrets = Api::namespaced(managed.for_apis(|| REQUEST_LIMIT), namespace);
                let secret = secrets.get(name).await.map_err(Failure::from).context("reading --hub-secret")?;
                let kubeconfig = kubeconfig_in(&secret).context("--hub-secret has no key `kubeconfig`")?;
                Ok((kubeconfig, secret.metadata.resource_version))
            }
        }
    }

    /// It fails if someone else has written another version meanwhile.
    async fn save(&self, managed: &Client, kubeconfig: &str, version: Option<String>) -> Result<()> {
        match self {
            Self::File(path) => {
                ensure!(fs::read_to_string(path).ok() == version, "--hub-kubeconfig has changed");
                replace_file(path, kubeconfig).context("writing --hub-kubeconfig")
            }
            Self::Secret(Key { namespace, name }) => {
                let secrets = Api::<Secret>::namespaced(managed.for_apis(|| REQUEST_LIMIT), namespace);
                let data = json!({"kubeconfig": ByteString(kubeconfig.into())});
                let patch = Patch::Merge(json!({"metadata": {"resourceVersion": version}, "data": data}));
                let answer = secrets.patch(name, &PatchParams::default(), &patch).await;
                answer.map(drop).map_err(Failure::from).context("writing --hub-secret")
            }
        }
    }
}

/// A crash leaves the old file or the new one.
fn replace_file(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize()?;
    let draft = path.with_added_extension("new");
    let mut file = fs::OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    fs::rename(draft, path)
}
