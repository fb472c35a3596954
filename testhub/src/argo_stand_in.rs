//! A stand-in for Argo CD. It deploys nothing: it keeps an Application for each cluster of each decision, and calls it
//! healthy after a while.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::decisions::share_of;
use crate::kind::{APPLICATION, CLUSTER, DECISION, GROUP, Kind, key_of, namespace_of};
use crate::objects::application;
use crate::{Change, Https, Hub, Watch};

/// No copy starts on a cluster that has this label.
pub const BROKEN_LABEL: &str = "stand-in/broken";
const TICK: Duration = Duration::from_millis(100);

/// Stops when dropped.
#[must_use = "the stand-in stops when this is dropped"]
pub struct ArgoStandIn {
    _watches: [Watch; 2],
}

/// A placement's key, and a cluster.
type Copy = (String, String);
type Share = Option<u64>;
type News = (Kind<'static>, Change<Value>);

struct Deployer {
    https: Https,
    start_time: Duration,
    /// By decision object.
    wanted: BTreeMap<String, Vec<(Copy, Share)>>,
    broken: BTreeSet<String>,
    /// Each copy's share, and when that was deployed, or None once it is healthy.
    deployed: BTreeMap<Copy, (Share, Option<Instant>)>,
}

impl Hub {
    /// Installs small CRDs for Applications and ManifestWorks, or the real ones if `CONSUMER_CRDS` names their folder.
    pub fn install_consumer_crds(&self) -> Result<()> {
        let own = || Path::new(env!("CARGO_MANIFEST_DIR")).join("consumer-crds");
        self.try_install_crds(&std::env::var_os("CONSUMER_CRDS").map_or_else(own, PathBuf::from))
    }

    /// Each copy takes `start_time` to become healthy. The CRD of Applications must be installed.
    pub fn start_argo_stand_in(&self, start_time: Duration) -> Result<ArgoStandIn> {
        let (sender, news) = mpsc::channel();
        let watch = |kind: Kind<'static>, sender: Sender<News>| {
            self.watch(&kind.collection(""), move |change, _| _ = sender.send((kind, change)))
        };
        let watches = [watch(CLUSTER, sender.clone())?, watch(DECISION, sender)?];
        let (wanted, broken, deployed) = Default::default();
        let deployer = Deployer { https: self.https.clone(), start_time, wanted, broken, deployed };
        std::thread::spawn(move || deployer.run(&news));
        Ok(ArgoStandIn { _watches: watches })
    }
}

impl Deployer {
    fn run(mut self, news: &Receiver<News>) {
        loop {
            match news.recv_timeout(TICK) {
                Err(RecvTimeoutError::Disconnected) => return,
                first => first.into_iter().chain(news.try_iter()).for_each(|it| self.take_in(it)),
            }
            let wanted: BTreeMap<Copy, Share> = self.wanted.values().flatten().cloned().collect();
            for copy in BTreeSet::from_iter(wanted.keys().chain(self.deployed.keys()).cloned()) {
                // What fails is tried again at the next tick.
                _ = self.advance(&copy, wanted.get(&copy).copied());
            }
        }
    }

    fn take_in(&mut self, (kind, change): News) {
        match change {
            Change::Listed(objects) => {
                if kind == CLUSTER {
                    self.broken.clear()
                } else {
                    self.wanted.clear()
                }
                objects.into_iter().for_each(|object| self.take_in((kind, Change::Applied(object))));
            }
            Change::Applied(object) if kind == DECISION => _ = self.wanted.insert(key_of(&object), copies(&object)),
            Change::Deleted(object) if kind == DECISION => _ = self.wanted.remove(&key_of(&object)),
            Change::Applied(object) if object["metadata"]["labels"][BROKEN_LABEL].is_string() => {
                self.broken.insert(key_of(&object));
            }
            Change::Applied(object) | Change::Deleted(object) => _ = self.broken.remove(&key_of(&object)),
        }
    }

    fn advance(&mut self, copy: &Copy, wanted: Option<Share>) -> Result<()> {
        let has_started = |since: &Instant| since.elapsed() >= self.start_time && !self.broken.contains(&copy.1);
        let Some(share) = wanted else {
            self.write("DELETE", copy, None, "")?;
            self.deployed.remove(copy);
            return Ok(());
        };
        match self.deployed.get(copy).filter(|(deployed, _)| *deployed == share) {
            None => {
                self.write("PATCH", copy, share, "Progressing")?;
                self.deployed.insert(copy.clone(), (share, Some(Instant::now())));
            }
            Some((_, Some(since))) if has_started(since) => {
                self.write("PATCH", copy, share, "Healthy")?;
                self.deployed.insert(copy.clone(), (share, None));
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn write(&self, method: &str, (placement, cluster): &Copy, share: Share, health: &str) -> Result<()> {
        let mut object = application(placement, cluster, health).0;
        if let Some(share) = share {
            object["metadata"]["annotations"]["placewright/replicas"] = share.to_string().into();
        }
        let (query, body) = match method {
            "PATCH" => ("?fieldManager=argo-cd-stand-in&force=true", object.to_string()),
            _ => ("", String::new()),
        };
        let path = APPLICATION.path(&key_of(&object)) + query;
        let reply = self.https.request(method, &path, "application/apply-patch+yaml", body.into())?;
        ensure!(reply.status < 300 || (method, reply.status) == ("DELETE", 404), "{}", reply.text);
        Ok(())
    }
}

fn copies(decision: &Value) -> Vec<(Copy, Share)> {
    let Some(name) = decision["metadata"]["labels"][format!("{GROUP}/placement")].as_str() else { return Vec::new() };
    let clusters = decision["status"]["decisions"].as_array().into_iter().flatten();
    let copy = |cluster: &str| (format!("{}/{name}", namespace_of(decision)), cluster.to_owned());
    clusters.filter_map(|entry| Some((copy(entry["clusterName"].as_str()?), share_of(entry)))).collect()
}
