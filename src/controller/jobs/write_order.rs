//! The order of the writes to the objects that repeat one placement's decision: its twins, or its copies. After each
//! write, every staying cluster is in one of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use engine::Key;

/// An object that repeats a decision object.
pub trait Repeat: Clone {
    fn clusters(&self) -> impl Iterator<Item = &str>;

    /// Others' labels and annotations make no difference.
    fn agrees_with(&self, wanted: &Self) -> bool;

    /// An extra object, which is like `next` but has these clusters of `self`, in the group that they are in so far.
    fn shelter(&self, next: &Self, clusters: &HashSet<&str>) -> Self;
}

/// By name.
pub type Repeats<T> = BTreeMap<String, T>;

#[derive(Debug, PartialEq)]
pub enum Write<T> {
    Put(String, Box<T>),
    Delete(String),
}

/// What the names of the placement's decision objects start with.
pub fn prefix(placement: &Key) -> String {
    format!("{}-decision-", placement.name)
}

/// Never the name of a decision object, which ends in `-decision-<n>`.
pub fn extra_name(object: &str, number: usize) -> String {
    format!("{object}-extra-{number}")
}

/// A cluster stays if it is both in `found` and in `wanted`. `found` may be what any earlier plan left.
pub fn plan<T: Repeat>(found: &Repeats<T>, wanted: &Repeats<T>) -> Vec<Write<T>> {
    let mut holders: HashMap<&str, usize> = wanted.values().flat_map(T::clusters).map(|name| (name, 0)).collect();
    found.values().for_each(|object| count(&mut holders, object, 1));
    let surplus = found.keys().filter(|name| !wanted.contains_key(*name)).cloned().collect();
    let mut planner = Planner { found, wanted, holders, writes: Vec::new(), surplus };

    // Newcomers push clusters towards the last object and leavers pull them towards the first, so one of the two
    // directions nearly always needs no extra object.
    let outdated = wanted.iter().filter(|(name, next)| !found.get(*name).is_some_and(|found| found.agrees_with(next)));
    let mut outdated: Vec<_> = outdated.collect();
    outdated.sort_by_key(|(name, _)| (name.len(), *name));
    let mut waiting = Vec::new();
    for (name, next) in outdated.into_iter().rev() {
        if planner.endangered(name, next).is_empty() {
            planner.put(name, next);
        } else {
            waiting.push((name, next));
        }
    }
    for (name, next) in waiting.into_iter().rev() {
        planner.shelter(name, next);
        planner.put(name, next);
    }
    planner.writes.into_iter().chain(planner.surplus.into_iter().map(Write::Delete)).collect()
}

struct Planner<'a, T> {
    found: &'a Repeats<T>,
    wanted: &'a Repeats<T>,
    /// For each wanted cluster, how many objects have it after the writes so far.
    holders: HashMap<&'a str, usize>,
    writes: Vec<Write<T>>,
    surplus: Vec<String>,
}

impl<'a, T: Repeat> Planner<'a, T> {
    /// The staying clusters that this write would leave in no object.
    fn endangered(&self, name: &str, next: &T) -> HashSet<&'a str> {
        let safe: HashSet<&str> = next.clusters().collect();
        let clusters = self.found.get(name).into_iter().flat_map(T::clusters);
        clusters.filter(|cluster| self.holders.get(cluster) == Some(&1) && !safe.contains(cluster)).collect()
    }

    /// Copies those to an extra object.
    fn shelter(&mut self, name: &str, next: &T) {
        let endangered = self.endangered(name, next);
        let Some(old) = self.found.get(name).filter(|_| !endangered.is_empty()) else { return };
        let is_free = |name: &String| !self.found.contains_key(name) && !self.wanted.contains_key(name);
        let Some(name) = (1..).map(|number| extra_name(name, number)).find(is_free) else { return };
        self.put(&name, &old.shelter(next, &endangered));
        self.surplus.push(name);
    }

    fn put(&mut self, name: &str, next: &T) {
        count(&mut self.holders, next, 1);
        self.found.get(name).inspect(|old| count(&mut self.holders, *old, -1));
        self.writes.push(Write::Put(name.into(), Box::new(next.clone())));
    }
}

fn count(holders: &mut HashMap<&str, usize>, object: &impl Repeat, change: isize) {
    for cluster in object.clusters().collect::<HashSet<_>>() {
        if let Some(holders) = holders.get_mut(cluster) {
            *holders = holders.saturating_add_signed(change);
        }
    }
}
