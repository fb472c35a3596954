//! Runs the commands of a page of the manual, as a user who has a kubectl context for the hub and for each site.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testhub::tools::Tool;
use testhub::{Hub, Output};

use super::release::Release;
use super::setup::Fleet;
use crate::workspace;

pub struct Manual {
    page: String,
    /// The user's working folder, which outlives the hub.
    folder: PathBuf,
}

impl Manual {
    pub fn open(page: &str, release: &Release, folder: PathBuf) -> Result<Self> {
        fs::create_dir(&folder)?;
        symlink(&release.binary, folder.join("placewright"))?;
        symlink(Tool::Kubectl.require()?, folder.join("kubectl"))?;
        Ok(Self { page: fs::read_to_string(workspace::path(page))?, folder })
    }

    /// Runs the first `sh` block after these words, and gives what it printed.
    pub fn follow(&self, fleet: &Fleet, words: &str) -> Result<String> {
        let block = || Some(self.page.split_once(words)?.1.split_once("```sh\n")?.1.split_once("```")?.0);
        self.run(fleet, block().with_context(|| format!("the page has no commands after {words:?}"))?)
    }

    fn run(&self, fleet: &Fleet, script: &str) -> Result<String> {
        let kubeconfig = self.folder.join("kubeconfig");
        fs::write(&kubeconfig, contexts(fleet).to_string())?;
        let path = format!("{}:{}", self.folder.display(), env::var("PATH")?);
        let mut bash = fleet.hub().command("bash");
        bash.current_dir(&self.folder).env("PATH", path).env("KUBECONFIG", kubeconfig);
        Output::of(bash.args(["-euo", "pipefail", "-c", script]), "")?.result()
    }
}

fn contexts(fleet: &Fleet) -> Value {
    let sites = || fleet.sites.iter().map(|(name, site)| (*name, &site.api)).chain([("hub", fleet.hub())]);
    let entries = |field: &str, value: fn(&str, &Hub) -> Value| -> Vec<Value> {
        sites().map(|(name, api)| json!({"name": name, field: value(name, api)})).collect()
    };
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "hub",
        "contexts": entries("context", |name, _| json!({"cluster": name, "user": name})),
        "users": entries("user", |_, api| json!({"token": api.admin_token()})),
        "clusters": entries("cluster", |_, api| {
            let server = format!("https://{}:{}", api.address(), api.port());
            json!({"server": server, "certificate-authority": api.certificate_file()})
        }),
    })
}
