//! The engine alone. Times include CEL and building each request, but not the store that stands in for the API server.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use api::Kind;
use comfy_table::{Table, presets};
use engine::offline::Store;
use engine::schedule::webster::{Claim, divide};
use engine::schedule::{Stage, Stopwatch};
use engine::select::cel::STACK_BYTES;
use engine::{Engine, Event, Key, Lane, News, Settings};
use jiff::Timestamp;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use testhub::load::{self, Load};
use testhub::objects::{self, Object};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Clusters and placements.
const SIZES: [(usize, usize); 4] = [(1_000, 1_000), (10_000, 1_000), (100_000, 1_000), (10_000, 10_000)];
const SCORE_CHANGES: u32 = 2_000;
/// Twenty changes a second.
const SCORE_INTERVAL: Duration = Duration::from_millis(50);
const TENANTS: usize = 200;
const SAMPLES: usize = 21;

fn main() -> anyhow::Result<()> {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run)?;
    thread.join().map_err(|_| anyhow!("the benchmark panicked"))?
}

/// An argument such as `10000x1000`, `spread`, `room` or `shares` runs only that part, which suits a profiler.
fn run() -> anyhow::Result<()> {
    let parts: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let wanted = |part: &str| parts.is_empty() || parts.iter().any(|other| other == part);
    let mut table = Table::new();
    table.load_preset(presets::ASCII_MARKDOWN);
    table.set_header([
        "Clusters",
        "Placements",
        "All decided",
        "Scores drift, mean",
        "Scores jump, mean",
        "Taint, median",
    ]);
    for (clusters, placements) in
        SIZES.into_iter().filter(|(clusters, placements)| wanted(&format!("{clusters}x{placements}")))
    {
        table.add_row(mixed_load(clusters, placements)?);
    }
    if !table.is_empty() {
        println!("{table}\n");
    }
    if wanted("spread") {
        let time = spread(10_000, 1_000, &["region", "zone"])?;
        println!("Spread, 1,000 of 10,000 clusters over 8 regions and 40 zones: {time:.1?}");
        for clusters in [1_000, 10_000, 100_000] {
            let time = spread(clusters, clusters / 2, &["site"])?;
            println!("Spread, half of {clusters} clusters over sites of 50: {time:.1?}");
        }
    }
    if wanted("room") {
        println!(
            "Freeing one of 1,000 full clusters while 5,000 placements wait: {:.1?}",
            freeing(Settings::default())?
        );
        println!("The same with a quota for each of their 200 tenants: {:.1?}", freeing(with_quotas()?)?);
    }
    if wanted("shares") {
        println!("Dividing 1,000,000,000 replicas among 5,000 clusters: {:.1?}", dividing()?);
    }
    Ok(())
}

/// The median. Weights differ widely, and one cluster in ten has a cap.
fn dividing() -> anyhow::Result<Duration> {
    const TOTAL: u32 = 1_000_000_000;
    let mut rng = StdRng::seed_from_u64(1);
    let claim = |_| {
        let max = if rng.random_bool(0.1) { rng.random_range(0..200_000) } else { u32::MAX };
        Claim { weight: rng.random_range(1..1_000_000), max, ..Claim::default() }
    };
    let claims: Vec<Claim> = (0..5_000).map(claim).collect();
    let mut times = Vec::new();
    for _ in 0..SAMPLES {
        let start = Instant::now();
        let shares = divide(TOTAL, 1, std::hint::black_box(&claims));
        times.push(start.elapsed());
        ensure!(shares.iter().sum::<u32>() == TOTAL, "the shares don't add up");
    }
    times.sort();
    Ok(times[SAMPLES / 2])
}

