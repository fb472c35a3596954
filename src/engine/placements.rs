//! A placement's life in the engine: it comes, changes, is taken over or left alone, and goes.

use std::sync::Arc;

use super::model::{Duty, Tracked};
use super::outbox::Outbox;
use super::pacing::Pace;
use super::{Engine, Key, Settings};
use crate::api::{self, Metadata};
use crate::fleet::{PlacementId, Resident};
use crate::policy::{Defaults, Policy};
use crate::publish::{self, Layout};

const SPEC_CHANGED: &str = "the placement changed";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

fn is_ours(metadata: &Metadata, settings: &Settings) -> bool {
    let disabled =
        metadata.annotations.get(api::DISABLE_ANNOTATION).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let wanted = match metadata.annotations.get(api::SCHEDULER_ANNOTATION) {
        Some(scheduler) => *scheduler == settings.scheduler_name && (disabled || !settings.claimed_only),
        None => !disabled && !settings.claimed_only,
    };
    wanted && metadata.deletion_timestamp.is_none()
}

fn same_intent(a: &api::Placement, b: &api::Placement) -> bool {
    fn own_annotations(placement: &api::Placement) -> impl Iterator<Item = (&String, &String)> {
        placement.metadata.annotations.iter().filter(|(key, _)| key.starts_with(api::ANNOTATION_PREFIX))
    }
    a.metadata.generation == b.metadata.generation && a.spec == b.spec && own_annotations(a).eq(own_annotations(b))
}

impl Engine {
    pub(super) fn put_placement(&mut self, key: Key, mut wire: api::Placement) {
        wire.metadata.annotations.remove(LAST_APPLIED);
        if self.model.ids.get(&key).is_some_and(|&id| *self.model.placements[id].uid != *wire.metadata.uid) {
            self.remove_placement(&key);
        }
        let known = self.model.ids.get(&key).copied();
        let id = known.unwrap_or_else(|| self.add_placement(key, &wire.metadata));
        let ours = is_ours(&wire.metadata, &self.model.settings);
        let placement = &mut self.model.placements[id];
        let old = std::mem::replace(&mut placement.object, Arc::new(wire));
        let status_changed = old.status != placement.object.status;

        let changed_hands = std::mem::replace(&mut placement.ours, ours) != ours;
        if known.is_none() || changed_hands || !same_intent(&old, &placement.object) {
            match self.model.duty(id) {
                Some(duty) => duty.required = Some(SPEC_CHANGED),
                None if known.is_none() || changed_hands => self.drop_duty(id),
                None => {}
            }
            self.compile(id);
        }
        if changed_hands {
            self.set_stuck(id, false);
            self.advance(id);
        }
        if status_changed {
            self.status_changed(id);
        }
    }

    fn add_placement(&mut self, key: Key, metadata: &Metadata) -> PlacementId {
        let (namespace, name) = (key.namespace.clone(), key.name.clone());
        self.model.fleet.residents.insert(Resident {
            namespace,
            name,
            created: metadata.creation_timestamp,
            ..Resident::default()
        });
        let id = self.model.placements.insert(Tracked {
            key: key.clone(),
            uid: metadata.uid.as_str().into(),
            ..Tracked::default()
        });
        self.agenda.reset(id, self.model.now);
        self.agenda.reorder();
        self.model.ids.insert(key.clone(), id);
        self.reassign_decisions(&key);
        id
    }

    pub(super) fn remove_placement(&mut self, key: &Key) {
        let Some(id) = self.model.ids.remove(key) else { return };
        self.model.placements[id].ours = false;
        self.drop_duty(id);
        self.compile(id);
        self.reassign_decisions(key);
        self.mirror(id);
        self.decisions.stale_mirrors.remove(&id);
        self.links.forget(&key.namespace, id);
        self.model.placements.remove(id);
        self.model.fleet.residents.remove(id);
    }

