//! A forward proxy that speaks HTTP's CONNECT and SOCKS5, and leads to one loopback port whatever it is asked for.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

pub struct Tunnel {
    pub address: String,
    greetings: Arc<Mutex<Vec<String>>>,
}

impl Tunnel {
    /// Each connection takes `delay` to open.
    pub fn start(port: u16, delay: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let tunnel = Self { address: listener.local_addr().unwrap().to_string(), greetings: Arc::default() };
        let greetings = Arc::clone(&tunnel.greetings);
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let greetings = Arc::clone(&greetings);
                thread::spawn(move || {
                    thread::sleep(delay);
                    let greeting = greet(&mut client)?;
                    greetings.lock().unwrap().push(greeting);
                    let server = TcpStream::connect(("127.0.0.1", port))?;
                    thread::scope(|scope| {
                        scope.spawn(|| pump(&server, &client));
                        pump(&client, &server)
                    })
                });
            }
        });
        tunnel
    }

    /// How each client opened its connection: with the head of a request, or with `SOCKS`.
    pub fn greetings(&self) -> Vec<String> {
        self.greetings.lock().unwrap().clone()
    }
}

fn greet(client: &mut TcpStream) -> io::Result<String> {
    let take = |mut client: &TcpStream, count: usize| {
        let mut bytes = vec![0; count];
        client.read_exact(&mut bytes).map(|()| bytes)
    };
    let mut head = take(client, 2)?;
    if head[0] == 5 {
        take(client, head[1].into())?;
        client.write_all(&[5, 0])?;
        // The request, with an IPv4 address and a port.
        take(client, 10)?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        return Ok("SOCKS".into());
    }
    while !head.ends_with(b"\r\n\r\n") {
        head.extend(take(client, 1)?);
    }
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    Ok(String::from_utf8_lossy(&head).into_owned())
}

fn pump(mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
    io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Write))
}
