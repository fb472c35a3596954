//! `placewright queue`

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use api::Amount;
use engine::cache::Name;
use engine::{Engine, Settings, Waiting};
use jiff::Timestamp;
use serde::Serialize;

use super::output::{Output, Palette, Tone, print};
use super::source::{Loaded, Source, with_deep_stack};
use super::table::{Table, age, shown, write_rest};
use crate::settings::Given;

/// List the placements that wait for room or quota, in the order in which they are served
///
/// It reads the hub, or with -f only files. With -n, it lists only that namespace's, at their places in the queue.
#[derive(clap::Args)]
pub struct Args {
    /// List every placement, however many there are
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    flags: Given,
}

#[derive(Serialize)]
struct Queue {
    waiting: Vec<Entry>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    /// From 1.
    position: usize,
    placement: String,
    priority: i32,
    missing_clusters: usize,
    /// On each cluster.
    requests: BTreeMap<Name, String>,
    exclusive_keys: Vec<Name>,
    since: Timestamp,
    quota: Option<Quota>,
    /// No candidate would do, even if it were empty.
    too_large: bool,
    reserved_cluster: Option<Name>,
}

/// The one that holds a placement back.
#[derive(Serialize)]
struct Quota {
    resource: Name,
    used: String,
    limit: String,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (queue, now) = with_deep_stack(|| {
        let Loaded { world, settings, now, .. } = args.source.load(&args.flags)?;
        let mut dry_run = world.dry_run(settings.engine.clone(), now)?;
        dry_run.decide();
        let is_listed =
            |(_, it): &(usize, Waiting)| args.source.namespace.as_ref().is_none_or(|only| **only == *it.key.namespace);
        let waiting = (1..).zip(dry_run.engine.waiting()).filter(is_listed);
        let entries = waiting.map(|(position, it)| Entry::new(position, it, &dry_run.engine, &settings.engine));
        Ok((Queue { waiting: entries.collect() }, now))
    })?;
    match args.output.format {
        Some(format) => print(|out| format.write(out, &queue))?,
        None => print(|out| write(out, &queue.waiting, args.all, now))?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Entry {
    fn new(position: usize, waiting: Waiting, engine: &Engine, settings: &Settings) -> Self {
        let Waiting { key, priority, requests, missing, since, quota, is_too_large, reserved } = waiting;
        let quota = quota.and_then(|resource| {
            let limit = settings.tenants.of(&key.namespace).quota.as_ref()?.get(&resource)?.to_string();
            let used = engine.cache().tenant(&key.namespace).map_or(Amount::ZERO, |tenant| tenant.charge.of(&resource));
            Some(Quota { resource, used: used.to_string(), limit })
        });
        Self {
            placement: key.to_string(),
            missing_clusters: missing,
            requests: requests.resources().iter().map(|(name, amount)| (name.clone(), amount.to_string())).collect(),
            exclusive_keys: requests.keys.iter().cloned().collect(),
            too_large: is_too_large,
            reserved_cluster: reserved,
            position,
            priority,
            since,
            quota,
        }
    }

    fn needs(&self) -> String {
        let resources = self.requests.iter().map(|(name, amount)| format!("{name} {amount}"));
        let each: Vec<_> = resources.chain(self.exclusive_keys.iter().map(|key| format!("key {key}"))).collect();
        format!("{} × {}", self.missing_clusters.max(1), each.join(", "))
    }

    fn obstacle(&self) -> (Tone, String) {
        match (&self.quota, &self.reserved_cluster) {
            _ if self.too_large => (Tone::Bad, "a larger cluster".into()),
            (Some(Quota { resource, used, limit }), _) => (Tone::Warning, format!("quota: {resource} {used}/{limit}")),
            (None, Some(cluster)) => (Tone::Good, format!("room on {cluster}, which it has reserved")),
            (None, None) => (Tone::Plain, "room".into()),
        }
    }
}

fn write(out: &mut dyn Write, entries: &[Entry], all: bool, now: Timestamp) -> io::Result<()> {
    if entries.is_empty() {
        return writeln!(out, "No placement waits for room or quota.");
    }
    let (palette, count) = (Palette::for_stdout(), shown(entries.len(), all));
    let mut table = Table::new(["#", "PLACEMENT", "PRIORITY", "NEEDS", "SINCE", "WAITS FOR"]).wrapping();
    for entry in &entries[..count] {
        let ((tone, obstacle), Entry { position, placement, priority, since, .. }) = (entry.obstacle(), entry);
        let (position, priority) = (position.to_string(), priority.to_string());
        table.push(tone, [position, placement.clone(), priority, entry.needs(), age(*since, now), obstacle]);
    }
    table.write(out, palette)?;
    write_rest(out, entries.len() - count, palette)
}
