//! What consumers see after each single write of a plan, from any state and to any target.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use seeds::for_each_seed;

use super::*;
use crate::cache::Name;
use crate::layout::{Entry, Layout, Slice, object_name, split_object_name};
use crate::moves::{Spec, State, StoredState};

const PLACEMENT: &str = "web";
const ANOTHERS: &str = "web-decision-spare-2";
const UID: &str = "uid";

#[derive(Default)]
struct Objects {
    contents: BTreeMap<Name, Content>,
    finalized: BTreeSet<Name>,
    /// Deleted by someone else, and not yet back.
    lost: BTreeSet<Name>,
}

struct Goal {
    layout: Layout,
    state: State,
    stable_groups: bool,
    recut: bool,
}

impl Goal {
    /// From objects such as `0 canary: a b`, in the order of their numbers.
    fn of(objects: &[&str]) -> Self {
        let slice = |text: &&str| {
            let ((index, name), clusters) =
                text.split_once(':').map(|(group, rest)| (group.split_at(1), rest)).unwrap();
            let entries = clusters.split_whitespace().map(|name| Entry::new(name.into(), None));
            Slice { group_index: index.parse().unwrap(), group_name: name.trim().into(), entries: entries.collect() }
        };
        let layout = Layout::from_slices(objects.iter().map(slice).collect());
        Self { layout, state: State::default(), stable_groups: false, recut: false }
    }

    fn shown(&self) -> BTreeSet<(Name, Name)> {
        self.layout.slices().iter().flat_map(|slice| under(&slice.entries, slice.group_name.clone())).collect()
    }
}

fn under(entries: &[Entry], name: Name) -> impl Iterator<Item = (Name, Name)> {
    entries.iter().map(move |entry| (entry.cluster.clone(), name.clone()))
}

fn observed(name: Name, content: Content) -> Observed {
    Observed {
        is_copy: false,
        journal: Journal::default(),
        name,
        uid: String::new(),
        version: String::new(),
        owners: Vec::new(),
        content,
    }
}

/// A large one has groups of several objects.
fn random_goal(rng: &mut StdRng, large: bool) -> Goal {
    let (fleet, largest_group) = if large { (330, 260) } else { (12, 4) };
    let share = *[0.0, 0.3, 0.8, 0.95, 1.0, 1.0].choose(rng).unwrap();
    let mut clusters: Vec<usize> = (0..fleet).filter(|_| rng.random_bool(share)).collect();
    if rng.random() {
        clusters.shuffle(rng);
    }
    let score = *[None, None, Some(0), Some(7)].choose(rng).unwrap();
    let mut groups = Vec::new();
    while !clusters.is_empty() {
        let size = rng.random_range(1..=largest_group).min(clusters.len());
        let entries = clusters.drain(..size).map(|cluster| Entry::new(format!("c{cluster}").into(), score));
        groups.push((Name::from(*["", "", "canary", "prod"].choose(rng).unwrap()), entries.collect()));
    }
    let mut record = || [None, None, Some("a"), Some("b")].choose(rng).unwrap().map(Name::from);
    let (key, mut state, stable_groups) = (record(), State::default(), record().is_some());
    let exclusive_keys = key.iter().map(|key| key.to_string()).collect();
    (state.spec, state.rebalanced) =
        (Some(Spec::new(&api::PlacementSpec { exclusive_keys, ..Default::default() })), record());
    let mut slices = Layout::from_groups(groups.into_iter()).slices().to_vec();
    // Stable groups can have empty objects, numbered in any order.
    if stable_groups {
        slices.shuffle(rng);
        slices.iter_mut().filter(|_| rng.random_bool(0.1)).for_each(|slice| slice.entries = [].into());
    }
    let recut = stable_groups && rng.random();
    Goal { layout: Layout::from_slices(slices), state, stable_groups, recut }
}

impl Objects {
    fn labelled(&self) -> impl Iterator<Item = &Content> {
        self.contents.values().filter(|content| content.marks.placement.as_deref() == Some(PLACEMENT))
    }

