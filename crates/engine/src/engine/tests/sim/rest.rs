//! What must be true once everything has come to rest.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use api::{Kind, PlacementSpec};
use serde_json::json;

use super::view::{self, Needs, readable_spec};
use super::{Names, Sim};
use crate::engine::{Gauges, Key};
use crate::moves::HoldReason::{DrainBlocked, Frozen, NotReady, RequestsNotGranted, TooManyRemovals, Unreachable};
use crate::moves::{Hold, HoldReason};
use crate::schedule::PreemptionScope;

fn preempts(spec: &PlacementSpec) -> bool {
    spec.preemption_policy.as_deref() == Some("PreemptLowerPriority")
        && spec.replicas.as_ref().is_none_or(|it| it.total > 0)
}

impl Sim {
    /// Rests, checks the state of the hub, and then that a new process finds nothing to write.
    pub fn assert_right_at_rest(&mut self) {
        self.rest();
        let Gauges { held, queue_depth, .. } = self.engine.gauges();
        let blocked = self
            .hub
            .view
            .keys(Kind::Placement)
            .iter()
            .filter(|key| {
                self.held_for(&key.name) == "WriteRefused"
                    && !view::is_left_alone(self.hub.view.placement(key).unwrap())
            })
            .count();
        assert_eq!((held, queue_depth), (0, blocked), "work is left that nothing will start");
        let (view, priorities, model) = (&self.hub.view, self.priorities(), &self.engine.model);
        for key in view.keys(Kind::Placement) {
            let (placement, id) = (view.placement(&key).unwrap(), model.placements.id(&key).unwrap());
            if view::is_left_alone(placement) {
                continue;
            }
            if view::hold(placement).is_some_and(|hold| hold.reason == "WriteRefused") {
                assert!(self.lacks_a_name(&key), "{key} is blocked by nothing");
                continue;
            }
            assert!(
                self.has_unwritten_decisions() || model.cache.placements[id].priority == priorities[&key],
                "the priority of {key}"
            );
            for object in view.objects_of(&key).into_iter().filter(|it| it.metadata.deletion_timestamp.is_none()) {
                let copy = self.settings.record.then(|| json!(Names::from_iter(view::clusters_in(object))).to_string());
                assert_eq!(object.metadata.annotations.get(api::CLUSTERS_ANNOTATION), copy.as_ref(), "{key}");
            }
            let holds: Vec<_> = model.placements[id].holds().collect();
            self.assert_holds_are_due(&key, &holds);
            let misconfigured = view::condition(placement, api::MISCONFIGURED_CONDITION);
            assert_eq!(misconfigured.observed_generation, Some(placement.metadata.generation), "{key}");
            let present = api::effective_spec(placement).ok().filter(|_| key.name.len() <= 63);
            let is_sound = present.is_some() && !self.followers(&key).contains(&key);
            assert!(
                self.has_unwritten_decisions() || (misconfigured.status == "False") == is_sound,
                "{key}: {}",
                misconfigured.message
            );
            let is_held_for = |reasons: &[HoldReason]| holds.iter().any(|hold| reasons.contains(&hold.reason));
            let may_hold_edit = is_held_for(&[Frozen, TooManyRemovals, RequestsNotGranted]);
            let applied = view.applied(&key);
            if misconfigured.status == "False" && !may_hold_edit {
                assert_eq!(applied.as_ref(), present.as_deref(), "the edit of {key} is not applied");
            }
            let Some(spec) = applied.filter(|_| model.placements[id].specs.applied.problem().is_none()) else {
                continue;
            };
            assert!(
                view.leaving(&key).is_none() || is_held_for(&[Frozen, Unreachable, NotReady]),
                "{key} still overlaps"
            );
            let kept: Names = holds
                .iter()
                .filter(|it| it.reason != DrainBlocked && it.reason != RequestsNotGranted)
                .flat_map(|it| &it.clusters)
                .map(|it| it.to_string())
                .collect();
            for cluster in view.written(&key).difference(&kept).filter(|_| view.leaving(&key).is_none()) {
                assert!(view.passes(&key.namespace, &spec, cluster), "{key} keeps {cluster}, and no hold says so");
            }
            if !is_held_for(&[Frozen, TooManyRemovals, Unreachable, NotReady]) && !self.has_unwritten_decisions() {
                self.assert_objects(&key, &spec);
                // The spec from before an edit that it was found with is unknown, and keeps every cluster.
                let is_pinned = view.state(&key)["origin"] == "BeforeHeldEdit";
                if self.checks_selection && !is_pinned {
                    self.assert_selection(&key, &spec, &priorities);
                } else if self.checks_replicas && !self.reserves_for_an_edit() && self.excuses.forged.is_empty() {
                    self.assert_replicas_add_up(&key, &spec);
                }
            }
        }
        self.assert_a_restart_writes_nothing();
    }

