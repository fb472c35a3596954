//! Groups, published scores and the condition `PlacementSatisfied`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use api::IntOrString;

use super::ranking::{SPREAD, STEADY};
use super::{Answer, Names, Question};

/// A cluster, with its score if that is written.
type Entry = (String, Option<i64>);

/// The groups in order, each with its name and the position of its one object. Only a stable one can be empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision(pub Vec<(String, Vec<Entry>, usize)>);

impl Decision {
    pub fn clusters(&self) -> Names {
        self.membership().into_keys().cloned().collect()
    }

    /// Each cluster, with its group's name.
    pub fn membership(&self) -> BTreeMap<&String, &String> {
        self.0.iter().flat_map(|(group, entries, _)| entries.iter().map(move |(name, _)| (name, group))).collect()
    }

    pub fn retaining(&self, clusters: &[String], stable: bool) -> Self {
        let mut groups = self.0.clone();
        groups.iter_mut().for_each(|(_, entries, _)| entries.retain(|(name, _)| clusters.contains(name)));
        if !stable || groups.iter().all(|(_, entries, _)| entries.is_empty()) {
            groups.retain(|(_, entries, _)| !entries.is_empty());
            groups.iter_mut().enumerate().for_each(|(index, (.., position))| *position = index);
        }
        while groups.last().is_some_and(|(_, entries, position)| entries.is_empty() && position + 1 == groups.len()) {
            groups.pop();
        }
        Self(groups)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Satisfied {
    pub reason: String,
    /// The parts of a message that counts rejections, in no order and with every verb in the plural.
    pub details: Names,
}

impl Satisfied {
    pub fn read(reason: &str, message: &str) -> Self {
        let mut details = Names::new();
        if message.contains(" selected from ") {
            let mut sentences = message.split("; ");
            let plural = |part: &str| {
                let verbs = [("has", "have"), ("lacks", "lack"), ("is", "are"), ("matches", "match")];
                let words = |text: String, (one, many)| text.replace(&format!("1 {one} "), &format!("1 {many} "));
                verbs.into_iter().fold(part.trim().replace(" candidates", " candidate"), words)
            };
            details.extend(sentences.next().unwrap().split([':', ',']).map(plural));
            details.extend(sentences.filter_map(|text| Some(text.split_once("on every candidate: ")?.1.to_owned())));
        }
        Self { reason: reason.into(), details }
    }
}

impl Question<'_> {
    pub(super) fn group(&self, name: &str) -> usize {
        let groups = &self.spec().decision_strategy.group_strategy.decision_groups;
        let mut selectors = groups.iter().map(|group| &group.group_cluster_selector);
        selectors
            .position(|each| {
                self.hub.has_labels(name, &each.label_selector) && self.hub.has_claims(name, &each.claim_selector)
            })
            .unwrap_or(groups.len())
    }

    pub fn decision(&self, eligible: &Names, selected: &[String]) -> Decision {
        let spec = self.spec();
        let by_score = spec.sort_by.as_deref() == Some("Score");
        let written = by_score || spec.publish_scores.unwrap_or(self.hub.settings.publish_scores);
        let mut counted = self.prioritizers();
        counted.retain(|each| each.listed && ![STEADY, SPREAD].contains(&each.prioritizer));
        let score = |name| counted.iter().map(|each| each.weight * self.score(each.prioritizer, name, eligible)).sum();

        let (strategy, size) = (&spec.decision_strategy.group_strategy, self.group_size(selected.len()));
        let names = strategy.decision_groups.iter().map(|group| group.group_name.clone()).chain([String::new()]);
        let kept = |name: &String| {
            let mut all = self.holds.entries?.0.iter().flat_map(|it| it.1.iter().map(move |entry| (&it.0, entry)));
            all.find(|(_, entry)| entry.0 == *name)
        };
        let names: Vec<_> = names.collect();
        let group_of = |name: &String| match kept(name).filter(|(group, _)| **group != names[self.group(name)]) {
            Some((group, _)) => names.iter().position(|other| other == group).unwrap(),
            None => self.group(name),
        };
        let mut groups = Vec::new();
        for (index, group) in names.iter().enumerate() {
            let members = selected.iter().filter(|name| group_of(name) == index);
            let entry =
                |name| kept(name).map_or_else(|| (name.clone(), written.then(|| score(name))), |it| it.1.clone());
            let mut entries: Vec<_> = members.map(entry).collect();
            entries.sort_by_key(|(name, score)| (Reverse(score.filter(|_| by_score)), name.clone()));
            entries.chunks(size).for_each(|entries| groups.push((group.clone(), entries.to_vec(), groups.len())));
        }
        Decision(groups)
    }

    fn group_size(&self, selected: usize) -> usize {
        let size = match &self.spec().decision_strategy.group_strategy.clusters_per_decision_group {
            Some(IntOrString::Int(size)) => *size as f64,
            Some(IntOrString::String(text)) => {
                (text.trim_end_matches('%').parse::<f64>().unwrap() / 100.0 * selected as f64).ceil()
            }
            None => 0.0,
        };
        if size < 1.0 { usize::MAX } else { size as usize }
    }

    pub fn has_stable_groups(&self) -> bool {
        self.spec.sort_by.as_deref() == Some("Score") || self.hub.settings.stable_groups
    }

    /// What `stableGroups` makes of a fresh cut, if there is no rebalance and the strategy is that of `old`.
    pub fn keeping_groups(&self, old: &Decision, fresh: &Decision) -> Decision {
        let appears = |name: &String| !name.is_empty() && old.0.iter().all(|(other, ..)| other != name);
        if old.0.is_empty() || fresh.0.iter().any(|(name, ..)| appears(name)) {
            return fresh.clone();
        }
        let (size, was) = (self.group_size(fresh.clusters().len()), old.membership());
        let all = fresh.0.iter().flat_map(|(name, entries, _)| entries.iter().map(move |entry| (name, entry)));
        let (staying, newcomers): (Vec<_>, Vec<_>) = all.partition(|(name, entry)| was.get(&entry.0) == Some(name));
        let mut groups = old.0.clone();
        for (_, entries, _) in &mut groups {
            let still = |(name, _): &Entry| staying.iter().find(|(_, entry)| entry.0 == *name).map(|it| it.1.clone());
            *entries = entries.iter().filter_map(still).collect();
        }
        for (name, entry) in newcomers {
            if let Some(group) = groups.iter_mut().rfind(|group| group.0 == *name && group.1.len() < size) {
                group.1.push(entry.clone());
            } else {
                let index = groups.iter().rposition(|group| group.0 == *name).map_or(groups.len(), |last| last + 1);
                groups.insert(index, (name.clone(), vec![entry.clone()], usize::MAX));
            }
        }
        let (by_score, mut free) = (self.spec().sort_by.as_deref() == Some("Score"), old.0.len()..);
        for (_, entries, position) in &mut groups {
            entries.sort_by_key(|(name, score)| (Reverse(score.filter(|_| by_score)), name.clone()));
            if *position == usize::MAX {
                *position = free.next().unwrap();
            }
        }
        Decision(groups).retaining(&Vec::from_iter(fresh.clusters()), true)
    }

    /// `published` is the size of the published decision, which is not the answer's while an update is held.
    pub fn satisfied(&self, answer: &Answer, published: usize) -> Satisfied {
        let is_short = self.number().is_some_and(|number| published < number);
        let rows = [
            (self.bound_sets().is_empty(), "NoManagedClusterSetBindings"),
            (self.sets_in_use().is_empty(), "NoIntersection"),
            (answer.candidates.is_empty(), "AllManagedClusterSetsEmpty"),
            (published == 0, "NoManagedClusterMatched"),
            (answer.misconfigured, "Misconfigured"),
            (is_short, "NotAllDecisionsScheduled"),
        ];
        let reason = rows.into_iter().find(|(applies, _)| *applies).map_or("AllDecisionsScheduled", |(_, why)| why);
        let explains =
            answer.spec.is_some() && matches!(reason, "NoManagedClusterMatched" | "NotAllDecisionsScheduled");
        let details = if explains { self.shortfall(answer, published) } else { Names::new() };
        Satisfied { reason: reason.into(), details }
    }

    fn shortfall(&self, answer: &Answer, published: usize) -> Names {
        let wanted = self.number().map(|number| format!(" of {number}")).unwrap_or_default();
        let mut details =
            Names::from([format!("{published}{wanted} selected from {} candidate", answer.candidates.len())]);
        let is_others_doing = |why: &String| why.starts_with("lack free") || why.starts_with("have the key");
        for why in answer.rejected.values().filter(|why| answer.over_quota.is_none() || !is_others_doing(why)) {
            details.insert(format!("{} {why}", answer.rejected.values().filter(|other| *other == why).count()));
        }
        let passed_over = answer.eligible.len() - answer.selected.len();
        match self.number() {
            Some(0) => drop(details.insert("numberOfClusters is 0".into())),
            _ if answer.over_quota.is_some() => details.extend(answer.over_quota.clone()),
            Some(number) if answer.selected.len() < number && passed_over > 0 => {
                details.insert(format!("{passed_over} would exceed maxSkew"));
            }
            _ => {}
        }
        for text in self.expressions() {
            let errors: Option<Vec<_>> = answer.candidates.iter().map(|name| self.hub.cel(text, name).err()).collect();
            details.extend(errors.map(|errors| errors[0].message.to_string()));
        }
        details
    }
}
