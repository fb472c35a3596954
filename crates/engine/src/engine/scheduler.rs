//! The engine: its parts, and the loop that gives the queued placements their turn.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use api::{Kind, ReportKind};

use super::affinity::AffinityGraph;
use super::cel::CelJobs;
use super::census::Census;
use super::decisions::DecisionCache;
use super::drains::Drains;
use super::hints;
use super::limits::RateLimits;
use super::model::Model;
use super::orphans::Orphans;
use super::protocol::{Admit, Key, Notice, Object, Reply, Request, RequestId};
use super::queue::SchedulingQueue;
use super::readiness::WaitList;
use super::reservations::{Reservations, Waiting};
use super::settings::Settings;
use super::summary::{Gauges, PlacementSummary};
use super::timers::Timer;
use super::update::Urgency;
use super::worker::{Computed, Job, Lane};
use super::writer::Writer;
use crate::cache::{Cache, Name, PlacementId, ReportEvent};
use crate::clock::Now;
use crate::lints::Audience;
use crate::moves::{Batches, Brake, Verdict};
use crate::schedule::{Context, Stopwatch};

/// Evaluations in one step. The caller gets to send requests and take in events between steps.
pub const BATCH: usize = 128;
/// An evaluation counts as one more for each so many clusters that it publishes.
const CLUSTERS_PER_EVALUATION: usize = 32;

#[derive(Debug)]
pub enum Event {
    /// A watch saw an object added or changed.
    Put(Object),
    /// A watch saw an object deleted, at this `resourceVersion`.
    Deleted { kind: Kind, key: Key, version: String },
    /// A consistent list is about to be requested, and this kind's earlier watch has ended.
    Listing(Kind),
    /// That list, complete. Objects that could not be decoded keep their last readable state.
    Listed { kind: Kind, objects: Vec<Object>, unreadable: Vec<Key> },
    /// News of the consumers' reports. An engine that is sent none takes it that there are none.
    Reports(ReportKind, ReportEvent),
    /// The one answer that every [`Request`] must get.
    Replied(RequestId, Reply),
    /// The one result that every [`Job`] must get.
    Computed(Computed),
    /// These apply from now on. `scheduler_name` and `claimed_only` must stay as they are.
    Settings(Box<Settings>),
    /// Start deciding. All six kinds must be listed, and must show all that earlier leaders wrote.
    Lead,
    /// The process is about to end, so the records that are being gathered are written now.
    Stopping,
    /// Stop deciding and only follow the hub, as the engine does at first.
    StandBy,
}

#[derive(Clone)]
pub struct Engine {
    pub(super) model: Model,
    pub(super) queue: SchedulingQueue,
    pub(super) affinities: AffinityGraph,
    pub(super) cel: CelJobs,
    pub(super) waiting: WaitList,
    pub(super) limits: RateLimits,
    pub(super) decisions: DecisionCache,
    pub(super) writer: Writer,
    pub(super) reservations: Reservations,
    pub(super) drains: Drains,
    pub(super) orphans: Orphans,
    pub(super) batches: Batches,
    /// The placements that still publish a silent cluster.
    pub(super) keeping_silent: BTreeSet<PlacementId>,
    /// Those of them that have a tier with `placement`.
    pub(super) awaiting_standby: BTreeSet<PlacementId>,
    presumed_lost: BTreeSet<Name>,
}

impl Engine {
    /// It stands by until [`Event::Lead`].
    pub fn new(settings: Settings) -> Self {
        Self {
            limits: RateLimits::new(settings.hub_updates_per_minute),
            model: Model::new(settings),
            queue: SchedulingQueue::default(),
            affinities: AffinityGraph::default(),
            cel: CelJobs::default(),
            waiting: WaitList::default(),
            decisions: DecisionCache::default(),
            writer: Writer::default(),
            reservations: Reservations::default(),
            drains: Drains::default(),
            orphans: Orphans::default(),
            batches: Batches::default(),
            keeping_silent: BTreeSet::new(),
            awaiting_standby: BTreeSet::new(),
            presumed_lost: BTreeSet::new(),
        }
    }

