//! Moves clusters between objects: each reaches its new one before it leaves its old one, and shows only under its old
//! group name or its new one.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::draft::Draft;
use super::{cycles, relabel};
use crate::cache::Name;
use crate::layout::Entry;

/// Gives every needed object, all of which exist, its final name and clusters.
pub fn hand_over(draft: &mut Draft) {
    let is_done = |draft: &Draft, position| {
        draft.has_final_name(position) && draft.holds_exactly(position, &draft.slice(position).entries)
    };
    let mut unwritten: BTreeSet<usize> = (0..draft.needed()).filter(|&position| !is_done(draft, position)).collect();
    if unwritten.len() < 2 && unwritten.iter().all(|&position| draft.has_final_name(position)) {
        return unwritten.into_iter().for_each(|position| draft.fill(position, draft.slice(position).entries.clone()));
    }
    let clusters = Clusters::new(draft);
    for &position in &unwritten {
        if !draft.has_final_name(position) && clusters.suit_final_name(draft, position) {
            relabel::rename(draft, position);
        }
    }
    unwritten.retain(|&position| !is_done(draft, position));

    let bound = bound(draft, &unwritten);
    let destination = |entry: &Entry| bound.get(&entry.cluster).copied();
    // An object waits for those to which it hands clusters.
    let mut waits: HashMap<usize, BTreeSet<usize>> = HashMap::default();
    let mut waiters: HashMap<usize, Vec<usize>> = HashMap::default();
    for &position in &unwritten {
        let others = draft.entries(position).iter().filter_map(destination).filter(|&other| other != position);
        let others: BTreeSet<usize> = others.collect();
        others.iter().for_each(|&other| waiters.entry(other).or_default().push(position));
        waits.insert(position, others);
    }

    let mut ready: BTreeSet<usize> = unwritten.iter().copied().filter(|position| waits[position].is_empty()).collect();
    // An object that changes its name can't hold both its old clusters and its new ones, and needs an extra one.
    let mut breakers = cycles::breakers(&waits, |position| !draft.has_final_name(position)).into_iter();
    while let Some(&first) = unwritten.first() {
        // If all that are left wait, there is a cycle.
        let position = ready.pop_first().or_else(|| breakers.find(|it| unwritten.contains(it))).unwrap_or(first);
        let in_transit = |entry: &&Entry| destination(entry).is_some_and(|other| waits[&position].contains(&other));
        let in_transit: Vec<Entry> = draft.entries(position).iter().filter(in_transit).cloned().collect();
        if !in_transit.is_empty() && draft.has_final_name(position) {
            draft.fill(position, draft.slice(position).entries.iter().cloned().chain(in_transit).collect());
        } else {
            park(draft, position, in_transit);
            clusters.finish(draft, position);
            unwritten.remove(&position);
            waits.remove(&position);
        }
        for waiter in waiters.remove(&position).unwrap_or_default() {
            if waits.get_mut(&waiter).is_some_and(|others| others.remove(&position) && others.is_empty()) {
                ready.insert(waiter);
            }
        }
    }
}

/// Where each cluster is bound, unless consumers see it there already, or in a surplus object: those go last.
fn bound<'a>(draft: &Draft<'a>, unwritten: &BTreeSet<usize>) -> HashMap<&'a Name, usize> {
    let shown = |position| draft.labelled(position).into_iter().flat_map(|it| it.entries()).map(|entry| &entry.cluster);
    let parked: HashSet<&Name> = (draft.needed()..draft.objects.len()).flat_map(shown).collect();
    let mut bound = HashMap::default();
    for &position in unwritten {
        let there: HashSet<&Name> = shown(position).collect();
        let all = draft.slice(position).entries.iter().map(|entry| &entry.cluster);
        bound.extend(all.filter(|name| !there.contains(name) && !parked.contains(name)).map(|name| (name, position)));
    }
    bound
}

/// Copies clusters to an extra object in the same group as this one.
fn park(draft: &mut Draft, position: usize, entries: Vec<Entry>) {
    if entries.is_empty() || draft.labelled(position).is_none() {
        return;
    }
    let (index, name) = (draft.index(position).unwrap_or(0), draft.group_name(position).cloned().unwrap_or_default());
    let is_free = |&other: &usize| other >= draft.needed() && draft.entries(other).is_empty();
    let free = draft.indexes.at(index).find(is_free);
    let spare = free.unwrap_or_else(|| draft.spare());
    draft.label(spare, index, name);
    draft.fill(spare, entries.into());
}

/// The position of each cluster's final object, and of one that showed it at the start.
struct Clusters<'a> {
    ends: HashMap<&'a Name, usize>,
    starts: HashMap<Name, usize>,
}

impl<'a> Clusters<'a> {
    /// Only renaming needs to know.
    fn new(draft: &Draft<'a>) -> Self {
        let (mut ends, mut starts) = (HashMap::default(), HashMap::default());
        if !(0..draft.needed()).all(|position| draft.has_final_name(position)) {
            for position in 0..draft.needed() {
                ends.extend(draft.slice(position).entries.iter().map(|entry| (&entry.cluster, position)));
            }
            for position in (0..draft.objects.len()).filter(|&position| draft.labelled(position).is_some()) {
                starts.extend(draft.entries(position).iter().map(|entry| (entry.cluster.clone(), position)));
            }
        }
        Self { ends, starts }
    }

    fn suits_final_name(&self, draft: &Draft, position: usize, entry: &Entry) -> bool {
        let name = &draft.slice(position).group_name;
        self.ends.get(&entry.cluster).is_some_and(|&end| draft.slice(end).group_name == *name)
    }

    /// A hidden object without a status may replace a deleted one, and must not show empty.
    fn suit_final_name(&self, draft: &Draft, position: usize) -> bool {
        (draft.labelled(position).is_some() || draft.content(position).is_some_and(|it| it.status.is_some()))
            && draft.entries(position).iter().all(|entry| self.suits_final_name(draft, position, entry))
    }

    fn shows_under(&self, draft: &Draft, entry: &Entry, name: Option<&Name>) -> bool {
        self.starts.get(&entry.cluster).is_some_and(|&start| {
            draft.group_name(start) == name && draft.entries(start).iter().any(|it| it.cluster == entry.cluster)
        })
    }

    /// The clusters that the object gives up are safe elsewhere by now.
    fn finish(&self, draft: &mut Draft, position: usize) {
        let entries = &draft.slice(position).entries;
        if !draft.has_final_name(position) {
            let old_name = draft.group_name(position);
            if draft.labelled(position).is_none() || entries.iter().all(|it| self.shows_under(draft, it, old_name)) {
                draft.fill(position, entries.clone());
            } else if !self.suit_final_name(draft, position) {
                let kept = draft.entries(position).iter().filter(|it| self.ends.get(&it.cluster) == Some(&position));
                draft.fill(position, kept.cloned().collect());
            }
            relabel::rename(draft, position);
        }
        draft.fill(position, entries.clone());
    }
}
