//! Keeps one object on the hub in step with the ledger.

use std::time::{Duration, Instant};

use anyhow::anyhow;
use api::text::{cut, printable};
use rand::rngs::StdRng;
use tokio::sync::watch;
use tokio::time::{sleep_until, timeout};
use tracing::{debug, info, warn};

use super::pacer::{Pace, Pacer};
use crate::hub::Failure;

const WRITE_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Keeper {
    /// The object, for the log.
    pub what: &'static str,
    pub pace: Pace,
    pub rng: StdRng,
    /// When the last successful write runs out.
    pub good_until: watch::Sender<Option<Instant>>,
}

impl Keeper {
    /// Writes what `read` finds in `source`, until the source's sender is dropped. While it finds nothing, nothing is
    /// written or renewed, so the scores of a cluster that the agent can't see expire like those of a dead agent.
    pub async fn keep<S, T: PartialEq>(
        self,
        mut source: watch::Receiver<S>,
        read: impl Fn(&S) -> Option<T>,
        mut write: impl AsyncFnMut(&T) -> anyhow::Result<()>,
    ) {
        let Self { what, pace, rng, good_until } = self;
        let mut pacer = Pacer::new(pace, rng, now());
        let mut working = false;
        loop {
            let value = read(&source.borrow_and_update());
            let started = now();
            let due = value.as_ref().map(|value| pacer.due(value, started));
            let Some(value) = value.filter(|_| due <= Some(started)) else {
                tokio::select! {
                    changed = source.changed() => if changed.is_err() { return },
                    () = sleep_until(due.unwrap_or(started).into()), if due.is_some() => {}
                }
                continue;
            };
            let result = timeout(WRITE_TIMEOUT, write(&value)).await;
            match result.unwrap_or_else(|_| Err(anyhow!("no answer in {WRITE_TIMEOUT:?}"))) {
                Ok(()) => {
                    pacer.succeeded(value, started, now());
                    good_until.send_replace(Some(started + pace.valid_for));
                    if std::mem::replace(&mut working, true) {
                        debug!("refreshed {what} on the hub");
                    } else {
                        info!("publishing {what} to the hub");
                    }
                }
                Err(error) => {
                    pacer.failed(now(), retry_after(&error));
                    working = false;
                    warn!(error = describe(&error), "cannot write {what} to the hub; will try again");
                }
            }
        }
    }
}

/// Tokio's clock, which tests can pause.
fn now() -> Instant {
    tokio::time::Instant::now().into_std()
}

fn retry_after(error: &anyhow::Error) -> Duration {
    error.downcast_ref().and_then(|failure: &Failure| failure.retry_after).unwrap_or_default()
}

/// An error and its causes as one safe line.
fn describe(error: &anyhow::Error) -> String {
    cut(printable(&format!("{error:#}")).into_owned(), 1024)
}

#[cfg(test)]
mod tests;
