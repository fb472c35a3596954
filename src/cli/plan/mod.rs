//! `placewright plan`

mod change;
mod diff;
mod forecast;
mod holds;
mod ignored;
mod list;
mod restored;
mod summary;
mod table;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};

use super::options::{Given, Labels};
use super::output::{Output, Palette, print, warn};
use super::source::{Loaded, Source, with_deep_stack};
use crate::api::Kind;
use crate::api::text::{quote, suggest};
use crate::engine::Key;
use crate::offline::World;
use diff::Diff;
pub(super) use forecast::Forecast;
pub(super) use table::LEFT_ALONE;

/// Show the decisions that would be made, without writing anything
///
/// With -f alone, no hub is needed and the decisions are listed. With --live or without -f, the hub is read, and the
/// output is what would change there.
///
/// The exit code is 1 if something on the hub would change or, with -f alone, if a placement is misconfigured. It is 2
/// after an error, and otherwise 0.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,

    /// Leave this cluster out, as if it were deleted; repeat it, or separate names by commas
    #[arg(long, value_name = "CLUSTER", value_delimiter = ',')]
    without: Vec<String>,

    /// Leave out the clusters with these labels, as in region=eu; repeat it for more
    #[arg(long, value_name = "SELECTOR")]
    without_selector: Vec<Labels>,

    /// Print only the placements that would be left short of clusters, and the totals
    #[arg(long, conflicts_with = "format")]
    summary: bool,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    flags: Given,
}

pub fn run(args: Args) -> Result<ExitCode> {
    with_deep_stack(|| plan(&args))
}

fn plan(args: &Args) -> Result<ExitCode> {
    let Loaded { mut world, now, settings, .. } = args.source.load(&args.flags)?;
    if args.source.reads_hub() {
        restored::warnings(&world).iter().for_each(warn);
    }
    let without = [args.without.clone(), matching(&world, &args.without_selector)?].concat();
    leave_out(&mut world, &without)?;
    let (settings, palette) = (settings.engine, Palette::for_stdout());
    let forecast = Forecast::new(&world, &settings, now)?;
    if forecast.dry_run.engine.outage_brake() {
        warn("the outage brake is on, so unreachable clusters stay in their decisions for now");
    }
    let is_takeover = args.source.files.is_empty() && without.is_empty();
    let diff = args.source.reads_hub().then(|| Diff::new(&world, &forecast, &settings, is_takeover)).transpose()?;
    let problems =
        || forecast.after.iter().filter_map(|(key, after)| Some((key, after.report.as_ref()?.problem.as_ref()?)));

    match (args.output.format, &diff) {
        (Some(format), _) => {
            problems().for_each(|(key, problem)| warn(format_args!("{key} is misconfigured: {problem}")));
            forecast.after.keys().flat_map(|key| forecast.hints(key)).for_each(warn);
            print(|out| format.write(out, &list::of(&world, &forecast)))?;
        }
        (None, Some(diff)) if args.summary => print(|out| diff.write_summary(out, &forecast, palette))?,
        (None, None) if args.summary => print(|out| summary::write(out, &forecast, palette))?,
        (None, Some(diff)) => print(|out| diff.write(out, palette))?,
        (None, None) => print(|out| {
            if !without.is_empty() {
                summary::write(out, &forecast, palette).and_then(|()| writeln!(out))?;
            }
            table::write(out, &forecast, palette)
        })?,
    }
    let needs_a_look = diff.map_or_else(|| problems().next().is_some(), |diff| diff.has_changes());
    Ok(ExitCode::from(u8::from(needs_a_look)))
}

fn matching(world: &World, selectors: &[Labels]) -> Result<Vec<String>> {
    let clusters = || world.list(Kind::ManagedCluster).map(|cluster| cluster.metadata());
    let each_matches = selectors.iter().all(|labels| clusters().any(|cluster| labels.matches(cluster)));
    ensure!(each_matches, "--without-selector: no cluster matches");
    Ok(clusters().filter(|it| selectors.iter().any(|labels| labels.matches(it))).map(|it| it.name.clone()).collect())
}

fn leave_out(world: &mut World, names: &[String]) -> Result<()> {
    let kind = Kind::ManagedCluster;
    if let Some(name) = names.iter().find(|name| world.get(kind, &Key::new("", name)).is_none()) {
        let likely = suggest(name, world.list(kind).map(|cluster| &cluster.metadata().name));
        let hint = likely.map(|likely| format!("; did you mean {}?", quote(likely))).unwrap_or_default();
        bail!("--without: there is no cluster {}{hint}", quote(name));
    }
    names.iter().for_each(|name| world.edit(kind, Key::new("", name), None));
    Ok(())
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few, and the number of the rest.
fn some_of(items: impl Iterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 10;
    let mut items = items.fuse();
    let shown = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
