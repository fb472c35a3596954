//! `placewright history`

mod sources;
mod summary;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use api::parse_duration;
use api::text::{counted, some_of};
use engine::causes::{Change, HistoryEntry};
use jiff::Timestamp;
use plan::history::{Account, Step, Steps, Summary, Update};
use serde::Serialize;
use sources::Scope;

use super::options::{Connection, dns_name};
use super::output::{Output, Palette, Tone, warn};
use super::table::{Overflow, Table, shown};
use crate::files::Files;

/// Show which clusters came and went, when and why
///
/// It reads the history that the controller keeps on the decisions, from the hub or with -f from files. For
/// a placement without one it shows the hub's Events, which are kept only for a while.
#[derive(clap::Args)]
pub struct Args {
    /// The placement, as NAME or NAMESPACE/NAME [default: all]
    name: Option<String>,

    /// Only where this cluster came or went, even if it no longer exists
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,

    /// Only what is this recent, as in 24h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    since: Option<Duration>,

    /// Group the moves into incidents by time and cause, one line for each
    #[arg(long)]
    summary: bool,

    /// List every update and cluster, and not only the last 20 updates
    #[arg(long)]
    all: bool,

    /// The placement's namespace or, without a placement, the only one to show [default: the context's, or all]
    #[arg(short = 'n', long, value_name = "NAMESPACE", value_parser = dns_name)]
    namespace: Option<String>,

    #[command(flatten)]
    files: Files,

    #[command(flatten)]
    connection: Connection,

    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct History {
    /// Oldest first.
    updates: Vec<Update>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    ensure!(
        args.files.is_empty() || !args.connection.has_flags(),
        "with -f or -k no hub is read; drop --kubeconfig, --context and the like"
    );
    let start = args.since.and_then(|age| Timestamp::now().checked_sub(age).ok());
    if args.summary {
        return summarize(args, start).map(|()| ExitCode::SUCCESS);
    }
    let mut updates = match args.files.is_empty() {
        true => sources::on_hub(&args.connection, &scope(args)?)?,
        false => sources::in_files(&args.files, &scope(args)?)?,
    };
    updates.retain(|update| start.is_none_or(|start| update.time() >= start));
    if let Some(cluster) = &args.cluster {
        let unsure = updates.extract_if(.., |update| !update.names(cluster)).filter(Update::is_cut).count();
        if unsure > 0 {
            warn(format_args!(
                "the history of {} is too long to name every cluster; the controller's log has more",
                counted(unsure, "other update")
            ));
        }
    }
    updates.sort_by_key(Update::time);
    args.output.print(&History { updates }, |out, history| write(out, args, &history.updates))?;
    Ok(ExitCode::SUCCESS)
}

fn summarize(args: &Args, start: Option<Timestamp>) -> Result<()> {
    let scope = scope(args)?;
    let world = sources::world(&args.files, &args.connection, &scope)?;
    let mut steps = Steps::of(&world);
    steps.incomplete.retain(|(key, _)| scope.has(key));
    let is_wanted = |step: &Step| scope.has(&step.placement) && args.cluster.as_ref().is_none_or(|it| step.names(it));
    args.output.print(&Summary::new(&steps, &world, start, is_wanted), summary::write)
}

fn scope(args: &Args) -> Result<Scope> {
    let Some(text) = &args.name else { return Ok(Scope { namespace: args.namespace.clone(), name: None }) };
    let (namespace, name) = match (text.split_once('/'), &args.namespace) {
        (Some((namespace, name)), _) => (Some(dns_name(namespace).map_err(anyhow::Error::msg)?), name),
        (None, None) if args.files.is_empty() => (Some(args.connection.config()?.default_namespace), text.as_str()),
        (None, namespace) => (namespace.clone(), text.as_str()),
    };
    Ok(Scope { namespace, name: Some(name.into()) })
}

fn write(out: &mut dyn Write, args: &Args, updates: &[Update]) -> io::Result<()> {
    let (palette, earlier) = (Palette::for_stdout(), updates.len() - shown(updates.len(), args.all));
    match (updates.len(), earlier) {
        (0, _) => return writeln!(out, "No update is on record."),
        (_, 0) => {}
        _ => writeln!(out, "{}", palette.paint(Tone::Faint, &format!("… after {earlier} earlier, which --all lists")))?,
    }
    let mut table = Table::new(Overflow::Wrap);
    table.indent = if args.name.is_none() { 2 } else { 0 };
    for update in &updates[earlier..] {
        let mut time = update.time().strftime("%Y-%m-%d %H:%M:%SZ").to_string();
        if args.name.is_none() {
            table.push_across(Tone::Strong, &format!("{time}  {}", update.placement));
        }
        for (tone, cells) in rows(&update.account, args) {
            let time = args.name.as_ref().map(|_| std::mem::take(&mut time));
            table.push(tone, time.into_iter().chain(cells));
        }
    }
    table.write(out, palette)
}

fn rows(account: &Account, args: &Args) -> Vec<(Tone, Vec<String>)> {
    let HistoryEntry { changes, more, effect, dropped, .. } = match account {
        Account::Recorded(entry) => entry,
        Account::Event { event, .. } => return vec![(Tone::Plain, vec![event.clone()])],
    };
    let mut rows = Vec::new();
    if *dropped > 0 {
        let words =
            format!("the history has dropped {}; the controller's log has more", counted(*dropped, "older update"));
        rows.push((Tone::Faint, vec!["…".into(), words]));
    }
    for (tone, sign, changes) in [(Tone::Bad, '-', &changes.removed), (Tone::Good, '+', &changes.added)] {
        for Change { clusters, why } in changes {
            let names = match args.all || clusters.len() <= 3 {
                true => clusters.iter().map(ToString::to_string).collect(),
                false => {
                    let asked_for = clusters.iter().filter(|name| args.cluster.as_deref() == Some(name));
                    vec![some_of(asked_for.chain(clusters).take(clusters.len()), 1)]
                }
            };
            rows.extend(names.into_iter().map(|name| (tone, vec![format!("{sign} {name}"), why.words.to_string()])));
        }
    }
    let scaling = effect.replicas.map(|it| vec!["~ replicas".into(), format!("from {} to {}", it.from, it.to)]);
    rows.extend(scaling.map(|cells| (Tone::Plain, cells)));
    rows.extend(
        (*more > 0).then(|| (Tone::Faint, vec![format!("{more} more"), "the entry is too long to name them".into()])),
    );
    rows
}
