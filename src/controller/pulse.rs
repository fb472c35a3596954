//! What kube's watcher hides: whether a quiet watch is alive, and when the server wants to be asked again.

use std::future::ready;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use http::{Request, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use kube::client::Body;
use tokio::time::{Instant, sleep_until};

use super::hub::{Hub, retry_after};

/// The server ends each watch after this long, so one that stays silent 5 s longer is dead, and kube replaces it.
pub const WATCH_SECONDS: u32 = 15;
pub const SILENCE: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 5);
/// The time limit for one page of a list.
pub const PAGE_LIMIT: Duration = Duration::from_secs(30);
/// kube reopens at once a watch that ends without an error, however often that happens.
const WATCH_SPACING: Duration = Duration::from_millis(500);

/// The signs of life of one kind's lists and watches.
#[derive(Clone)]
pub struct Pulse(Arc<Mutex<Times>>);

struct Times {
    heard: Instant,
    next_request: Instant,
    next_watch: Instant,
}

impl Pulse {
    pub fn new() -> Self {
        let now = Instant::now();
        Self(Arc::new(Mutex::new(Times { heard: now, next_request: now, next_watch: now })))
    }

    fn times(&self) -> MutexGuard<'_, Times> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// When the server last sent data or ended a watch in good order. At first, the start of the process.
    pub fn heard(&self) -> Instant {
        self.times().heard
    }

    /// When the server's last `Retry-After` ends.
    pub fn next_request(&self) -> Instant {
        self.times().next_request
    }

    /// A client for one watcher.
    pub fn client(&self, hub: &Hub) -> kube::Client {
        let (pulse, hub) = (self.clone(), hub.clone());
        let service = tower::service_fn(move |request| {
            let (pulse, hub) = (pulse.clone(), hub.clone());
            async move {
                let response = pulse.send(&hub, request).await?;
                let counts = response.status().is_success();
                let beat = move || {
                    if counts {
                        pulse.times().heard = Instant::now();
                    }
                };
                Ok::<_, kube::Error>(response.map(|body| {
                    let end = stream::once(ready(beat.clone())).filter_map(|beat| {
                        beat();
                        ready(None)
                    });
                    StreamBody::new(body.into_data_stream().inspect_ok(move |_| beat()).map_ok(Frame::data).chain(end))
                }))
            }
        });
        kube::Client::new(service, "")
    }

    async fn send(&self, hub: &Hub, mut request: Request<Body>) -> kube::Result<Response<Body>> {
        if request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true")) {
            let next_watch = self.times().next_watch;
            sleep_until(next_watch).await;
            self.times().next_watch = Instant::now() + WATCH_SPACING;
        } else if let Ok(uri) = format!("{}&timeout={}s", request.uri(), PAGE_LIMIT.as_secs()).parse() {
            *request.uri_mut() = uri;
        }
        let response = hub.send(request).await?;
        if let Some(pause) = retry_after(response.headers()) {
            self.times().next_request = Instant::now() + pause;
        }
        Ok(response)
    }
}
