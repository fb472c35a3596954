//! `placewright approve`

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use api::APPROVE_ANNOTATION;
use api::text::counted;
use engine::Key;
use plan::Forecast;
use plan::holds::{Awaiting, awaiting_approval, awaiting_readiness};

use super::Acting;
use super::placements::{Placements, annotate, suppose};
use crate::cli::output::{Palette, Tone, print, say, warn};
use crate::cli::source::with_deep_stack;

/// Let removals through that await approval
///
/// It shows the clusters that would go, and asks. The approval is for those clusters alone. For a placement that you
/// name, it also ends a wait for the new copies to be ready. The exit code is 1 if you decline.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    placements: Placements,

    /// Only the removals that are part of a sweep of the fleet, and no held edit
    #[arg(long)]
    sweep: bool,

    /// Don't ask
    #[arg(short = 'y', long)]
    yes: bool,

    #[command(flatten)]
    acting: Acting,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    with_deep_stack(|| approve(args))
}

fn approve(Args { placements, sweep, yes, acting }: &Args) -> Result<ExitCode> {
    let session = acting.session()?;
    let (mut world, settings, now) = acting.survey(&session)?;
    let chosen = placements.among(&world, &acting.hub.connection)?;
    let chosen: BTreeSet<_> = chosen.into_iter().map(|it| Key::of(&it.metadata)).collect();
    let present = Forecast::new(&world, &settings, now)?;
    let mut held: Vec<_> = awaiting_approval(&present.after)
        .chain(awaiting_readiness(&present).filter(|_| !placements.is_bulk()))
        .filter(|it| chosen.contains(it.placement) && (it.hold.is_sweep || !sweep))
        .collect();
    if held.is_empty() {
        return say("No removal awaits approval").map(|()| ExitCode::SUCCESS);
    }
    held.sort_by_key(|it| it.placement);
    // The annotation has room for one token.
    for pair in held.windows(2).filter(|pair| pair[0].placement == pair[1].placement) {
        warn(format_args!("{} has a second hold, which this leaves; approve it next", pair[0].placement));
    }
    held.dedup_by_key(|it| it.placement);
    held.iter().for_each(|it| suppose(&mut world, it.placement, APPROVE_ANNOTATION, it.token));
    let approved = Forecast::new(&world, &settings, now)?;

    print(|out| held.iter().try_for_each(|it| show(out, it, &approved)))?;
    let removals = held.iter().map(|it| it.hold.clusters.len()).sum();
    if !(*yes || acting.dry_run || agrees(&format!("Approve {}?", counted(removals, "removal")))?) {
        return say("Nothing was approved").map(|()| ExitCode::FAILURE);
    }
    for Awaiting { placement, token, .. } in held {
        if !acting.dry_run {
            annotate(&session, placement, APPROVE_ANNOTATION, token)?;
        }
        acting.done(format_args!("{placement} approved"))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn show(out: &mut dyn Write, Awaiting { placement, hold, .. }: &Awaiting, approved: &Forecast) -> io::Result<()> {
    let (palette, losses) = (Palette::for_stdout(), Vec::from_iter(&hold.clusters));
    let had = approved.before.get(*placement).map_or(0, |before| before.layout.cluster_count());
    let name = placement.to_string();
    writeln!(out, "{}: {} of {} would go", palette.paint(Tone::Strong, &name), losses.len(), counted(had, "cluster"))?;
    if hold.is_move() {
        writeln!(out, "  {}", palette.paint(Tone::Warning, "The new copies are not ready."))?;
    }
    for (tone, sign, names) in [(Tone::Bad, '-', losses), (Tone::Good, '+', approved.gains(placement))] {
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
