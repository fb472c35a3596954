//! Chooses clusters, and changes one taint of each without touching the others.

use anyhow::{Context, Result, ensure};
use api::Kind;
use engine::Key;
use jiff::Timestamp;
use plan::lookup::find_cluster;
use plan::{Labels, World};
use serde_json::{Value, json};

use crate::cli::session::{CONFLICTS, Session};
use crate::hub::Failure;

const EFFECT: &str = "NoSelectIfNew";

#[derive(Clone, Debug, clap::Args)]
#[group(required = true, multiple = false)]
pub struct Clusters {
    /// The clusters' names
    #[arg(value_name = "CLUSTER")]
    names: Vec<String>,

    /// The clusters with these labels, as in region=eu,env!=prod
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<Labels>,
}

impl Clusters {
    /// By name. It fails before anything is changed if one doesn't exist.
    pub fn among(&self, world: &World) -> Result<Vec<Key>> {
        let mut keys = self.names.iter().map(|name| find_cluster(world, name)).collect::<Result<Vec<_>>>()?;
        let all = world.list(Kind::ManagedCluster).map(|cluster| cluster.metadata());
        keys.extend(all.filter(|it| self.selector.as_ref().is_some_and(|labels| labels.matches(it))).map(Key::of));
        ensure!(!keys.is_empty(), "no cluster matches the selector");
        keys.sort();
        keys.dedup();
        Ok(keys)
    }
}

#[derive(Clone, Copy)]
pub enum Edit<'a> {
    /// A taint with the effect `NoSelectIfNew`. One that is there already keeps its time.
    Set {
        key: &'a str,
        value: &'a str,
    },
    Remove(&'a [&'a str]),
}

impl Edit<'_> {
    /// The cluster's taints afterwards, if they differ.
    pub fn applied(self, cluster: &Value, time: Option<Timestamp>) -> Option<Value> {
        let before = cluster["spec"]["taints"].as_array().cloned().unwrap_or_default();
        let mut taints = before.clone();
        match self {
            Self::Remove(keys) => taints.retain(|taint| !keys.iter().any(|key| taint["key"] == *key)),
            Self::Set { key, value } => {
                let is_ours = |taint: &Value| taint["key"] == key && taint["effect"] == EFFECT;
                taints.retain(|taint| !is_ours(taint) || taint["value"].as_str().unwrap_or_default() == value);
                if !taints.iter().any(is_ours) {
                    let (key, value, effect) = (key.into(), value.into(), EFFECT.into());
                    taints.push(json!(api::Taint { key, value, effect, time_added: time }));
                }
            }
        }
        (taints != before).then(|| json!(taints))
    }

    /// Returns whether it changed something, or would have.
    pub fn write(self, session: &Session, cluster: &Key, dry_run: bool) -> Result<bool> {
        let clusters = session.api(Kind::ManagedCluster, "");
        let mut time = Some(Timestamp::now());
        let mut attempt = || -> Result<bool, Failure> {
            let object = session.wait(clusters.get(&cluster.name))?;
            loop {
                let Some(taints) = self.applied(&object.data, time) else { return Ok(false) };
                let version = &object.metadata.resource_version;
                let patch = json!({"metadata": {"resourceVersion": version}, "spec": {"taints": taints}});
                match (!dry_run).then(|| session.patch(&clusters, &cluster.name, patch)).transpose() {
                    // OCM's webhook refuses a new taint that has a time, and sets the time itself.
                    Err(failure) if failure.code() == Some(400) && time.take().is_some() => {}
                    outcome => return outcome.map(|_| true),
                }
            }
        };
        let settled = (1..CONFLICTS).map(|_| attempt()).find(|it| !it.as_ref().is_err_and(Failure::is_conflict));
        settled.unwrap_or_else(attempt).with_context(|| format!("can't change the taints of {cluster}"))
    }
}
