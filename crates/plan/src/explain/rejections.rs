//! A rejection in words: what the placement needs, and what the cluster has instead.

use api::text::{cut, quote, some_of};
use api::{Amount, time};
use engine::cache::{ClusterId, ExpressionId, PlacementId, PlacementInfo, Requests, ScoreName, Taint, Tenure, Verdict};
use engine::lints::Audience;
use engine::policy::{AffinityTerm, Match, Prioritizer};
use engine::schedule::filters::{self, room, taints};
use engine::schedule::{Context, Rejection};
use engine::select::{Property, Requirement, Test};
use engine::subject;

use super::explanation::Reason;
use crate::words::safe;

/// Of predicates, their parts, values and holders, in one reason.
const MOST_LISTED: usize = 4;
const EXPRESSION_BYTES: usize = 160;

/// One reason for each filter that rejects the cluster. The first is the one that the status counts.
pub fn all(cx: &Context, id: ClusterId, audience: Audience) -> Vec<Reason> {
    let reasons = filters::in_use(cx).filter_map(|filter| {
        let (message, found) = describe(cx, id, &filter.check(cx, id)?, audience)?;
        Some(Reason::new(filter.name(), message, found))
    });
    reasons.collect()
}

fn describe(cx: &Context, id: ClusterId, rejection: &Rejection, audience: Audience) -> Option<(String, String)> {
    Some(match rejection {
        Rejection::NoPredicate => predicates(cx, id),
        Rejection::Taint { .. } => {
            let taint = taints::blocking(cx, id)?;
            let found = match (taints::tolerated_until(cx, taint), taint.added) {
                (None, _) => String::new(),
                (Some(_), None) => "it has no timeAdded, so tolerationSeconds has run out".into(),
                (Some(end), _) => format!("its toleration ran out at {}", time::format(end)),
            };
            (format!("has the taint {}", show_taint(taint)), found)
        }
        Rejection::NoScore { prioritizer } => {
            let Prioritizer::AddOn(column) = cx.policy.prioritizers[*prioritizer].prioritizer else { return None };
            let name = cx.cache.columns.key(column)?;
            (format!("needs the score {}/{}", name.resource, name.score), missing_score(cx, id, name))
        }
        Rejection::NoTopologyKey { constraint } => {
            (format!("lacks the {} to spread by", cx.policy.spread[*constraint].property), String::new())
        }
        Rejection::Affinity { term } => affinity(cx, id, &cx.policy.affinity[*term]),
        Rejection::GivenUp => {
            ("was given up, as the workload didn't run there".into(), "an edit, a rebalance or a day ends that".into())
        }
        Rejection::NotTried => ("is not tried, as three clusters were given up".into(), String::new()),
        Rejection::KeyTaken { key } => {
            let holders = holders(cx, id, audience, |requests| requests.keys.contains(key).then(String::new));
            (format!("needs the key {key}"), format!("allocated to {holders}"))
        }
        Rejection::Reserved { resource } => {
            let holder = &cx.cache.placements[cx.cache.reservation.as_ref()?.placement];
            let who = full_name(cx, holder, audience);
            (
                format!("needs {} {resource}", cx.requests?.amount(resource)),
                format!("reserved for {who}, which has waited"),
            )
        }
        Rejection::Lacks { resource } | Rejection::TooSmall { resource } => {
            (format!("needs {} {resource}", cx.requests?.amount(resource)), scarcity(cx, id, resource, audience))
        }
    })
}

