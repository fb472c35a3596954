//! What consumers see after each single write of a plan, from any state and to any target.

use std::collections::{BTreeMap, BTreeSet};

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};

use super::*;
use crate::cache::Name;
use crate::layout::{Entry, Layout, object_name, split_object_name};
use crate::seeds::for_each_seed;

const PLACEMENT: &str = "web";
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
    granted: Option<Name>,
    rebalanced: Option<Name>,
}

fn observed(name: Name, content: Content) -> Observed {
    Observed { name, uid: String::new(), version: String::new(), owners: Vec::new(), content }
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
        let entries = clusters.drain(..size).map(|cluster| Entry { cluster: format!("c{cluster}").into(), score });
        let marks = Marks {
            group_index: Some(groups.len().to_string().into()),
            group_name: Some((*["", "", "canary", "prod"].choose(rng).unwrap()).into()),
            ..Marks::default()
        };
        groups.push(observed("".into(), Content { marks, status: Some(entries.collect()), ..Content::default() }));
    }
    let mut record = || [None, None, Some("a"), Some("b")].choose(rng).unwrap().map(Name::from);
    Goal { layout: observed_layout(&groups), granted: record(), rebalanced: record() }
}

impl Objects {
    fn labelled(&self) -> impl Iterator<Item = &Content> {
        self.contents.values().filter(|content| content.marks.placement.as_deref() == Some(PLACEMENT))
    }

    fn union(&self) -> BTreeSet<Name> {
        self.labelled().flat_map(Content::entries).map(|entry| entry.cluster.clone()).collect()
    }

    fn written(&self) -> BTreeSet<Name> {
        self.contents.values().flat_map(Content::entries).map(|entry| entry.cluster.clone()).collect()
    }

    fn indexes_are_sound(&self) -> bool {
        let groups: BTreeSet<_> =
            self.labelled().map(|content| (content.group_index(), content.marks.group_name.clone())).collect();
        groups.iter().enumerate().all(|(position, (index, _))| *index == Some(position))
    }

    fn first_marks(&self) -> Marks {
        self.contents.get(&object_name(PLACEMENT, 0)).map(|content| content.marks.clone()).unwrap_or_default()
    }

    fn plan(&self, goal: &Goal) -> Vec<Step> {
        let objects: Vec<_> =
            self.contents.iter().map(|(name, content)| observed(name.clone(), content.clone())).collect();
        let lost = self.lost.iter().filter_map(|name| split_object_name(name));
        let target = Target {
            placement: &PLACEMENT.into(),
            uid: &UID.into(),
            layout: &goal.layout,
            granted: goal.granted.clone(),
            rebalanced: goal.rebalanced.clone(),
            established: lost.map(|(_, position)| position + 1).max().unwrap_or(0),
            names_taken: false,
        };
        plan(&objects.iter().collect::<Vec<_>>(), &target)
    }

    /// Changes only what that kind of write can. Returns whether the object turned out as planned.
    fn write(&mut self, step: &Step) -> bool {
        let Step { name, change, after } = step;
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
        let (was_sound, old) = (self.indexes_are_sound(), self.first_marks());
        let as_planned = self.write(step);
        assert!(staying.is_subset(&self.union()), "a staying cluster is absent after {step:?}");
        assert!(self.indexes_are_sound() || !was_sound, "the indexes are broken after {step:?}");

        let (added, new) = (&self.written() - &written, self.first_marks());
        assert!(added.is_subset(&wanted), "{added:?} are not wanted");
        assert!(added.is_empty() || new.granted == goal.granted, "clusters come before their record: {step:?}");
        if new.granted.is_some() && (&new.granted, &new.owner) != (&old.granted, &old.owner) {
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
        let Marks { granted, rebalanced, .. } = self.first_marks();
        assert_eq!((&granted, &rebalanced), (&goal.granted, &goal.rebalanced));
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
            6 => content.status = Some([Entry { cluster: "c1".into(), score: None }].into()),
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
    for_each_seed(20, |rng| {
        let mut objects = Objects::default();
        for _ in 0..4 {
            let goal = random_goal(rng, true);
            let written = (0..100)
                .take_while(|_| objects.plan(&goal).first().map(|step| objects.write_and_check(step, &goal)).is_some());
            assert!(written.count() < 100);
            objects.assert_at(&goal);
        }
    });
}

#[test]
fn so_it_is_after_others_edits_deletions_and_finalizers() {
    for_each_seed(300, |rng| updates_in_a_row(rng, false, true));
}
