//! Which holds await approval, and what a dry run does once its holds end.

use std::collections::BTreeSet;

use api::{APPROVE_ANNOTATION, HELD_CONDITION, Kind, Placement, SPEC_ANNOTATION, effective_spec};
use engine::moves::{FreezeSettings, Hold, HoldReason};
use engine::offline::DryRun;
use engine::{Event, Key, Settings};
use serde_json::json;

use crate::forecast::{Forecast, Summaries};

/// One hold that awaits approval. A placement can have two: one of its edit, and one of its clusters' changes.
#[derive(Clone, Copy)]
pub struct Awaiting<'a> {
    pub placement: &'a Key,
    pub hold: &'a Hold,
    pub token: &'a str,
}

/// By placement.
pub fn awaiting_approval(summaries: &Summaries) -> impl Iterator<Item = Awaiting<'_>> {
    with_token(summaries).filter(|it| it.hold.awaits_approval())
}

/// The waits for readiness that the hub has now, by placement. An approval can end those too.
pub fn awaiting_readiness(forecast: &Forecast) -> impl Iterator<Item = Awaiting<'_>> {
    let has_begun = |it: &Awaiting| {
        let before = forecast.before.get(it.placement);
        it.hold.clusters.iter().all(|name| before.is_some_and(|it| matches!(it.leaving.get(name), Some(Some(_)))))
    };
    with_token(&forecast.after).filter(|it| it.hold.is_move()).filter(has_begun)
}

fn with_token(summaries: &Summaries) -> impl Iterator<Item = Awaiting<'_>> {
    let holds = summaries.iter().flat_map(|(key, summary)| summary.holds.iter().map(move |hold| (key, hold)));
    holds.filter_map(|(placement, hold)| Some(Awaiting { placement, hold, token: hold.token.as_deref()? }))
}

/// No dry run can foresee that the hub refuses a write, so this takes the status's word for it.
pub(crate) fn refusal(placement: &Placement) -> Option<Hold> {
    let shown = placement.condition(HELD_CONDITION).filter(|it| it.reason == HoldReason::WriteRefused.name())?;
    Some(Hold::new(HoldReason::WriteRefused, Vec::new(), |_| shown.message.clone()))
}

/// Settling starts again in every dry run, so under a freeze it would promise an end that doesn't come.
pub(crate) fn drop_settling_under_a_freeze(holds: &mut Vec<Hold>) {
    if holds.iter().any(|hold| hold.reason == HoldReason::Frozen) {
        holds.retain(|hold| hold.reason != HoldReason::Settling);
    }
}

pub(crate) fn skip_waits(dry_run: &mut DryRun) {
    dry_run.engine.skip_waits();
    dry_run.settle();
}

/// Does what time, the hub's administrator and the placements' owners would have to do.
pub(crate) fn release_all(dry_run: &mut DryRun, settings: &Settings) {
    dry_run.send(Event::Settings(Box::new(Settings { freeze: FreezeSettings::default(), ..settings.clone() })));
    skip_waits(dry_run);
    release_where(dry_run, |hold| hold.token.is_some() || hold.reason == HoldReason::Frozen);
}

fn release_where(dry_run: &mut DryRun, is_released: impl Fn(&Hold) -> bool) {
    // One release may bring up another hold, as of a follower.
    let mut tried = BTreeSet::new();
    loop {
        let known = tried.len();
        for (key, summary) in dry_run.engine.summaries() {
            let mut releasable = summary.holds.iter().filter(|hold| is_released(hold));
            if let Some(hold) = releasable.find(|hold| tried.insert((key.clone(), hold.token.clone()))) {
                release(dry_run, &key, hold);
            }
        }
        if tried.len() == known {
            return;
        }
        dry_run.settle();
    }
}

/// Approves the hold, or else takes `moves.freeze` out of the spec.
fn release(dry_run: &mut DryRun, key: &Key, hold: &Hold) -> Option<()> {
    let mut placement: Placement = serde_json::from_value(dry_run.store.get(Kind::Placement, key)?).ok()?;
    if let Some(token) = &hold.token {
        placement.metadata.annotations.insert(APPROVE_ANNOTATION.into(), token.clone());
    } else {
        placement.spec = effective_spec(&placement).ok()?.into_owned();
        placement.spec.moves.freeze = None;
        placement.metadata.annotations.remove(SPEC_ANNOTATION);
        placement.metadata.generation = placement.metadata.generation.saturating_add(1);
    }
    let object = dry_run.store.put(Kind::Placement, json!(placement)).ok()?;
    dry_run.send(Event::Put(object));
    Some(())
}
