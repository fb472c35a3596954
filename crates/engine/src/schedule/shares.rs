//! Divides a placement's replicas among its selected clusters.

use std::collections::BTreeMap;

use super::Context;
use super::capacity::{Capacity, Offer, Reluctance, USUAL_WEIGHT};
use super::spread::Topology;
use super::webster::{self, Claim};
use crate::cache::ClusterId;

/// One cluster's share, and what it came from.
#[derive(Clone, Debug)]
pub struct Portion {
    pub cluster: ClusterId,
    pub offer: Offer,
    pub is_overflow: bool,
    pub replicas: u32,
    /// Those of them that it keeps on top of the total, while others take them over.
    pub on_top: u32,
}

/// How far the shares may differ from the published ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Latitude {
    Free,
    NoneGrows,
    NoneShrinks,
}

/// By name. `overflow` are those of `selected` that get only what is left, in that order.
pub fn divide(
    cx: &Context,
    selected: &[ClusterId],
    overflow: &[ClusterId],
    total: u32,
    latitude: Latitude,
) -> Vec<Portion> {
    let (capacity, mut clusters) = (Capacity::new(cx), selected.to_vec());
    clusters.sort_unstable_by_key(|&cluster| cx.cache.name_ranks()[cluster]);
    let portion = |&cluster: &ClusterId| Portion {
        cluster,
        offer: capacity.offer(cluster),
        is_overflow: overflow.contains(&cluster),
        replicas: 0,
        on_top: 0,
    };
    let mut portions: Vec<_> = clusters.iter().map(portion).collect();
    let topology = (!cx.policy.spread.is_empty()).then(|| Topology::new(cx, &clusters));
    let claim = |(index, Portion { cluster, offer, .. }): (usize, &Portion)| Claim {
        weight: offer.weight.unwrap_or(USUAL_WEIGHT),
        keeps: if latitude == Latitude::NoneShrinks { offer.published } else { 0 },
        max: match latitude {
            Latitude::Free => offer.cap,
            Latitude::NoneGrows => offer.cap.min(offer.published),
            Latitude::NoneShrinks => offer.cap.max(offer.published),
        },
        published: offer.published,
        domains: topology.as_ref().map_or(&[], |topology| topology.path(topology.leaf_at[index])),
        others: cx.cache.info(*cluster).replicas - u64::from(offer.published),
    };
    let mut division =
        Division { cx, total, claims: portions.iter().enumerate().map(claim).collect(), portions: &portions };

    // Each step gives out only what those before it have left.
    let kept = division.kept_by_the_reluctant();
    let is_willing = |it: &Portion| it.offer.reluctance.is_none();
    division.give(|index, it| if it.is_overflow || is_willing(it) { 0 } else { kept[index] });
    division.give(|_, it| if it.is_overflow || !is_willing(it) { 0 } else { u32::MAX });
    for cluster in overflow {
        let Some(index) = clusters.iter().position(|it| it == cluster) else { continue };
        division.fill(index, if is_willing(&portions[index]) { u32::MAX } else { kept[index] });
    }
    division.give(|_, it| if it.offer.reluctance == Some(Reluctance::Down) { 0 } else { u32::MAX });
    division.give(|_, _| u32::MAX);

    let shares: Vec<_> = division.claims.iter().map(|claim| claim.keeps).collect();
    portions.iter_mut().zip(shares).for_each(|(portion, share)| portion.replicas = share);
    portions
}

/// A claim's `keeps` is what it has been given so far.
struct Division<'a> {
    cx: &'a Context<'a>,
    total: u32,
    portions: &'a [Portion],
    claims: Vec<Claim<'a>>,
}

