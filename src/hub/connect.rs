//! From a configuration to kube's client, and words for what that can't do.

use std::error::Error;
use std::time::Duration;

use anyhow::{Result, anyhow};
use http::{HeaderValue, header};
use hyper_util::client::legacy::Builder;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{ConfigExt, RustlsTlsError};
use tower::{BoxError, ServiceBuilder};

use super::plugin;

pub struct Connected {
    pub client: kube::Client,
    /// Its host, for messages.
    pub proxy: Option<String>,
    /// How long the credentials last, if that is known.
    pub lifetime: Option<Duration>,
}

pub fn connect(mut config: kube::Config) -> Result<Connected> {
    let lifetime = plugin::resolve(&mut config.auth_info)?;
    let proxy = config.proxy_url.as_ref().and_then(|url| url.host()).map(str::to_owned);
    config.default_retry = false;
    let agent = concat!("placewright/", env!("CARGO_PKG_VERSION"));
    config.headers.push((header::USER_AGENT, HeaderValue::from_static(agent)));
    // What a proxy has taken is beyond recall anyway.
    let client = if proxy.is_some() { config.try_into() } else { direct(&config) };
    let client = client.map_err(|error| anyhow!("can't use the credentials: {}", describe_setup(&error)))?;
    Ok(Connected { client, proxy, lifetime })
}

/// kube's own layers, over sockets that give up early, for which its configuration has no field.
fn direct(config: &kube::Config) -> kube::Result<kube::Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_connect_timeout(config.connect_timeout);
    // Linux would send a request again for minutes, even from a closed socket, so a deposed leader's write could land
    // when its network is back. This is the default time from the renew deadline to the end of the Lease.
    #[cfg(target_os = "linux")]
    tcp.set_tcp_user_timeout(Some(Duration::from_secs(5)));
    let tls = config.rustls_https_connector_with_connector(tcp)?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(Builder::new(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(tls));
    Ok(kube::Client::new(service, &config.default_namespace))
}

fn describe_setup(error: &kube::Error) -> String {
    let advice = match error {
        kube::Error::RustlsTls(RustlsTlsError::InvalidPrivateKey(rustls::Error::InvalidCertificate(_))) => {
            "The client certificate must be X.509 version 3: sign it again with an extension, such as \
             extendedKeyUsage=clientAuth, or use a token"
        }
        kube::Error::RustlsTls(RustlsTlsError::InvalidPrivateKey(rustls::Error::General(_))) => {
            "The client key must be RSA of 2048 bits or more, P-256, P-384 or Ed25519, and not P-521: make another, \
             or use a token"
        }
        kube::Error::RustlsTls(RustlsTlsError::AddRootCertificate(_)) => {
            "Give the cluster a certificate-authority in the kubeconfig"
        }
        _ => return error.to_string(),
    };
    format!("{error}. {advice}")
}

impl Connected {
    /// The layers above the root cause only say that something went wrong in the layer below.
    pub fn describe(&self, mut error: &dyn Error) -> String {
        while let Some(source) = error.source() {
            error = source;
        }
        let mut text = error.to_string();
        // rustls passes this one on with no type of its own.
        if text.contains("CaUsedAsEndEntity") {
            text += ". The server presents a certificate authority as its own certificate: give it one that this \
                     authority signs, or set insecure-skip-tls-verify";
        }
        self.proxy.iter().for_each(|proxy| text += &format!(" (through the proxy {proxy})"));
        text
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_request_that_does_not_get_through_is_not_sent_for_ever() {
        // It takes the connection, and no more of the request than fits a buffer.
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let mut config = kube::Config::new(format!("http://{}", server.local_addr().unwrap()).parse().unwrap());
        config.root_cert = Some(Vec::new());
        let connected = connect(config).unwrap();

        let request = http::Request::put("/").body(vec![0; 1 << 20].into()).unwrap();
        let outcome = tokio::time::timeout(testhub::PATIENCE, connected.client.send(request)).await;

        let error = outcome.expect("the kernel is still sending it").unwrap_err();
        assert!(connected.describe(&error).contains("timed out"), "{error:?}");
    }
}
