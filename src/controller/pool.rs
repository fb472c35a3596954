//! Connections for requests that end soon, such as writes.
//!
//! The task that sends a request also drives its connection. kube's client hands it through three more tasks, which
//! adds several percent to the CPU of a cold start.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::ensure;
use futures::FutureExt;
use futures::future::{BoxFuture, Fuse, FusedFuture};
use http::{HeaderValue, Request, Response, header};
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::client::conn::http1::{SendRequest, handshake};
use kube::client::ConfigExt;
use tokio::time::{Instant, timeout};
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};

/// A firewall may drop a connection that is idle for longer, without a word to either end.
const LONGEST_IDLE: Duration = Duration::from_secs(60);
const MOST_IDLE: usize = 32;

type Outgoing = Request<Full<Bytes>>;

/// Takes requests whose URI is a path. Dropping one closes its connection, so that the server drops it too.
pub type Client = BoxCloneSyncService<Outgoing, Response<Bytes>, BoxError>;

pub fn client(config: &kube::Config) -> anyhow::Result<Client> {
    let pool = Arc::new(Pool::new(config)?);
    let layers = ServiceBuilder::new().option_layer(config.auth_layer()?).layer(config.extra_headers_layer()?);
    Ok(Client::new(layers.service_fn(move |request| Arc::clone(&pool).exchange(request))))
}

struct Pool {
    /// The path of the server's URL, which a proxy in front of it may have.
    prefix: String,
    host: HeaderValue,
    dial: Box<dyn Fn() -> BoxFuture<'static, Result<Link, BoxError>> + Send + Sync>,
    /// Each with the time of its last use, the oldest first.
    idle: Mutex<Vec<(Link, Instant)>>,
}

struct Link {
    sender: SendRequest<Full<Bytes>>,
    /// Reads and writes while it is polled, and ends with the connection.
    io: Fuse<BoxFuture<'static, ()>>,
}

impl Link {
    /// Notices if the server has closed it meanwhile.
    fn is_ready(&mut self) -> bool {
        (&mut self.io).now_or_never();
        !self.io.is_terminated() && self.sender.is_ready()
    }

    async fn exchange(&mut self, request: Outgoing) -> hyper::Result<Response<Bytes>> {
        let response = self.sender.send_request(request);
        let mut whole = pin!(async {
            let (head, body) = response.await?.into_parts();
            Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
        });
        poll_fn(|context| {
            // If the connection ends, the response tells why.
            let _ = self.io.poll_unpin(context);
            whole.poll_unpin(context)
        })
        .await
    }
}

