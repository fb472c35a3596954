//! `placewright rebalance`

use std::num::NonZeroU32;
use std::process::ExitCode;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail};
use api::text::counted;
use api::{REBALANCE_ANNOTATION, effective_spec};
use engine::Key;
use engine::moves::HoldReason;
use engine::moves::drain::interval_at;
use jiff::Timestamp;
use plan::{Forecast, LEFT_ALONE};

use super::Acting;
use super::placements::{Placements, annotate, suppose};
use crate::cli::output::{say, warn};
use crate::cli::source::with_deep_stack;

/// Have placements choose their clusters afresh, as if they had none
///
/// With --all or -A, sticky placements are skipped: name one to rebalance it. With --dry-run, it shows what would
/// move.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    placements: Placements,

    /// How many placements a minute
    #[arg(long, value_name = "N", default_value = "10")]
    rate: NonZeroU32,

    #[command(flatten)]
    acting: Acting,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    with_deep_stack(|| rebalance(args))
}

fn rebalance(Args { placements, rate, acting }: &Args) -> Result<ExitCode> {
    let session = acting.session()?;
    let (mut world, settings, now) = acting.survey(&session)?;
    let summaries = Forecast::new(&world, &settings, now)?.after;
    let (mut chosen, mut skipped) = (Vec::new(), Vec::new());
    for placement in placements.among(&world, &acting.hub.connection)? {
        let key = Key::of(&placement.metadata);
        let report = summaries.get(&key).and_then(|summary| summary.report.as_ref());
        let obstacle = match report.map(|report| &report.problem) {
            None => LEFT_ALONE.into(),
            Some(Some(problem)) => format!("misconfigured: {problem}"),
            _ if placements.is_bulk() && effective_spec(placement).is_ok_and(|spec| spec.sticky == Some(true)) => {
                "sticky".into()
            }
            Some(None) => {
                chosen.push(key);
                continue;
            }
        };
        if !placements.is_bulk() {
            bail!("{key} is {obstacle}");
        }
        skipped.push(format!("{key} skipped, as it is {obstacle}"));
    }

    if chosen.is_empty() {
        skipped.iter().try_for_each(say)?;
        return say("There is no placement to rebalance").map(|()| ExitCode::SUCCESS);
    }
    chosen.iter().for_each(|key| suppose(&mut world, key, REBALANCE_ANNOTATION, &request()));
    let forecast = Forecast::new(&world, &settings, now)?;
    let halt = |key| forecast.after.get(key)?.holds.iter().find(|hold| hold.reason == HoldReason::Frozen);
    let unless_held = |key| halt(key).map(|hold| format!(", and is {hold}")).unwrap_or_default();
    let waiting = chosen.iter().filter_map(halt).count();
    if waiting > 1 {
        warn(format_args!("{waiting} placements are held. They move when their holds end, whatever the --rate"));
    }
    if chosen.len() > 1 && acting.dry_run {
        let moving = chosen.iter().filter(|key| !forecast.losses(key).is_empty() || !forecast.gains(key).is_empty());
        let lost: usize = chosen.iter().map(|key| forecast.losses(key).len()).sum();
        let (all, lost) = (counted(chosen.len(), "placement"), counted(lost, "cluster"));
        say(format_args!("{} of {all} would change, losing {lost}.", moving.count()))?;
    } else if chosen.len() > 1 {
        say(format_args!("Rebalancing {}, {rate} a minute", counted(chosen.len(), "placement")))?;
    }
    skipped.iter().try_for_each(say)?;
    for (index, key) in chosen.iter().enumerate() {
        if acting.dry_run {
            acting.done(format_args!("{key} would {}{}", forecast.movement(key), unless_held(key)))?;
            continue;
        }
        sleep(if index == 0 { Duration::ZERO } else { interval_at(rate.get().into()) });
        annotate(&session, key, REBALANCE_ANNOTATION, &request())?;
        say(format_args!("{key} asked to rebalance{}", unless_held(key)))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A value of the annotation that it has never had.
pub fn request() -> String {
    Timestamp::now().to_string()
}
