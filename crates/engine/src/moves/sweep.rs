//! The hub's batches of withdrawals and mismatches, and whether one is a sweep.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::state::State;
use crate::cache::{Cache, ClusterId, Name, PlacementId};
use crate::clock::Monotonic;

const QUIET: Duration = Duration::from_secs(5);
const LONGEST: Duration = Duration::from_secs(30);
const FEWEST_ENTRIES: usize = 10;

/// One cluster that one placement is to lose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub cluster: ClusterId,
    pub is_withdrawal: bool,
    /// A binding that the placement used is deleted.
    pub(super) is_revoked: bool,
    /// An earlier sweep holds it.
    pub(super) is_held: bool,
    /// Whether it counts towards a sweep.
    pub(super) counts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Sweep,
    Revocation,
}

/// What a new leader finds at its start is a batch of its own, beside the one for all that comes later.
#[derive(Clone, Default)]
pub struct Batches {
    inherited: Batch,
    current: Batch,
    is_starting: bool,
}

#[derive(Clone, Default)]
struct Batch {
    entries: BTreeMap<PlacementId, BTreeSet<Entry>>,
    /// When the first and the last entry came.
    first: Monotonic,
    last: Monotonic,
}

impl Batches {
    pub fn starting() -> Self {
        Self { is_starting: true, ..Self::default() }
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.inherited.is_empty() && self.current.is_empty()
    }

    /// Replaces a placement's entries. If it was not evaluated, its mismatches stay.
    pub fn set(&mut self, id: PlacementId, entries: &[Entry], is_evaluated: bool, now: Monotonic) {
        let found = self.inherited.entries.get(&id);
        let is_inherited = |entry: &&Entry| self.is_starting || found.is_some_and(|found| found.contains(entry));
        let (inherited, current): (Vec<_>, Vec<_>) = entries.iter().partition(is_inherited);
        self.inherited.set(id, &inherited, is_evaluated, now);
        self.current.set(id, &current, is_evaluated, now);
    }

    /// When the next is to be judged. While placements are yet to be evaluated, more may belong to it.
    pub fn due(&self, is_hub_evaluated: bool) -> Option<Monotonic> {
        self.inherited.due(is_hub_evaluated).into_iter().chain(self.current.due(is_hub_evaluated)).min()
    }

    /// Judges those that are due by `now`. The inherited one may be the rest of a sweep that a crash left half stored in `states`.
    pub fn judge<'a>(
        &mut self,
        cache: &Cache,
        percent: u8,
        is_hub_evaluated: bool,
        now: Monotonic,
        states: impl Iterator<Item = &'a State>,
    ) -> Vec<(PlacementId, Entry, Verdict)> {
        let is_due = |batch: &Batch| batch.due(is_hub_evaluated).is_some_and(|due| due <= now);
        self.is_starting &= !is_hub_evaluated && !is_due(&self.inherited);
        let mut verdicts = Vec::new();
        if is_due(&self.inherited) {
            verdicts = self.inherited.judge(cache, percent, &states.collect::<Vec<_>>());
        }
        if is_due(&self.current) {
            verdicts.extend(self.current.judge(cache, percent, &[]));
        }
        verdicts
    }
}

impl Batch {
    fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    fn set(&mut self, id: PlacementId, entries: &[Entry], is_evaluated: bool, now: Monotonic) {
        if self.is_empty() {
            self.first = now;
        }
        let old = self.entries.remove(&id).unwrap_or_default();
        if entries.iter().any(|entry| !old.contains(entry)) {
            self.last = now;
        }
        let unjudged = old.iter().filter(|entry| !is_evaluated && !entry.is_withdrawal);
        let new: BTreeSet<_> = entries.iter().chain(unjudged).copied().collect();
        if !new.is_empty() {
            self.entries.insert(id, new);
        }
    }

    fn due(&self, is_hub_evaluated: bool) -> Option<Monotonic> {
        let latest = self.first + LONGEST;
        (!self.is_empty()).then(|| if is_hub_evaluated { latest.min(self.last + QUIET) } else { latest })
    }

    fn judge(&mut self, cache: &Cache, percent: u8, earlier: &[&State]) -> Vec<(PlacementId, Entry, Verdict)> {
        let continues_sweep = earlier.iter().any(|state| state.has_sweep());
        let continues_unbinding = earlier.iter().any(|state| state.sweeps_bindings);
        let batch = std::mem::take(&mut self.entries);
        let all = || batch.iter().flat_map(|(&id, entries)| entries.iter().map(move |&entry| (id, entry)));
        let namespace = |id: PlacementId| &cache.placements[id].namespace;
        let revoking: BTreeSet<_> = all().filter(|(_, entry)| entry.is_revoked).map(|(id, _)| namespace(id)).collect();
        let is_revocation = |it: Entry| it.is_revoked && revoking.len() == 1 && (it.is_held || !continues_unbinding);

        let mut losses: BTreeMap<&Name, Vec<ClusterId>> = BTreeMap::new();
        for (id, entry) in all().filter(|&(_, entry)| entry.counts && !is_revocation(entry)) {
            losses.entry(namespace(id)).or_default().push(entry.cluster);
        }
        let mut published: BTreeMap<&Name, usize> = BTreeMap::new();
        for placement in cache.placements.ids().map(|id| &cache.placements[id]) {
            *published.entry(&placement.namespace).or_default() += placement.selected().len();
        }
        let is_many = |lost: &[ClusterId]| lost.len() >= FEWEST_ENTRIES && lost.iter().any(|&it| it != lost[0]);
        let lost: Vec<_> = losses.values().flatten().copied().collect();
        let sweeps_hub = is_many(&lost) && lost.len() * 100 > published.values().sum::<usize>() * usize::from(percent);
        losses.retain(|namespace, lost| is_many(lost) && Some(&lost.len()) >= published.get(namespace));

        let verdict = |id, entry: Entry| match is_revocation(entry) {
            true => Verdict::Revocation,
            false if sweeps_hub || (continues_sweep && entry.counts) || losses.contains_key(namespace(id)) => {
                Verdict::Sweep
            }
            false => Verdict::Pass,
        };
        all().map(|(id, entry)| (id, entry, verdict(id, entry))).collect()
    }
}
