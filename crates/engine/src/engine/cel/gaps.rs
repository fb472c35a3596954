//! What a placement lacks of its CEL verdicts, and whether those that it has show a misconfiguration.

use api::FieldError;

use super::jobs::CelJobs;
use crate::cache::{Bits, ClusterId, Expression};
use crate::engine::outputs::Sheet;
use crate::engine::worker::{Lane, MOST_OVER_COST, over_cost};
use crate::schedule::Context;

#[derive(Default)]
pub struct Gaps {
    pub unknown: bool,
    pub outdated: bool,
    /// Some of it waits for the slow lane.
    pub slow: bool,
}

impl Gaps {
    pub fn add(&mut self, other: &Self) {
        self.unknown |= other.unknown;
        self.outdated |= other.outdated;
        self.slow |= other.slow;
    }
}

/// Also asks the slow lane for what the placement needs next.
pub fn gaps(cx: &Context, sheet: &Sheet, jobs: &mut CelJobs) -> Result<Gaps, FieldError> {
    if let Some(problem) = sheet.problem(|| cx.candidates()) {
        return Err(problem);
    }
    let gaps = in_verdicts(cx, jobs)?;
    let waits = sheet.is_awaited() && cx.scope.problem.is_none();
    Ok(Gaps { unknown: gaps.unknown || waits, slow: gaps.slow || (waits && sheet.lane() == Lane::Slow), ..gaps })
}

fn in_verdicts(cx: &Context, jobs: &mut CelJobs) -> Result<Gaps, FieldError> {
    let uses = || cx.policy.expressions.iter().map(|used| (used, &cx.cache.expressions[used.id]));
    let mut gaps = Gaps::default();
    if cx.policy.expressions.is_empty() || cx.scope.problem.is_some() {
        return Ok(gaps);
    }
    for (used, expression) in uses() {
        match &expression.program {
            Some(Ok(_)) => {}
            Some(Err(error)) => return Err(FieldError::new(&used.path, error.to_string())),
            None => {
                let slow = cx.cache.expressions.key(used.id).is_some_and(|text| Lane::to_compile(text) == Lane::Slow);
                return Ok(Gaps { unknown: true, slow, ..gaps });
            }
        }
    }

    let candidates = cx.candidates();
    for (used, expression) in uses() {
        if let Some((culprits, problem)) = fatal_errors(expression, &candidates, cx.cache.name_ranks()) {
            // Only a change among those clusters can clear it, so the others are not worth the cost.
            if expression.costly {
                jobs.ask(&cx.placement().namespace, used.id, expression, &culprits);
            }
            return Err(FieldError::new(&used.path, problem));
        }
    }
    for (used, expression) in uses().filter(|(_, expression)| expression.pending.meets(&candidates)) {
        gaps.outdated = true;
        gaps.unknown |= expression.unknown.meets(&candidates);
        if expression.costly {
            gaps.slow = true;
            jobs.ask(&cx.placement().namespace, used.id, expression, &candidates);
        }
    }
    Ok(gaps)
}

/// The candidates whose errors make the expression a misconfiguration, and what to say about it.
fn fatal_errors(expression: &Expression, candidates: &Bits, name_ranks: &[u32]) -> Option<(Bits, String)> {
    let count = candidates.len().max(1);
    if expression.over_cost.shared_count(candidates) >= count.min(MOST_OVER_COST) {
        return Some((expression.over_cost.and(candidates), over_cost()));
    }
    if expression.mistyped.shared_count(candidates) < count {
        return None;
    }
    let first: ClusterId = candidates.iter().min_by_key(|&cluster| name_ranks[cluster])?;
    Some((
        candidates.clone(),
        format!("has a type error on every candidate: {}", expression.errors.get(first)?.message),
    ))
}
