//! The PlacementDecisions as last seen, and whose each one is.

use foldhash::HashMap;

use super::model::Model;
use super::protocol::{Key, version_number};
use crate::cache::{ClusterId, Name, PlacementId};
use crate::layout::{Layout, object_name, split_object_name};
use crate::moves::StoredState;
use crate::publish::{Content, Observed};

/// What something that happened to an object means for a placement.
#[derive(Clone, Debug, PartialEq)]
pub enum ObjectChange {
    /// One of its objects has this content now, or with None, is no longer its.
    Content(PlacementId, Name, Option<Content>),
    /// A name that it may need came into another's hands, or left them.
    NameContested(PlacementId),
    /// Only a read can tell whether this object exists.
    InDoubt(PlacementId, Name),
    /// An object that would be this placement's, if there were one, has changed.
    Unclaimed(Key),
}

/// What the watch last said of an object while a request about it was out.
#[derive(Clone, Default)]
enum Meanwhile {
    #[default]
    Nothing,
    /// Its version, and the object unless that version deleted it.
    Seen(u64, Option<Box<api::PlacementDecision>>),
    Unlisted,
}

#[derive(Clone)]
struct Stored {
    object: Observed,
    placement: Option<PlacementId>,
    /// Its clusters, if it is no placement's. Otherwise Balance counts that placement's published decision.
    counted: Vec<ClusterId>,

    /// The last request about this version failed. Kept here, as its placement may be made anew before the next read.
    in_doubt: bool,
    /// A list has lacked it, and its placement has yet to read it.
    is_unlisted: bool,
}

#[derive(Clone, Default)]
pub struct DecisionCache {
    objects: HashMap<Key, Stored>,
    /// For each placement name, whether it exists or not, the objects that may be its.
    claims: HashMap<Key, Vec<Name>>,
    /// Where a reply has put the model ahead of the watch: the version before which its events are old news.
    ahead: HashMap<Key, u64>,
    /// Objects with a request out. What the watch says of them is applied after the reply.
    awaited: HashMap<Key, Meanwhile>,
    changes: Vec<ObjectChange>,
}

