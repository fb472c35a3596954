//! Each placement's last evaluation, and the changes since that may have overturned it.

use super::digest::ClusterDigest;
use super::last_evaluation::{ClusterChange, LastEvaluation};
use super::room::{RoomChange, RoomInterest};
use super::threshold::{Rival, ScoreThreshold};
use crate::cache::{Bits, ClusterId, Id, PlacementId, Scope};
use crate::schedule::{Context, filters};

/// Beyond this, checking each suspect costs more than evaluating.
const MOST_SUSPECTS: usize = 64;

/// What a change of one cluster calls for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    Skip,
    /// Ask again at the placement's turn. By then, others may have taken up what the change offered.
    Recheck,
    /// There are too many changes to check one by one.
    Overflow,
    /// Evaluate within a second, together with whatever else comes meanwhile.
    Soon,
    Evaluate,
}

/// What a change of a ManagedCluster means to one placement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Impact {
    None,
    /// It may matter: see [`Invalidator::hint`].
    Suspect,
    Evaluate,
    /// The cluster of a placement that this one names is in other domains.
    AnchorMoved,
}

#[derive(Clone, Default)]
struct Entry {
    /// None while the placement is misconfigured.
    last: Option<LastEvaluation>,
    suspects: Vec<(ClusterId, ClusterChange)>,
}

#[derive(Clone, Default)]
pub struct Invalidator {
    entries: Vec<Entry>,
    /// Apart from the rest, so that a score change reads them in one pass.
    thresholds: Vec<ScoreThreshold>,
    /// The same for a change of room.
    room_interests: Vec<RoomInterest>,
}

impl Invalidator {
    pub fn reset(&mut self, id: PlacementId) {
        if id.index() == self.entries.len() {
            self.entries.push(Entry::default());
            self.thresholds.push(ScoreThreshold::Open);
            self.room_interests.push(RoomInterest::Everything);
        }
        self.room_interests[id] = RoomInterest::Everything;
        self.entries[id] = Entry::default();
    }

    pub fn remember(&mut self, cx: &Context, last: Option<LastEvaluation>) {
        self.thresholds[cx.id] = last.as_ref().map_or(ScoreThreshold::Open, |last| last.threshold(cx));
        self.room_interests[cx.id] = last.as_ref().map_or(RoomInterest::Everything, |last| last.room_interest(cx));
        self.entries[cx.id].last = last;
    }

    /// For a cluster where the placement has no part.
    #[inline]
    pub fn minds_room(&self, id: PlacementId, cluster: ClusterId, change: &RoomChange) -> bool {
        self.room_interests[id].is_met_by(cluster, change)
    }

    /// Whether no change of room can matter to the placement on a cluster that it has published.
    #[inline]
    pub fn has_fixed_part(&self, id: PlacementId) -> bool {
        matches!(self.room_interests[id], RoomInterest::Needs { has_fixed_part: true, .. })
    }

    pub fn waits_for_room(&self, id: PlacementId) -> bool {
        self.entries[id].last.as_ref().is_some_and(LastEvaluation::waits_for_room)
    }

    pub fn awaits_room_on(&self, id: PlacementId, cluster: ClusterId) -> bool {
        self.entries[id].last.as_ref().is_some_and(|last| last.awaits_room_on(cluster))
    }

    pub fn could_reserve(&self, id: PlacementId) -> bool {
        self.entries[id].last.as_ref().is_some_and(LastEvaluation::could_reserve)
    }

    pub fn is_too_large(&self, id: PlacementId) -> bool {
        self.entries[id].last.as_ref().is_some_and(LastEvaluation::is_too_large)
    }

    /// For a change of what the placement's namespace holds.
    pub fn quota_hint(&self, cx: &Context) -> Hint {
        match &self.entries[cx.id].last {
            Some(last) if last.hinges_on_quota(cx) => Hint::Evaluate,
            Some(last) if last.is_upset_by_quota(cx) => Hint::Recheck,
            _ => Hint::Skip,
        }
    }

    pub fn is_held(&self, id: PlacementId) -> bool {
        self.entries[id].last.as_ref().is_some_and(LastEvaluation::is_held)
    }

