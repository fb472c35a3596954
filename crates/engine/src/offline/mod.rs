//! Drives the engine without a hub: its writes go to a store in memory.

mod store;

use jiff::Timestamp;
pub use store::Store;

use crate::engine::{Engine, Event, Lane, Notice, Settings};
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
        let mut engine = Engine::new(settings);
        engine.presume_connected();
        Self { engine, store: Store::default(), now, notices: Vec::new() }
    }

    /// Takes the lead, and writes to the store all that will land, however long the rate limits would hold it.
    pub fn decide(&mut self) {
        self.engine.lift_rate_limits();
        // To take the lead anew would evaluate every placement.
        if !self.engine.is_leading() {
            self.send(Event::Lead);
        }
        self.settle();
    }

    pub fn send(&mut self, event: Event) {
        self.engine.handle(event, self.now);
    }

    #[cfg(test)]
    pub fn put(&mut self, kind: api::Kind, object: serde_json::Value) -> serde_json::Result<()> {
        self.store.put(kind, object).map(|object| self.send(Event::Put(object)))
    }

    #[cfg(test)]
    pub fn remove(&mut self, kind: api::Kind, key: api::Key) {
        if let Some(version) = self.store.remove(kind, &key) {
            self.send(Event::Deleted { kind, key, version });
        }
    }

    /// Does all that there is to do at this moment. Returns the number of requests that it took.
    pub fn settle(&mut self) -> usize {
        let mut requests = 0;
        loop {
            self.think();
            // All land together, so that the room which they free is looked at once, and not after each of them.
            let wave: Vec<_> = std::iter::from_fn(|| self.engine.next_request()).collect();
            if wave.is_empty() {
                return requests;
            }
            requests += wave.len();
            for request in wave {
                let reply = self.store.serve(&request);
                self.send(Event::Replied(request.id, reply));
            }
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
