//! Turns a Placement into a policy, and finds every misconfiguration that lies within it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use api::text::quote;
use api::{Amount, FieldError, IntOrString};
use jiff::Timestamp;

use super::{
    AffinityTerm, Constraint, ExpressionUse, GroupSize, Limits, Match, Moves, NamedGroup, Outputs, Policy, Tier,
    Toleration,
};
use crate::cache::{Cache, ColumnId, ExpressionId, Name, PlacementId, Requests, ScoreName, SelectorId};
use crate::select::{Property, Selector, Source};

const LONGEST_NAME: usize = 63;
/// Bounds the work and the memory that one placement can ask for.
const MOST_RULES: usize = 4096;
/// As compact JSON. The first decision object carries the applied spec in an annotation.
const LONGEST_SPEC: usize = 128 * 1024;
const MINUTE: Duration = Duration::from_secs(60);

/// What the flags set for placements that don't say.
#[derive(Clone, Copy, Debug)]
pub struct Defaults<'a> {
    pub max_updates_per_minute: NonZeroU32,
    pub publish_scores: bool,
    pub moves: Moves,
    pub healthy_first: bool,
    pub stable_groups: bool,
    pub spec_annotation: bool,
    pub grant_requests: bool,
    pub limits: &'a Limits,
    pub only_replacements: bool,
    pub scheduler_name: &'a str,
    /// False under CRDs that would drop `score`.
    pub hub_keeps_scores: bool,
}

impl Policy {
    /// The placement's present spec, unless it is misconfigured in a way that keeps it from ever being applied.
    pub fn read<'a>(wire: &'a api::Placement, defaults: Defaults) -> Result<Cow<'a, api::PlacementSpec>, FieldError> {
        check_scheduler(wire, defaults)?;
        check_annotation(wire, defaults)?;
        let spec = api::effective_spec(wire)?;
        check_name(&wire.metadata.name)?;
        check_size(&spec)?;
        Ok(spec)
    }

    /// The policy has a share in the cache's indexes until it is [released](Self::release).
    pub fn compile(
        spec: &api::PlacementSpec,
        defaults: Defaults,
        cache: &mut Cache,
        id: PlacementId,
        now: Timestamp,
    ) -> Self {
        let policy = Self { hub_keeps_scores: defaults.hub_keeps_scores, ..Self::default() };
        let mut compiler = Compiler { policy, cache, id, now };
        let compiled = compiler.compile(spec, defaults);
        let policy = compiler.policy;
        match compiled {
            Ok(()) => policy,
            Err(problem) => {
                policy.release(cache, id);
                Self::misconfigured(problem, spec, defaults)
            }
        }
    }

    pub fn misconfigured(problem: FieldError, spec: &api::PlacementSpec, defaults: Defaults) -> Self {
        Self {
            problem: Some(problem),
            cluster_sets: spec.cluster_sets.iter().cloned().collect(),
            // Without these, a mistake here would expose the placements that this one names to preemption.
            affinity: affinity_terms(&spec.affinity),
            priority: defaults.limits.cap(spec.priority.unwrap_or(0)),
            // It only ever loses clusters, and that must move no other.
            stable_groups: true,
            membership_wait: MINUTE / defaults.max_updates_per_minute.get(),
            ..Self::default()
        }
    }

    /// Whether decisions can carry this placement's name in their label.
    pub fn can_label(name: &str) -> bool {
        name.len() <= LONGEST_NAME
    }
}

/// OCM's controller would take such a placement, and the scheduler that it names would not.
fn check_scheduler(wire: &api::Placement, defaults: Defaults) -> Result<(), FieldError> {
    let Some(other) =
        wire.metadata.annotations.get(api::SCHEDULER_ANNOTATION).filter(|it| *it != defaults.scheduler_name)
    else {
        return Ok(());
    };
    let problem = format!(
        "names the scheduler {}, and this one is {}; to hand the placement over, also set {} to \"true\"",
        quote(other),
        quote(defaults.scheduler_name),
        api::DISABLE_ANNOTATION
    );
    Err(FieldError::new(format!("metadata.annotations[{}]", quote(api::SCHEDULER_ANNOTATION)), problem))
}