    fn assert_holds_are_due(&self, key: &Key, holds: &[Hold]) {
        let (view, spec) = (&self.hub.view, readable_spec(self.hub.view.placement(key).unwrap()));
        for Hold { reason, clusters, .. } in holds {
            let is_due = match reason {
                Frozen => {
                    self.is_frozen(&key.namespace, &spec)
                        || view.applied(key).is_some_and(|it| it.moves.freeze.is_some())
                }
                Unreachable => clusters.iter().all(|cluster| view.silent_since(cluster).is_some()),
                // Where all its clusters go anyway, an edit that leaves none takes their replacements.
                TooManyRemovals => {
                    clusters.iter().all(|cluster| view.written(key).contains(&**cluster))
                        || view.state(key)["heldEdit"].is_object()
                            && clusters.iter().all(|it| view.passes(&key.namespace, &view.applied(key).unwrap(), it))
                }
                RequestsNotGranted => {
                    view.record(key) != Needs::of(&spec)
                        || view.applied(key).is_some_and(|it| view::cpu_for_each(&it) < view::cpu_for_each(&spec))
                        || self.has_unwritten_decisions()
                }
                DrainBlocked => clusters.iter().all(|cluster| view.is_drained(cluster)),
                NotReady => {
                    let selected = super::moving::selected(
                        &self.engine.model.placements[self.engine.model.placements.id(key).unwrap()].published,
                    );
                    let is_short = view
                        .applied(key)
                        .and_then(|it| it.number_of_clusters)
                        .is_none_or(|it| selected.len() < it as usize);
                    is_short
                        || selected
                            .iter()
                            .any(|it| !self.consumers.is_ready(key, it) || view.silent_since(it).is_some())
                }
                HoldReason::Overlapping => {
                    holds.len() > 1 || view.applied(key).is_none() || self.followers(key).contains(key)
                }
                _ => false,
            };
            assert!(is_due, "{key} is held for {reason:?}, which should have ended");
        }
    }

    /// A decision that another owner blocks was never stored, so a new process starts from what the objects have.
    fn assert_a_restart_writes_nothing(&mut self) {
        if self.has_unwritten_decisions() {
            return;
        }
        // As one that evaluates at this moment, since Balance moves without starting an evaluation.
        self.configure(|_| ());
        self.rest();
        let (veteran, writes) = (self.engine.clone(), self.writes.len());
        let (outlook, holds_more) = (self.outlook(), self.reserves_for_an_edit());
        self.restart();
        self.rest();
        if !holds_more {
            assert_eq!(self.outlook(), outlook, "a restart at rest shows");
            // Settling and a drain's turns begin again, which changes the words of a hold until they are over.
            let has_waits = |key: &Key| veteran.summaries().get(key).is_some_and(|it| !it.holds.is_empty());
            let written: Vec<_> = self.writes[writes..].iter().filter(|(_, key)| !has_waits(key)).collect();
            assert!(written.is_empty(), "a restart at rest writes {written:?}");
        }
        if self.writes.len() == writes {
            self.engine = veteran;
        }
    }

