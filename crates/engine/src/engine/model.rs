//! What the engine knows, and what each of its parts works on.

use std::collections::VecDeque;

use api::Metadata;

use super::outputs::OutputCache;
use super::placements::{PlacementState, PlacementStore};
use super::protocol::{Key, News, Notice};
use super::settings::Settings;
use super::specs::Compiled;
use super::timers::{Timer, Timers};
use super::update::Trigger;
use crate::cache::{Bits, Cache, ClusterId, PlacementId, PlacementInfo, Requests};
use crate::clock::Now;
use crate::moves::{self, Brake, Freeze, Situation, Wait};
use crate::schedule::{Context, Stopwatch};
use crate::select::cel::Group;

#[derive(Clone)]
pub struct Model {
    pub settings: Settings,
    pub now: Now,
    pub timers: Timers,
    pub leading: bool,
    pub cache: Cache,
    pub brake: Option<Brake>,
    /// For a forecast: graces, settling and overlaps count as over.
    pub skips_waits: bool,
    pub is_long_connected: bool,
    pub placements: PlacementStore,
    pub outputs: OutputCache,
    pub notices: VecDeque<Notice>,
    /// Victims evicted since the start, one for each cluster that they lost.
    pub preemptions: u64,
}

impl Model {
    pub fn new(settings: Settings) -> Self {
        let mut model = Self {
            brake: None,
            skips_waits: false,
            is_long_connected: false,
            settings: Settings::default(),
            now: Now::default(),
            timers: Timers::default(),
            leading: false,
            cache: Cache::default(),
            placements: PlacementStore::default(),
            outputs: OutputCache::default(),
            notices: VecDeque::new(),
            preemptions: 0,
        };
        model.set_settings(settings);
        model
    }

    pub fn set_settings(&mut self, settings: Settings) {
        (self.cache.timing.grace, self.cache.timing.recovery) = (settings.unreachable_grace, settings.outage_recovery);
        self.settings = settings;
    }

    pub fn add_placement(&mut self, key: &Key, metadata: &Metadata) -> PlacementId {
        self.cache.add_placement(PlacementInfo::new(
            key.namespace.clone(),
            key.name.clone(),
            metadata.creation_timestamp,
        ));
        self.placements.insert(key.clone(), &metadata.uid)
    }

    /// Adds a placeholder for the allocations of orphaned decisions.
    pub fn add_stand_in(&mut self, key: &Key) -> PlacementId {
        let name = format!("{} (orphaned)", key.name).into();
        self.cache.add_placement(PlacementInfo::new(key.namespace.clone(), name, None));
        self.placements.insert_nameless()
    }

    pub fn free_placement(&mut self, id: PlacementId) {
        self.placements.free(id);
        self.cache.remove_placement(id);
    }

    pub fn decides(&self, id: PlacementId) -> bool {
        self.leading && self.placements[id].is_ours()
    }

