//! The types that Kubernetes' libraries add to CEL. Their functions are in `library`.

use std::net::IpAddr;

/// The address may have bits set beyond the prefix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cidr {
    pub(crate) address: IpAddr,
    pub(crate) prefix: u8,
}

/// What is wrong with a text; nothing if it is valid.
pub type Problems = Vec<&'static str>;

#[derive(Debug)]
pub struct NamedFormat {
    pub name: &'static str,
    pub(crate) check: fn(&str) -> Problems,
}

#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    /// Saturates near 10^29.
    pub(crate) nanos: i128,
    pub(crate) approximate: f64,
    /// Kubernetes keeps a short quantity as an `int64` times this power of ten. Only such a one can be an integer, and
    /// only if the power isn't negative: `1000m` and `1.5Gi` are none.
    pub(crate) scale: Option<i64>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Url {
    pub(crate) scheme: String,
    /// What follows the scheme in a URL without a path, such as `mailto:x`.
    pub(crate) opaque: String,
    pub(crate) user: Option<Vec<u8>>,
    pub(crate) host: String,
    pub(crate) escaped_path: String,
    pub(crate) query: Option<String>,
    pub(crate) fragment: String,
}
