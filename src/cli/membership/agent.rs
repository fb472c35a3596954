//! The agent's objects in a managed cluster.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api::parse_duration;
use api::text::quote;
use http::Uri;
use k8s_openapi::ByteString;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Container, Namespace, Secret};
use kube::api::DynamicObject;
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::{image, objects};
use crate::agent::token::{Token, kubeconfig_in};
use crate::cli::session::Session;

const MANIFESTS: &str = include_str!("../../../charts/placewright-agent/files/agent.yaml");
const DEFAULT_VALUES: &str = include_str!("../../../charts/placewright-agent/values.yaml");
const NAMESPACE: &str = "placewright";
const NAME: &str = "placewright-agent";
const SECRET: &str = "placewright-hub";
/// On the Secret. It tells an address that the user chose, which is kept, from one that only followed the hub's context.
const HUB_SERVER_ANNOTATION: &str = "placewright/hub-server";

pub struct Agent {
    pub cluster: String,
    pub image: Option<String>,
    pub resources: Vec<String>,
    pub token_lifetime: Duration,
    pub hub_server: Option<Uri>,
    pub reports_status: bool,
}

/// What a cluster has already.
#[derive(Default)]
pub struct Installed {
    pub token: Option<Token>,
    pub image: Option<String>,
    pub resources: Vec<String>,
    pub token_lifetime: Option<Duration>,
    pub hub_server: Option<Uri>,
}

impl Installed {
    /// It is an error if that is Helm's, or for another name.
    pub fn find(managed: &Session, cluster: &str) -> Result<Self> {
        let deployment = managed.find(&Api::<Deployment>::namespaced(managed.apis.clone(), NAMESPACE), NAME);
        let deployment = deployment.context("can't read the cluster")?.unwrap_or_default();
        let secret = managed.find(&Api::namespaced(managed.apis.clone(), NAMESPACE), SECRET);
        let secret = secret.context("can't read the cluster")?.unwrap_or_default();
        let token = kubeconfig_in(&secret).as_deref().and_then(Token::of_kubeconfig);
        if let Some(Token { namespace, .. }) = &token {
            ensure!(namespace == cluster, "the cluster of that context has joined as {}", quote(namespace));
        }
        ensure!(
            deployment.labels().get("app.kubernetes.io/managed-by").is_none_or(|manager| manager != "Helm"),
            "Helm manages the agent of {cluster}: uninstall it, or leave out --cluster-context"
        );
        let container = deployment.spec.and_then(|spec| spec.template.spec?.containers.into_iter().next());
        let Container { image, args, .. } = container.unwrap_or_default();
        let values_of = |flag: &'static str| args.iter().flatten().filter_map(move |arg| arg.strip_prefix(flag));
        Ok(Self {
            token,
            image,
            resources: values_of("--resource=").flat_map(|list| list.split(',')).map(String::from).collect(),
            token_lifetime: values_of("--renew-token=").find_map(|text| parse_duration(text).ok()),
            hub_server: secret.annotations().get(HUB_SERVER_ANNOTATION).and_then(|url| url.parse().ok()),
        })
    }
}

impl Agent {
    pub fn image(&self) -> String {
        self.image.clone().unwrap_or_else(image::default)
    }

    pub fn install(&self, managed: &Session, kubeconfig: &str) -> Result<()> {
        let (mut objects, defaults) = (manifests()?, serde_saphyr::from_str::<Value>(DEFAULT_VALUES)?);
        let pod = &mut objects.first_mut().context("the manifests are empty")?.data["spec"]["template"]["spec"];
        pod["securityContext"] = defaults["podSecurityContext"].clone();
        let pull_policy =
            if image::is_unpublished(&self.image()) { &json!("Never") } else { &defaults["image"]["pullPolicy"] };
        let container = json!({
            "image": self.image(),
            "imagePullPolicy": pull_policy,
            "args": self.args(),
            "resources": defaults["resources"],
            "securityContext": defaults["securityContext"],
        });
        json_patch::merge(&mut pod["containers"][0], &container);
        let mut secret = secret().data(json!({"data": {"kubeconfig": ByteString(kubeconfig.into())}}));
        secret.metadata.annotations =
            self.hub_server.as_ref().map(|url| [(HUB_SERVER_ANNOTATION.into(), url.to_string())].into());
        objects.extend([secret, objects::named::<Namespace>(NAMESPACE)]);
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
        ];
        args.extend(self.reports_status.then(|| "--report-status".into()));
        args.extend((!self.resources.is_empty()).then(|| format!("--resource={}", self.resources.join(","))));
        args.push(format!("--hub-secret={NAMESPACE}/{SECRET}"));
        args
    }

    /// The Secret for those who install the chart themselves, with the chart's values beside the kubeconfig.
    pub fn handout(&self, kubeconfig: &str) -> Result<Value> {
        let renew = format!("{}s", self.token_lifetime.as_secs());
        let agent = json!({"clusterName": self.cluster, "reportStatus": self.reports_status, "renewToken": renew});
        let mut values = json!({"agent": agent});
        // What wasn't given is left out, so that Helm can reuse the values that it has.
        if !self.resources.is_empty() {
            values["agent"]["resource"] = json!(self.resources);
        }
        if let Some(image) = &self.image {
            values["image"] = image::values(image);
        }
        let mut secret = json!(secret());
        secret["stringData"] = json!({"kubeconfig": kubeconfig, "values.yaml": serde_saphyr::to_string(&values)?});
        Ok(secret)
    }
}

/// The namespace stays, since the controller may be there too. Says whether there was an agent.
pub fn uninstall(managed: &Session) -> Result<bool> {
    objects::delete(managed, &[manifests()?, vec![secret()]].concat())
}

/// The Deployment comes first.
fn manifests() -> Result<Vec<DynamicObject>> {
    let named = MANIFESTS.replace("AGENT", NAME).replace("CHART", NAME).replace("RELEASE", NAME);
    Ok(serde_saphyr::from_multiple(&named.replace("NAMESPACE", NAMESPACE).replace("SECRET", SECRET))?)
}

fn secret() -> DynamicObject {
    objects::named::<Secret>(SECRET).within(NAMESPACE)
}