pub fn no_candidate(cx: &Context, name: &str, audience: Audience) -> Reason {
    let reason = |message: &str, found: &str| Reason::new("ClusterSet", message, found);
    if audience == Audience::Tenant {
        return reason("is gone, or in none of the sets in use", "");
    }
    let Some(id) = cx.cache.id(name).filter(|&id| cx.cache.present.contains(id)) else {
        return reason("doesn't exist", "");
    };
    if !cx.cache.live.contains(id) {
        return reason("is being deleted", "");
    }
    let namespace = &cx.placement().namespace;
    let mut sets: Vec<_> = cx.cache.sets.holding(id).collect();
    sets.sort_unstable();
    let (bound, unbound): (Vec<_>, Vec<_>) = sets.into_iter().partition(|set| cx.cache.sets.is_bound(namespace, set));
    if !bound.is_empty() {
        reason("is in no set that spec.clusterSets lists", &format!("it is in {}", some_of(bound, MOST_LISTED)))
    } else if !unbound.is_empty() {
        let found = format!("it is in {}", some_of(unbound, MOST_LISTED));
        reason(&format!("is in no set that is bound to the namespace {namespace}"), &found)
    } else {
        reason("is in no ManagedClusterSet", "")
    }
}

pub fn full_name(cx: &Context, other: &PlacementInfo, audience: Audience) -> String {
    match audience.sees(cx, other) {
        true => safe(&format!("{}/{}", other.namespace, other.name)),
        false => "a placement in another namespace".into(),
    }
}

/// As kubectl writes one.
pub fn show_taint(taint: &Taint) -> String {
    let value = if taint.value.is_empty() { String::new() } else { format!("={}", word(&taint.value)) };
    format!("{}{value}:{}", taint.key, taint.effect.name())
}

fn predicates(cx: &Context, id: ClusterId) -> (String, String) {
    let (mut alternatives, mut found) = (Vec::new(), Vec::new());
    for predicate in cx.policy.predicates.iter().take(MOST_LISTED) {
        let (needs, has): (Vec<_>, Vec<_>) = failures(cx, id, predicate).take(MOST_LISTED).unzip();
        alternatives.push(needs.join(" and "));
        for item in has {
            if !found.contains(&item) {
                found.push(item);
            }
        }
    }
    let unlisted = cx.policy.predicates.len() - alternatives.len();
    alternatives.extend((unlisted > 0).then(|| format!("one of {unlisted} more predicates")));
    (format!("needs {}", alternatives.join(", or ")), found.join(", "))
}

/// The parts of the predicate that the cluster fails, each with what it has.
fn failures<'a>(cx: &'a Context, id: ClusterId, predicate: &'a Match) -> impl Iterator<Item = (String, String)> + 'a {
    let requirements = cx.cache.selectors.key(predicate.selector).into_iter().flat_map(|all| &all.requirements);
    let unmet = requirements
        .filter(move |requirement| cx.cache.cluster(id).is_some_and(|found| !requirement.matches(&found.properties)))
        .map(move |requirement| (show_requirement(requirement), show_value(cx, id, &requirement.property)));
    let untrue = predicate.expressions.iter().filter(move |&&used| !cx.cache.expressions[used].matches.contains(id));
    unmet.chain(untrue.map(move |&used| expression(cx, id, used)))
}

fn show_requirement(Requirement { property, test }: &Requirement) -> String {
    let list = |values: &[String]| some_of(values.iter().map(|value| word(value)), MOST_LISTED);
    match test {
        Test::In(values) if values.len() == 1 => format!("{property}={}", list(values)),
        Test::NotIn(values) if values.len() == 1 => format!("{property}!={}", list(values)),
        Test::In(values) => format!("{property} in ({})", list(values)),
        Test::NotIn(values) => format!("{property} notin ({})", list(values)),
        Test::Exists => property.to_string(),
        Test::DoesNotExist => format!("no {property}"),
    }
}

fn show_value(cx: &Context, id: ClusterId, property: &Property) -> String {
    match cx.cache.value(id, property) {
        Some(value) => format!("has {}={}", property.key, word(value)),
        None => format!("has no {property}"),
    }
}

/// In quotes only if it could be misread without.
fn word(value: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:+".contains(c);
    if (1..=63).contains(&value.len()) && value.chars().all(is_plain) { value.into() } else { quote(value) }
}

