//! `placewright plan`

mod change;
mod diff;
mod forecast;
mod gate;
mod holds;
mod ignored;
mod list;
mod markdown;
mod no_status;
mod races;
mod restored;
mod review;
mod summary;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use api::Kind;
use api::text::{quote, some_of, suggest};
use diff::Diff;
use engine::Key;
pub(super) use forecast::Forecast;
use gate::{Check, Verdict};
use plan::World;
use races::Race;
pub(super) use table::LEFT_ALONE;

use super::options::Labels;
use super::output::{self, Palette, Tone, print, warn};
use super::source::{Loaded, Source, with_deep_stack};
use crate::settings::Given;

/// How many clusters or placements one line names.
const MOST_NAMED: usize = 10;

/// Show the decisions that would be made, without writing anything
///
/// With -f alone, no hub is needed and the decisions are listed. With --live or without -f, the hub is read, and the
/// output is what would change there.
///
/// The exit code is 1 if something on the hub would change or, with -f alone, if a placement is misconfigured. It is 2
/// after an error, and otherwise 0. With --fail-on, it is 1 only if the edit causes one of those problems.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,

    /// The files before the change, read like -f or -k: what only they have counts as deleted; repeat it for more
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::AnyPath)]
    base: Vec<PathBuf>,

    /// Fail only if the edit causes one of these: misconfigured, emptied, unsatisfied, held, warnings, removals=N
    #[arg(long, value_name = "CHECKS", value_delimiter = ',')]
    fail_on: Vec<Check>,

    /// Leave this cluster out, as if it were deleted; repeat it, or separate names by commas
    #[arg(long, value_name = "CLUSTER", value_delimiter = ',')]
    without: Vec<String>,

    /// Leave out the clusters with these labels, as in region=eu; repeat it for more
    #[arg(long, value_name = "SELECTOR")]
    without_selector: Vec<Labels>,

    /// Print only the placements that would be left short of clusters, and the totals
    #[arg(long, conflicts_with = "format")]
    summary: bool,

    /// Print the decisions as json or yaml, or the changes as markdown or diff-json
    #[arg(short = 'o', long = "output", value_enum, value_name = "FORMAT")]
    format: Option<Format>,

    #[command(flatten)]
    flags: Given,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Json,
    Yaml,
    Markdown,
    DiffJson,
}

pub fn run(args: Args) -> Result<ExitCode> {
    with_deep_stack(|| plan(&args))
}

fn plan(args: &Args) -> Result<ExitCode> {
    let (reads_hub, has_files, has_base) =
        (args.source.reads_hub(), !args.source.files.is_empty(), !args.base.is_empty());
    ensure!(has_files || !has_base, "--base needs the files after the change too; add -f or -k");
    let Loaded { mut world, base, new_warnings, deleted_namespaces, now, settings, .. } =
        args.source.load_since(&args.base, &args.flags)?;
    let mut notes = if reads_hub { restored::warnings(&world) } else { Vec::new() };
    let without = [args.without.clone(), matching(&world, &args.without_selector)?].concat();
    leave_out(&mut world, &without)?;
    let forecast = Forecast::new(&world, &settings.engine, now)?;

    let prints_verdict = matches!(args.format, Some(Format::Markdown | Format::DiffJson));
    let (needs_verdict, compares) = (prints_verdict || !args.fail_on.is_empty(), reads_hub || has_base);
    if has_files && !has_base && (reads_hub || needs_verdict) {
        notes.push("without --base, deleted objects and fields can't be seen".into());
    }
    if !reads_hub {
        notes.extend(no_status::note(&world, &forecast));
    }
    if forecast.dry_run.engine.outage_brake() {
        notes.push("the outage brake is on, so unreachable clusters stay in their decisions for now".into());
    }
    if !deleted_namespaces.is_empty() {
        let names = some_of(deleted_namespaces.iter().map(|name| quote(name)), MOST_NAMED);
        notes.push(format!("the files no longer have the Namespace {names}, so all that is in it counts as deleted"));
    }
    let races = if compares { races::find(&world, &settings.engine, &forecast)? } else { BTreeMap::new() };
    for race in [Race::Writes, Race::Edits] {
        let names = some_of(races.iter().filter(|(_, it)| **it == race).map(|(key, _)| key), MOST_NAMED);
        notes.extend((!names.is_empty()).then(|| format!("the clusters of {names} depend on {}", race.cause())));
    }
    if !prints_verdict {
        notes.iter().for_each(warn);
    }

    let is_takeover = !has_files && without.is_empty();
    let mut diff = if compares || needs_verdict { Diff::new(&world, &forecast, is_takeover) } else { Diff::default() };
    // What would happen without the edit.
    let baseline = match base {
        Some(base) => Some(base.dry_run(settings.engine, now)?),
        None if compares && !is_takeover && (has_base || needs_verdict || diff.has_changes()) => {
            Some(world.dry_run_before_edits(settings.engine, now)?)
        }
        None => None,
    };
    let baseline = baseline.map(Forecast::of).transpose()?;
    if let Some(baseline) = &baseline {
        diff.compare(&forecast, baseline);
    }
    diff.races = races;
    let verdict = needs_verdict.then(|| {
        let reviews = review::all(&diff, &forecast, baseline.as_ref());
        Verdict::new(&args.fail_on, reviews, &new_warnings, diff.summary(), notes)
    });

    match (args.format, &verdict) {
        (Some(Format::Markdown), Some(verdict)) => print(|out| markdown::write(out, verdict))?,
        (Some(Format::DiffJson), Some(verdict)) => print(|out| output::Format::Json.write(out, verdict))?,
        (Some(format), _) => {
            misconfigured(&forecast).for_each(|(key, problem)| warn(format_args!("{key} is misconfigured: {problem}")));
            forecast.after.keys().flat_map(|key| forecast.hints(key)).for_each(warn);
            failures(verdict.as_ref()).for_each(warn);
            let format = if format == Format::Yaml { output::Format::Yaml } else { output::Format::Json };
            print(|out| format.write(out, &list::of(&world, &forecast)))?;
        }
        (None, _) => print(|out| {
            let palette = Palette::for_stdout();
            match (compares, args.summary) {
                (true, true) => diff.write_summary(out, &forecast, palette)?,
                (true, false) => diff.write(out, palette)?,
                (false, true) => summary::write(out, &forecast, palette)?,
                (false, false) => {
                    if !without.is_empty() {
                        summary::write(out, &forecast, palette).and_then(|()| writeln!(out))?;
                    }
                    table::write(out, &forecast, palette)?;
                }
            }
            failures(verdict.as_ref()).try_for_each(|line| writeln!(out, "{}", palette.paint(Tone::Bad, &line)))
        })?,
    }
    let needs_a_look = match verdict.and_then(|verdict| verdict.passed) {
        Some(passed) => !passed,
        None if reads_hub => diff.has_changes(),
        None => misconfigured(&forecast).next().is_some(),
    };
    Ok(ExitCode::from(u8::from(needs_a_look)))
}

fn misconfigured(forecast: &Forecast) -> impl Iterator<Item = (&Key, &String)> {
    forecast.after.iter().filter_map(|(key, after)| Some((key, after.report.as_ref()?.problem.as_ref()?)))
}

fn failures(verdict: Option<&Verdict>) -> impl Iterator<Item = String> {
    verdict.into_iter().flat_map(|it| &it.failures).map(|it| format!("Failed on {}: {}", it.check, it.message))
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