    fn union(&self) -> BTreeSet<Name> {
        self.labelled().flat_map(Content::entries).map(|entry| entry.cluster.clone()).collect()
    }

    /// Each cluster that consumers see, with each group name that it has.
    fn shown(&self) -> BTreeSet<(Name, Name)> {
        let name = |content: &Content| content.marks.group_name.clone().unwrap_or_default();
        self.labelled().flat_map(|content| under(content.entries(), name(content))).collect()
    }

    fn layout(&self) -> Layout {
        let objects = self.contents.iter().map(|(name, content)| observed(name.clone(), content.clone()));
        observed_layout(&objects.collect::<Vec<_>>())
    }

    fn written(&self) -> BTreeSet<Name> {
        self.contents.values().flat_map(Content::entries).map(|entry| entry.cluster.clone()).collect()
    }

    fn indexes_are_sound(&self) -> bool {
        let groups: BTreeSet<_> =
            self.labelled().map(|content| (content.group_index(), content.marks.group_name.clone())).collect();
        groups.iter().enumerate().all(|(position, (index, _))| *index == Some(position))
    }

    fn stored(&self) -> StoredState {
        self.contents.get(&object_name(PLACEMENT, 0)).map(|content| content.marks.state.clone()).unwrap_or_default()
    }

    fn plan(&self, goal: &Goal) -> Vec<Step> {
        let objects: Vec<_> =
            self.contents.iter().map(|(name, content)| observed(name.clone(), content.clone())).collect();
        let lost = self.lost.iter().filter_map(|name| split_object_name(name));
        let target = Target {
            placement: &PLACEMENT.into(),
            uid: &UID.into(),
            layout: &goal.layout,
            state: &goal.state,
            stored: &StoredState::encode(&goal.state),
            established: lost.map(|(_, position)| position + 1).max().unwrap_or(0),
            stable_groups: goal.stable_groups,
            recut: goal.recut,
            is_anothers: &|name| &**name == ANOTHERS,
        };
        plan(&objects.iter().collect::<Vec<_>>(), &target)
    }

    /// Changes only what that kind of write can. Returns whether the object turned out as planned.
    fn write(&mut self, step: &Step) -> bool {
        let Step { name, change, after } = step;
        assert_ne!(&**name, ANOTHERS);
        let before = self.contents.remove(name);
        assert_eq!(before.is_none(), *change == Change::Create, "{step:?}");
        let old = before.clone().unwrap_or_default();
        let new = match change {
            Change::Create | Change::Metadata => Content { marks: after.marks.clone(), ..old },
            Change::Status => Content { status: after.status.clone(), has_reasons: false, ..old },
            Change::Delete if self.finalized.contains(name) => Content { terminating: true, ..old },
            Change::Delete => return true,
        };
        assert_ne!(before.as_ref(), Some(&new), "a write changes nothing: {step:?}");
        assert!(*change == Change::Delete || new == *after, "the write can't do this: {step:?}");
        if new.marks.placement.is_some() && self.lost.remove(name) {
            assert!(new.status.is_some(), "a replacement is labelled before its status: {step:?}");
        }
        self.contents.insert(name.clone(), new);
        *change != Change::Delete
    }

    fn write_and_check(&mut self, step: &Step, goal: &Goal) -> bool {
        let wanted: BTreeSet<Name> = goal.layout.clusters().cloned().collect();
        let (staying, written) = (&self.union() & &wanted, self.written());
        let (was_sound, old) = (self.indexes_are_sound(), self.stored().decode());
        let old_or_new = &self.shown() | &goal.shown();
        let as_planned = self.write(step);
        let misnamed = &self.shown() - &old_or_new;
        assert!(misnamed.is_empty(), "{misnamed:?} is neither an old name nor a new one, after {step:?}");
        assert!(staying.is_subset(&self.union()), "a staying cluster is absent after {step:?}");
        assert!(self.indexes_are_sound() || !was_sound, "the indexes are broken after {step:?}");

        let (added, new) = (&self.written() - &written, self.stored().decode());
        assert!(added.is_subset(&wanted), "{added:?} are not wanted");
        assert!(added.is_empty() || new.spec == goal.state.spec, "clusters come before their record: {step:?}");
        if new.requests().is_some() && new.requests() != old.requests() {
            assert!(self.written().is_subset(&wanted), "the record covers a cluster that didn't pass: {step:?}");
        }
        if new.rebalanced.is_some() && new.rebalanced != old.rebalanced && !written.is_empty() {
            assert_eq!(self.union(), wanted, "a crash would miss the rebalance after {step:?}");
        }
        as_planned
    }

