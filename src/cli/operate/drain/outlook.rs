//! What a drain will do, for people.

use std::collections::BTreeMap;

use anyhow::Result;
use api::text::{counted, some_of};
use engine::Key;
use engine::cache::Name;
use plan::drain::{Fate, Gap, Outlook, placements};

use crate::cli::output::{Palette, Tone, print, say};
use crate::cli::table::{Overflow, Table};

pub fn announce(outlook: &Outlook, rate: f64) -> Result<()> {
    match placements(outlook.moving()).len() {
        0 => say("Nothing will move.")?,
        count => say(format_args!("{} will move, {rate} a minute:", counted(count, "placement")))?,
    }
    list(outlook.moving().map(
        |((key, cluster), _)| match outlook.destinations.get(key).filter(|to| !to.is_empty()) {
            Some(to) => (Tone::Plain, key, format!("from {cluster} to {}", some_of(to, 2))),
            None => (Tone::Plain, key, format!("from {cluster}")),
        },
    ))?;
    list_gaps(outlook)?;
    list_staying(outlook)?;
    list_blocked(outlook)
}

fn list_gaps(outlook: &Outlook) -> Result<()> {
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    outlook.gaps.iter().for_each(|(key, gap)| by_cause.entry(gap).or_default().push(key));
    for (gap, keys) in by_cause {
        let advice = match gap {
            Gap::Unreported => "Nothing reports on them: label their Applications, or set moves.overlap.",
            Gap::Sticky => "They are sticky: set moves.overlap on those that may run twice.",
            Gap::NoOverlap => "They have moves.overlap: 0s; take it off those that may run twice.",
            Gap::Quota => "Their namespaces' quotas don't allow a second copy: raise those.",
        };
        let names = some_of(&keys, usize::MAX);
        say(format_args!("{} will lose the old copy before the new one runs: {names}", keys.len()))?;
        say(format_args!("  {advice}"))?;
    }
    Ok(())
}

pub fn list_unready(unready: &BTreeMap<&Key, Vec<&Name>>) -> Result<()> {
    match unready.len() {
        0 => return Ok(()),
        count => say(format_args!("{count} {} not ready:", if count == 1 { "is" } else { "are" }))?,
    }
    list(unready.iter().map(|(key, clusters)| (Tone::Bad, *key, format!("on {}", some_of(clusters, 3)))))
}

pub fn conclude(outlook: &Outlook, unready: &BTreeMap<&Key, Vec<&Name>>) -> Result<()> {
    say(if outlook.has_blocked() || !unready.is_empty() { "All that can move has moved." } else { "Drained." })?;
    list_unready(unready)?;
    list_staying(outlook)?;
    list_blocked(outlook)
}

fn list_staying(outlook: &Outlook) -> Result<()> {
    let staying = placements(outlook.with(|fate| *fate == Fate::Stays));
    match staying.len() {
        0 => Ok(()),
        1 => say(format_args!("1 takes every cluster, and stays: {}", some_of(staying, 1))),
        count => say(format_args!("{count} take every cluster, and stay: {}", some_of(staying, 3))),
    }
}

pub fn list_blocked(outlook: &Outlook) -> Result<()> {
    match placements(outlook.blocked()).len() {
        0 => return Ok(()),
        count => say(format_args!("{count} {} blocked:", if count == 1 { "is" } else { "are" }))?,
    }
    list(outlook.blocked().map(|((key, cluster), fate)| {
        let why = if let Fate::Blocked(why) = fate { why } else { "is sticky: rebalance it, or pass --include-sticky" };
        (Tone::Warning, key, format!("on {cluster} {why}"))
    }))
}

/// Nothing is cut: each line may be one that someone has to act on.
fn list<'a>(rows: impl Iterator<Item = (Tone, &'a Key, String)>) -> Result<()> {
    let mut table = Table::new(Overflow::Keep);
    rows.for_each(|(tone, key, words)| table.push(tone, [format!("  {key}"), words]));
    print(|out| table.write(out, Palette::for_stdout()))
}
