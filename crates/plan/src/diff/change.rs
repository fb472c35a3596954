//! What would change for one placement, line by line.

use std::collections::BTreeMap;

use api::Kind;
use api::text::some_of;
use engine::cache::Name;
use engine::layout::{Entry, Layout, Slice};
use engine::publish::Report;
use engine::{Key, Object, PlacementSummary};
use serde::Serialize;

use crate::forecast::Forecast;
use crate::holds::refusal;
use crate::words::{MOST_NAMED, ONCE_READY, describe_holds, group, with_score};
use crate::world::World;

#[derive(Default)]
pub struct Change {
    pub action: Action,
    /// The same would come about without the edit.
    pub comes_anyway: bool,
    /// It would be unsatisfied, now or once its holds end.
    pub is_short: bool,
    pub before: usize,
    pub after: usize,
    pub lines: Vec<(LineKind, String)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Create,
    #[default]
    Update,
    Delete,
    None,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineKind {
    Lost,
    Gained,
    /// Of the clusters that stay.
    Changed,
    /// A problem that ends.
    Resolved,
    Warning,
    Error,
}

type Seats<'a> = BTreeMap<&'a Name, (&'a Slice, &'a Entry)>;

impl Change {
    /// `None` if consumers would see the same decision, and the placement would be no better or worse off.
    pub(super) fn of(key: &Key, world: &World, forecast: &Forecast) -> Option<Self> {
        let (before, after) = (forecast.before.get(key)?, forecast.after.get(key)?);
        let report = after.report.as_ref()?;
        let is_first = before.objects.is_empty() && !after.objects.is_empty();
        let mut change = Self {
            action: if is_first { Action::Create } else { Action::Update },
            is_short: forecast.shortfall(key).is_some(),
            before: before.staying().count(),
            after: after.staying().count(),
            ..Self::default()
        };
        let differs = before.layout != after.layout;
        if differs {
            let (old, new) = (seats(&before.layout), seats(&after.layout));
            change.membership(&old, &new, after.layout.groups().count() > 1, forecast.preemptors.get(key));
            change.arrangement(&before.layout, &after.layout, &old, &new);
            change.reasons(&old, &new);
        }
        let overlaps = change.overlaps(before, after);
        let Object::Placement(placement) = world.get(Kind::Placement, key)? else { return None };
        let turned = change.verdict(report, |type_| Some(placement.condition(type_)?.status == "True"));
        change.lines.extend(refusal(placement).map(|hold| (LineKind::Error, hold.to_string())));
        change.lines.extend(describe_holds(forecast, key).into_iter().map(|line| (LineKind::Warning, line)));
        let shown = placement.condition(api::HELD_CONDITION).filter(|it| it.status == "True");
        let is_newly_held =
            after.holds.first().is_some_and(|hold| shown.is_none_or(|it| it.reason != hold.reason.name()));
        (differs || is_first || overlaps || turned || is_newly_held).then_some(change)
    }

    pub(super) fn deletion(before: &PlacementSummary) -> Self {
        let lines: Vec<_> = before.layout.clusters().map(|name| (LineKind::Lost, name.to_string())).collect();
        Self { action: Action::Delete, before: lines.len(), lines, ..Self::default() }
    }

    /// Every gain and loss is named, however many there are.
    fn membership(&mut self, old: &Seats, new: &Seats, has_groups: bool, preemptors: Option<&BTreeMap<Name, Key>>) {
        for name in old.keys().filter(|name| !new.contains_key(*name)) {
            let cause = preemptors.and_then(|by| by.get(*name)).map(|by| format!(", preempted by {by}"));
            self.lines.push((LineKind::Lost, format!("{name}{}", cause.unwrap_or_default())));
        }
        for (_, (slice, entry)) in new.iter().filter(|(name, _)| !old.contains_key(*name)) {
            let place = if has_groups { format!(", in group {}", group(slice)) } else { String::new() };
            self.lines.push((LineKind::Gained, format!("{}{place}", with_score(entry))));
        }
    }

