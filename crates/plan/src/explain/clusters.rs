//! The verdict on each cluster.

use api::time;
use engine::Inspection;
use engine::cache::{ClusterId, Effect};
use engine::layout::Layout;
use engine::lints::Audience;
use engine::schedule::account::{self, RankedCluster, Rule};
use engine::schedule::filters::taints;
use engine::schedule::{Context, Outcome};
use foldhash::{HashMap, HashSet};

use super::explanation::{Cluster, Group, Rank, Reason, Verdict};
use super::rejections;
use crate::words::safe;

pub fn describe(inspection: &Inspection, also: Option<&str>, audience: Audience) -> Vec<Cluster> {
    let Inspection { cx, candidates, .. } = inspection;
    let written: HashSet<&str> = inspection.written.iter().flat_map(Layout::clusters).map(|name| &**name).collect();
    let mut clusters: Vec<_> = match &inspection.result {
        Some((outcome, layout)) => evaluated(cx, outcome, layout, audience),
        None => candidates.iter().map(|id| unevaluated(cx, id)).collect(),
    };
    let exists = |name: &&str| cx.cache.id(name).is_some_and(|id| cx.cache.present.contains(id));
    let asked = also.filter(exists).filter(|name| !written.contains(name));
    for name in written.iter().copied().chain(asked) {
        if cx.cache.id(name).is_none_or(|id| !candidates.contains(id)) {
            clusters.push(Cluster::new(
                name,
                Verdict::NotCandidate,
                vec![rejections::no_candidate(cx, name, audience)],
            ));
        }
    }
    let written: HashSet<String> = written.into_iter().map(safe).collect();
    clusters.iter_mut().for_each(|cluster| cluster.published = written.contains(&cluster.name));
    // The ranked ones are in order already.
    clusters.sort_by_cached_key(|cluster| (cluster.verdict, cluster.rank.is_none().then(|| cluster.name.clone())));
    clusters
}

impl Cluster {
    fn new(name: &str, verdict: Verdict, reasons: Vec<Reason>) -> Self {
        Self { name: safe(name), verdict, published: false, reasons, rank: None, group: None, victims: Vec::new() }
    }
}

fn unevaluated(cx: &Context, id: ClusterId) -> Cluster {
    let (verdict, message) = match cx.is_published(id) {
        true => (Verdict::Selected, "stays while the placement is misconfigured"),
        false => (Verdict::NotEvaluated, "is a candidate, but a misconfigured placement takes no new cluster"),
    };
    Cluster::new(cx.cache.name(id), verdict, vec![Reason::new("Misconfigured", message, "")])
}

fn evaluated(cx: &Context, outcome: &Outcome, layout: &Layout, audience: Audience) -> Vec<Cluster> {
    let mut groups = HashMap::default();
    for slice in layout.slices() {
        let group = Group { index: slice.group_index, name: safe(&slice.group_name) };
        groups.extend(slice.entries.iter().map(|entry| (&entry.cluster, group.clone())));
    }
    let mut clusters: Vec<_> = Vec::new();
    let nominations: HashMap<_, _> = outcome.nominations.iter().map(|it| (it.cluster, it)).collect();
    let mut add = |id: ClusterId, mut cluster: Cluster| {
        if let Some(nomination) = nominations.get(&id) {
            let name = |(victim, _)| rejections::full_name(cx, &cx.cache.placements[victim], audience);
            (cluster.verdict, cluster.rank) = (Verdict::Preempting, None);
            cluster.victims = nomination.evictions().map(name).collect();
            cluster.victims.dedup();
        }
        clusters.push(cluster);
    };
    for one in account::ranked_clusters(cx, &outcome.eligible) {
        add(one.cluster, Cluster { group: groups.remove(cx.cache.name(one.cluster)), ..ranked(cx, one) });
    }
    for id in outcome.rejected.values().flat_map(|clusters| clusters.iter()) {
        add(id, Cluster::new(cx.cache.name(id), Verdict::Rejected, rejections::all(cx, id, audience)));
    }
    clusters
}

