//! The words of status messages and Events. They name nothing in another namespace.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use api::text::{counted, cut, printable};

use crate::cache::{Bits, list_names};
use crate::layout::{Failure, Layout};
use crate::policy::Role;
use crate::schedule::capacity::Limit;
use crate::schedule::shares::Portion;
use crate::schedule::{Context, Outcome, Rejection, quota};

const LONGEST_MESSAGE: usize = 1024;

pub(super) fn bounded(message: String) -> String {
    cut(printable(&message).into_owned(), LONGEST_MESSAGE)
}

/// One message for each expression that fails.
pub fn describe_failures<'a>(cx: &Context, failures: impl Iterator<Item = &'a Failure>) -> Vec<String> {
    let mut failures: Vec<_> = failures.collect();
    failures.sort_by_key(|failure| failure.expression);
    let describe = |failures: &[&Failure]| {
        let used = &cx.policy.outputs.expressions[failures[0].expression];
        let names: Vec<_> = failures.iter().map(|failure| cx.cache.name(failure.cluster)).collect();
        let kept = if matches!(used.role, Role::Value(_)) { "value" } else { "share" };
        let (list, error) = (list_names(&names, LONGEST_MESSAGE / 3), &failures[0].message);
        bounded(format!("{} fails on {list}, where the last {kept} stands: {error}", used.path))
    };
    failures.chunk_by(|a, b| a.expression == b.expression).map(describe).collect()
}

/// Such as `1 of 3 selected from 9 candidates: 6 match no predicate, 2 have the taint upgrade`.
pub(super) fn explain_shortfall(cx: &Context, candidates: &Bits, outcome: &Outcome) -> String {
    let policy = cx.policy;
    let over_quota = describe_quota(cx, outcome.selected.len() + outcome.withheld);
    // Behind a quota, it makes no difference what others hold.
    let rejected = outcome.rejected.iter().filter(|(why, _)| over_quota.is_none() || !why.is_others_doing());
    let mut rejections: Vec<_> = rejected.map(|(rejection, clusters)| (clusters.len(), rejection)).collect();
    rejections.sort_by_key(|&(count, rejection)| (Reverse(count), rejection));
    let mut reasons: Vec<_> =
        rejections.into_iter().map(|(count, why)| format!("{count} {}", describe_rejection(cx, why, count))).collect();
    let passed_over = outcome.eligible.len() - outcome.selected.len() - outcome.withheld;
    if policy.number == Some(0) {
        reasons.insert(0, "numberOfClusters is 0".into());
    } else if let Some(words) = over_quota {
        reasons.insert(0, words);
    } else if passed_over > 0 && policy.is_short(outcome.selected.len()) {
        reasons.push(format!("{passed_over} would exceed maxSkew"));
    }

    if outcome.withheld > 0 {
        reasons.insert(0, format!("allOrNothing, and it can have only {}", outcome.withheld));
    }
    let selected = cx.placement().selected().len();
    let wanted = policy.number.map(|number| format!(" of {number}")).unwrap_or_default();
    let mut message = format!("{selected}{wanted} selected from {}", counted(candidates.len(), "candidate"));
    if !reasons.is_empty() {
        message += &format!(": {}", reasons.join(", "));
    }
    if !outcome.nominations.is_empty() {
        message +=
            &format!("; waiting for preempted placements to leave {}", counted(outcome.nominations.len(), "cluster"));
    }
    if let Some(reservation) = cx.cache.reservation.as_ref().filter(|reservation| reservation.placement == cx.id) {
        message += &format!("; it has reserved {}", cx.cache.name(reservation.cluster));
    }
    for used in &policy.expressions {
        let errors = &cx.cache.expressions[used.id].errors;
        let first = candidates.iter().min_by_key(|&cluster| cx.cache.name_ranks()[cluster]);
        let everywhere = |_: &_| candidates.iter().all(|cluster| errors.get(cluster).is_some());
        if let Some(error) = first.and_then(|cluster| errors.get(cluster)).filter(everywhere) {
            message += &format!("; {} fails on every candidate: {}", used.path, error.message);
        }
    }
    message
}

