//! After an update, has Argo CD look at the decision now instead of in three minutes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use api::{Kind, LabelSelector};
use engine::Key;
use engine::select::{Properties, Selector};
use futures::FutureExt;
use futures::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::sleep;

use super::mirror::{Bare, Mirror};
use super::runner::{Job, Work};
use super::writer::Writer;
use crate::controller::kinds::collection;
use crate::hub::Collection;

const API: &str = "/apis/argoproj.io/v1alpha1";
const REFRESH: &str = "argocd.argoproj.io/application-set-refresh";
/// How Argo CD gets the time to finish an earlier refresh.
const WAITS: [Duration; 3] = [Duration::from_millis(250), Duration::from_millis(750), Duration::from_secs(1)];

type Labels = BTreeMap<String, String>;
/// Decision objects, by name and labels.
type Objects = BTreeSet<(String, Labels)>;

/// What a `clusterDecisionResource` generator reads.
#[derive(Clone, Debug, PartialEq)]
enum Reads {
    Name(String),
    Labels(Selector),
}

#[derive(Deserialize)]
struct ApplicationSet {
    #[serde(default)]
    spec: Value,
}

pub struct Refresher {
    writer: Writer,
    updated: watch::Sender<BTreeSet<Key>>,
    news: watch::Receiver<BTreeSet<Key>>,
    sets: Mirror<Vec<Reads>>,
    decisions: Mirror<Labels>,
    /// What was deleted or relabelled since each placement's last refresh. Whoever selected that must look again too.
    former: BTreeMap<Key, Objects>,
    /// The same, for the refreshes under way.
    refreshing: BTreeMap<Key, Objects>,
}

impl Refresher {
    pub fn new(writer: Writer, updated: watch::Sender<BTreeSet<Key>>) -> Self {
        let sets = Collection { path: format!("{API}/applicationsets"), field_selector: None };
        let mut news = updated.subscribe();
        news.mark_changed();
        Self {
            sets: Mirror::new(&writer.hub, sets, |set: ApplicationSet| reads_of(&set.spec)),
            decisions: Mirror::new(&writer.hub, collection(Kind::PlacementDecision), |it: Bare| it.metadata.labels),
            former: BTreeMap::new(),
            refreshing: BTreeMap::new(),
            writer,
            updated,
            news,
        }
    }

    fn objects_of(&self, placement: &Key) -> Objects {
        let objects = self.decisions.starting_with(&placement.namespace, &format!("{}-decision-", placement.name));
        let own = objects
            .into_iter()
            .filter(|(_, it)| it.get(api::PLACEMENT_LABEL).is_some_and(|it| **it == *placement.name));
        own.map(|(key, labels)| (key.name.to_string(), labels.clone())).collect()
    }

    fn remember(&mut self, object: &Key, labels: Labels) {
        let Some(name) = labels.get(api::PLACEMENT_LABEL) else { return };
        let placement = Key::new(&object.namespace, name);
        if self.decisions.has(&Key::new(&object.namespace, &format!("{name}-decision-1"))) {
            self.former.entry(placement).or_default().insert((object.name.to_string(), labels));
        } else {
            self.former.remove(&placement);
        }
    }
}

impl Job for Refresher {
    async fn observe(&mut self) -> Vec<Key> {
        let mut updated = BTreeSet::new();
        tokio::select! {
            _ = self.sets.changed() => {}
            changed = self.decisions.changed() => {
                changed.into_iter().filter_map(|(key, old)| Some((key, old?))).for_each(|(key, old)| self.remember(&key, old));
            }
            Ok(()) = self.news.changed() => {
                self.updated.send_if_modified(|waiting| {
                    updated.append(waiting);
                    false
                });
            }
        }
        updated.into_iter().collect()
    }

    fn is_ready(&self) -> bool {
        self.sets.is_listed() && self.decisions.is_listed()
    }

