//! Whether the decision objects hold this result, and if not, why.

use std::collections::BTreeSet;

use api::text::{quote, some_of};
use api::time;
use engine::layout::Layout;
use engine::policy::Prioritizer;
use engine::schedule::prioritizers;
use engine::{Due, Inspection, UpdateKind};

use super::explanation::{Cluster, Published, State, Verdict};
use crate::words::safe;

const MOST_NAMED: usize = 3;

pub fn compare(inspection: &Inspection, clusters: &[Cluster]) -> Published {
    let (state, message) = match (&inspection.written, &inspection.result) {
        (written, _) if inspection.left_alone => {
            let change = change(clusters).or(written.as_ref().map(|_| "keep the same clusters".into()));
            let change = change.unwrap_or("select nothing".into());
            (State::LeftAlone, format!("It is unmanaged, as {}. Placewright would {change}.", whose(inspection)))
        }
        (None, _) => (State::Absent, "Nothing is published: no controller has decided it yet.".into()),
        (Some(_), None) => {
            let but = change(clusters).map(|change| format!(", but for an update that will {change}"));
            (State::Misconfigured, format!("The decision stands until that is mended{}.", but.unwrap_or_default()))
        }
        (Some(written), Some((_, layout))) if inspection.problem.is_some() => {
            let next = next_step(written, layout).map(|step| format!(" The next update will {step}."));
            let message = format!("It goes on by its last good spec until that is mended.{}", next.unwrap_or_default());
            (State::Misconfigured, message)
        }
        (Some(written), Some((_, layout))) => against(inspection, clusters, written, layout),
    };
    Published { state, message: safe(&message) }
}

/// For edits that are only being tried, no controller is late and nothing is held.
pub fn suppose(published: &mut Published, clusters: &[Cluster]) {
    if matches!(published.state, State::Absent | State::Unseen | State::Held | State::Due) {
        let change = change(clusters).unwrap_or("keep its clusters".into());
        *published = Published { state: State::Supposed, message: format!("With these files it would {change}.") };
    }
}

fn against(inspection: &Inspection, clusters: &[Cluster], written: &Layout, layout: &Layout) -> (State, String) {
    let has_scores = written.slices().iter().any(|slice| slice.entries.iter().any(|entry| entry.score.is_some()));
    let reasons = |layout: &Layout| -> BTreeSet<_> {
        layout
            .entries()
            .filter_map(|entry| Some((entry.cluster.clone(), entry.reason.as_ref()?.text.clone())))
            .collect()
    };
    let same_reasons = reasons(layout) == reasons(written);
    let same_members = layout.same_membership(written);
    // Scores that nothing here asks for come from the controller's flag --publish-scores.
    let same =
        layout == written || (same_members && same_reasons && has_scores && !inspection.cx.policy.publishes_scores);
    let regroup = match same_members {
        true if same_reasons => "change scores or their order",
        true => "change shares or values",
        false => "move clusters between groups",
    };
    let (end, is_held) = (change(clusters), !inspection.holds.is_empty());
    let change = if is_held { next_step(written, layout) } else { end.clone() }.unwrap_or(regroup.into());
    let (state, mut message) = match (unseen(inspection.placement), inspection.due) {
        (Some(why), _) if same && is_held => (State::Unseen, format!("Nothing would change now, though {why}.")),
        (Some(why), _) if same => (State::Unseen, format!("This is what is published, though {why}.")),
        (Some(why), _) => (State::Unseen, format!("Placewright would {change}, but {why}.")),
        (None, Some(due)) if !same => {
            let (state, why) = wait(inspection, due);
            (state, format!("The next update will {change}. {why}"))
        }
        (None, _) if is_held && end.is_some() => (State::Held, "Nothing is due now.".into()),
        (None, _) => (State::Current, "This is what is published.".into()),
    };
    if let Some(end) = end.filter(|end| is_held && *end != change) {
        message += &format!(" Once nothing holds it, it will {end}.");
    }
    if !inspection.drain_waits.is_empty() {
        let drained = some_of(inspection.drain_waits.iter().map(|&it| inspection.cx.cache.name(it)), MOST_NAMED);
        message += &format!(" It leaves {drained} when its turn in the drain comes.");
    }
    (state, message)
}

