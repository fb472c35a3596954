//! Accepting connections, within bounds.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::socket::listen;
use super::tls::Tls;
use crate::hub::Complaints;

/// One more closes the oldest, so that idle connections can't lock out the kubelet's probes.
const MOST_CONNECTIONS: usize = 256;
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
/// For the head of each request, and so also for a connection's idle time. Longer than a usual scrape interval.
const HEAD_LIMIT: Duration = Duration::from_secs(90);
const HEAD_BYTES: usize = 128 << 10;

pub struct Listener {
    socket: TcpListener,
    acceptor: TlsAcceptor,
}

impl Listener {
    pub async fn bind(address: &str, tls: &Tls) -> anyhow::Result<Self> {
        let acceptor = Arc::new(tls.config()?).into();
        let socket = listen(address).await?;
        tracing::info!(address = %socket.local_addr()?, "serving HTTPS");
        Ok(Self { socket, acceptor })
    }

    pub async fn serve(self, routes: Router) -> Infallible {
        let mut connections = VecDeque::<JoinHandle<()>>::new();
        let mut complaints = Complaints::default();
        loop {
            match self.socket.accept().await {
                Ok((stream, _)) => {
                    connections.retain(|connection| !connection.is_finished());
                    if connections.len() >= MOST_CONNECTIONS {
                        connections.pop_front().inspect(JoinHandle::abort);
                    }
                    connections.push_back(tokio::spawn(converse(stream, self.acceptor.clone(), routes.clone())));
                }
                Err(error) => {
                    complaints.warn(&format!("can't accept a connection: {error}"));
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }
}

async fn converse(stream: TcpStream, acceptor: TlsAcceptor, routes: Router) {
    let conversation = async {
        stream.set_nodelay(true)?;
        let stream = timeout(HANDSHAKE_LIMIT, acceptor.accept(stream)).await??;
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_LIMIT).max_buf_size(HEAD_BYTES);
        anyhow::Ok(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes)).await?)
    };
    if let Err(error) = conversation.await {
        tracing::debug!("a connection ended: {error:#}");
    }
}
