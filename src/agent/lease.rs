//! Renews the cluster's Lease on the hub, for as long as the cluster's own API server is live.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::watch;
use tokio::time::sleep;

use super::hub::{Hub, check_liveness};
use crate::hub::{Backoff, Client, Complaints, Failure};

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(40));

/// The Lease is created only once `scored` has a value, so that a new cluster draws no workload before it has scores.
pub async fn keep(hub: &Hub, managed: &Client, mut scored: watch::Receiver<Option<Instant>>) -> Infallible {
    let (mut backoff, mut complaints, mut period) = (BACKOFF, Complaints::default(), Duration::MAX);
    loop {
        match renew(hub, managed, &mut period, &mut scored).await {
            Ok(()) => {
                backoff.reset();
                sleep(period).await;
            }
            Err(error) => {
                complaints.warn(&format!("cannot renew the cluster's Lease on the hub: {error:#}; will try again"));
                let asked = error.downcast_ref().and_then(Failure::busy_for).unwrap_or_default();
                sleep(backoff.fail(asked, &mut crate::random::rng()).min(period)).await;
            }
        }
    }
}

async fn renew(
    hub: &Hub,
    managed: &Client,
    period: &mut Duration,
    scored: &mut watch::Receiver<Option<Instant>>,
) -> Result<()> {
    *period = hub.lease_period().await?;
    check_liveness(managed).await.context("the managed cluster fails /livez")?;
    if !hub.renew_lease(*period).await? {
        scored.wait_for(Option::is_some).await?;
        hub.create_lease(*period).await?;
    }
    Ok(())
}