    fn lacks_a_name(&self, key: &Key) -> bool {
        let view = &self.hub.view;
        let mut objects = view.all(Kind::PlacementDecision).filter(|(it, _)| view::placement_of(it) == *key);
        objects.any(|(it, _)| view::is_anothers(view.decision(it).unwrap()))
    }

    pub(super) fn has_unwritten_decisions(&self) -> bool {
        self.engine.model.placements.iter().any(|(_, placement)| placement.update().is_some())
    }

    /// An edit that a hold puts off keeps its reservations, which the hub doesn't show.
    fn reserves_for_an_edit(&self) -> bool {
        self.engine.model.placements.iter().any(|(_, it)| it.active().is_some_and(|active| active.reserves_for_edit))
    }

    /// Those whose affinity names the placement, directly or through others.
    fn followers(&self, key: &Key) -> Vec<Key> {
        let view = &self.hub.view;
        let (mut found, mut unvisited) = (Vec::new(), vec![key.clone()]);
        while let Some(leader) = unvisited.pop() {
            for other in view.keys(Kind::Placement).into_iter().filter(|other| other.namespace == key.namespace) {
                let placement = view.placement(&other).filter(|placement| !view::is_left_alone(placement));
                let Some(placement) = placement else { continue };
                let specs = [view.applied(&other), api::effective_spec(placement).ok().map(|it| it.into_owned())];
                let mut terms =
                    specs.iter().flatten().flat_map(|it| it.affinity.with.iter().chain(&it.affinity.away_from));
                if terms.any(|term| *term.placement == *leader.name) && !found.contains(&other) {
                    found.push(other.clone());
                    unvisited.push(other);
                }
            }
        }
        found
    }

    fn priorities(&self) -> BTreeMap<Key, i32> {
        let view = &self.hub.view;
        let own = |key: &Key| {
            let placement = view.placement(key).filter(|it| !view::is_left_alone(it));
            let first = || {
                api::effective_spec(placement?).ok().filter(|_| view.written(key).is_empty()).map(|it| it.into_owned())
            };
            let applied = placement.and_then(|_| view.applied(key).or_else(first)?.priority).unwrap_or(0);
            let held = view.record(key).unwrap_or_default();
            let asks_more = |needs: Needs| needs.cpu > held.cpu || needs.keys.iter().any(|it| !held.keys.contains(it));
            let present = placement.and_then(|it| api::effective_spec(it).ok());
            let preempting = present.filter(|it| {
                let had = view.applied(key).map_or(0, |it| view::cpu_for_each(&it));
                preempts(it) && (Needs::of(it).is_some_and(asks_more) || view::cpu_for_each(it) > had)
            });
            preempting.and_then(|spec| spec.priority).map_or(applied, |priority| priority.max(applied))
        };
        let highest = |key: Key| (key.clone(), self.followers(&key).iter().map(own).fold(own(&key), i32::max));
        view.keys(Kind::Placement).into_iter().map(highest).collect()
    }

