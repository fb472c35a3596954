//! `stableGroups`: the previous layout, with only the changes that the selection forces.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::slices::{CLUSTERS_PER_OBJECT, Entry, Layout, Slice};
use crate::cache::Name;
use crate::policy::Policy;

/// A cluster that is to be laid out.
pub struct Member {
    /// The position of its named group.
    pub rank: usize,
    pub group_name: Name,
    /// Its place within a group.
    pub order: (Reverse<Option<i64>>, u32),
    pub entry: Entry,
    pub leaving: bool,
}

#[derive(Default)]
struct Group {
    name: Name,
    /// Those of its objects, rising.
    positions: Vec<usize>,
    /// Each member, with the position of the object that has it already.
    members: Vec<(Member, Option<usize>)>,
    /// How many of them take room.
    taken: usize,
}

impl Group {
    fn push(&mut self, member: Member, position: Option<usize>) {
        self.taken += usize::from(!member.leaving);
        self.members.push((member, position));
    }
}

/// `members` are in order.
pub fn update(previous: &Layout, members: Vec<Member>, size: usize, policy: &Policy) -> Layout {
    // Empty objects at the end are what a crash left of an addition.
    let previous = previous.keeping_groups(|_| true);
    let slices = previous.slices();
    let group =
        |positions: Vec<usize>| Group { name: slices[positions[0]].group_name.clone(), positions, ..Group::default() };
    let mut groups: Vec<Group> = previous.positions_by_group().into_iter().map(group).collect();
    let places: HashMap<&Name, usize> = (slices.iter().enumerate())
        .flat_map(|(position, slice)| slice.entries.iter().map(move |entry| (&entry.cluster, position)))
        .collect();
    let mut newcomers = Vec::new();
    for member in members {
        match places.get(&member.entry.cluster).filter(|&&at| slices[at].group_name == member.group_name) {
            Some(&at) => groups[slices[at].group_index].push(member, Some(at)),
            None => newcomers.push(member),
        }
    }
    admit(&mut groups, newcomers, size);

    let mut slices = vec![Slice::default(); slices.len()];
    for (index, group) in in_order(groups, policy).into_iter().enumerate() {
        fill_objects(&mut slices, index, group, policy.sort_by_score);
    }
    Layout::from_slices(slices).without_empty_end()
}

/// Each joins the last group of its name that has room, or else a new one.
fn admit(groups: &mut Vec<Group>, newcomers: Vec<Member>, size: usize) {
    let mut with_room: HashMap<Name, Vec<usize>> = HashMap::default();
    for (index, group) in groups.iter().enumerate().filter(|(_, group)| group.taken < size) {
        with_room.entry(group.name.clone()).or_default().push(index);
    }
    for member in newcomers {
        let with_room = with_room.entry(member.group_name.clone()).or_default();
        let index = with_room.pop().unwrap_or_else(|| {
            groups.push(Group { name: member.group_name.clone(), ..Group::default() });
            groups.len() - 1
        });
        groups[index].push(member, None);
        with_room.extend((groups[index].taken < size).then_some(index));
    }
}

/// Moves each group that is new, or that a crash left at the end, up behind the others of its name.
fn in_order(groups: Vec<Group>, policy: &Policy) -> Vec<Group> {
    // A name that the placement lists twice, or not at all, says nothing about a group's place.
    let mut ranks: HashMap<&str, Option<usize>> = HashMap::default();
    for (rank, name) in policy.groups.iter().map(|group| &*group.name).chain([""]).enumerate() {
        ranks.entry(name).and_modify(|known| *known = None).or_insert(Some(rank));
    }
    let (mut last_of_name, mut rank, mut keyed) = (HashMap::default(), 0, Vec::new());
    for (index, group) in groups.into_iter().enumerate() {
        rank = ranks.get(&*group.name).copied().flatten().unwrap_or(rank);
        let key = last_of_name.entry(group.name.clone()).or_insert((rank, index));
        if !group.positions.is_empty() {
            *key = (rank, index);
        }
        keyed.push((*key, group));
    }
    keyed.sort_by_key(|&(key, _)| key);
    keyed.into_iter().map(|(_, group)| group).collect()
}

/// An object that the group needs beyond those it has takes the next free number, so that no other is renumbered.
fn fill_objects(slices: &mut Vec<Slice>, group_index: usize, group: Group, by_score: bool) {
    let Group { name, mut positions, mut members, .. } = group;
    members.sort_by_key(|(member, _)| member.order);
    let mut objects: Vec<Vec<Member>> = positions.iter().map(|_| Vec::new()).collect();
    let has_room = |object: &Vec<Member>| object.len() < CLUSTERS_PER_OBJECT;
    let mut unplaced = Vec::new();
    for (member, position) in members {
        let own = position.filter(|_| !by_score).and_then(|position| positions.binary_search(&position).ok());
        match own.filter(|&own| has_room(&objects[own])) {
            Some(own) => objects[own].push(member),
            None => unplaced.push(member),
        }
    }
    for member in unplaced {
        let free = if by_score { objects.iter().position(has_room) } else { objects.iter().rposition(has_room) };
        match free {
            Some(free) => objects[free].push(member),
            None => objects.push(vec![member]),
        }
    }
    while positions.len() < objects.len() {
        positions.push(slices.len());
        slices.push(Slice::default());
    }
    for (position, mut members) in positions.into_iter().zip(objects) {
        members.sort_by_key(|member| member.order);
        let entries = members.into_iter().map(|member| member.entry).collect();
        slices[position] = Slice { group_index, group_name: name.clone(), entries };
    }
}
