//! Following a collection, event by event.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use http::Request;
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::task::JoinHandle;

use crate::https::{RUNTIME, block_on};
use crate::{Https, Hub};

const RETRY_PAUSE: Duration = Duration::from_millis(100);

pub enum Change<T> {
    /// The whole collection: first of all, and again after the server has lost the watch's place in a restart.
    Listed(Vec<T>),
    Applied(T),
    Deleted(T),
}

/// Stops when dropped.
#[must_use = "the watch stops when this is dropped"]
pub struct Watch(JoinHandle<()>);

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Hub {
    /// Lists a collection's path before it returns, then reports each change with the time of its arrival.
    ///
    /// `on_change` runs on a shared thread and must not block. A narrow `T` costs far less CPU than `Value`.
    pub fn watch<T, F>(&self, path: &str, on_change: F) -> Result<Watch>
    where
        T: DeserializeOwned + Send + 'static,
        F: FnMut(Change<T>, Instant) + Send + 'static,
    {
        Watch::start(self.https.clone(), path, on_change)
    }
}

impl Watch {
    pub(crate) fn start<T, F>(https: Https, path: &str, on_change: F) -> Result<Self>
    where
        T: DeserializeOwned + Send + 'static,
        F: FnMut(Change<T>, Instant) + Send + 'static,
    {
        let path = format!("{path}{}", if path.contains('?') { '&' } else { '?' });
        let mut follower = Follower { https, path, version: None, on_change };
        let mut follower = block_on(async move { follower.list().await.map(|()| follower) })?;
        Ok(Watch(RUNTIME.spawn(async move {
            loop {
                let round = if follower.version.is_some() { follower.follow().await } else { follower.list().await };
                if round.is_err() {
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
            }
        })))
    }
}

struct Follower<F> {
    https: Https,
    path: String,
    version: Option<String>,
    on_change: F,
}

#[derive(Deserialize)]
struct List<T> {
    metadata: Version,
    items: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    resource_version: String,
}

#[derive(Deserialize)]
struct Event<T> {
    object: T,
}

impl<F> Follower<F> {
    async fn open(&mut self, query: &str) -> Result<Body> {
        let response = self.https.send(Request::get(format!("{}{query}", self.path)).body(Body::empty())?).await?;
        ensure!(response.status().is_success(), "GET {}: {}", self.path, response.status());
        Ok(response.into_body())
    }

    async fn list<T: DeserializeOwned>(&mut self) -> Result<()>
    where
        F: FnMut(Change<T>, Instant),
    {
        let bytes = self.open("").await?.collect().await?.to_bytes();
        let list: List<T> = serde_json::from_slice(&bytes)?;
        self.version = Some(list.metadata.resource_version);
        (self.on_change)(Change::Listed(list.items), Instant::now());
        Ok(())
    }

    async fn follow<T: DeserializeOwned>(&mut self) -> Result<()>
    where
        F: FnMut(Change<T>, Instant),
    {
        let query = format!("watch=true&resourceVersion={}", self.version.as_deref().unwrap_or_default());
        let mut body = self.open(&query).await?;
        let mut pending = Vec::new();
        while let Some(frame) = body.frame().await {
            let arrived = Instant::now();
            pending.extend_from_slice(&frame?.into_data().unwrap_or_default());
            let Some(end) = pending.iter().rposition(|&byte| byte == b'\n') else { continue };
            let rest = pending.split_off(end + 1);
            for line in std::str::from_utf8(&pending)?.lines() {
                // Without a version, as after an ERROR event, the next round lists again.
                self.version = None;
                ensure!(!line.starts_with(r#"{"type":"ERROR""#), "the watch failed: {line}");
                let Event { object } = serde_json::from_str(line)?;
                self.version = Some(version_in(line)?.to_owned());
                let deleted = line.starts_with(r#"{"type":"DELETED""#);
                (self.on_change)(if deleted { Change::Deleted(object) } else { Change::Applied(object) }, arrived);
            }
            pending = rest;
        }
        Ok(())
    }
}

/// Spares a second parse of each event. Inside a JSON string these quotes would be escaped.
fn version_in(line: &str) -> Result<&str> {
    let (_, rest) = line.split_once(r#""resourceVersion":""#).context("an event without a resourceVersion")?;
    Ok(rest.split('"').next().unwrap_or_default())
}
