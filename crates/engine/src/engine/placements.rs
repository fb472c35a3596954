//! The placements, each with its policy, its published decision and the phase of its life.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use api::{FieldError, Metadata};
use foldhash::HashMap;

use super::protocol::{Key, version_number};
use super::published::Published;
use super::settings::Settings;
use super::specs::{self, Specs};
use super::update::{Trigger, Update};
use crate::cache::{Cache, ClusterId, Name, PlacementId, Requests, Slab};
use crate::causes::Why;
use crate::moves::{Hold, Memory};
use crate::policy::Policy;
use crate::publish::Report;
use crate::schedule::Pins;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Outside the active phases, a placement's objects say what is published.
#[derive(Clone, Default)]
enum Phase {
    /// It is another controller's, or is being deleted.
    #[default]
    LeftAlone,
    /// It is ours, and this process stands by or has yet to evaluate it.
    Following,
    Active(Box<ActiveState>),
    /// It is now left alone, and keeps its room until it is known what our last write did.
    HandingOver(Box<ActiveState>),
}

/// What a leader keeps for a placement that it has taken over.
#[derive(Clone, Default)]
pub struct ActiveState {
    /// Why the next result is a Required update, whatever it changes.
    pub required: Option<Trigger>,
    /// The update whose decisions are not all written.
    pub update: Option<Update>,
    /// None until the first evaluation.
    pub report: Option<Report>,
    /// None until they are first worked out. The status keeps those that it has until then.
    pub hints: Option<Vec<String>>,
    pub hints_due: bool,

    /// Whether consumers have been given a cluster before.
    pub announced: bool,
    /// The clusters that it wants and a hold keeps it from.
    pub deferred: Vec<Name>,
    /// Why each leaving cluster goes, as far as this process knows.
    pub leaving_causes: HashMap<Name, Why>,
    /// Where it waits for its victims to leave, and on which terms.
    pub reserved: Vec<ClusterId>,
    pub reserved_for: Option<Arc<Requests>>,
    pub reserves_for_edit: bool,
}

#[derive(Clone, Default)]
pub struct PlacementState {
    pub key: Key,
    pub uid: Name,
    pub object: Arc<api::Placement>,
    /// Empty unless the placement is ours.
    pub specs: Specs,
    /// Whether its affinities and those of others, applied or not, lead back to it.
    pub in_cycle: bool,
    /// Before any that it takes from its followers.
    pub own_priority: i32,
    pub published: Published,
    pub memory: Memory,
    /// Those of its last turn, for the applied spec and for the edit.
    pub pins: Pins,
    pub edit_pins: Pins,
    phase: Phase,
    /// Watch events before this version are no newer than a reply that was already applied.
    version_floor: u64,
}

/// How a placement differs from its last version.
pub struct Change {
    pub changed_hands: bool,
    /// Its spec, or one of our annotations.
    pub intent: bool,
    /// Any label or annotation, which an admission policy may read.
    pub metadata: bool,
    pub status: bool,
}

impl PlacementState {
    pub fn replace(&mut self, mut wire: api::Placement, settings: &Settings) -> Change {
        wire.metadata.annotations.remove(LAST_APPLIED);
        let changed_hands = self.set_ours(is_ours(&wire.metadata, settings));
        let old = std::mem::replace(&mut self.object, Arc::new(wire));
        let new = &self.object;
        let metadata =
            old.metadata.labels != new.metadata.labels || old.metadata.annotations != new.metadata.annotations;
        Change { changed_hands, intent: !same_intent(&old, new), metadata, status: old.status != new.status }
    }

    pub fn is_being_deleted(&self) -> bool {
        self.object.metadata.deletion_timestamp.is_some()
    }

    /// Whether it is this controller's to decide.
    pub fn is_ours(&self) -> bool {
        matches!(self.phase, Phase::Following | Phase::Active(_))
    }

    /// Returns whether that is a change.
    pub fn set_ours(&mut self, ours: bool) -> bool {
        let changed = self.is_ours() != ours;
        let active = match std::mem::take(&mut self.phase) {
            Phase::Active(state) | Phase::HandingOver(state) => Some(state),
            Phase::LeftAlone | Phase::Following => None,
        };
        self.phase = match ours {
            true => active.map_or(Phase::Following, Phase::Active),
            false => active.map_or(Phase::LeftAlone, Phase::HandingOver),
        };
        changed
    }

    /// That of the applied spec.
    pub fn policy(&self) -> &Policy {
        &self.specs.applied.policy
    }

