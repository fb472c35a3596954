//! What the engine knows, and what each of its parts works on.

use std::collections::VecDeque;
use std::sync::Arc;

use super::placements::{PlacementState, PlacementStore};
use super::protocol::{Key, News, Notice};
use super::settings::Settings;
use super::timers::Timers;
use crate::api::Metadata;
use crate::cache::{Cache, PlacementId, PlacementInfo};
use crate::clock::Now;
use crate::policy::{Defaults, Policy};
use crate::schedule::{Context, Outage};

#[derive(Clone)]
pub struct Model {
    pub settings: Settings,
    pub now: Now,
    pub timers: Timers,
    pub leading: bool,
    pub cache: Cache,
    pub outage: Outage,
    pub placements: PlacementStore,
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
            notices: VecDeque::new(),
            preemptions: 0,
        }
    }

    pub fn add_placement(&mut self, key: &Key, metadata: &Metadata) -> PlacementId {
        let (namespace, name, created) = (key.namespace.clone(), key.name.clone(), metadata.creation_timestamp);
        self.cache.add_placement(PlacementInfo { namespace, name, created, ..PlacementInfo::default() });
        self.placements.insert(key.clone(), &metadata.uid)
    }

    pub fn free_placement(&mut self, id: PlacementId) {
        self.placements.free(id);
        self.cache.remove_placement(id);
    }

    pub fn compile(&mut self, id: PlacementId) {
        let Settings { max_updates_per_minute, publish_scores, healthy_first, stable_groups, .. } = self.settings;
        let defaults = Defaults { max_updates_per_minute, publish_scores, healthy_first, stable_groups };
        let placement = &mut self.placements[id];
        let policy = match placement.is_ours() {
            true => Policy::compile(&placement.object, defaults, &mut self.cache, id, self.now.wall),
            false => Policy::default(),
        };
        placement.scope = self.cache.sets.scope(&placement.key.namespace, &policy.cluster_sets);
        // The old policy goes last, so that what both use is not computed again.
        self.placements.set_policy(id, policy).release(&mut self.cache, id);
    }

    pub fn decides(&self, id: PlacementId) -> bool {
        self.leading && self.placements[id].is_ours()
    }

    pub fn context(&self, id: PlacementId) -> Context<'_> {
        let PlacementState { policy, scope, published, .. } = &self.placements[id];
        Context {
            cache: &self.cache,
            id,
            policy,
            scope,
            outage: &self.outage,
            preemption: self.settings.preemption,
            now: self.now.wall,
            regrant: policy.requests.as_ref().is_some_and(|wanted| {
                published.granted.as_ref().is_none_or(|had| !Arc::ptr_eq(had, wanted) && !had.covers(wanted))
            }),
            rebalance: false,
            provisional: false,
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