    /// The objects are exactly those that the status lists.
    fn assert_objects(&self, key: &Key, spec: &PlacementSpec) {
        let (view, placement) = (&self.hub.view, self.hub.view.placement(key).unwrap());
        let status = placement.status.as_ref().unwrap();
        let by_score = spec.sort_by.as_deref() == Some("Score");
        let (mut objects, mut count) = (view.objects_of(key), 0);
        let groups = status.decision_groups.iter().enumerate();
        let listed = groups.flat_map(|(index, group)| group.decisions.iter().map(move |name| (index, group, name)));
        let mut listed: Vec<_> = listed.collect();
        if spec.stable_groups == Some(true) {
            listed.sort_by_key(|(.., name)| (name.len(), *name));
        }
        for (number, (index, group, name)) in (1..).zip(listed) {
            assert_eq!(*name, format!("{}-decision-{number}", key.name));
            let position = objects.iter().position(|object| object.metadata.name == *name);
            let object = objects.remove(position.unwrap_or_else(|| panic!("{name} is missing")));
            assert_eq!(view::owner(object).map(|owner| &owner.uid), Some(&placement.metadata.uid), "{name}");
            let labels = [api::PLACEMENT_LABEL, api::DECISION_GROUP_INDEX_LABEL, api::DECISION_GROUP_NAME_LABEL];
            let labels = labels.map(|label| object.metadata.labels.get(label).map(String::as_str));
            assert_eq!(labels, [&*key.name, &index.to_string(), &group.decision_group_name].map(Some), "{name}");

            let entries = &object.status.as_ref().unwrap_or_else(|| panic!("{name} has no status")).decisions;
            let earlier = group.decisions.iter().take_while(|other| *other != name).count();
            let filled_up = (group.cluster_count as usize).saturating_sub(100 * earlier).min(100);
            assert!(entries.len() == filled_up || spec.stable_groups == Some(true), "{name}");
            let score = |entry: &api::ClusterDecision| by_score.then(|| view.score(&entry.cluster_name));
            assert!(entries.is_sorted_by_key(|entry| (Reverse(score(entry)), &entry.cluster_name)), "{name}");
            for entry in entries {
                assert_eq!(entry.score, score(entry).filter(|_| !self.hub.old_crds), "{name}");
            }
            count += entries.len();
        }
        assert_eq!((status.number_of_selected_clusters, view.written(key).len()), (Some(count as i32), count), "{key}");
        for surplus in objects {
            let hidden = surplus.metadata.deletion_timestamp.is_some() && !view::is_labelled(surplus);
            assert!(hidden, "{} is left over", surplus.metadata.name);
        }
    }

