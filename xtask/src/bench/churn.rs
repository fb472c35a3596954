//! The steady stream of score updates and heartbeats.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::Value;
use testhub::kind::{CLUSTER, SCORE, key_of};
use testhub::load::{Cluster, afresh, drift, heartbeat};

use super::session::Session;

/// 20 score updates and 5 heartbeats a second.
pub const GENTLE: Pattern = Pattern { per_second: 25, heartbeats: true, next_score: drift };
pub const HARSH: Pattern = Pattern { next_score: afresh, ..GENTLE };
/// Enough that a slow API server doesn't slow the stream.
const SENDERS: usize = 8;

#[derive(Clone, Copy)]
pub struct Pattern {
    per_second: u32,
    /// Whether every fifth update is a heartbeat.
    heartbeats: bool,
    next_score: fn(i64, &mut StdRng) -> i64,
}

impl Pattern {
    pub fn only_drift(per_second: u32) -> Self {
        Self { per_second, heartbeats: false, ..GENTLE }
    }
}

pub struct Churn<'a> {
    session: &'a Session,
    pattern: Pattern,
    sent: AtomicU64,
    stopped: AtomicBool,
}

/// It lasts as long as its hub, so that each stream goes on from the scores that the last one left.
pub struct Script {
    rng: StdRng,
    pub clusters: Vec<Cluster>,
    number: u64,
    due: Instant,
}

impl Script {
    pub fn new(seed: u64) -> Self {
        Self { rng: StdRng::seed_from_u64(!seed), clusters: Vec::new(), number: 0, due: Instant::now() }
    }

    pub fn heartbeat(&mut self) -> Value {
        self.number += 1;
        heartbeat(self.number)
    }

    fn next(&mut self, pattern: Pattern) -> (Instant, String, Value) {
        self.number += 1;
        self.due += Duration::from_secs(1) / pattern.per_second;
        let index = self.rng.random_range(0..self.clusters.len());
        let cluster = &mut self.clusters[index];
        if pattern.heartbeats && self.number.is_multiple_of(5) {
            return (self.due, CLUSTER.path(&cluster.name), heartbeat(self.number));
        }
        cluster.scores = cluster.scores.map(|old| (pattern.next_score)(old, &mut self.rng));
        let mut score = cluster.score().0;
        (self.due, SCORE.path(&key_of(&score)), score["status"].take())
    }
}

impl<'a> Churn<'a> {
    /// Keeps the stream going while `work` runs.
    pub fn during<T>(session: &'a Session, pattern: Pattern, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        session.script().due = Instant::now();
        let churn = Self { session, pattern, sent: AtomicU64::new(0), stopped: AtomicBool::new(false) };
        std::thread::scope(|scope| {
            let senders: Vec<_> = (0..SENDERS).map(|_| scope.spawn(|| churn.send())).collect();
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

    fn send(&self) -> Result<()> {
        while !self.stopped.load(Ordering::Relaxed) {
            let (due, path, status) = self.session.script().next(self.pattern);
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            self.session.set_status(&path, status)?;
            self.sent.fetch_add(1, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// Without it, a panic in the work would wait for the senders for ever.
pub struct StopOnDrop<'a>(pub &'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// So many small moves of scores, one after another.
pub fn send_drift(session: &Session, count: usize) -> Result<()> {
    (0..count).try_for_each(|_| {
        let (_, path, status) = session.script().next(Pattern::only_drift(1));
        session.set_status(&path, status)
    })
}
