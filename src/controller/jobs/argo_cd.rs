//! After an update, has Argo CD look at the decision now instead of in three minutes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use api::{COPY_NAMESPACE_LABEL, COPY_PLACEMENT_LABEL, Kind, LabelSelector, PLACEMENT_LABEL};
use engine::Key;
use engine::select::{Properties, Selector};
use futures::future::join_all;
use futures::stream::{Stream, StreamExt, select_all};
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::{Api, ResourceExt};
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::mirror::{Bare, Changed, Mirror, keys};
use super::runner;
use super::write_order::prefix;
use crate::controller::kinds::collection;
use crate::hub::{Client, Collection, Failure, dynamic_api, find, patch_at, resource, resource_of};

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

/// What a placement's next refresh is for.
#[derive(Default)]
struct News {
    is_updated: bool,
    /// What was deleted or relabelled since the last refresh. Whoever selected that must look again too.
    former: Objects,
}

struct Refresher<'a> {
    apis: &'a kube::Client,
    set_kind: ApiResource,
    /// If it is known, only the ApplicationSets there are refreshed, and they read other namespaces' copies.
    namespace: Option<&'a str>,
    placements: Mirror<()>,
    sets: Mirror<Vec<Reads>>,
    decisions: Mirror<Labels>,
    news: Mutex<BTreeMap<Key, News>>,
}

/// `updates` names each placement whose update is written whole.
pub async fn run(hub: &Client, apis: &kube::Client, namespace: Option<&str>, updates: impl Stream<Item = Key> + Send) {
    let set_kind = resource("argoproj.io/v1alpha1", "ApplicationSet");
    let (placements, placement_changes) = Mirror::new(hub, collection(Kind::Placement), |_: IgnoredAny| ());
    let (sets, set_changes) =
        Mirror::new(hub, Collection::dynamic(&set_kind, namespace), |it: ApplicationSet| reads_of(&it.spec));
    let (decisions, decision_changes) =
        Mirror::new(hub, Collection::dynamic(&resource_of(Kind::PlacementDecision), namespace), |it: Bare| {
            it.metadata.labels
        });
    let job = &Refresher { apis, set_kind, namespace, placements, sets, decisions, news: Mutex::default() };
    let triggers = select_all([
        updates
            .inspect(|key| job.news.lock().entry(key.clone()).or_default().is_updated = true)
            .map(|key| vec![key])
            .boxed(),
        // The engine may hear of a new placement, and update it, before our watch does.
        placement_changes.inspect(|changed| job.forget_deleted(changed)).map(keys).boxed(),
        decision_changes.inspect(|changed| job.remember_former(changed)).map(|_| Vec::new()).boxed(),
        set_changes.map(|_| Vec::new()).boxed(),
    ]);
    runner::run(&job.placements, triggers, |placement| job.reconcile(placement)).await;
}

impl Refresher<'_> {
    fn forget_deleted(&self, placements: &Changed<()>) {
        placements
            .iter()
            .filter(|(key, _)| !self.placements.has(key))
            .for_each(|(key, _)| _ = self.news.lock().remove(key));
    }

    fn remember_former(&self, decisions: &Changed<Labels>) {
        for (object, labels) in decisions.iter().filter_map(|(object, old)| Some((object, old.as_ref()?))) {
            let placement = placement_of(object, labels);
            if let Some(placement) = placement.filter(|it| self.placements.has(it) || !self.placements.is_listed()) {
                self.news.lock().entry(placement).or_default().former.insert((object.name.to_string(), labels.clone()));
            }
        }
    }

    async fn reconcile(&self, placement: Key) -> Result<(), Failure> {
        tokio::join!(self.sets.wait_until_listed(), self.decisions.wait_until_listed());
        let taken = self.news.lock().extract_if(&placement..=&placement, |_, news| news.is_updated).next();
        let Some((_, News { former, .. })) = taken else { return Ok(()) };
        self.refresh_readers(&placement, former.clone()).await.inspect_err(|_| {
            let mut all = self.news.lock();
            let news = all.entry(placement.clone()).or_default();
            news.is_updated = true;
            news.former.extend(former);
        })
    }

    async fn refresh_readers(&self, placement: &Key, mut objects: Objects) -> Result<(), Failure> {
        let (Key { name, .. }, namespace) = (placement, self.namespace.unwrap_or(&placement.namespace));
        let mut sets = self.sets.starting_with(namespace, "");
        if sets.iter().all(|(_, reads)| reads.is_empty()) {
            return Ok(());
        }
        let (prefix, selector) = match &*placement.namespace {
            own if own == namespace => (prefix(placement), format!("{PLACEMENT_LABEL}={name}")),
            tenant => (
                format!("{tenant}.{}", prefix(placement)),
                format!("{COPY_NAMESPACE_LABEL}={tenant},{COPY_PLACEMENT_LABEL}={name}"),
            ),
        };
        let seen = self.decisions.starting_with(namespace, &prefix);
        let own = seen.into_iter().filter(|(key, labels)| placement_of(key, labels).as_ref() == Some(placement));
        objects.extend(own.map(|(key, labels)| (key.name.to_string(), labels)));
        // The watch may not show the update's last writes yet.
        let decisions = dynamic_api(self.apis, &resource_of(Kind::PlacementDecision), namespace);
        let own = ListParams::default().labels(&selector);
        objects.extend(decisions.list(&own).await?.iter().map(|it| (it.name_any(), it.labels().clone())));

        let objects: Vec<_> =
            objects.into_iter().map(|(name, labels)| (name, Properties { labels, ..Properties::default() })).collect();
        let reads_one = |reads: &Reads| {
            objects.iter().any(|(name, properties)| match reads {
                Reads::Name(wanted) => wanted == name,
                Reads::Labels(selector) => selector.matches(properties),
            })
        };
        sets.retain(|(_, reads)| reads.iter().any(reads_one));
        let (api, mut results) = (dynamic_api(self.apis, &self.set_kind, namespace), Vec::new());
        for some in sets.chunks(4) {
            results.extend(join_all(some.iter().map(|(set, _)| refresh(&api, set))).await);
        }
        results.into_iter().collect()
    }
}

/// Of a decision object, or of a copy.
fn placement_of(object: &Key, labels: &Labels) -> Option<Key> {
    match labels.get(PLACEMENT_LABEL) {
        Some(name) => Some(Key::new(&object.namespace, name)),
        None => Some(Key::new(labels.get(COPY_NAMESPACE_LABEL)?, labels.get(COPY_PLACEMENT_LABEL)?)),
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

/// Argo CD acts when the annotation appears, and removes it when it has succeeded. So one that is there already may be
/// for a look that came before our update, or that failed: it must go and appear again.
async fn refresh(api: &Api<DynamicObject>, set: &Key) -> Result<(), Failure> {
    let mut waits = WAITS.into_iter();
    let annotate = |value: Option<&str>| json!({"metadata": {"annotations": {REFRESH: value}}});
    let version = loop {
        let Some(found) = find(api, &set.name).await? else { return Ok(()) };
        let version = found.resource_version().unwrap_or_default();
        match (found.annotations().contains_key(REFRESH), waits.next()) {
            (false, _) => break version,
            (true, Some(wait)) => sleep(wait).await,
            (true, None) => break patch_at(api, &set.name, &version, annotate(None)).await?,
        }
    };
    patch_at(api, &set.name, &version, annotate(Some("true"))).await?;
    tracing::debug!(%set, "asked Argo CD for a refresh");
    Ok(())
}
