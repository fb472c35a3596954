//! Holds the engine's skips against a copy of it that evaluates every placement.

use std::collections::BTreeMap;

use super::Referee;
use crate::cache::{ClusterId, PlacementId};
use crate::engine::placements::PlacementState;
use crate::engine::{Admit, Engine, Key};
use crate::policy::{Prioritizer, Weighted};
use crate::schedule::Untimed;

/// All that an evaluation may change. While a rate limit holds anything of a placement, its conditions may lag.
fn describe(engine: &Engine, is_paced: impl Fn(&Key) -> bool) -> BTreeMap<Key, String> {
    let describe = |(_, placement): (_, &PlacementState)| {
        let (published, report) = (&placement.published, placement.report().filter(|_| !is_paced(&placement.key)));
        let reserved = placement.active().map(|active| &active.reserved);
        (placement.key.clone(), format!("{:?}\n{:?}\n{report:?}\n{reserved:?}", published.layout(), published.state()))
    };
    engine.model.placements.iter().map(describe).collect()
}

/// A published cluster counts towards its tier and is exempt from skew and from the default Balance, so these
/// placements may choose otherwise once they have moved.
/// Their own writes start no evaluation, so the referee does.
fn restless_selections(engine: &Engine) -> Vec<(PlacementId, Vec<ClusterId>)> {
    let placements = engine.model.placements.iter();
    let is_default_balance = |it: &Weighted| it.prioritizer == Prioritizer::Balance && !it.listed;
    let restless = placements.filter(|&(id, it)| {
        let (policy, watches_edit) = (it.policy(), engine.queue.invalidator().watches_edit(id));
        policy.counts_tiers()
            || policy.limits_skew()
            || (policy.prioritizers.iter().any(is_default_balance) && !watches_edit)
    });
    restless.map(|(id, _)| (id, engine.model.cache.placements[id].selected().to_vec())).collect()
}

impl Referee {
    /// Gives one placement its turn, or does what is due between turns. Returns whether there was anything to do.
    pub(super) fn take_step(&mut self) -> bool {
        let engine = &mut self.dry_run.engine;
        let (had_work, before) = (!engine.queue.is_at_rest(), restless_selections(engine));
        let has_more = engine.step_by(1, self.hub.now.into(), &Untimed);
        for (id, _) in restless_selections(engine).into_iter().filter(|selection| !before.contains(selection)) {
            engine.queue.mark(&engine.model, id);
        }
        had_work || has_more || !engine.queue.is_at_rest() || engine.has_request(Admit::Any)
    }

    /// With nothing left to do, an evaluation of every placement would change nothing.
    pub(super) fn check_against_plain_evaluation(&mut self) {
        let engine = &self.dry_run.engine;
        // A placement that is held looks at new scores within a second, and is checked then.
        if engine.queue.has_put_off() {
            return;
        }
        let mut plain = engine.clone();
        plain.model.placements.listed().into_iter().for_each(|id| plain.queue.mark(&plain.model, id));
        while plain.step(self.hub.now, &Untimed) {}
        let is_paced = |key: &Key| engine.limits.holds_anything(engine.model.placements.id(key).unwrap());
        let (actual, expected) = (describe(engine, is_paced), describe(&plain, is_paced));
        for (key, actual) in &actual {
            assert!(
                *actual == expected[key],
                "{key} should have been evaluated. It has\n{actual}\nand not\n{}",
                expected[key]
            );
        }
        assert_eq!(engine.batches.due(true), plain.batches.due(true), "a removal should have been gathered");

        let holds = engine.summaries().into_values().flat_map(|summary| summary.holds);
        let has_edit = engine.model.placements.iter().any(|(id, _)| engine.queue.invalidator().watches_edit(id));
        let (is_braked, is_gathering) = (engine.outage_brake(), !engine.batches.is_empty());
        holds.collect::<Vec<_>>().into_iter().for_each(|hold| self.count(hold.reason.name(), 1));
        self.count("held edits", has_edit.into());
        self.count("outages", is_braked.into());
        self.count("gatherings", is_gathering.into());
    }

    /// What would approve one of the placement's holds.
    pub fn token(&self, key: &Key) -> Option<String> {
        self.dry_run.engine.summaries().remove(key)?.holds.into_iter().find_map(|hold| hold.token)
    }
}
