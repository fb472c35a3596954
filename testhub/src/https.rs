//! A small blocking HTTPS client.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::{HeaderMap, Request, Response, header};
use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::must;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);

/// Runs all connections, watches and proxies, whichever test thread started them.
pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    must(tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().context("starting tokio"))
});

/// Waits for a future. Unlike `Runtime::block_on`, this may also be called from an async test.
pub(crate) fn block_on<T: Send + 'static>(future: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    let (sender, receiver) = std::sync::mpsc::sync_channel(1);
    RUNTIME.spawn(async move { sender.send(future.await).is_ok() });
    receiver.recv().context("the request's task ended early")?
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    /// The body as JSON. Panics if it is something else.
    #[track_caller]
    pub fn json(&self) -> Value {
        must(serde_json::from_str(&self.text).with_context(|| format!("not JSON: {} {}", self.status, self.text)))
    }

    /// The reply itself if it is a 2xx, or else an error that quotes it.
    pub fn success(self) -> Result<Self> {
        ensure!((200..300).contains(&self.status), "{} {}", self.status, self.text.trim_end());
        Ok(self)
    }
}

/// A client for one server. An error means that no reply came; any status is a [`Reply`].
#[derive(Clone)]
pub struct Https {
    client: kube::Client,
    token: Option<String>,
}

impl Https {
    /// For a port of 127.0.0.1.
    pub fn new(port: u16, trusted: Option<&[u8]>) -> Result<Self> {
        Self::at(&format!("https://127.0.0.1:{port}"), trusted)
    }

    /// Trusts only this DER certificate or, without one, any. A kept connection is not checked again.
    pub fn at(url: &str, trusted: Option<&[u8]>) -> Result<Self> {
        let mut config = kube::Config::new(url.parse()?);
        config.root_cert = Some(trusted.map(<[u8]>::to_vec).into_iter().collect());
        config.accept_invalid_certs = trusted.is_none();
        config.read_timeout = None;
        config.default_retry = false;
        let _inside = RUNTIME.enter();
        Ok(Self { client: config.try_into()?, token: None })
    }

    /// The same client with a bearer token.
    pub fn with_token(&self, token: &str) -> Self {
        Self { client: self.client.clone(), token: Some(token.to_owned()) }
    }

    pub fn get(&self, path: &str) -> Result<Reply> {
        self.request("GET", path, "application/json", Vec::new())
    }

    /// Posts a body that claims to be JSON.
    pub fn post(&self, path: &str, body: impl Into<Vec<u8>>) -> Result<Reply> {
        self.request("POST", path, "application/json", body.into())
    }

    /// Announces a body and never sends it.
    pub fn post_stalled(&self, path: &str) -> Result<Reply> {
        // The server will close the connection, so no later request may pick it.
        let request = Request::post(path).header(header::CONTENT_LENGTH, 1).header(header::CONNECTION, "close");
        self.exchange(request.body(Body::empty())?)
    }

    pub fn request(&self, method: &str, path: &str, content_type: &str, body: Vec<u8>) -> Result<Reply> {
        let request = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, content_type);
        self.exchange(request.body(body.into())?)
    }

    fn exchange(&self, request: Request<Body>) -> Result<Reply> {
        let (what, client) = (format!("{} {}", request.method(), request.uri()), self.clone());
        let exchange = async move {
            let (head, body) = client.send(request).await?.into_parts();
            let text = String::from_utf8_lossy(&body.collect().await?.to_bytes()).into_owned();
            Ok(Reply { status: head.status.as_u16(), headers: head.headers, text })
        };
        block_on(async { tokio::time::timeout(REQUEST_TIMEOUT, exchange).await? }).context(what)
    }

    /// Returns as soon as the head of the response is there.
    pub(crate) async fn send(&self, mut request: Request<Body>) -> Result<Response<Body>> {
        if let Some(token) = &self.token {
            request.headers_mut().insert(header::AUTHORIZATION, format!("Bearer {token}").parse()?);
        }
        Ok(self.client.send(request).await?)
    }
}
