//! A proxy in front of the API server that records requests and makes chosen ones fail.

mod relay;
mod rules;
#[cfg(test)]
mod tests;

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use rcgen::{CertifiedKey, KeyPair};
use relay::Relay;
pub use rules::{Fault, Injection, Rule, Seen};
use rustls::pki_types::PrivateKeyDer;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::https::{RUNTIME, block_on};
use crate::{Https, Hub, lock, must};

/// Presents the hub's own certificate and passes tokens through. Dropping it closes every connection.
pub struct Proxy {
    relay: Arc<Relay>,
    port: u16,
    kubeconfig: PathBuf,
    server: JoinHandle<()>,
}

impl Hub {
    #[track_caller]
    pub fn proxy(&self) -> Proxy {
        self.proxy_presenting(&self.credentials.serving)
    }

    /// A proxy with a certificate of its own, which [`Proxy::kubeconfig`] does not trust.
    #[track_caller]
    pub fn proxy_presenting(&self, serving: &CertifiedKey<KeyPair>) -> Proxy {
        must(Proxy::start(self, serving))
    }
}

impl Proxy {
    fn start(hub: &Hub, serving: &CertifiedKey<KeyPair>) -> Result<Self> {
        let key = PrivateKeyDer::Pkcs8(serving.signing_key.serialize_der().into());
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, which a loopback test does not need")]
        let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![serving.cert.der().clone()], key)?;
        let listener = block_on(async { Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?) })?;
        let port = listener.local_addr()?.port();
        let relay = Arc::new(Relay {
            upstream: Https::new(hub.port(), Some(hub.credentials.serving.cert.der()))?,
            injections: watch::Sender::default(),
            requests: Mutex::default(),
        });
        let kubeconfig = hub.kubeconfig_for(port, json!({"token": hub.admin_token()}));
        let server = RUNTIME.spawn(Arc::clone(&relay).serve(listener, Arc::new(tls).into()));
        Ok(Self { relay, port, kubeconfig, server })
    }

    /// For [`Hub::kubeconfig_for`], to come through the proxy as another user.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The administrator's kubeconfig, through the proxy.
    pub fn kubeconfig(&self) -> PathBuf {
        self.kubeconfig.clone()
    }

    /// Puts a rule in force. Of several that would strike a request, the oldest does.
    pub fn inject(&self, rule: Rule, fault: Fault) -> Injection {
        let injection = Injection::new(rule, fault);
        self.relay.injections.send_modify(|all| all.push(injection.clone()));
        injection
    }

    /// Holds the `n`th write to a PlacementDecision from now, counting from 1, and all later ones. Wait for a hit,
    /// then kill the writer: the hub is as a crash before that write leaves it.
    pub fn stop_at_write(&self, n: usize) -> Injection {
        self.inject(Rule::writes().path("/placementdecisions").after(n.saturating_sub(1)), Fault::Hang)
    }

    /// Lifts every rule.
    pub fn heal(&self) {
        self.relay.injections.borrow().iter().for_each(Injection::lift);
    }

    /// The requests so far that match, in the order of their arrival.
    pub fn requests(&self, rule: Rule) -> Vec<Seen> {
        lock(&self.relay.requests).iter().filter(|request| rule.matches(request)).cloned().collect()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}
