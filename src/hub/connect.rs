//! From a configuration to kube's client, and words for what that can't do.

use std::error::Error;
use std::time::Duration;

use anyhow::{Result, anyhow};
use http::{HeaderValue, header};
use kube::client::RustlsTlsError;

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
    let client = config.try_into().map_err(|error| anyhow!("can't use the credentials: {}", describe_setup(&error)))?;
    Ok(Connected { client, proxy, lifetime })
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
