//! Where the manual's commands run.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::{env, fs};

use testhub::tools::Tool;

use super::page::Block;
use crate::support::*;

/// A user's Bash in a folder that has `charts/`, `crds/` and `examples/`, with a kubectl context for each cluster. The first is the current one.
#[derive(Clone)]
pub struct Shell<'a> {
    host: &'a Hub,
    pub dir: PathBuf,
}

impl<'a> Shell<'a> {
    pub fn new(clusters: &[(&str, &'a Hub)]) -> Self {
        let (current, host) = clusters[0];
        let dir = host.unique_path("shell");
        fs::create_dir_all(dir.join("bin")).unwrap();
        let link = |target: &Path, name| std::os::unix::fs::symlink(target, dir.join(name)).unwrap();
        link(&repository("charts"), "charts");
        link(&repository("crds"), "crds");
        host.run("cp", [Path::new("-R"), &repository("examples"), &dir], "").success();
        link(Path::new(BINARY), "bin/placewright");
        link(Path::new(BINARY), "bin/kubectl-placement");
        link(&Tool::Kubectl.require().unwrap(), "bin/kubectl");
        link(&Tool::Helm.require().unwrap(), "bin/helm");

        let entries = |field: &str, value: &dyn Fn(&str, &Hub) -> Value| -> Vec<Value> {
            clusters.iter().map(|(name, hub)| json!({"name": name, field: value(name, hub)})).collect()
        };
        let server = |hub: &Hub| format!("https://127.0.0.1:{}", hub.port());
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": current,
            "contexts": entries("context", &|name, _| json!({"cluster": name, "user": name})),
            "users": entries("user", &|_, hub| json!({"token": hub.admin_token()})),
            "clusters": entries("cluster", &|_, hub| {
                json!({"server": server(hub), "certificate-authority": hub.certificate_file()})
            }),
        });
        fs::write(dir.join("kubeconfig"), kubeconfig.to_string()).unwrap();
        Self { host, dir }
    }

    /// Runs a script in a Bash of its own, as [`Session::run`] does.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        Session::new(self.clone()).run(script)
    }
}

/// One Bash, whose variables, functions and background jobs last from one step to the next.
pub struct Session<'a> {
    host: &'a Hub,
    bash: Child,
}

impl<'a> Session<'a> {
    pub fn new(Shell { host, dir }: Shell<'a>) -> Self {
        let bash = (host.command("bash").current_dir(&dir).stdin(Stdio::piped()))
            .env("PATH", format!("{}:{}", dir.join("bin").display(), env::var("PATH").unwrap()))
            .env("KUBECONFIG", dir.join("kubeconfig"))
            .env("TMPDIR", &dir)
            .spawn();
        Self { host, bash: bash.unwrap() }
    }

    /// Runs a script, in which every command must succeed, and returns all that it printed.
    #[track_caller]
    pub fn run(&mut self, script: &str) -> String {
        self.step(&format!("set -euo pipefail\n{script}"))
    }

    /// A `console` block with what its commands print now. `before` runs before each.
    pub fn replay(&mut self, block: &Block, before: impl Fn()) -> String {
        let mut body = String::new();
        for command in block.commands() {
            before();
            let printed = self.step(&format!("set +eu +o pipefail; (exit ${{last_code:-0}})\n{command}"));
            let end = if printed.is_empty() || printed.ends_with('\n') { "" } else { "\n" };
            body += &format!("$ {command}{printed}{end}");
        }
        body
    }

    #[track_caller]
    fn step(&mut self, script: &str) -> String {
        let stem = self.host.unique_path("step");
        let [input, output, done] = ["sh", "out", "done"].map(|extension| stem.with_extension(extension));
        fs::write(&input, script).unwrap();
        let line = format!(". {input:?} </dev/null >{output:?} 2>&1; last_code=$?; : >{done:?}");
        writeln!(self.bash.stdin.as_ref().unwrap(), "{line}").unwrap();
        let _ = wait_for("the step ends", PATIENCE * 3, || done.exists() || self.bash.try_wait().unwrap().is_some());
        let printed = fs::read_to_string(output).unwrap_or_default();
        assert!(done.exists(), "this failed, or didn't end:\n{script}\nIt printed:\n{printed}");
        printed
    }
}

impl Drop for Session<'_> {
    /// Its background jobs end with the hub.
    fn drop(&mut self) {
        let _ = self.bash.kill();
        let _ = self.bash.wait();
    }
}
