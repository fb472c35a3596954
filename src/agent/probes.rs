//! The kubelet's two probes, over plain HTTP.

use std::io;
use std::time::Instant;

use axum::Router;
use axum::routing::get;
use http::StatusCode;
use tokio::net::TcpListener;
use tokio::sync::watch;

/// Serves until an error. The agent is ready while the last write of each object is still good.
pub async fn serve(listener: TcpListener, good_until: Vec<watch::Receiver<Option<Instant>>>) -> io::Result<()> {
    let ready = async move || {
        if good_until.iter().all(|until| *until.borrow() > Some(Instant::now())) {
            (StatusCode::OK, "ok\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "the hub has nothing current from this agent; its log says why\n")
        }
    };
    axum::serve(listener, Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(ready))).await
}
