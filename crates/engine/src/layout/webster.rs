//! Divides replicas by Webster's method, in time that doesn't grow with their number.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

/// What one cluster asks for. Claims are given in the order of their clusters' names.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    pub weight: u64,
    /// What it gets before `min` and weights count.
    pub keeps: u32,
    pub max: u32,
    pub published: u32,
}

/// The share of each claim. They add up to `total`, unless all are at their `max`.
pub fn divide(total: u32, min: u32, claims: &[Claim]) -> Vec<u32> {
    let mut left = total;
    let keep = |claim: &Claim| {
        let share = claim.keeps.min(claim.max).min(left);
        left -= share;
        share
    };
    let mut shares: Vec<u32> = claims.iter().map(keep).collect();
    give_minimum(total.into(), min, claims, &mut shares);
    give_by_weight(total.into(), claims, &mut shares, |claim| claim.weight);
    give_by_weight(total.into(), claims, &mut shares, |claim| u64::from(claim.weight == 0));
    shares
}

fn sum(shares: impl Iterator<Item = u32>) -> u64 {
    shares.map(u64::from).sum()
}

/// The highest number up to `most` that passes. 0 does, and so does any number below one that does.
fn highest(most: u64, passes: impl Fn(u64) -> bool) -> u64 {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = low + (high - low).div_ceil(2);
        if passes(middle) { low = middle } else { high = middle - 1 }
    }
    low
}

/// All the whole rounds at once, and then the one that `total` cuts short.
fn give_minimum(total: u64, min: u32, claims: &[Claim], shares: &mut [u32]) {
    let after = |rounds: u32, claim: &Claim, share: u32| share.max(rounds.min(claim.max));
    let all_after = |rounds| sum(claims.iter().zip(&*shares).map(|(claim, &share)| after(rounds, claim, share)));
    let rounds = highest(min.into(), |rounds| all_after(rounds as u32) <= total) as u32;
    claims.iter().zip(&mut *shares).for_each(|(claim, share)| *share = after(rounds, claim, *share));
    if rounds < min {
        let left = total - sum(shares.iter().copied());
        let mut line: Vec<usize> =
            (0..claims.len()).filter(|&i| shares[i] == rounds && rounds < claims[i].max).collect();
        line.sort_by_key(|&index| Reverse(claims[index].weight));
        line.into_iter().take(left as usize).for_each(|index| shares[index] += 1);
    }
}

/// Floats find the divisor. The last replica that it gives each cluster is then held back, which is far more than
/// their error, and the rest go one at a time by exact comparison.
fn give_by_weight(total: u64, claims: &[Claim], shares: &mut [u32], weight: fn(&Claim) -> u64) {
    let takes_more = |claim: &Claim, share: u32| weight(claim) > 0 && share < claim.max;
    if sum(shares.iter().copied()) == total || !claims.iter().zip(&*shares).any(|(it, &share)| takes_more(it, share)) {
        return;
    }
    // Positive floats are in the order of their bits. At the highest factor, a weight of 1 gets more than any total.
    let at = |factor: u64, claim: &Claim| ((weight(claim) as f64 * f64::from_bits(factor) + 0.5) as u32).min(claim.max);
    let all_at = |factor| sum(claims.iter().zip(&*shares).map(|(claim, &share)| share.max(at(factor, claim))));
    let factor = highest(1e10_f64.to_bits(), |factor| all_at(factor) <= total);
    claims.iter().zip(&mut *shares).for_each(|(claim, share)| *share = at(factor, claim).saturating_sub(1).max(*share));

    let bid = |index: usize, share: u32| {
        let (claim, is_new) = (&claims[index], share >= claims[index].published);
        takes_more(claim, share).then(|| Bid { weight: weight(claim), share, is_new, index })
    };
    let mut bids: BinaryHeap<Bid> = shares.iter().enumerate().filter_map(|(index, &share)| bid(index, share)).collect();
    for _ in sum(shares.iter().copied())..total {
        let Some(Bid { index, .. }) = bids.pop() else { return };
        shares[index] += 1;
        bids.extend(bid(index, shares[index]));
    }
}

/// A cluster's bid for one more replica. The greatest wins.
#[derive(PartialEq, Eq)]
struct Bid {
    weight: u64,
    share: u32,
    /// Whether that would be more than its published share.
    is_new: bool,
    index: usize,
}

