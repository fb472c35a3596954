//! Who gets an answer. The page has no sign-in, so other users of the machine and other sites must not reach it.

use anyhow::{Result, anyhow};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::request::Parts;
use http::uri::Authority;
use http::{Method, StatusCode, header};
use ring::rand::SystemRandom;
use subtle::ConstantTimeEq;

/// The first part of every path. A cookie would go to every other port of the machine too.
pub struct Token(pub String);

impl Token {
    pub fn random() -> Result<Self> {
        let bytes =
            ring::rand::generate::<[u8; 18]>(&SystemRandom::new()).map_err(|_| anyhow!("can't make a token"))?;
        Ok(Self(URL_SAFE_NO_PAD.encode(bytes.expose())))
    }

    /// Returns the rest of the path.
    pub fn admit<'a>(&self, request: &'a Parts) -> Result<&'a str, (StatusCode, &'static str)> {
        // Any site can point a name of its own at 127.0.0.1. The port may differ, as through a tunnel.
        let host = request.headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        if !host.is_some_and(|host| ["127.0.0.1", "localhost"].contains(&host.host())) {
            return Err((StatusCode::FORBIDDEN, "This page is served only as 127.0.0.1 or localhost.\n"));
        }
        let parts = request.uri.path().strip_prefix('/').and_then(|path| path.split_once('/'));
        let Some((_, rest)) = parts.filter(|(token, _)| token.as_bytes().ct_eq(self.0.as_bytes()).into()) else {
            return Err((StatusCode::FORBIDDEN, "Open the whole address that `placewright ui` printed.\n"));
        };
        match request.method {
            Method::GET | Method::HEAD => Ok(rest),
            _ => Err((StatusCode::METHOD_NOT_ALLOWED, "This page only reads.\n")),
        }
    }
}