    /// Plans anew whenever a finalizer keeps an object, as the engine does. Returns whether it got to the end.
    fn update(&mut self, goal: &Goal, mut crashes: impl FnMut() -> bool) -> bool {
        'plans: for _ in 0..100 {
            for step in self.plan(goal) {
                if crashes() {
                    return false;
                }
                if !self.write_and_check(&step, goal) {
                    continue 'plans;
                }
            }
            self.lost.clear();
            return true;
        }
        panic!("the update never ends");
    }

    fn assert_at(&self, goal: &Goal) {
        let mut left = self.contents.clone();
        for (position, slice) in goal.layout.slices().iter().enumerate() {
            let Content { marks, status, has_reasons, .. } = left.remove(&object_name(PLACEMENT, position)).unwrap();
            assert_eq!((status.as_ref(), has_reasons), (Some(&slice.entries), false));
            assert_eq!((marks.owner.as_deref(), marks.placement.as_deref()), (Some(UID), Some(PLACEMENT)));
            assert_eq!(marks.group_index.as_deref(), Some(&*slice.group_index.to_string()));
            assert_eq!(marks.group_name.as_ref(), Some(&slice.group_name));
        }
        for content in left.values() {
            assert!(content.terminating && content.entries().is_empty() && content.marks.placement.is_none());
        }
        assert_eq!(self.stored(), StoredState::encode(&goal.state));
        assert_eq!(self.layout(), goal.layout, "the objects read as another layout");
        assert!(self.plan(goal).is_empty(), "there are writes at rest");
    }

    fn meddle(&mut self, rng: &mut StdRng) {
        let Some((name, content)) = self.contents.iter_mut().choose(rng) else { return };
        let name = name.clone();
        match rng.random_range(0..9) {
            0 | 1 if !self.finalized.contains(&name) => {
                self.contents.remove(&name);
                self.lost.extend(split_object_name(&name).map(|_| name.clone()));
            }
            2 => _ = self.finalized.insert(name),
            3 => content.marks.placement = None,
            4 => content.marks.group_index = Some(rng.random_range(0..6).to_string().into()),
            5 => content.has_reasons = content.status.is_some(),
            6 => content.status = Some([Entry::new("c1".into(), None)].into()),
            7 => {
                let copy = Content { terminating: false, ..content.clone() };
                self.contents.entry("stray".into()).or_insert(copy);
            }
            _ => self.contents.values_mut().for_each(|content| content.marks.owner = Some("predecessor".into())),
        }
    }
}

fn updates_in_a_row(rng: &mut StdRng, large: bool, meddling: bool) {
    let mut objects = Objects::default();
    for _ in 0..8 {
        let goal = random_goal(rng, large);
        let crash_rate = *[0.0, 0.1, 0.3].choose(rng).unwrap();
        if objects.update(&goal, || rng.random_bool(crash_rate)) {
            objects.assert_at(&goal);
        }
        while meddling && rng.random_bool(0.6) {
            objects.meddle(rng);
        }
        assert!(meddling || objects.indexes_are_sound());
    }
}

#[test]
fn every_write_is_safe_and_a_plan_can_start_from_any_interrupted_one() {
    for_each_seed(300, |rng| updates_in_a_row(rng, false, false));
}

#[test]
fn so_it_is_for_groups_of_several_objects() {
    for_each_seed(40, |rng| {
        let meddling = rng.random();
        updates_in_a_row(rng, true, meddling);
    });
}