fn mixed_load(clusters: usize, placements: usize) -> anyhow::Result<[String; 6]> {
    let mut rig = Rig::new(clusters, placements)?;
    let start = rig.lead();
    let gauges = rig.engine.gauges();
    ensure!(
        gauges.placements == placements && gauges.unsatisfied + gauges.queue_depth == 0,
        "not all decided: {gauges:?}"
    );

    let drifting = rig.change_scores(load::drift)?;
    let jumping = rig.change_scores(load::afresh)?;

    let taint = median(|_| {
        let key = Key::new("", &rig.clusters[rig.rng.random_range(0..clusters)].name);
        let mut cluster = rig.store.get(Kind::ManagedCluster, &key).context("a cluster is missing")?;
        cluster["spec"]["taints"] = json!([{"key": "down", "effect": "NoSelect"}]);
        rig.put(Kind::ManagedCluster, cluster)?;
        rig.settle();
        Ok(rig.take_time())
    })?;
    Ok([
        clusters.to_string(),
        placements.to_string(),
        format!("{start:.2?}"),
        drifting,
        jumping,
        format!("{taint:.2?}"),
    ])
}

/// The slower of a first decision and a new evaluation after a change of the spec.
fn spread(clusters: usize, picks: usize, keys: &[&str]) -> anyhow::Result<Duration> {
    let mut rig = Rig::new(clusters, 0)?;
    rig.lead();
    let constraint =
        |key| json!({"topologyKey": key, "topologyKeyType": "Label", "whenUnsatisfiable": "DoNotSchedule"});
    let constraints: Vec<_> = keys.iter().map(constraint).collect();
    let placement = |number, count: usize| {
        numbered(number, json!({"numberOfClusters": count, "spreadPolicy": {"spreadConstraints": constraints}}))
    };
    let first = median(|number| {
        rig.put(Kind::Placement, placement(number, picks))?;
        rig.settle();
        Ok(rig.take_time())
    })?;
    let again = median(|number| {
        let key = Key::of(rig.store.list(Kind::Placement).nth(number).context("a placement is missing")?.metadata());
        let mut stored = rig.store.get(Kind::Placement, &key).context("a placement is missing")?;
        stored["spec"]["numberOfClusters"] = json!(picks + 1);
        rig.put(Kind::Placement, stored)?;
        rig.settle();
        Ok(rig.take_time())
    })?;
    ensure!(rig.engine.gauges().unsatisfied == 0, "spread fell short");
    Ok(first.max(again))
}

/// Each tenant holds 20 GPUs. That is all that every other one may have.
fn with_quotas() -> anyhow::Result<Settings> {
    let limits = |number| (tenant(number), json!({"quota": {"nvidia.com/gpu": 20 + 20 * (number % 2)}}));
    let tenants = (0..TENANTS).map(limits).collect::<Value>().to_string().parse().map_err(anyhow::Error::msg)?;
    Ok(Settings { tenants, ..Settings::default() })
}

fn tenant(placement: usize) -> String {
    format!("tenant-{:03}", placement % TENANTS)
}

fn freeing(settings: Settings) -> anyhow::Result<Duration> {
    let (holders, waiting) = (1_000, 5_000);
    let mut rig = Rig::new(holders, 0)?;
    rig.send(Event::Settings(Box::new(settings)));
    (0..TENANTS)
        .try_for_each(|it| rig.put(Kind::ManagedClusterSetBinding, objects::binding(&tenant(it), "fleet").0))?;
    let spec = json!({"numberOfClusters": 1, "resourceRequests": {"nvidia.com/gpu": "4"}});
    let placement = |number| objects::placement(&format!("{}/job-{number:05}", tenant(number)), spec.clone()).0;
    (0..holders + waiting + SAMPLES).try_for_each(|number| rig.put(Kind::Placement, placement(number)))?;
    rig.lead();
    let time = median(|number| {
        let holder = placement(number);
        let text = |field: &str| holder["metadata"][field].as_str().unwrap_or_default();
        let key = Key::new(text("namespace"), text("name"));
        // The room is free once the garbage collector has deleted the decision.
        let decision = key.sibling(&format!("{}-decision-1", key.name).into());
        for (kind, key) in [(Kind::Placement, key), (Kind::PlacementDecision, decision)] {
            let version = rig.store.remove(kind, &key).context("an object is missing")?;
            rig.send(Event::Deleted { kind, key, version });
        }
        rig.settle();
        Ok(rig.take_time())
    })?;
    ensure!(rig.engine.gauges().waiting_for_room == waiting, "freed room was not taken");
    Ok(time)
}

fn numbered(number: usize, spec: Value) -> Value {
    objects::placement(&load::placement_key(number), spec).0
}

