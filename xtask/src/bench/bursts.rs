//! What one burst of changes costs a controller at rest.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testhub::kind::CLUSTER;
use testhub::load::Cluster;
use testhub::objects::cluster;
use testhub::{Writes, on_threads};

use super::figures::Figure;
use super::floor::LeastWrites;
use super::mirror::{Decisions, State};
use super::rows::Row;
use super::session::CONCURRENCY;
use super::trial::{SAMPLING_BUDGET, Trial, cpu_figure};

const MOST_ROUNDS: usize = 3;
/// It sorts before the whole fleet, so every other cluster moves down a place.
const NEWCOMER: &str = "a-newcomer";

struct Burst {
    /// To the last write of a decision, from before the first change was sent and from the reply to the last.
    from_first: Figure,
    from_last: Figure,
    /// Whether the controller came to rest, so that the writes are all of them.
    finished: bool,
    writes: Writes,
    before: Decisions,
    after: Decisions,
}

impl Burst {
    fn total(&self, count: u64) -> Figure {
        if self.finished { Figure::Exactly(count as f64) } else { Figure::Over(count as f64) }
    }
}

pub fn mass_taint(trial: &mut Trial) -> Result<()> {
    let (session, deadline, mut rounds) = (trial.session, Instant::now() + SAMPLING_BUDGET, Vec::new());
    loop {
        // An earlier round has emptied its tenth, so take the one that is held most.
        let tenths = (0..10).map(|first| Vec::from_iter(session.load.clusters.iter().skip(first).step_by(10)));
        let held =
            |tenth: &Vec<&Cluster>| tenth.iter().map(|it| session.mirror.state().holders(&it.name)).sum::<usize>();
        let tenth = tenths.max_by_key(held).context("no clusters")?;
        let taint = || {
            on_threads(CONCURRENCY, &tenth, |cluster| {
                session.taint(&cluster.name);
                Ok(())
            })
        };
        rounds.push(burst(trial, taint, |state| tenth.iter().all(|cluster| state.holders(&cluster.name) == 0))?);
        if rounds.len() == MOST_ROUNDS || Instant::now() > deadline {
            break;
        }
        session.untaint(|_| true)?;
        ensure!(trial.rests()?, "it did not come to rest between two rounds");
    }
    record_beside_floor(trial, &rounds)?;
    session.untaint(|_| true)
}

pub fn join(trial: &mut Trial) -> Result<()> {
    let hub = &trial.session.hub;
    let round = burst(trial, || hub.try_create(cluster(NEWCOMER)).map(drop), |state| state.holders(NEWCOMER) > 0)?;
    record_beside_floor(trial, &[round])?;
    hub.call("DELETE", &CLUSTER.path(NEWCOMER), None).map(drop)
}

fn burst(trial: &Trial, change: impl FnOnce() -> Result<()>, done: impl Fn(&State) -> bool) -> Result<Burst> {
    let session = trial.session;
    let (before, writes) = (session.mirror.state().decisions.clone(), session.hub.writes());
    trial.announce("a burst of changes");
    let first = Instant::now();
    change()?;
    let last = Instant::now();
    let time = session.time(&trial.controller, last, trial.limit, |state| done(state).then(Instant::now))?;
    let finished = matches!(time, Figure::Exactly(_)) && trial.rests()?;
    let writes = session.hub.writes() - writes;
    let state = session.mirror.state();
    let since = |start: Instant| match state.last_decision_change.filter(|_| finished) {
        Some(end) => Figure::Exactly(end.saturating_duration_since(start).as_secs_f64()),
        None => Figure::Over(time.value()),
    };
    Ok(Burst {
        from_first: since(first),
        from_last: since(last),
        finished,
        writes,
        before,
        after: state.decisions.clone(),
    })
}

/// Stops the controller. The plain client then takes the last round back, and makes it again.
fn record_beside_floor(trial: &mut Trial, rounds: &[Burst]) -> Result<()> {
    trial.stop();
    let mut record = |row, figure: &dyn Fn(&Burst) -> Figure| {
        trial.column.record(row, &rounds.iter().map(figure).collect::<Vec<_>>());
    };
    let least = |round: &Burst| LeastWrites::between(&round.before, &round.after);
    record(Row::FromFirstChange, &|round| round.from_first);
    record(Row::FromLastChange, &|round| round.from_last);
    record(Row::ObjectsChanged, &|round| Figure::Exactly(least(round).objects() as f64));
    record(Row::LeastWrites, &|round| Figure::Exactly(least(round).count() as f64));
    record(Row::DecisionWrites, &|round| round.total(round.writes.decisions));
    record(Row::StatusWrites, &|round| round.total(round.writes.statuses));
    record(Row::Events, &|round| round.total(round.writes.events));

    let (session, last) = (trial.session, rounds.last().context("no round")?);
    let (now, mut floors) = (session.mirror.state().decisions.clone(), Vec::new());
    LeastWrites::between(&now, &last.before).send(&session.hub)?;
    let (forth, back) = (least(last), LeastWrites::between(&last.after, &last.before));
    for round in 0..rounds.len() {
        if round > 0 {
            back.send(&session.hub)?;
        }
        floors.push(forth.send(&session.hub)?);
    }
    trial.column.record(Row::Floor, &floors);
    trial.column.record_ratio(Row::TimesTheFloor, Row::FromLastChange, Row::Floor);
    Ok(())
}

/// A fifth of the clusters send a heartbeat. Then the same ones change a claim, which changes no verdict.
pub fn heartbeats(trial: &mut Trial) -> Result<()> {
    let session = trial.session;
    if status_changes(trial, [Row::HeartbeatCpu, Row::HeartbeatCel], |_| session.script().heartbeat())? {
        let value = trial.contender.name.as_str();
        status_changes(
            trial,
            [Row::ClaimCpu, Row::ClaimCel],
            |cluster| json!({"clusterClaims": cluster.object().claim("changed-for", value).0["status"]["clusterClaims"]}),
        )?;
    }
    Ok(())
}

/// Returns whether the controller came to rest.
fn status_changes(
    trial: &mut Trial,
    [cpu_row, cel_row]: [Row; 2],
    status: impl Fn(&Cluster) -> Value + Sync,
) -> Result<bool> {
    let (session, fleet) = (trial.session, &trial.session.load.clusters);
    let cel_seconds = |trial: &Trial| {
        (!trial.contender.is_peer).then(|| trial.metric("scheduling_cel_runtime_duration_seconds_sum")).transpose()
    };
    let (cel, cpu) = (cel_seconds(trial)?, trial.controller.cpu_seconds()?);
    trial.announce(cpu_row.label());
    on_threads(CONCURRENCY, &fleet[..fleet.len() / 5], |it| session.set_status(&CLUSTER.path(&it.name), status(it)))?;
    let rested = trial.rests()?;
    let cpu = trial.controller.cpu_seconds()? - cpu;
    trial.column.record(cpu_row, &[if rested { cpu_figure(cpu, 1.0) } else { Figure::Over(cpu) }]);
    if let Some((before, after)) = cel.zip(cel_seconds(trial)?) {
        trial.column.record_value(cel_row, after - before);
    }
    Ok(rested)
}
