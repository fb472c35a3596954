//! Measurements under a steady stream of changes.

use anyhow::{Result, ensure};

use super::churn::{Churn, GENTLE, HARSH, Pattern};
use super::rows::Row;
use super::trial::{Cost, Phase, Trial};

pub fn standard(trial: &mut Trial) -> Result<()> {
    let fleet = &trial.session.load.clusters;
    trial.new_placements(Row::NewAtRest, Phase::Rest)?;
    trial.evictions(Row::EvictionAtRest, Phase::Rest, fleet)?;
    Churn::during(trial.session, GENTLE, |churn| {
        trial.churn_cost(churn)?;
        trial.evictions(Row::EvictionUnderChurn, Phase::Busy, fleet)?;
        trial.new_placements(Row::NewUnderChurn, Phase::Busy)
    })?;
    memory_and_restarts(trial)
}

/// What sizes a pod: the standard measurements, less those that say little about a large load.
pub fn footprint(trial: &mut Trial) -> Result<()> {
    let fleet = &trial.session.load.clusters;
    Churn::during(trial.session, GENTLE, |churn| {
        trial.churn_cost(churn)?;
        trial.evictions(Row::EvictionUnderChurn, Phase::Busy, fleet)
    })?;
    memory_and_restarts(trial)
}

fn memory_and_restarts(trial: &mut Trial) -> Result<()> {
    trial.column.record_value(Row::PeakMemory, trial.controller.peak_mib()?);
    trial.restarts()?;
    trial.column.record(Row::Holders, &trial.holders);
    Ok(())
}

pub fn changing_winners(trial: &mut Trial) -> Result<()> {
    Churn::during(trial.session, HARSH, |churn| {
        let (Cost { writes, .. }, updates) = cost_and_updates(trial, churn)?;
        if let Some(updates) = updates {
            let all = writes.decisions + writes.statuses + writes.events;
            trial.column.record_value(Row::WritesPerUpdate, all as f64 / updates);
        }
        Ok(())
    })?;
    trial.column.record_value(Row::PeakMemory, trial.controller.peak_mib()?);
    Ok(())
}

/// Only Placewright tells how many updates it has made.
fn cost_and_updates(trial: &mut Trial, churn: &Churn) -> Result<(Cost, Option<f64>)> {
    let so_far =
        |trial: &Trial| (!trial.contender.is_peer).then(|| trial.metric("placewright_updates_total")).transpose();
    trial.warm_up();
    let before = so_far(trial)?;
    let cost = trial.cost_of(churn)?;
    let updates = so_far(trial)?.zip(before).map(|(after, before)| after - before);
    ensure!(updates != Some(0.0), "the churn led to no update");
    trial.record_cost(&cost);
    updates.into_iter().for_each(|updates| trial.column.record_value(Row::ChurnUpdates, updates / cost.seconds));
    Ok((cost, updates))
}

/// A second's churn changes a score in nearly every object, so each update is taken to change them all.
pub fn reordering(trial: &mut Trial) -> Result<()> {
    let session = trial.session;
    let objects = session.mirror.state().decisions.len() as f64 / session.load.placements.len() as f64;
    Churn::during(session, Pattern::only_drift(20), |churn| {
        if let (cost, Some(updates)) = cost_and_updates(trial, churn)? {
            trial.column.record_value(Row::WritesPerObject, cost.writes.decisions as f64 / updates / objects);
        }
        Ok(())
    })
}
