//! Drives the engine one turn at a time, and shows the reference the same hub.

mod checks;
mod plain;

use std::collections::BTreeMap;

use api::Kind;
use checks::Record;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::dice::Dice;
use crate::engine::tests::reference::{Holdings, Hub};
use crate::engine::{Engine, Event, Job, Key, Lane, Object, Settings};
use crate::offline::DryRun;
use crate::schedule::Untimed;

/// How often each thing of interest happened.
pub type Tally = BTreeMap<&'static str, usize>;

/// What the engine is held against.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Oracle {
    /// The reference, under settings that leave few holds.
    Reference,
    /// A copy of itself that skips no evaluation, under any settings.
    PlainEvaluation,
}

const MOST_STEPS: usize = 5_000;

pub struct Referee {
    oracle: Oracle,
    dry_run: DryRun,
    hub: Hub,
    holdings: BTreeMap<Key, Holdings>,
    records: BTreeMap<Key, Record>,
    /// A job that has been handed out, and whose result is yet to come.
    job: Option<Job>,
    dice: Dice,
    /// While this is false, the engine is not told of changes.
    pub watching: bool,
    pub writes: usize,
    pub tally: Tally,
    pub log: Vec<String>,
}

impl Referee {
    pub fn new(oracle: Oracle, settings: Settings, now: Timestamp, seed: u64) -> Self {
        Self {
            oracle,
            log: vec![format!("{settings:?}")],
            dry_run: DryRun::new(settings.clone(), now),
            hub: Hub::new(settings, now),
            holdings: BTreeMap::new(),
            records: BTreeMap::new(),
            job: None,
            dice: Dice::new(seed),
            watching: true,
            writes: 0,
            tally: Tally::new(),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.hub.now
    }

    /// A held placement has yet to look at an earlier score, and does so at its next evaluation.
    pub fn has_put_off(&self) -> bool {
        self.dry_run.engine.queue.has_put_off()
    }

    pub fn get(&self, kind: Kind, key: &Key) -> Option<Value> {
        self.dry_run.store.get(kind, key)
    }

    pub fn put(&mut self, kind: Kind, mut object: Value) {
        self.log.push(format!("put {kind} {object}"));
        if kind != Kind::Placement {
            object["metadata"]["uid"] = "constant".into();
        }
        let object = self.dry_run.store.put(kind, object).unwrap();
        if let Object::Placement(new) = &object {
            let key = Key::of(&new.metadata);
            let old = self.hub.placements.get(&key).map(|old| &old.metadata);
            let differs =
                |name: &str| old.is_some_and(|old| old.annotations.get(name) != new.metadata.annotations.get(name));
            let edited = old.is_none_or(|old| old.generation != new.metadata.generation)
                || (differs(api::REBALANCE_ANNOTATION) && !self.hub.is_left_alone(&key));
            self.holdings.entry(key.clone()).or_default();
            let record = self.records.entry(key).or_default();
            record.edited |= edited;
            record.stirred |= differs(api::DISABLE_ANNOTATION);
        }
        self.hub.put(object.clone());
        self.note_binding(kind);
        self.tell(Event::Put(object));
    }

    pub fn remove(&mut self, kind: Kind, key: &Key) {
        let Some(version) = self.dry_run.store.remove(kind, key) else { return };
        self.log.push(format!("remove {kind} {key}"));
        self.hub.remove(kind, key);
        self.note_binding(kind);
        self.tell(Event::Deleted { kind, key: key.clone(), version });
    }

    /// The state names the bindings in use, so any change of one may be followed by an evaluation.
    fn note_binding(&mut self, kind: Kind) {
        self.records.values_mut().for_each(|record| record.stirred |= kind == Kind::ManagedClusterSetBinding);
    }

    /// Deletes the objects of a placement that is gone.
    pub fn collect_garbage(&mut self, key: &Key) {
        self.holdings.remove(key);
        self.records.remove(key);
        self.hub.applied.remove(key);
        let objects = self.dry_run.store.list(Kind::PlacementDecision).map(|object| Key::of(object.metadata()));
        let owned = |object: &Key| object.namespace == key.namespace && object.name.starts_with(&*key.name);
        for object in objects.filter(owned).collect::<Vec<_>>() {
            self.remove(Kind::PlacementDecision, &object);
        }
    }

    pub fn relist(&mut self, kind: Kind) {
        self.log.push(format!("relist {kind}"));
        self.dry_run.send(Event::Listing(kind));
        let objects = self.dry_run.store.list(kind).collect();
        self.tell(Event::Listed { kind, objects, unreadable: Vec::new() });
    }

    pub fn restart(&mut self) {
        self.settle();
        self.log.push("restart".into());
        self.dry_run.engine = Engine::new(self.hub.settings.clone());
        self.records.values_mut().for_each(|record| record.stirred = true);
        Kind::ALL.into_iter().for_each(|kind| self.relist(kind));
        self.dry_run.send(Event::Lead);
        self.dry_run.engine.catch_up(self.hub.now.into());
    }

    fn tell(&mut self, event: Event) {
        if self.watching {
            self.dry_run.send(event);
            self.forget_written();
            self.observe();
        }
    }

    /// Takes up to this many steps, in any order that a controller might. Returns whether it ran out of work.
    pub fn work(&mut self, steps: usize) -> bool {
        let kinds = [Self::take_turn, Self::take_turn, Self::compute, Self::serve];
        (0..steps).any(|_| {
            let first = self.dice.below(kinds.len());
            !(0..kinds.len()).any(|offset| kinds[(first + offset) % kinds.len()](self))
        })
    }

    fn take_turn(&mut self) -> bool {
        let engine = &mut self.dry_run.engine;
        engine.catch_up(self.hub.now.into());
        if self.oracle == Oracle::PlainEvaluation {
            return self.take_step();
        }
        let Some(id) = engine.next_turn() else { return false };
        let placement = &engine.model.placements[id];
        let (key, was_writing) = (placement.key.clone(), placement.update().is_some());
        let state = placement.published.state().clone();
        if engine.serve(id, &Untimed) {
            let stores = state != *engine.model.placements[id].published.state();
            self.check_evaluation(&key, was_writing, stores);
            self.observe();
        }
        self.forget_written();
        true
    }

    fn compute(&mut self) -> bool {
        let Some(job) = self.job.take() else {
            // A turn that finds no work may still ask for verdicts.
            let engine = &mut self.dry_run.engine;
            self.job = engine.next_job(Lane::Quick).or_else(|| engine.next_job(Lane::Slow));
            return self.job.is_some();
        };
        self.dry_run.send(Event::Computed(job.run()));
        true
    }

    fn serve(&mut self) -> bool {
        let Some(request) = self.dry_run.engine.next_request() else { return false };
        self.log.push(format!("  write {} {}", request.kind, request.key));
        self.writes += 1;
        let reply = self.dry_run.store.serve(&request);
        self.dry_run.send(Event::Replied(request.id, reply));
        self.forget_written();
        true
    }

    /// Does all that there is to do at this moment, and checks that nothing was skipped that mattered.
    pub fn settle(&mut self) {
        if !self.dry_run.engine.model.leading {
            return;
        }
        // A timer may lead to a write without a turn.
        self.dry_run.engine.catch_up(self.hub.now.into());
        assert!(self.work(MOST_STEPS) && self.work(1), "the engine does not come to rest");
        while self.dry_run.engine.next_notice().is_some() {}
        match self.oracle {
            Oracle::Reference => self.check_skips(),
            Oracle::PlainEvaluation => self.check_against_plain_evaluation(),
        }
    }

    /// Stops at every timer on the way.
    pub fn pass(&mut self, seconds: i64) {
        let end = self.now() + SignedDuration::from_secs(seconds);
        while self.now() < end {
            let now = self.dry_run.engine.next_wake().map(|wake| wake.wall).map_or(end, |wake| wake.min(end));
            assert!(now > self.now(), "a timer is still due after the engine has settled");
            self.log.push(format!("at {now}"));
            (self.hub.now, self.dry_run.now) = (now, now);
            self.observe();
            self.settle();
        }
    }

    /// When input stops, writes stop.
    pub fn come_to_rest(&mut self) {
        // The brake is the longest wait.
        self.pass(1800);
        assert_eq!(
            self.dry_run.engine.next_wake().map(|wake| wake.wall),
            None,
            "the engine still has plans, minutes after the last event"
        );
        assert_eq!(self.dry_run.engine.gauges().held, 0);
    }

    fn count(&mut self, what: &'static str, times: usize) {
        *self.tally.entry(what).or_default() += times;
    }
}
