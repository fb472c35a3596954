//! Runs a job as a kube-runtime controller, with the back-off that kube leaves to its callers.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use engine::Key;
use futures::stream::{self, Stream, StreamExt};
use kube::runtime::controller::{Action, Config, Error, applier};
use parking_lot::Mutex;
use tokio::task::yield_now;
use tokio::time::{Instant, sleep_until};

use super::mirror::{Entry, Mirror, key_of, reference};
use crate::hub::{Backoff, Complaints, Failure};

/// Few, as these take seats of the API server beside the engine's requests.
const AT_ONCE: u16 = 4;
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(20));
/// No key starts this soon after a failure, so that a missing right can't cause a flood of requests.
const REST: Duration = Duration::from_millis(100);

/// Reconciles each key that `triggers` names, once `objects` is listed and if it has that key.
pub async fn run<T: Clone, F: Future<Output = Result<(), Failure>>>(
    objects: &Mirror<T>,
    triggers: impl Stream<Item = Vec<Key>>,
    reconcile: impl Fn(Key) -> F,
) {
    let (retries, reconcile) = (&Mutex::new(Retries::default()), &reconcile);
    let attempt = |object: Arc<Entry<T>>, _| {
        Box::pin(async move {
            let key = key_of(&object);
            // The applier would let a trigger cut the wait short.
            if let Some(wait) = retries.lock().wait_left(&key) {
                return Ok(Action::requeue(wait));
            }
            while let Some(until) = { retries.lock().rests_until.filter(|until| *until > Instant::now()) } {
                sleep_until(until).await;
            }
            reconcile(key.clone()).await?;
            retries.lock().waits.remove(&key);
            Ok(Action::await_change())
        })
    };
    let retry =
        |object: Arc<Entry<T>>, failure: &Failure, _| Action::requeue(retries.lock().fail(key_of(&object), failure));
    let queue = triggers.flat_map(stream::iter).map(|key| Ok::<_, Infallible>(reference(&key)));
    let outcomes =
        applier(attempt, retry, Arc::new(()), objects.store.clone(), queue, Config::default().concurrency(AT_ONCE));
    let outcomes = outcomes.for_each(|outcome| {
        if let Err(Error::ObjectNotFound(gone)) = outcome {
            retries.lock().waits.remove(&Key::new(&gone.namespace.unwrap_or_default(), &gone.name));
        }
        // The engine shares our thread.
        yield_now()
    });
    outcomes.await;
}

#[derive(Default)]
struct Retries {
    /// For each key whose last attempt failed, when the next is due.
    waits: HashMap<Key, (Backoff, Instant)>,
    rests_until: Option<Instant>,
    complaints: Complaints,
}

impl Retries {
    fn wait_left(&self, key: &Key) -> Option<Duration> {
        Some(self.waits.get(key)?.1.duration_since(Instant::now())).filter(|wait| !wait.is_zero())
    }

    /// Gives the time until the key is tried again.
    fn fail(&mut self, key: Key, failure: &Failure) -> Duration {
        let problem =
            failure.request.as_ref().map_or(failure.to_string(), |request| format!("can't {request}: {failure}"));
        let rest = if failure.is_conflict() {
            tracing::debug!("{problem}");
            Duration::ZERO
        } else {
            self.complaints.warn(&format!("{problem}; trying again"));
            failure.busy_for().unwrap_or(REST)
        };
        let now = Instant::now();
        let (backoff, due) = self.waits.entry(key).or_insert((BACKOFF, now));
        *due = now + backoff.fail(rest, &mut crate::random::rng());
        self.rests_until = self.rests_until.max(Some(now + rest));
        *due - now
    }
}

#[cfg(test)]
mod tests;
