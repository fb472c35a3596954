//! Orders status writes so that a cluster reaches its new object before it leaves its old one.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::object::Content;
use crate::layout::{Entry, Slice};

/// The writes, as position and entries, that give each slice's object its entries. `current` has an object for each slice.
pub fn handover(current: &[Content], slices: &[Slice]) -> Vec<(usize, Arc<[Entry]>)> {
    let differs = |&position: &usize| {
        current[position].has_reasons || current[position].status.as_ref() != Some(&slices[position].entries)
    };
    let mut unwritten: BTreeSet<usize> = (0..slices.len()).filter(differs).collect();
    let finish = |position: usize| (position, slices[position].entries.clone());
    if unwritten.len() < 2 {
        return unwritten.into_iter().map(finish).collect();
    }

    // Where each cluster is bound, if it isn't there yet.
    let mut bound: HashMap<&str, usize> = HashMap::default();
    for &position in &unwritten {
        let there: HashSet<&str> = current[position].entries().iter().map(|entry| &*entry.cluster).collect();
        let arriving = slices[position].entries.iter().filter(|entry| !there.contains(&*entry.cluster));
        bound.extend(arriving.map(|entry| (&*entry.cluster, position)));
    }
    let destination = |entry: &Entry| bound.get(&*entry.cluster).copied();
    // An object waits for those to which it hands clusters.
    let mut waits: HashMap<usize, BTreeSet<usize>> = HashMap::default();
    let mut waiters: HashMap<usize, Vec<usize>> = HashMap::default();
    for &position in &unwritten {
        let others: BTreeSet<usize> = current[position].entries().iter().filter_map(destination).collect();
        others.iter().for_each(|&other| waiters.entry(other).or_default().push(position));
        waits.insert(position, others);
    }

    let mut ready: BTreeSet<usize> = unwritten.iter().copied().filter(|position| waits[position].is_empty()).collect();
    let mut writes = Vec::new();
    while let Some(&first) = unwritten.first() {
        let position = if let Some(position) = ready.pop_first() {
            unwritten.remove(&position);
            writes.push(finish(position));
            position
        } else {
            // All that are left wait, so there is a cycle. One object holds both its old and its new clusters for a while.
            let position = waits[&first].first().copied().unwrap_or(first);
            let in_transit = |entry: &&Entry| destination(entry).is_some_and(|other| waits[&position].contains(&other));
            let both = slices[position].entries.iter().chain(current[position].entries().iter().filter(in_transit));
            writes.push((position, both.cloned().collect()));
            position
        };
        for waiter in waiters.remove(&position).unwrap_or_default() {
            if waits.get_mut(&waiter).is_some_and(|others| others.remove(&position) && others.is_empty()) {
                ready.insert(waiter);
            }
        }
    }
    writes
}
