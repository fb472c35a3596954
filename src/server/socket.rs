//! Opening a port.

use std::io;
use std::net::{Ipv6Addr, SocketAddr};

use anyhow::Context;
use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

/// As in Go, `0.0.0.0`, `[::]` and an empty host all mean every address: IPv4, and IPv6 if the system has it.
pub async fn listen(address: &str) -> anyhow::Result<TcpListener> {
    let everywhere = address.rsplit_once(':').filter(|(host, _)| matches!(*host, "" | "0.0.0.0" | "[::]"));
    let listener = match everywhere.and_then(|(_, port)| port.parse().ok()) {
        Some(port) => match on_both_families(port) {
            Err(error) if error.kind() != io::ErrorKind::AddrInUse => TcpListener::bind(("0.0.0.0", port)).await,
            result => result,
        },
        None => TcpListener::bind(address).await,
    };
    listener.with_context(|| format!("can't listen on {address}"))
}

fn on_both_families(port: u16) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::IPV6, Type::STREAM, None)?;
    socket.set_only_v6(false)?;
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)).into())?;
    socket.listen(1024)?;
    TcpListener::from_std(socket.into())
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpStream;

    use super::*;

    #[tokio::test]
    async fn every_address_means_both_families_where_the_system_has_both() {
        let has_ipv6 = TcpListener::bind("[::1]:0").await.is_ok();
        for address in ["0.0.0.0:0", ":0", "[::]:0"] {
            let listener = listen(address).await.unwrap();
            let port = listener.local_addr().unwrap().port();
            TcpStream::connect(("127.0.0.1", port)).await.unwrap();
            assert_eq!(TcpStream::connect(("::1", port)).await.is_ok(), has_ipv6, "{address}");
        }
    }
}
