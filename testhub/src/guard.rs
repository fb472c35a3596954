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
    pub fn new(parent: &Path) -> Result<Self> {
        let private = std::fs::Permissions::from_mode(0o700);
        let dir = tempfile::Builder::new()
            .prefix("testhub-")
            .permissions(private)
            .tempdir_in(parent)
            .context("creating a folder")?;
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

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Read};

    use super::*;
    use crate::eventually;

    const VICTIM: &str = "TESTHUB_GUARD_VICTIM";

    /// Runs itself again as a process that owns a guard, and kills that.
    #[test]
    fn children_and_folder_go_when_their_owner_is_killed() {
        if std::env::var_os(VICTIM).is_some() {
            let guard = Guard::new(&std::env::temp_dir()).unwrap();
            let mut sleeper = Command::new("sleep");
            guard.adopt(sleeper.arg("600"));
            let mut sleeper = sleeper.spawn().unwrap();
            eprintln!("{}", guard.dir().display());
            sleeper.wait().unwrap();
            return;
        }
        let mut victim = Command::new(std::env::current_exe().unwrap())
            .args(["--nocapture", "children_and_folder_go_when_their_owner_is_killed"])
            .env(VICTIM, "1")
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut output, mut line) = (BufReader::new(victim.stderr.take().unwrap()), String::new());
        output.read_line(&mut line).unwrap();
        let dir = Path::new(line.trim_end());
        assert!(dir.is_dir(), "{line}");

        victim.kill().unwrap();
        victim.wait().unwrap();
        // The sleeper has the same pipe open, so this ends only when it has died too.
        let reader = std::thread::spawn(move || output.read_to_end(&mut Vec::new()));
        eventually("the child dies", || reader.is_finished());
        eventually("the folder goes", || !dir.exists());
    }
}