    /// Gives a batch of the queued placements their turn. Returns whether more are left.
    pub fn step(&mut self, now: impl Into<Now>, stopwatch: &dyn Stopwatch) -> bool {
        self.step_by(BATCH, now.into(), stopwatch)
    }

    pub(super) fn step_by(&mut self, batch: usize, now: Now, stopwatch: &dyn Stopwatch) -> bool {
        self.catch_up(now);

        self.call_rate_limited();
        let mut evaluations = 0;
        while evaluations < batch {
            let was_hurried = self.queue.is_hurried();
            let Some(id) = self.next_turn() else {
                // What those turns found out may lift the brake.
                self.observe_brake();
                if self.queue.is_empty() {
                    self.judge_batches();
                }
                return !self.queue.is_empty();
            };
            if self.serve(id, stopwatch) {
                evaluations += 1 + self.model.cache.placements[id].published.len() / CLUSTERS_PER_EVALUATION;
            }
            // The removals are ready to be sent.
            if was_hurried && !self.queue.is_hurried() {
                break;
            }
        }
        true
    }

    /// The most urgent request. Take one only when it can be sent at once.
    pub fn next_request(&mut self) -> Option<Request> {
        self.next_request_of(Admit::Any)
    }

    pub fn next_request_of(&mut self, admit: Admit) -> Option<Request> {
        self.writer.next_request(&mut self.model, &mut self.decisions, &self.queue, admit)
    }

    pub fn has_request(&self, admit: Admit) -> bool {
        self.writer.most_urgent(admit).is_some()
    }

    /// Whether the next request takes a lost cluster out of a decision.
    pub fn has_urgent_request(&self) -> bool {
        self.writer.most_urgent(Admit::Any) == Some(Urgency::Lost)
    }

    /// A lane has one job out at a time.
    pub fn next_job(&mut self, lane: Lane) -> Option<Job> {
        self.cel.memory.settle(&mut self.model, &mut self.queue);
        self.cel.next(&mut self.model, lane)
    }

    pub fn next_notice(&mut self) -> Option<Notice> {
        self.model.notices.pop_front()
    }

    /// When [`Self::step`] is due although nothing has happened.
    pub fn next_wake(&self) -> Option<Now> {
        self.model.timers.next(self.model.now).map(|(time, _)| time)
    }

    /// For a dry run, which shows what will land. Letting its clock run instead would expire scores too.
    pub fn lift_rate_limits(&mut self) {
        self.limits.lift();
    }

    /// For a forecast: from now on, graces, settling and overlaps count as over.
    pub fn skip_waits(&mut self) {
        self.model.skips_waits = true;
        self.model.placements.listed().into_iter().for_each(|id| self.queue.mark(&self.model, id));
    }

    /// For a dry run, which stands for a controller that has long been connected, so that no score's grace begins now.
    pub fn presume_connected(&mut self) {
        self.model.is_long_connected = true;
    }

    /// For a rehearsal: the deletion of these clusters stands for an outage, and so awaits no approval.
    pub fn presume_lost(&mut self, clusters: &BTreeSet<Name>) {
        self.presumed_lost.extend(clusters.iter().cloned());
    }

    /// For a rehearsal that is about to lose or drain these clusters. Their placements are queued first, so that none is
    /// asked whether each of the changes concerns it.
    pub fn queue_placements_on(&mut self, clusters: &BTreeSet<Name>) {
        let cache = &self.model.cache;
        let publishers = clusters.iter().filter_map(|name| cache.id(name)).flat_map(|id| &cache.info(id).publishers);
        publishers.filter(|&&id| self.model.decides(id)).for_each(|&id| self.queue.mark(&self.model, id));
    }

    pub fn is_leading(&self) -> bool {
        self.model.leading
    }

    pub fn cache(&self) -> &Cache {
        &self.model.cache
    }

