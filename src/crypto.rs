//! The algorithms for TLS, as a client and as a server.

use rustls::NamedGroup;
use rustls::crypto::CryptoProvider;

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but kube uses it and it builds anywhere")]
pub fn provider() -> CryptoProvider {
    let mut provider = rustls::crypto::ring::default_provider();
    // ring puts P-384 first, which costs over a millisecond for each connection.
    provider.kx_groups.sort_by_key(|group| group.name() != NamedGroup::X25519);
    provider
}

/// kube's clients use the process's default.
pub fn install() {
    // It fails only if there is a default already, which will do.
    let _ = provider().install_default();
}
