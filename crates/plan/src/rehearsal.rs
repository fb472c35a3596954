//! Runs the engine on a [`World`].

use std::collections::{BTreeMap, BTreeSet};

use api::{CLUSTERS_ANNOTATION, HISTORY_ANNOTATION, Kind, Object, REASONS_ANNOTATION};
use engine::cache::ReportEvent;
use engine::offline::DryRun;
use engine::{Event, Key, Settings};
use jiff::Timestamp;

use crate::apply::to_value;
use crate::world::World;

impl World {
    /// A process that has listed the world and then seen its edits. It stands by, with its CEL verdicts in.
    pub fn dry_run(&self, settings: Settings, now: Timestamp) -> serde_json::Result<DryRun> {
        self.with_edits(self.dry_run_before_edits(settings, now)?)
    }

    /// Makes [`Self::dry_run`] of [`Self::dry_run_before_edits`].
    pub(crate) fn with_edits(&self, mut dry_run: DryRun) -> serde_json::Result<DryRun> {
        for (kind, key, object) in self.edits() {
            let event = match object {
                Some(object) => Event::Put(admit(&mut dry_run, kind, object)?),
                None => Event::Deleted {
                    kind,
                    key: key.clone(),
                    version: dry_run.store.remove(kind, key).unwrap_or_default(),
                },
            };
            dry_run.send(event);
        }
        dry_run.settle();
        Ok(dry_run)
    }

    /// [`Self::dry_run`], without the edits.
    pub fn dry_run_before_edits(&self, settings: Settings, now: Timestamp) -> serde_json::Result<DryRun> {
        let mut dry_run = DryRun::new(settings, now);
        for kind in Kind::ALL {
            let objects =
                self.unedited(kind).map(|object| admit(&mut dry_run, kind, object)).collect::<Result<_, _>>()?;
            dry_run.send(Event::Listed { kind, objects, unreadable: Vec::new() });
        }
        for report in &self.reports {
            dry_run.send(Event::Reports(report.kind, ReportEvent::Put(report.clone())));
        }
        dry_run.settle();
        Ok(dry_run)
    }

    /// The world as a controller would leave it, with no edits.
    pub fn outcome(&self, settings: Settings, now: Timestamp) -> serde_json::Result<World> {
        let mut dry_run = self.dry_run(settings, now)?;
        dry_run.decide();
        // The store's UIDs are made up, and must not be taken for a server's.
        let real: BTreeSet<_> = self.placements().map(|placement| &placement.metadata.uid).collect();
        let mut outcome = World::default();
        for kind in Kind::ALL {
            if !matches!(kind, Kind::Placement | Kind::PlacementDecision) {
                self.list(kind).for_each(|object| outcome.insert(kind, object.clone()));
            }
            for mut object in dry_run.store.list(kind) {
                match &mut object {
                    Object::Placement(it) if !real.contains(&it.metadata.uid) => it.metadata.uid.clear(),
                    Object::Decision(it) => {
                        it.metadata.owner_references.retain(|owner| real.contains(&owner.uid));
                        self.drop_made_up_record(&Key::of(&it.metadata), &mut it.metadata.annotations);
                    }
                    _ => {}
                }
                outcome.insert(kind, object);
            }
        }
        Ok(outcome)
    }

    /// The record of a decision that a dry run created has the time, and lags behind later changes of its status.
    pub(crate) fn drop_made_up_record(&self, decision: &Key, annotations: &mut BTreeMap<String, String>) {
        if self.get(Kind::PlacementDecision, decision).is_none() {
            annotations
                .retain(|name, _| ![HISTORY_ANNOTATION, CLUSTERS_ANNOTATION, REASONS_ANNOTATION].contains(&&**name));
        }
    }
}

/// Only the kinds that the engine writes go into the store.
fn admit(dry_run: &mut DryRun, kind: Kind, object: &Object) -> serde_json::Result<Object> {
    match object {
        Object::Placement(_) | Object::Decision(_) => dry_run.store.put(kind, to_value(object)?),
        _ => Ok(object.clone()),
    }
}
