//! Where to break the cycles among objects that wait for each other. Each break costs a write.
//!
//! The fewest breaks are a minimum feedback vertex set, which is NP-hard. Levy and Low's contraction finds it for
//! chains and rings, which shifts and swaps of clusters make. Where that gets stuck, the most entangled object is taken.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;

/// In the order in which objects are taken out of the graph.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    /// A cycle is left with no other object on it.
    Needed,
    /// Any cycle through it goes through one neighbour too, which can break it as cheaply.
    Needless,
    Guess {
        is_costly: bool,
        paths: Reverse<usize>,
    },
}

#[derive(Default)]
struct Node {
    waits_for: BTreeSet<usize>,
    waiters: BTreeSet<usize>,
    verdict: Option<Verdict>,
}

/// Without these objects, `waits` has no cycle.
pub fn breakers(waits: &HashMap<usize, BTreeSet<usize>>, is_costly: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut nodes: HashMap<usize, Node> = HashMap::default();
    for (&waiter, others) in waits {
        nodes.entry(waiter).or_default().waits_for.clone_from(others);
        others.iter().for_each(|&other| _ = nodes.entry(other).or_default().waiters.insert(waiter));
    }
    let (mut line, mut breakers) = (BTreeSet::new(), Vec::new());
    let mut changed: Vec<usize> = nodes.keys().copied().collect();
    loop {
        for position in changed.drain(..) {
            let Some(node) = nodes.get_mut(&position) else { continue };
            let verdict = judge(position, node, &is_costly);
            if let Some(old) = node.verdict.replace(verdict) {
                line.remove(&(old, position));
            }
            line.insert((verdict, position));
        }
        let Some((verdict, position)) = line.pop_first() else { return breakers };
        let Node { waits_for, waiters, .. } = nodes.remove(&position).unwrap_or_default();
        // Those that waited for an object that is written once now wait for what it did.
        let passes_on = |others| Some(others).filter(|_| verdict == Verdict::Needless).into_iter().flatten();
        for &waiter in &waiters {
            nodes.entry(waiter).and_modify(|node| {
                node.waits_for.remove(&position);
                node.waits_for.extend(passes_on(&waits_for));
            });
        }
        for &other in &waits_for {
            nodes.entry(other).and_modify(|node| {
                node.waiters.remove(&position);
                node.waiters.extend(passes_on(&waiters));
            });
        }
        changed.extend(waiters.iter().chain(&waits_for));
        breakers.extend((verdict != Verdict::Needless).then_some(position));
    }
}

fn judge(position: usize, node: &Node, is_costly: impl Fn(usize) -> bool) -> Verdict {
    let is_covered_by = |others: &BTreeSet<usize>| {
        others.len() < 2 && others.iter().all(|&other| is_costly(other) <= is_costly(position))
    };
    if node.waits_for.contains(&position) {
        Verdict::Needed
    } else if is_covered_by(&node.waits_for) || is_covered_by(&node.waiters) {
        Verdict::Needless
    } else {
        Verdict::Guess { is_costly: is_costly(position), paths: Reverse(node.waits_for.len() * node.waiters.len()) }
    }
}
