//! Credential plugins. kube would run one three times for each client, and some ask for a password every time.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;

use super::kubeconfig::bearer_token;

#[derive(Deserialize)]
struct ExecCredential {
    status: Credentials,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Credentials {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

/// Replaces the user's plugin, if there is one, with the credentials that it prints, and says how long they last.
pub fn resolve(user: &mut AuthInfo) -> Result<Option<Duration>> {
    let Some(plugin) = user.exec.take() else { return Ok(None) };
    let program = plugin.command.clone().unwrap_or_default();
    let printed = run(&program, plugin).with_context(|| format!("can't use the credential plugin {program:?}"))?;
    let encode = |pem: String| (!pem.is_empty()).then(|| BASE64_STANDARD.encode(pem));
    user.token = bearer_token(&printed.token.unwrap_or_default())?.map(Into::into);
    user.client_certificate_data = printed.client_certificate_data.and_then(encode);
    user.client_key_data = printed.client_key_data.and_then(encode).map(Into::into);
    Ok(printed.expiration_timestamp.map(|end| end.duration_since(Timestamp::now()).try_into().unwrap_or_default()))
}

fn run(program: &str, plugin: ExecConfig) -> Result<Credentials> {
    let interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    let mut info = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {}});
    info["spec"]["interactive"] = interactive.into();
    if let Some(cluster) = plugin.cluster {
        info["spec"]["cluster"] = serde_json::to_value(cluster)?;
    }
    let output = Command::new(program)
        .args(plugin.args.unwrap_or_default())
        .envs(plugin.env.iter().flatten().filter_map(|variable| variable.get("name").zip(variable.get("value"))))
        .env("KUBERNETES_EXEC_INFO", info.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| anyhow!("{}", format!("{error}\n{}", plugin.install_hint.unwrap_or_default()).trim_end()))?;
    ensure!(output.status.success(), "it ended with {}", output.status);
    // The parser's error would quote the secrets.
    let printed = serde_saphyr::from_slice::<ExecCredential>(&output.stdout);
    printed.map(|printed| printed.status).map_err(|_| anyhow!("it printed no ExecCredential with a status"))
}
