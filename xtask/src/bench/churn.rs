//! The steady stream of score updates and heartbeats.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use testhub::Hub;
use testhub::kind::{CLUSTER, SCORE, key_of};
use testhub::load::{Cluster, Load, heartbeat};

/// Four in five are score updates and the fifth is a heartbeat, so 20 and 5 a second.
pub const UPDATES_PER_SECOND: u32 = 25;
/// How far an update may move each of a cluster's scores.
const DRIFT: i64 = 20;
/// Enough that a slow API server doesn't slow the stream.
const SENDERS: usize = 8;

pub struct Churn {
    script: Mutex<Script>,
    sent: AtomicU64,
    stopped: AtomicBool,
}

struct Script {
    rng: StdRng,
    clusters: Vec<Cluster>,
    number: u64,
    due: Instant,
}

impl Script {
    fn next(&mut self) -> (Instant, String, Value) {
        self.number += 1;
        self.due += Duration::from_secs(1) / UPDATES_PER_SECOND;
        let index = self.rng.random_range(0..self.clusters.len());
        let cluster = &mut self.clusters[index];
        if self.number.is_multiple_of(5) {
            return (self.due, CLUSTER.path(&cluster.name), heartbeat(self.number));
        }
        for value in &mut cluster.scores {
            *value = (*value + self.rng.random_range(-DRIFT..=DRIFT)).clamp(-100, 100);
        }
        let mut score = cluster.score().0;
        (self.due, SCORE.path(&key_of(&score)), score["status"].take())
    }
}

impl Churn {
    /// Keeps the stream going while `work` runs.
    pub fn during<T>(hub: &Hub, load: &Load, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let rng = StdRng::seed_from_u64(!load.seed);
        let script = Mutex::new(Script { rng, clusters: load.clusters.clone(), number: 0, due: Instant::now() });
        let churn = Self { script, sent: AtomicU64::new(0), stopped: AtomicBool::new(false) };
        std::thread::scope(|scope| {
            let senders: Vec<_> = (0..SENDERS).map(|_| scope.spawn(|| churn.send(hub))).collect();
            let stop = StopOnDrop(&churn.stopped);
            let result = work(&churn);
            drop(stop);
            for sender in senders {
                sender.join().map_err(|_| anyhow!("the churn panicked"))??;
            }
            result
        })
    }

    /// Updates that the server has accepted.
    pub fn sent(&self) -> u64 {
        self.sent.load(Ordering::Relaxed)
    }

    fn send(&self, hub: &Hub) -> Result<()> {
        while !self.stopped.load(Ordering::Relaxed) {
            let (due, path, status) = self.script.lock().map_err(|_| anyhow!("the churn panicked"))?.next();
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let patch = json!({"status": status}).to_string().into();
            hub.https()
                .request("PATCH", &format!("{path}/status"), "application/merge-patch+json", patch)?
                .success()?;
            self.sent.fetch_add(1, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// Without it, a panic in the work would wait for the senders for ever.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