    pub fn watches_edit(&self, id: PlacementId) -> bool {
        self.entries[id].last.as_ref().is_some_and(LastEvaluation::watches_edit)
    }

    fn explains(&self, id: PlacementId) -> bool {
        self.entries[id].last.as_ref().is_none_or(LastEvaluation::explains)
    }

    pub fn impact(&self, cx: &Context, cluster: ClusterId, before: &ClusterDigest) -> Impact {
        let after = ClusterDigest::of(cx, cluster);
        // The digests say nothing of an edit that waits.
        if self.watches_edit(cx.id) || before.changes_who_is_unwell(&after) {
            return Impact::AnchorMoved;
        }
        // A hold may keep a cluster that is not eligible, and its first rejection hides whether it is lost.
        if *before == after && (after.is_eligible() || !cx.is_published(cluster)) {
            Impact::None
        } else if before.moved_anchor(&after) {
            Impact::AnchorMoved
        } else if cx.is_published(cluster) || (after.is_eligible() && cx.cache.recovering.contains(cluster)) {
            Impact::Evaluate
        } else if self.explains(cx.id) || !(before.is_hopeless() && after.is_hopeless()) {
            Impact::Suspect
        } else {
            Impact::None
        }
    }

    /// A set or binding matters only if it brings or takes a cluster that counts, or changes the status.
    pub fn scope_matters(&self, cx: &Context, old: &Scope, had: &Bits) -> bool {
        let has = cx.cache.sets.candidates(cx.scope);
        let mut changed = has.clone();
        changed.add(had);
        changed.subtract(&has.and(had));
        let counts =
            |cluster| self.explains(cx.id) || filters::check(cx, cluster).is_none_or(|why| why.is_resolvable());
        let holds_others = cx.placement().published.iter().any(|&cluster| !has.contains(cluster));
        holds_others
            || had.is_within(&cx.cache.pending) != has.is_within(&cx.cache.pending)
            || !old.reports_as(cx.scope)
            || changed.iter().any(counts)
    }

    /// Whether the new score of a cluster that the placement hasn't selected is too low to matter.
    pub fn is_harmless<'a>(&self, id: PlacementId, rival: &mut Rival, cx: impl FnOnce() -> Context<'a>) -> bool {
        let cluster = rival.cluster;
        self.thresholds[id].stops(rival, || Some(self.entries[id].last.as_ref()?.merit(&cx(), cluster)))
    }

    pub fn hint(&mut self, cx: &Context, cluster: ClusterId, change: ClusterChange) -> Hint {
        let Entry { last, suspects } = &mut self.entries[cx.id];
        let Some(last) = last else {
            return if change == ClusterChange::Score { Hint::Skip } else { Hint::Evaluate };
        };
        if change == ClusterChange::Score && last.is_held() {
            return if last.is_upset(cx, cluster, change) { Hint::Soon } else { Hint::Skip };
        }
        // While a cluster is taken its other changes go unnoticed, so if it is freed again it needs a full look.
        let was_free = change == ClusterChange::Room && !last.lacks_room_on(cluster);
        let suspect = (cluster, if was_free { ClusterChange::Facts } else { change });
        if suspects.contains(&suspect) {
            return Hint::Skip;
        }
        if !last.is_upset(cx, cluster, change) {
            self.thresholds[cx.id] = last.threshold(cx);
            return Hint::Skip;
        }
        suspects.push(suspect);
        if suspects.len() <= MOST_SUSPECTS { Hint::Recheck } else { Hint::Overflow }
    }

    /// Whether the placement is to be evaluated: if it `must`, or if a suspect still overturns the last evaluation.
    pub fn recheck(&mut self, cx: &Context, must: bool) -> bool {
        let Entry { last, suspects } = &mut self.entries[cx.id];
        let must = must || last.as_ref().is_some_and(|last| last.is_upset_by_quota(cx));
        let upsets = |&(cluster, change): &_| last.as_mut().is_none_or(|last| last.is_upset(cx, cluster, change));
        let needed = must || suspects.iter().any(upsets);
        suspects.clear();
        self.thresholds[cx.id] = last.as_ref().map_or(ScoreThreshold::Open, |last| last.threshold(cx));
        needed
    }
}
