//! The order of the writes to one placement's twins. After each of them, every staying cluster is in some twin.

use std::collections::{HashMap, HashSet};

use super::object::{Entry, Twin, TwinSet, extra_name};

#[derive(Debug, PartialEq)]
pub enum Write {
    Put(String, Box<Twin>),
    Delete(String),
}

/// A cluster stays if it is both in `found` and in `wanted`. `found` may be what any earlier plan left.
pub fn plan(found: &TwinSet, wanted: &TwinSet) -> Vec<Write> {
    let mut holders: HashMap<&str, usize> = wanted.values().flat_map(Twin::clusters).map(|name| (name, 0)).collect();
    found.values().for_each(|twin| count(&mut holders, twin, 1));
    let surplus = found.keys().filter(|name| !wanted.contains_key(*name)).cloned().collect();
    let mut planner = Planner { found, wanted, holders, writes: Vec::new(), surplus };

    // Newcomers push clusters towards the last object and leavers pull them towards the first, so one of the two
    // directions nearly always needs no extra object.
    let outdated = wanted.iter().filter(|(name, twin)| !found.get(*name).is_some_and(|found| found.agrees_with(twin)));
    let mut outdated: Vec<_> = outdated.collect();
    outdated.sort_by_key(|(name, _)| (name.len(), *name));
    let mut waiting = Vec::new();
    for (name, twin) in outdated.into_iter().rev() {
        if planner.endangered(name, twin).is_empty() {
            planner.put(name, twin);
        } else {
            waiting.push((name, twin));
        }
    }
    for (name, twin) in waiting.into_iter().rev() {
        planner.shelter(name, twin);
        planner.put(name, twin);
    }
    planner.writes.into_iter().chain(planner.surplus.into_iter().map(Write::Delete)).collect()
}

struct Planner<'a> {
    found: &'a TwinSet,
    wanted: &'a TwinSet,
    /// For each wanted cluster, how many twins have it after the writes so far.
    holders: HashMap<&'a str, usize>,
    writes: Vec<Write>,
    surplus: Vec<String>,
}

impl Planner<'_> {
    /// The entries of staying clusters that this write would leave in no twin.
    fn endangered(&self, name: &str, next: &Twin) -> Vec<Entry> {
        let mut safe: HashSet<&str> = next.clusters().collect();
        let entries = self.found.get(name).into_iter().flat_map(|twin| &twin.decisions);
        let only_here = entries.filter(|entry| self.holders.get(&*entry.cluster_profile_ref.name) == Some(&1));
        only_here.filter(|entry| safe.insert(&entry.cluster_profile_ref.name)).cloned().collect()
    }

    /// Copies those to an extra object, under the group that they are in so far.
    fn shelter(&mut self, name: &str, next: &Twin) {
        let mut extra = Twin { decisions: self.endangered(name, next), ..next.clone() };
        if extra.decisions.is_empty() {
            return;
        }
        for (key, value) in &mut extra.metadata.labels {
            self.found.get(name).and_then(|old| old.metadata.labels.get(key)).inspect(|old| value.clone_from(old));
        }
        let is_free = |name: &String| !self.found.contains_key(name) && !self.wanted.contains_key(name);
        let Some(name) = (1..).map(|number| extra_name(name, number)).find(is_free) else { return };
        self.put(&name, &extra);
        self.surplus.push(name);
    }

    fn put(&mut self, name: &str, next: &Twin) {
        count(&mut self.holders, next, 1);
        self.found.get(name).inspect(|old| count(&mut self.holders, old, -1));
        self.writes.push(Write::Put(name.into(), Box::new(next.clone())));
    }
}

fn count(holders: &mut HashMap<&str, usize>, twin: &Twin, change: isize) {
    for cluster in twin.clusters().collect::<HashSet<_>>() {
        if let Some(holders) = holders.get_mut(cluster) {
            *holders = holders.saturating_add_signed(change);
        }
    }
}
