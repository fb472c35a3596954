//! The wording that several answers share.

use std::fmt::Display;

use api::text::{printable, some_of};
use api::time;
use engine::layout::{Entry, Slice};
use engine::{Key, PlacementSummary};

use crate::forecast::{Forecast, Summaries, clusters};

/// How many clusters or placements one line names.
pub const MOST_NAMED: usize = 10;

pub(crate) const ONCE_READY: &str = "once its replacement is ready";
pub const LEFT_ALONE: &str = "left alone: it is switched off, another scheduler's or being deleted";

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
