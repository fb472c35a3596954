//! Takes up a new kubeconfig for the hub. Waiting for a failure isn't enough: a hub that was replaced may still answer.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use tokio::time::sleep;

use crate::hub::Client;

const POLL: Duration = Duration::from_secs(2);

pub async fn follow(kubeconfig: &Path, hub: &Client) -> Infallible {
    // The first look counts as a change, since the file may have changed after the client read it.
    let mut known = None;
    loop {
        let found = tokio::fs::read(kubeconfig).await.ok();
        if found != known {
            hub.reconnect();
            known = found;
        }
        sleep(POLL).await;
    }
}