/// None if the spec asks for no resource and no key.
pub fn requests_of(spec: &api::PlacementSpec) -> Result<Option<Requests>, FieldError> {
    let keys = spec.exclusive_keys.iter().map(|key| key.as_str().into()).collect();
    Ok(Requests::new(amounts(&spec.resource_requests, "spec.resourceRequests")?, keys))
}

/// What each replica asks for, if anything.
pub fn replica_requests_of(spec: &api::PlacementSpec) -> Result<Option<Requests>, FieldError> {
    let Some(replicas) = &spec.replicas else { return Ok(None) };
    Ok(Requests::new(amounts(&replicas.requests, "spec.replicas.requests")?, Default::default()))
}

fn amounts(wire: &BTreeMap<String, api::Quantity>, path: &str) -> Result<Vec<(Name, Amount)>, FieldError> {
    let mut amounts = Vec::new();
    for (resource, quantity) in wire {
        let fault = |problem: String| FieldError::new(format!("{path}[{}]", quote(resource)), problem);
        let amount = quantity.amount().map_err(|error| fault(error.to_string()))?;
        if amount < Amount::ZERO {
            return Err(fault("must not be negative".into()));
        }
        amounts.push((Name::from(resource.as_str()), amount));
    }
    Ok(amounts)
}

fn check_annotation(wire: &api::Placement, defaults: Defaults) -> Result<(), FieldError> {
    if defaults.spec_annotation || !wire.metadata.annotations.contains_key(api::SPEC_ANNOTATION) {
        return Ok(());
    }
    let path = format!("metadata.annotations[{}]", quote(api::SPEC_ANNOTATION));
    Err(FieldError::new(path, "is turned off on this hub; put its fields in spec"))
}

/// Each scheduler sees the others' grants only through its watch, so two could give away the same room at once.
fn check_granting(policy: &Policy, defaults: Defaults) -> Result<(), FieldError> {
    if defaults.grant_requests || !policy.needs_room() {
        return Ok(());
    }
    let path = match &policy.requests {
        None => "spec.replicas.requests",
        Some(requests) if requests.keys.is_empty() => "spec.resourceRequests",
        Some(_) => "spec.exclusiveKeys",
    };
    let problem = "can't be granted by this scheduler, which runs with --grant-requests=false; \
                   name the hub's other one in the annotation placewright/scheduler";
    Err(FieldError::new(path, problem))
}

fn check_name(name: &str) -> Result<(), FieldError> {
    if Policy::can_label(name) {
        return Ok(());
    }
    let problem =
        format!("has {} characters; the limit is {LONGEST_NAME}, as decisions carry it in a label", name.len());
    Err(FieldError::new("metadata.name", problem))
}

pub(super) struct Compiler<'a> {
    pub policy: Policy,
    cache: &'a mut Cache,
    id: PlacementId,
    now: Timestamp,
}