    pub fn outage_brake(&self) -> bool {
        Brake::of(&self.model.cache, self.model.settings.outage_threshold).is_some()
    }

    pub fn gauges(&self) -> Gauges {
        Gauges::of(&self.model, &self.queue, &self.limits, &self.writer)
    }

    pub fn census(&self) -> Census {
        Census::of(&self.model)
    }

    pub fn summaries(&self) -> BTreeMap<Key, PlacementSummary> {
        let all = self.model.placements.iter();
        all.map(|(id, it)| (it.key.clone(), PlacementSummary::of(&self.model, &self.decisions, id))).collect()
    }

    /// By the placement's present spec, whether or not that is applied.
    pub fn latest_context(&self, placement: &Key) -> Option<Context<'_>> {
        self.model
            .placements
            .id(placement)
            .map(|id| self.model.context_of(id, self.model.placements[id].specs.latest()))
    }

    /// By its applied spec.
    pub fn context(&self, placement: &Key) -> Option<Context<'_>> {
        self.model.placements.id(placement).map(|id| self.model.context(id))
    }

    /// The placements that wait for free capacity or quota, in the order in which they are served.
    pub fn waiting(&self) -> Vec<Waiting> {
        self.reservations.waiting(&self.model, &self.queue)
    }

    /// What is valid in the placement but probably not meant, for someone who can read the whole hub.
    pub fn hints(&self, placement: &Key) -> Vec<String> {
        let id = self.model.placements.id(placement);
        id.map_or_else(Vec::new, |id| hints::find(&self.model, id, Audience::Administrator))
    }

    pub(super) fn next_turn(&mut self) -> Option<PlacementId> {
        self.affinities.relink(&mut self.model, &mut self.queue);
        self.cel.memory.settle(&mut self.model, &mut self.queue);
        self.reservations.refresh(&mut self.model, &mut self.queue);
        self.waiting.wake_next(&mut self.queue);
        self.queue.sweep_to_next_turn(&self.model);
        if self.queue.is_empty() {
            self.call_rate_limited();
        }
        let next = self.queue.pop(&self.model);
        if next.is_none() {
            self.waiting.note_idle();
        }
        next
    }

    /// Queues those whose turn has come under the hub-wide cap, or in a drain.
    fn call_rate_limited(&mut self) {
        self.drains.call_next(&mut self.model, &mut self.queue, !self.limits.is_lifted());
        if let Some(id) = self.limits.call_next(&mut self.model) {
            self.queue.mark(&self.model, id);
        }
    }

    /// Judges the gathered withdrawals and mismatches that are due. The queue must be empty, or one event could be judged in parts.
    fn judge_batches(&mut self) {
        let (model, is_hub_evaluated, is_dry_run) = (&mut self.model, self.waiting.is_empty(), self.limits.is_lifted());
        // A dry run waits for nothing, and stands for a controller that has had no crash.
        let now =
            if is_dry_run && is_hub_evaluated { model.now.monotonic + Duration::MAX } else { model.now.monotonic };
        let states =
            model.placements.iter().filter(|(_, it)| it.is_ours() && !is_dry_run).map(|(_, it)| it.published.state());
        for (id, entry, verdict) in
            self.batches.judge(&model.cache, model.settings.sweep_threshold, is_hub_evaluated, now, states)
        {
            let is_lost = self.presumed_lost.contains(model.cache.name(entry.cluster));
            let verdict = if is_lost { Verdict::Pass } else { verdict };
            model.placements[id].memory.verdicts.insert((entry.cluster, entry.is_withdrawal), verdict);
            self.queue.mark(model, id);
        }
        model.timers.waits.set(Timer::Batch, self.batches.due(is_hub_evaluated));
    }

    pub(super) fn observe_brake(&mut self) {
        let brake = Brake::of(&self.model.cache, self.model.settings.outage_threshold);
        if std::mem::replace(&mut self.model.brake, brake) != brake {
            self.keeping_silent.iter().for_each(|&id| self.queue.mark(&self.model, id));
        }
    }
}
