//! kube's client, with time limits, and with credentials that can be rotated under it.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use kube::client::Body;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout};

use super::connect::{Connected, connect};
use super::failure::Failure;

const RECONNECT_PAUSE: Duration = Duration::from_secs(2);
/// How much longer than the server we wait, so that it gives up first and a write doesn't land after we have.
const DEADLINE_MARGIN: Duration = Duration::from_secs(1);
/// For a write that names no field manager. An older CRD drops our newer fields, which needs no warning.
const WRITE_OPTIONS: &str = "fieldManager=placewright&fieldValidation=Ignore&";

/// Never retries. It starts afresh after a 401 or a dead connection, and before a plugin's credentials expire.
#[derive(Clone)]
pub struct Client(Arc<Shared>, Option<Duration>);

struct Shared {
    connect: Box<dyn Fn() -> anyhow::Result<Connected> + Send + Sync>,
    state: Mutex<State>,
}

struct State {
    connected: Arc<Connected>,
    /// When the last renewal ended. Absent while one is under way.
    renewed: Option<Instant>,
    renew_at: Option<Instant>,
}

impl State {
    fn new(connected: Connected) -> Self {
        let now = Instant::now();
        let renew_at = connected.lifetime.and_then(|life| now.checked_add(RECONNECT_PAUSE.max(life / 10 * 9)));
        Self { connected: Arc::new(connected), renewed: Some(now), renew_at }
    }
}

impl Client {
    /// `configure` must read the credentials anew each time. Call this inside a tokio runtime.
    pub fn new(configure: impl Fn() -> anyhow::Result<kube::Config> + Send + Sync + 'static) -> anyhow::Result<Self> {
        Self::connecting(move || connect(configure()?))
    }

    /// For a server inside this process.
    #[cfg(any(test, feature = "bench"))]
    pub fn of_router(server: axum::Router) -> anyhow::Result<Self> {
        Self::connecting(move || {
            Ok(Connected { client: kube::Client::new(server.clone(), "default"), proxy: None, lifetime: None })
        })
    }

    fn connecting(connect: impl Fn() -> anyhow::Result<Connected> + Send + Sync + 'static) -> anyhow::Result<Self> {
        Ok(Self(Arc::new(Shared { state: Mutex::new(State::new(connect()?)), connect: Box::new(connect) }), None))
    }

    /// A limit for each [`Client::fetch`], in place of its caller's.
    pub fn with_time_limit(self, limit: Option<Duration>) -> Self {
        Self(self.0, limit)
    }

    /// Has the next request read the credentials again, and drop the idle connections, which may all be dead.
    pub fn reconnect(&self) {
        let mut state = self.0.state.lock();
        state.renew_at = state.renewed.map(|renewed| renewed + RECONNECT_PAUSE);
    }

    /// A credential plugin can take seconds, so only the request that finds a renewal due waits for it.
    async fn current(&self) -> Arc<Connected> {
        {
            let mut state = self.0.state.lock();
            if state.renew_at.take_if(|due| *due <= Instant::now()).is_none() {
                return Arc::clone(&state.connected);
            }
            state.renewed = None;
        }
        let client = self.clone();
        let renewal = spawn_blocking(move || match (client.0.connect)() {
            Ok(connected) => *client.0.state.lock() = State::new(connected),
            Err(error) => {
                tracing::debug!("keeping the old credentials: {error:#}");
                client.0.state.lock().renewed = Some(Instant::now());
            }
        });
        let _ = renewal.await;
        Arc::clone(&self.0.state.lock().connected)
    }

    /// The body of a successful reply, as soon as its head is there.
    pub(super) async fn open(&self, request: Request<Vec<u8>>) -> Result<Body, Failure> {
        let connected = self.current().await;
        let response = connected.client.send(request.map(Body::from)).await;
        if !response.as_ref().is_ok_and(|response| response.status() != StatusCode::UNAUTHORIZED) {
            self.reconnect();
        }
        let (head, body) = response.map_err(|error| Failure::unanswered(connected.describe(&error)))?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let bytes = body.collect_bytes().await.unwrap_or_default();
        Err(Failure::refused(head.status, &head.headers, &String::from_utf8_lossy(&bytes)))
    }

    /// Gives up on `work` after `limit`, and takes that for a dead connection.
    pub(super) async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        timeout(limit, work).await.unwrap_or_else(|_| {
            self.reconnect();
            Err(Failure::unanswered(format!("no answer in {} s", limit.as_secs())))
        })
    }

    /// One request, within a time limit that the server is told too, and the body of its successful reply.
    pub async fn fetch(&self, mut request: Request<Vec<u8>>, limit: Duration) -> Result<String, Failure> {
        let limit = self.1.unwrap_or(limit);
        let query = request.uri().query();
        let separator = if query.is_some() { '&' } else { '?' };
        let is_write = matches!(*request.method(), Method::POST | Method::PUT | Method::PATCH);
        let options =
            if is_write && !query.is_some_and(|it| it.contains("fieldManager=")) { WRITE_OPTIONS } else { "" };
        let uri = format!("{}{separator}{options}timeout={}ms", request.uri(), limit.as_millis().max(1));
        *request.uri_mut() = uri.try_into().map_err(Failure::unsendable)?;
        request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static("application/json"));
        let whole = async { self.open(request).await?.collect_bytes().await.map_err(Failure::unreadable) };
        let bytes = self.within(limit.saturating_add(DEADLINE_MARGIN), whole).await?;
        String::from_utf8(bytes.into()).map_err(Failure::unreadable)
    }

    /// [`Client::fetch`] with a body of JSON. A patch is a JSON merge patch.
    pub async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<&impl Serialize>,
        limit: Duration,
    ) -> Result<String, Failure> {
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(header::CONTENT_TYPE, HeaderValue::from_static(content_type))
            .body(body.map(serde_json::to_vec).transpose().map_err(Failure::unsendable)?.unwrap_or_default());
        self.fetch(request.map_err(Failure::unsendable)?, limit).await
    }

    /// For an `Api`, whose requests then go through [`Client::fetch`]. Make a [`Failure`] of its errors. `limit` is
    /// asked anew for each request. Call this inside a tokio runtime.
    pub fn for_apis(&self, limit: impl Fn() -> Duration + Clone + Send + 'static) -> kube::Client {
        let client = self.clone();
        let send = move |request| client.clone().relay(request, limit.clone());
        kube::Client::new(tower::service_fn(send), "default")
    }

    async fn relay(self, request: Request<Body>, limit: impl Fn() -> Duration) -> Result<Response<Body>, Failure> {
        let (head, body) = request.into_parts();
        // kube names each request after its method of `Api`, such as `patch_status`.
        let verb = head.extensions.get::<&str>().and_then(|name| name.split('_').next()).unwrap_or("get");
        let request = Some(format!("{verb}{} {}", if verb == "create" { " in" } else { "" }, head.uri.path()));
        let body = body.collect_bytes().await?;
        let answer = self.fetch(Request::from_parts(head, body.into()), limit()).await;
        answer.map(|text| Response::new(text.into_bytes().into())).map_err(|failure| Failure { request, ..failure })
    }
}
