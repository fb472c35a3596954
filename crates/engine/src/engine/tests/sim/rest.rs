//! What must be true once everything has come to rest.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use api::{Kind, PlacementSpec};
use serde_json::json;

use super::view::{self, Needs, readable_spec};
use super::{Names, Sim};
use crate::engine::{Gauges, Key};
use crate::layout::object_name;
use crate::schedule::PreemptionScope;

impl Sim {
    /// Rests, checks the state of the hub, and then that a new process finds nothing to write.
    pub fn assert_right_at_rest(&mut self) {
        self.rest();
        let Gauges { held, queue_depth, .. } = self.engine.gauges();
        assert_eq!((held, queue_depth), (0, 0), "work is left that nothing will start");
        let (view, priorities) = (&self.hub.view, self.priorities());
        for key in view.keys(Kind::Placement) {
            let placement = view.placement(&key).unwrap();
            let model = &self.engine.model;
            assert_eq!(
                model.cache.placements[model.placements.id(&key).unwrap()].priority,
                priorities[&key],
                "the priority of {key}"
            );
            if view::is_left_alone(placement) {
                continue;
            }
            for object in view.objects_of(&key).into_iter().filter(|it| it.metadata.deletion_timestamp.is_none()) {
                let copy = self.settings.record.then(|| json!(Names::from_iter(view::clusters_in(object))).to_string());
                assert_eq!(object.metadata.annotations.get(api::CLUSTERS_ANNOTATION), copy.as_ref(), "{key}");
            }
            let written = view.written(&key);
            assert!(written.iter().all(|cluster| view.is_candidate(&key.namespace, cluster)), "{key}: {written:?}");
            let misconfigured = view::condition(placement, api::MISCONFIGURED_CONDITION);
            assert_eq!(misconfigured.observed_generation, Some(placement.metadata.generation), "{key}");
            match api::effective_spec(placement) {
                Err(_) => assert_eq!(misconfigured.status, "True", "{key}"),
                Ok(spec) if misconfigured.status == "False" => {
                    let held_for = view::hold(placement).map_or("", |hold| &hold.reason);
                    assert_eq!(view.leaving(&key).filter(|_| held_for != "Unreachable"), None, "{key} still overlaps");
                    match held_for {
                        "Frozen" => assert!(self.is_frozen(&key.namespace, &spec)),
                        "TooManyRemovals" => {
                            assert!(spec.moves.max_removals.is_some() || self.settings.moves != Default::default())
                        }
                        "" | "RequestsNotGranted" | "Unreachable" | "DrainBlocked" => {
                            let is_granted = held_for != "RequestsNotGranted";
                            assert_eq!(view.record(&key) == Needs::of(&spec), is_granted, "the record of {key}");
                            self.assert_objects(&key, &spec);
                            self.assert_selection(&key, &spec, &priorities);
                        }
                        _ => panic!("{key} is held for {held_for}, which time should have ended"),
                    }
                }
                Ok(_) => {
                    assert!(
                        self.lacks_a_name(&key) || self.followers(&key).contains(&key),
                        "{key}: {}",
                        misconfigured.message
                    );
                }
            }
        }

        if self.a_record_is_only_in_memory() {
            return;
        }
        // Balance may have changed since a rebalance was held, so that it now moves nothing and is recorded as done.
        let held = self.engine.model.placements.iter().filter(|(_, it)| it.pending_rebalance().is_some());
        let held = held.filter(|(_, it)| it.holds().any(|hold| hold.reason.halts()));
        let records: Vec<Key> = held.map(|(_, it)| it.key.sibling(&object_name(&it.key.name, 0))).collect();
        let decisions = |sim: &Self| {
            let all = sim.hub.view.all(Kind::PlacementDecision);
            Vec::from_iter(
                all.map(|(key, it)| if records.contains(key) { &it.json["status"] } else { &it.json }.clone()),
            )
        };
        let (veteran, writes, before) = (self.engine.clone(), self.writes.len(), decisions(self));
        // Waits for scores and drains begin anew, which changes what a freeze is said to hold.
        let is_frozen =
            |key: &Key| veteran.model.placements.id(key).is_some_and(|id| veteran.model.freeze(id).is_some());
        // What the guard counts may change too: settling begins anew, and Balance has a say in a rebalance.
        let is_guarded = |key: &Key| {
            let placements = &veteran.model.placements;
            placements.id(key).is_some_and(|id| placements[id].holds().any(|hold| hold.token.is_some()))
        };
        let statuses = self.statuses_without_messages();
        self.restart();
        self.rest();
        // Room that is held after all can change why a cluster is rejected.
        let rewords = self.counts_what_was_left_behind() && self.statuses_without_messages() == statuses;
        let is_reworded = |key: &Key| rewords && self.hub.view.placement(key).is_some();
        let written = self.writes[writes..].iter().filter(|(_, key)| !records.contains(key));
        let written: Vec<_> =
            written.filter(|(_, key)| !(is_frozen(key) || is_guarded(key) || is_reworded(key))).collect();
        assert!(written.is_empty() && decisions(self) == before, "a restart at rest writes {written:?}");
        self.engine = veteran;
    }

