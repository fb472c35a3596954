//! `placewright plan`

mod diff;
mod markdown;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod without_each;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use api::text::{quote, some_of};
use engine::Key;
use plan::diff::{Check, Competition, Diff, Review, Verdict};
use plan::lookup::find_cluster;
use plan::what_if::WithoutEach;
use plan::words::MOST_NAMED;
use plan::{Forecast, Labels, World, decisions, notes};

use super::output::{self, Output, Palette, Tone, print, warn};
use super::source::{Loaded, Source, with_deep_stack};
use crate::settings::Given;

/// Show the decisions that would be made, without writing anything
///
/// With -f alone, no hub is needed and the decisions are listed. With --live or without -f, the hub is read, and the
/// output is what would change there.
///
/// The exit code is 1 if something on the hub would change, now or when a grace or settling ends, or, with -f alone, if
/// a placement is misconfigured. It is 2 after an error, and otherwise 0. With --fail-on, it is 1 only if the edit
/// causes one of those problems. With --without-each, it is 1 only if some loss fails a check of --fail-on.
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

    /// Leave this cluster out, as if it were lost for good; repeat it, or separate names by commas
    #[arg(long, value_name = "CLUSTER", value_delimiter = ',')]
    without: Vec<String>,

    /// Leave out the clusters with these labels, as in region=eu; repeat it for more
    #[arg(long, value_name = "SELECTOR")]
    without_selector: Vec<Labels>,

    /// Rehearse the loss of each value of this label or claim in turn, as in region, and print a row for each
    #[arg(long, value_name = "KEY", conflicts_with = "summary")]
    without_each: Option<String>,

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

impl Format {
    fn of_data(self) -> output::Format {
        if self == Self::Yaml { output::Format::Yaml } else { output::Format::Json }
    }
}

/// An answer about more placements than this leads with its totals.
const LONG: usize = 20;

pub fn run(args: Args) -> Result<ExitCode> {
    with_deep_stack(|| plan(&args))
}

fn plan(args: &Args) -> Result<ExitCode> {
    let (reads_hub, has_files, has_base) =
        (args.source.reads_hub(), !args.source.files.is_empty(), !args.base.is_empty());
    ensure!(has_files || !has_base, "--base needs the files after the change too; add -f or -k");
    let leaves_out = !args.without.is_empty() || !args.without_selector.is_empty();
    if args.without_each.is_some() {
        WithoutEach::check_checks(&args.fail_on)?;
        let is_edited = has_base || leaves_out || (reads_hub && has_files);
        ensure!(
            args.fail_on.is_empty() || !is_edited,
            "with --without-each, --fail-on would judge only each loss, and not the edit or --without; check those in a run of their own"
        );
        ensure!(
            !matches!(args.format, Some(Format::Markdown | Format::DiffJson)),
            "--without-each prints only json or yaml"
        );
    }
    let Loaded { mut world, base, new_warnings, deleted_namespaces, now, settings, .. } =
        args.source.load_since(&args.base, &args.flags, !args.fail_on.is_empty())?;
    let mut notes = if reads_hub { notes::restored(&world) } else { Vec::new() };
    leave_out(&mut world, &args.without, &args.without_selector)?;
    let (compares, is_takeover) = (reads_hub || has_base, !has_files && !leaves_out);
    let predict = |world| Forecast::new(world, &settings.engine, now);
    if let Some(key) = &args.without_each {
        let forecast = predict(&world)?;
        notes.extend(notes::of_fleet(&world, &forecast, reads_hub));
        notes.iter().for_each(warn);
        let output = Output { format: args.format.map(Format::of_data) };
        return without_each::run(&world, &forecast, key, &args.fail_on, &output);
    }
    // The baseline is what would happen without the edit.
    let (forecast, baseline) = match &base {
        _ if !compares || is_takeover => (predict(&world)?, None),
        Some(base) => (predict(&world)?, Some(predict(base)?)),
        None => Forecast::with_baseline(&world, &settings.engine, now).map(|(with, without)| (with, Some(without)))?,
    };

    let prints_verdict = matches!(args.format, Some(Format::Markdown | Format::DiffJson));
    let needs_verdict = prints_verdict || !args.fail_on.is_empty();
    if has_files && !has_base && (reads_hub || needs_verdict) {
        notes.push("without --base, deleted objects and fields can't be seen".into());
    }
    notes.extend(notes::of_fleet(&world, &forecast, reads_hub));
    if !deleted_namespaces.is_empty() {
        let names = some_of(deleted_namespaces.iter().map(|name| quote(name)), MOST_NAMED);
        notes.push(format!("the files no longer have the Namespace {names}, so all that is in it counts as deleted"));
    }
    let competition = if compares { Competition::find(&world, &forecast) } else { None };
    notes.extend(competition.as_ref().map(Competition::to_string));
    if !prints_verdict {
        notes.iter().for_each(warn);
    }

    let diff = match compares || needs_verdict {
        true => Diff::new(&world, &forecast, baseline.as_ref(), is_takeover),
        false => Diff::default(),
    };
    let verdict = needs_verdict.then(|| {
        let reviews = Review::all(&diff, &forecast, baseline.as_ref(), competition.as_ref());
        Verdict::new(&args.fail_on, reviews, &new_warnings, diff.summary(), notes)
    });

    match (args.format, &verdict) {
        (Some(Format::Markdown), Some(verdict)) => print(|out| markdown::write(out, verdict))?,
        (Some(Format::DiffJson), Some(verdict)) => print(|out| output::Format::Json.write(out, verdict))?,
        (Some(format), _) => {
            forecast.misconfigured().for_each(|(key, problem)| warn(format_args!("{key} is misconfigured: {problem}")));
            forecast.after.keys().flat_map(|key| forecast.hints(key)).for_each(warn);
            failures(verdict.as_ref()).for_each(warn);
            print(|out| format.of_data().write(out, &decisions::list(&world, &forecast)))?;
        }
        (None, _) => print(|out| {
            let palette = Palette::for_stdout();
            match (compares, args.summary) {
                (true, true) => summary::write_changes(out, &diff, &forecast, palette)?,
                (true, false) => {
                    if diff.changes.len() > LONG {
                        writeln!(out, "{}\n", diff.summary())?;
                    }
                    diff::write(out, &diff, palette)?;
                }
                (false, true) => summary::write(out, &forecast, palette)?,
                (false, false) => {
                    if leaves_out {
                        summary::write(out, &forecast, palette).and_then(|()| writeln!(out))?;
                    } else if forecast.after.len() > LONG {
                        writeln!(out, "{}\n", summary::totals(&forecast))?;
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
        None => forecast.misconfigured().next().is_some(),
    };
    Ok(ExitCode::from(u8::from(needs_a_look)))
}

fn failures(verdict: Option<&Verdict>) -> impl Iterator<Item = String> {
    verdict.into_iter().flat_map(|it| &it.failures).map(|it| format!("Failed on {}: {}", it.check, it.message))
}

fn leave_out(world: &mut World, names: &[String], selectors: &[Labels]) -> Result<()> {
    let named = names.iter().map(|name| find_cluster(world, name).context("--without"));
    let mut keys: Vec<_> = named.collect::<Result<_>>()?;
    for labels in selectors {
        let matching: Vec<_> = world.clusters().filter(|cluster| labels.matches(cluster)).map(Key::of).collect();
        ensure!(!matching.is_empty(), "--without-selector: no cluster matches");
        keys.extend(matching);
    }
    keys.into_iter().for_each(|key| world.lose(key));
    Ok(())
}
