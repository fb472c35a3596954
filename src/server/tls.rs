//! TLS versions and cipher suites, by the names that Kubernetes components take.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use api::text::quote;
use rustls::{ServerConfig, SupportedCipherSuite, version};

use super::certificate::Certificate;
use crate::crypto::provider;

pub struct Tls {
    pub cert_dir: PathBuf,
    pub min_version: MinVersion,
    /// Empty for all that are supported.
    pub cipher_suites: Vec<CipherSuite>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MinVersion {
    Tls12,
    Tls13,
}

impl FromStr for MinVersion {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            // An operator may pass on a hub-wide profile. A lower minimum is met by offering nothing below 1.2.
            "" | "VersionTLS10" | "VersionTLS11" | "VersionTLS12" => Ok(Self::Tls12),
            "VersionTLS13" => Ok(Self::Tls13),
            _ => Err("use VersionTLS12 or VersionTLS13"),
        }
    }
}

/// A suite's IANA name. It may be one that we don't offer.
#[derive(Clone, Debug)]
pub struct CipherSuite(String);

impl FromStr for CipherSuite {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.trim();
        // Go still takes these two without their last part.
        let name = if name.ends_with("_CHACHA20_POLY1305") { format!("{name}_SHA256") } else { name.to_owned() };
        let supported: Vec<_> = provider().cipher_suites.iter().map(iana_name).collect();
        let outdated = name.starts_with("TLS_")
            && ["TLS_RSA_WITH_", "TLS_DHE_", "_CBC_", "_RC4_"].iter().any(|part| name.contains(part));
        if name.is_empty() || outdated || supported.contains(&name) {
            return Ok(Self(name));
        }
        Err(format!("{} is not a cipher suite; these are: {}", quote(&name), supported.join(", ")))
    }
}

fn iana_name(suite: &SupportedCipherSuite) -> String {
    suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_")
}

impl Tls {
    pub(super) fn config(&self) -> anyhow::Result<ServerConfig> {
        let mut provider = provider();
        let wanted: Vec<_> = self.cipher_suites.iter().map(|suite| &suite.0).filter(|name| !name.is_empty()).collect();
        for name in &wanted {
            if !provider.cipher_suites.iter().any(|suite| iana_name(suite) == **name) {
                tracing::warn!("the cipher suite {} is outdated and is not offered", quote(name));
            }
        }
        // As in Kubernetes, the list chooses only among the suites of TLS 1.2.
        provider.cipher_suites.retain(|suite| {
            let listed = wanted.is_empty() || wanted.contains(&&iana_name(suite));
            suite.tls13().is_some() || (listed && self.min_version == MinVersion::Tls12)
        });
        let has_tls12 = provider.cipher_suites.iter().any(|suite| suite.tls13().is_none());
        let versions: &[_] = if has_tls12 { &[&version::TLS13, &version::TLS12] } else { &[&version::TLS13] };
        let mut config = ServerConfig::builder_with_provider(Arc::new(provider))
            .with_protocol_versions(versions)?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(Certificate::new(&self.cert_dir)?));
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(config)
    }
}