    fn statuses_without_messages(&self) -> Vec<Option<api::PlacementStatus>> {
        let view = &self.hub.view;
        let mut all = Vec::from_iter(view.all(Kind::Placement).map(|(key, _)| view.placement(key)?.status.clone()));
        all.iter_mut().flatten().flat_map(|status| &mut status.conditions).for_each(|it| it.message.clear());
        all
    }

    fn lacks_a_name(&self, key: &Key) -> bool {
        let view = &self.hub.view;
        let mut objects = view.all(Kind::PlacementDecision).filter(|(it, _)| view::placement_of(it) == *key);
        key.name.len() > 63 || objects.any(|(it, _)| view::is_anothers(view.decision(it).unwrap()))
    }

    /// Another owner has a name of a placement, which therefore can't record its room, or how its groups were cut.
    fn a_record_is_only_in_memory(&self) -> bool {
        self.engine.model.placements.iter().any(|(_, it)| {
            let of_room = it.published.granted.is_some() && self.hub.view.record(&it.key).is_none();
            let of_groups = it.policy.stable_groups && it.published.grouping.record().is_none();
            (of_room || of_groups) && self.lacks_a_name(&it.key)
        })
    }

    /// Growth that a hold puts off keeps its reservations.
    fn holds_more_than_the_hub_shows(&self) -> bool {
        let keeps_reservations = self.engine.model.placements.iter().any(|(_, it)| {
            it.active().is_some_and(|active| !active.reserved.is_empty() && it.holds().any(|hold| hold.reason.halts()))
        });
        keeps_reservations || self.counts_what_was_left_behind()
    }

    /// A new leader doesn't know that a deleted placement's room was freed, if another now has its name.
    fn counts_what_was_left_behind(&self) -> bool {
        let model = &self.engine.model;
        let mut all = model.placements.iter();
        all.any(|(id, it)| self.hub.view.is_left_behind(&it.key) && !model.cache.placements[id].held.is_empty())
    }

    /// Those whose affinity names the placement, directly or through others.
    fn followers(&self, key: &Key) -> Vec<Key> {
        let view = &self.hub.view;
        let (mut found, mut unvisited) = (Vec::new(), vec![key.clone()]);
        while let Some(leader) = unvisited.pop() {
            for other in view.keys(Kind::Placement).into_iter().filter(|other| other.namespace == key.namespace) {
                let placement = view.placement(&other).filter(|placement| !view::is_left_alone(placement));
                let Some(spec) = placement.map(readable_spec) else { continue };
                let mut terms = spec.affinity.with.iter().chain(&spec.affinity.away_from);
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
            let (it, model) = (view.placement(key).unwrap(), &self.engine.model);
            if self.lacks_a_name(key) {
                // Its record may be only in memory.
                return model.placements[model.placements.id(key).unwrap()].own_priority;
            }
            let stated = readable_spec(it).priority.filter(|_| !view::is_left_alone(it)).unwrap_or(0);
            if view::is_left_alone(it) || view::condition(it, api::MISCONFIGURED_CONDITION).status == "True" {
                // A predecessor's record may not be its own.
                let is_own = !model.placements[model.placements.id(key).unwrap()].published.passes_again;
                return view.record(key).filter(|_| is_own).map_or(stated, |needs| needs.priority);
            }
            stated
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
        let knows_the_holders = !self.a_record_is_only_in_memory() && !self.holds_more_than_the_hub_shows();
        if let Some(wanted) = Needs::of(spec).filter(|wanted| needs.as_ref() != Some(wanted) && spec.sticky.is_none()) {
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
        let has_all = self.assert_reasons(key, spec) && selected.len() >= number.unwrap_or(1);
        assert_eq!(satisfied.status == "True", has_all, "{key}: {satisfied:?}");

        let yields = |holder: &Key| {
            let in_reach = match self.settings.preemption {
                PreemptionScope::Off => false,
                PreemptionScope::Namespace => holder.namespace == key.namespace,
                PreemptionScope::Hub => true,
            };
            let preempts = spec.preemption_policy.as_deref() == Some("PreemptLowerPriority");
            (preempts && in_reach && selected.len() < number.unwrap_or(1))
                && view.placement(holder).is_some_and(|it| !view::is_left_alone(it))
                && priorities[holder] < priorities[key]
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
            assert!(
                !fits
                    || selected.iter().all(|it| !view.is_drained(it))
                    || spec.sticky.is_some()
                    || !spec.tolerations.is_empty(),
                "{key} could leave for {cluster}"
            );
            let rank = |cluster| (Reverse(view.score(cluster)), cluster);
            let is_better = selected.iter().any(|other| rank(cluster.as_str()) < rank(other));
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
        let engine = &self.engine;
        assert!(engine.model.placements.keys().count() == 0 && engine.model.placements.needing_room().is_empty());
        assert!(engine.decisions.is_empty(), "decisions are left");
        assert!(engine.writer.is_empty() && engine.affinities.is_empty() && engine.waiting.is_empty());
        assert!(engine.queue.is_at_rest() && engine.limits.is_empty());
        assert!(engine.drains.is_empty() && engine.orphans.is_empty());
        let cache = format!("{:?}", engine.model.cache);
        assert!(!cache.replace("\"\"", "").contains('"'), "the fleet still has a name: {cache}");
        assert_eq!(engine.model.cache.usage.highest(), 0);
        self.rest();
    }
}
