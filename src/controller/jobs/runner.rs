//! Runs a job: for each key that it reports, one piece of work at a time, which is tried again if it fails.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::convert::Infallible;
use std::time::Duration;

use engine::Key;
use futures::future::BoxFuture;
use futures::stream::{FuturesUnordered, StreamExt};
use tokio::sync::watch;
use tokio::task::yield_now;
use tokio::time::Instant;

use super::writer::Writer;
use crate::controller::tenure::{Term, sleep_until_some};
use crate::hub::{Backoff, Complaints, Failure};

const AT_ONCE: usize = 8;
/// The engine shares our thread, and gets it back after this many keys.
const BATCH: usize = 64;
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(20));
/// No key starts this soon after a failure, so that a missing right can't cause a flood of requests.
const REST: Duration = Duration::from_millis(100);

pub type Work = BoxFuture<'static, anyhow::Result<()>>;

pub trait Job: Send {
    /// Waits for something to happen, and gives the keys to look at. Dropping it loses nothing.
    fn observe(&mut self) -> impl Future<Output = Vec<Key>> + Send;

    /// Whether its lists are complete.
    fn is_ready(&self) -> bool;

    /// The requests that this key needs now, if any.
    fn work(&mut self, key: &Key) -> Option<Work>;

    fn finished(&mut self, _key: &Key, _result: &anyhow::Result<()>) {}
}

/// Starts the job anew in each term, so that it acts on nothing that it saw before.
pub async fn while_leading<J: Job>(
    mut leading: watch::Receiver<Option<Term>>,
    writer: Writer,
    start: impl Fn(Writer) -> J,
) {
    let mut fence = writer.fence.clone();
    loop {
        let term = fence.term();
        let leads = *leading.borrow_and_update() == term;
        match term.filter(|_| leads) {
            Some(term) => _ = fence.within(term, Box::pin(run(start(writer.clone())))).await,
            None => tokio::select! {
                Ok(()) = leading.changed() => {}
                () = fence.leaves(term) => {}
            },
        }
    }
}

async fn run(mut job: impl Job) -> Infallible {
    let (mut queue, mut running, mut complaints) = (Queue::default(), FuturesUnordered::new(), Complaints::default());
    loop {
        let has_room = job.is_ready() && running.len() < AT_ONCE;
        tokio::select! {
            keys = job.observe() => keys.into_iter().for_each(|key| queue.add(key)),
            Some((key, result)) = running.next() => {
                job.finished(&key, &result);
                match result {
                    Ok(()) => queue.succeed(key),
                    Err(error) => {
                        let rest = complain(&error, &mut complaints);
                        queue.fail(key, rest);
                    }
                }
            }
            () = sleep_until_some(queue.next_due()), if has_room => {
                for _ in 0..BATCH {
                    let Some(key) = (running.len() < AT_ONCE).then(|| queue.take()).flatten() else { break };
                    match job.work(&key) {
                        Some(work) => running.push(async move { (key, work.await) }),
                        None => queue.succeed(key),
                    }
                }
                yield_now().await;
            }
        }
    }
}

/// Gives the time for which the hub is to be left alone.
fn complain(error: &anyhow::Error, complaints: &mut Complaints) -> Duration {
    let failure = error.downcast_ref::<Failure>();
    if failure.is_some_and(Failure::is_conflict) {
        tracing::debug!("{error:#}");
        return Duration::ZERO;
    }
    complaints.warn(&format!("{error:#}; trying again"));
    failure.and_then(Failure::busy_for).unwrap_or(REST)
}

#[derive(Default)]
struct Queue {
    ready: VecDeque<Key>,
    /// Those that are ready, wait for a retry, or must run again when they end.
    wanted: BTreeSet<Key>,
    running: BTreeSet<Key>,
    retries: BTreeSet<(Instant, Key)>,
    backoffs: BTreeMap<Key, Backoff>,
    rests_until: Option<Instant>,
}

impl Queue {
    fn add(&mut self, key: Key) {
        if self.wanted.insert(key.clone()) && !self.running.contains(&key) {
            self.ready.push_back(key);
        }
    }

    fn next_due(&self) -> Option<Instant> {
        let due = if self.ready.is_empty() { self.retries.first()?.0 } else { Instant::now() };
        Some(due).max(self.rests_until)
    }

    fn take(&mut self) -> Option<Key> {
        while self.retries.first().is_some_and(|(due, _)| *due <= Instant::now()) {
            self.ready.extend(self.retries.pop_first().map(|(_, key)| key));
        }
        let key = self.ready.pop_front()?;
        self.wanted.remove(&key);
        self.running.insert(key.clone());
        Some(key)
    }

    fn succeed(&mut self, key: Key) {
        self.running.remove(&key);
        self.backoffs.remove(&key);
        if self.wanted.contains(&key) {
            self.ready.push_back(key);
        }
    }

    fn fail(&mut self, key: Key, rest: Duration) {
        self.running.remove(&key);
        self.wanted.insert(key.clone());
        let wait = self.backoffs.entry(key.clone()).or_insert(BACKOFF).fail(rest, &mut crate::random::rng());
        self.retries.insert((Instant::now() + wait, key));
        self.rests_until = self.rests_until.max(Some(Instant::now() + rest));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_key_runs_once_at_a_time_and_its_failure_holds_up_no_other() {
        let (a, b, mut queue) = (Key::new("", "a"), Key::new("", "b"), Queue::default());
        [&a, &a].into_iter().for_each(|key| queue.add(key.clone()));
        assert_eq!([queue.take(), queue.take()], [Some(a.clone()), None]);
        queue.add(a.clone());
        assert_eq!(queue.take(), None);
        queue.succeed(a.clone());
        assert_eq!(queue.take(), Some(a.clone()));

        queue.fail(a.clone(), Duration::ZERO);
        [&a, &b].into_iter().for_each(|key| queue.add(key.clone()));
        assert_eq!([queue.take(), queue.take()], [Some(b), None]);
        sleep_until_some(queue.next_due()).await;
        assert_eq!(queue.take(), Some(a.clone()));
        queue.succeed(a);
        assert_eq!(queue.next_due(), None);
    }
}
