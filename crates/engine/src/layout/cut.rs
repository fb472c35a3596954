//! Lays out a selection: cut anew, or in the groups that it had.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::slices::{Entry, Layout};
use super::stable::{self, Member};
use crate::cache::{Bits, Cache, ClusterId, Name};
use crate::policy::{GroupSize, Policy};

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub policy: &'a Policy,
    pub cache: &'a Cache,
    pub selected: &'a [ClusterId],
    /// Empty, or the published score of each selected cluster.
    pub scores: &'a [i64],
    /// Clusters of `previous` that stay although they are not selected. They keep their entries, and take no room.
    pub leaving: &'a [ClusterId],
    /// The selected clusters that `previous` has keep their scores, and the names of their groups.
    pub keeps_entries: bool,
    pub previous: &'a Layout,
    /// Selected clusters that keep their entries in any case.
    pub unfit: &'a Bits,
    /// There is a rebalance, or `decisionStrategy` has changed, so stable groups are cut anew.
    pub recuts: bool,
}

impl Input<'_> {
    pub fn layout(&self) -> Layout {
        let (members, size) = (self.members(), self.group_size());
        match self.cuts_anew() {
            true => cut(members, size),
            false => stable::update(self.previous, members, size, self.policy),
        }
    }

    pub fn cuts_anew(&self) -> bool {
        let Self { policy, cache, previous, .. } = *self;
        if !policy.stable_groups || self.recuts || previous.cluster_count() == 0 {
            return true;
        }
        let known: HashSet<&Name> = previous.slices().iter().map(|slice| &slice.group_name).collect();
        let kept: HashSet<&Name> = previous.clusters().take_while(|_| self.keeps_entries).collect();
        let regrouped = self
            .selected
            .iter()
            .filter(|&&cluster| !kept.contains(cache.name(cluster)) && !self.unfit.contains(cluster));
        let mut named = regrouped.filter_map(|&cluster| policy.groups.get(policy.group(cache, cluster)));
        named.any(|group| !known.contains(&group.name))
    }

    fn group_size(&self) -> usize {
        let size = match self.policy.group_size {
            GroupSize::All => 0,
            GroupSize::Clusters(size) => size,
            GroupSize::Percent(percent) => (percent / 100.0 * self.selected.len() as f64).ceil() as usize,
        };
        if size == 0 { usize::MAX } else { size }
    }

    /// In the order of their named groups, and then in the placement's order.
    fn members(&self) -> Vec<Member> {
        let Self { policy, cache, .. } = *self;
        let mut names: Vec<Name> = policy.groups.iter().map(|group| group.name.clone()).chain(["".into()]).collect();
        let slices = self
            .previous
            .slices()
            .iter()
            .take_while(|_| self.keeps_entries || !self.leaving.is_empty() || !self.unfit.is_empty());
        let earlier = slices.flat_map(|slice| slice.entries.iter().map(move |entry| (&entry.cluster, (slice, entry))));
        let earlier: HashMap<_, _> = earlier.collect();
        let selected =
            self.selected.iter().enumerate().map(|(index, &it)| (it, self.scores.get(index).copied(), false));
        let mut members = Vec::with_capacity(self.selected.len() + self.leaving.len());
        for (cluster, score, leaving) in selected.chain(self.leaving.iter().map(|&cluster| (cluster, None, true))) {
            let name = cache.name(cluster);
            let (rank, entry) =
                match earlier.get(name).filter(|_| leaving || self.keeps_entries || self.unfit.contains(cluster)) {
                    Some(&(slice, entry)) => {
                        // A name that the placement no longer has comes last, where its going moves no other group.
                        let own = Some(policy.group(cache, cluster)).filter(|&rank| names[rank] == slice.group_name);
                        let rank = own.or_else(|| names.iter().position(|name| *name == slice.group_name));
                        names.extend(rank.is_none().then(|| slice.group_name.clone()));
                        (rank.unwrap_or(names.len() - 1), entry.clone())
                    }
                    None => {
                        let score = score.filter(|_| policy.writes_scores());
                        (policy.group(cache, cluster), Entry::new(name.clone(), score))
                    }
                };
            let order = (Reverse(entry.score.or(score).filter(|_| policy.sort_by_score)), cache.name_ranks()[cluster]);
            members.push(Member { rank, group_name: names[rank].clone(), order, entry, leaving });
        }
        members.sort_unstable_by_key(|member| (member.rank, member.order));
        members
    }
}

fn cut(members: Vec<Member>, size: usize) -> Layout {
    let mut groups: Vec<(Name, Vec<Entry>)> = Vec::new();
    let (mut rank, mut room) = (None, 0);
    for member in members {
        if rank != Some(member.rank) || (room == 0 && !member.leaving) {
            groups.push((member.group_name, Vec::new()));
            (rank, room) = (Some(member.rank), size);
        }
        room -= usize::from(!member.leaving);
        if let Some((_, entries)) = groups.last_mut() {
            entries.push(member.entry);
        }
    }
    Layout::from_groups(groups.into_iter())
}
