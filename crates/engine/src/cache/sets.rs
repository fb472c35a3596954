//! Cluster sets and their bindings: which clusters a namespace may use.

use std::collections::BTreeSet;

use api::FieldError;
use api::text::quote;
use foldhash::HashMap;

use super::{Bits, Cache, ClusterId, Name, SetId, Slab, matching};
use crate::select::{Properties, Selector};

#[derive(Clone, Debug, Default, PartialEq)]
struct Set {
    /// Without one, the set is empty.
    selector: Option<Selector>,
    problem: Option<FieldError>,
    members: Bits,
}

#[derive(Clone, Debug, Default)]
pub struct Sets {
    ids: HashMap<Name, SetId>,
    sets: Slab<SetId, Set>,
    bindings: HashMap<Name, BTreeSet<Name>>,
    /// Whether some namespace's candidates may have changed since this was last cleared.
    pub have_changed: bool,
}

/// The sets that one placement draws on. It must be made anew when a set or binding comes or goes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    /// Whether the namespace has a binding to any existing set.
    pub bound: bool,
    /// Why a set in use is invalid.
    pub problem: Option<FieldError>,
    sets: Vec<SetId>,
}

impl Scope {
    pub fn has_sets(&self) -> bool {
        !self.sets.is_empty()
    }

    /// Whether a placement's status says the same of both, given the same candidates.
    pub fn reports_as(&self, other: &Self) -> bool {
        (self.bound, self.has_sets(), &self.problem) == (other.bound, other.has_sets(), &other.problem)
    }
}

impl Sets {
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.ids.keys()
    }

    /// Each binding's namespace and name.
    pub fn bindings(&self) -> impl Iterator<Item = (&Name, &Name)> {
        self.bindings.iter().flat_map(|(namespace, names)| names.iter().map(move |name| (namespace, name)))
    }

    pub fn exists(&self, set: &str) -> bool {
        self.ids.contains_key(set)
    }

    /// In order, whether or not they exist.
    pub fn bound_to(&self, namespace: &str) -> impl Iterator<Item = &Name> + use<'_> {
        self.bindings.get(namespace).into_iter().flatten()
    }

    pub fn is_bound(&self, namespace: &str, set: &str) -> bool {
        self.bindings.get(namespace).is_some_and(|names| names.contains(set))
    }

    /// Returns whether anything changed.
    pub fn set_binding(&mut self, namespace: &Name, set: &Name, exists: bool) -> bool {
        let names = self.bindings.entry(namespace.clone()).or_default();
        let changed = if exists { names.insert(set.clone()) } else { names.remove(set) };
        if names.is_empty() {
            self.bindings.remove(namespace);
        }
        self.have_changed |= changed;
        changed
    }

    /// An empty `wanted` means every bound set.
    pub fn scope(&self, namespace: &str, wanted: &BTreeSet<String>) -> Scope {
        let mut scope = Scope::default();
        for name in self.bound_to(namespace) {
            let Some(&id) = self.ids.get(name) else { continue };
            scope.bound = true;
            if wanted.is_empty() || wanted.contains(&**name) {
                scope.sets.push(id);
                scope.problem = scope.problem.or_else(|| self.sets[id].problem.clone());
            }
        }
        scope
    }

    pub fn candidates(&self, scope: &Scope) -> Bits {
        let mut candidates = Bits::default();
        scope.sets.iter().for_each(|&id| candidates.add(&self.sets[id].members));
        candidates
    }

    pub fn are_candidates_within(&self, scope: &Scope, clusters: &Bits) -> bool {
        scope.sets.iter().all(|&id| self.sets[id].members.is_within(clusters))
    }

    pub fn is_candidate(&self, scope: &Scope, cluster: ClusterId) -> bool {
        scope.sets.iter().any(|&id| self.sets[id].members.contains(cluster))
    }

    /// Whether any set that is bound to the namespace holds the cluster.
    pub fn is_available(&self, namespace: &str, cluster: ClusterId) -> bool {
        self.is_candidate(&self.scope(namespace, &BTreeSet::new()), cluster)
    }

    /// The sets that hold the cluster, in no order.
    pub fn holding(&self, cluster: ClusterId) -> impl Iterator<Item = &Name> {
        self.ids.iter().filter(move |&(_, &id)| self.sets[id].members.contains(cluster)).map(|(name, _)| name)
    }

    pub(super) fn rematch(&mut self, cluster: ClusterId, properties: Option<&Properties>) {
        for &id in self.ids.values() {
            let set = &mut self.sets[id];
            let member = set.selector.as_ref().zip(properties).is_some_and(|(selector, found)| selector.matches(found));
            self.have_changed |= set.members.contains(cluster) != member;
            set.members.set(cluster, member);
        }
    }
}

impl Cache {
    /// Replaces or removes a set. Returns whether that bears on the placements that use it.
    pub fn set_cluster_set(&mut self, name: &Name, spec: Option<&api::ManagedClusterSetSpec>) -> bool {
        self.sets.have_changed = true;
        let Some(spec) = spec else {
            return self.sets.ids.remove(name).map(|id| self.sets.sets.remove(id)).is_some();
        };
        let (selector, problem) = match selector_of(name, &spec.cluster_selector) {
            Ok(selector) => (selector, None),
            Err(problem) => (None, Some(problem)),
        };
        let members =
            selector.as_ref().map(|selector| matching(&self.clusters, &self.live, selector)).unwrap_or_default();
        let set = Set { selector, problem, members };
        let Some(&id) = self.sets.ids.get(name) else {
            self.sets.ids.insert(name.clone(), self.sets.sets.insert(set));
            return true;
        };
        let old = &mut self.sets.sets[id];
        let changed = old.members != set.members || old.problem != set.problem;
        *old = set;
        changed
    }
}

fn selector_of(name: &str, wire: &api::ManagedClusterSelector) -> Result<Option<Selector>, FieldError> {
    let path = format!("ManagedClusterSet {} spec.clusterSelector", quote(name));
    match wire.selector_type.as_str() {
        "" | "ExclusiveClusterSetLabel" => Ok(Some(Selector::label(api::CLUSTER_SET_LABEL, name))),
        "LabelSelector" => wire.label_selector.as_ref().map(|labels| Selector::compile(labels, &[], &path)).transpose(),
        other => Err(FieldError::new(format!("{path}.selectorType"), format!("unknown type {}", quote(other)))),
    }
}