    /// Whether an affinity or a tier of its applied spec names that placement.
    pub fn names(&self, other: &Key) -> bool {
        self.key.namespace == other.namespace && self.policy().named_placements().any(|(_, name)| *name == other.name)
    }

    /// Where it has reserved capacity, and on which terms. Until it is active, that is what its state says.
    pub fn reservations(&self, cache: &Cache) -> (Vec<ClusterId>, Option<Arc<Requests>>) {
        if let Some(active) = self.active() {
            return (active.reserved.clone(), active.reserved_for.clone());
        }
        let terms = self.specs.edit.as_ref().and_then(|edit| edit.policy.requests.clone());
        let cleared = self.published.state().cleared_for_edit().filter(|_| terms.is_some());
        (cleared.filter_map(|name| cache.id(name)).collect(), terms)
    }

    pub fn activate(&mut self, state: ActiveState, cache: &Cache) {
        let (reserved, reserved_for) = self.reservations(cache);
        let state = ActiveState { reserves_for_edit: !reserved.is_empty(), reserved, reserved_for, ..state };
        self.phase = Phase::Active(Box::new(state));
    }

    pub fn deactivate(&mut self) {
        (self.memory, self.pins) = Default::default();
        self.phase = if self.is_ours() { Phase::Following } else { Phase::LeftAlone };
    }

    pub fn active(&self) -> Option<&ActiveState> {
        if let Phase::Active(state) | Phase::HandingOver(state) = &self.phase { Some(state) } else { None }
    }

    pub fn active_mut(&mut self) -> Option<&mut ActiveState> {
        if let Phase::Active(state) | Phase::HandingOver(state) = &mut self.phase { Some(state) } else { None }
    }

    /// Makes the next result a Required update, unless something else has.
    pub fn require(&mut self, trigger: Trigger) {
        if let Some(active) = self.active_mut() {
            active.required.get_or_insert(trigger);
        }
    }

    pub fn update(&self) -> Option<&Update> {
        self.active()?.update.as_ref()
    }

    pub fn update_mut(&mut self) -> Option<&mut Update> {
        self.active_mut()?.update.as_mut()
    }

    pub fn report(&self) -> Option<&Report> {
        self.active()?.report.as_ref()
    }

    pub fn holds(&self) -> impl Iterator<Item = Hold> {
        let refusal = self.update().and_then(|update| update.hold(self.published.layout()));
        refusal.into_iter().chain(self.report().into_iter().flat_map(|report| report.holds.iter().cloned()))
    }

    /// By its last evaluation, or else by its status.
    pub fn was_misconfigured(&self) -> bool {
        let mut conditions = self.object.status.iter().flat_map(|status| &status.conditions);
        let by_status = || conditions.any(|it| it.type_ == api::MISCONFIGURED_CONDITION && it.status == "True");
        self.report().map_or_else(by_status, |report| report.problem.is_some())
    }

    /// Each member of a cycle is misconfigured, also one that can go on by its applied spec.
    pub fn cycle(&self) -> Option<FieldError> {
        self.in_cycle.then(specs::cycle)
    }

    pub fn pending_rebalance(&self) -> Option<&str> {
        let wanted = self.object.metadata.annotations.get(api::REBALANCE_ANNOTATION)?;
        (self.published.state().rebalanced.as_deref().map(shortened) != Some(shortened(wanted)))
            .then_some(shortened(wanted))
    }

    pub fn version(&self) -> u64 {
        version_number(&self.object.metadata.resource_version)
    }

    /// A reply has put the model ahead of the watch.
    pub fn ignore_events_up_to(&mut self, version: u64) {
        self.version_floor = version.saturating_add(1);
    }
}

/// As much of a rebalance's value as is stored, beside the state.
fn shortened(value: &str) -> &str {
    &value[..value.floor_char_boundary(1024)]
}

pub fn is_ours(metadata: &Metadata, settings: &Settings) -> bool {
    let disabled =
        metadata.annotations.get(api::DISABLE_ANNOTATION).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let wanted = match metadata.annotations.get(api::SCHEDULER_ANNOTATION) {
        Some(scheduler) if disabled => *scheduler == settings.scheduler_name,
        // One that names another scheduler would be nobody's, so it is reported as misconfigured.
        _ => !disabled && !settings.claimed_only,
    };
    wanted && metadata.deletion_timestamp.is_none()
}

