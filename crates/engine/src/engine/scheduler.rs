//! The engine: what it does with an event, and a placement's turn from top to bottom.

use std::collections::BTreeMap;
use std::time::Duration;

use api::Kind;
use foldhash::HashSet;

use super::affinity::AffinityGraph;
use super::cel::{self, CelJobs};
use super::census::Census;
use super::decisions::{DecisionCache, Fate, ObjectChange};
use super::drains::Drains;
use super::limits::RateLimits;
use super::model::Model;
use super::orphans::Orphans;
use super::outage::{self, InheritedOutage};
use super::proposal::{self, Proposal};
use super::protocol::{Admit, Key, News, Notice, Object, Reply, Request, RequestId, version_number};
use super::queue::SchedulingQueue;
use super::readiness::{self, Readiness, WaitList};
use super::reservations::{Reservations, Waiting};
use super::settings::Settings;
use super::summary::{Gauges, PlacementSummary};
use super::timers::Timer;
use super::update::{Trigger, UpdateKind, Urgency};
use super::worker::{Computed, Job, Lane};
use super::writer::{Failure, Flight, Progress, Writer};
use super::{announce, assume, changes, hints, lost};
use crate::cache::{Cache, PlacementId};
use crate::causes::Changes;
use crate::clock::Now;
use crate::invalidate::LastEvaluation;
use crate::lints::Audience;
use crate::moves::{self, Terms, Wait};
use crate::publish::Report;
use crate::schedule::{self, Context, Nomination, Stage, Stopwatch};

