//! The HTTPS server: probes for anyone, and the rest for those whom the hub allows.

mod access;
mod certificate;
mod debug;
mod listener;
mod socket;
mod tls;

use access::{Denial, Gate, Right};
use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::request::Parts;
use http::{StatusCode, header};
pub use listener::Listener;
pub use socket::listen;
pub use tls::{CipherSuite, MinVersion, Tls};

use crate::controller::Handle;
use crate::hub::Client;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Clone)]
struct Shared {
    controller: Handle,
    gate: Gate,
}

pub fn routes(controller: Handle, hub: Client) -> Router {
    Router::new()
        .route("/healthz", get("ok"))
        .route("/livez", get("ok"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .merge(debug::routes())
        .fallback(not_found)
        .with_state(Shared { controller, gate: Gate::new(hub) })
}

async fn ready(State(shared): State<Shared>) -> (StatusCode, &'static str) {
    if shared.controller.is_ready() {
        (StatusCode::OK, "ok")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the hub's objects are not listed yet\n")
    }
}

async fn metrics(State(shared): State<Shared>, request: Parts) -> Result<Response, Denial> {
    let user = shared.gate.authenticate(&request.headers).await?;
    shared.gate.authorize(&user, Right::get_url("/metrics")).await?;
    Ok(match shared.controller.metrics().await {
        Some(page) => ([(header::CONTENT_TYPE, OPEN_METRICS)], page).into_response(),
        None => (StatusCode::SERVICE_UNAVAILABLE, "the controller is stopping\n").into_response(),
    })
}

async fn not_found(State(shared): State<Shared>, request: Parts) -> Result<(StatusCode, &'static str), Denial> {
    let user = shared.gate.authenticate(&request.headers).await?;
    shared.gate.authorize(&user, Right::get_url(request.uri.path())).await?;
    Ok((StatusCode::NOT_FOUND, "not found\n"))
}
