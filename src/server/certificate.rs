//! The server's certificate: the pair in a folder as it is now, or else a self-signed one.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, fs, io};

use anyhow::{Context, Result};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use crate::crypto::provider;
use crate::hub::Complaints;

/// Reads the two small files at each handshake, which costs less than the handshake does.
pub struct Certificate {
    folder: PathBuf,
    state: Mutex<State>,
}

struct State {
    files: Option<Files>,
    key: Arc<CertifiedKey>,
    complaints: Complaints,
}

#[derive(PartialEq)]
struct Files {
    chain: Vec<u8>,
    key: Vec<u8>,
}

impl Certificate {
    pub fn new(folder: &Path) -> Result<Self> {
        let (files, key) = match load(folder, None).with_context(|| unusable(folder))? {
            Some((files, key)) => (Some(files), key),
            None => {
                tracing::info!(folder = ?folder, "no tls.crt and tls.key; serving a self-signed certificate");
                (None, self_signed().context("can't make a self-signed certificate")?)
            }
        };
        let state = State { files, key: Arc::new(key), complaints: Complaints::default() };
        Ok(Self { folder: folder.to_owned(), state: Mutex::new(state) })
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        match load(&self.folder, state.files.as_ref()) {
            Ok(None) => {}
            Ok(Some((files, key))) => {
                tracing::info!(folder = ?self.folder, "serving a new certificate");
                (state.files, state.key) = (Some(files), Arc::new(key));
            }
            // As when one of the two files has been replaced, and the other not yet.
            Err(error) => state.complaints.warn(&format!("{}: {error:#}; keeping the last", unusable(&self.folder))),
        }
        Some(Arc::clone(&state.key))
    }
}

impl fmt::Debug for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Certificate").field("folder", &self.folder).finish_non_exhaustive()
    }
}

fn unusable(folder: &Path) -> String {
    format!("can't use the certificate in {}", folder.display())
}

/// Gives nothing if both files are missing, or are as `known`.
fn load(folder: &Path, known: Option<&Files>) -> Result<Option<(Files, CertifiedKey)>> {
    let read = |name| match fs::read(folder.join(name)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => bytes.map(Some).context(name),
    };
    let files = match (read("tls.crt")?, read("tls.key")?) {
        (None, None) => return Ok(None),
        (chain, key) => Files { chain: chain.context("tls.crt is missing")?, key: key.context("tls.key is missing")? },
    };
    if known == Some(&files) {
        return Ok(None);
    }
    let chain = CertificateDer::pem_slice_iter(&files.chain).collect::<Result<Vec<_>, _>>().ok();
    let chain = chain.filter(|chain| !chain.is_empty()).context("tls.crt holds no PEM certificate")?;
    let key = PrivateKeyDer::from_pem_slice(&files.key).ok().context("tls.key holds no PEM private key")?;
    let key = CertifiedKey::from_der(chain, key, &provider()).context("tls.key doesn't suit tls.crt")?;
    Ok(Some((files, key)))
}

fn self_signed() -> Result<CertifiedKey> {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned(), "127.0.0.1".to_owned()])?;
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    Ok(CertifiedKey::from_der(vec![made.cert.der().clone()], key, &provider())?)
}
