//! The [`State`] as annotations of the first decision object, and the migration from earlier releases' annotations.

use std::collections::{BTreeMap, BTreeSet};

use api::{Metadata, PlacementSpec};
use serde::Deserialize;

use super::guard;
use super::hold::HoldReason;
use super::state::{ClusterList, GuardRule, HeldEdit, Origin, Spec, State};
use crate::cache::{Effect, Name, Taint};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredState {
    state: Option<Name>,
    leaving: Option<Name>,
    rebalanced: Option<Name>,
    /// Formats 1 and 2 have these in place of `state`. The first write removes them.
    granted: Option<Name>,
    held: Option<Name>,
    strategy: Option<Name>,
}

/// Format 2's `placewright/held`, as far as it is needed.
#[derive(Default, Deserialize)]
#[serde(default)]
struct EarlierHold {
    edit: EarlierEdit,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EarlierEdit {
    pending: bool,
    dropped_tolerations: Vec<api::Toleration>,
    required_scores: Vec<String>,
}

impl StoredState {
    pub fn read(metadata: &Metadata) -> Self {
        let annotation = |key: &str| metadata.annotations.get(key).map(|value| Name::from(value.as_str()));
        let [state, leaving, rebalanced, granted, held, strategy] =
            Self::default().annotations().map(|(key, _)| annotation(key));
        Self { state, leaving, rebalanced, granted, held, strategy }
    }

    /// The Lease that an object's state names, as `namespace/name`.
    pub fn writer_of(metadata: &Metadata) -> Option<&str> {
        #[derive(Deserialize)]
        struct Writer<'a> {
            writer: Option<&'a str>,
        }
        serde_json::from_str::<Writer>(metadata.annotations.get(api::STATE_ANNOTATION)?).ok()?.writer
    }

