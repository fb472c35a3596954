//! Releases a result for writing: from this moment it is the published decision, and it holds its room.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use jiff::Timestamp;

use super::{Engine, News, UpdateKind};
use crate::fleet::{ClusterId, Grant, Hold, Name, PlacementId, Tenure};
use crate::publish::{Layout, describe_change, list_names};
use crate::schedule::Claim;

/// Leaves room in an Event for the words around a list of names, or for two lists.
const LIST_BYTES: usize = 440;
const PREEMPTED: Reason = Reason { kind: UpdateKind::Required, urgency: Urgency::Lost, cause: "it was preempted" };

/// The order in which placements get to write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    Lost,
    Required,
    #[default]
    Paced,
}

#[derive(Clone, Copy, Debug)]
pub struct Reason {
    pub kind: UpdateKind,
    pub urgency: Urgency,
    pub cause: &'static str,
}

impl Reason {
    pub const fn required(cause: &'static str) -> Self {
        Self { kind: UpdateKind::Required, urgency: Urgency::Required, cause }
    }
}

/// Results that are released before the earlier one is written make one update with it.
#[derive(Clone)]
pub struct Update {
    pub reason: Reason,
    since: Timestamp,
    /// What consumers had before it.
    before: Arc<Layout>,
    /// Whether it has needed a write so far.
    pub wrote: bool,
}

impl Engine {
    /// The caller goes on to bring the placement's holds up to date.
    pub(super) fn release(&mut self, id: PlacementId, layout: Layout, frozen: bool, reason: Reason) {
        self.begin_update(id, reason);
        if let Some(duty) = self.model.duty(id) {
            (duty.required, duty.frozen) = (None, frozen);
        }
        self.set_layout(id, layout);
    }

    pub(super) fn begin_update(&mut self, id: PlacementId, reason: Reason) {
        let since = self.agenda[id].since;
        let mut before = self.model.placements[id].layout.clone();
        if self.model.placements[id].object.status.is_none() && before.cluster_count() > 0 {
            // Adopted objects may name any cluster, and no Event may name one that was never a candidate.
            let cx = self.model.context(id);
            before =
                Arc::new(before.retaining(|name| cx.fleet.id(name).is_some_and(|cluster| cx.is_candidate(cluster))));
        }
        let Some(duty) = self.model.duty(id) else { return };
        let update = duty.update.get_or_insert(Update { reason, since, before, wrote: false });
        if reason.urgency < update.reason.urgency {
            update.reason = reason;
        }
        duty.outbox.restart(reason);
    }

    pub(super) fn set_layout(&mut self, id: PlacementId, layout: Layout) {
        let fleet = &mut self.model.fleet;
        let clusters = layout.clusters().map(|name| fleet.intern(name)).collect();
        self.model.placements[id].layout = Arc::new(layout);
        if fleet.set_published(id, clusters) {
            self.direct_followers(id).into_iter().for_each(|follower| self.mark(follower));
        }
    }

    /// The objects now hold the published decision and nothing else.
    pub(super) fn finish_update(&mut self, id: PlacementId) {
        let now = self.model.now;
        let placement = &mut self.model.placements[id];
        let layout = placement.layout.clone();
        let Some(duty) = placement.duty.as_deref_mut() else { return };
        let Some(update) = duty.update.take() else { return };
        let scores_written = update.wrote && placement.policy.writes_scores();
        duty.outbox.finish(if duty.frozen { 0 } else { layout.slices().len() }, scores_written.then_some(now));
        if update.wrote {
            duty.pace.last_update = Some(now);
            self.announce(id, &update, &layout);
        }
        if self.model.duty(id).is_some_and(|duty| duty.pace.holds_anything()) {
            self.mark(id);
        }
        let mut reserved = self.model.fleet.holds_of(id);
        reserved.retain(|_, hold| hold.tenure == Tenure::Reserved);
        self.reserve(id, reserved.into_keys());
    }

    fn announce(&mut self, id: PlacementId, update: &Update, layout: &Layout) {
        let (added, removed) = (only_in(layout, &update.before), only_in(&update.before, layout));
        let Reason { kind, cause, .. } = update.reason;
        let (selected, since) = (layout.cluster_count(), update.since);
        self.notify(id, News::Updated { kind, cause, added: added.len(), removed: removed.len(), selected, since });
        let Some(duty) = self.model.duty(id).filter(|_| !added.is_empty() || !removed.is_empty()) else { return };
        let reason = if std::mem::replace(&mut duty.announced, true) { "DecisionUpdate" } else { "DecisionCreate" };
        self.notify(id, News::Event { warning: false, reason, message: describe_change(&added, &removed) });
    }

