//! Ends a hub's processes and removes its folder however this process ends, `kill -9` included.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

/// Two shells that wait for a pipe to close, which the kernel does for us when we die.
pub struct Guard {
    /// Leads the process group of all the hub's children, and kills it when our end of its input closes.
    leader: Child,
    /// Reads the leader's output from outside that group, so it removes the folder after the kill.
    sweeper: Child,
    dir: PathBuf,
}

impl Guard {
    pub fn new() -> Result<Self> {
        let private = std::fs::Permissions::from_mode(0o700);
        let dir =
            tempfile::Builder::new().prefix("testhub-").permissions(private).tempdir().context("creating a folder")?;
        // A group that is orphaned with a stopped member gets SIGHUP, which must not end the leader first.
        let mut leader = shell("trap '' HUP; read -r _; kill -s KILL 0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("starting sh")?;
        let sweeper = shell(r#"read -r _; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }"#)
            .arg(dir.path())
            .stdin(leader.stdout.take().context("sh has no output")?)
            .stdout(Stdio::null())
            .spawn()
            .context("starting sh")?;
        Ok(Self { leader, sweeper, dir: dir.keep() })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Makes the command's process, and its own children, die with the guard.
    pub fn adopt(&self, command: &mut Command) {
        command.process_group(self.leader.id().cast_signed());
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // `wait` closes the leader's input first.
        let _ = self.leader.wait();
        let _ = self.sweeper.wait();
    }
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).process_group(0).stderr(Stdio::null());
    command
}
