//! Keeps copies of tenants' decision objects in Argo CD's namespace, which is the only one that its generator reads.

mod object;

use api::{ARGOCD_LABEL, COPY_NAMESPACE_LABEL, COPY_PLACEMENT_LABEL, Kind, Metadata, PlacementDecision};
use engine::{Key, Settings, is_ours};
use futures::channel::mpsc::UnboundedSender;
use futures::stream::{StreamExt, select_all};
use kube::api::{DynamicObject, ListParams, PostParams};
use kube::{Api, ResourceExt};
use object::{DecisionCopy, PLACEMENT_ANNOTATION};
use serde_json::json;

use super::mirror::{Bare, Changed, Mirror};
use super::runner;
use super::write_order::{Repeat, Repeats, Write, plan, prefix};
use crate::controller::kinds::collection;
use crate::hub::{Client, Collection, Failure, convert, delete_at, dynamic_api, find, patch_at, resource_of};

const KIND: Kind = Kind::PlacementDecision;

struct Copier<'a> {
    apis: &'a kube::Client,
    namespace: &'a str,
    /// Those that have the label, and whether this controller handles each.
    placements: Mirror<bool>,
    /// Each as the copy that it calls for.
    originals: Mirror<Option<DecisionCopy>>,
    copies: Mirror<Option<DecisionCopy>>,
    /// Is told of each placement whose copies have changed.
    copied: Option<UnboundedSender<Key>>,
}

pub async fn run(
    hub: &Client,
    apis: &kube::Client,
    settings: Settings,
    namespace: &str,
    copied: Option<UnboundedSender<Key>>,
) {
    let labelled = collection(Kind::Placement).labelled(&format!("{ARGOCD_LABEL}=true"));
    let (placements, placement_changes) = Mirror::new(hub, labelled, move |it: Bare| is_ours(&it.metadata, &settings));
    let (originals, original_changes) =
        Mirror::new(hub, collection(KIND).labelled(api::PLACEMENT_LABEL), DecisionCopy::of);
    let here = Collection::dynamic(&resource_of(KIND), Some(namespace)).labelled(COPY_NAMESPACE_LABEL);
    let (copies, copy_changes) = Mirror::new(hub, here, DecisionCopy::read);
    let job = &Copier { apis, namespace, placements, originals, copies, copied };

    // A copy can have no owner in another namespace, so a second controller deletes those that are left over.
    let (suspect, suspects) = futures::channel::mpsc::unbounded();
    let suspect = &|copies: Vec<Key>| _ = suspect.unbounded_send(copies);
    let triggers = select_all([
        placement_changes
            .map(super::mirror::keys)
            .inspect(|keys| suspect(keys.iter().flat_map(|key| job.copies_of(key)).map(|(key, _)| key).collect()))
            .boxed(),
        original_changes.map(|changed| placements_of(&job.originals, changed)).boxed(),
        copy_changes
            .inspect(|changed| suspect(changed.iter().map(|(key, _)| key.clone()).collect()))
            .map(|changed| placements_of(&job.copies, changed))
            .boxed(),
    ]);
    tokio::join!(
        runner::run(&job.placements, triggers, |placement| job.reconcile(placement)),
        runner::run(&job.copies, suspects, |copy| job.delete_if_left_over(copy)),
    );
}

/// The placements that these objects were of, or are.
fn placements_of(objects: &Mirror<Option<DecisionCopy>>, changed: Changed<Option<DecisionCopy>>) -> Vec<Key> {
    let both = changed.into_iter().flat_map(|(key, old)| [old.flatten(), objects.get(&key).flatten()]);
    both.flatten().map(|it| it.placement).collect()
}

