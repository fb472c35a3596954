//! The agent's objects in a managed cluster.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api::text::quote;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::objects;
use crate::agent::token::{Token, kubeconfig_in};
use crate::cli::session::Session;

const NAMESPACE: &str = "placewright";
const SECRET: &str = "placewright-hub";
const DEFAULT_IMAGE: &str = concat!("placewright:", env!("CARGO_PKG_VERSION"));

pub struct Agent {
    pub cluster: String,
    pub image: Option<String>,
    pub resources: Vec<String>,
    pub token_lifetime: Duration,
}

/// What a cluster has already.
#[derive(Default)]
pub struct Installed {
    pub token: Option<Token>,
    pub image: Option<String>,
}

impl Installed {
    /// It is an error if that is Helm's, or for another name.
    pub fn find(managed: &Session, cluster: &str) -> Result<Self> {
        let get =
            |path: String| managed.get::<Value>(&path).map(Option::unwrap_or_default).context("can't read the cluster");
        let deployment = get(format!("/apis/apps/v1/namespaces/{NAMESPACE}/deployments/placewright-agent"))?;
        let secret = get(format!("/api/v1/namespaces/{NAMESPACE}/secrets/{SECRET}"))?;
        let token = kubeconfig_in(&secret).as_deref().and_then(Token::of_kubeconfig);
        if let Some(Token { namespace, .. }) = &token {
            ensure!(namespace == cluster, "the cluster of that context has joined as {}", quote(namespace));
        }
        ensure!(
            deployment["metadata"]["labels"]["app.kubernetes.io/managed-by"] != "Helm",
            "Helm manages that cluster's agent: uninstall it, or leave out --cluster-context"
        );
        let image = deployment["spec"]["template"]["spec"]["containers"][0]["image"].as_str().map(Into::into);
        Ok(Self { token, image })
    }
}

impl Agent {
    pub fn install(&self, managed: &Session, kubeconfig: &str) -> Result<()> {
        let mut objects = manifests()?;
        let container = objects.first_mut().and_then(|it| it.pointer_mut("/spec/template/spec/containers/0"));
        let container = container.context("the manifests have no container")?;
        (container["image"], container["args"]) =
            (self.image.as_deref().unwrap_or(DEFAULT_IMAGE).into(), self.args().into());
        let mut secret = secret();
        secret["data"] = json!({"kubeconfig": BASE64_STANDARD.encode(kubeconfig)});
        objects.extend([secret, objects::namespace(NAMESPACE)]);
        objects.reverse();
        objects::apply(managed, &objects)
    }

    fn args(&self) -> Vec<String> {
        let mut args = vec![
            "agent".into(),
            "--hub-kubeconfig=/etc/placewright/hub/kubeconfig".into(),
            format!("--cluster-name={}", self.cluster),
            "--listen=0.0.0.0:8080".into(),
            format!("--renew-token={}s", self.token_lifetime.as_secs()),
            "--report-status".into(),
        ];
        args.extend((!self.resources.is_empty()).then(|| format!("--resource={}", self.resources.join(","))));
        args.push(format!("--hub-secret={NAMESPACE}/{SECRET}"));
        args
    }

    /// The Secret for those who install the chart themselves, with the chart's values beside the kubeconfig.
    pub fn handout(&self, kubeconfig: &str) -> Result<Value> {
        let renew = format!("{}s", self.token_lifetime.as_secs());
        let agent =
            json!({"clusterName": self.cluster, "reportStatus": true, "renewToken": renew, "resource": self.resources});
        let mut values = json!({"agent": agent});
        if let Some(image) = &self.image {
            values["image"] = image_values(image);
        }
        let mut secret = secret();
        secret["stringData"] = json!({"kubeconfig": kubeconfig, "values.yaml": serde_saphyr::to_string(&values)?});
        Ok(secret)
    }
}

/// The namespace stays, since the controller may be there too. Says whether there was an agent.
pub fn uninstall(managed: &Session) -> Result<bool> {
    objects::delete(managed, &[manifests()?, vec![secret()]].concat())
}

/// The Deployment comes first.
fn manifests() -> Result<Vec<Value>> {
    Ok(serde_saphyr::from_multiple(include_str!("agent.yaml"))?)
}

fn secret() -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": SECRET, "namespace": NAMESPACE}})
}

fn image_values(image: &str) -> Value {
    match (image.split_once('@'), image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'))) {
        (Some((repository, digest)), _) => json!({"repository": repository, "digest": digest}),
        (None, Some((repository, tag))) => json!({"repository": repository, "tag": tag}),
        (None, None) => json!({"repository": image, "tag": "latest"}),
    }
}
