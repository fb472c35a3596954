//! Keys and values that no candidate has, and tiers and groups that match none.

use std::collections::{BTreeMap, BTreeSet};

use api::text::{quote, suggest};
use foldhash::HashSet;

use super::{Search, ending};
use crate::cache::{Cluster, SelectorId};
use crate::select::{Property, Source, Test};

impl Search<'_> {
    pub(super) fn properties(&mut self) {
        let policy = self.cx.policy;
        let groups = policy.groups.iter().map(|group| group.selector);
        policy.matches().map(|entry| entry.selector).chain(groups).for_each(|selector| self.selector(selector));
        let domains = policy.affinity.iter().filter_map(|term| term.domain.as_ref());
        for property in policy.spread.iter().map(|constraint| &constraint.property).chain(domains) {
            self.property(property, &[]);
        }
    }

    fn selector(&mut self, id: SelectorId) {
        let selectors = &self.cx.cache.selectors;
        let has_a_match = selectors[id].meets(self.candidates);
        for requirement in selectors.key(id).iter().flat_map(|selector| &selector.requirements) {
            match &requirement.test {
                Test::In(values) if has_a_match && values.len() == 1 => {}
                Test::In(values) | Test::NotIn(values) => self.property(&requirement.property, values),
                Test::Exists | Test::DoesNotExist => self.property(&requirement.property, &[]),
            }
        }
    }

    /// `listed` is sorted.
    fn property(&mut self, property: &Property, listed: &[String]) {
        let values = |search: &Self| search.clusters().filter_map(|it| property.value_in(&it.properties));
        if values(self).next().is_none() {
            return self.missing_key(property, listed);
        }
        for value in listed {
            let mut others = HashSet::default();
            if values(self).inspect(|&found| _ = others.insert(found)).any(|found| found == value) {
                continue;
            }
            // Beside a value that is in use, one that resembles it is more likely a sibling, such as another zone.
            let others: BTreeSet<_> = others.into_iter().filter(|found| !is_among(found, listed)).collect();
            if let Some(meant) = suggest(value, self.metered(others)) {
                self.say(format!("No candidate's {property} is {}; did you mean {}?", quote(value), quote(meant)));
            }
        }
    }

    fn missing_key(&mut self, property: &Property, listed: &[String]) {
        let (other, noun) =
            if property.source == Source::Label { (Source::Claim, "claim") } else { (Source::Label, "label") };
        if self.clusters().any(|cluster| of(cluster, other).contains_key(&property.key)) {
            return self.say(format!("No candidate has the {property}, but there is a {noun} of that name."));
        }
        let (mut keys, mut with_such_a_value) = (BTreeSet::new(), BTreeSet::new());
        for (key, value) in self.metered(self.clusters().flat_map(|cluster| of(cluster, property.source))) {
            keys.insert(key.as_str());
            with_such_a_value.extend(is_among(value, listed).then_some(key.as_str()));
        }
        let only_such_key = with_such_a_value.first().copied().filter(|_| with_such_a_value.len() == 1);
        let end = ending(self.meant(&property.key, keys).or(only_such_key));
        self.say(format!("No candidate has the {property}{end}"));
    }

    pub(super) fn tiers_and_groups(&mut self) {
        let (cache, policy) = (self.cx.cache, self.cx.policy);
        for (index, tier) in policy.preferences.iter().enumerate() {
            let mut matched = cache.selectors[tier.selector.selector].and(self.candidates);
            for expression in tier.selector.expressions.iter().map(|&id| &cache.expressions[id]) {
                let mut possible = expression.matches.clone();
                possible.add(&expression.pending);
                matched.keep(&possible);
            }
            if matched.is_empty() {
                self.say(format!("The tier spec.preferences[{index}] matches no candidate."));
            }
        }
        for group in policy.groups.iter().filter(|group| !cache.selectors[group.selector].meets(self.candidates)) {
            let name = quote(&group.name);
            self.say(format!("The group {name} matches no candidate, so a rollout goes on without it."));
        }
    }
}

fn of(cluster: &Cluster, source: Source) -> &BTreeMap<String, String> {
    match source {
        Source::Label => &cluster.properties.labels,
        Source::Claim => &cluster.properties.claims,
    }
}

fn is_among(value: &str, sorted: &[String]) -> bool {
    sorted.binary_search_by(|listed| listed.as_str().cmp(value)).is_ok()
}
