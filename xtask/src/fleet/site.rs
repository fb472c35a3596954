//! A control plane in a container, on a network of its own and behind its own firewall.

use std::net::Ipv4Addr;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use testhub::tools::Tool;
use testhub::{Host, Hub};

use super::docker::{Docker, address_of, docker};

/// Borrowed from this machine, read-only, so that no base image is needed.
const SYSTEM: [&str; 6] = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives"];

pub struct Site {
    pub api: Hub,
    pub network: String,
    container: String,
}

impl Site {
    pub fn start(engine: &Docker, name: &str, api_server_flags: Vec<String>) -> Result<Self> {
        let (network, folder) = (engine.network(name)?, engine.folder.clone());
        let mut args = vec![format!("--network={network}"), format!("--volume={0}:{0}", folder.display())];
        let programs = [Tool::Etcd.require()?, Tool::ApiServer.require()?];
        let system = SYSTEM.map(Path::new).into_iter().filter(|path| path.exists());
        let others = programs.iter().filter(|program| !SYSTEM.iter().any(|folder| program.starts_with(folder)));
        for path in system.chain(others.map(AsRef::as_ref)) {
            args.push(format!("--volume={}:{}:ro", path.canonicalize()?.display(), path.display()));
        }
        args.extend(["--cap-add=NET_ADMIN", &engine.empty_image(), "sleep", "infinity"].map(String::from));
        let container = engine.create(name, &args)?;
        docker(["start", &container])?;

        // As ourselves, so that we can remove its files.
        let user = format!("--user={}", folder.metadata()?.uid());
        let exec = ["docker", "exec", "--env=GOGC", &user, &container].map(String::from).into();
        let host = Host { address: address_of(&container, &network)?, exec, folder, api_server_flags };
        Ok(Self { api: Hub::options().host(host).start()?, network, container })
    }

    /// Drops every packet to and from these addresses. No connection is closed or refused, so neither end is told.
    pub fn cut_off(&self, addresses: impl IntoIterator<Item = Ipv4Addr>) -> Result<()> {
        let addresses = addresses.into_iter().map(|address| address.to_string()).collect::<Vec<_>>().join(",");
        self.iptables(&["--append", "INPUT", "--source", &addresses, "--jump", "DROP"])?;
        self.iptables(&["--append", "OUTPUT", "--destination", &addresses, "--jump", "DROP"])
    }

    pub fn switch_off(&self) -> Result<()> {
        docker(["kill", &self.container]).map(drop)
    }

    pub fn reconnect(&self) -> Result<()> {
        self.iptables(&["--flush"])
    }

    /// Inside the container, so this machine's own rules stay as they are.
    fn iptables(&self, args: &[&str]) -> Result<()> {
        let command = ["exec", "--env=XTABLES_LOCKFILE=/xtables.lock", &self.container, "iptables"];
        docker(command.iter().chain(args)).map(drop).context("the fleet needs iptables")
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = docker(["rm", "--force", &self.container]);
    }
}