#[test]
fn an_update_ends_even_if_it_is_planned_anew_after_every_write() {
    for_each_seed(40, |rng| {
        let (mut objects, large) = (Objects::default(), rng.random_bool(0.2));
        for _ in 0..4 {
            let goal = random_goal(rng, large);
            let written = (0..200)
                .take_while(|_| objects.plan(&goal).first().map(|step| objects.write_and_check(step, &goal)).is_some());
            assert!(written.count() < 200);
            objects.assert_at(&goal);
            while rng.random_bool(0.4) {
                objects.meddle(rng);
            }
        }
    });
}

fn objects_at(goal: &Goal) -> Objects {
    let mut objects = Objects::default();
    assert!(objects.update(goal, || false));
    objects
}

#[test]
fn an_object_is_written_once_unless_safety_needs_more() {
    let cases: [(&[&str], &[&str], usize); 8] = [
        (&["0: a b", "1: c d", "2: e"], &["0: b c", "1: d e"], 3),
        (&["0: b c", "1: d e"], &["0: a b", "1: c d", "2: e"], 4),
        (&["0: a", "0: b", "1: c", "1: d"], &["0: a", "1: b", "2: c", "3: d"], 3),
        (&["0: a", "1: b", "2: c", "3: d"], &["0: a", "0: b", "1: c", "1: d"], 3),
        (&["0 canary: a", "1: b"], &["0 first: a", "1: b"], 1),
        // The first object is emptied, renamed and filled.
        (&["0: b c", "1: d"], &["0 canary: a", "1: b c", "2: d"], 6),
        (&["0 canary: a", "1: b c"], &["0: b c"], 4),
        // One side goes through an extra object.
        (&["0 east: a", "1 west: b"], &["0 west: b", "1 east: a"], 12),
    ];
    for (from, to, writes) in cases {
        let (mut objects, goal) = (objects_at(&Goal::of(from)), Goal::of(to));
        assert_eq!(objects.plan(&goal).len(), writes, "{from:?} to {to:?}: {:#?}", objects.plan(&goal));
        assert!(objects.update(&goal, || false));
        objects.assert_at(&goal);
    }
}

/// These clusters in this order, in groups of this size.
fn in_groups(clusters: impl IntoIterator<Item = usize>, size: usize) -> Goal {
    let entries: Vec<_> = clusters.into_iter().map(|number| Entry::new(format!("c{number}").into(), None)).collect();
    let layout = Layout::from_groups(entries.chunks(size).map(|group| ("".into(), group.to_vec())));
    Goal { layout, ..Goal::of(&[]) }
}

/// The statuses, creations and relabellings that it takes, each of which is checked.
fn count_writes(from: &Goal, to: &Goal) -> [usize; 3] {
    let mut objects = objects_at(from);
    let plan = objects.plan(to);
    assert!(objects.update(to, || false));
    objects.assert_at(to);
    [Change::Status, Change::Create, Change::Metadata].map(|it| plan.iter().filter(|step| step.change == it).count())
}

/// The API takes no status with a new object or with labels, so those are writes of their own.
#[test]
fn a_cluster_that_joins_costs_each_object_one_status() {
    assert_eq!(count_writes(&in_groups(1..1001, 2000), &in_groups(0..1001, 2000)), [11, 1, 0]);
    // Groups of 10% grow to 101, which is two objects each.
    assert_eq!(count_writes(&in_groups(1..1001, 100), &in_groups(0..1001, 101)), [19, 9, 9]);
    assert_eq!(count_writes(&in_groups(1..1002, 101), &in_groups(0..1002, 101)), [19, 0, 0]);
}

#[test]
fn a_reordering_costs_one_more_write_only_for_each_object_that_must_break_a_cycle() {
    let reordered = |reorder: fn(&mut Vec<usize>)| {
        let mut order = Vec::from_iter(0..100);
        reorder(&mut order);
        count_writes(&in_groups(0..100, 10), &in_groups(order, 10))[0]
    };
    assert_eq!(reordered(|order| order.rotate_right(1)), 11);
    assert_eq!(reordered(|order| order.rotate_left(1)), 11);
    // Each object swaps a cluster with the next, and then with every other.
    assert_eq!(reordered(|order| (1..10).for_each(|object| order.swap(object * 10 - 1, object * 10))), 15);
    assert_eq!(reordered(|order| order.sort_by_key(|cluster| cluster % 10)), 19);
}