    pub fn annotations(&self) -> [(&'static str, Option<&str>); 6] {
        [
            (api::STATE_ANNOTATION, self.state.as_deref()),
            (api::LEAVING_ANNOTATION, self.leaving.as_deref()),
            (api::REBALANCE_ANNOTATION, self.rebalanced.as_deref()),
            ("placewright/granted", self.granted.as_deref()),
            ("placewright/held", self.held.as_deref()),
            ("placewright/strategy", self.strategy.as_deref()),
        ]
    }

    pub fn encode(state: &State) -> Self {
        let leaving = (!state.leaving.is_empty()).then(|| serde_json::to_string(&state.leaving).unwrap_or_default());
        Self {
            state: serde_json::to_string(state).ok().map(Name::from),
            leaving: leaving.map(Name::from),
            rebalanced: state.rebalanced.clone(),
            ..Self::default()
        }
    }

    /// What the annotations alone say, as for a placement that is gone or left alone.
    pub fn decode(&self) -> State {
        self.current().unwrap_or_else(|| {
            let spec = self.granted().as_ref().map(Spec::new);
            self.complete(State { spec, origin: Origin::RequestsOnly, ..State::default() })
        })
    }

    /// The state of a placement that has clusters. Where none is stored, it is worked out from the placement, and from
    /// the taints of each of its `clusters`.
    pub fn recover(&self, placement: &api::Placement, present: Option<&PlacementSpec>, clusters: &[&[Taint]]) -> State {
        // Clusters are written only after their spec, so a state that has neither it nor a reason is damaged.
        let is_complete = |state: &State| state.spec.is_some() || state.origin == Origin::RequestsOnly;
        let mut state = self.current().filter(is_complete).unwrap_or_else(|| {
            let mut state = present.map_or_else(|| self.decode(), |present| self.migrate(placement, present, clusters));
            let asked = placement.metadata.annotations.get(api::REBALANCE_ANNOTATION);
            state.rebalanced = state.rebalanced.or_else(|| asked.map(|value| value.as_str().into()));
            state
        });
        // A placement without status is restored or made anew, so its bindings may be yet to come, and are not revoked.
        state.bindings.retain(|_| placement.status.is_some());
        state
    }

    /// After a rollback, the earlier release's annotations are the newer ones.
    fn current(&self) -> Option<State> {
        let text = self.state.as_ref().filter(|_| self.granted.is_none() && self.held.is_none())?;
        Some(self.complete(serde_json::from_str(text).ok()?))
    }

    /// If `placewright/leaving` is unreadable, a leaving cluster is selected, and begins its overlap again.
    fn complete(&self, state: State) -> State {
        let leaving: BTreeMap<_, _> = parse(&self.leaving).unwrap_or_default();
        State { leaving, rebalanced: self.rebalanced.clone(), ..state }
    }

    /// Its keys are those of the spec.
    fn granted(&self) -> Option<PlacementSpec> {
        parse(&self.granted)
    }

    fn migrate(&self, placement: &api::Placement, present: &PlacementSpec, clusters: &[&[Taint]]) -> State {
        let mut edit = parse::<EarlierHold>(&self.held).unwrap_or_default().edit;
        // OCM's status has no generation. An earlier release's shows an edit that was made during the upgrade.
        let observed =
            placement.condition(api::SATISFIED_CONDITION).and_then(|condition| condition.observed_generation);
        let is_unseen = observed.is_some_and(|generation| generation != placement.metadata.generation);
        if is_unseen {
            let keys: BTreeSet<_> = clusters
                .iter()
                .copied()
                .flatten()
                .filter(|it| it.effect == Effect::NoSelect && !it.is_health())
                .map(|it| &it.key)
                .collect();
            let toleration =
                |key: &Name| api::Toleration { key: key.to_string(), operator: "Exists".into(), ..Default::default() };
            edit.dropped_tolerations.extend(keys.into_iter().map(toleration));
            edit.pending = true;
        }
        let shown = placement.condition(api::HELD_CONDITION).filter(|condition| condition.status == "True");
        let shows = |reason: HoldReason| shown.is_some_and(|condition| condition.reason == reason.name());
        let (mut spec, mut state) = (present.clone(), self.complete(State::default()));

        let is_misconfigured = placement.condition(api::MISCONFIGURED_CONDITION).is_some_and(|it| it.status == "True");
        let ungranted = (is_misconfigured || shows(HoldReason::RequestsNotGranted)).then(PlacementSpec::default);
        if let Some(granted) = self.granted().or(ungranted) {
            if is_misconfigured {
                spec.priority = granted.priority.or(spec.priority);
            }
            // Requests that are the same may be spelt differently, and must not pass for an edit.
            if Spec::new(&granted).requests != Spec::new(present).requests {
                (spec.resource_requests, spec.exclusive_keys) = (granted.resource_requests, granted.exclusive_keys);
            }
        }
        let awaits_approval = shows(HoldReason::TooManyRemovals);
        if edit.pending {
            state.origin = Origin::BeforeHeldEdit;
            let selected = i32::try_from(clusters.len().saturating_sub(state.leaving.len())).unwrap_or(i32::MAX);
            spec.number_of_clusters = spec.number_of_clusters.map(|number| number.max(selected));
            spec.tolerations.extend(edit.dropped_tolerations);
            spec.require_scores = spec.require_scores.filter(|_| edit.required_scores.is_empty() && !is_unseen);
            let digest = guard::digest_of(&Spec::new(present));
            state.held_edit = awaits_approval.then_some(HeldEdit { digest, rule: GuardRule::EarlierRelease });
        } else {
            state.former_tolerations = edit.dropped_tolerations.into_iter().map(Into::into).collect();
            if awaits_approval {
                (state.guarded, state.guard_rule) = (ClusterList::all(), Some(GuardRule::EarlierRelease));
            }
            // An earlier release's annotation shows that the spread was not ignored.
            let was_ours = [&self.granted, &self.held, &self.strategy].into_iter().any(Option::is_some);
            if !was_ours && !spec.spread_policy.spread_constraints.is_empty() {
                (state.origin, spec.spread_policy) = (Origin::TakenOver, api::SpreadPolicy::default());
            }
        }
        if !state.leaving.is_empty() {
            state.replacements = ClusterList::all();
        }
        state.is_recutting = self.strategy.as_ref().is_some_and(|cut_by| **cut_by != earlier_fingerprint(present));
        State { spec: Some(Spec::new(&spec)), ..state }
    }
}

fn parse<T: for<'de> Deserialize<'de>>(annotation: &Option<Name>) -> Option<T> {
    serde_json::from_str(annotation.as_ref()?).ok()
}

/// Format 2's `placewright/strategy`: FNV-1a of the strategy's JSON.
fn earlier_fingerprint(spec: &PlacementSpec) -> String {
    let strategy = &spec.decision_strategy.group_strategy;
    let size = strategy.clusters_per_decision_group.clone().unwrap_or(api::IntOrString::String("100%".into()));
    let json = serde_json::to_vec(&(size, &strategy.decision_groups)).unwrap_or_default();
    let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", json.iter().fold(0xcbf2_9ce4_8422_2325, mix))
}
