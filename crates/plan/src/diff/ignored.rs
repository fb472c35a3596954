//! What a placement asks for that OCM's controller accepts and does nothing about.

use api::Placement;
use engine::schedule::Context;
use engine::schedule::filters::taints;
use engine::{Engine, Key};

use crate::forecast::matching_candidates;
use crate::world::World;

/// OCM's controller writes conditions without a generation, and Placewright replaces them when it takes over.
pub fn ocm_runs(world: &World) -> bool {
    let is_switched_off = |it: &Placement| {
        it.metadata.annotations.get(api::DISABLE_ANNOTATION).is_some_and(|it| it.eq_ignore_ascii_case("true"))
    };
    let conditions = world.placements().filter(|it| !is_switched_off(it));
    conditions.filter_map(|it| it.condition(api::SATISFIED_CONDITION)).any(|it| it.observed_generation.is_none())
}

/// These would start to work after a takeover, and stop after a return.
pub fn by_ocm(placement: &Placement, engine: &Engine) -> Vec<&'static str> {
    let Placement { metadata, spec, .. } = placement;
    let annotation = |name| (name, metadata.annotations.contains_key(name));
    // Without a number, every eligible cluster is selected whatever its rank.
    let shuns =
        spec.number_of_clusters.is_some() && engine.latest_context(&Key::of(metadata)).is_some_and(shuns_a_cluster);
    let uses = [
        ("spreadPolicy", !spec.spread_policy.spread_constraints.is_empty()),
        ("sortBy: Score", spec.sort_by.as_deref() == Some("Score")),
        ("scoreRateLimit", spec.score_rate_limit.as_ref().is_some_and(|limit| limit != "1m")),
        ("a PreferNoSelect taint", shuns),
        ("maxUpdatesPerMinute", spec.max_updates_per_minute.is_some()),
        ("publishScores", spec.publish_scores == Some(true)),
        ("stableGroups", spec.stable_groups == Some(true)),
        ("requireScores", spec.require_scores == Some(true)),
        ("preferences", !spec.preferences.is_empty()),
        ("scoreExpressions", !spec.score_expressions.is_empty()),
        ("sticky", spec.sticky == Some(true)),
        ("resourceRequests", !spec.resource_requests.is_empty()),
        ("exclusiveKeys", !spec.exclusive_keys.is_empty()),
        ("priority", spec.priority.is_some_and(|priority| priority != 0)),
        ("preemptionPolicy", spec.preemption_policy.as_ref().is_some_and(|policy| policy != "Never")),
        ("allOrNothing", spec.all_or_nothing == Some(true)),
        ("affinity", !spec.affinity.with.is_empty() || !spec.affinity.away_from.is_empty()),
        ("moves", spec.moves != api::Moves::default()),
        ("replicas", spec.replicas.is_some()),
        ("values", !spec.values.is_empty()),
        annotation(api::SPEC_ANNOTATION),
        annotation(api::REBALANCE_ANNOTATION),
    ];
    uses.into_iter().filter_map(|(name, used)| used.then_some(name)).collect()
}

/// Whether a `PreferNoSelect` taint ranks last any candidate that matches the placement's predicates.
fn shuns_a_cluster(cx: Context) -> bool {
    matching_candidates(&cx).and(&cx.cache.tainted).iter().any(|cluster| taints::is_shunned(&cx, cluster))
}