/// What keeps the selected clusters from taking more replicas, such as `no more cpu is free on a, b`.
pub(super) fn describe_caps(cx: &Context, portions: &[Portion]) -> String {
    let (most, resource) = quota::most_replicas(cx, portions.len());
    let quota = resource.filter(|_| most <= cx.placement().replicas);
    if let Some((resource, limit)) = quota.and_then(|it| Some((it, cx.policy.quota.as_ref()?.get(it)?))) {
        let each = cx.each.map(|each| each.amount(resource)).unwrap_or_default();
        return format!("the namespace's quota of {limit} {resource} doesn't allow {each} more");
    }
    let mut by_limit: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for portion in portions.iter().filter(|portion| portion.replicas >= portion.offer.cap) {
        let words = match &portion.offer.limit {
            Some(Limit::Max) => "replicas.max allows no more on".into(),
            Some(Limit::Room(resource)) => format!("no more {resource} is free on"),
            Some(Limit::Unfit) | None => "only a hold keeps".into(),
        };
        by_limit.entry(words).or_default().push(cx.cache.name(portion.cluster));
    }
    let parts = by_limit.iter().map(|(words, names)| format!("{words} {}", list_names(names, LONGEST_MESSAGE / 4)));
    parts.reduce(|all, part| format!("{all}; {part}")).unwrap_or_else(|| "the others come with its next update".into())
}

/// The first clusters by name, such as `a,b,c,+4`.
pub(super) fn describe_place(layout: &Layout) -> String {
    const SHOWN: usize = 3;
    let mut names: Vec<&str> = layout.clusters().map(|name| &**name).collect();
    names.sort_unstable();
    let rest = format!("+{}", names.len().saturating_sub(SHOWN));
    names.iter().take(SHOWN).copied().chain((names.len() > SHOWN).then_some(&*rest)).collect::<Vec<_>>().join(",")
}

/// What is in use is left out, or each grant in a namespace would rewrite the status of all that wait there.
pub fn describe_quota(cx: &Context, selected: usize) -> Option<String> {
    let resource = quota::exhausted(cx, selected)?;
    let (quota, request) = (cx.policy.quota.as_ref()?.get(resource)?, cx.requests?.amount(resource));
    Some(format!("the namespace's quota of {quota} {resource} doesn't allow {request} more"))
}

/// What so many clusters do or lack, such as `have the taint maintenance`.
pub fn describe_rejection(cx: &Context, rejection: &Rejection, count: usize) -> String {
    let policy = cx.policy;
    let request = |resource| cx.requests.map(|it| it.amount(resource)).unwrap_or_default();
    let verb = |one: &'static str, many: &'static str| if count == 1 { one } else { many };
    let (has, lacks, is) = (verb("has", "have"), verb("lacks", "lack"), verb("is", "are"));
    let words = match rejection {
        Rejection::NoPredicate => format!("{} no predicate", verb("matches", "match")),
        Rejection::Taint { key } => format!("{has} the taint {key}"),
        Rejection::NoScore { prioritizer } => {
            format!("{has} no current score {}", policy.prioritizers[*prioritizer].name)
        }
        Rejection::NoTopologyKey { constraint } => format!("{lacks} the {}", policy.spread[*constraint].property),
        Rejection::Affinity { term } => {
            let term = &policy.affinity[*term];
            let by = term.domain.as_ref().map(|property| format!(" by the {property}")).unwrap_or_default();
            format!("{is} not {} {}{by}", if term.together { "with" } else { "away from" }, term.placement)
        }
        Rejection::GivenUp => format!("{} given up", verb("was", "were")),
        Rejection::NotTried => format!("{is} not tried, as three were given up"),
        Rejection::KeyTaken { key } => format!("{has} the key {key} taken"),
        Rejection::Lacks { resource } => {
            format!("{lacks} free {resource} (others leave less than {})", request(resource))
        }
        Rejection::TooSmall { resource } => format!("{is} too small for {} {resource}", request(resource)),
        Rejection::Reserved { resource } => format!("{has} {resource} reserved for a placement ahead in the queue"),
    };
    printable(&words).into_owned()
}
