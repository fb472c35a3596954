//! Reads the records as steps: one thing that happened to one placement, however many updates it took.

use std::collections::BTreeMap;
use std::sync::Arc;

use api::{HELD_CONDITION, Kind, Object};
use engine::Key;
use engine::cache::Name;
use engine::causes::{Change, Code, HistoryEntry, Why};
use engine::moves::HoldReason;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::update::{placement_of, record_of};
use crate::world::World;

/// Steps with one cause belong together while they follow each other within this time. It outlasts the default grace,
/// recovery and a drain's overlap.
pub const GAP: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    Unreachable,
    Tainted,
    Deleted,
    Drained,
    Mismatched,
    Returned,
    AwaitingApproval,
    Edited,
    Rebalanced,
    Preempted,
    GivenUp,
    Followed,
    Outranked,
    Gained,
    Scaled,
    /// The new cluster is added, and the cause comes on record when the old one goes.
    Moving,
    Other,
}

impl Cause {
    fn of_removal(why: &Why) -> Self {
        match why.code {
            _ if why.unhealthy => Self::Unreachable,
            Code::Tainted => Self::Tainted,
            Code::ClusterDeleted => Self::Deleted,
            Code::Drained => Self::Drained,
            Code::Unbound | Code::LeftSet | Code::NoScore | Code::PredicateFailed | Code::Filtered => Self::Mismatched,
            Code::Edited => Self::Edited,
            Code::Rebalanced => Self::Rebalanced,
            Code::Preempted => Self::Preempted,
            Code::GivenUp => Self::GivenUp,
            Code::Affinity => Self::Followed,
            Code::Outranked => Self::Outranked,
            Code::Overflow => Self::Scaled,
            _ => Self::Other,
        }
    }

    /// Whether it takes the cluster from all placements, so that its next use is a return.
    pub(super) fn closes_the_cluster(self) -> bool {
        matches!(self, Self::Unreachable | Self::Tainted | Self::Deleted | Self::Drained)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Unreachable => "Unreachable",
            Self::Tainted => "Tainted",
            Self::Deleted => "Deleted",
            Self::Drained => "Drained",
            Self::Mismatched => "No longer matches",
            Self::Returned => "Came back",
            Self::AwaitingApproval => "Awaits approval",
            Self::Edited => "Edited",
            Self::Rebalanced => "Rebalanced",
            Self::Preempted => "Preempted",
            Self::GivenUp => "Given up",
            Self::Followed => "Followed another",
            Self::Outranked => "Outranked",
            Self::Gained => "Gained a cluster",
            Self::Scaled => "Scaled",
            Self::Moving => "Still moving",
            Self::Other => "Other",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Moved,
    Short,
    /// It lost a cluster, and is not known to be short.
    Shrank,
    Grew,
    /// A hold keeps it where it is, or only its replicas changed.
    Stayed,
}

pub struct Step {
    pub time: Timestamp,
    pub placement: Key,
    pub cause: Cause,
    /// The cause in words, where it has several kinds: which taint, or which label.
    pub detail: Option<Arc<str>>,
    /// Those that it is about: the lost ones, or the returning ones.
    pub clusters: Vec<Name>,
    /// The record had no room to name all of its clusters.
    pub is_cut: bool,
    pub outcome: Outcome,
    added: Vec<Name>,
}

impl Step {
    pub fn names(&self, cluster: &str) -> bool {
        self.clusters.iter().chain(&self.added).any(|name| **name == *cluster)
    }
}

#[derive(Default)]
pub struct Steps {
    /// Oldest first. First decisions are left out.
    pub all: Vec<Step>,
    /// For each placement whose record has dropped updates, the time from which it lacks no move.
    pub incomplete: Vec<(Key, Timestamp)>,
}

impl Steps {
    /// From the world's decisions, and from the holds that its placements are under now.
    pub fn of(world: &World) -> Self {
        let (mut steps, mut published) = (Self::default(), BTreeMap::<_, Vec<_>>::new());
        for object in world.list(Kind::PlacementDecision) {
            let (Object::Decision(decision), Some(key)) = (object, placement_of(object.metadata())) else { continue };
            let entries = record_of(&decision.metadata).unwrap_or_default();
            steps.incomplete.extend(entries.first().filter(|it| it.dropped > 0).map(|it| (key.clone(), it.time)));
            steps.all.extend(of_record(&key, &entries));
            let clusters = decision.status.iter().flat_map(|it| &it.decisions).map(|it| &*it.cluster_name);
            published.entry(key).or_default().extend(clusters);
        }
        steps.all.extend(world.placements().filter_map(|it| of_hold(it, world, &published)));
        steps.all.sort_by_key(|step| step.time);
        find_returns(&mut steps.all);
        steps
    }