    /// Reserves the room that the placement claims, in place of any that it had reserved, and evicts the victims.
    pub(super) fn claim(&mut self, id: PlacementId, claims: Vec<Claim>) {
        self.reserve(id, claims.iter().map(|claim| claim.cluster));
        let mut losses: BTreeMap<PlacementId, Vec<ClusterId>> = BTreeMap::new();
        for claim in &claims {
            claim.victims.iter().for_each(|&victim| losses.entry(victim).or_default().push(claim.cluster));
        }
        losses.retain(|&victim, clusters| self.evict(victim, clusters, id));
        if losses.is_empty() {
            return;
        }
        let (fleet, namespace) = (&self.model.fleet, &self.model.placements[id].key.namespace);
        let (near, far): (Vec<_>, Vec<_>) =
            losses.keys().map(|&victim| &fleet.residents[victim]).partition(|victim| victim.namespace == *namespace);
        let mut victims = vec![list_names(&near.iter().map(|victim| &victim.name).collect::<Vec<_>>(), LIST_BYTES)];
        victims.extend((!far.is_empty()).then(|| format!("{} in other namespaces", far.len())));
        victims.retain(|text| !text.is_empty());
        let clusters = self.cluster_list(losses.into_values().flatten());
        let message = format!("Preempting placements of lower priority on {clusters}: {}", victims.join(", and "));
        self.notify(id, News::Event { warning: false, reason: "Preempting", message });
    }

    /// Leaves in `clusters` those that the victim had published, rather than reserved, and returns whether there are any.
    fn evict(&mut self, victim: PlacementId, clusters: &mut Vec<ClusterId>, preemptor: PlacementId) -> bool {
        self.take_over(victim);
        self.mark(victim);
        let (fleet, placement) = (&self.model.fleet, &self.model.placements[victim]);
        let mut reserved = fleet.holds_of(victim);
        reserved.retain(|cluster, hold| hold.tenure == Tenure::Reserved && !clusters.contains(cluster));
        clusters.retain(|&cluster| fleet.residents[victim].has_published(cluster));
        if !clusters.is_empty() {
            let layout =
                placement.layout.retaining(|name| fleet.id(name).is_none_or(|cluster| !clusters.contains(&cluster)));
            let other = &fleet.residents[preemptor];
            let by = if other.namespace == placement.key.namespace {
                &other.name
            } else {
                "a placement in another namespace"
            };
            let list = self.cluster_list(clusters.iter().copied());
            let message = format!("Preempted on {list} by {by}, which has a higher priority");
            self.notify(victim, News::Event { warning: true, reason: "Preempted", message });
            let names = clusters.iter().map(|&cluster| self.model.fleet.name(cluster).clone()).collect();
            self.notify(victim, News::Preempted { by: self.model.placements[preemptor].key.clone(), clusters: names });
            self.preemptions += clusters.len() as u64;
            self.begin_update(victim, PREEMPTED);
            self.set_layout(victim, layout);
            if let Some(duty) = self.model.duty(victim) {
                duty.required = Some(PREEMPTED.cause);
            }
        }
        self.reserve(victim, reserved.into_keys());
        !clusters.is_empty()
    }

    fn cluster_list(&self, clusters: impl Iterator<Item = ClusterId>) -> String {
        let mut names: Vec<_> = clusters.map(|cluster| self.model.fleet.name(cluster)).collect();
        names.sort_unstable();
        names.dedup();
        list_names(&names, LIST_BYTES)
    }

    /// Brings the placement's holds into line with its published decision and these reservations.
    pub(super) fn reserve(&mut self, id: PlacementId, reserved: impl Iterator<Item = ClusterId>) {
        let (placement, fleet) = (&self.model.placements[id], &self.model.fleet);
        // Until an update is written, the objects may still stand for all that the placement held before.
        let mut holds = BTreeMap::new();
        if placement.duty.as_ref().is_some_and(|duty| duty.update.is_some()) {
            holds = fleet.holds_of(id);
            holds.values_mut().for_each(|hold| hold.tenure = Tenure::Leaving);
        }
        let mut add = |cluster: ClusterId, grant: Option<&Arc<Grant>>, tenure: Tenure| {
            let Some(new) = grant else { return };
            let hold = match holds.get(&cluster).filter(|old| !new.covers(&old.grant)) {
                Some(old) => Hold { grant: Arc::new(new.merged(&old.grant)), tenure, shrinks_to: Some(new.clone()) },
                None => Hold { grant: new.clone(), tenure, shrinks_to: None },
            };
            holds.insert(cluster, hold);
        };
        reserved.for_each(|cluster| add(cluster, placement.policy.grant.as_ref(), Tenure::Reserved));
        if placement.granted.is_some() {
            fleet.residents[id]
                .published
                .iter()
                .for_each(|&cluster| add(cluster, placement.granted.as_ref(), Tenure::Published));
        }
        self.model.fleet.set_holds(id, holds).into_iter().for_each(|cluster| self.room_changed(cluster));
    }

    /// Something other than its holds changed that bears on whether the placement can be preempted.
    pub(super) fn holder_changed(&mut self, id: PlacementId) {
        self.model.fleet.residents[id].held.clone().into_iter().for_each(|cluster| self.room_changed(cluster));
    }
}

fn only_in<'a>(layout: &'a Layout, other: &Layout) -> Vec<&'a Name> {
    let others: HashSet<&Name> = other.clusters().collect();
    layout.clusters().filter(|name| !others.contains(name)).collect()
}
