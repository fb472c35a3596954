//! The PlacementDecisions as last seen, and whose each one is.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::model::version_number;
use super::{Engine, Key};
use crate::api;
use crate::fleet::{ClusterId, Name, PlacementId};
use crate::publish::{Content, Observed, split_object_name};

/// An object's version, and the object unless that version deleted it.
type Sighting = (u64, Option<Box<api::PlacementDecision>>);

/// What the watch last said of an object while a request about it was out.
#[derive(Clone, Default)]
enum Meanwhile {
    #[default]
    Nothing,
    Seen(Sighting),
    Unlisted,
}

#[derive(Clone)]
struct Stored {
    object: Observed,
    placement: Option<PlacementId>,
    /// Its clusters, if it is no placement's. Otherwise Balance counts that placement's published decision.
    counted: Vec<ClusterId>,
}

#[derive(Clone, Default)]
pub struct Decisions {
    objects: HashMap<Key, Stored>,
    /// For each placement name, whether it exists or not, the objects that may be its.
    claims: HashMap<Key, Vec<Name>>,
    /// Where a reply has put the model ahead of the watch: the version before which its events are old news.
    echoes: HashMap<Key, u64>,
    /// Objects with a request out. What the watch says of them is applied after the reply.
    awaited: HashMap<Key, Meanwhile>,
    /// Placements without a duty whose objects have changed.
    pub stale_mirrors: BTreeSet<PlacementId>,
}

impl Decisions {
    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.objects.len() + self.claims.len() + self.echoes.len() + self.awaited.len() + self.stale_mirrors.len() == 0
    }

    /// Includes the objects that a reply may yet show.
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.objects.keys().chain(self.awaited.keys().filter(|key| !self.objects.contains_key(key)))
    }

    pub fn get(&self, key: &Key) -> Option<&Observed> {
        self.objects.get(key).map(|stored| &stored.object)
    }

    pub fn of(&self, placement: &Key, id: PlacementId) -> Vec<&Observed> {
        let stored = self
            .claims
            .get(placement)
            .into_iter()
            .flatten()
            .filter_map(|name| self.objects.get(&placement.sibling(name)));
        stored.filter(|stored| stored.placement == Some(id)).map(|stored| &stored.object).collect()
    }

    pub fn is_anothers(&self, key: &Key, id: PlacementId) -> bool {
        self.objects.get(key).is_some_and(|stored| stored.placement != Some(id))
    }

    pub fn expect_no_echoes(&mut self) {
        self.echoes.clear();
    }

    pub fn await_reply(&mut self, key: Key) {
        self.awaited.entry(key).or_default();
    }

    fn index(&mut self, key: &Key, old: Option<&Observed>, new: Option<&Observed>) {
        if old.zip(new).is_some_and(|(old, new)| old.claimants().eq(new.claimants())) {
            return;
        }
        for claimant in old.into_iter().flat_map(Observed::claimants).map(|name| key.sibling(&name.into())) {
            let names = self.claims.entry(claimant.clone()).or_default();
            names.retain(|name| *name != key.name);
            if names.is_empty() {
                self.claims.remove(&claimant);
            }
        }
        for claimant in new.into_iter().flat_map(Observed::claimants) {
            let names = self.claims.entry(key.sibling(&claimant.into())).or_default();
            if names.last() != Some(&key.name) {
                names.push(key.name.clone());
            }
        }
    }
}

impl Engine {
    pub(super) fn watch_decision(&mut self, key: Key, version: u64, wire: Option<Box<api::PlacementDecision>>) {
        if let Some(latest) = self.decisions.awaited.get_mut(&key) {
            *latest = Meanwhile::Seen((version, wire));
            return;
        }
        if self.decisions.echoes.get(&key).is_some_and(|&expected| version < expected) {
            return;
        }
        let is_echo = self.decisions.echoes.remove(&key) == Some(version);
        if !(is_echo && wire.is_some() && self.decisions.objects.contains_key(&key)) {
            self.store(key, wire.map(|wire| Observed::new(*wire, &self.model.fleet)));
        }
    }