impl Division<'_> {
    /// Their published shares. A fall of the total comes out of those that are down, and then out of all alike.
    fn kept_by_the_reluctant(&self) -> Vec<u32> {
        let mut kept: Vec<_> = self.claims.iter().map(|claim| claim.max.min(claim.published)).collect();
        let is_down = |index: usize| self.portions[index].offer.reluctance == Some(Reluctance::Down);
        let down: Vec<_> = (0..kept.len()).filter(|&index| is_down(index)).collect();
        let fall = self.cx.placement().replicas.saturating_sub(self.total);
        if fall > 0 && !down.is_empty() {
            let claims: Vec<_> = down.iter().map(|&it| Claim { keeps: 0, max: kept[it], ..self.claims[it] }).collect();
            let shares = webster::divide(sum(claims.iter().map(|claim| claim.max)).saturating_sub(fall), 0, &claims);
            down.into_iter().zip(shares).for_each(|(index, share)| kept[index] = share);
        }
        if fall > 0 && self.portions.iter().any(|it| it.offer.reluctance.is_some()) {
            let claims = self.claims.iter().map(|claim| Claim { keeps: 0, ..*claim }).collect();
            let mut lowered = Division { claims, ..*self };
            lowered.give(|index, it| if it.is_overflow { 0 } else { kept[index] });
            lowered.give(|index, _| kept[index]);
            return lowered.claims.iter().map(|claim| claim.keeps).collect();
        }
        kept
    }

    fn left(&self) -> u32 {
        self.total.saturating_sub(sum(self.claims.iter().map(|claim| claim.keeps)))
    }

    fn fill(&mut self, index: usize, most: u32) {
        let (left, claim) = (self.left(), &mut self.claims[index]);
        claim.keeps += left.min(claim.max.min(most).saturating_sub(claim.keeps));
    }

    /// Gives out what is left, and each cluster no more than `most` says.
    fn give(&mut self, most: impl Fn(usize, &Portion) -> u32) {
        let bounded =
            |(index, claim): (usize, &Claim<'_>)| claim.max.min(most(index, &self.portions[index])).max(claim.keeps);
        let maxima: Vec<u32> = self.claims.iter().enumerate().map(bounded).collect();
        let min = self.cx.policy.outputs.replicas.map_or(0, |replicas| replicas.min);
        // With domains, the minimum of every cluster is divided among them first.
        let levels = if self.cx.policy.outputs.by.is_some() { &[min, u32::MAX][..] } else { &[u32::MAX] };
        for &level in levels {
            let claims = self.claims.iter().zip(&maxima);
            let claims: Vec<_> = claims.map(|(it, &max)| Claim { max: max.min(level).max(it.keeps), ..*it }).collect();
            if self.left() > 0 && claims.iter().any(|claim| claim.keeps < claim.max) {
                let shares = self.by_domain(min, &claims);
                self.claims.iter_mut().zip(shares).for_each(|(claim, share)| claim.keeps = share);
            }
        }
    }

    fn by_domain(&self, min: u32, claims: &[Claim]) -> Vec<u32> {
        let Some(by) = &self.cx.policy.outputs.by else { return webster::divide(self.total, min, claims) };
        let mut domains: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (index, portion) in self.portions.iter().enumerate() {
            domains.entry(self.cx.cache.value(portion.cluster, &by.property)).or_default().push(index);
        }
        let claim = |(value, members): (&Option<&str>, &Vec<usize>)| {
            let all = |part: fn(&Claim) -> u32| sum(members.iter().map(|&index| part(&claims[index])));
            Claim {
                weight: value.and_then(|value| by.weights.get(value)).map_or(1, |&weight| weight.into()),
                keeps: all(|claim| claim.keeps),
                max: all(|claim| claim.max),
                published: all(|claim| claim.published),
                domains: &[],
                others: members.iter().map(|&index| claims[index].others).sum(),
            }
        };
        let totals = webster::divide(self.total, 0, &domains.iter().map(claim).collect::<Vec<_>>());
        let mut shares = vec![0; claims.len()];
        for (members, total) in domains.values().zip(totals) {
            let within = webster::divide(total, min, &members.iter().map(|&it| claims[it]).collect::<Vec<_>>());
            members.iter().zip(within).for_each(|(&index, share)| shares[index] = share);
        }
        shares
    }
}

pub fn sum(shares: impl Iterator<Item = u32>) -> u32 {
    shares.fold(0, u32::saturating_add)
}
