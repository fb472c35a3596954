//! An agent's identity and rights on the hub, and the kubeconfig with which it gets there.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::Api;
use kube::api::{DynamicObject, PostParams};
use serde_json::{Value, json};

use crate::agent::token::Token;
use crate::cli::session::Session;

const ACCOUNT: &str = "placewright-agent";
const RIGHTS: [&str; 3] = [
    include_str!("../../../charts/placewright-agent/hub/score-rights.yaml"),
    include_str!("../../../charts/placewright-agent/hub/status-rights.yaml"),
    include_str!("../../../charts/placewright-agent/hub/token-rights.yaml"),
];

/// The ServiceAccount comes first.
pub fn rights(cluster: &str) -> Result<Vec<DynamicObject>> {
    Ok(serde_saphyr::from_multiple(&RIGHTS.join("---\n").replace("CLUSTER", cluster))?)
}

pub fn issue(hub: &Session, cluster: &str, lifetime: Duration) -> Result<Token> {
    hub.runtime.block_on(Token::request(&hub.client, cluster, ACCOUNT, lifetime)).context("can't get a token")
}

/// Whether the hub takes the token, and will for more than a moment.
pub fn is_valid(hub: &Session, token: &Token) -> Result<bool> {
    let spec = TokenReviewSpec { token: Some(token.text.clone()), audiences: None };
    let review = TokenReview { spec, ..TokenReview::default() };
    let review = hub.wait(Api::all(hub.apis.clone()).create(&PostParams::default(), &review));
    let status = review.context("can't check the token that the cluster has")?.status.unwrap_or_default();
    // The hub remembers for some seconds that a token was good, also if its ServiceAccount is gone.
    let account = hub.find(&Api::<ServiceAccount>::namespaced(hub.apis.clone(), &token.namespace), ACCOUNT)?;
    let is_same_account = account.zip(status.user).is_some_and(|(account, user)| account.metadata.uid == user.uid);
    Ok(status.authenticated == Some(true) && is_same_account)
}

/// A kubeconfig's entry for the hub. It has no proxy, since ours may not be the cluster's.
pub fn address(ours: &kube::Config, server: Option<&Uri>) -> Result<Value> {
    let url = server.unwrap_or(&ours.cluster_url);
    ensure!(url.scheme_str() == Some("https"), "the hub's address must be an https:// URL: pass --hub-server");
    ensure!(
        !ours.accept_invalid_certs,
        "the agent must be able to verify the hub: give its context a certificate-authority, and not \
         insecure-skip-tls-verify"
    );
    let mut entry = json!({"server": url.to_string().trim_end_matches('/')});
    if let Some(roots) = &ours.root_cert {
        entry["certificate-authority-data"] =
            BASE64_STANDARD.encode(String::from_iter(roots.iter().map(|it| pem(it)))).into();
    }
    if let Some(name) = ours.tls_server_name.as_deref().filter(|_| server.is_none()) {
        entry["tls-server-name"] = name.into();
    }
    Ok(entry)
}

fn pem(certificate: &[u8]) -> String {
    let lines: String = certificate.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}

pub fn kubeconfig(address: &Value, token: &Token) -> String {
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "hub",
        "contexts": [{"name": "hub", "context": {"cluster": "hub", "user": "agent"}}],
        "clusters": [{"name": "hub", "cluster": address}],
        "users": [{"name": "agent", "user": {"token": token.text}}],
    });
    format!("{config:#}\n")
}