    /// Returns whether a cluster would begin to leave, or stay after all.
    fn overlaps(&mut self, before: &PlacementSummary, after: &PlacementSummary) -> bool {
        let lines = self.lines.len();
        for (name, time) in after.leaving.iter().filter(|(name, _)| !before.leaving.contains_key(*name)) {
            let time = time.map(|time| format!(", at {}", api::time::format(time))).unwrap_or_default();
            let when = if after.awaiting_readiness.contains(name) {
                ONCE_READY.into()
            } else {
                format!("after an overlap{time}")
            };
            self.lines.push((LineKind::Lost, format!("{name}, {when}")));
        }
        for name in after.staying().filter(|name| before.leaving.contains_key(*name)) {
            self.lines.push((LineKind::Gained, format!("{name}, which was leaving")));
        }
        self.lines.len() > lines
    }

    /// The groups, order and scores of the clusters that stay.
    fn arrangement(&mut self, before: &Layout, after: &Layout, old: &Seats, new: &Seats) {
        let staying: Vec<_> = after.clusters().filter_map(|name| Some((old.get(name)?, new.get(name)?))).collect();
        let moves = staying.iter().filter(|((from, _), (to, _))| !same_group(from, to));
        let moves =
            moves.map(|((from, entry), (to, _))| format!("{} from {} to {}", entry.cluster, group(from), group(to)));
        self.list("groups", moves);

        let keeps_group = |name: &&Name| old.get(name).zip(new.get(name)).is_some_and(|(a, b)| same_group(a.0, b.0));
        if !before.clusters().filter(keeps_group).eq(after.clusters().filter(keeps_group)) {
            self.list("order", after.clusters());
        }

        let score = |entry: &Entry| entry.score.map_or_else(|| "none".into(), |score| score.to_string());
        let rescored = staying.iter().filter(|((_, from), (_, to))| from.score != to.score);
        self.list(
            "scores",
            rescored.map(|((_, from), (_, to))| format!("{} from {} to {}", to.cluster, score(from), score(to))),
        );
    }

    /// The shares and values of the clusters that stay. Every new share is named.
    fn reasons(&mut self, old: &Seats, new: &Seats) {
        let staying = || new.iter().filter_map(|(name, (_, to))| Some((name, old.get(name)?.1, *to)));
        let share = |entry: &Entry| entry.replicas().map_or_else(|| "none".into(), |share| share.to_string());
        for (name, from, to) in staying().filter(|(_, from, to)| from.replicas() != to.replicas()) {
            self.lines.push((LineKind::Changed, format!("{name}: {} → {}", share(from), share(to))));
        }
        let values = |entry: &Entry| {
            let values = entry.reason.as_ref().map(|reason| reason.values()).unwrap_or_default();
            serde_json::to_string(&values).unwrap_or_default()
        };
        let changed = staying().filter(|(_, from, to)| values(from) != values(to));
        self.list("values", changed.map(|(name, from, to)| format!("{name} from {} to {}", values(from), values(to))));
    }

    fn list(&mut self, title: &str, items: impl Iterator<Item = impl std::fmt::Display>) {
        let text = some_of(items, MOST_NAMED);
        if !text.is_empty() {
            self.lines.push((LineKind::Changed, format!("{title}: {text}")));
        }
    }

    /// Says what is wrong, new or not, and what no longer is. Returns whether a condition would turn.
    fn verdict(&mut self, report: &Report, holds: impl Fn(&str) -> Option<bool>) -> bool {
        let was_misconfigured = holds(api::MISCONFIGURED_CONDITION) == Some(true);
        let was_satisfied = holds(api::SATISFIED_CONDITION);
        self.lines.extend(match &report.problem {
            Some(problem) if was_misconfigured => Some((LineKind::Error, format!("still misconfigured: {problem}"))),
            Some(problem) => Some((LineKind::Error, format!("misconfigured: {problem}"))),
            None if was_misconfigured => Some((LineKind::Resolved, "no longer misconfigured".into())),
            None if was_satisfied == Some(false) && report.is_satisfied() => {
                Some((LineKind::Resolved, "now satisfied".into()))
            }
            None => None,
        });
        if report.problem.is_none() && !report.is_satisfied() {
            self.lines.push((LineKind::Warning, format!("unsatisfied: {}", report.message)));
        }
        was_misconfigured != report.problem.is_some() || was_satisfied == Some(!report.is_satisfied())
    }
}

fn seats(layout: &Layout) -> Seats<'_> {
    let slices = layout.slices().iter();
    slices.flat_map(|slice| slice.entries.iter().map(move |entry| (&entry.cluster, (slice, entry)))).collect()
}

fn same_group(a: &Slice, b: &Slice) -> bool {
    (a.group_index, &a.group_name) == (b.group_index, &b.group_name)
}