impl Copier<'_> {
    fn api(&self) -> Api<DynamicObject> {
        dynamic_api(self.apis, &resource_of(KIND), self.namespace)
    }

    fn copies_of(&self, placement: &Key) -> impl Iterator<Item = (Key, DecisionCopy)> {
        let named =
            self.copies.starting_with(self.namespace, &format!("{}.{}", placement.namespace, prefix(placement)));
        named.into_iter().filter_map(|(key, it)| Some((key, it.filter(|it| it.placement == *placement)?)))
    }

    async fn reconcile(&self, placement: Key) -> Result<(), Failure> {
        tokio::join!(self.originals.wait_until_listed(), self.copies.wait_until_listed());
        if self.placements.get(&placement) != Some(true) || *placement.namespace == *self.namespace {
            return Ok(());
        }
        let originals = self.originals.starting_with(&placement.namespace, &prefix(&placement)).into_iter();
        let own = originals.filter_map(|(key, it)| Some((key, it.filter(|it| it.placement == placement)?)));
        let wanted: Repeats<_> = own.map(|(key, it)| (format!("{}.{}", key.namespace, key.name), it)).collect();
        let mut found: Repeats<_> = self.copies_of(&placement).map(|(key, it)| (key.name.to_string(), it)).collect();
        // A placement always has an object. If it has none, the engine is about to write it.
        if wanted.is_empty() || plan(&found, &wanted).is_empty() {
            return Ok(());
        }

        // The watch may not show our last writes yet, so the plan rests on a new list.
        let (api, Key { namespace, name }) = (self.api(), &placement);
        let labels = format!("{COPY_NAMESPACE_LABEL}={namespace},{COPY_PLACEMENT_LABEL}={name}");
        let listed: Vec<PlacementDecision> = convert(api.list(&ListParams::default().labels(&labels)).await?.items)?;
        found.retain(|_, it| it.labels.get(COPY_PLACEMENT_LABEL).is_none_or(|it| **it != **name));
        found.extend(listed.into_iter().filter_map(|it| Some((it.metadata.name.clone(), DecisionCopy::read(it)?))));
        // Argo CD may still have the Applications of earlier copies, so the first one that it finds has every cluster.
        let is_hidden = found.values().all(|it| it.clusters().next().is_none());
        if let Some(first) = wanted.values().next().filter(|_| is_hidden && wanted.len() > 1) {
            let name = format!("{namespace}.{}all", prefix(&placement));
            let entries = wanted.values().flat_map(|it| it.entries.iter().flatten().cloned()).collect();
            let whole = DecisionCopy { entries: Some(entries), ..first.clone() };
            let version = put(&api, &name, found.get(&name), &whole).await?;
            found.insert(name, DecisionCopy { version, ..whole });
        }
        let writes = plan(&found, &wanted);
        let copied = self.copied.as_ref().filter(|_| !writes.is_empty());
        for write in writes {
            match write {
                Write::Put(name, next) => {
                    let version = put(&api, &name, found.get(&name), &next).await?;
                    found.insert(name, DecisionCopy { version, ..*next });
                }
                Write::Delete(name) => delete_at(&api, &name, found.get(&name).map_or("", |it| &it.version)).await?,
            }
        }
        // The refresher ends only with this job.
        copied.inspect(|copied| _ = copied.unbounded_send(placement));
        Ok(())
    }

    async fn delete_if_left_over(&self, key: Key) -> Result<(), Failure> {
        self.placements.wait_until_listed().await;
        let Some(copy) = self.copies.get(&key).flatten().filter(|it| !self.placements.has(&it.placement)) else {
            return Ok(());
        };
        // Argo CD would take the workload away, so a watch that lags must not decide this.
        let placements = dynamic_api(self.apis, &resource_of(Kind::Placement), &copy.placement.namespace);
        let placement = find(&placements, &copy.placement.name).await?;
        if placement.is_some_and(|it| it.labels().get(ARGOCD_LABEL).is_some_and(|value| value == "true")) {
            return Ok(());
        }
        delete_at(&self.api(), &key.name, &copy.version).await
    }
}

/// Gives the copy's next version. Consumers find a new one only once it has its clusters.
async fn put(
    api: &Api<DynamicObject>,
    name: &str,
    old: Option<&DecisionCopy>,
    next: &DecisionCopy,
) -> Result<String, Failure> {
    let mut version = match old {
        Some(old) => old.version.clone(),
        None => create(api, name, &next.placement).await?,
    };
    if old.is_none_or(|old| old.entries != next.entries) {
        version = patch_at(api, name, &version, json!({"status": {"decisions": next.entries}})).await?;
    }
    if old.is_none_or(|old| old.labels != next.labels) {
        let mut labels = json!(next.labels);
        let surplus = old.iter().flat_map(|old| old.labels.keys()).filter(|key| !next.labels.contains_key(*key));
        surplus.for_each(|key| labels[key] = json!(null));
        version = patch_at(api, name, &version, json!({"metadata": {"labels": labels}})).await?;
    }
    Ok(version)
}

/// Makes an empty copy, or takes back one whose labels someone has removed. Gives its version.
async fn create(api: &Api<DynamicObject>, name: &str, placement: &Key) -> Result<String, Failure> {
    let metadata = Metadata {
        name: name.into(),
        labels: [(COPY_NAMESPACE_LABEL.into(), placement.namespace.to_string())].into(),
        annotations: [(PLACEMENT_ANNOTATION.into(), placement.name.to_string())].into(),
        ..Metadata::default()
    };
    let created = api.create(&PostParams::default(), &convert(PlacementDecision { metadata, status: None })?).await;
    let object = match created.map_err(Failure::from) {
        Err(failure) if failure.is_conflict() => api.get(name).await?,
        other => other?,
    };
    if object.annotations().get(PLACEMENT_ANNOTATION).is_none_or(|it| **it != *placement.name) {
        return Err(Failure::unanswered(format!("can't copy the decision of {placement}: the name {name} is taken")));
    }
    Ok(object.resource_version().unwrap_or_default())
}
