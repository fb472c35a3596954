//! An agent's identity and rights on the hub, and the kubeconfig with which it gets there.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::Api;
use kube::api::DynamicObject;
use serde_json::{Value, json};

use crate::agent::token::Token;
use crate::cli::session::Session;

pub const ACCOUNT: &str = "placewright-agent";
const SCORE_RIGHTS: &str = include_str!("../../../charts/placewright-agent/hub/score-rights.yaml");
const STATUS_RIGHTS: &str = include_str!("../../../charts/placewright-agent/hub/status-rights.yaml");
const TOKEN_RIGHTS: &str = include_str!("../../../charts/placewright-agent/hub/token-rights.yaml");

/// The ServiceAccount comes first.
pub fn rights(cluster: &str, reports_status: bool) -> Result<Vec<DynamicObject>> {
    let manifests =
        Vec::from_iter([SCORE_RIGHTS, TOKEN_RIGHTS].into_iter().chain(reports_status.then_some(STATUS_RIGHTS)));
    Ok(serde_saphyr::from_multiple(&manifests.join("---\n").replace("CLUSTER", cluster))?)
}

pub fn find_account(hub: &Session, cluster: &str) -> Result<Option<ServiceAccount>> {
    Ok(hub.find(&Api::namespaced(hub.apis.clone(), cluster), ACCOUNT)?)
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
