//! Does memory stay flat while clusters and placements come and go?

use std::collections::VecDeque;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rand::SeedableRng;
use rand::rngs::StdRng;
use testhub::Process;
use testhub::kind::{CLUSTER, SCORE, key_of};
use testhub::load::{Cluster, Placement};

use super::Contender;
use super::churn::{Churn, GENTLE};
use super::figures::{Figure, Unit};
use super::session::{Election, Session};

/// Each step creates a cluster and a placement, with names never used before, and deletes the oldest pair.
const STEP: Duration = Duration::from_secs(1);
const LIFETIME_STEPS: usize = 20;
const STEPS_PER_LINE: usize = 30;

pub fn run(session: &Session, contender: &Contender, length: Duration) -> Result<()> {
    let (controller, time) = session.cold_start(contender, Election::Off)?;
    ensure!(matches!(time, Figure::Exactly(_)), "the cold start did not finish in {}", time.show(Unit::Seconds));
    println!("Cold start: {}, {:.1} MiB resident", time.show(Unit::Seconds), controller.resident_mib()?);
    println!("\n| Minute |  Cores | Resident MiB | Churn/s | Clusters and placements created |");
    println!("|--------|--------|--------------|---------|---------------------------------|");
    let undecided = Churn::during(session, GENTLE, |churn| turn_over(session, &controller, churn, length))?;
    println!(
        "\nPeak memory: {:.1} MiB. Placements never decided in their lifetime: {undecided}.",
        controller.peak_mib()?
    );
    Ok(())
}

/// Returns how many placements were deleted undecided: a controller that has stopped working would look lean.
fn turn_over(session: &Session, controller: &Process, churn: &Churn, length: Duration) -> Result<usize> {
    let (hub, load) = (&session.hub, &session.load);
    let mut rng = StdRng::seed_from_u64(load.seed);
    let (mut living, mut undecided) = (VecDeque::<(Cluster, Placement)>::new(), 0);
    let start = Instant::now();
    let mut last_line = (start, controller.cpu_seconds()?, churn.sent());

    for step in 1..=length.div_duration_f64(STEP) as usize {
        let cluster = Cluster::visitor(load.clusters.len() + step, &mut rng);
        let placement = load.placement(load.placements.len() + step, &mut rng).with_own_selector();
        hub.try_create_all(cluster.objects())?;
        session.create(&placement)?;
        living.push_back((cluster, placement));
        if living.len() > LIFETIME_STEPS
            && let Some((cluster, placement)) = living.pop_front()
        {
            undecided += usize::from(session.mirror.state().filled(&placement.key).is_none());
            session.delete(&placement)?;
            hub.call("DELETE", &CLUSTER.path(&cluster.name), None)?;
            hub.call("DELETE", &SCORE.path(&key_of(&cluster.score().0)), None)?;
        }
        sleep((start + STEP * step as u32).saturating_duration_since(Instant::now()));
        session.check(controller)?;

        if step.is_multiple_of(STEPS_PER_LINE) {
            let line = (Instant::now(), controller.cpu_seconds()?, churn.sent());
            let seconds = (line.0 - last_line.0).as_secs_f64();
            let (cores, rate) = ((line.1 - last_line.1) / seconds, (line.2 - last_line.2) as f64 / seconds);
            let (minute, resident) = (start.elapsed().as_secs_f64() / 60.0, controller.resident_mib()?);
            println!("| {minute:>6.1} | {cores:>6.4} | {resident:>12.1} | {rate:>7.1} | {step:>31} |");
            last_line = line;
        }
    }
    Ok(undecided)
}
