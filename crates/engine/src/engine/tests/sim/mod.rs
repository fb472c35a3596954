//! The engine against a model API server, one small move at a time, with the invariants checked after each.

mod checks;
mod consumer;
mod hub;
mod moving;
mod quotas;
mod random;
mod readiness;
mod ready_replicas;
mod rest;
mod restart;
mod run;
mod shares;
mod user;
mod view;

use std::collections::BTreeMap;
use std::time::Duration;

use api::Kind;
use hub::Hub;
use jiff::Timestamp;
pub use user::*;
pub use view::Names;
use view::{View, placement_of};

use crate::clock::Now;
use crate::engine::{Engine, Event, Job, Key, Lane, Notice, Reply, Request, Settings, Verb};
use crate::select::cel::STACK_BYTES;

#[derive(Clone)]
enum Watch {
    /// A list is to be requested.
    Ended,
    /// A list is on its way, as of this version.
    Listing(View, u64),
    /// All up to this version is delivered.
    At(u64),
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Standby,
    /// It has the Lease, and waits for its lists.
    Elected,
    Leader,
}

struct Flight {
    request: Request,
    intent: checks::Intent,
    /// None until the server has seen the request.
    reply: Option<Reply>,
}

pub struct Sim {
    pub hub: Hub,
    pub engine: Engine,
    /// Each accepted write: when, and to which object.
    pub writes: Vec<(Timestamp, Key)>,
    pub reads: usize,
    pub refusals: usize,
    pub notices: Vec<Notice>,
    /// The server fails every write for these placements, with this `Retry-After`.
    pub failing: BTreeMap<Key, Option<Duration>>,
    /// The server refuses every write to these objects.
    pub refused: Vec<Key>,
    /// Requests about these objects hang while it settles.
    pub hanging: Vec<Key>,
    /// How far the controller's wall clock has been set back.
    pub clock_set_back: Duration,
    /// These kinds' watches deliver nothing while it settles.
    pub stalled_kinds: Vec<Kind>,
    pub stalled_lanes: Vec<Lane>,
    /// Off in a scenario that uses what [`View`] can't work out, and so judges each selection itself.
    pub checks_selection: bool,
    /// In its place, the shares are checked.
    checks_replicas: bool,
    pub consumers: consumer::Consumers,
    settings: Settings,
    role: Role,
    watches: BTreeMap<Kind, Watch>,
    /// What the watches have delivered.
    seen: View,
    flights: Vec<Flight>,
    jobs: Vec<(Lane, Job)>,
    excuses: checks::Excuses,
    moves: moving::MoveLog,
    floors: readiness::Floors,
    replica_floors: ready_replicas::Floors,
    traces: bool,
}

impl Sim {
    pub fn new(settings: Settings) -> Self {
        let mut sim = Self {
            hub: Hub { now: "2026-01-01T00:00:00Z".parse().unwrap(), ..Hub::default() },
            engine: Engine::new(settings.clone()),
            writes: Vec::new(),
            reads: 0,
            refusals: 0,
            notices: Vec::new(),
            failing: BTreeMap::new(),
            refused: Vec::new(),
            hanging: Vec::new(),
            clock_set_back: Duration::ZERO,
            stalled_kinds: Vec::new(),
            stalled_lanes: Vec::new(),
            checks_selection: true,
            checks_replicas: false,
            consumers: consumer::Consumers::default(),
            settings,
            role: Role::Standby,
            watches: BTreeMap::new(),
            seen: View::default(),
            flights: Vec::new(),
            jobs: Vec::new(),
            excuses: checks::Excuses::default(),
            moves: moving::MoveLog::default(),
            floors: readiness::Floors::default(),
            replica_floors: ready_replicas::Floors::default(),
            traces: std::env::var_os("PLACEWRIGHT_TRACE").is_some(),
        };
        sim.elect();
        sim
    }

    /// The process dies, and another starts.
    pub fn restart(&mut self) {
        self.trace(format_args!("restart"));
        self.engine = Engine::new(self.settings.clone());
        self.flights.clear();
        self.jobs.clear();
        if !self.consumers.on_hub.is_empty() || !self.consumers.seen.is_empty() {
            self.lose_sight_of_reports(crate::cache::View::Listing);
        }
        self.elect();
    }

    /// Does all that there is to do at this moment.
    pub fn settle(&mut self) {
        self.settle_within(usize::MAX);
    }

