//! Measurements under a steady stream of changes.

use anyhow::{Result, ensure};
use serde_json::json;
use testhub::kind::PLACEMENT;
use testhub::on_threads;

use super::churn::{Churn, GENTLE, HARSH, Pattern};
use super::rows::Row;
use super::session::CONCURRENCY;
use super::trial::{Phase, Trial};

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
    Churn::during(trial.session, HARSH, |churn| trial.churn_cost(churn))
}

/// Takes the spread out of the placements half way.
pub fn with_and_without_spread(trial: &mut Trial) -> Result<()> {
    let (session, pattern) = (trial.session, Pattern::only_drift(20));
    let set_spread = |spread: bool| {
        on_threads(CONCURRENCY, &session.load.placements, |placement| {
            let patch = json!({"spec": {"spreadPolicy": spread.then(|| &placement.spec["spreadPolicy"])}});
            session.hub.request("PATCH", &PLACEMENT.path(&placement.key), Some(&patch)).success().map(drop)
        })
    };
    Churn::during(session, pattern, |churn| trial.churn_cost(churn))?;
    set_spread(false)?;
    ensure!(trial.rests()?, "it did not come to rest without spread");
    let without = Churn::during(session, pattern, |churn| {
        trial.warm_up();
        trial.cost_of(churn)
    })?;
    trial.column.record(Row::CoresWithoutSpread, &[without.cores]);
    trial.column.record_ratio(Row::TimesWithoutSpread, Row::ChurnCores, Row::CoresWithoutSpread);
    trial.stop();
    set_spread(true)
}

/// A second's churn changes a score in nearly every object, so each update is taken to change them all.
pub fn reordering(trial: &mut Trial) -> Result<()> {
    const UPDATES: &str = "placewright_updates_total";
    let session = trial.session;
    let objects = session.mirror.state().decisions.len() as f64 / session.load.placements.len() as f64;
    Churn::during(session, Pattern::only_drift(20), |churn| {
        trial.warm_up();
        let before = trial.metric(UPDATES)?;
        let cost = trial.cost_of(churn)?;
        let updates = trial.metric(UPDATES)? - before;
        ensure!(updates > 0.0, "the churn led to no update");
        trial.record_cost(&cost);
        trial.column.record_value(Row::ChurnUpdates, updates / cost.seconds);
        trial.column.record_value(Row::WritesPerObject, cost.writes.decisions as f64 / updates / objects);
        Ok(())
    })
}
