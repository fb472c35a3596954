//! The agent's memory in a large cluster, and what one pod event costs at several sizes.

mod cluster;

use std::convert::Infallible;
use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use axum::Router;
use axum::body::Body;
use clap::Parser;
use futures::stream;
use http::Uri;
use kube::api::WatchEvent;
use placewright::bench::agent::{Change, Client, Ledger, Pod, Scale, follow};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio::sync::watch;

use self::cluster::{Cluster, PODS_PER_NODE};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Pods replaced between two readings of the clock.
const BATCH: usize = 50;

#[derive(Parser)]
struct Args {
    /// Nodes in the largest cluster. Each has 30 pods.
    #[arg(long, default_value_t = 5000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    nodes: u32,
    /// Batches of 100 events to time at each size.
    #[arg(long, default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    batches: u32,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let cluster = Cluster::new(args.nodes as usize);
    let (pods, node_bytes, pod_bytes) = (cluster.pods(), cluster.node(0).len(), cluster.pod(0).len());
    println!("{} nodes of {node_bytes} bytes of JSON, {pods} pods of {pod_bytes}\n", cluster.nodes);
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(memory(cluster))?;

    println!("\nOne pod event, median µs\n{:>8} {:>8} {:>8} {:>8} {:>8}", "nodes", "pods", "decode", "ledger", "total");
    for nodes in [100, 10, 1].map(|divisor| args.nodes as usize / divisor).into_iter().filter(|nodes| *nodes > 0) {
        let cluster = Cluster::new(nodes);
        let [decode, ledger] = event_cost(&cluster, args.batches)?.map(|time| time.as_secs_f64() * 1e6);
        println!("{nodes:>8} {:>8} {decode:>8.1} {ledger:>8.1} {:>8.1}", cluster.pods(), decode + ledger);
    }
    Ok(())
}

/// Runs the agent's own lists and watches against a server in this process, whose memory counts too.
async fn memory(cluster: Cluster) -> anyhow::Result<()> {
    let first_pod = watch::Sender::new(0);
    let (pods, listed) = (cluster.pods(), Arc::new(AtomicUsize::new(0)));
    let client = Client::of_router(server(cluster, first_pod.subscribe(), Arc::clone(&listed)))?;
    let ledger = watch::Sender::new(Ledger::new(Scale::all(&[])));
    let measure = async {
        let mut view = ledger.subscribe();
        println!("Peak resident memory, MiB\n{:>8.1}  before the lists", peak_resident_mib()?);
        view.wait_for(|ledger| ledger.scores().is_some()).await?;
        println!("{:>8.1}  after the first lists", peak_resident_mib()?);
        for (first, what) in [(0, "the same pods"), (pods, "every pod replaced")] {
            listed.store(0, Ordering::Relaxed);
            first_pod.send_replace(first);
            view.wait_for(|ledger| ledger.scores().is_none()).await?;
            view.wait_for(|ledger| ledger.scores().is_some()).await?;
            ensure!(listed.load(Ordering::Relaxed) == pods, "the relist did not read every pod once");
            println!("{:>8.1}  after a relist with {what}", peak_resident_mib()?);
        }
        Ok(())
    };
    tokio::select! {
        never = follow(&client, |change| ledger.send_modify(|ledger| ledger.change_nodes(change))) => match never {},
        never = follow(&client, |change| ledger.send_modify(|ledger| ledger.change_pods(change))) => match never {},
        result = measure => result,
    }
}

