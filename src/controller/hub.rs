//! The connection to the hub's API server.

use std::error::Error;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::anyhow;
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, header};
use http_body_util::Full;
use hyper::body::Bytes;
use kube::client::Body;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout};
use tower::ServiceExt;

use super::pool;

const RECONNECT_PAUSE: Duration = Duration::from_secs(2);
/// How much longer than the server we wait, so that it gives up first and a write doesn't land after we have.
const DEADLINE_MARGIN: Duration = Duration::from_secs(1);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);

/// A client that starts afresh after a refusal or a dead connection, and so picks up rotated tokens and certificates.
#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    configure: Box<dyn Fn() -> anyhow::Result<kube::Config> + Send + Sync>,
    /// With the time of the last renewal, unless one is under way.
    clients: Mutex<(Clients, Option<Instant>)>,
}

struct Clients {
    /// For lists and watches.
    streams: kube::Client,
    calls: pool::Client,
}

impl Clients {
    fn new(config: kube::Config) -> anyhow::Result<Self> {
        let both = || anyhow::Ok(Self { calls: pool::client(&config)?, streams: config.try_into()? });
        both().map_err(|error| anyhow!("can't use the credentials: {error}"))
    }
}

/// Why a call brought no result.
#[derive(Debug)]
pub struct Failure {
    /// Absent if the server didn't answer.
    pub status: Option<StatusCode>,
    pub retry_after: Option<Duration>,
    /// The name of the object that the server says the failure is about.
    subject: Option<String>,
    reason: String,
}

impl Failure {
    pub fn unanswered(reason: impl Into<String>) -> Self {
        Self { status: None, retry_after: None, subject: None, reason: reason.into() }
    }

    fn refused(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let parsed: Value = serde_json::from_str(body).unwrap_or_default();
        let text = |pointer| parsed.pointer(pointer).and_then(Value::as_str);
        Self {
            status: Some(status),
            retry_after: retry_after(headers),
            subject: text("/details/name").map(str::to_owned),
            reason: text("/message").unwrap_or(body.trim()).to_owned(),
        }
    }

    pub fn is_conflict(&self) -> bool {
        self.status == Some(StatusCode::CONFLICT)
    }

    /// A server that is starting, or a proxy, answers 404 for objects that exist. It doesn't name them, though.
    pub fn is_absence_of(&self, name: &str) -> bool {
        self.status == Some(StatusCode::NOT_FOUND) && self.subject.as_deref() == Some(name)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(status) = self.status {
            write!(f, "{status}: ")?;
        }
        f.write_str(&self.reason)
    }
}

impl Error for Failure {}

impl Hub {
    /// `configure` must read the credentials anew each time.
    pub fn new(configure: impl Fn() -> anyhow::Result<kube::Config> + Send + Sync + 'static) -> anyhow::Result<Self> {
        let clients = Mutex::new((Clients::new(configure()?)?, Some(Instant::now())));
        Ok(Self(Arc::new(Shared { configure: Box::new(configure), clients })))
    }

    fn current(&self) -> MutexGuard<'_, (Clients, Option<Instant>)> {
        self.0.clients.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Also drops the idle connections, each of which could cost another timeout.
    pub fn reconnect(&self) {
        if self.current().1.take_if(|since| since.elapsed() >= RECONNECT_PAUSE).is_none() {
            return;
        }
        let hub = self.clone();
        // A credential plugin can take seconds.
        spawn_blocking(move || {
            let fresh = (hub.0.configure)().and_then(Clients::new);
            let (clients, since) = &mut *hub.current();
            match fresh {
                Ok(fresh) => *clients = fresh,
                Err(error) => tracing::debug!("keeping the old credentials: {error:#}"),
            }
            *since = Some(Instant::now());
        });
    }

    /// Returns once the head of the response is there.
    pub async fn send(&self, request: Request<Body>) -> kube::Result<Response<Body>> {
        let client = self.current().0.streams.clone();
        self.heed(client.send(request).await)
    }

    fn heed<B, E>(&self, response: Result<Response<B>, E>) -> Result<Response<B>, E> {
        if !response.as_ref().is_ok_and(|response| response.status() != StatusCode::UNAUTHORIZED) {
            self.reconnect();
        }
        response
    }

    /// One request, within a time limit, and the body of its successful reply. A patch is a JSON merge patch.
    pub async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<&impl Serialize>,
        limit: Duration,
    ) -> Result<String, Failure> {
        let request = build(method, path, body, limit).map_err(|error| Failure::unanswered(error.to_string()))?;
        let client = self.current().0.calls.clone();
        let Ok(answer) = timeout(limit.saturating_add(DEADLINE_MARGIN), client.oneshot(request)).await else {
            self.reconnect();
            return Err(Failure::unanswered("no answer in time"));
        };
        let (head, bytes) = self.heed(answer).map_err(|error| Failure::unanswered(root_cause(&*error)))?.into_parts();
        let text = String::from_utf8(bytes.into()).map_err(|_| Failure::unanswered("the answer is not text"))?;
        if head.status.is_success() { Ok(text) } else { Err(Failure::refused(head.status, &head.headers, &text)) }
    }

    /// [`Hub::call`], where the reply has the type of the request.
    pub async fn exchange<T: Serialize + DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&T>,
        limit: Duration,
    ) -> Result<T, Failure> {
        let text = self.call(method, path, body, limit).await?;
        serde_json::from_str(&text).map_err(|error| Failure::unanswered(format!("can't read the answer: {error}")))
    }
}

fn build(
    method: Method,
    path: &str,
    body: Option<&impl Serialize>,
    limit: Duration,
) -> anyhow::Result<Request<Full<Bytes>>> {
    let options = match method {
        // An older CRD drops our newer fields, which needs no warning.
        Method::POST | Method::PUT | Method::PATCH => "&fieldManager=placewright&fieldValidation=Ignore",
        _ => "",
    };
    let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
    let request = Request::builder()
        .method(method)
        .uri(format!("{path}?timeout={}ms{options}", limit.as_millis().max(1)))
        .header(header::ACCEPT, HeaderValue::from_static("application/json"))
        .header(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    Ok(request.body(body.map(serde_json::to_vec).transpose()?.unwrap_or_default().into())?)
}

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = headers.get(header::RETRY_AFTER)?.to_str().ok()?.trim().parse().ok()?;
    Some(Duration::from_secs(seconds).min(LONGEST_RETRY_AFTER))
}

/// The layers above it only say that something went wrong in the layer below.
pub fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
