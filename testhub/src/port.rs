//! Loopback ports that nothing else will take before a child process binds them.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;

use anyhow::{Context, Result};

/// Below the range from which the kernel picks the ports of outgoing connections and of `bind(0)`.
const RANGE: Range<u16> = 20_000..30_000;

/// A TCP port on 127.0.0.1, reserved until dropped.
///
/// The reservation is the UDP port of the same number: other test processes see it, the TCP port stays free to be
/// bound and bound again, and it ends with this process.
pub struct Port {
    number: u16,
    _reservation: UdpSocket,
}

impl Port {
    pub fn reserve() -> Result<Self> {
        std::iter::repeat_with(|| rand::random_range(RANGE))
            .take(1000)
            .find_map(|number| {
                let reservation = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
                TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
                Some(Self { number, _reservation: reservation })
            })
            .with_context(|| format!("no free loopback port in {RANGE:?}"))
    }

    pub fn number(&self) -> u16 {
        self.number
    }
}
