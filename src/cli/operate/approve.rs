//! `placewright approve`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use api::APPROVE_ANNOTATION;
use api::text::counted;
use engine::Key;
use engine::moves::shown_hold;
use plan::Forecast;

use super::Acting;
use super::placements::{Placements, annotate, suppose};
use crate::cli::output::{Palette, Tone, print, say, warn};
use crate::cli::source::with_deep_stack;

/// Let removals through that the removal guard holds
///
/// It shows the clusters that would go, and asks. The approval is for those clusters alone. The exit code is 1 if you
/// decline.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    placements: Placements,

    /// Don't ask
    #[arg(short = 'y', long)]
    yes: bool,

    #[command(flatten)]
    acting: Acting,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    with_deep_stack(|| approve(args))
}

fn approve(Args { placements, yes, acting }: &Args) -> Result<ExitCode> {
    let session = acting.session()?;
    let (mut world, settings, now) = acting.survey(&session)?;
    let chosen = placements.among(&world, &acting.hub.connection)?;
    let mut held: Vec<_> =
        chosen.into_iter().filter_map(|it| Some((Key::of(&it.metadata), shown_hold(it)?.token?))).collect();
    if held.is_empty() {
        return say("No removal awaits approval").map(|()| ExitCode::SUCCESS);
    }
    held.iter().for_each(|(key, token)| suppose(&mut world, key, APPROVE_ANNOTATION, token));
    let forecast = Forecast::new(&world, &settings, now)?;
    held.retain(|(key, _)| {
        let removes = !forecast.losses(key).is_empty();
        if !removes {
            warn(format_args!("{key} has changed since its hold was reported, and is skipped; try again"));
        }
        removes
    });
    ensure!(!held.is_empty(), "nothing was approved");

    print(|out| held.iter().try_for_each(|(key, _)| show(out, key, &forecast)))?;
    let removals = held.iter().map(|(key, _)| forecast.losses(key).len()).sum();
    if !(*yes || acting.dry_run || agrees(&format!("Approve {}?", counted(removals, "removal")))?) {
        return say("Nothing was approved").map(|()| ExitCode::FAILURE);
    }
    for (key, token) in &held {
        if !acting.dry_run {
            annotate(&session, key, APPROVE_ANNOTATION, token)?;
        }
        acting.done(format_args!("{key} approved"))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn show(out: &mut dyn Write, key: &Key, forecast: &Forecast) -> io::Result<()> {
    let (palette, losses) = (Palette::for_stdout(), forecast.losses(key));
    let had = forecast.before.get(key).map_or(0, |before| before.layout.cluster_count());
    let name = key.to_string();
    writeln!(out, "{}: {} of {} would go", palette.paint(Tone::Strong, &name), losses.len(), counted(had, "cluster"))?;
    for (tone, sign, names) in [(Tone::Bad, '-', losses), (Tone::Good, '+', forecast.gains(key))] {
        names.iter().try_for_each(|name| writeln!(out, "  {}", palette.paint(tone, &format!("{sign} {name}"))))?;
    }
    Ok(())
}

fn agrees(question: &str) -> Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    ensure!(io::stdin().read_line(&mut answer)? > 0, "there is no one to ask; pass --yes");
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