    pub(super) fn compile(&mut self, id: PlacementId) {
        let model = &mut self.model;
        let Settings { max_updates_per_minute, publish_scores, .. } = model.settings;
        let defaults = Defaults { max_updates_per_minute, publish_scores };
        let placement = &mut model.placements[id];
        let policy = match placement.ours {
            true => Policy::compile(&placement.object, defaults, &mut model.fleet, id, model.now),
            false => Policy::default(),
        };
        placement.scope = model.fleet.sets.scope(&placement.key.namespace, &policy.cluster_sets);
        match policy.grant {
            Some(_) => model.needy.insert(id),
            None => model.needy.remove(&id),
        };
        self.links.note(&placement.key.namespace, id, !policy.affinity.is_empty());
        // The old policy goes last, so that what both use is not computed again.
        std::mem::replace(&mut placement.policy, policy).release(&mut model.fleet, id);
        self.mark(id);
        self.agenda[id].memo = None;
        self.reprioritize(id);
        self.wake_if_blocking(id);
    }

    pub(super) fn set_leading(&mut self, leading: bool) {
        self.model.leading = leading;
        self.waiting.restart();
        let ids: Vec<_> = self.model.placements().map(|(id, _)| id).collect();
        ids.into_iter().for_each(|id| self.drop_duty(id));
    }

    /// From here on the placement's objects say what is published, until it is taken over.
    pub(super) fn drop_duty(&mut self, id: PlacementId) {
        self.leave_line(id);
        self.withdraw(id);
        self.stop_waiting(id);
        self.model.placements[id].duty = None;
        self.timers.clear_placement(id);
        self.agenda.reset(id, self.model.now);
        self.set_stuck(id, false);
        self.decisions.stale_mirrors.insert(id);
    }

    pub(super) fn mirror_stale(&mut self) {
        while let Some(id) = self.decisions.stale_mirrors.pop_first() {
            self.mirror(id);
        }
    }

    fn mirror(&mut self, id: PlacementId) {
        let placement = &mut self.model.placements[id];
        let objects = self.decisions.of(&placement.key, id);
        let first = publish::object_name(&placement.key.name, 0);
        let marks = objects.iter().find(|object| object.name == first).map(|object| &object.content.marks);
        // An earlier placement of this name gave up its room when it was deleted, so its record grants nothing.
        let own = marks.filter(|marks| marks.owner.as_ref() == Some(&placement.uid));
        placement.granted = own.and_then(|marks| publish::decode_grant(marks.granted.as_ref()?)).map(Arc::new);
        placement.rebalanced = marks.and_then(|marks| marks.rebalanced.clone());
        let layout = Layout::observed(objects.into_iter());
        self.set_layout(id, layout);
        self.reserve(id, std::iter::empty());
        self.reprioritize(id);
    }

    /// Makes what its objects hold the placement's published decision.
    pub(super) fn take_over(&mut self, id: PlacementId) {
        let placement = &self.model.placements[id];
        if placement.duty.is_some() {
            return;
        }
        let object = &placement.object;
        let groups = object.status.iter().flat_map(|status| &status.decision_groups);
        let mut duty = Duty {
            announced: object.status.is_some() && placement.layout.cluster_count() > 0,
            pace: Pace::resuming(
                object.status.as_ref().and_then(|status| status.last_score_update_time),
                self.model.now,
            ),
            outbox: Outbox::new(groups.map(|group| group.decisions.len()).sum()),
            ..Duty::default()
        };
        duty.required = if self.decisions.of(&placement.key, id).is_empty() {
            Some("the first decision")
        } else if !publish::is_current(object) {
            Some("its status is for an earlier spec, or from another controller")
        } else if !publish::describes(object, &placement.layout) || !self.plan_for(id, &duty).is_empty() {
            Some("an earlier update was left unfinished")
        } else {
            None
        };
        self.model.placements[id].duty = Some(Box::new(duty));
    }
}
