//! Kubernetes' IP and CIDR libraries.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::Value::{self, Int, Ip};
use super::{Fault, Function, Outcome, global, method, text};
use crate::opaque::Cidr;

pub const FUNCTIONS: &[Function] = &[
    global("ip", 1..=1, |_, args| require_ip(text(args)?).map(Ip)),
    global("isIP", 1..=1, |_, args| Ok(parse_ip(text(args)?).is_some().into())),
    global("ip.isCanonical", 1..=1, |_, args| Ok((require_ip(text(args)?)?.to_string() == text(args)?).into())),
    method("family", 0..=0, |_, args| Ok(Int(if ip(args)?.is_ipv4() { 4 } else { 6 }))),
    method("isUnspecified", 0..=0, |_, args| Ok(ip(args)?.is_unspecified().into())),
    method("isLoopback", 0..=0, |_, args| Ok(ip(args)?.is_loopback().into())),
    method("isLinkLocalMulticast", 0..=0, |_, args| Ok(is_link_local_multicast(ip(args)?).into())),
    method("isLinkLocalUnicast", 0..=0, |_, args| Ok(is_link_local_unicast(ip(args)?).into())),
    method("isGlobalUnicast", 0..=0, |_, args| Ok(is_global_unicast(ip(args)?).into())),
    global("cidr", 1..=1, |_, args| Cidr::require(text(args)?).map(Value::Cidr)),
    global("isCIDR", 1..=1, |_, args| Ok(Cidr::parse(text(args)?).is_some().into())),
    method("ip", 0..=0, |_, args| Ok(Ip(cidr(args)?.address))),
    method("prefixLength", 0..=0, |_, args| Ok(Int(cidr(args)?.prefix.into()))),
    method("masked", 0..=0, |_, args| Ok(Value::Cidr(cidr(args)?.masked()))),
    method("containsIP", 1..=1, |_, args| match args {
        [Value::Cidr(cidr), Ip(address)] => Ok(cidr.contains(*address).into()),
        [Value::Cidr(cidr), Value::String(text)] => Ok(cidr.contains(require_ip(text)?).into()),
        _ => Err(Fault::Mismatch),
    }),
    method("containsCIDR", 1..=1, |_, args| match args {
        [Value::Cidr(outer), Value::Cidr(inner)] => Ok(outer.covers(*inner).into()),
        [Value::Cidr(outer), Value::String(text)] => Ok(outer.covers(Cidr::require(text)?).into()),
        _ => Err(Fault::Mismatch),
    }),
];

fn ip(args: &[Value]) -> Outcome<IpAddr> {
    let [Ip(address)] = args else { return Err(Fault::Mismatch) };
    Ok(*address)
}

fn cidr(args: &[Value]) -> Outcome<Cidr> {
    let [Value::Cidr(cidr)] = args else { return Err(Fault::Mismatch) };
    Ok(*cidr)
}

/// Kubernetes refuses zones, leading zeros and IPv4 addresses mapped into IPv6.
fn parse_ip(text: &str) -> Option<IpAddr> {
    text.parse().ok().filter(|address: &IpAddr| address.to_canonical() == *address)
}

fn require_ip(text: &str) -> Outcome<IpAddr> {
    parse_ip(text).ok_or_else(|| Fault::invalid(text, "an IP address"))
}

fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => matches!(address.octets(), [224, 0, 0, _]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

/// Private ranges count as global.
fn is_global_unicast(address: IpAddr) -> bool {
    let special = address.is_unspecified() || address.is_loopback() || address.is_multicast();
    !special && !is_link_local_unicast(address) && address != Ipv4Addr::BROADCAST
}

impl Cidr {
    fn parse(text: &str) -> Option<Cidr> {
        let (address, digits) = text.rsplit_once('/')?;
        let cidr = Cidr { address: parse_ip(address)?, prefix: digits.parse().ok()? };
        let longest = if cidr.address.is_ipv4() { 32 } else { 128 };
        (cidr.prefix <= longest && cidr.prefix.to_string() == digits).then_some(cidr)
    }

    fn require(text: &str) -> Outcome<Cidr> {
        Cidr::parse(text).ok_or_else(|| Fault::invalid(text, "a CIDR"))
    }

    fn masked(self) -> Cidr {
        let prefix = u32::from(self.prefix);
        let address = match self.address {
            IpAddr::V4(address) => (address & Ipv4Addr::from_bits(!u32::MAX.unbounded_shr(prefix))).into(),
            IpAddr::V6(address) => (address & Ipv6Addr::from_bits(!u128::MAX.unbounded_shr(prefix))).into(),
        };
        Cidr { address, ..self }
    }

    fn contains(self, address: IpAddr) -> bool {
        Cidr { address, ..self }.masked() == self.masked()
    }

    fn covers(self, inner: Cidr) -> bool {
        self.prefix <= inner.prefix && self.contains(inner.address)
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.prefix)
    }
}
