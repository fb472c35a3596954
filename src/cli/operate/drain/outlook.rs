//! What a drain will do, for people.

use anyhow::Result;
use api::text::{counted, some_of};
use engine::Key;
use plan::drain::{Fate, Outlook, placements};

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
    list_staying(outlook)?;
    list_blocked(outlook)
}

pub fn conclude(outlook: &Outlook) -> Result<()> {
    say(if outlook.has_blocked() { "All that can move has moved." } else { "Drained." })?;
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