    /// By the placement's applied spec.
    pub fn context(&self, id: PlacementId) -> Context<'_> {
        self.context_of(id, &self.placements[id].specs.applied)
    }

    pub fn context_of<'a>(&'a self, id: PlacementId, Compiled { policy, scope, .. }: &'a Compiled) -> Context<'a> {
        let PlacementState { published, memory, pins, .. } = &self.placements[id];
        let (requests, granted) = (policy.requests.as_ref(), published.state().requests());
        let (each, granted_each) = (policy.outputs.each.as_ref(), published.state().each());
        Context {
            cache: &self.cache,
            id,
            policy,
            scope,
            preemption: self.settings.preemption,
            now: self.now.wall,
            pins,
            number: policy.number,
            requests,
            granted,
            each,
            granted_each,
            sheets: &self.outputs,
            consulted: None,
            just_lost: !memory.just_lost.is_empty(),
            regrant: Requests::grow(granted, requests) || Requests::grow(granted_each, each),
            rebalance: false,
            minds_recovery: !self.cache.placements[id].published.is_empty(),
        }
    }

    /// The context of an evaluation.
    pub fn turn_context<'a>(&'a self, id: PlacementId, compiled: &'a Compiled) -> Context<'a> {
        let placement = &self.placements[id];
        let cx = Context { rebalance: placement.pending_rebalance().is_some(), ..self.context_of(id, compiled) };
        // What the applied spec pins is no part of an edit.
        if std::ptr::eq(compiled, &placement.specs.applied) { cx } else { Context { pins: &placement.edit_pins, ..cx } }
    }

    /// Comes before each turn.
    pub fn set_pins(&mut self, id: PlacementId) {
        let PlacementState { published, memory, specs, .. } = &self.placements[id];
        let (state, is_frozen) = (published.state(), self.freeze(id).is_some());
        let pins = moves::pins(state, memory, &self.turn_context(id, &specs.applied), is_frozen);
        let edit_pins =
            specs.edit.as_ref().map(|edit| moves::pins_for_edit(state, memory, &self.turn_context(id, edit)));
        (self.placements[id].pins, self.placements[id].edit_pins) = (pins, edit_pins.unwrap_or_default());
    }

    /// Replaces the answers that the placement waits for: those that the layout lacks, and those that were `consulted`
    /// for the applied spec and for the edit. Returns whether there are any.
    pub fn ask(
        &mut self,
        id: PlacementId,
        applies_edit: bool,
        unanswered: Vec<(ClusterId, Group)>,
        consulted: &[Bits; 2],
    ) -> bool {
        let specs = &self.placements[id].specs;
        let outputs = [&specs.applied, specs.latest()].map(|compiled| &compiled.policy.outputs);
        let (in_force, other) = (usize::from(applies_edit), usize::from(!applies_edit));
        if outputs[0].expressions == outputs[1].expressions {
            let mut both = consulted[0].clone();
            both.add(&consulted[1]);
            return self.outputs.ask(id, outputs[0], unanswered, both);
        }
        self.outputs.ask(id, outputs[in_force], unanswered, consulted[in_force].clone())
            | self.outputs.ask(id, outputs[other], Vec::new(), consulted[other].clone())
    }

    pub fn set_thaw_timer(&mut self) {
        self.timers.wall.set(Timer::Thaw, self.settings.freeze.next_end(self.now.wall));
    }

    fn freeze(&self, id: PlacementId) -> Option<Freeze> {
        let placement = &self.placements[id];
        let by_setting = self.settings.freeze.of(&placement.key.namespace, self.now.wall);
        by_setting.or(placement.policy().moves.freeze.then_some(Freeze::ByPlacement))
    }

    pub fn situation<'a>(&'a self, id: PlacementId, wait: Wait, stopwatch: &'a dyn Stopwatch) -> Situation<'a> {
        let placement = &self.placements[id];
        let required = placement.active().and_then(|active| active.required);
        Situation {
            state: placement.published.state(),
            memory: &placement.memory,
            writer: self.settings.lease.as_ref(),
            now: self.now,
            binding_grace: self.settings.binding_grace,
            is_guarded: self.settings.moves.guard,
            brake: self.brake,
            freeze: self.freeze(id),
            approval: placement.object.metadata.annotations.get(api::APPROVE_ANNOTATION).map(String::as_str),
            rebalance: placement.pending_rebalance(),
            has_new_limits: placement.specs.has_new_limits,
            demand: required.map(Trigger::demand).unwrap_or_default(),
            wait,
            is_written: required.is_none() && placement.update().is_none(),
            skips_waits: self.skips_waits,
            stopwatch,
        }
    }

    /// The placements whose own affinity names this one.
    pub fn direct_followers(&self, id: PlacementId) -> impl Iterator<Item = PlacementId> {
        let all = &self.cache.placements;
        all[id].followers.iter().copied().filter(move |&other| all[other].leaders.contains(&id))
    }

    pub fn notify(&mut self, id: PlacementId, news: News) {
        let placement = &self.placements[id];
        self.notices.push_back(Notice { placement: placement.key.clone(), uid: placement.uid.to_string(), news });
    }
}