fn ranked(cx: &Context, ranked: RankedCluster) -> Cluster {
    let RankedCluster { cluster: id, selected, scores, total, rule, .. } = ranked;
    let reasons =
        [rule.and_then(|rule| by_rule(cx, id, rule, selected)), unwellness(cx, id), shunning(cx, id), reprieve(cx, id)];
    let verdict = if selected { Verdict::Selected } else { Verdict::PassedOver };
    let rank = Rank {
        scores,
        total,
        tier: (!cx.policy.preferences.is_empty()).then(|| cx.tier(id) + 1),
        domain: cx.policy.spread.iter().map(|constraint| cx.cache.value(id, &constraint.property).map(safe)).collect(),
    };
    Cluster { rank: Some(rank), ..Cluster::new(cx.cache.name(id), verdict, reasons.into_iter().flatten().collect()) }
}

fn by_rule(cx: &Context, id: ClusterId, rule: Rule, selected: bool) -> Option<Reason> {
    let (code, won, lost) = match rule {
        Rule::Count if cx.number != Some(0) => ("Quota", "", "is beyond the quota"),
        Rule::Count => ("Count", "", "numberOfClusters is 0"),
        Rule::Capacity => ("Capacity", "", "can take too few replicas"),
        Rule::Overflow => ("Overflow", "takes replicas that the others can't hold", ""),
        Rule::AllOrNothing => ("AllOrNothing", "", "with allOrNothing, it waits for all its clusters"),
        Rule::Value => ("Value", "", "a value fails on it"),
        Rule::Skew => ("Skew", "", "would exceed maxSkew"),
        Rule::Kept => ("Balance", "stays: the default Balance never moves", "ahead only by the default Balance"),
        Rule::Drain if cx.pins.drained.is_empty() || !(selected || cx.pins.drained.contains(id)) => {
            ("GivenUp", "comes before a cluster on which the workload failed", "the workload didn't run there")
        }
        Rule::Drain => ("Drain", "comes before a drained cluster", "is being drained"),
        Rule::Standby => ("Overlap", "was leaving, and replaces a lost cluster", "a leaving cluster comes first"),
        Rule::Sticky => ("Sticky", "stays: sticky", "published clusters come first"),
        Rule::Unwell | Rule::PreferNoSelect => return None,
        Rule::MinClusters => ("MinClusters", "in a tier with enough clusters", "its tier is below minClusters"),
        Rule::Tier if cx.policy.number.is_none() => ("Tier", "in the one tier taken", "only one tier is taken"),
        Rule::Tier => ("Tier", "in an earlier tier", "in a later tier"),
        Rule::Total => ("Total", "", "has a lower total"),
        Rule::Name => ("Name", "", "ties, and loses by name"),
    };
    Some(Reason::new(code, if selected { won } else { lost }, ""))
}

/// It counts whether or not it is the rule that decides.
fn shunning(cx: &Context, id: ClusterId) -> Option<Reason> {
    let taint = taints::untolerated(cx, id).find(|taint| taint.effect == Effect::PreferNoSelect)?;
    let message = format!("ranked last by its taint {}", rejections::show_taint(taint));
    cx.incumbents().binary_search(&id).is_err().then(|| Reason::new("PreferNoSelect", message, ""))
}

/// It too counts whether or not it decides.
fn unwellness(cx: &Context, id: ClusterId) -> Option<Reason> {
    let cluster =
        cx.cache.cluster(id).filter(|_| cx.avoids_unwell(id) && cx.incumbents().binary_search(&id).is_err())?;
    let why = match cluster.health_taint().filter(|_| !cluster.pending) {
        Some(taint) if &*taint.key == api::UNREACHABLE_TAINT => "it is unreachable",
        Some(_) => "it is unavailable",
        None if !cluster.pending => "it is recovering",
        None if cluster.accepted => "it has yet to join",
        None => "hubAcceptsClient is not true",
    };
    Some(Reason::new("Unwell", format!("ranked last: {why}"), ""))
}

/// Why a cluster is eligible for now, with a taint that would reject it.
fn reprieve(cx: &Context, id: ClusterId) -> Option<Reason> {
    let tolerated = cx.cache.taints(id).iter().filter(|taint| taint.effect == Effect::NoSelect);
    let (end, taint) =
        tolerated.filter_map(|taint| Some((taints::tolerated_until(cx, taint)?, taint))).min_by_key(|&(end, _)| end)?;
    let message = format!("its taint {} is tolerated until {}", taint.key, time::format(end));
    (end < jiff::Timestamp::MAX).then(|| Reason::new("TaintToleration", message, ""))
}
