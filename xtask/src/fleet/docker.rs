//! The `docker` command, and the removal of all that a run made with it.

use std::ffi::OsStr;
use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use testhub::Output;

use crate::image;

/// Waits for its input to close, which the kernel does for us however we end. The second round finds what a
/// command that was under way has made.
const SWEEP: &str = r#"read -r _
for _ in 1 2; do
  docker ps --all --quiet --filter "label=$0" | xargs docker rm --force
  docker network ls --quiet --filter "label=$0" | xargs docker network rm
  docker images --format '{{.Repository}}:{{.Tag}}' "$0" | xargs docker rmi
  rm -rf -- "$1"
done"#;

pub fn docker(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
    Ok(Output::of(Command::new("docker").args(args), "")?.result()?.trim_end().to_owned())
}

pub fn address_of(container: &str, network: &str) -> Result<Ipv4Addr> {
    let format = format!("{{{{(index .NetworkSettings.Networks {network:?}).IPAddress}}}}");
    docker(["inspect", "--format", &format, container])?.parse().with_context(|| format!("{container} has no address"))
}

/// One run's share of the Docker engine.
pub struct Docker {
    /// The label of its containers and networks, and the repository of its images.
    pub id: String,
    pub folder: PathBuf,
    names: AtomicUsize,
    sweeper: Child,
}

impl Docker {
    pub fn open() -> Result<Self> {
        ensure!(cfg!(target_os = "linux"), "the fleet needs Linux, where containers have addresses that we can reach");
        docker(["info"]).context("the fleet needs Docker")?;
        let id = format!("placewright-fleet-{:08x}", rand::random::<u32>());
        let folder = std::env::temp_dir().join(&id);
        fs::DirBuilder::new().mode(0o700).create(&folder).with_context(|| format!("creating {}", folder.display()))?;
        let mut sweeper = Command::new("/bin/sh");
        sweeper.args(["-c", SWEEP, &id]).arg(&folder).process_group(0);
        let sweeper = sweeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let this = Self { id, folder, names: AtomicUsize::new(1), sweeper };
        let empty_tar = "\0".repeat(1024);
        Output::of(Command::new("docker").args(["import", "-", &this.empty_image()]), &empty_tar)?.result()?;
        Ok(this)
    }

    pub fn empty_image(&self) -> String {
        format!("{}:empty", self.id)
    }

    /// Packs the binary as `cargo xtask image` does, and gives the image's name.
    pub fn load(&self, binary: &Path, tag: &str) -> Result<String> {
        let (name, archive) = (format!("{}:{tag}", self.id), self.folder.join("image.tar"));
        image::write(binary, &name, tag, &archive)?;
        docker(["load".as_ref(), "--input".as_ref(), archive.as_os_str()])?;
        Ok(name)
    }

    /// A network with no way out.
    pub fn network(&self, name: &str) -> Result<String> {
        let name = self.unique(name);
        docker(["network", "create", "--internal", "--label", &self.id, &name])?;
        Ok(name)
    }

    /// Makes a container without starting it, and gives its name.
    pub fn create(&self, name: &str, args: &[String]) -> Result<String> {
        let name = self.unique(name);
        let ours = ["create", "--pull=never", "--label", &self.id, "--name", &name];
        docker(ours.into_iter().chain(args.iter().map(String::as_str)))?;
        Ok(name)
    }

    fn unique(&self, name: &str) -> String {
        format!("{}-{}-{name}", self.id, self.names.fetch_add(1, Ordering::Relaxed))
    }
}

impl Drop for Docker {
    fn drop(&mut self) {
        // `wait` closes its input first.
        let _ = self.sweeper.wait();
    }
}