fn next_step(written: &Layout, layout: &Layout) -> Option<String> {
    let (old, new): (BTreeSet<_>, BTreeSet<_>) = (written.clusters().collect(), layout.clusters().collect());
    in_words(some_of(new.difference(&old), MOST_NAMED), some_of(old.difference(&new), MOST_NAMED))
}

fn change(clusters: &[Cluster]) -> Option<String> {
    let names = |selected: bool| {
        let moving =
            clusters.iter().filter(|one| (one.verdict == Verdict::Selected) == selected && one.published != selected);
        some_of(moving.map(|cluster| &cluster.name), MOST_NAMED)
    };
    in_words(names(true), names(false))
}

fn in_words(added: String, removed: String) -> Option<String> {
    match (added, removed) {
        (added, removed) if added.is_empty() && removed.is_empty() => None,
        (added, removed) if removed.is_empty() => Some(format!("add {added}")),
        (added, removed) if added.is_empty() => Some(format!("remove {removed}")),
        (added, removed) => Some(format!("add {added}, and remove {removed}")),
    }
}

fn whose(inspection: &Inspection) -> String {
    let metadata = &inspection.placement.metadata;
    match metadata.annotations.get(api::SCHEDULER_ANNOTATION) {
        _ if metadata.deletion_timestamp.is_some() => "it is being deleted".into(),
        Some(name) if *name != inspection.settings.scheduler_name => {
            format!("its annotation {} names {}", api::SCHEDULER_ANNOTATION, quote(name))
        }
        _ if inspection.settings.claimed_only => "it was not handed over, and --claimed-only is set".into(),
        _ => format!("it has the annotation {}", api::DISABLE_ANNOTATION),
    }
}

/// Why the status is not about the placement as it is now.
fn unseen(placement: &api::Placement) -> Option<String> {
    let mut conditions = placement.status.iter().flat_map(|status| &status.conditions);
    let generation = placement.metadata.generation;
    match conditions.find(|condition| condition.type_ == api::SATISFIED_CONDITION).map(|it| it.observed_generation) {
        Some(Some(seen)) if seen == generation => None,
        Some(Some(seen)) => Some(format!("no controller has seen generation {generation}; the status is for {seen}")),
        Some(None) => Some("its status is from another controller, such as OCM's".into()),
        None => Some("no controller has written its status".into()),
    }
}

fn wait(inspection: &Inspection, due: Due) -> (State, String) {
    let cx = &inspection.cx;
    let (field, wait) = match due.kind {
        UpdateKind::Required => {
            let why = format!("It is due now, as {}; if it doesn't come, check that a controller runs.", due.cause);
            return (State::Due, why);
        }
        UpdateKind::Score if cx.policy.score_wait > cx.policy.membership_wait => {
            ("scoreRateLimit", cx.policy.score_wait)
        }
        UpdateKind::Score | UpdateKind::Membership => ("maxUpdatesPerMinute", cx.policy.membership_wait),
    };
    let (state, mut why) = match due.time {
        Some(end) if end > cx.now => (State::Held, format!("It is delayed by {field} until {}.", time::format(end))),
        Some(_) => {
            let why = "Its wait is over; if it doesn't come, check the controller and --hub-updates-per-minute.";
            (State::Due, why.into())
        }
        // Only a placement that publishes scores records when it was last updated.
        None => (State::Held, format!("It is delayed by {field}, for up to {wait:.0?} after the last one.")),
    };
    if prioritizers::in_use(cx, Prioritizer::Balance).is_some_and(|balance| balance.listed) {
        why += " If only Balance has changed, it waits for some other change.";
    }
    if prioritizers::weight(cx, Prioritizer::Steady) < 0 {
        why += " If only Steady's negative weight calls for it, it waits for some other change.";
    }
    (state, why)
}
