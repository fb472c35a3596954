//! Puts an explanation together from one evaluation.

use engine::Inspection;
use engine::cache::{Bits, Name};
use engine::lints::{self, Audience};
use engine::schedule::{Context, filters};

use super::explanation::{Explanation, Hold, Step, Verdict, Weight};
use super::{clusters, copies, notes, published, shares};
use crate::holds::drop_settling_under_a_freeze;
use crate::words::safe;

impl Explanation {
    /// Covers the candidates, the published clusters, and `also` if there is such a cluster.
    pub fn new(inspection: &Inspection, also: Option<&str>) -> Self {
        Self::for_audience(inspection, also, Audience::Administrator)
    }

    /// It names nothing of other namespaces, and no set that the placement's can't use.
    pub fn for_tenant(inspection: &Inspection) -> Self {
        Self::for_audience(inspection, None, Audience::Tenant)
    }

    fn for_audience(inspection: &Inspection, also: Option<&str>, audience: Audience) -> Self {
        let Inspection { cx, placement, problem, result, .. } = inspection;
        let clusters = clusters::describe(inspection, also, audience);
        let mut funnel = vec![Step { name: "Candidates".into(), clusters: inspection.candidates.len() }];
        let mut prioritizers = Vec::new();
        if result.is_some() {
            funnel.extend(sieve(inspection).map(|(name, left)| Step { name: name.into(), clusters: left.len() }));
            let weights = cx.policy.prioritizers.iter();
            prioritizers.extend(weights.map(|entry| Weight { name: safe(&entry.name), weight: entry.weight }));
        }
        let selected = clusters.iter().filter(|cluster| cluster.verdict == Verdict::Selected).count();
        funnel.push(Step { name: "Selected".into(), clusters: selected });
        let mut hints = lints::find(cx, &placement.metadata, result.is_some(), audience);
        hints.extend(lints::scheduler(&placement.metadata, &inspection.settings.scheduler_name));
        hints.extend(notes::find(inspection).iter().chain(&shares::hints(inspection)).map(|note| safe(note)));
        let mut holds = inspection.holds.clone();
        drop_settling_under_a_freeze(&mut holds);
        Self {
            namespace: safe(&placement.metadata.namespace),
            name: safe(&placement.metadata.name),
            number_of_clusters: cx.policy.number,
            misconfiguration: problem.as_ref().map(|problem| safe(&problem.to_string())),
            cluster_sets: sets_in_use(cx).iter().map(|name| safe(name)).collect(),
            funnel,
            prioritizers,
            published: published::compare(inspection, &clusters),
            clusters,
            holds: holds.iter().map(Hold::from).collect(),
            replicas: shares::replicas(inspection),
            shares: shares::describe(inspection),
            copies: copies::describe(cx, audience),
            hints,
        }
    }

    /// Makes it speak of edits that are not applied.
    pub fn suppose(&mut self) {
        published::suppose(&mut self.published, &self.clusters);
    }
}

/// Each filter that applies, and the candidates that are left after it.
pub(super) fn sieve<'a>(inspection: &'a Inspection) -> impl Iterator<Item = (&'static str, Bits)> + 'a {
    let (cx, mut left) = (&inspection.cx, inspection.candidates.clone());
    filters::in_use(cx).map(move |filter| {
        filter.check_all(cx, &left).values().for_each(|rejected| left.subtract(rejected));
        (filter.name(), left.clone())
    })
}

/// By name.
fn sets_in_use<'a>(cx: &Context<'a>) -> Vec<&'a Name> {
    let (sets, listed) = (&cx.cache.sets, &cx.policy.cluster_sets);
    let is_in_use = |name: &&Name| sets.exists(name) && (listed.is_empty() || listed.contains(&***name));
    sets.bound_to(&cx.placement().namespace).filter(is_in_use).collect()
}
