//! Carries requests to the server and back, with the faults in force.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Result, bail};
use futures::stream;
use http::{Request, Response, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use kube::client::Body;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::{Fault, Injection, Seen};
use crate::{Https, lock};

/// An error in it, or instead of it, makes hyper close the connection.
type ReplyBody = UnsyncBoxBody<Bytes, anyhow::Error>;

pub struct Relay {
    pub upstream: Https,
    /// Only ever grows, so that a running watch knows which ones it has met.
    pub injections: watch::Sender<Vec<Injection>>,
    pub requests: Mutex<Vec<Seen>>,
}

impl Relay {
    pub async fn serve(self: Arc<Self>, listener: TcpListener, tls: TlsAcceptor) {
        let mut connections = JoinSet::new();
        while let Ok((socket, _)) = listener.accept().await {
            let (relay, tls) = (Arc::clone(&self), tls.clone());
            connections.spawn(async move {
                socket.set_nodelay(true)?;
                let socket = TokioIo::new(tls.accept(socket).await?);
                let service = service_fn(|request| Arc::clone(&relay).answer(request));
                anyhow::Ok(http1::Builder::new().serve_connection(socket, service).await?)
            });
            while connections.try_join_next().is_some() {}
        }
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<ReplyBody>> {
        let (mut head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let authorization = head.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let mut seen = Seen {
            at: Instant::now(),
            method: head.method.to_string(),
            path: head.uri.to_string(),
            body: String::from_utf8_lossy(&body).into_owned(),
            token: authorization.unwrap_or_default().trim_start_matches("Bearer ").to_owned(),
            fault: None,
            status: None,
        };
        let mut injections = self.injections.subscribe();
        let known = injections.borrow_and_update().clone();
        let struck = known.iter().find(|injection| injection.strikes(&seen));
        seen.fault = struck.map(|injection| injection.fault);
        let number = {
            let mut requests = lock(&self.requests);
            requests.push(seen.clone());
            requests.len() - 1
        };

        match struck.map(|injection| (injection.fault, injection)) {
            Some((Fault::TooManyRequests { retry_after }, _)) => {
                let mut status = failure(429, "TooManyRequests");
                status["details"] = json!({"retryAfterSeconds": retry_after});
                let mut response = json_response(429, &status)?;
                response.headers_mut().insert(header::RETRY_AFTER, retry_after.into());
                return Ok(response);
            }
            Some((Fault::Status(code), _)) => return json_response(code, &failure(code, reason(code))),
            Some((Fault::Gone, _)) => return json_response(200, &gone()),
            Some((Fault::Silence, _)) => return Ok(Response::new(StreamBody::new(stream::pending()).boxed_unsync())),
            Some((Fault::Cut, _)) => bail!("cut"),
            Some((Fault::Hang, injection)) => injection.until_lifted().await,
            Some((Fault::HangReply | Fault::LoseReply, _)) | None => {}
        }

        head.headers.remove(header::HOST);
        head.headers.remove(header::ACCEPT_ENCODING);
        let response = self.upstream.send(Request::from_parts(head, body.into())).await?;
        lock(&self.requests)[number].status = Some(response.status().as_u16());
        match struck.map(|injection| (injection.fault, injection)) {
            Some((Fault::LoseReply, _)) => bail!("lost"),
            Some((Fault::HangReply, injection)) => injection.until_lifted().await,
            _ => {}
        }

        let is_json =
            response.headers().get(header::CONTENT_TYPE).is_some_and(|t| t.as_bytes().starts_with(b"application/json"));
        if !(seen.is_watch() && is_json && response.status().is_success()) {
            return Ok(response.map(|body| body.map_err(Into::into).boxed_unsync()));
        }
        Ok(response.map(|body| {
            let running = RunningWatch { seen, body: Some(body), partial: Vec::new(), injections, met: known.len() };
            let frames = stream::try_unfold(running, |mut running| async {
                Ok(running.next().await?.map(|bytes| (Frame::data(bytes), running)))
            });
            StreamBody::new(frames).boxed_unsync()
        }))
    }
}

struct RunningWatch {
    seen: Seen,
    /// `None` once it is to end.
    body: Option<Body>,
    /// Only whole events are passed on, so that one of ours can follow.
    partial: Vec<u8>,
    injections: watch::Receiver<Vec<Injection>>,
    met: usize,
}

impl RunningWatch {
    async fn next(&mut self) -> Result<Option<Bytes>> {
        loop {
            let unmet = self.injections.borrow_and_update().get(self.met).cloned();
            let Some(body) = &mut self.body else { return Ok(None) };
            if let Some(injection) = unmet {
                self.met += 1;
                if injection.fault.reaches_running_watches() && injection.strikes(&self.seen) {
                    match injection.fault {
                        Fault::Hang => injection.until_lifted().await,
                        Fault::Silence => std::future::pending().await,
                        Fault::Gone => {
                            self.body = None;
                            return Ok(Some(format!("{}\n", gone()).into()));
                        }
                        _ => bail!("cut"),
                    }
                }
                continue;
            }
            // A rule that is in force before an event arrives must come before that event.
            let frame = tokio::select! {
                biased;
                changed = self.injections.changed() => { changed?; continue }
                frame = body.frame() => frame,
            };
            let Some(frame) = frame else { return Ok(None) };
            self.partial.extend_from_slice(&frame?.into_data().unwrap_or_default());
            if let Some(end) = self.partial.iter().rposition(|&byte| byte == b'\n') {
                return Ok(Some(self.partial.drain(..=end).collect()));
            }
        }
    }
}

fn reason(code: u16) -> &'static str {
    match code {
        401 => "Unauthorized",
        403 => "Forbidden",
        404 => "NotFound",
        409 => "Conflict",
        422 => "Invalid",
        503 => "ServiceUnavailable",
        504 => "Timeout",
        _ => "InternalError",
    }
}

fn failure(code: u16, reason: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure",
        "code": code, "reason": reason, "message": "injected by the test proxy",
    })
}

/// The server reports an expired watch as an event inside a 200.
fn gone() -> Value {
    json!({"type": "ERROR", "object": failure(410, "Expired")})
}

fn json_response(code: u16, body: &Value) -> Result<Response<ReplyBody>> {
    let body = Full::from(format!("{body}\n")).map_err(Into::into).boxed_unsync();
    Ok(Response::builder().status(code).header(header::CONTENT_TYPE, "application/json").body(body)?)
}