/// Lists the pods from `first_pod` on, counting them in `listed`. Setting `first_pod` expires the open watches.
fn server(cluster: Cluster, first_pod: watch::Receiver<usize>, listed: Arc<AtomicUsize>) -> Router {
    let cluster = Arc::new(cluster);
    Router::new().fallback(async move |uri: Uri| {
        let mut first_pod = first_pod;
        let first = *first_pod.borrow_and_update();
        let parameter = |name| uri.query()?.split('&').find_map(|pair| pair.strip_prefix(name));
        let number = |name| parameter(name).and_then(|text| text.parse::<usize>().ok());
        if parameter("watch=").is_some() {
            return Body::from_stream(stream::once(async move {
                let _ = first_pod.changed().await;
                Ok::<_, Infallible>("{\"type\":\"ERROR\",\"object\":{\"code\":410}}\n")
            }));
        }
        // The check that the server has not gone back in time.
        if number("limit=") == Some(1) {
            return r#"{"metadata":{"resourceVersion":"48211931"}}"#.into();
        }
        let of_pods = uri.path().ends_with("pods");
        let total = if of_pods { cluster.pods() } else { cluster.nodes };
        let start = number("continue=").unwrap_or(0);
        let end = number("limit=").map_or(total, |limit| total.min(start + limit));
        listed.fetch_add(if of_pods { end - start } else { 0 }, Ordering::Relaxed);
        let item = |n| if of_pods { cluster.pod(first + n) } else { cluster.node(n) };
        let items = (start..end).map(item).collect::<Vec<_>>().join(",");
        let next = if end < total { end.to_string() } else { String::new() };
        format!(r#"{{"metadata":{{"resourceVersion":"1","continue":"{next}"}},"items":[{items}]}}"#).into()
    })
}

/// The time to decode an event, and to apply it and read the scores. Each event deletes or adds a random pod, so
/// none takes the short cut for a pod whose requests are unchanged.
fn event_cost(cluster: &Cluster, batches: u32) -> anyhow::Result<[Duration; 2]> {
    let mut ledger = Ledger::new(Scale::all(&[]));
    for node in 0..cluster.nodes {
        ledger.change_nodes(Change::Put(serde_json::from_str(&cluster.node(node))?));
    }
    let mut live: Vec<_> = (0..cluster.nodes * PODS_PER_NODE).collect();
    for &pod in &live {
        ledger.change_pods(Change::Put(serde_json::from_str(&cluster.pod(pod))?));
    }
    [Change::Listed, Change::Watching(true)].into_iter().for_each(|change| ledger.change_nodes(change));
    [Change::Listed, Change::Watching(true)].into_iter().for_each(|change| ledger.change_pods(change));

    let (mut rng, mut samples) = (StdRng::seed_from_u64(1), [Vec::new(), Vec::new()]);
    for _ in 0..batches {
        let mut lines = Vec::new();
        for _ in 0..BATCH {
            let pod = live.get_mut(rng.random_range(0..cluster.pods())).context("no such pod")?;
            lines.push(format!(r#"{{"type":"DELETED","object":{}}}"#, cluster.pod(*pod)));
            *pod += cluster.pods();
            lines.push(format!(r#"{{"type":"ADDED","object":{}}}"#, cluster.pod(*pod)));
        }
        let start = Instant::now();
        let events: Vec<WatchEvent<Pod>> =
            lines.iter().map(|line| serde_json::from_str(line)).collect::<Result<_, _>>()?;
        let decoded = Instant::now();
        for event in events {
            ledger.change_pods(match event {
                WatchEvent::Added(pod) => Change::Put(pod),
                WatchEvent::Deleted(pod) => Change::Deleted(pod),
                other => bail!("unexpected {other:?}"),
            });
            black_box(ledger.scores().context("the ledger has no scores")?);
        }
        let times = [decoded - start, decoded.elapsed()];
        samples.iter_mut().zip(times).for_each(|(samples, time)| samples.push(time / (2 * BATCH) as u32));
    }
    Ok(samples.map(|mut times| {
        times.sort();
        times.get(times.len() / 2).copied().unwrap_or_default()
    }))
}

/// The most memory that this process has had resident, as Linux reports it.
fn peak_resident_mib() -> anyhow::Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status").context("reading /proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(peak.context("/proc/self/status has no VmHWM")?.trim().parse::<f64>()? / 1024.0)
}