    fn assert_selection(&self, key: &Key, spec: &PlacementSpec, priorities: &BTreeMap<Key, i32>) {
        let (view, namespace) = (&self.hub.view, &*key.namespace);
        let all = view.keys(Kind::ManagedCluster).into_iter().map(|cluster| cluster.name.to_string());
        let (selected, needs) = (view.union(key), view.record(key));
        let all = all.filter(|it| !view.is_drained(it) || selected.contains(it));
        let passing: Names =
            all.filter(|it| view.passes(namespace, spec, it) && view.passes_affinity(namespace, spec, it)).collect();
        let knows_the_holders = !self.reserves_for_an_edit();
        let present = readable_spec(view.placement(key).unwrap());
        let is_only_room = PlacementSpec {
            resource_requests: spec.resource_requests.clone(),
            exclusive_keys: spec.exclusive_keys.clone(),
            ..present.clone()
        } == *spec;
        if let Some(wanted) = Needs::of(&present).filter(|it| {
            needs.as_ref() != Some(it) && spec.sticky.is_none() && is_only_room && self.problem(&key.name).is_none()
        }) {
            let others = |it: &str| {
                view.holders(it).into_iter().filter(|(holder, _)| holder != key).map(|it| it.1).collect::<Vec<_>>()
            };
            let fitting = passing.iter().filter(|it| wanted.fits(view.allocatable(it), &others(it))).count();
            let is_affordable = self.quota(namespace).is_none_or(|quota| {
                self.held_on_hub(namespace, |other| other != key) + wanted.cpu * selected.len() as i64 <= quota
            });
            assert!(fitting < selected.len() || !is_affordable || !knows_the_holders, "{key} could have its new terms");
        }
        let number = spec.number_of_clusters.map(|number| number as usize);
        assert!(selected.is_subset(&passing), "{key} has {selected:?}, of which only {passing:?} pass");
        assert!(number.is_none_or(|number| selected.len() <= number), "{key} has too many: {selected:?}");
        let satisfied = view::condition(view.placement(key).unwrap(), api::SATISFIED_CONDITION);
        let has_all = self.assert_reasons(key, spec)
            && selected.len() >= number.unwrap_or(1)
            && self.problem(&key.name).is_none();
        assert_eq!(satisfied.status == "True", has_all, "{key}: {satisfied:?}");

        // The priority of an edit that waits is for that edit's requests alone.
        let priority = self.followers(key).iter().map(|it| priorities[it]).fold(spec.priority.unwrap_or(0), i32::max);
        let yields = |holder: &Key| {
            let in_reach = match self.settings.preemption {
                PreemptionScope::Off => false,
                PreemptionScope::Namespace => holder.namespace == key.namespace,
                PreemptionScope::Hub => true,
            };
            (preempts(spec) && in_reach && selected.len() < number.unwrap_or(1))
                && view.placement(holder).is_some_and(|it| !view::is_left_alone(it))
                && priorities[holder] < priority
                && self.settings.freeze.of(&holder.namespace, self.hub.now).is_none()
        };
        for cluster in passing.difference(&selected).filter(|_| needs.is_none() || knows_the_holders) {
            let fits = needs.as_ref().is_none_or(|needs| {
                let holders = view.holders(cluster);
                needs.fits(view.allocatable(cluster), holders.iter().filter(|it| !yields(it.0)).map(|it| it.1))
            });
            let is_affordable =
                self.quota(namespace).zip(needs.as_ref().filter(|it| it.cpu > 0)).is_none_or(|(quota, it)| {
                    let others = self.held_on_hub(namespace, |other| other != key && !yields(other));
                    others + it.cpu * (selected.len() as i64 + 1) <= quota
                });
            let fits = fits && is_affordable;
            assert!(!fits || number == Some(selected.len()), "{key} has {selected:?}, and could have {cluster}");
            // A cluster that can take fewer replicas than a selected one may be passed over for that.
            let is_small = |total: i32| {
                selected.iter().any(|it| self.cap(key, spec, cluster) < self.cap(key, spec, it).min(total.into()))
            };
            let fits = fits && !spec.replicas.as_ref().is_some_and(|it| is_small(it.total));
            assert!(
                !fits
                    || selected.iter().all(|it| !view.is_drained(it))
                    || spec.sticky.is_some()
                    || !spec.tolerations.is_empty(),
                "{key} could leave for {cluster}"
            );
            let rank = |cluster| (Reverse(view.score(cluster)), cluster);
            // In place of a better cluster that is too small for the replicas, a tie goes to a published one.
            let is_exchanged =
                spec.replicas.is_some() && passing.difference(&selected).any(|it| rank(it.as_str()) < rank(cluster));
            let beats = |other| match is_exchanged {
                true => view.score(cluster) > view.score(other),
                false => rank(cluster.as_str()) < rank(other),
            };
            let is_better = selected.iter().map(String::as_str).any(beats);
            let goes_by_score =
                spec.prioritizer_policy.mode == "Exact" && spec.sticky.is_none() && spec.preferences.is_empty();
            assert!(!(fits && is_better && goes_by_score), "{key} passes over {cluster}");
        }
    }

    /// Deletes everything, and checks that the engine has forgotten it all.
    pub fn assert_nothing_is_left(&mut self) {
        for kind in Kind::ALL {
            for key in self.hub.view.keys(kind) {
                self.hub
                    .edit(kind, &key, |object| json_patch::merge(object, &json!({"metadata": {"finalizers": null}})));
                self.hub.delete(kind, &key);
            }
        }
        self.settle();
        // A write that failed may be yet to show.
        if !self.engine.orphans.is_empty() {
            self.wait(60.0);
        }
        let engine = &self.engine;
        assert!(engine.model.placements.keys().count() == 0 && engine.model.placements.needing_room().is_empty());
        assert!(engine.decisions.is_empty(), "decisions are left");
        assert!(engine.writer.is_empty() && engine.affinities.is_empty() && engine.waiting.is_empty());
        assert!(engine.queue.is_at_rest() && engine.limits.is_empty());
        assert!(
            engine.batches.is_empty()
                && engine.keeping_silent.is_empty()
                && engine.awaiting_standby.is_empty()
                && engine.drains.is_empty()
                && engine.orphans.is_empty()
        );
        let cache = format!("{:?}", engine.model.cache);
        assert!(!cache.replace("\"\"", "").contains('"'), "the fleet still has a name: {cache}");
        assert_eq!(engine.model.cache.usage.highest(), 0);
        self.rest();
    }
}