impl DecisionCache {
    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.objects.len() + self.claims.len() + self.ahead.len() + self.awaited.len() + self.changes.len() == 0
    }

    /// Includes the objects that a reply may yet show.
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.objects.keys().chain(self.awaited.keys().filter(|key| !self.objects.contains_key(key)))
    }

    pub fn get(&self, key: &Key) -> Option<&Observed> {
        self.objects.get(key).map(|stored| &stored.object)
    }

    pub fn of(&self, placement: &Key, id: PlacementId) -> Vec<&Observed> {
        let names = self.claims.get(placement).into_iter().flatten();
        let stored = names.filter_map(|name| self.objects.get(&placement.sibling(name)));
        stored.filter(|stored| stored.placement == Some(id)).map(|stored| &stored.object).collect()
    }

    /// What the placement's first object has, unless that is missing or another's. A missing placement has no id.
    pub fn stored_state(&self, placement: &Key, id: Option<PlacementId>) -> StoredState {
        let first = self.objects.get(&placement.sibling(&object_name(&placement.name, 0)));
        let first = first.filter(|it| it.placement == id && it.object.claimants().any(|name| *name == *placement.name));
        first.map(|stored| stored.object.content.marks.state.clone()).unwrap_or_default()
    }

    /// The clusters that the objects of a missing placement list, with their shares.
    pub fn orphaned_clusters(&self, placement: &Key) -> Vec<(ClusterId, Option<u32>)> {
        let names = self.claims.get(placement).into_iter().flatten();
        let objects = names.filter_map(|name| self.objects.get(&placement.sibling(name)));
        let orphans = objects.filter(|stored| stored.object.claimants().next() == Some(&placement.name));
        let entries = orphans.flat_map(|stored| stored.counted.iter().zip(stored.object.content.entries()));
        entries.map(|(&cluster, entry)| (cluster, entry.replicas())).collect()
    }

    pub fn is_anothers(&self, key: &Key, id: PlacementId) -> bool {
        self.objects.get(key).is_some_and(|stored| stored.placement != Some(id))
    }

    /// The first object that the layout needs and that belongs to another owner.
    pub fn name_taken(&self, placement: &Key, id: PlacementId, layout: &Layout) -> Option<Name> {
        let mut names = (0..layout.slices().len()).map(|position| object_name(&placement.name, position));
        names.find(|name| self.is_anothers(&placement.sibling(name), id))
    }

    /// What the calls since the last one have changed.
    pub fn take_changes(&mut self) -> Vec<ObjectChange> {
        std::mem::take(&mut self.changes)
    }

    pub fn accept_any_version(&mut self) {
        self.ahead.clear();
    }

    pub fn await_reply(&mut self, key: Key) {
        self.awaited.entry(key).or_default();
    }

    /// Takes in the object as a watch or a list shows it, or None if it is deleted.
    pub fn watched(&mut self, model: &mut Model, key: Key, version: u64, wire: Option<Box<api::PlacementDecision>>) {
        if let Some(latest) = self.awaited.get_mut(&key) {
            *latest = Meanwhile::Seen(version, wire);
            return;
        }
        if self.ahead.get(&key).is_some_and(|&expected| version < expected) {
            return;
        }
        let is_known = self.ahead.remove(&key) == Some(version);
        if !(is_known && wire.is_some() && self.objects.get(&key).is_some_and(|stored| !stored.is_unlisted)) {
            self.store(model, key, wire.map(|wire| Observed::new(*wire, &model.cache)));
        }
    }

    /// A list that began before one of our writes may lack that object.
    pub fn unlisted(&mut self, model: &mut Model, key: Key) {
        if let Some(latest) = self.awaited.get_mut(&key) {
            *latest = Meanwhile::Unlisted;
            return;
        }
        let placement = self.objects.get(&key).and_then(|stored| stored.placement);
        match placement.filter(|&id| self.ahead.contains_key(&key) && model.placements[id].active().is_some()) {
            Some(id) => {
                self.objects.entry(key.clone()).and_modify(|it| (it.in_doubt, it.is_unlisted) = (true, true));
                self.changes.push(ObjectChange::InDoubt(id, key.name));
            }
            None => self.store(model, key, None),
        }
    }

    /// Takes in the object as a reply shows it, or None if it is gone.
    pub fn replied(&mut self, model: &mut Model, key: &Key, wire: Option<api::PlacementDecision>) {
        let known = self.get(key).map(|object| version_number(&object.version));
        let object = wire.map(|wire| Observed::new(wire, &model.cache));
        let version =
            object.as_ref().map(|object| version_number(&object.version)).or(known.map(|version| version + 1));
        if let Some(version) = version.filter(|&version| Some(version) != known) {
            self.ahead.insert(key.clone(), version);
        }
        self.store(model, key.clone(), object);
    }

    pub fn set_in_doubt(&mut self, key: &Key, in_doubt: bool) {
        self.objects.entry(key.clone()).and_modify(|stored| stored.in_doubt = in_doubt);
    }

    pub fn is_in_doubt(&self, key: &Key) -> bool {
        self.objects.get(key).is_some_and(|stored| stored.in_doubt)
    }

    pub fn has_doubts(&self, placement: &Key) -> bool {
        self.claims.get(placement).into_iter().flatten().any(|name| self.is_in_doubt(&placement.sibling(name)))
    }

    pub fn stop_awaiting(&mut self, model: &mut Model, key: Key) {
        match self.awaited.remove(&key).unwrap_or_default() {
            Meanwhile::Nothing => {}
            Meanwhile::Seen(version, wire) => self.watched(model, key, version, wire),
            Meanwhile::Unlisted => self.unlisted(model, key),
        }
    }

    /// A placement with this name came or went.
    pub fn reassign(&mut self, model: &mut Model, placement: &Key) {
        for name in self.claims.get(placement).cloned().unwrap_or_default() {
            let key = placement.sibling(&name);
            // No one is left to read an unlisted object. If it does exist, the watch has yet to show it.
            let listed = self.objects.get(&key).filter(|stored| !stored.is_unlisted);
            self.store(model, key.clone(), listed.map(|stored| stored.object.clone()));
        }
    }

    fn store(&mut self, model: &mut Model, key: Key, object: Option<Observed>) {
        let old = self.objects.remove(&key);
        let new = object.map(|object| {
            let placement = object.claimants().find_map(|name| model.placements.find(&key.namespace, name));
            let entries = if placement.is_none() && !object.is_copy { object.content.entries() } else { &[] };
            let counted = entries.iter().map(|entry| model.cache.intern(&entry.cluster)).collect();
            let in_doubt = old.as_ref().is_some_and(|old| old.in_doubt && old.object.version == object.version);
            Stored { object, placement, counted, in_doubt, is_unlisted: false }
        });
        let counted = |stored| Option::map_or(stored, &[][..], |stored: &Stored| &stored.counted);
        model.cache.recount(counted(old.as_ref()), counted(new.as_ref()));
        self.index(&key, old.as_ref().map(|stored| &stored.object), new.as_ref().map(|stored| &stored.object));

        let unclaimed = old.iter().chain(&new).filter(|stored| stored.placement.is_none());
        let claimants = unclaimed.filter_map(|stored| stored.object.claimants().next());
        self.changes.extend(claimants.map(|name| ObjectChange::Unclaimed(key.sibling(&name.into()))));

        let (was, is) = (old.as_ref().map(|stored| stored.placement), new.as_ref().map(|stored| stored.placement));
        let content: Option<Content> = new.as_ref().map(|stored| stored.object.content.clone());
        self.objects.extend(new.map(|new| (key.clone(), new)));
        if was == is && old.map(|stored| stored.object.content) == content {
            return;
        }
        let former = was.flatten().filter(|_| was != is);
        self.changes.extend(former.map(|id| ObjectChange::Content(id, key.name.clone(), None)));
        self.changes.extend(is.flatten().map(|id| ObjectChange::Content(id, key.name.clone(), content)));
        if was != is
            && let Some((name, _)) = split_object_name(&key.name)
            && let Some(id) = model.placements.find(&key.namespace, name)
            && [was, is].into_iter().flatten().any(|owner| owner != Some(id))
        {
            self.changes.push(ObjectChange::NameContested(id));
        }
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