impl Compiler<'_> {
    fn compile(&mut self, spec: &api::PlacementSpec, defaults: Defaults) -> Result<(), FieldError> {
        self.policy.cluster_sets = spec.cluster_sets.iter().cloned().collect();
        let negative = |_| FieldError::new("spec.numberOfClusters", "must not be negative");
        self.policy.number = spec.number_of_clusters.map(usize::try_from).transpose().map_err(negative)?;
        self.filters(spec)?;
        self.policy.outputs = Outputs::compile(spec)?;
        self.neighbours(spec, defaults)?;
        check_granting(&self.policy, defaults)?;
        self.policy.moves = Moves::compile(spec, defaults.moves)?;
        self.policy.own_overlap = self.policy.moves.overlap.filter(|_| spec.moves.overlap.is_some());
        self.policy.moves_only_to_healthy = defaults.healthy_first;
        self.ranking(spec, defaults)?;
        self.groups(&spec.decision_strategy.group_strategy)?;
        self.publishing(spec, defaults)
    }

    fn filters(&mut self, spec: &api::PlacementSpec) -> Result<(), FieldError> {
        for (index, predicate) in spec.predicates.iter().enumerate() {
            let path = format!("spec.predicates[{index}].requiredClusterSelector");
            let compiled = self.cluster_selector(&predicate.required_cluster_selector, &path)?;
            self.policy.predicates.push(compiled);
        }
        for (index, toleration) in spec.tolerations.iter().enumerate() {
            self.policy.tolerations.push(Toleration::compile(toleration, &format!("spec.tolerations[{index}]"))?);
        }
        self.policy.require_scores = spec.require_scores.unwrap_or(false);
        Ok(())
    }

    fn neighbours(&mut self, spec: &api::PlacementSpec, defaults: Defaults) -> Result<(), FieldError> {
        let limits = defaults.limits;
        self.policy.priority = limits.cap(spec.priority.unwrap_or(0));
        self.policy.refused_priority = spec.priority.filter(|&asked| asked != self.policy.priority);
        self.policy.quota = limits.quota.clone();
        self.policy.requests = requests_of(spec)?.map(Arc::new);
        if defaults.only_replacements && self.policy.needs_room() {
            let nothing = self.policy.requested().map(|(resource, _)| (resource.clone(), Amount::ZERO)).collect();
            self.policy.quota = Some(Arc::new(nothing));
        }
        self.policy.all_or_nothing = spec.all_or_nothing.unwrap_or(false);
        self.policy.preempts = spec.preemption_policy.as_deref() == Some("PreemptLowerPriority");
        self.policy.affinity = affinity_terms(&spec.affinity);
        Ok(())
    }

    fn ranking(&mut self, spec: &api::PlacementSpec, defaults: Defaults) -> Result<(), FieldError> {
        self.policy.sticky = spec.sticky.unwrap_or(false);
        for (index, preference) in spec.preferences.iter().enumerate() {
            let tier = self.tier(preference, &format!("spec.preferences[{index}]"))?;
            self.policy.preferences.push(tier);
        }
        for wire in &spec.spread_policy.spread_constraints {
            let property = property(&wire.topology_key, &wire.topology_key_type);
            let domains = self.cache.acquire_domains(property.clone(), self.id);
            let max_skew =
                (wire.when_unsatisfiable == "DoNotSchedule").then(|| wire.max_skew.unwrap_or(1).max(1).unsigned_abs());
            self.policy.spread.push(Constraint { property, domains, max_skew });
        }
        // Both draw a workload to a cluster for where it is, whatever state it is in.
        self.policy.healthy_first =
            defaults.healthy_first || !self.policy.preferences.is_empty() || !self.policy.spread.is_empty();
        self.prioritizers(spec)
    }

    fn tier(&mut self, wire: &api::Preference, path: &str) -> Result<Tier, FieldError> {
        let placement = (!wire.placement.is_empty()).then(|| wire.placement.as_str().into());
        if placement.is_some() && !self.policy.sticky {
            let problem = "needs sticky: true, or this placement would chase the other from cluster to cluster";
            return Err(FieldError::new(format!("{path}.placement"), problem));
        }
        let min_clusters = wire.min_clusters.unwrap_or(1).max(1).unsigned_abs() as usize;
        Ok(Tier { selector: self.cluster_selector(&wire.selector, path)?, placement, min_clusters })
    }

    fn groups(&mut self, strategy: &api::GroupStrategy) -> Result<(), FieldError> {
        let path = "spec.decisionStrategy.groupStrategy";
        for (index, group) in strategy.decision_groups.iter().enumerate() {
            let wire = &group.group_cluster_selector;
            let path = format!("{path}.decisionGroups[{index}].groupClusterSelector");
            let selector = self.selector(&wire.label_selector, &wire.claim_selector, &path)?;
            self.policy.groups.push(NamedGroup { name: group.group_name.as_str().into(), selector });
        }

        self.policy.group_size = match &strategy.clusters_per_decision_group {
            None => GroupSize::All,
            Some(IntOrString::Int(size)) => usize::try_from(*size).map_or(GroupSize::All, GroupSize::Clusters),
            Some(IntOrString::String(text)) => {
                let percent = text.strip_suffix('%').and_then(|number| number.parse::<u32>().ok());
                let problem = format!("{} is not a percentage; write a number of clusters without quotes", quote(text));
                GroupSize::Percent(
                    percent.ok_or(FieldError::new(format!("{path}.clustersPerDecisionGroup"), problem))?.into(),
                )
            }
        };
        Ok(())
    }

    fn publishing(&mut self, spec: &api::PlacementSpec, defaults: Defaults) -> Result<(), FieldError> {
        let policy = &mut self.policy;
        policy.sort_by_score = spec.sort_by.as_deref() == Some("Score");
        policy.publishes_scores = policy.sort_by_score || spec.publish_scores.unwrap_or(defaults.publish_scores);
        policy.stable_groups = spec.stable_groups.unwrap_or(policy.sort_by_score || defaults.stable_groups);
        let per_minute = spec.max_updates_per_minute.map(|number| number.max(1).unsigned_abs());
        policy.membership_wait = MINUTE / per_minute.unwrap_or(defaults.max_updates_per_minute.get());
        let limit = spec.score_rate_limit.as_deref().map_or(Ok(MINUTE), api::parse_duration);
        let limit = limit.map_err(|error| FieldError::new("spec.scoreRateLimit", error.to_string()))?;
        policy.score_wait = limit.max(policy.membership_wait);
        Ok(())
    }

    fn cluster_selector(&mut self, wire: &api::ClusterSelector, path: &str) -> Result<Match, FieldError> {
        let selector = self.selector(&wire.label_selector, &wire.claim_selector, path)?;
        let texts = wire.cel_selector.cel_expressions.iter().enumerate();
        let expressions =
            texts.map(|(index, text)| self.expression(text, format!("{path}.celSelector.celExpressions[{index}]")));
        Ok(Match { selector, expressions: expressions.collect() })
    }

    fn selector(
        &mut self,
        labels: &api::LabelSelector,
        claims: &api::ClaimSelector,
        path: &str,
    ) -> Result<SelectorId, FieldError> {
        let id = self.cache.acquire_selector(Selector::compile(labels, &claims.match_expressions, path)?, self.id);
        self.policy.selectors.push(id);
        Ok(id)
    }

    pub(super) fn expression(&mut self, text: &str, path: String) -> ExpressionId {
        let id = self.cache.acquire_expression(text, self.id);
        self.policy.expressions.push(ExpressionUse { id, path });
        id
    }

    pub(super) fn column(&mut self, name: ScoreName) -> ColumnId {
        let id = self.cache.acquire_column(name, self.id, self.now);
        self.policy.columns.push(id);
        id
    }
}

