//! A running `placewright ui`.

use anyhow::{Context, Result};

use crate::{Https, Launch, Process, Reply};

pub struct Page {
    pub process: Process,
    /// As it was printed.
    pub address: String,
    /// The address's path, which is the token between two slashes.
    pub path: String,
    client: Https,
}

impl Launch<'_> {
    /// Starts it on its own port, and waits for its address.
    pub fn page(self) -> Result<Page> {
        let process = self.arg("--port={port}").try_start()?;
        let origin = format!("http://127.0.0.1:{}", process.port());
        let printed = || Some(process.log().lines().find_map(|line| line.strip_prefix(&origin))?.to_owned());
        let path = process.wait_until("its address", || printed().context("it has printed none"))?;
        Ok(Page { address: format!("{origin}{path}"), path, client: Https::at(&origin, None)?, process })
    }
}

impl Page {
    /// The view is the rest of an address, as in `placements?search=web`.
    pub fn get(&self, view: &str) -> Result<Reply> {
        self.client.get(&format!("{}{view}", self.path))
    }
}
