//! Drives the engine without a hub: its writes go to a store in memory.

mod apply;
mod shuffle;
mod store;
mod world;

use std::collections::BTreeSet;

use jiff::Timestamp;

pub use store::Store;
pub use world::World;

use crate::api::Kind;
use crate::engine::{Engine, Event, Key, Lane, Notice, Object, Settings};
use crate::schedule::Untimed;

/// CEL runs on the caller's thread, which needs a stack of [`STACK_BYTES`](crate::select::cel::STACK_BYTES).
#[derive(Clone)]
pub struct DryRun {
    pub engine: Engine,
    pub store: Store,
    pub now: Timestamp,
    pub notices: Vec<Notice>,
}

impl DryRun {
    /// The engine stands by until it is sent [`Event::Lead`].
    pub fn new(settings: Settings, now: Timestamp) -> Self {
        Self { engine: Engine::new(settings), store: Store::default(), now, notices: Vec::new() }
    }

    /// A process that has listed the world and then seen its edits. It stands by, with its CEL verdicts in.
    pub fn of(world: &World, settings: Settings, now: Timestamp) -> serde_json::Result<Self> {
        let mut dry_run = Self::before_edits(world, settings, now)?;
        world.edits().try_for_each(|(kind, key, object)| dry_run.edit(kind, key, object))?;
        dry_run.settle();
        Ok(dry_run)
    }

    /// [`Self::of`], without the edits.
    pub fn before_edits(world: &World, settings: Settings, now: Timestamp) -> serde_json::Result<Self> {
        let mut dry_run = Self::new(settings, now);
        for kind in Kind::ALL {
            let objects = world.unedited(kind).map(|object| dry_run.admit(kind, object)).collect::<Result<_, _>>()?;
            dry_run.send(Event::Listed { kind, objects, unreadable: Vec::new() });
        }
        dry_run.settle();
        Ok(dry_run)
    }

    /// The world as a controller would leave it, with no edits.
    pub fn outcome(world: &World, settings: Settings, now: Timestamp) -> serde_json::Result<World> {
        let mut dry_run = Self::of(world, settings, now)?;
        dry_run.decide();
        // The store's UIDs are made up, and must not be taken for a server's.
        let real: BTreeSet<_> = world.placements().map(|placement| &placement.metadata.uid).collect();
        let mut outcome = World::default();
        for kind in Kind::ALL {
            if !matches!(kind, Kind::Placement | Kind::PlacementDecision) {
                world.list(kind).for_each(|object| outcome.insert(kind, object.clone()));
            }
            for mut object in dry_run.store.list(kind) {
                match &mut object {
                    Object::Placement(it) if !real.contains(&it.metadata.uid) => it.metadata.uid.clear(),
                    Object::Decision(it) => it.metadata.owner_references.retain(|owner| real.contains(&owner.uid)),
                    _ => {}
                }
                outcome.insert(kind, object);
            }
        }
        Ok(outcome)
    }

    /// Sets the object, or deletes it.
    fn edit(&mut self, kind: Kind, key: &Key, object: Option<&Object>) -> serde_json::Result<()> {
        let event = match object {
            Some(object) => Event::Put(self.admit(kind, object)?),
            None => {
                Event::Deleted { kind, key: key.clone(), version: self.store.remove(kind, key).unwrap_or_default() }
            }
        };
        self.send(event);
        Ok(())
    }

    /// Only the kinds that the engine writes go into the store.
    fn admit(&mut self, kind: Kind, object: &Object) -> serde_json::Result<Object> {
        match object {
            Object::Placement(_) | Object::Decision(_) => self.store.put(kind, apply::to_value(object)?),
            _ => Ok(object.clone()),
        }
    }

    /// Takes the lead, and writes to the store all that will land, however long the rate limits would hold it.
    pub fn decide(&mut self) {
        self.lead();
        self.settle();
    }

    /// [`Self::decide`], up to the first request.
    pub fn lead(&mut self) {
        self.engine.lift_rate_limits();
        self.send(Event::Lead);
        self.think();
    }

    pub fn send(&mut self, event: Event) {
        self.engine.handle(event, self.now);
    }

    #[cfg(test)]
    pub fn put(&mut self, kind: Kind, object: serde_json::Value) -> serde_json::Result<()> {
        self.store.put(kind, object).map(|object| self.send(Event::Put(object)))
    }

    #[cfg(test)]
    pub fn remove(&mut self, kind: Kind, key: Key) {
        if let Some(version) = self.store.remove(kind, &key) {
            self.send(Event::Deleted { kind, key, version });
        }
    }

    /// Does all that there is to do at this moment. Returns the number of requests that it took.
    pub fn settle(&mut self) -> usize {
        let mut requests = 0;
        loop {
            self.think();
            let Some(request) = self.engine.next_request() else { return requests };
            let reply = self.store.serve(&request);
            self.send(Event::Replied(request.id, reply));
            requests += 1;
        }
    }

    /// Does all that takes no request.
    fn think(&mut self) {
        loop {
            while self.engine.step(self.now, &Untimed) {}
            self.notices.extend(std::iter::from_fn(|| self.engine.next_notice()));
            let Some(job) = self.engine.next_job(Lane::Quick).or_else(|| self.engine.next_job(Lane::Slow)) else {
                return;
            };
            self.send(Event::Computed(job.run()));
        }
    }

    /// Lets time pass until `end`, settling whenever a timer is due.
    #[cfg(test)]
    pub fn run_until(&mut self, end: Timestamp) -> usize {
        let mut requests = self.settle();
        while let Some(wake) = self.engine.next_wake().map(|wake| wake.wall).filter(|&wake| wake <= end) {
            self.now = self.now.max(wake);
            requests += self.settle();
        }
        self.now = self.now.max(end);
        requests
    }
}
