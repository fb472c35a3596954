//! What is valid in a placement, but probably not meant. A hint that fires on a sound placement is a mistake.
//!
//! The controller looks whenever it writes a status, so each lint first tries the cheapest proof that all is well.

mod expressions;
mod names;
mod selectors;
mod spec;

use std::cell::Cell;

use api::Metadata;
use api::text::{printable, quote, suggest};

use crate::cache::{Bits, Cluster, ClusterId, PlacementInfo};
use crate::schedule::Context;

/// Who reads a hint or an explanation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Is shown nothing of other namespaces, nor of sets and clusters that its own can't use.
    Tenant,
    /// Can read the whole hub.
    Administrator,
}

impl Audience {
    pub fn sees(self, cx: &Context, other: &PlacementInfo) -> bool {
        self == Self::Administrator || other.namespace == cx.placement().namespace
    }
}

/// How many clusters or words one search may look at. It bounds what a huge spec costs the other placements.
const BUDGET: usize = 200_000;
const MOST_HINTS: usize = 100;

/// Of a placement that is misconfigured or not ours, only the annotations and the sets are looked at.
pub fn find(cx: &Context, metadata: &Metadata, is_sound: bool, audience: Audience) -> Vec<String> {
    let (candidates, budget) = (cx.candidates(), Cell::new(BUDGET));
    let mut search = Search { cx, candidates: &candidates, audience, budget: &budget, hints: Vec::new() };
    search.annotations(metadata);
    search.sets();
    if is_sound {
        search.tolerations();
        if !candidates.is_empty() {
            search.properties();
            search.scores();
            search.expressions();
            search.resources();
            search.tiers_and_groups();
        }
        search.waves();
        search.requests();
        search.placements();
    }
    search.hints
}

/// For a placement that is left alone.
pub fn scheduler(metadata: &Metadata, ours: &str) -> Option<String> {
    let (annotation, named) = metadata.annotations.get_key_value(api::SCHEDULER_ANNOTATION)?;
    let meant = suggest(named, [ours])?;
    Some(format!("Its annotation {annotation} names {}; did you mean {}?", quote(named), quote(meant)))
}

struct Search<'a> {
    cx: &'a Context<'a>,
    candidates: &'a Bits,
    audience: Audience,
    budget: &'a Cell<usize>,
    hints: Vec<String>,
}

impl<'a> Search<'a> {
    /// Once the budget is spent, a search may have missed what it looked for. So nothing more is said.
    fn say(&mut self, hint: String) {
        let hint = printable(&hint).into_owned();
        if self.budget.get() > 0 && self.hints.len() < MOST_HINTS && !self.hints.contains(&hint) {
            self.hints.push(hint);
        }
    }

    /// The items, for as long as the budget lasts.
    fn metered<T, I: IntoIterator<Item = T>>(&self, items: I) -> impl Iterator<Item = T> + use<'a, T, I> {
        let budget = self.budget;
        items.into_iter().take_while(move |_| budget.replace(budget.get().saturating_sub(1)) > 0)
    }

    fn ids(&self) -> impl Iterator<Item = ClusterId> + use<'a> {
        self.metered(self.candidates.iter())
    }

    fn clusters(&self) -> impl Iterator<Item = &'a Cluster> + use<'a> {
        let cache = self.cx.cache;
        self.ids().filter_map(|id| cache.cluster(id))
    }

    /// The known word that this one lacks the prefix of, or else is a slip for.
    fn meant<'w>(&self, word: &str, known: impl IntoIterator<Item = &'w str> + Clone) -> Option<&'w str> {
        let in_full = |other: &&str| other.rsplit_once('/').is_some_and(|(_, name)| name == word);
        self.metered(known.clone()).find(in_full).or_else(|| suggest(word, self.metered(known)))
    }

    /// The end of a sentence that says that there is no such word.
    fn likely<'w>(&self, word: &str, known: impl IntoIterator<Item = &'w str> + Clone) -> String {
        ending(self.meant(word, known))
    }
}

fn ending(meant: Option<&str>) -> String {
    meant.map_or(".".into(), |meant| format!("; did you mean {}?", quote(meant)))
}
