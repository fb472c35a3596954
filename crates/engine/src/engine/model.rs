//! What the engine knows, and what each of its parts works on.

use std::collections::VecDeque;
use std::sync::Arc;

use api::Metadata;

use super::outputs::OutputCache;
use super::placements::{PlacementState, PlacementStore};
use super::protocol::{Key, News, Notice};
use super::settings::Settings;
use super::timers::{Timer, Timers};
use super::update::Trigger;
use crate::cache::{Bits, Cache, PlacementId, PlacementInfo};
use crate::clock::Now;
use crate::moves::{self, Freeze, Situation, Wait};
use crate::policy::{Defaults, Policy};
use crate::schedule::{Context, Outage, Stopwatch};

#[derive(Clone)]
pub struct Model {
    pub settings: Settings,
    pub now: Now,
    pub timers: Timers,
    pub leading: bool,
    pub cache: Cache,
    pub outage: Outage,
    pub placements: PlacementStore,
    pub outputs: OutputCache,
    pub notices: VecDeque<Notice>,
    /// Victims evicted since the start, one for each cluster that they lost.
    pub preemptions: u64,
}

impl Model {
    pub fn new(settings: Settings) -> Self {
        Self {
            outage: Outage::new(settings.outage),
            settings,
            now: Now::default(),
            timers: Timers::default(),
            leading: false,
            cache: Cache::default(),
            placements: PlacementStore::default(),
            outputs: OutputCache::default(),
            notices: VecDeque::new(),
            preemptions: 0,
        }
    }

    pub fn add_placement(&mut self, key: &Key, metadata: &Metadata) -> PlacementId {
        self.cache.add_placement(PlacementInfo::new(
            key.namespace.clone(),
            key.name.clone(),
            metadata.creation_timestamp,
        ));
        self.placements.insert(key.clone(), &metadata.uid)
    }

    /// One that can only hold room, and that no one finds by name.
    pub fn add_stand_in(&mut self, key: &Key) -> PlacementId {
        let name = format!("{} (orphaned)", key.name).into();
        self.cache.add_placement(PlacementInfo::new(key.namespace.clone(), name, None));
        self.placements.insert_nameless()
    }

    pub fn free_placement(&mut self, id: PlacementId) {
        self.placements.free(id);
        self.cache.remove_placement(id);
    }

    pub fn compile(&mut self, id: PlacementId, is_edit: bool) {
        let Settings {
            max_updates_per_minute,
            publish_scores,
            moves,
            healthy_first,
            stable_groups,
            spec_annotation,
            grant_requests,
            ..
        } = self.settings;
        let limits = self.settings.tenants.of(&self.placements[id].key.namespace);
        let defaults = Defaults {
            spec_annotation,
            grant_requests,
            limits,
            max_updates_per_minute,
            publish_scores,
            moves,
            healthy_first,
            stable_groups,
        };
        let placement = &mut self.placements[id];
        let policy = match placement.is_ours() {
            true => Policy::compile(&placement.object, defaults, &mut self.cache, id, self.now.wall),
            false => Policy::default(),
        };
        placement.scope = self.cache.sets.scope(&placement.key.namespace, &policy.cluster_sets);
        if is_edit {
            placement.moves.note_edit(&placement.policy, &policy);
        }
        self.outputs.set(id, &policy.outputs);
        let is_capped_anew = (policy.refused_priority, policy.priority)
            != (placement.policy.refused_priority, placement.policy.priority);
        placement.active_mut().into_iter().for_each(|active| active.hints_due |= is_capped_anew);
        // The old policy goes last, so that what both use is not computed again.
        self.placements.set_policy(id, policy).release(&mut self.cache, id);
    }

    pub fn decides(&self, id: PlacementId) -> bool {
        self.leading && self.placements[id].is_ours()
    }

    pub fn context(&self, id: PlacementId) -> Context<'_> {
        let PlacementState { policy, scope, published, moves, .. } = &self.placements[id];
        let granted = published.granted.as_ref();
        let asks_more = (policy.requests.as_ref())
            .is_some_and(|wanted| granted.is_none_or(|had| !Arc::ptr_eq(had, wanted) && !had.covers(wanted)));
        let has_to_lose = asks_more && !published.passes_again && !self.cache.placements[id].selected().is_empty();
        Context {
            cache: &self.cache,
            id,
            policy,
            scope,
            outage: &self.outage,
            preemption: self.settings.preemption,
            now: self.now.wall,
            pins: &moves.pins,
            number: policy.number,
            requests: if has_to_lose { granted } else { policy.requests.as_ref() },
            granted,
            just_lost: !moves.just_lost.is_empty(),
            regrant: asks_more && !has_to_lose,
            rebalance: false,
            provisional: false,
        }
    }

    /// The context of an evaluation.
    pub fn turn_context(&self, id: PlacementId, provisional: bool) -> Context<'_> {
        Context { rebalance: self.placements[id].pending_rebalance().is_some(), provisional, ..self.context(id) }
    }

    /// Brings what the rules of moving remember up to date. It comes before any look at the placement's clusters.
    pub fn prepare(&mut self, id: PlacementId) {
        let mut memory = std::mem::take(&mut self.placements[id].moves);
        let (record, grace) = (&self.placements[id].published.record, self.settings.binding_grace);
        moves::prepare(&mut memory, &self.turn_context(id, false), record, grace, self.now);
        self.timers.waits.set(Timer::Hold(id), memory.grace_end(grace).map(|end| end.monotonic));
        self.placements[id].moves = memory;
    }

    pub fn set_thaw_timer(&mut self) {
        self.timers.wall.set(Timer::Thaw, self.settings.freeze.next_end(self.now.wall));
    }

    pub fn freeze(&self, id: PlacementId) -> Option<Freeze> {
        let placement = &self.placements[id];
        let by_setting = self.settings.freeze.of(&placement.key.namespace, self.now.wall);
        by_setting.or(placement.policy.moves.freeze.then_some(Freeze::ByPlacement))
    }

    pub fn situation<'a>(
        &'a self,
        cx: Context<'a>,
        candidates: &'a Bits,
        wait: Wait,
        stopwatch: &'a dyn Stopwatch,
    ) -> Situation<'a> {
        let placement = &self.placements[cx.id];
        let required = placement.active().and_then(|active| active.required);
        Situation {
            cx,
            candidates,
            record: &placement.published.record,
            memory: &placement.moves,
            now: self.now,
            binding_grace: self.settings.binding_grace,
            freeze: self.freeze(cx.id),
            approval: placement.object.metadata.annotations.get(api::APPROVE_ANNOTATION).map(String::as_str),
            demand: required.map(Trigger::demand).unwrap_or_default(),
            wait,
            is_written: required.is_none() && placement.update().is_none(),
            capacity: self.outputs.sheet(cx.id),
            stopwatch,
        }
    }

    /// The placements whose own affinity names this one.
    pub fn direct_followers(&self, id: PlacementId) -> impl Iterator<Item = PlacementId> {
        let all = &self.cache.placements;
        all[id].followers.iter().copied().filter(move |&other| all[other].leaders.contains(&Some(id)))
    }

    pub fn notify(&mut self, id: PlacementId, news: News) {
        let placement = &self.placements[id];
        self.notices.push_back(Notice { placement: placement.key.clone(), uid: placement.uid.to_string(), news });
    }
}
