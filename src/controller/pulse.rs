//! What kube's watcher hides: whether a quiet watch is alive, and when the server wants to be asked again.

use std::future::ready;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::{Stream, StreamExt, TryStreamExt, stream};
use http::{Request, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame};
use kube::client::Body;
use tokio::time::{Instant, sleep_until};

use super::echoes::Echoes;
use super::hub::{Hub, retry_after};
use super::nap;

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

    /// A client for one watcher. Its watches leave out the `echoes`.
    pub fn client(&self, hub: &Hub, echoes: Option<Echoes>) -> kube::Client {
        let (pulse, hub) = (self.clone(), hub.clone());
        let service = tower::service_fn(move |request| {
            let (pulse, hub, sieve) = (pulse.clone(), hub.clone(), echoes.as_ref().map(Echoes::sieve));
            async move {
                let watches = is_watch(&request);
                let (head, body) = pulse.send(&hub, request).await?.into_parts();
                let pieces = body.into_data_stream();
                let pieces = match sieve {
                    _ if !head.status.is_success() => pieces.boxed(),
                    _ if !watches => pulse.listen(pieces).inspect_ok(|_| nap::while_a_list_arrives()).boxed(),
                    Some(sieve) => pulse.listen(pieces).map_ok(sieve).boxed(),
                    None => pulse.listen(pieces).boxed(),
                };
                Ok::<_, kube::Error>(Response::from_parts(head, StreamBody::new(pieces.map_ok(Frame::data))))
            }
        });
        kube::Client::new(service, "")
    }

    /// Each piece of a body is a sign of life, and so is its end.
    fn listen(self, pieces: impl Stream<Item = kube::Result<Bytes>>) -> impl Stream<Item = kube::Result<Bytes>> {
        let beat = move || self.times().heard = Instant::now();
        let end = stream::once(ready(beat.clone())).filter_map(|beat| {
            beat();
            ready(None)
        });
        pieces.inspect_ok(move |_| beat()).chain(end)
    }

    async fn send(&self, hub: &Hub, mut request: Request<Body>) -> kube::Result<Response<Body>> {
        if is_watch(&request) {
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

fn is_watch(request: &Request<Body>) -> bool {
    request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true"))
}