/// Evaluations in one step. The caller gets to send requests and take in events between steps.
pub const BATCH: usize = 128;
/// An evaluation counts as one more for each so many clusters that it publishes.
const CLUSTERS_PER_EVALUATION: usize = 32;
/// A placement that is held has no short cut for scores, so it looks at them together.
const RESCORE_AFTER: Duration = Duration::from_secs(1);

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
    /// The one answer that every [`Request`] must get.
    Replied(RequestId, Reply),
    /// The one result that every [`Job`] must get.
    Computed(Computed),
    /// These apply from now on. `scheduler_name` and `claimed_only` must stay as they are.
    Settings(Box<Settings>),
    /// Start deciding. All six kinds must be listed, and must show all that earlier leaders wrote.
    Lead,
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
    inherited_outage: InheritedOutage,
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
            inherited_outage: InheritedOutage::default(),
        }
    }

    /// Applies an event to the model, and queues the placements that it touches for the next [`Self::step`].
    pub fn handle(&mut self, event: Event, now: impl Into<Now>) {
        self.set_time(now.into());
        let changes_clusters = matches!(
            event,
            Event::Put(Object::Cluster(..)) | Event::Deleted { kind: Kind::ManagedCluster, .. } | Event::Listed { .. }
        );
        match event {
            Event::Put(object) => self.put(object),
            Event::Deleted { kind, key, version } => self.remove(kind, key, Some(&version)),
            // The list will be newer than any reply so far, and after a restore of etcd its versions may be lower.
            Event::Listing(Kind::PlacementDecision) => self.decisions.accept_any_version(),
            Event::Listing(Kind::Placement) => self.model.placements.accept_any_version(),
            Event::Listing(_) => {}
            Event::Listed { kind, objects, unreadable } => self.relist(kind, objects, unreadable),
            Event::Replied(request, reply) => self.take_reply(request, reply),
            Event::Computed(computed) => {
                self.cel.finish(&mut self.model, &mut self.queue, computed, |id| self.waiting.contains(id));
            }
            Event::Settings(settings) => self.configure(*settings),
            Event::Lead => self.set_leading(true),
            Event::StandBy => self.set_leading(false),
        }
        if changes_clusters {
            outage::observe(&mut self.model, &mut self.queue);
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
                self.inherited_outage.look(&mut self.model, &mut self.queue);
                return !self.queue.is_empty();
            };
            if self.take_turn(id, stopwatch) {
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

    pub fn cache(&self) -> &Cache {
        &self.model.cache
    }

    pub fn outage_brake(&self) -> bool {
        self.model.outage.brake_is_on()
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

    pub fn context(&self, placement: &Key) -> Option<Context<'_>> {
        self.model.placements.id(placement).map(|id| self.model.context(id))
    }

    /// The placements that wait for room or quota, in the order in which they are served.
    pub fn waiting(&self) -> Vec<Waiting> {
        self.reservations.waiting(&self.model, &self.queue)
    }

    /// What is valid in the placement but probably not meant, for someone who can read the whole hub.
    pub fn hints(&self, placement: &Key) -> Vec<String> {
        let id = self.model.placements.id(placement);
        id.map_or_else(Vec::new, |id| hints::find(&self.model, id, Audience::Administrator))
    }

    // A placement's turn.

    pub(super) fn next_turn(&mut self) -> Option<PlacementId> {
        self.affinities.relink(&mut self.model, &mut self.queue);
        self.reservations.refresh(&mut self.model, &mut self.queue);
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

    /// Returns whether the placement was evaluated.
    pub(super) fn take_turn(&mut self, id: PlacementId, stopwatch: &dyn Stopwatch) -> bool {
        let readiness = self.readiness(id);
        let mut evaluates = readiness.is_some() && self.queue.take_work(&self.model, id);
        if let Some(readiness) = readiness.as_ref().filter(|_| evaluates) {
            stopwatch.time(Stage::Evaluation, &mut || evaluates = self.evaluate(id, readiness, stopwatch));
        }
        if readiness == Some(Readiness::Provisional) {
            self.queue.keep_work(id);
        }
        self.limits.end_turn(id, evaluates);
        // 6. Publish: plan the writes, and line up the first for `next_request`.
        self.publish(id);
        readiness::wake_followers(&self.model, &mut self.queue, id);
        evaluates
    }

    /// None if it has nothing to do, or must wait.
    fn readiness(&mut self, id: PlacementId) -> Option<Readiness> {
        let sheet = self.model.outputs.sheet(id);
        let gaps = self.model.decides(id).then(|| cel::gaps(&self.model.context(id), sheet, &mut self.cel));
        let gaps = gaps.filter(|_| self.queue.has_work(id));
        let readiness = gaps.map(|gaps| self.waiting.readiness(&mut self.model, &mut self.queue, id, gaps));
        self.queue.set_blocked(id, readiness.as_ref().and_then(|it| it.as_ref().err().copied()));
        readiness?.inspect_err(|_| lost::watch(&mut self.model, id)).ok()
    }

    /// For a placement that still can't be evaluated.
    fn remove_lost(&mut self, id: PlacementId) {
        // Preparing clears the timer of a hold, which only an evaluation sets again.
        if self.queue.blocked(id).is_none() {
            return;
        }
        self.mirror_stale();
        self.model.prepare(id);
        let (placement, lost) = (&self.model.placements[id], lost::for_sure(&self.model, id));
        let has_names = self.decisions.name_taken(&placement.key, id, &placement.published.layout).is_none();
        if has_names && !lost.is_empty() {
            self.activate(id);
            assume::keep_quota(&mut self.model, id, &lost);
            assume::remove(&mut self.model, &mut self.queue, id, &lost, Trigger::ClusterLost);
            assume::allocate(&mut self.model, &mut self.queue, id);
            self.writer.restart(id, Trigger::ClusterLost);
            self.publish(id);
        }
    }

    /// The steps that change nothing.
    pub(super) fn propose(
        &self,
        id: PlacementId,
        readiness: &Readiness,
        wait: Wait,
        stopwatch: &dyn Stopwatch,
    ) -> (Context<'_>, Proposal) {
        let (placement, cx) =
            (&self.model.placements[id], self.model.turn_context(id, *readiness == Readiness::Provisional));
        let candidates = cx.candidates();
        let situation = self.model.situation(cx, &candidates, wait, stopwatch);
        let misconfigured = |problem| (cx, Proposal::misconfigured(&situation, placement, &self.decisions, problem));
        let in_cel = if let Readiness::Misconfigured(problem) = readiness { Some(problem.clone()) } else { None };
        if let Some(problem) = placement.problem().or(in_cel) {
            return misconfigured(problem);
        }

        // 1. Schedule: where it should be.
        let terms = Terms::choose(&situation);
        let on_terms = if terms.cx.regrant { cx.grown() } else { cx };
        let (outcome, ranking) = schedule::evaluate(&on_terms, &candidates, stopwatch);
        let last_evaluation = LastEvaluation::new(&on_terms, &candidates, &outcome, ranking);

        // 2. Moves: how far to go now, and what holds the rest.
        let mut next = moves::decide(&situation, terms, &outcome);

        // 3. Layout: in which groups and objects, and with what shares and values.
        match proposal::lay_out(&situation, placement, &self.decisions, self.model.outputs.sheet(id), &mut next) {
            Ok(layout) => (on_terms, Proposal::sound(&situation, placement, (outcome, last_evaluation), next, layout)),
            Err(problem) => misconfigured(problem),
        }
    }

    /// Returns false if it must first wait for answers, to be evaluated again when they come.
    fn evaluate(&mut self, id: PlacementId, readiness: &Readiness, stopwatch: &dyn Stopwatch) -> bool {
        self.activate(id);
        self.model.prepare(id);
        self.limits.begin_evaluation(&mut self.model, id);
        let (_, mut proposal) = self.propose(id, readiness, self.limits.wait(&self.model, id), stopwatch);
        if self.model.outputs.ask(id, std::mem::take(&mut proposal.account.unanswered)) {
            self.queue.keep_work(id);
            self.readiness(id);
            return false;
        }
        let is_doubtful = proposal.drop_doubtful_nominations(&self.model, id);
        self.model.placements[id].moves.note_evaluation(&mut proposal.next);
        self.drains.set_waiting(id, &proposal.next.drain_waits);

        // 4. Pace: an update that is not Required waits for the rate limits.
        let held = proposal.trigger.take_if(|trigger| !self.limits.may_update(&mut self.model, id, trigger.kind()));

        // 5. Assume: from here on the result is the published decision, and other placements see it.
        if let Some(trigger) = proposal.trigger {
            assume::assume(&mut self.model, &mut self.queue, id, trigger, &proposal);
            self.limits.note_assumed(&self.model, id);
            self.writer.restart(id, trigger);
        }
        let rest = proposal.rest.filter(|&kind| held.is_none() && !self.limits.may_update(&mut self.model, id, kind));
        match held.map(Trigger::kind).or(rest).zip(proposal.last_evaluation.as_mut()) {
            Some((UpdateKind::Score, last)) => last.hold_scores(),
            Some((_, last)) => last.hold_membership(),
            None => {}
        }
        self.queue.remember(&self.model, id, proposal.last_evaluation.take());
        if is_doubtful || (proposal.is_partial && proposal.trigger.is_some()) {
            self.queue.mark(&self.model, id);
        }
        let report = assume::conclude(&mut self.model, id, &proposal);
        self.report(id, report, proposal.trigger.is_some());
        self.preempt(id, proposal.next.nominations);
        self.reservations.note(&mut self.model, &self.queue, id, self.limits.is_lifted());
        self.affinities.reprioritize(&mut self.model, &mut self.queue, id);
        true
    }

    /// Takes on the new conditions, unless all that changed is a message and that must wait.
    fn report(&mut self, id: PlacementId, report: Report, with_update: bool) {
        let placement = &self.model.placements[id];
        let (old, was_misconfigured) = (placement.report(), placement.was_misconfigured());
        let rewords = !with_update && old.is_some_and(|old| old.differs_only_in_message(&report));
        if old == Some(&report) || (rewords && !self.limits.may_reword(&mut self.model, id)) {
            return;
        }
        if let Some(message) = report.problem.clone().filter(|_| !was_misconfigured) {
            self.model.notify(id, News::Event { warning: true, reason: "Misconfigured", message });
        }
        if let Some(active) = self.model.placements[id].active_mut() {
            active.report = Some(report);
        }
        self.writer.report_changed(id);
    }

    /// Reserves the nominated clusters, in place of any that the placement had reserved, and evicts the victims.
    fn preempt(&mut self, id: PlacementId, nominations: Vec<Nomination>) {
        assume::allocate(&mut self.model, &mut self.queue, id);
        let mut losses: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (victim, cluster) in nominations.iter().flat_map(Nomination::evictions) {
            losses.entry(victim).or_default().push(cluster);
        }
        losses.retain(|&victim, clusters| {
            self.activate(victim);
            assume::evict(&mut self.model, &mut self.queue, victim, clusters, id);
            !clusters.is_empty()
        });
        losses.keys().for_each(|&victim| self.writer.restart(victim, Trigger::Preempted));
        if !losses.is_empty() {
            assume::announce_preemption(&mut self.model, id, losses);
        }
    }

    /// Any change of what a placement has to read or write ends here.
    fn publish(&mut self, id: PlacementId) {
        match self.writer.plan(&mut self.model, &self.decisions, id) {
            Progress::Idle => return,
            Progress::HandedOver => return self.deactivate(id),
            Progress::Writing => {}
            Progress::Written(update) => {
                let published = &self.model.placements[id].published;
                let awaits_its_time = published.record.leaving.values().any(Option::is_none);
                let mut changes = Changes::default();
                if update.wrote && !(update.trigger == Trigger::Recorded && update.before == published.layout) {
                    self.limits.note_update(id, self.model.now.monotonic);
                    changes = announce::tell_of_update(&mut self.model, id, &update);
                }
                self.writer.record(&self.model, &self.decisions, id, &changes);
                // What is published bears on which names it needs, so a misconfiguration may be over.
                let is_misconfigured = self.model.placements[id].report().is_some_and(|it| it.problem.is_some());
                if awaits_its_time || is_misconfigured || self.limits.holds_anything(id) {
                    self.queue.mark(&self.model, id);
                }
                // What it gave up is free now.
                assume::allocate(&mut self.model, &mut self.queue, id);
            }
        }
        self.writer.enqueue(&mut self.model, &self.decisions, id);
    }

    /// Queues those whose turn has come under the hub-wide cap, or in a drain.
    fn call_rate_limited(&mut self) {
        self.drains.call_next(&mut self.model, &mut self.queue, !self.limits.is_lifted());
        if let Some(id) = self.limits.call_next(&mut self.model) {
            self.queue.mark(&self.model, id);
        }
    }

    // Events.

    /// Brings up to date what events leave for the next evaluation.
    pub(super) fn catch_up(&mut self, now: Now) {
        self.set_time(now);
        self.mirror_stale();
        self.inherited_outage.look(&mut self.model, &mut self.queue);
        CelJobs::prompt_costly(&mut self.model.cache, &mut self.queue);
        self.model.cache.sort_names();
        if self.queue.has_put_off() {
            self.model.timers.waits.set_no_later_than(Timer::Rescore, now.monotonic + RESCORE_AFTER);
        }
    }

    pub(super) fn set_time(&mut self, now: Now) {
        self.model.now = now;
        while let Some(timer) = self.model.timers.pop_due(now) {
            let (model, queue) = (&mut self.model, &mut self.queue);
            match timer {
                Timer::ScoreExpiry(cluster) => changes::refresh_scores(model, queue, cluster),
                Timer::Recovery => outage::observe(model, queue),
                Timer::Reservation => self.reservations.note_timer(),
                Timer::HubTurn | Timer::DrainTurn => {}
                Timer::Thaw => self.configure(self.model.settings.clone()),
                Timer::Rescore => queue.mark_put_off(model),
                Timer::Hold(id) | Timer::Pace(id) => queue.mark(model, id),
                Timer::Expiry(id) => {
                    queue.mark(model, id);
                    lost::hurry(model, queue, id);
                }
                Timer::Patience(id) => queue.enqueue(id),
                Timer::Lost(id) => self.remove_lost(id),
                Timer::Retry(id) => self.publish(id),
                Timer::Unstick(id) => assume::set_stuck(model, queue, id, false),
            }
        }
    }

    fn put(&mut self, object: Object) {
        let (model, queue, key) = (&mut self.model, &mut self.queue, Key::of(object.metadata()));
        match object {
            Object::Cluster(cluster, json) => changes::put_cluster(model, queue, *cluster, json),
            Object::Set(set) => changes::set_cluster_set(model, queue, &key.name, Some(&set.spec)),
            Object::Binding(_) => changes::set_binding(model, queue, &key, true),
            Object::Score(score) => changes::set_scores(model, queue, &key, Some((*score).into())),
            Object::Placement(wire) if model.placements.is_old_news(&key, &wire.metadata.resource_version) => {}
            Object::Placement(wire) => _ = self.put_placement(key, *wire),
            Object::Decision(wire) => {
                self.decisions.watched(model, key, version_number(&wire.metadata.resource_version), Some(wire));
            }
        }
        self.take_object_changes();
    }

    /// Without a version, the object is missing from a list.
    fn remove(&mut self, kind: Kind, key: Key, version: Option<&str>) {
        let (model, queue) = (&mut self.model, &mut self.queue);
        match (kind, version) {
            (Kind::ManagedCluster, _) => {
                let Some(cluster) = model.cache.id(&key.name) else { return };
                changes::set_cluster(model, queue, cluster, None);
                self.waiting.wake_all(queue);
            }
            (Kind::ManagedClusterSet, _) => changes::set_cluster_set(model, queue, &key.name, None),
            (Kind::ManagedClusterSetBinding, _) => changes::set_binding(model, queue, &key, false),
            (Kind::AddOnPlacementScore, _) => changes::set_scores(model, queue, &key, None),
            (Kind::Placement, Some(version)) if model.placements.is_old_news(&key, version) => {}
            (Kind::Placement, _) => self.remove_placement(&key),
            (Kind::PlacementDecision, Some(version)) => {
                self.decisions.watched(model, key, version_number(version), None)
            }
            (Kind::PlacementDecision, None) => self.decisions.unlisted(model, key),
        }
        self.take_object_changes();
    }

    /// Changes the model only by what differs.
    fn relist(&mut self, kind: Kind, objects: Vec<Object>, unreadable: Vec<Key>) {
        let listed: HashSet<Key> = objects.iter().map(|object| Key::of(object.metadata())).chain(unreadable).collect();
        let mut missing = match kind {
            Kind::Placement => self.model.placements.keys().cloned().collect(),
            Kind::PlacementDecision => self.decisions.keys().cloned().collect(),
            _ => changes::known_keys(&self.model.cache, kind),
        };
        missing.retain(|key| !listed.contains(key));
        missing.sort_unstable();
        drop(listed);
        missing.into_iter().for_each(|key| self.remove(kind, key, None));
        objects.into_iter().for_each(|object| self.put(object));
        self.inherited_outage.note_listed(kind);
    }

    fn take_object_changes(&mut self) {
        for change in self.decisions.take_changes() {
            match change {
                ObjectChange::Content(id, ..) if self.model.placements[id].active().is_none() => {
                    self.model.placements[id].note_leader_wrote();
                    self.model.placements.mark_stale(id);
                }
                ObjectChange::Unclaimed(placement) => self.orphans.note(placement),
                ObjectChange::Content(id, name, content) => {
                    if self.writer.object_changed(&mut self.model, id, &name, content.as_ref()) {
                        self.model.placements[id].require(Trigger::Repair);
                        self.queue.mark(&self.model, id);
                        assume::begin_update(&mut self.model, &self.queue, id, Trigger::Repair);
                    }
                }
                ObjectChange::NameContested(id) => self.queue.mark(&self.model, id),
                ObjectChange::InDoubt(id, name) => {
                    self.writer.reread(id, name);
                    self.publish(id);
                }
            }
        }
    }

    fn take_reply(&mut self, request: RequestId, reply: Reply) {
        let Some(flight) = self.writer.land(request) else { return };
        let (failure, refusal) = match &reply {
            Reply::Refused { message } => (Failure::Lasting, Some(message.clone())),
            Reply::Failed { retry_after } => (Failure::Passing(*retry_after), None),
            Reply::Conflict | Reply::Gone => (Failure::Passing(None), None),
            // The server stored something other than what was sent.
            Reply::Found(_) => (Failure::Lasting, None),
        };
        let succeeded = match &flight.object {
            Some(key) => self.take_decision_reply(&flight, key, reply),
            None => self.take_placement_reply(&flight, reply),
        };
        let Some(id) = self.model.placements.id(&flight.placement) else { return };
        if let Some(stuck) = self.writer.note_end(&self.model, id, &flight, (!succeeded).then_some(failure)) {
            assume::set_stuck(&mut self.model, &mut self.queue, id, stuck);
        }
        let wrote_decision =
            flight.writes && flight.object.is_some() && !flight.is_journal && (succeeded || refusal.is_some());
        if let Some(update) =
            self.model.placements[id].update_mut().filter(|it| wrote_decision && it.refusal != refusal)
        {
            update.refusal = refusal;
            self.writer.report_changed(id);
            if self.limits.holds_anything(id) {
                self.queue.mark(&self.model, id);
            }
        }
        self.publish(id);
    }

    /// Returns whether the request did its job.
    fn take_decision_reply(&mut self, flight: &Flight, key: &Key, reply: Reply) -> bool {
        let answer = match reply {
            Reply::Found(Object::Decision(wire)) => Some(Some(*wire)),
            Reply::Gone => Some(None),
            _ => None,
        };
        let answered = answer.map(|wire| self.decisions.replied(&mut self.model, key, wire));
        self.decisions.set_in_doubt(key, answered.is_none());
        self.take_object_changes();
        let answer = answered.map(|()| self.decisions.get(key));
        let id = self.model.placements.id(&flight.placement);
        let succeeded = id.is_some_and(|id| self.writer.note_decision(id, &key.name, flight.writes, answer));
        self.decisions.stop_awaiting(&mut self.model, key.clone());
        self.take_object_changes();
        succeeded
    }

    /// Returns whether the request did its job.
    fn take_placement_reply(&mut self, flight: &Flight, reply: Reply) -> bool {
        let Some(id) = self.model.placements.id(&flight.placement) else { return true };
        let wire = if let Reply::Found(Object::Placement(wire)) = reply { Some(*wire) } else { None };
        self.writer.note_placement(id, flight.writes, wire.is_some());
        // A deletion is left to the watch, as a 404 can also mean that the API is not being served.
        let Some(wire) = wire else { return false };
        let version = version_number(&wire.metadata.resource_version);
        if version > self.model.placements[id].version() {
            let id = self.put_placement(flight.placement.clone(), wire);
            self.model.placements[id].ignore_events_up_to(version);
        }
        // A write that left the version as it was changed nothing: the server drops some of the status.
        !flight.writes || version != flight.expected_version
    }

    // A placement's life.

    pub(super) fn put_placement(&mut self, key: Key, wire: api::Placement) -> PlacementId {
        if self.model.placements.id(&key).is_some_and(|id| *self.model.placements[id].uid != *wire.metadata.uid) {
            self.remove_placement(&key);
        }
        let known = self.model.placements.id(&key);
        let id = known.unwrap_or_else(|| {
            let id = self.model.add_placement(&key, &wire.metadata);
            self.queue.reset(&self.model, id);
            self.queue.reorder();
            for other in hints::recheck_those_naming(&mut self.model, &key) {
                self.writer.report_changed(other);
                self.queue.enqueue(other);
            }
            self.decisions.reassign(&mut self.model, &key);
            self.take_object_changes();
            id
        });
        let edit = self.model.placements[id].replace(wire, &self.model.settings);
        if edit.changed_hands && self.model.placements[id].is_being_deleted() {
            announce::tell_of_deletion(&mut self.model, id);
        }
        let starts_afresh = known.is_none() || edit.changed_hands;
        if starts_afresh || edit.intent {
            match self.model.placements[id].active_mut() {
                Some(active) => (active.required, active.hints_due) = (Some(Trigger::Edited), true),
                None if starts_afresh => self.deactivate(id),
                None => {}
            }
            self.compile(id, edit.spec && !starts_afresh);
        } else if edit.status {
            self.model.placements[id].note_leader_wrote();
        }
        if edit.metadata {
            self.writer.retry_now(id);
            self.queue.enqueue(id);
        }
        if edit.changed_hands {
            assume::set_stuck(&mut self.model, &mut self.queue, id, false);
            self.publish(id);
        }
        if edit.status {
            self.writer.status_changed(&mut self.model, id);
            self.publish(id);
        }
        id
    }

    fn remove_placement(&mut self, key: &Key) {
        if let Some(id) = self.model.placements.id(key).filter(|&id| self.model.placements[id].is_ours()) {
            announce::tell_of_deletion(&mut self.model, id);
        }
        let Some(id) = self.model.placements.unlist(key) else { return };
        let placement = &self.model.placements[id];
        let is_orphaning = placement.object.metadata.finalizers.iter().any(|finalizer| finalizer == "orphan");
        if let Some(fate) = is_orphaning.then_some(Fate::Orphaned).or(self.model.leading.then_some(Fate::Released)) {
            self.decisions.note_owner_deleted(key, &placement.uid, fate);
        }
        self.deactivate(id);
        self.compile(id, false);
        self.decisions.reassign(&mut self.model, key);
        self.take_object_changes();
        self.mirror(id);
        self.affinities.forget(&key.namespace, id);
        self.model.free_placement(id);
    }

    pub(super) fn compile(&mut self, id: PlacementId, is_edit: bool) {
        self.model.compile(id, is_edit);
        self.affinities.note(&self.model, id);
        self.queue.mark(&self.model, id);
        self.queue.remember(&self.model, id, None);
        self.affinities.reprioritize(&mut self.model, &mut self.queue, id);
        self.waiting.wake_if_blocking(&mut self.queue, id);
    }

    fn configure(&mut self, settings: Settings) {
        self.limits.set_cap(settings.hub_updates_per_minute);
        self.model.outage.configure(settings.outage);
        self.model.settings = settings;
        outage::observe(&mut self.model, &mut self.queue);
        self.model.set_thaw_timer();
        for id in self.model.placements.listed() {
            self.compile(id, false);
            self.writer.review_journal(&self.model, &self.decisions, id);
            assume::set_stuck(&mut self.model, &mut self.queue, id, false);
        }
    }

    fn set_leading(&mut self, leading: bool) {
        (self.model.leading, self.waiting) = (leading, WaitList::starting());
        self.drains = Drains::resuming(&self.model);
        self.model.set_thaw_timer();
        let all = self.model.placements.listed();
        all.iter().for_each(|&id| self.deactivate(id));
        self.mirror_stale();
        all.iter().for_each(|&id| lost::hurry(&self.model, &mut self.queue, id));
    }

    /// From here on the engine says what is published, beginning with what the objects hold.
    pub(super) fn activate(&mut self, id: PlacementId) {
        if self.model.placements[id].active().is_none() {
            let state = self.writer.add(&self.model, &self.decisions, id);
            self.limits.add(&self.model, id);
            let mut leaders = self.model.cache.placements[id].leaders.iter().flatten();
            let has_dying_leader = leaders.any(|&leader| self.model.placements[leader].is_being_deleted());
            self.model.placements[id].activate(state, has_dying_leader);
        }
    }

    /// From here on the placement's objects say what is published.
    fn deactivate(&mut self, id: PlacementId) {
        self.limits.remove(id);
        self.writer.remove(id);
        self.drains.set_waiting(id, &[]);
        self.reservations.remove(&mut self.model, &mut self.queue, id);
        self.model.cache.placements[id].replacing = 0;
        self.waiting.remove(&mut self.model, &mut self.queue, id);
        self.model.placements[id].deactivate();
        self.model.placements.mark_stale(id);
        self.model.timers.clear_placement(id);
        self.queue.reset(&self.model, id);
        assume::set_stuck(&mut self.model, &mut self.queue, id, false);
    }

    pub(super) fn mirror_stale(&mut self) {
        while let Some(id) = self.model.placements.pop_stale() {
            self.mirror(id);
        }
        self.orphans.refresh(&mut self.model, &mut self.queue, &self.decisions);
    }

    fn mirror(&mut self, id: PlacementId) {
        let (model, queue) = (&mut self.model, &mut self.queue);
        let published = self.decisions.published(&model.placements[id], id);
        assume::set_published(model, queue, id, published);
        assume::allocate(model, queue, id);
        self.affinities.reprioritize(model, queue, id);
    }
}