fn same_intent(a: &api::Placement, b: &api::Placement) -> bool {
    fn own_annotations(placement: &api::Placement) -> impl Iterator<Item = (&String, &String)> {
        placement.metadata.annotations.iter().filter(|(key, _)| key.starts_with(api::ANNOTATION_PREFIX))
    }
    a.metadata.generation == b.metadata.generation && a.spec == b.spec && own_annotations(a).eq(own_annotations(b))
}

#[derive(Clone, Default)]
pub struct PlacementStore {
    ids: HashMap<Key, PlacementId>,
    /// At the same ids as the cache's placements.
    states: Slab<PlacementId, PlacementState>,
    /// Those that depend on what others hold.
    needing_room: BTreeSet<PlacementId>,
    /// By namespace, those of them that have a quota.
    under_quota: HashMap<Name, BTreeSet<PlacementId>>,
    /// Inactive placements whose objects have changed.
    stale: BTreeSet<PlacementId>,
}

impl PlacementStore {
    pub fn id(&self, key: &Key) -> Option<PlacementId> {
        self.ids.get(key).copied()
    }

    pub fn find(&self, namespace: &Name, name: &str) -> Option<PlacementId> {
        self.id(&Key { namespace: namespace.clone(), name: name.into() })
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.ids.keys()
    }

    /// Freed ids too, without a look at any placement.
    pub fn ids(&self) -> impl Iterator<Item = PlacementId> + use<> {
        self.states.ids()
    }

    pub fn iter(&self) -> impl Iterator<Item = (PlacementId, &PlacementState)> {
        self.ids().map(|id| (id, &self.states[id])).filter(|(_, state)| !state.key.name.is_empty())
    }

    pub fn listed(&self) -> Vec<PlacementId> {
        self.iter().map(|(id, _)| id).collect()
    }

    pub fn insert(&mut self, key: Key, uid: &str) -> PlacementId {
        let id = self.states.insert(PlacementState { key: key.clone(), uid: uid.into(), ..PlacementState::default() });
        self.ids.insert(key, id);
        id
    }

    pub fn insert_nameless(&mut self) -> PlacementId {
        self.states.insert(PlacementState::default())
    }

    /// The placement can't be found by name any more. Its id stays valid until it is [freed](Self::free).
    pub fn unlist(&mut self, key: &Key) -> Option<PlacementId> {
        self.ids.remove(key).inspect(|&id| _ = self.states[id].set_ours(false))
    }

    pub fn free(&mut self, id: PlacementId) {
        self.stale.remove(&id);
        self.states.remove(id);
    }

    /// Returns the old ones.
    pub fn set_specs(&mut self, id: PlacementId, specs: Specs) -> Specs {
        match specs.iter().any(|compiled| compiled.policy.needs_room()) {
            true => self.needing_room.insert(id),
            false => self.needing_room.remove(&id),
        };
        let namespace = &self.states[id].key.namespace;
        if specs.iter().any(|compiled| compiled.policy.quota.is_some() && compiled.policy.needs_room()) {
            self.under_quota.entry(namespace.clone()).or_default().insert(id);
        } else if self.under_quota.get_mut(namespace).is_some_and(|ids| ids.remove(&id) && ids.is_empty()) {
            self.under_quota.remove(namespace);
        }
        std::mem::replace(&mut self.states[id].specs, specs)
    }

    pub fn under_quota(&self, namespace: &str) -> impl Iterator<Item = PlacementId> + use<'_> {
        self.under_quota.get(namespace).into_iter().flatten().copied()
    }

    pub fn needing_room(&self) -> &BTreeSet<PlacementId> {
        &self.needing_room
    }

    pub fn mark_stale(&mut self, id: PlacementId) {
        self.stale.insert(id);
    }

    pub fn pop_stale(&mut self) -> Option<PlacementId> {
        self.stale.pop_first()
    }

    pub fn is_old_news(&self, key: &Key, version: &str) -> bool {
        self.id(key).is_some_and(|id| version_number(version) < self.states[id].version_floor)
    }

    pub fn accept_any_version(&mut self) {
        self.ids.values().for_each(|&id| self.states[id].version_floor = 0);
    }
}

impl Index<PlacementId> for PlacementStore {
    type Output = PlacementState;

    fn index(&self, id: PlacementId) -> &PlacementState {
        &self.states[id]
    }
}

impl IndexMut<PlacementId> for PlacementStore {
    fn index_mut(&mut self, id: PlacementId) -> &mut PlacementState {
        &mut self.states[id]
    }
}
