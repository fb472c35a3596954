//! `placewright queue`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use api::text::counted;
use jiff::Timestamp;
use plan::queue::{Entry, Queue, Quota};

use super::output::{Output, Palette, Tone};
use super::source::{Loaded, Source, with_deep_stack};
use super::table::{Overflow, Table, age, shown, write_rest};
use crate::settings::Given;

/// List the placements that wait for free capacity or quota, in the order in which they are served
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

pub fn run(args: &Args) -> Result<ExitCode> {
    with_deep_stack(|| {
        let Loaded { world, settings, now, .. } = args.source.load(&args.flags)?;
        let queue = Queue::new(&world, &settings.engine, now, args.source.namespace.as_deref())?;
        args.output.print(&queue, |out, queue| write(out, &queue.waiting, args.all, now))?;
        Ok(ExitCode::SUCCESS)
    })
}

fn needs(entry: &Entry) -> String {
    if entry.missing_clusters == 0 && entry.missing_replicas > 0 {
        let each: Vec<_> = entry.replica_requests.iter().map(|(name, amount)| format!("{name} {amount}")).collect();
        return format!("{} × {}", counted(entry.missing_replicas as usize, "replica"), each.join(", "));
    }
    let resources = entry.requests.iter().map(|(name, amount)| format!("{name} {amount}"));
    let each: Vec<_> = resources.chain(entry.exclusive_keys.iter().map(|key| format!("key {key}"))).collect();
    format!("{} × {}", entry.missing_clusters.max(1), each.join(", "))
}

fn obstacle(entry: &Entry) -> (Tone, String) {
    match (&entry.quota, &entry.reserved_cluster) {
        _ if entry.too_large => (Tone::Bad, "a larger cluster".into()),
        (Some(Quota { resource, used, limit }), _) => (Tone::Warning, format!("quota: {resource} {used}/{limit}")),
        (None, Some(cluster)) => (Tone::Good, format!("capacity on {cluster}, which it has reserved")),
        (None, None) => (Tone::Plain, "capacity".into()),
    }
}

fn write(out: &mut dyn Write, entries: &[Entry], all: bool, now: Timestamp) -> io::Result<()> {
    if entries.is_empty() {
        return writeln!(out, "No placement waits for free capacity or quota.");
    }
    let (palette, count) = (Palette::for_stdout(), shown(entries.len(), all));
    let mut table = Table::new(Overflow::Wrap);
    table.push(Tone::Plain, ["#", "PLACEMENT", "PRIORITY", "NEEDS", "SINCE", "WAITS FOR"]);
    for entry in &entries[..count] {
        let ((tone, obstacle), Entry { position, placement, priority, since, .. }) = (obstacle(entry), entry);
        let (position, priority) = (position.to_string(), priority.to_string());
        table.push(tone, [position, placement.clone(), priority, needs(entry), age(*since, now), obstacle]);
    }
    table.write(out, palette)?;
    write_rest(out, entries.len() - count, palette)
}
