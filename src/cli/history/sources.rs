//! Where updates are found: in the decisions' record, and else in Events. A tenant may read both.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use api::text::{quote, some_of, suggest};
use api::{Kind, Metadata};
use engine::Key;
use k8s_openapi::api::core::v1::Event;
use plan::World;
use plan::history::{Account, Update, placement_of, record_of};
use plan::lookup::did_you_mean;

use crate::cli::options::Connection;
use crate::cli::output::warn;
use crate::cli::session::Session;
use crate::files::{self, Files};
use crate::hub::{Collection, Identified, Identity, Typed, resource_of};

const EVENT_REASONS: [&str; 2] = ["DecisionCreate", "DecisionUpdate"];

/// None stands for any.
pub struct Scope {
    pub namespace: Option<String>,
    pub name: Option<String>,
}

impl Scope {
    pub fn has(&self, key: &Key) -> bool {
        let fits = |wanted: &Option<String>, found: &str| wanted.as_ref().is_none_or(|wanted| wanted == found);
        fits(&self.namespace, &key.namespace) && fits(&self.name, &key.name)
    }
}

#[derive(Default)]
struct Found {
    updates: Vec<Update>,
    /// Every placement that has a decision, in or out of scope.
    decided: BTreeSet<Key>,
    recorded: BTreeSet<Key>,
}

impl Found {
    fn in_decisions<'a>(decisions: impl Iterator<Item = &'a Metadata>, scope: &Scope) -> Self {
        let mut found = Self::default();
        for decision in decisions {
            let Some(key) = placement_of(decision) else { continue };
            if let Some(entries) = scope.has(&key).then(|| record_of(decision)).flatten() {
                let update = |entry| Update { placement: key.clone(), account: Account::Recorded(entry) };
                found.updates.extend(entries.into_iter().map(update));
                found.recorded.insert(key.clone());
            }
            found.decided.insert(key);
        }
        found
    }

    /// `instead` is what is shown of a placement that has no record.
    fn finish(self, scope: &Scope, instead: &str) -> Result<Vec<Update>> {
        let in_scope = self.decided.iter().filter(|key| scope.has(key));
        let known: BTreeSet<_> = in_scope.chain(self.updates.iter().map(|update| &update.placement)).collect();
        if let Some(name) = scope.name.as_ref().filter(|_| known.is_empty()) {
            let likely = suggest(name, self.decided.iter().map(|key| &*key.name));
            let place = scope.namespace.as_ref().map(|it| format!(" in the namespace {it}")).unwrap_or_default();
            bail!("no placement {} has a decision{place}{}", quote(name), did_you_mean(likely));
        }
        let unrecorded: Vec<_> =
            known.into_iter().filter(|key| !self.recorded.contains(key)).map(Key::to_string).collect();
        if !unrecorded.is_empty() {
            warn(format_args!("no record of {}, {instead}", some_of(unrecorded, 2)));
        }
        Ok(self.updates)
    }
}

pub fn in_files(files: &Files, scope: &Scope) -> Result<Vec<Update>> {
    let files = files::read(files, scope.namespace.as_deref().unwrap_or("default"))?;
    files.warnings.iter().for_each(warn);
    let decisions = files.documents.iter().filter(|document| document.kind == Kind::PlacementDecision);
    let found = Found::in_decisions(decisions.map(|document| document.object.metadata()), scope);
    found.finish(scope, "and Events are read only from a hub; the controller keeps one unless --record=false")
}

pub fn on_hub(connection: &Connection, scope: &Scope) -> Result<Vec<Update>> {
    let (session, kind) = (Session::open(connection)?, Kind::PlacementDecision);
    let decisions = Collection::dynamic(&resource_of(kind), scope.namespace.as_deref());
    let decisions = session.runtime.block_on(decisions.list(&session.client, &kind));
    let decisions = decisions.context("can't list the decisions")?;
    let mut found = Found::in_decisions(decisions.iter().flatten().map(|decision| decision.metadata()), scope);

    // A placement that was deleted has only its Events, so they are read even if all others have a record.
    let selector = format!("involvedObject.kind={}", Kind::Placement);
    let events = Collection::of::<Event>(scope.namespace.as_deref(), Some(selector));
    match session.runtime.block_on(events.list(&session.client, &Typed::default())) {
        Ok(events) => {
            let is_wanted = |it: &Update| scope.has(&it.placement) && !found.recorded.contains(&it.placement);
            found.updates.extend(events.into_iter().filter_map(of_event).filter(is_wanted));
        }
        Err(failure) => warn(format_args!("can't list Events: {failure}")),
    }
    found.finish(scope, "so these are Events, which the hub soon drops; the controller keeps one unless --record=false")
}

/// The decisions and placements in the scope's namespace, and the clusters if those may be read.
pub fn world(files: &Files, connection: &Connection, scope: &Scope) -> Result<World> {
    let mut world = World::default();
    if files.is_empty() {
        let (session, namespace) = (Session::open(connection)?, scope.namespace.as_deref());
        for (kind, namespace) in
            [(Kind::PlacementDecision, namespace), (Kind::Placement, namespace), (Kind::ManagedCluster, None)]
        {
            let collection = Collection::dynamic(&resource_of(kind), namespace);
            match session.runtime.block_on(collection.list(&session.client, &kind)) {
                Err(failure) if kind == Kind::ManagedCluster && failure.code() == Some(403) => {}
                list => {
                    let list = list.with_context(|| format!("can't list {}", kind.plural()))?;
                    list.into_iter().flatten().for_each(|object| world.insert(kind, object));
                }
            }
        }
    } else {
        let files = files::read(files, scope.namespace.as_deref().unwrap_or("default"))?;
        files.warnings.iter().for_each(warn);
        files.documents.into_iter().for_each(|document| world.insert(document.kind, document.object));
    }
    let decisions = world.list(Kind::PlacementDecision).map(|decision| decision.metadata());
    Found::in_decisions(decisions, scope).finish(scope, "so their moves are left out")?;
    Ok(world)
}

fn of_event(event: Event) -> Option<Update> {
    EVENT_REASONS.contains(&event.reason.as_deref()?).then_some(())?;
    let placement = Key::new(event.metadata.namespace.as_deref()?, event.involved_object.name.as_deref()?);
    let time = event.last_timestamp.or(event.metadata.creation_timestamp)?.0;
    Some(Update { placement, account: Account::Event { time, event: event.message? } })
}

impl Identified for Event {
    fn identity(&self) -> Identity<'_> {
        Identity::of(&self.metadata)
    }
}