fn median(sample: impl FnMut(usize) -> anyhow::Result<Duration>) -> anyhow::Result<Duration> {
    let mut samples = (0..SAMPLES).map(sample).collect::<anyhow::Result<Vec<_>>>()?;
    samples.sort_unstable();
    Ok(samples[SAMPLES / 2])
}

#[derive(Default)]
struct Counter(Cell<usize>);

impl Stopwatch for Counter {
    fn time(&self, stage: Stage, work: &mut dyn FnMut()) {
        self.0.set(self.0.get() + usize::from(stage == Stage::Evaluation));
        work();
    }
}

/// An engine on a simulated clock, and the real time that it has taken.
struct Rig {
    engine: Engine,
    store: Store,
    rng: StdRng,
    clusters: Vec<load::Cluster>,
    now: Timestamp,
    spent: Duration,
    updates: usize,
    evaluations: Counter,
}

impl Rig {
    fn new(clusters: usize, placements: usize) -> anyhow::Result<Self> {
        let load = Load::new(1, clusters, placements);
        let (engine, rng) = (Engine::new(Settings::default()), StdRng::seed_from_u64(1));
        let mut rig = Self {
            engine,
            store: Store::default(),
            rng,
            clusters: load.clusters.clone(),
            now: Timestamp::now(),
            spent: Duration::ZERO,
            updates: 0,
            evaluations: Counter::default(),
        };
        for Object(object) in load.objects() {
            let kind = Kind::ALL.into_iter().find(|kind| object["kind"] == kind.name()).context("an unknown kind")?;
            rig.put(kind, object)?;
        }
        Ok(rig)
    }

    /// The mean time that a change takes, with the evaluations and updates that it leads to.
    fn change_scores(&mut self, next: fn(i64, &mut StdRng) -> i64) -> anyhow::Result<String> {
        (self.updates, self.evaluations) = Default::default();
        for _ in 0..SCORE_CHANGES {
            self.now = self.now.checked_add(SCORE_INTERVAL)?;
            let number = self.rng.random_range(0..self.clusters.len());
            let cluster = &mut self.clusters[number];
            cluster.scores = cluster.scores.map(|old| next(old, &mut self.rng));
            let score = cluster.score();
            self.put(Kind::AddOnPlacementScore, score.0)?;
            self.settle();
        }
        let [evaluations, updates] =
            [self.evaluations.0.get(), self.updates].map(|count| count as f64 / f64::from(SCORE_CHANGES));
        Ok(format!("{:.2?} ({evaluations:.1} evaluations, {updates:.1} updates)", self.take_time() / SCORE_CHANGES))
    }

    fn put(&mut self, kind: Kind, mut object: Value) -> anyhow::Result<()> {
        if kind == Kind::Placement {
            // As an API server would store it.
            object["metadata"]["generation"] = json!(1);
            object["spec"]["sortBy"] = json!("ClusterName");
        }
        let object = self.store.put(kind, object)?;
        self.send(Event::Put(object));
        Ok(())
    }

    fn send(&mut self, event: Event) {
        let start = Instant::now();
        self.engine.handle(event, self.now);
        self.spent += start.elapsed();
    }

    /// Returns the time from the first object to the last write.
    fn lead(&mut self) -> Duration {
        self.send(Event::Lead);
        self.settle();
        self.take_time()
    }

    fn settle(&mut self) {
        loop {
            let start = Instant::now();
            while self.engine.step(self.now, &self.evaluations) {}
            let notices = std::iter::from_fn(|| self.engine.next_notice());
            self.updates += notices.filter(|notice| matches!(notice.news, News::Updated { .. })).count();
            let computed = self.engine.next_job(Lane::Quick).map(|job| Event::Computed(job.run()));
            let request = if computed.is_none() { self.engine.next_request() } else { None };
            self.spent += start.elapsed();
            let replied = request.map(|request| Event::Replied(request.id, self.store.serve(&request)));
            let Some(event) = computed.or(replied) else { return };
            self.send(event);
        }
    }

    fn take_time(&mut self) -> Duration {
        std::mem::take(&mut self.spent)
    }
}
