//! Serves the latest survey on loopback.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::State;
use axum::response::{Html, IntoResponse, Response};
use engine::select::cel::STACK_BYTES;
use http::request::Parts;
use http::{HeaderName, StatusCode, header};
use parking_lot::Mutex;
use plan::survey::Survey;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use super::access::Token;
use super::routes::{self, Latest};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'; \
                      img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];
/// Each view that is being made may hold a copy of the engine.
const VIEWS_AT_ONCE: usize = 2;

struct Shared {
    token: Token,
    default_key: Option<String>,
    latest: Mutex<Arc<Latest>>,
}

pub struct Server {
    shared: Arc<Shared>,
    port: u16,
    serving: JoinHandle<std::io::Result<()>>,
    runtime: Runtime,
}

impl Server {
    /// `default_key` groups the clusters where an address names no other.
    pub fn start(port: u16, default_key: Option<String>) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .max_blocking_threads(VIEWS_AT_ONCE)
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()?;
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)));
        let listener = listener.with_context(|| format!("can't listen on port {port}"))?;
        let shared = Arc::new(Shared { token: Token::random()?, default_key, latest: Mutex::default() });
        let (port, routes) = (listener.local_addr()?.port(), Router::new().fallback(answer).with_state(shared.clone()));
        Ok(Self { shared, port, serving: runtime.spawn(async { axum::serve(listener, routes).await }), runtime })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.shared.token.0)
    }

    pub fn show(&self, survey: Result<Survey>) {
        let version = self.shared.latest.lock().version + 1;
        let latest = Arc::new(Latest { version, survey: Some(survey.map_err(|error| format!("{error:#}"))) });
        // The old one takes a while to free, which no request should wait for.
        let _old = std::mem::replace(&mut *self.shared.latest.lock(), latest);
    }

    pub fn wait(self) -> Result<()> {
        Ok(self.runtime.block_on(self.serving)??)
    }
}

async fn answer(State(shared): State<Arc<Shared>>, request: Parts) -> Response {
    let latest = shared.latest.lock().clone();
    let response = match shared.token.admit(&request) {
        Err(refusal) => refusal.into_response(),
        Ok("version") => latest.version.to_string().into_response(),
        Ok("follow.js") => ([(header::CONTENT_TYPE, "text/javascript")], include_str!("follow.js")).into_response(),
        Ok(path) => {
            let (path, query) = (path.to_owned(), request.uri.query().unwrap_or_default().to_owned());
            let view = move || routes::view(&latest, &path, &query, shared.default_key.as_deref());
            match tokio::task::spawn_blocking(view).await {
                Ok((status, page)) => (status, Html(page)).into_response(),
                Err(_) => (StatusCode::INTERNAL_SERVER_ERROR, "The evaluation failed.\n").into_response(),
            }
        }
    };
    (HEADERS, response).into_response()
}