    /// Stops early after this many writes, with the last one's reply on its way. Returns whether it was done before.
    pub fn settle_within(&mut self, writes: usize) -> bool {
        let limit = self.writes.len().saturating_add(writes);
        for _ in 0..10_000 {
            if self.writes.len() >= limit {
                return false;
            }
            if self.evaluate_one() {
                continue;
            }
            self.start_jobs();
            if let Some(job) = self.jobs.iter().position(|(lane, _)| !self.stalled_lanes.contains(lane)) {
                self.finish_job(job);
            } else if let Some(index) = self.flights.iter().position(|it| !self.hanging.contains(&it.request.key)) {
                let Flight { request, reply, .. } = &mut self.flights[index];
                let writes = !matches!(request.verb, Verb::Get);
                match self.failing.get(&placement_of(&request.key)).filter(|_| writes) {
                    _ if reply.is_some() => self.answer(index),
                    Some(&retry_after) => *reply = Some(Reply::Failed { retry_after }),
                    None if writes && self.refused.contains(&request.key) => {
                        self.refusals += 1;
                        *reply = Some(Reply::Refused { message: "denied by policy".into() });
                    }
                    None => self.serve(index),
                }
            } else if !self.send() && !self.let_consumers_catch_up() {
                return true;
            }
        }
        panic!("the engine is busy without end, and no time passes");
    }

    /// Delivers all that the watches have, and evaluates nothing.
    pub fn deliver_all(&mut self) {
        for kind in Kind::ALL {
            while !self.stalled_kinds.contains(&kind) && self.deliver(kind) {}
        }
        while self.deliver_report() {}
    }

    /// Delivers all, and stops after one evaluation. Returns whether there may be more.
    pub fn evaluate_one(&mut self) -> bool {
        self.deliver_all();
        self.evaluate()
    }

    /// Lets time pass, and settles whenever a timer is due.
    pub fn wait(&mut self, seconds: f64) {
        let end = self.hub.now + Duration::from_secs_f64(seconds);
        self.settle();
        while let Some(wake) = self.next_wake().filter(|&wake| wake <= end) {
            assert!(wake > self.hub.now, "a timer that is due makes the driver spin");
            self.hub.now = wake;
            self.settle();
        }
        self.hub.now = end;
    }

    /// Lets time pass until no timer is left.
    pub fn rest(&mut self) {
        for _ in 0..1000 {
            self.settle();
            let Some(wake) = self.next_wake() else { return };
            self.hub.now = self.hub.now.max(wake);
        }
        panic!("the engine never comes to rest");
    }

    /// The next write is served, and the engine hears only that it failed.
    pub fn lose_a_reply(&mut self) {
        self.settle_within(1);
        self.flights[0].reply = Some(Reply::Failed { retry_after: Some(Duration::from_secs(1)) });
        self.answer(0);
    }

    /// The next request is a read, and its reply is then on its way.
    pub fn serve_a_read(&mut self) {
        while self.evaluate() {}
        assert!(self.send() && matches!(self.flights[0].request.verb, Verb::Get));
        self.serve(0);
    }

    /// The kind is listed anew, ahead of any reply that is on its way.
    pub fn relist(&mut self, kind: Kind) {
        self.end_watch(kind);
        while self.deliver(kind) {}
    }

    /// With `PLACEWRIGHT_TRACE` set, a test that fails shows every move that led there.
    fn trace(&self, what: std::fmt::Arguments) {
        if self.traces {
            println!("{:.3} v{} {what}", self.hub.now, self.hub.version);
        }
    }

    fn trace_the_hub(&self) {
        let kinds = [Kind::ManagedCluster, Kind::ManagedClusterSetBinding, Kind::Placement, Kind::PlacementDecision];
        for (key, stored) in kinds.into_iter().filter(|_| self.traces).flat_map(|kind| self.hub.view.all(kind)) {
            self.trace(format_args!("the hub has {key}: {}", stored.json));
        }
    }

    pub fn requests_under_way(&self) -> usize {
        self.flights.len()
    }

    pub fn configure(&mut self, change: impl FnOnce(&mut Settings)) {
        self.run_timers();
        change(&mut self.settings);
        self.handle(Event::Settings(Box::new(self.settings.clone())));
    }

    /// By the hub's clock, which no one sets.
    pub fn next_wake(&self) -> Option<Timestamp> {
        self.engine.next_wake().map(|wake| Now::default().at(wake.monotonic).wall)
    }

    fn now(&self) -> Now {
        Now { wall: self.hub.now - self.clock_set_back, ..self.hub.now.into() }
    }

