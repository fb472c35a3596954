//! Picks clusters one at a time, evenly over nested domains.

use std::cmp::{Ordering, Reverse};

use foldhash::HashMap;

use super::Context;
use super::prioritizers::TOP_SCORE;
use super::ranking::{BARRED, Level, Pick, class};
use crate::cache::ClusterId;

const ROOT: usize = 0;

#[derive(Default)]
struct Domain {
    parent: usize,
    children: Vec<usize>,
    max_skew: Option<u32>,
    /// It is the domain of the clusters that lack the key.
    keyless: bool,
}

/// Clusters that agree on every key.
struct Leaf {
    /// Its domain for each constraint.
    path: Vec<usize>,
    positions: Vec<usize>,
}

/// The tree of domains that have an eligible cluster.
pub struct Topology {
    domains: Vec<Domain>,
    leaves: Vec<Leaf>,
}

/// Where two clusters' standings differ, the greater is taken first.
type Precedence = (Level, Reverse<u32>, usize);

/// A leaf's clusters that are not yet picked, each list with its best last.
#[derive(Default)]
struct Waiting {
    exempt: Vec<Precedence>,
    others: Vec<Precedence>,
}

/// By domain: the clusters picked in it, and the fewest picked in any of its children.
struct Tally {
    picked: Vec<u32>,
    fewest_below: Vec<u32>,
}

impl Topology {
    pub fn new(cx: &Context, clusters: &[ClusterId]) -> Self {
        let mut topology = Self { domains: vec![Domain::default()], leaves: Vec::new() };
        let (mut domain_ids, mut leaf_ids) = (HashMap::default(), HashMap::default());
        let mut path = Vec::new();
        for (position, &cluster) in clusters.iter().enumerate() {
            path.clear();
            let mut parent = ROOT;
            for constraint in &cx.policy.spread {
                let value = cx.cache.domains[constraint.domains].of(cluster);
                parent = *domain_ids.entry((parent, value)).or_insert_with(|| {
                    topology.add(Domain {
                        parent,
                        max_skew: constraint.max_skew,
                        keyless: value.is_none(),
                        children: vec![],
                    })
                });
                path.push(parent);
            }
            let leaf = *leaf_ids.entry(parent).or_insert_with(|| {
                topology.leaves.push(Leaf { path: path.clone(), positions: Vec::new() });
                topology.leaves.len() - 1
            });
            topology.leaves[leaf].positions.push(position);
        }
        topology
    }

    fn add(&mut self, domain: Domain) -> usize {
        let id = self.domains.len();
        self.domains[domain.parent].children.push(id);
        self.domains.push(domain);
        id
    }

    /// `exempt` is in ascending order. The time taken grows with picks × leaves.
    pub fn pick(
        &self,
        levels: &[Level],
        name_rank: impl Fn(usize) -> u32,
        exempt: &[usize],
        weight: Level,
        limit: usize,
    ) -> Vec<Pick> {
        let queue = |leaf: &Leaf| {
            let mut waiting = Waiting::default();
            for &position in leaf.positions.iter().filter(|&&position| levels[position] != BARRED) {
                let list =
                    if exempt.binary_search(&position).is_ok() { &mut waiting.exempt } else { &mut waiting.others };
                list.push((levels[position], Reverse(name_rank(position)), position));
            }
            waiting.exempt.sort_unstable();
            waiting.others.sort_unstable();
            waiting
        };
        let mut waiting: Vec<Waiting> = self.leaves.iter().map(queue).collect();
        let mut tally = Tally { picked: vec![0; self.domains.len()], fewest_below: vec![0; self.domains.len()] };
        let (mut picks, mut heads) = (Vec::new(), Vec::new());
        while picks.len() < limit {
            // Within a leaf all loads are equal, so only its best allowed cluster can win.
            heads.clear();
            heads.extend(self.leaves.iter().zip(&waiting).enumerate().filter_map(|(index, (leaf, waiting))| {
                let other = waiting.others.last().filter(|_| self.allows(leaf, &tally));
                Some((index, *waiting.exempt.last().max(other)?))
            }));
            let Some((leaf, pick)) = self.winner(&mut heads, &tally, weight) else { break };
            let waiting = &mut waiting[leaf];
            if waiting.exempt.pop_if(|precedence| precedence.2 == pick.position).is_none() {
                waiting.others.pop();
            }
            self.count(&self.leaves[leaf], &mut tally);
            picks.push(pick);
        }
        picks
    }