    pub fn since(&self, start: Option<Timestamp>) -> &[Step] {
        &self.all[self.all.partition_point(|step| Some(step.time) < start)..]
    }
}

fn names(changes: &[Change]) -> Vec<Name> {
    changes.iter().flat_map(|change| change.clusters.iter().cloned()).collect()
}

/// A move can take two updates: the new cluster comes first for an overlap, and last after a hurried eviction.
fn of_record(key: &Key, entries: &[HistoryEntry]) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for HistoryEntry { time, changes, effect, more, .. } in entries {
        let adds = |code| changes.added.iter().any(|it| it.why.code == code);
        let (time, added) = (*time, names(&changes.added));
        let step = |cause, outcome| {
            let (placement, added) = (key.clone(), added.clone());
            Step { time, placement, cause, detail: None, clusters: Vec::new(), is_cut: *more > 0, outcome, added }
        };
        let causes = changes.removed.iter().map(|change| (Cause::of_removal(&change.why), change));
        let Some((cause, first)) = causes.clone().min_by_key(|(cause, _)| *cause) else {
            let has_no_replacement = |last: &&mut Step| last.outcome == Outcome::Short;
            match steps.last_mut().filter(has_no_replacement).filter(|_| adds(Code::Replacement)) {
                Some(loss) => loss.outcome = Outcome::Moved,
                None if adds(Code::FirstDecision) => {}
                None if adds(Code::Replacement) => steps.push(step(Cause::Moving, Outcome::Moved)),
                None if adds(Code::Edited) => steps.push(step(Cause::Edited, Outcome::Grew)),
                None if added.is_empty() || adds(Code::Overflow) => {
                    steps.extend(effect.replicas.map(|_| step(Cause::Scaled, Outcome::Stayed)));
                }
                None => steps.push(step(Cause::Gained, Outcome::Grew)),
            }
            continue;
        };
        let outcome = match (effect.short, added.is_empty()) {
            (true, _) => Outcome::Short,
            (false, true) => Outcome::Shrank,
            (false, false) => Outcome::Moved,
        };
        let detail = matches!(cause, Cause::Tainted | Cause::Mismatched).then(|| first.why.words.clone());
        let is_alike =
            |it: &(Cause, &Change)| it.0 == cause && detail.as_ref().is_none_or(|one| *one == it.1.why.words);
        let clusters = causes.filter(is_alike).flat_map(|(_, it)| it.clusters.iter().cloned()).collect();
        let removal = Step { detail, clusters, ..step(cause, outcome) };
        let may_have_overlapped = outcome == Outcome::Shrank;
        let begun = steps.iter().position(|it| it.cause == Cause::Moving).filter(|_| may_have_overlapped);
        let is_an_end = may_have_overlapped && matches!(first.why.code, Code::Outranked | Code::OverlapEnded);
        match (begun, steps.last_mut().filter(|last| is_an_end && !last.added.is_empty())) {
            (Some(at), _) => {
                let begun = steps.remove(at);
                // A leaving cluster that is then lost is not why the move began.
                let time = if cause.closes_the_cluster() && cause != Cause::Drained { time } else { begun.time };
                steps.insert(at, Step { time, added: begun.added, outcome: Outcome::Moved, ..removal });
            }
            (None, Some(last)) => last.outcome = Outcome::Moved,
            (None, None) => steps.push(removal),
        }
    }
    steps
}

fn of_hold(placement: &api::Placement, world: &World, published: &BTreeMap<Key, Vec<&str>>) -> Option<Step> {
    let held = placement.condition(HELD_CONDITION).filter(|it| it.status == "True")?;
    let causes =
        [(HoldReason::TooManyRemovals, Cause::AwaitingApproval), (HoldReason::Unreachable, Cause::Unreachable)];
    let (_, cause) = causes.into_iter().find(|(reason, _)| reason.name() == held.reason)?;
    let is_unhealthy = |name: &&&str| match world.get(Kind::ManagedCluster, &Key::new("", name)) {
        Some(Object::Cluster(it, _)) => it.spec.taints.iter().any(|taint| api::HEALTH_TAINTS.contains(&&*taint.key)),
        _ => false,
    };
    let (time, placement) = (held.last_transition_time, Key::of(&placement.metadata));
    let kept = published.get(&placement).filter(|_| cause == Cause::Unreachable).into_iter().flatten();
    let clusters = kept.filter(is_unhealthy).map(|&name| name.into()).collect();
    Some(Step {
        time,
        placement,
        cause,
        detail: None,
        clusters,
        is_cut: false,
        outcome: Outcome::Stayed,
        added: Vec::new(),
    })
}

/// A cluster that all placements lost, and that one takes again, has come back.
fn find_returns(steps: &mut [Step]) {
    let mut returned_at: BTreeMap<Name, Option<Timestamp>> = BTreeMap::new();
    for step in steps {
        if step.cause.closes_the_cluster() {
            returned_at.extend(step.clusters.iter().map(|name| (name.clone(), None)));
        } else if matches!(step.cause, Cause::Gained | Cause::Outranked | Cause::Moving) {
            let is_back = |name: &&Name| {
                let since = returned_at.get_mut(*name).map(|time| *time.get_or_insert(step.time));
                since.is_some_and(|since| step.time.duration_since(since) <= GAP)
            };
            let back: Vec<_> = step.added.iter().filter(is_back).cloned().collect();
            if !back.is_empty() {
                (step.cause, step.clusters) = (Cause::Returned, back);
            }
        }
    }
}