    fn handle(&mut self, event: Event) {
        self.run_timers();
        self.engine.handle(event, self.now());
    }

    fn elect(&mut self) {
        self.role = Role::Elected;
        Kind::ALL.into_iter().for_each(|kind| self.end_watch(kind));
    }

    /// As after a clean handover: the watches catch up, and nothing is listed.
    fn inherit(&mut self) {
        for kind in Kind::ALL {
            while self.deliver(kind) {}
        }
        self.lead();
    }

    fn lead(&mut self) {
        self.trace(format_args!("lead"));
        self.role = Role::Leader;
        self.handle(Event::Lead);
    }

    /// Requests under way are cut off, whether or not the server has seen them.
    fn depose(&mut self) {
        self.trace(format_args!("stand by"));
        self.role = Role::Standby;
        self.handle(Event::StandBy);
        for flight in std::mem::take(&mut self.flights) {
            self.handle(Event::Replied(flight.request.id, Reply::Failed { retry_after: None }));
        }
    }

    pub fn end_watch(&mut self, kind: Kind) {
        self.trace(format_args!("watch of {kind} ends"));
        self.watches.insert(kind, Watch::Ended);
        self.handle(Event::Listing(kind));
    }

    /// Takes one kind's watch a step further. Returns whether there was one.
    fn deliver(&mut self, kind: Kind) -> bool {
        self.run_timers();
        let (watch, event) = match &self.watches[&kind] {
            Watch::Ended => {
                self.trace(format_args!("list of {kind} is read"));
                let mut list = View::default();
                list.copy_kind(kind, &self.hub.view);
                (Watch::Listing(list, self.hub.version), None)
            }
            Watch::Listing(list, version) => {
                self.trace(format_args!("list of {kind} at v{version} arrives"));
                self.seen.copy_kind(kind, list);
                let objects = list.all(kind).map(|(_, stored)| stored.object.clone()).collect();
                (Watch::At(*version), Some(Event::Listed { kind, objects, unreadable: Vec::new() }))
            }
            Watch::At(version) => {
                let log = self.hub.logs.get(&kind).map_or(&[][..], Vec::as_slice);
                let next = log.get(log.partition_point(|(logged, ..)| logged <= version));
                let Some((version, key, stored)) = next else { return false };
                self.trace(format_args!("watch shows {key} at v{version}, exists: {}", stored.is_some()));
                self.seen.set(kind, key, stored.clone());
                let deleted = || Event::Deleted { kind, key: key.clone(), version: version.to_string() };
                let event = stored.as_ref().map_or_else(deleted, |it| Event::Put(it.object.clone()));
                (Watch::At(*version), Some(event))
            }
        };
        self.watches.insert(kind, watch);
        event.into_iter().for_each(|event| self.handle(event));
        if self.role == Role::Elected && self.watches.values().all(|watch| matches!(watch, Watch::At(_))) {
            self.lead();
        }
        true
    }

    fn start_jobs(&mut self) {
        for lane in [Lane::Quick, Lane::Slow] {
            self.jobs.extend(self.engine.next_job(lane).map(|job| (lane, job)));
        }
    }

    pub fn finish_job(&mut self, index: usize) {
        let (_, job) = self.jobs.remove(index);
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| job.run());
        self.handle(Event::Computed(worker.unwrap().join().unwrap()));
    }

    /// Takes the engine's next request. Returns whether it had one.
    fn send(&mut self) -> bool {
        let Some(request) = self.engine.next_request() else { return false };
        assert!(self.role == Role::Leader, "a standby sends {request:?}");
        self.trace(format_args!("send {} {:?}", request.key, request.verb));
        self.reads += usize::from(matches!(request.verb, Verb::Get));
        let intent = self.intent(&request);
        self.flights.push(Flight { request, intent, reply: None });
        true
    }

    fn serve(&mut self, index: usize) {
        let mut flight = self.flights.remove(index);
        if flight.reply.is_none() {
            flight.reply = Some(self.serve_and_check(&flight.request, &flight.intent));
        }
        self.flights.insert(index, flight);
    }

    pub fn answer(&mut self, index: usize) {
        let Flight { request, reply, .. } = self.flights.remove(index);
        let reply = reply.unwrap();
        match &reply {
            Reply::Found(it) => self.trace(format_args!("reply: {} v{}", request.key, it.metadata().resource_version)),
            other => self.trace(format_args!("reply: {} {other:?}", request.key)),
        }
        self.handle(Event::Replied(request.id, reply));
    }
}