fn expression(cx: &Context, id: ClusterId, used: ExpressionId) -> (String, String) {
    let (expression, info) = (&cx.cache.expressions[used], cx.cache.info(id));
    let text = cx.cache.expressions.key(used).map_or("", String::as_str);
    let text = cut(text.split_whitespace().collect::<Vec<_>>().join(" "), EXPRESSION_BYTES);
    let inputs = expression.runnable().map(|program| program.inputs(&subject(&info.json, &info.scores)));
    let inputs = some_of(inputs.iter().flatten().map(|(path, value)| format!("{path} is {value}")), MOST_LISTED);
    let found = match expression.verdict(id) {
        Verdict::Error(error) => format!("fails with: {}", error.message),
        Verdict::Score(_) => "gives a number, not true".into(),
        Verdict::True | Verdict::False | Verdict::Other => inputs,
    };
    (format!("`{text}`"), found)
}

fn missing_score(cx: &Context, id: ClusterId, name: &ScoreName) -> String {
    let Some(set) = cx.cache.info(id).scores.iter().find(|set| set.resource == name.resource) else {
        return "has no such AddOnPlacementScore".into();
    };
    match set.valid_until.filter(|_| set.has_expired(cx.now)) {
        Some(end) => format!("it expired at {}", time::format(end)),
        None if set.values.is_empty() => "its AddOnPlacementScore is empty".into(),
        None => format!("has only {}", some_of(set.values.iter().map(|(score, _)| word(score)), MOST_LISTED)),
    }
}

fn affinity(cx: &Context, id: ClusterId, term: &AffinityTerm) -> (String, String) {
    let (other, relation) = (&term.placement, if term.together { "with" } else { "away from" });
    let is = if term.together { "is not" } else { "is" };
    let Some(property) = &term.domain else {
        return (format!("must be {relation} {other}"), format!("{other} {is} on it"));
    };
    let found = match cx.cache.value(id, property) {
        Some(value) => format!("{other} {is} in {}", word(value)),
        None => format!("has no {property}"),
    };
    (format!("must be {relation} {other} by {property}"), found)
}

fn scarcity(cx: &Context, id: ClusterId, resource: &str, audience: Audience) -> String {
    let Some(allocatable) = cx.cache.cluster(id).and_then(|cluster| cluster.allocatable.get(resource)) else {
        return "has none".into();
    };
    let free = room::free(cx, id, resource).max(Amount::ZERO);
    match holders(cx, id, audience, |requests| requests.resources().get(resource).map(|amount| format!(" ({amount})")))
    {
        holders if holders.is_empty() || cx.requests.is_some_and(|it| *allocatable < it.amount(resource)) => {
            format!("has only {allocatable}")
        }
        holders => format!("{free} of {allocatable} free, the rest allocated to {holders}"),
    }
}

/// The other placements on the cluster for which `share` has something to say.
fn holders(cx: &Context, id: ClusterId, audience: Audience, share: impl Fn(&Requests) -> Option<String>) -> String {
    let name = |holder: PlacementId| match &cx.cache.placements[holder] {
        other if other.namespace == cx.placement().namespace => other.name.to_string(),
        other => format!("{}/{}", other.namespace, other.name),
    };
    let others = cx.cache.info(id).room.allocations().filter(|&(holder, _)| holder != cx.id);
    let others = others.filter(|(_, allocation)| share(&allocation.requests).is_some());
    let (seen, hidden): (Vec<_>, Vec<_>) = others.partition(|&(it, _)| audience.sees(cx, &cx.cache.placements[it]));
    let described = seen.into_iter().filter_map(|(holder, allocation)| {
        let state = match allocation.tenure {
            Tenure::Published => "",
            Tenure::Growing => " (growing)",
            Tenure::Reserved => " (arriving)",
            Tenure::Releasing => " (leaving)",
        };
        Some(format!("{}{}{state}", name(holder), share(&allocation.requests)?))
    });
    let mut described: Vec<_> = described.collect();
    described.sort_unstable();
    described.extend((!hidden.is_empty()).then(|| "another namespace".into()));
    some_of(described, MOST_LISTED)
}