fn affinity_terms(wire: &api::Affinity) -> Vec<AffinityTerm> {
    let terms = wire.with.iter().map(|term| (true, term)).chain(wire.away_from.iter().map(|term| (false, term)));
    let terms = terms.map(|(together, term)| AffinityTerm {
        placement: term.placement.as_str().into(),
        together,
        domain: (!term.topology_key.is_empty()).then(|| property(&term.topology_key, &term.topology_key_type)),
    });
    terms.collect()
}

pub(super) fn property(key: &str, key_type: &str) -> Property {
    Property { source: if key_type == "Claim" { Source::Claim } else { Source::Label }, key: key.into() }
}

fn check_size(spec: &api::PlacementSpec) -> Result<(), FieldError> {
    let tiers = spec.preferences.iter().map(|tier| &tier.selector);
    let selectors = spec.predicates.iter().map(|predicate| &predicate.required_cluster_selector).chain(tiers);
    let rules = selectors.map(|selector| 1 + selector.cel_selector.cel_expressions.len()).sum::<usize>()
        + spec.tolerations.len()
        + spec.prioritizer_policy.configurations.len()
        + spec.score_expressions.len()
        + spec.decision_strategy.group_strategy.decision_groups.len()
        + spec.resource_requests.len()
        + spec.replicas.as_ref().map_or(0, |replicas| replicas.requests.len())
        + spec.exclusive_keys.len()
        + spec.affinity.with.len()
        + spec.affinity.away_from.len();
    let bytes = serde_json::to_string(spec).map_or(0, |json| json.len());
    if bytes > LONGEST_SPEC {
        let problem = format!(
            "takes {bytes} bytes as JSON; the limit is {LONGEST_SPEC}, as a decision carries it in an annotation"
        );
        return Err(FieldError::new("spec", problem));
    }
    if rules <= MOST_RULES {
        return Ok(());
    }
    let kinds = "selectors, expressions, tolerations, prioritizers, requests, keys and affinity terms";
    Err(FieldError::new("spec", format!("has {rules} {kinds}; the limit is {MOST_RULES}")))
}