    fn work(&mut self, placement: &Key) -> Option<Work> {
        let mut objects = self.former.remove(placement).unwrap_or_default();
        let sets = self.sets.starting_with(&placement.namespace, "").into_iter().filter(|(_, reads)| !reads.is_empty());
        let sets: Vec<_> = sets.map(|(key, reads)| (key.clone(), reads.clone())).collect();
        if sets.is_empty() {
            return None;
        }
        self.refreshing.insert(placement.clone(), objects.clone());
        objects.extend(self.objects_of(placement));
        Some(refresh_readers(self.writer.clone(), placement.clone(), objects, sets).boxed())
    }

    fn finished(&mut self, placement: &Key, result: &Result<()>) {
        if let Some(former) = self.refreshing.remove(placement).filter(|_| result.is_err()) {
            self.former.entry(placement.clone()).or_default().extend(former);
        }
    }
}

/// Of an ApplicationSet's spec, or of a generator that combines others.
fn reads_of(parent: &Value) -> Vec<Reads> {
    let own = |generator: &Value| match generator["name"].as_str().filter(|name| !name.is_empty()) {
        Some(name) => Some(Reads::Name(name.into())),
        None => {
            let selector = Selector::compile(&LabelSelector::deserialize(&generator["labelSelector"]).ok()?, &[], "");
            // Argo CD refuses an empty selector.
            selector.ok().filter(|selector| !selector.requirements.is_empty()).map(Reads::Labels)
        }
    };
    let at_any_depth = |it: &Value| {
        own(&it["clusterDecisionResource"]).into_iter().chain(reads_of(&it["matrix"])).chain(reads_of(&it["merge"]))
    };
    parent["generators"].as_array().into_iter().flatten().flat_map(at_any_depth).collect()
}

async fn refresh_readers(
    writer: Writer,
    placement: Key,
    mut objects: Objects,
    sets: Vec<(Key, Vec<Reads>)>,
) -> Result<()> {
    // The watch may not show the update's last writes yet.
    let kind = Kind::PlacementDecision;
    let path = format!("/apis/{}/namespaces/{}/{}", kind.api_version(), placement.namespace, kind.plural());
    let current = writer.list::<Bare>(&path, &format!("{}={}", api::PLACEMENT_LABEL, placement.name)).await?;
    objects.extend(current.into_iter().map(|Bare { metadata }| (metadata.name, metadata.labels)));

    let objects: Vec<_> =
        objects.into_iter().map(|(name, labels)| (name, Properties { labels, ..Properties::default() })).collect();
    let reads_one = |reads: &Reads| {
        objects.iter().any(|(name, properties)| match reads {
            Reads::Name(wanted) => wanted == name,
            Reads::Labels(selector) => selector.matches(properties),
        })
    };
    let readers: Vec<_> =
        sets.into_iter().filter(|(_, reads)| reads.iter().any(reads_one)).map(|(set, _)| set).collect();
    let mut results = Vec::new();
    for some in readers.chunks(4) {
        results.extend(join_all(some.iter().map(|set| refresh(&writer, set))).await);
    }
    results.into_iter().collect()
}

/// Argo CD acts when the annotation appears, and removes it when it has succeeded. So one that is there already may be
/// for a look that came before our update, or that failed: it must go and appear again.
async fn refresh(writer: &Writer, set: &Key) -> Result<()> {
    let all = format!("{API}/namespaces/{}/applicationsets", set.namespace);
    let (path, mut waits) = (format!("{all}/{}", set.name), WAITS.into_iter());
    let annotate = |value: Option<&str>| json!({"metadata": {"annotations": {REFRESH: value}}});
    let version = loop {
        let Some(Bare { metadata }) = writer.get(&all, &set.name).await? else { return Ok(()) };
        match (metadata.annotations.contains_key(REFRESH), waits.next()) {
            (false, _) => break metadata.resource_version,
            (true, Some(wait)) => sleep(wait).await,
            (true, None) => break writer.patch(&path, &metadata.resource_version, annotate(None)).await?,
        }
    };
    writer.patch(&path, &version, annotate(Some("true"))).await?;
    tracing::debug!(%set, "asked Argo CD for a refresh");
    Ok(())
}
