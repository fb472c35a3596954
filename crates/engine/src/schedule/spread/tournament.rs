//! Finds each round's pick in a time that grows with the logarithm of the domains.
//!
//! Each domain holds a knockout among its children. A pick changes the loads of one leaf's path alone, and that leaves
//! the order within any other domain as it was, so only the matches on that path are played again.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use super::tally::Tally;
use super::topology::{ROOT, Topology};
use crate::schedule::level::{BARRED, Level, PINNED, Pick, class};
use crate::schedule::prioritizers::TOP_SCORE;

/// Of two with the same Spread score, the greater is taken first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entrant {
    level: Level,
    name: Reverse<u32>,
    position: u32,
}

/// The only ones of some clusters that can win. Both are of the first class that any of them has.
#[derive(Clone, Copy)]
struct Finalists {
    /// The best of those with the least load, and of the rest.
    light: Entrant,
    heavy: Option<Entrant>,
}

#[derive(Clone, Copy, Default)]
struct Match {
    /// Among the clusters that may exceed the skew.
    exempt: Option<Finalists>,
    /// Among the clusters that are within it.
    within: Option<Finalists>,
    /// Whether any is both.
    has_both: bool,
}

/// A leaf's clusters that are not yet picked.
#[derive(Default)]
struct Waiting {
    exempt: BinaryHeap<Entrant>,
    others: BinaryHeap<Entrant>,
}

struct Tournament<'a> {
    topology: &'a Topology,
    tally: Tally<'a>,
    waiting: Vec<Waiting>,
    /// By domain, a binary tree: match *n* is between 2*n* and 2*n* + 1, and the second half is the children.
    brackets: Vec<Vec<Match>>,
}

/// `exempt` is in ascending order.
pub fn pick(
    topology: &Topology,
    levels: &[Level],
    name_rank: impl Fn(usize) -> u32,
    exempt: &[usize],
    weight: Level,
    limit: usize,
) -> Vec<Pick> {
    let mut waiting: Vec<Waiting> = std::iter::repeat_with(Waiting::default).take(topology.leaves()).collect();
    let mut exempt = exempt.iter().peekable();
    for (position, &level) in levels.iter().enumerate() {
        let leaf = &mut waiting[topology.leaf_at[position]];
        let line = if exempt.next_if_eq(&&position).is_some() { &mut leaf.exempt } else { &mut leaf.others };
        if level != BARRED {
            line.push(Entrant { level, name: Reverse(name_rank(position)), position: position as u32 });
        }
    }
    let brackets = topology.domains.iter().map(|domain| vec![Match::default(); 2 * domain.children.len()]).collect();
    let mut tournament = Tournament { topology, tally: Tally::of(topology, []), waiting, brackets };
    (0..topology.domains.len()).rev().for_each(|domain| tournament.play_all(domain));
    std::iter::from_fn(|| tournament.next_pick(weight)).take(limit).collect()
}

impl Tournament<'_> {
    fn next_pick(&mut self, weight: Level) -> Option<Pick> {
        let Match { exempt, within, has_both } = *self.brackets[ROOT].get(1)?;
        let is_pinned = |finalists: Option<Finalists>| finalists.is_some_and(|it| it.light.level & PINNED != 0);
        let may_exceed = !has_both || (is_pinned(exempt) && !is_pinned(within));
        let Finalists { light, heavy } = if may_exceed { self.meet(exempt, within) } else { within }?;
        let total = |it: Entrant, spread: i32| Entrant { level: it.level + weight * Level::from(spread), ..it };
        let upset = heavy.filter(|&heavy| total(heavy, -TOP_SCORE) > total(light, TOP_SCORE));
        let (winner, spread) = upset.map_or((light, TOP_SCORE), |heavy| (heavy, -TOP_SCORE));

        let leaf = self.leaf(winner);
        let Waiting { exempt, others } = &mut self.waiting[leaf];
        if exempt.peek() == Some(&winner) { exempt } else { others }.pop();
        for &id in self.topology.path(leaf).iter().rev() {
            let domain = &self.topology.domains[id];
            // Skew may then allow any of its siblings again.
            if self.tally.count(id) && domain.max_skew.is_some() {
                self.play_all(domain.parent);
            } else {
                self.replay(id);
            }
        }
        Some(Pick { position: winner.position as usize, spread })
    }

    fn leaf(&self, entrant: Entrant) -> usize {
        self.topology.leaf_at[entrant.position as usize]
    }

    fn play_all(&mut self, domain: usize) {
        let children = &self.topology.domains[domain].children;
        for (slot, &child) in children.iter().enumerate() {
            self.brackets[domain][children.len() + slot] = self.entry(child);
        }
        (1..children.len()).rev().for_each(|index| self.play(domain, index));
    }

    /// Plays the matches of one child again.
    fn replay(&mut self, child: usize) {
        let domain = &self.topology.domains[child];
        let mut index = self.brackets[domain.parent].len() / 2 + domain.slot;
        self.brackets[domain.parent][index] = self.entry(child);
        while index > 1 {
            index /= 2;
            self.play(domain.parent, index);
        }
    }

    /// What a domain sends into its parent's bracket.
    fn entry(&self, domain: usize) -> Match {
        let result = self.brackets[domain].get(1).copied().unwrap_or_else(|| {
            let Waiting { exempt, others } = &self.waiting[self.topology.domains[domain].leaf];
            let alone = |best: Option<&Entrant>| best.map(|&light| Finalists { light, heavy: None });
            Match {
                exempt: alone(exempt.peek()),
                within: alone(exempt.peek().max(others.peek())),
                has_both: !exempt.is_empty(),
            }
        });
        if self.tally.allows(domain) { result } else { Match { within: None, has_both: false, ..result } }
    }

    fn play(&mut self, domain: usize, index: usize) {
        let [a, b] = [2 * index, 2 * index + 1].map(|index| &self.brackets[domain][index]);
        let result = Match {
            exempt: self.meet(a.exempt, b.exempt),
            within: self.meet(a.within, b.within),
            has_both: a.has_both || b.has_both,
        };
        self.brackets[domain][index] = result;
    }

    fn meet(&self, a: Option<Finalists>, b: Option<Finalists>) -> Option<Finalists> {
        let (Some(a), Some(b)) = (a, b) else { return a.or(b) };
        if class(a.light.level) != class(b.light.level) {
            return Some(if a.light > b.light { a } else { b });
        }
        let heavy = a.heavy.max(b.heavy);
        Some(match self.tally.compare_loads(self.leaf(a.light), self.leaf(b.light)) {
            Ordering::Equal => Finalists { light: a.light.max(b.light), heavy },
            Ordering::Less => Finalists { light: a.light, heavy: heavy.max(Some(b.light)) },
            Ordering::Greater => Finalists { light: b.light, heavy: heavy.max(Some(a.light)) },
        })
    }
}