impl Ord for Bid {
    fn cmp(&self, other: &Self) -> Ordering {
        let scaled = |bid: &Self, by: &Self| u128::from(bid.weight) * (2 * u128::from(by.share) + 1);
        let tie = |bid: &Self| Reverse((bid.is_new, bid.share, bid.index));
        scaled(self, other).cmp(&scaled(other, self)).then_with(|| tie(self).cmp(&tie(other)))
    }
}

impl PartialOrd for Bid {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use seeds::for_each_seed;

    use super::*;

    fn claim(weight: u64) -> Claim {
        Claim { weight, keeps: 0, max: u32::MAX, published: 0 }
    }

    fn random_claims(rng: &mut StdRng) -> Vec<Claim> {
        let weights =
            *[&[0, 1, 1, 3, 5][..], &[1000, 2000, 3001, 7], &[u64::MAX, u64::MAX - 1, 1, 0]].choose(rng).unwrap();
        let count = rng.random_range(0..7);
        let one = |_| Claim {
            max: *[0, 1, 4, 20, u32::MAX, u32::MAX].choose(rng).unwrap(),
            published: rng.random_range(0..12),
            ..claim(*weights.choose(rng).unwrap())
        };
        (0..count).map(one).collect()
    }

    /// Who gets the next replica, as the manual says it.
    fn next(min: u32, claims: &[Claim], shares: &[u32]) -> Option<usize> {
        let open: Vec<usize> = (0..claims.len()).filter(|&i| shares[i] < claims[i].max).collect();
        let short =
            open.iter().filter(|&&i| shares[i] < min).min_by_key(|&&i| (shares[i], Reverse(claims[i].weight), i));
        let all_zero = open.iter().all(|&i| claims[i].weight == 0);
        let times =
            |i: usize, j: usize| u128::from(claims[i].weight + u64::from(all_zero)) * (2 * u128::from(shares[j]) + 1);
        let tie = |i: usize| (shares[i] >= claims[i].published, shares[i], i);
        short.or(open.iter().min_by(|&&i, &&j| times(j, i).cmp(&times(i, j)).then(tie(i).cmp(&tie(j))))).copied()
    }

    #[test]
    fn weights_of_three_two_and_one() {
        for (total, shares) in [(12, [6, 4, 2]), (13, [7, 4, 2]), (14, [7, 5, 2]), (2, [1, 1, 0]), (0, [0, 0, 0])] {
            assert_eq!(divide(total, 1, &[3, 2, 1].map(claim)), shares);
        }
    }

    #[test]
    fn the_result_is_that_of_giving_one_at_a_time() {
        for_each_seed(300, |rng| {
            let (claims, min) = (random_claims(rng), rng.random_range(0..4));
            let mut shares = vec![0; claims.len()];
            for total in 0..50 {
                assert_eq!(divide(total, min, &claims), shares, "{total} with min {min} among {claims:?}");
                next(min, &claims, &shares).into_iter().for_each(|index| shares[index] += 1);
            }
        });
    }

    #[test]
    fn for_any_total_the_shares_add_up_stand_still_and_only_grow() {
        for_each_seed(1000, |rng| {
            let (mut claims, min) = (random_claims(rng), *[0, 1, 3, 1 << 29].choose(rng).unwrap());
            let total = rng.random_range(0..i32::MAX as u32) >> rng.random_range(0..30);
            let shares = divide(total, min, &claims);
            assert_eq!(sum(shares.iter().copied()), sum(claims.iter().map(|claim| claim.max)).min(total.into()));

            claims.iter_mut().zip(&shares).for_each(|(claim, &share)| claim.published = share);
            assert_eq!(divide(total, min, &claims), shares, "unchanged input moves a replica");
            let mut one_more = shares.clone();
            next(min, &claims, &shares).into_iter().for_each(|index| one_more[index] += 1);
            assert_eq!(divide(total + 1, min, &claims), one_more);
            let (fewer, more) = (rng.random_range(0..=total), rng.random_range(total..=i32::MAX as u32));
            assert!(divide(fewer, min, &claims).iter().zip(&shares).all(|(new, old)| new <= old));
            assert!(divide(more, min, &claims).iter().zip(&shares).all(|(new, old)| new >= old));
        });
    }
}
