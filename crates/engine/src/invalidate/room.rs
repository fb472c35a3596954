//! Tells in a few comparisons whether a change of a cluster's room can make it fit a placement, or no longer fit.

use std::hash::BuildHasher;

use api::Amount;
use foldhash::fast::FixedState;

use crate::cache::{Allocation, Cache, ClusterId, PlacementId, Requests};

/// A placement that requests more things than this looks at every change.
const MOST_NEEDS: usize = 3;

/// A resource or a key, by its hash. Two that collide only cause a needless look.
type Thing = u64;

fn thing(name: &str) -> Thing {
    FixedState::default().hash_one(name)
}

/// Rounding keeps the order, and the comparisons include their ends.
fn rounded(amount: Amount) -> f64 {
    amount.nanos() as f64
}

#[derive(Clone, Copy, Debug)]
struct Span {
    thing: Thing,
    least_free: f64,
    most_free: f64,
}

/// One change of a cluster's room, or several together.
#[derive(Clone, Debug)]
pub struct RoomChange {
    /// Whether anyone may now have more than before. That goes strictly by rank.
    pub frees: bool,
    /// What has been free meanwhile. None if more than that has changed.
    spans: Option<Vec<Span>>,
}

impl RoomChange {
    pub const ANYTHING: Self = Self { frees: true, spans: None };

    /// For a change that has been made to one placement's allocation.
    pub fn of(cache: &Cache, cluster: ClusterId, holder: PlacementId, old: Option<&Allocation>) -> Self {
        let (new, nothing) = (cache.info(cluster).room.allocation(holder), Requests::default());
        let [had, has] = [old, new].map(|it| it.map_or(&nothing, |it| &it.requests));
        let of_resources = had.resources().keys().chain(has.resources().keys()).map(|resource| {
            let now = cache.stock(cluster, resource).free;
            let before = now.saturating_add(has.amount(resource)).saturating_sub(had.amount(resource));
            Span { thing: thing(resource), least_free: rounded(now.min(before)), most_free: rounded(now.max(before)) }
        });
        let of_key = |key: &str| Span { thing: thing(key), least_free: f64::MIN, most_free: f64::MAX };
        let of_keys = had.keys.symmetric_difference(&has.keys).map(|key| of_key(key));
        let mut change = Self { frees: old.is_some(), spans: Some(Vec::new()) };
        of_resources.chain(of_keys).for_each(|span| change.widen(span));
        change
    }

    pub fn merge(&mut self, other: &Self) {
        self.frees |= other.frees;
        match &other.spans {
            Some(spans) => spans.iter().for_each(|&span| self.widen(span)),
            None => self.spans = None,
        }
    }

    fn widen(&mut self, span: Span) {
        let Some(spans) = &mut self.spans else { return };
        match spans.iter_mut().find(|known| known.thing == span.thing) {
            Some(known) => {
                known.least_free = known.least_free.min(span.least_free);
                known.most_free = known.most_free.max(span.most_free);
            }
            None => spans.push(span),
        }
    }
}

/// What a placement must hear of the room on the clusters where it has no part.
#[derive(Clone, Copy, Debug)]
pub enum RoomInterest {
    Everything,
    /// Only whether these amounts are free.
    Needs {
        needs: [(Thing, f64); MOST_NEEDS],
        count: u8,
        /// If it has all that it wants, room that is taken matters only on these, which its scores are relative to.
        hinges: Option<[ClusterId; 4]>,
        /// It keeps what it holds, and can take no more there.
        has_fixed_part: bool,
    },
}

impl RoomInterest {
    pub fn in_fitting(requests: Option<&Requests>, hinges: Option<[ClusterId; 4]>, has_fixed_part: bool) -> Self {
        let resources = requests.iter().flat_map(|it| it.resources()).map(|(name, &it)| (thing(name), rounded(it)));
        let keys = requests.iter().flat_map(|it| &it.keys).map(|key| (thing(key), 0.0));
        let (mut needs, mut count) = ([(0, 0.0); MOST_NEEDS], 0);
        for need in resources.chain(keys) {
            let Some(place) = needs.get_mut(usize::from(count)) else { return Self::Everything };
            (*place, count) = (need, count + 1);
        }
        Self::Needs { needs, count, hinges, has_fixed_part }
    }

    #[inline]
    pub fn is_met_by(&self, cluster: ClusterId, change: &RoomChange) -> bool {
        let (Self::Needs { needs, count, hinges, .. }, Some(spans)) = (self, &change.spans) else { return true };
        let is_crossed = |&(thing, amount): &(Thing, f64)| {
            spans.iter().any(|span| span.thing == thing && span.least_free <= amount && amount <= span.most_free)
        };
        (change.frees || hinges.is_none_or(|hinges| hinges.contains(&cluster)))
            && needs[..usize::from(*count)].iter().any(is_crossed)
    }
}