    /// By position, the Spread score in the round that follows `picks`, and whether the skew allowed a pick there.
    /// The least load is sought among the allowed `rivals`.
    pub(super) fn round(&self, picks: &[Pick], exempt: &[usize], rivals: impl Fn(usize) -> bool) -> Vec<(i32, bool)> {
        let mut leaves = vec![0; self.leaves.iter().map(|leaf| leaf.positions.len()).sum()];
        for (index, leaf) in self.leaves.iter().enumerate() {
            leaf.positions.iter().for_each(|&position| leaves[position] = index);
        }
        let mut tally = Tally { picked: vec![0; self.domains.len()], fewest_below: vec![0; self.domains.len()] };
        picks.iter().for_each(|pick| self.count(&self.leaves[leaves[pick.position]], &mut tally));
        let allowed = |position: usize| {
            exempt.binary_search(&position).is_ok() || self.allows(&self.leaves[leaves[position]], &tally)
        };
        let contenders = (0..leaves.len()).filter(|&position| rivals(position) && allowed(position));
        let lightest = contenders.map(|position| leaves[position]).min_by(|&a, &b| self.compare_loads(a, b, &tally));
        let precedence = |position: usize| {
            let light = lightest.is_some_and(|leaf| self.compare_loads(leaves[position], leaf, &tally).is_le());
            (if light { TOP_SCORE } else { -TOP_SCORE }, allowed(position))
        };
        (0..leaves.len()).map(precedence).collect()
    }

    fn winner(&self, heads: &mut Vec<(usize, Precedence)>, tally: &Tally, weight: Level) -> Option<(usize, Pick)> {
        let first_class = heads.iter().map(|(_, precedence)| class(precedence.0)).max()?;
        heads.retain(|(_, precedence)| class(precedence.0) == first_class);
        let lightest = heads.iter().map(|&(leaf, _)| leaf).min_by(|&a, &b| self.compare_loads(a, b, tally))?;
        let scored = heads.iter().map(|&(leaf, (level, name, position))| {
            let spread = if self.compare_loads(leaf, lightest, tally).is_eq() { TOP_SCORE } else { -TOP_SCORE };
            ((level + weight * Level::from(spread), name), (leaf, Pick { position, spread }))
        });
        scored.max_by_key(|&(precedence, _)| precedence).map(|(_, winner)| winner)
    }

    fn compare_loads(&self, a: usize, b: usize, tally: &Tally) -> Ordering {
        let load = |&domain: &usize| if self.domains[domain].keyless { u32::MAX } else { tally.picked[domain] };
        self.leaves[a].path.iter().map(load).cmp(self.leaves[b].path.iter().map(load))
    }

    fn allows(&self, leaf: &Leaf, tally: &Tally) -> bool {
        leaf.path.iter().all(|&id| {
            let domain = &self.domains[id];
            domain.max_skew.is_none_or(|skew| tally.picked[id] - tally.fewest_below[domain.parent] < skew)
        })
    }

    fn count(&self, leaf: &Leaf, tally: &mut Tally) {
        for &id in &leaf.path {
            tally.picked[id] += 1;
            let parent = self.domains[id].parent;
            let siblings = self.domains[parent].children.iter();
            tally.fewest_below[parent] = siblings.map(|&sibling| tally.picked[sibling]).min().unwrap_or(0);
        }
    }
}