    /// A list that began before one of our writes may lack that object. Only a read can tell.
    pub(super) fn unlisted_decision(&mut self, key: Key) {
        if let Some(latest) = self.decisions.awaited.get_mut(&key) {
            *latest = Meanwhile::Unlisted;
            return;
        }
        let in_doubt = self.decisions.echoes.contains_key(&key);
        let placement = self.decisions.objects.get(&key).and_then(|stored| stored.placement).filter(|_| in_doubt);
        match placement.filter(|&id| self.model.placements[id].duty.is_some()) {
            Some(id) => self.reread(id, key.name),
            None => self.store(key, None),
        }
    }

    /// Takes in the object as a reply shows it, or None if it is gone.
    pub(super) fn replied_decision(&mut self, key: &Key, wire: Option<api::PlacementDecision>) {
        let known = self.decisions.get(key).map(|object| version_number(&object.version));
        let object = wire.map(|wire| Observed::new(wire, &self.model.fleet));
        let version =
            object.as_ref().map(|object| version_number(&object.version)).or(known.map(|version| version + 1));
        if let Some(version) = version.filter(|&version| Some(version) != known) {
            self.decisions.echoes.insert(key.clone(), version);
        }
        self.store(key.clone(), object);
    }

    pub(super) fn stop_awaiting(&mut self, key: Key) {
        match self.decisions.awaited.remove(&key).unwrap_or_default() {
            Meanwhile::Nothing => {}
            Meanwhile::Seen((version, wire)) => self.watch_decision(key, version, wire),
            Meanwhile::Unlisted => self.unlisted_decision(key),
        }
    }

    /// A placement with this name came or went.
    pub(super) fn reassign_decisions(&mut self, placement: &Key) {
        for name in self.decisions.claims.get(placement).cloned().unwrap_or_default() {
            let key = placement.sibling(&name);
            self.store(key.clone(), self.decisions.get(&key).cloned());
        }
    }

    fn store(&mut self, key: Key, object: Option<Observed>) {
        let old = self.decisions.objects.remove(&key);
        let new = object.map(|object| {
            let placement = object.claimants().find_map(|name| self.model.find(&key.namespace, name));
            let entries = if placement.is_none() { object.content.entries() } else { &[] };
            let counted = entries.iter().map(|entry| self.model.fleet.intern(&entry.cluster)).collect();
            Stored { object, placement, counted }
        });
        let counted = |stored| Option::map_or(stored, &[][..], |stored: &Stored| &stored.counted);
        self.model.fleet.recount(counted(old.as_ref()), counted(new.as_ref()));
        self.decisions.index(
            &key,
            old.as_ref().map(|stored| &stored.object),
            new.as_ref().map(|stored| &stored.object),
        );

        let (was, is) = (old.as_ref().map(|stored| stored.placement), new.as_ref().map(|stored| stored.placement));
        let content: Option<Content> = new.as_ref().map(|stored| stored.object.content.clone());
        let changed = was != is || old.map(|stored| stored.object.content) != content;
        if let Some(new) = new {
            self.decisions.objects.insert(key.clone(), new);
        }
        if !changed {
            return;
        }
        if let Some(id) = was.flatten().filter(|_| was != is) {
            self.object_changed(id, &key.name, None);
        }
        if let Some(id) = is.flatten() {
            self.object_changed(id, &key.name, content.as_ref());
        }
        // The name may be one that a placement needs, and can't have while another owns it.
        if was != is
            && let Some(id) = split_object_name(&key.name).and_then(|(name, _)| self.model.find(&key.namespace, name))
            && [was, is].into_iter().flatten().any(|owner| owner != Some(id))
        {
            self.mark(id);
        }
    }
}
