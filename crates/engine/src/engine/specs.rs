//! A placement's applied spec and the edit that waits, each compiled into a policy.

use api::{FieldError, PlacementSpec};
use jiff::Timestamp;

use super::settings::Settings;
use crate::cache::{Cache, PlacementId, Scope};
use crate::layout::Layout;
use crate::moves::{Origin, Spec, State};
use crate::policy::{Moves, Policy};

#[derive(Clone, Default)]
pub struct Compiled {
    pub policy: Policy,
    pub scope: Scope,
    /// None if it is unknown, or can't be read.
    pub spec: Option<Spec>,
    pub is_in_cycle: bool,
    /// Its expressions are past what the namespace may keep in memory.
    pub is_over_memory: bool,
}

#[derive(Clone, Default)]
pub struct Specs {
    /// With the changes that never wait. Before a first decision, it is the present spec.
    pub applied: Compiled,
    /// The present spec, if it differs.
    pub edit: Option<Box<Compiled>>,
    /// The placement's own `moves.guard` or `moves.maxRemovals` differs from the stored one.
    pub has_new_limits: bool,
    /// The present spec has no `replicas.total` for the applied one to follow.
    pub lacks_total: bool,
}

impl Compiled {
    /// The policy shares the spec's requests, so that a context compares two pointers to see that they haven't grown.
    fn with_spec(mut self, spec: Option<Spec>) -> Self {
        if let Some(spec) = spec.as_ref().filter(|spec| spec.requests == self.policy.requests) {
            self.policy.requests.clone_from(&spec.requests);
        }
        Self { spec, ..self }
    }

    /// A misconfiguration that shows without running CEL or selecting.
    pub fn problem(&self) -> Option<FieldError> {
        self.policy.problem.clone().or_else(|| self.scope.problem.clone()).or_else(|| self.is_in_cycle.then(cycle))
    }
}

pub fn cycle() -> FieldError {
    FieldError::new("spec.affinity", "is part of a cycle: the placements that it names lead back to this one")
}

impl Specs {
    pub fn latest(&self) -> &Compiled {
        self.edit.as_deref().unwrap_or(&self.applied)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Compiled> {
        [&self.applied].into_iter().chain(self.edit.as_deref())
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Compiled> {
        [&mut self.applied].into_iter().chain(self.edit.as_deref_mut())
    }

    /// With no clusters and no spec to go by, the present spec is no edit.
    pub fn is_first(state: &State, layout: &Layout) -> bool {
        state.spec.is_none() && layout.cluster_count() == 0
    }

    /// From the placement as it is now, and its stored state.
    pub fn compile(
        placement: &api::Placement,
        state: &State,
        layout: &Layout,
        settings: &Settings,
        cache: &mut Cache,
        id: PlacementId,
        now: Timestamp,
    ) -> Self {
        let defaults = settings.defaults(placement);
        let mut compile = |wire: Result<&PlacementSpec, FieldError>| {
            let policy = match &wire {
                Ok(wire) => Policy::compile(wire, defaults, cache, id, now),
                Err(problem) => Policy::misconfigured(problem.clone(), &PlacementSpec::default(), defaults),
            };
            let scope = cache.sets.scope(&placement.metadata.namespace, &policy.cluster_sets);
            Compiled { policy, scope, ..Compiled::default() }.with_spec(wire.ok().map(Spec::new))
        };
        let present = Policy::read(placement, defaults);
        let latest = compile(present.as_deref().map_err(Clone::clone));
        let is_first = Self::is_first(state, layout);
        if is_first || (state.origin == Origin::Applied && state.spec.is_some() && state.spec == latest.spec) {
            let spec = state.spec.clone().or(latest.spec.clone());
            return Self { applied: latest.with_spec(spec), ..Self::default() };
        }
        let Some(stored) = state.spec.as_ref().filter(|_| state.origin != Origin::RequestsOnly).map(Spec::parse) else {
            let unknown = compile(Err(FieldError::new("spec", "has never been applied")));
            let mut applied = Compiled { spec: state.spec.clone(), ..unknown };
            let granted_priority = state.spec.as_ref().and_then(|spec| spec.parse().priority);
            applied.policy.priority = defaults.limits.cap(granted_priority.unwrap_or(0));
            return Self { applied, edit: Some(Box::new(latest)), ..Self::default() };
        };
        let total = state.total.or(state.shift.map(|shift| shift.total)).or(layout.replicas()).unwrap_or(0);
        let lacks_total = present.as_deref().ok().and_then(total_of).is_none();
        let in_force = with_what_never_waits(stored.clone(), present.as_deref().ok(), total);
        let limits = |spec: &PlacementSpec| (spec.moves.guard, spec.moves.max_removals.clone());
        let has_new_limits = limits(&in_force) != limits(&stored);
        match state.origin == Origin::Applied && latest.spec == Some(Spec::new(&in_force)) {
            true => Self { applied: latest, edit: None, has_new_limits, lacks_total },
            false => {
                Self { applied: compile(Ok(&in_force)), edit: Some(Box::new(latest)), has_new_limits, lacks_total }
            }
        }
    }
}

fn total_of(spec: &PlacementSpec) -> Option<i32> {
    spec.replicas.as_ref().map(|replicas| replicas.total).filter(|&total| total >= 0)
}

/// `published_total` stands in for `replicas.total` if the present spec has none.
fn with_what_never_waits(
    mut spec: PlacementSpec,
    present: Option<&PlacementSpec>,
    published_total: u32,
) -> PlacementSpec {
    if let Some(replicas) = &mut spec.replicas {
        replicas.total = present.and_then(total_of).unwrap_or(published_total.try_into().unwrap_or(i32::MAX));
    }
    let Some(present) = present else { return spec };
    if Moves::compile(present, Moves::default()).is_ok() {
        spec.moves = present.moves.clone();
    }
    spec.number_of_clusters = spec.number_of_clusters.map(|number| number.max(present.number_of_clusters.unwrap_or(0)));
    spec
}
