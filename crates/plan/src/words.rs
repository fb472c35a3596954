//! The wording that several answers share.

use std::collections::BTreeSet;
use std::fmt::Display;

use api::text::{counted, printable, some_of};
use api::{Kind, time};
use engine::cache::Name;
use engine::layout::{Entry, Slice};
use engine::{Key, PlacementSummary};

use crate::forecast::{Forecast, Summaries, clusters};
use crate::world::World;

/// How many clusters or placements one line names.
pub const MOST_NAMED: usize = 10;

pub(crate) const ONCE_READY: &str = "once its replacement is ready";
pub const LEFT_ALONE: &str = "unmanaged: it is switched off, another scheduler's or being deleted";

/// What may keep the controller from moving the placement, in words that follow "is".
pub fn obstacle(after: &PlacementSummary) -> Option<String> {
    match after.report {
        None => Some(LEFT_ALONE.into()),
        Some(_) => after.problem().map(|problem| format!("misconfigured: {problem}")),
    }
}

/// A line for each hold but those of moves under way, and for what follows them. Each goes on from "is".
pub fn describe_holds(forecast: &Forecast, key: &Key) -> Vec<String> {
    let holds = forecast.after.get(key).into_iter().flat_map(|after| &after.holds);
    let mut lines: Vec<_> = holds.filter(|it| !it.is_move()).map(ToString::to_string).collect();
    if lines.is_empty() {
        return lines;
    }
    let now = clusters(&forecast.after, key);
    let steps_to = |later: &Summaries| {
        let later = clusters(later, key);
        let steps = [("gain", &later - &now), ("lose", &now - &later)].into_iter().filter(|(_, it)| !it.is_empty());
        let steps: Vec<_> = steps.map(|(verb, names)| format!("{verb} {}", some_of(names, MOST_NAMED))).collect();
        Some(steps.join(" and ")).filter(|steps| !steps.is_empty())
    };
    let (by_time, in_the_end) = (steps_to(forecast.after_waits()), steps_to(forecast.end_state()));
    lines.extend(by_time.iter().map(|steps| format!("due to {steps} when its waits end")));
    let rest = in_the_end.filter(|steps| Some(steps) != by_time.as_ref());
    lines.extend(rest.map(|steps| format!("due to {steps} once all its holds end")));
    lines
}

/// A line for each leaving cluster. Each goes on from the placement's name.
pub fn describe_leaving(after: &PlacementSummary) -> impl Iterator<Item = String> {
    let when = |time: &Option<_>| time.map_or("after an overlap".into(), |time| format!("at {}", time::format(time)));
    after.leaving.iter().map(move |(name, time)| match after.awaiting_readiness.contains(name) {
        true => format!("leaves {name} {ONCE_READY}"),
        false => format!("leaves {name} {}", when(time)),
    })
}

/// Such as `15 clusters in region eu`, by the narrowest label that they share and make up at least half of.
pub fn clusters_in_brief(world: &World, names: &BTreeSet<Name>) -> String {
    let labels_of = |name: &Name| Some(&world.get(Kind::ManagedCluster, &Key::new("", name))?.metadata().labels);
    let shared = names.first().and_then(labels_of).into_iter().flatten();
    let shared =
        shared.filter(|&(key, value)| names.iter().all(|it| labels_of(it).and_then(|it| it.get(key)) == Some(value)));
    let sized = shared.map(|(key, value)| {
        let size = world.clusters().filter(|cluster| cluster.labels.get(key) == Some(value)).count();
        (size, !key.ends_with("region"), key.rsplit('/').next().unwrap_or(key), value)
    });
    match (names.len(), sized.min().filter(|(size, ..)| *size <= 2 * names.len())) {
        (0, _) => "some clusters".into(),
        (count @ 2.., Some((_, _, key, value))) if value.starts_with(key) => format!("{count} clusters in {value}"),
        (count @ 2.., Some((_, _, key, value))) => format!("{count} clusters in {key} {value}"),
        (1..=3, _) => some_of(names, 3),
        (count, _) => counted(count, "cluster"),
    }
}

pub fn group(slice: &Slice) -> String {
    match &*slice.group_name {
        "" => slice.group_index.to_string(),
        name => format!("{} ({name})", slice.group_index),
    }
}

/// Such as `prod-eu-1 (80): 12`, with a score and a share.
pub fn with_score(entry: &Entry) -> String {
    let score = entry.score.map(|score| format!(" ({score})")).unwrap_or_default();
    let share = entry.replicas().map(|replicas| format!(": {replicas}")).unwrap_or_default();
    format!("{}{score}{share}", entry.cluster)
}

pub(crate) fn safe(text: &str) -> String {
    printable(text).into_owned()
}

/// For `serialize_with`.
pub fn as_text<S: serde::Serializer>(value: &impl Display, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(value)
}