impl Pool {
    fn new(config: &kube::Config) -> anyhow::Result<Self> {
        ensure!(
            config.proxy_url.is_none(),
            "a proxy is configured, by proxy-url or HTTPS_PROXY, and none is supported"
        );
        let (connector, server) = (config.rustls_https_connector()?, config.cluster_url.clone());
        let limit = config.connect_timeout.unwrap_or(Duration::MAX);
        let dial = move || {
            let connecting = timeout(limit, connector.clone().oneshot(server.clone()));
            let link = async {
                let stream = connecting.await.map_err(|_| "no connection in time")??;
                let (sender, io) = handshake(stream).await?;
                Ok(Link { sender, io: io.map(drop).boxed().fuse() })
            };
            link.boxed()
        };
        let authority = config.cluster_url.authority().map_or("", |authority| authority.as_str());
        Ok(Self {
            prefix: config.cluster_url.path().trim_end_matches('/').into(),
            host: authority.rsplit('@').next().unwrap_or_default().parse()?,
            dial: Box::new(dial),
            idle: Mutex::default(),
        })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(Link, Instant)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn exchange(self: Arc<Self>, mut request: Outgoing) -> Result<Response<Bytes>, BoxError> {
        if !self.prefix.is_empty() {
            *request.uri_mut() = format!("{}{}", self.prefix, request.uri()).parse()?;
        }
        request.headers_mut().insert(header::HOST, self.host.clone());
        let mut link = match self.reuse() {
            Some(link) => link,
            None => (self.dial)().await?,
        };
        let response = link.exchange(request).await?;
        let mut idle = self.idle();
        if idle.len() < MOST_IDLE {
            idle.push((link, Instant::now()));
        }
        Ok(response)
    }

    fn reuse(&self) -> Option<Link> {
        let (mut idle, now) = (self.idle(), Instant::now());
        idle.retain(|(_, used)| now - *used < LONGEST_IDLE);
        std::iter::from_fn(|| idle.pop()).find_map(|(mut link, _)| link.is_ready().then_some(link))
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
    use tokio::net::{TcpListener, TcpStream};

    use super::*;

    const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";

    const PATIENCE: Duration = Duration::from_secs(60);

    type Peer = BufReader<TcpStream>;

    async fn server(path: &str) -> (TcpListener, Client) {
        crate::crypto::install();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut config = kube::Config::new(format!("http://{}{path}", listener.local_addr().unwrap()).parse().unwrap());
        config.root_cert = Some(vec![rcgen::generate_simple_self_signed([]).unwrap().cert.der().to_vec()]);
        config.auth_info.token = Some("sesame".into());
        config.auth_info.impersonate = Some("another".into());
        (listener, client(&config).unwrap())
    }

    async fn get(client: &Client) -> Result<Bytes, BoxError> {
        Ok(client.clone().oneshot(Request::get("/apis?a=b").body(Full::default())?).await?.into_body())
    }

    async fn accept(listener: &TcpListener) -> Peer {
        BufReader::new(timeout(PATIENCE, listener.accept()).await.unwrap().unwrap().0)
    }

    /// Returns the head of the request.
    async fn answer(peer: &mut Peer, reply: &str) -> String {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert!(
                timeout(PATIENCE, peer.read_line(&mut head)).await.unwrap().unwrap() > 0,
                "the connection was closed"
            );
        }
        peer.write_all(reply.as_bytes()).await.unwrap();
        head
    }

    async fn assert_closed(stream: &mut (impl AsyncRead + Unpin)) {
        assert_eq!(timeout(PATIENCE, stream.read(&mut [0])).await.unwrap().unwrap(), 0);
    }

    /// A request that a new connection answers.
    async fn get_afresh(listener: &TcpListener, client: &Client, reply: &str) -> (Result<Bytes, BoxError>, Peer) {
        tokio::join!(get(client), async {
            let mut peer = accept(listener).await;
            answer(&mut peer, reply).await;
            peer
        })
    }

    #[tokio::test]
    async fn a_connection_is_reused_and_each_request_has_the_configured_path_and_headers() {
        let (listener, client) = server("/clusters/hub/").await;
        let (_, mut peer) = get_afresh(&listener, &client, OK).await;
        let (body, head) = tokio::join!(get(&client), answer(&mut peer, OK));
        assert_eq!(body.unwrap(), "ok");
        let host = format!("host: {}", listener.local_addr().unwrap());
        for line in
            ["GET /clusters/hub/apis?a=b HTTP/1.1", &host, "authorization: Bearer sesame", "impersonate-user: another"]
        {
            assert!(head.lines().any(|sent| sent == line), "{line} is not in {head}");
        }
    }

    #[tokio::test]
    async fn a_connection_that_the_server_ends_is_replaced() {
        let (listener, client) = server("").await;
        let (body, _ending) =
            get_afresh(&listener, &client, &OK.replacen("\r\n", "\r\nconnection: close\r\n", 1)).await;
        assert_eq!(body.unwrap(), "ok");
        let (_, mut idle) = get_afresh(&listener, &client, OK).await;
        idle.shutdown().await.unwrap();
        // The runtime learns of it before it learns of anything later.
        let mut later = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        drop(accept(&listener).await);
        assert_closed(&mut later).await;
        assert_eq!(get_afresh(&listener, &client, OK).await.0.unwrap(), "ok");
    }

    #[tokio::test]
    async fn a_connection_that_was_idle_for_long_is_replaced() {
        let (listener, client) = server("").await;
        let (_, mut idle) = get_afresh(&listener, &client, OK).await;
        tokio::time::pause();
        tokio::time::advance(LONGEST_IDLE).await;
        tokio::time::resume();
        assert_eq!(get_afresh(&listener, &client, OK).await.0.unwrap(), "ok");
        assert_closed(&mut idle).await;
    }

    #[tokio::test]
    async fn a_reply_that_is_cut_short_is_an_error() {
        for length in [0, 10, OK.len() - 1] {
            let (listener, client) = server("").await;
            let cut = async { answer(&mut accept(&listener).await, &OK[..length]).await };
            assert!(tokio::join!(get(&client), cut).0.is_err(), "{length}");
        }
    }

    #[tokio::test]
    async fn a_request_that_is_given_up_closes_its_connection() {
        let (listener, client) = server("").await;
        let (_, mut peer) = get_afresh(&listener, &client, OK).await;
        tokio::select! {
            reply = get(&client) => panic!("{reply:?}"),
            _ = answer(&mut peer, "") => {}
        }
        assert_closed(&mut peer).await;
    }
}
