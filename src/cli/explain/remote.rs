//! Asks the controller's debug route, which needs only a right in the placement's namespace.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use api::text::printable;
use engine::Key;
use http::{Method, Uri};
use plan::explain::Explanation;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;

use crate::cli::options::Connection;
use crate::hub::kubeconfig::bearer_token;
use crate::hub::{Client, Failure};

/// The route gives up a little sooner.
const TIME_LIMIT: Duration = Duration::from_secs(35);

#[derive(Clone, clap::Args)]
pub struct Remote {
    /// Ask the controller at this https:// address instead of reading the hub. It is sent --token, or else your
    /// kubeconfig's, and its certificate is checked against --certificate-authority, or else the system's
    #[arg(long, value_name = "URL", value_parser = https)]
    #[arg(conflicts_with_all = ["paths", "kustomizations", "live", "assume_bound", "as_user"])]
    pub server: Option<Uri>,
}

fn https(text: &str) -> Result<Uri> {
    let url: Uri = text.parse()?;
    ensure!(url.scheme_str() == Some("https"), "it must start with https://, as it is sent a token");
    Ok(url)
}

pub fn explain(server: &Uri, connection: &Connection, key: &Key) -> Result<Explanation> {
    let (config, limit) = (config(server, connection)?, connection.time_limit().unwrap_or(TIME_LIMIT));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let reply = runtime.block_on(async {
        let (client, path) = (Client::new(move || Ok(config.clone()))?, format!("/debug/placements/{key}"));
        client.call(Method::GET, &path, None::<&()>, limit).await.map_err(|failure| describe(&failure))
    });
    read(&reply.with_context(|| format!("can't ask {server}"))?)
        .with_context(|| format!("{server} gave no explanation; is it a Placewright controller of this version?"))
}

fn config(server: &Uri, connection: &Connection) -> Result<kube::Config> {
    let mut config = kube::Config::new(server.clone());
    match &connection.token {
        Some(token) => config.auth_info.token = bearer_token(token)?.map(Into::into),
        None => config.auth_info = connection.kubeconfig_alone().config()?.auth_info,
    }
    config.accept_invalid_certs = connection.insecure_skip_tls_verify;
    if let Some(path) = &connection.certificate_authority {
        let unreadable = || format!("can't read certificates from {}", path.display());
        let all = CertificateDer::pem_file_iter(path).with_context(unreadable)?;
        let all: Result<Vec<_>, _> = all.map(|certificate| certificate.map(|it| it.to_vec())).collect();
        config.root_cert = Some(all.with_context(unreadable)?);
    }
    Ok(config)
}

fn describe(failure: &Failure) -> anyhow::Error {
    let body: Value = serde_json::from_str(&failure.message).unwrap_or_default();
    let words = printable(body["error"].as_str().unwrap_or(&failure.message));
    match failure.code() {
        Some(401) => anyhow!("{words}. It takes a bearer token: if your kubeconfig has none, give --token"),
        _ => anyhow!("{words}"),
    }
}

fn read(reply: &str) -> Result<Explanation> {
    let mut value = serde_json::from_str::<Value>(reply)?.get_mut("explanation").map(Value::take).unwrap_or_default();
    make_printable(&mut value);
    let explanation: Explanation = serde_json::from_value(value)?;
    let mut ranks = explanation.clusters.iter().filter_map(|cluster| cluster.rank.as_ref());
    ensure!(ranks.all(|rank| rank.scores.len() == explanation.prioritizers.len()), "some scores are missing");
    Ok(explanation)
}

/// An explanation's text goes to the terminal as it is.
fn make_printable(value: &mut Value) {
    match value {
        Value::String(text) => *text = printable(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(make_printable),
        Value::Object(fields) => {
            fields.values_mut().for_each(make_printable);
            *fields = std::mem::take(fields).into_iter().map(|(key, value)| (printable(&key).into(), value)).collect();
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_server_can_neither_steer_the_terminal_nor_leave_out_scores() {
        let reply = |scores: &[i32]| {
            let cluster = json!({"name": "a", "verdict": "Selected", "published": true, "scores": scores, "total": 0});
            let explanation = json!({
                "namespace": "apps", "name": "\x1b[2J", "clusterSets": [], "funnel": [], "hints": [],
                "prioritizers": [{"name": "Steady", "weight": 1}],
                "clusters": [cluster],
                "published": {"state": "Current", "message": ""},
            });
            read(&json!({"explanation": explanation}).to_string())
        };
        assert_eq!(reply(&[0]).unwrap().name, r"\u{1b}[2J");
        assert_eq!(reply(&[]).unwrap_err().to_string(), "some scores are missing");
        assert!(read("[]").is_err());
    }
}
