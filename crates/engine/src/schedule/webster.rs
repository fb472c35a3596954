//! Divides replicas by Webster's method, in time that doesn't grow with their number.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BinaryHeap};

/// What one cluster asks for. Claims are given in the order of their clusters' names.
#[derive(Clone, Copy, Debug, Default)]
pub struct Claim<'a> {
    pub weight: u64,
    /// What it gets before `min` and weights count.
    pub keeps: u32,
    pub max: u32,
    pub published: u32,
    /// Its domain for each constraint of a spread, as numbers from 0.
    pub domains: &'a [usize],
    /// The replicas that other placements have there.
    pub others: u64,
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
        let mut line: Vec<usize> =
            (0..claims.len()).filter(|&i| shares[i] == rounds && rounds < claims[i].max).collect();
        line.sort_by_key(|&index| Reverse(claims[index].weight));
        let mut left = total - sum(shares.iter().copied());
        for tied in line.chunk_by(|&a, &b| claims[a].weight == claims[b].weight) {
            give_one_each(&mut left, tied, claims, shares);
        }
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
        takes_more(&claims[index], share).then(|| (Bid { weight: weight(&claims[index]), share }, index))
    };
    let mut bids: BinaryHeap<_> = shares.iter().enumerate().filter_map(|(index, &share)| bid(index, share)).collect();
    let mut left = total - sum(shares.iter().copied());
    while left > 0
        && let Some((best, first)) = bids.pop()
    {
        let mut tied = vec![first];
        while bids.peek().is_some_and(|(next, _)| *next == best) {
            tied.extend(bids.pop().map(|(_, index)| index));
        }
        give_one_each(&mut left, &tied, claims, shares);
        bids.extend(tied.into_iter().filter_map(|index| bid(index, shares[index])));
    }
}

/// Gives each of the tied claims a replica, or if too few are `left`, those that win the tie.
fn give_one_each(left: &mut u64, tied: &[usize], claims: &[Claim], shares: &mut [u32]) {
    if *left >= tied.len() as u64 {
        *left -= tied.len() as u64;
        return tied.iter().for_each(|&index| shares[index] += 1);
    }
    if *left == 0 {
        return;
    }
    let mut loads = vec![0; claims.iter().flat_map(|claim| claim.domains).max().map_or(0, |last| last + 1)];
    claims.iter().zip(&*shares).for_each(|(claim, &share)| claim.domains.iter().for_each(|&it| loads[it] += share));

    // Claims with the same domains keep their order, so only the first of each line need compete.
    let mut lines: BTreeMap<_, BinaryHeap<_>> = BTreeMap::new();
    for &index in tied {
        let (claim, share) = (&claims[index], shares[index]);
        lines.entry(claim.domains).or_default().push(Reverse((share >= claim.published, share, claim.others, index)));
    }
    let standing = |loads: &[u32], Reverse((is_new, share, others, index)): Reverse<(bool, u32, u64, usize)>| {
        Reverse((is_new, Vec::from_iter(claims[index].domains.iter().map(|&it| loads[it])), share, others, index))
    };
    let mut firsts: BinaryHeap<_> = lines.values_mut().filter_map(|line| Some(standing(&loads, line.pop()?))).collect();
    while *left > 0
        && let Some(first) = firsts.pop()
    {
        let Reverse((is_new, _, share, others, index)) = first;
        let current = standing(&loads, Reverse((is_new, share, others, index)));
        if current != first {
            firsts.push(current);
            continue;
        }
        (shares[index], *left) = (share + 1, *left - 1);
        claims[index].domains.iter().for_each(|&domain| loads[domain] += 1);
        firsts.extend(lines.get_mut(claims[index].domains).and_then(BinaryHeap::pop).map(|it| standing(&loads, it)));
    }
}

/// A cluster's bid for one more replica. The greatest wins.
struct Bid {
    weight: u64,
    share: u32,
}

impl Ord for Bid {
    fn cmp(&self, other: &Self) -> Ordering {
        let scaled = |bid: &Self, by: &Self| u128::from(bid.weight) * (2 * u128::from(by.share) + 1);
        scaled(self, other).cmp(&scaled(other, self))
    }
}

impl PartialEq for Bid {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Bid {}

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

    fn claim(weight: u64) -> Claim<'static> {
        Claim { weight, max: u32::MAX, ..Claim::default() }
    }

    fn random_claims(rng: &mut StdRng) -> Vec<Claim<'static>> {
        let weights =
            *[&[0, 1, 1, 3, 5][..], &[1000, 2000, 3001, 7], &[u64::MAX, u64::MAX - 1, 1, 0]].choose(rng).unwrap();
        let count = rng.random_range(0..7);
        let paths: &[&[usize]] = if rng.random() { &[&[]] } else { &[&[0, 1], &[0, 2], &[3, 4], &[3, 5]] };
        let one = |_| Claim {
            domains: paths.choose(rng).unwrap(),
            others: rng.random_range(0..3),
            max: *[0, 1, 4, 20, u32::MAX, u32::MAX].choose(rng).unwrap(),
            published: rng.random_range(0..12),
            ..claim(*weights.choose(rng).unwrap())
        };
        (0..count).map(one).collect()
    }

    /// Who gets the next replica, as the manual says it.
    fn next(min: u32, claims: &[Claim], shares: &[u32]) -> Option<usize> {
        let open: Vec<usize> = (0..claims.len()).filter(|&i| shares[i] < claims[i].max).collect();
        let load = |domain: &usize| -> u32 {
            (0..claims.len()).filter(|&i| claims[i].domains.contains(domain)).map(|i| shares[i]).sum()
        };
        let tie = |i: usize| {
            let loads = Vec::from_iter(claims[i].domains.iter().map(load));
            (shares[i] >= claims[i].published, loads, shares[i], claims[i].others, i)
        };
        let short = open.iter().filter(|&&i| shares[i] < min);
        let short = short.min_by_key(|&&i| (shares[i], Reverse(claims[i].weight), tie(i)));
        let all_zero = open.iter().all(|&i| claims[i].weight == 0);
        let times =
            |i: usize, j: usize| u128::from(claims[i].weight + u64::from(all_zero)) * (2 * u128::from(shares[j]) + 1);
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