/// The fewest objects without which the moves have no cycle, by trying every set.
fn fewest_breakers(moves: &BTreeSet<(usize, usize)>, objects: usize) -> usize {
    let mut is_acyclic = vec![true; 1 << objects];
    for set in 1..1 << objects {
        let has = |object: usize| set & 1 << object != 0;
        let is_last = |object| !moves.range((object, 0)..(object + 1, 0)).any(|&(_, to)| has(to));
        is_acyclic[set] = (0..objects).any(|object| has(object) && is_last(object) && is_acyclic[set ^ 1 << object]);
    }
    let largest = (0..1usize << objects).filter(|&set| is_acyclic[set]).map(usize::count_ones).max();
    objects - largest.unwrap() as usize
}

#[test]
fn random_reorderings_take_at_most_one_write_more_than_the_fewest_possible() {
    // The search is greedy, so this is not true of every seed.
    for seed in 0..100 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut order = Vec::from_iter(0..80);
        for _ in 0..rng.random_range(1..30) {
            let cluster = order.remove(rng.random_range(0..80));
            order.insert(rng.random_range(0..80), cluster);
        }
        let moves = order.iter().enumerate().map(|(place, cluster)| (cluster / 10, place / 10));
        let moves: BTreeSet<_> = moves.filter(|(from, to)| from != to).collect();
        let changed =
            order.chunks(10).enumerate().filter(|(n, object)| !object.iter().copied().eq(n * 10..n * 10 + 10));
        let fewest = changed.count() + fewest_breakers(&moves, 8);
        let [writes, ..] = count_writes(&in_groups(0..80, 10), &in_groups(order, 10));
        assert!((fewest..=fewest + 1).contains(&writes), "{writes} writes, where {fewest} would do");
    }
}

#[test]
fn wherever_a_cluster_joins_or_leaves_only_what_differs_is_written_and_once() {
    for (fleet, cluster) in [(1001, 500), (1001, 1000), (991, 3), (991, 777), (1011, 250), (101, 50)] {
        let tenths = |clusters: Vec<usize>| in_groups(clusters.clone(), clusters.len().div_ceil(10));
        let (with, without) = (tenths((0..fleet).collect()), tenths((0..fleet).filter(|&it| it != cluster).collect()));
        for (from, to) in [(&without, &with), (&with, &without)] {
            let (old, new) = (from.layout.slices(), to.layout.slices());
            let differing =
                |differs: fn(&Slice, &Slice) -> bool| old.iter().zip(new).filter(|(a, b)| differs(a, b)).count();
            let created = new.len().saturating_sub(old.len());
            let statuses = created + differing(|a, b| a.entries != b.entries);
            let fewest = [statuses, created, differing(|a, b| a.group_index != b.group_index)];
            assert_eq!(count_writes(from, to), fewest, "{cluster} of {fleet}, to {} objects", new.len());
        }
    }
}

#[test]
fn stable_groups_stay_apart_and_in_order_while_one_is_inserted() {
    let stable = |objects| Goal { stable_groups: true, ..Goal::of(objects) };
    let mut objects = objects_at(&stable(&["0 canary: a", "1: b", "2: c", "3: d"]));
    let goal = stable(&["0 canary: a", "2: b", "3: c", "4: d", "1 canary: e"]);
    while let Some(step) = objects.plan(&goal).first() {
        objects.write_and_check(step, &goal);
        let layout = objects.layout().retaining(false, |name| name != "e");
        assert_eq!(layout, stable(&["0 canary: a", "1: b", "2: c", "3: d"]).layout, "after {step:?}");
    }
    objects.assert_at(&goal);
}

#[test]
fn so_it_is_after_others_edits_deletions_and_finalizers() {
    for_each_seed(300, |rng| updates_in_a_row(rng, false, true));
}
