//! Child processes of a hub: how to start, signal and measure one.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal};

use crate::{Https, Hub, PATIENCE, Port, eventually, lock, must, wait_for};

/// A command line that is not started yet.
#[must_use = "call `start`"]
pub struct Launch<'a> {
    hub: &'a Hub,
    name: String,
    command: Command,
    kubeconfig: Option<PathBuf>,
    controller: bool,
    elect: bool,
}

impl Hub {
    /// `BINARY controller` as the administrator, without leader election, listening on a port of its own.
    pub fn controller(&self, binary: impl AsRef<Path>) -> Launch<'_> {
        self.server(binary, "controller")
    }

    /// Like [`Hub::controller`], for another subcommand that takes the controller's flags.
    pub fn server(&self, binary: impl AsRef<Path>, subcommand: &str) -> Launch<'_> {
        let launch = self.launch(subcommand, binary).arg(subcommand).kubeconfig(self.kubeconfig());
        Launch { controller: true, ..launch }
    }

    /// Any program, with `KUBECONFIG` set to the administrator's. `name` labels its log.
    ///
    /// `{port}` in an argument stands for the process's own port.
    pub fn launch(&self, name: &str, binary: impl AsRef<Path>) -> Launch<'_> {
        let command = self.command(binary);
        Launch { hub: self, name: name.to_owned(), command, kubeconfig: None, controller: false, elect: false }
    }
}

impl Launch<'_> {
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Passes `--kubeconfig` with this file.
    pub fn kubeconfig(mut self, path: impl Into<PathBuf>) -> Self {
        self.kubeconfig = Some(path.into());
        self
    }

    /// Leaves a controller's leader election on. Its Lease is in the namespace `default`.
    pub fn elect(mut self) -> Self {
        self.elect = true;
        self
    }

    #[track_caller]
    pub fn start(self) -> Process {
        must(self.try_start())
    }

    pub fn try_start(self) -> Result<Process> {
        let port = Port::reserve()?;
        let mut command = self.hub.command(self.command.get_program());
        command.envs(self.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        for arg in self.command.get_args() {
            match arg.to_str() {
                Some(text) => command.arg(text.replace("{port}", &port.number().to_string())),
                None => command.arg(arg),
            };
        }
        if let Some(path) = &self.kubeconfig {
            command.arg("--kubeconfig").arg(path);
        }
        if self.controller {
            let listen = format!("--listen=127.0.0.1:{}", port.number());
            for (flag, default) in [("--namespace", "--namespace=default"), ("--listen", &listen)] {
                if !self.command.get_args().any(|arg| arg.to_string_lossy().split('=').next() == Some(flag)) {
                    command.arg(default);
                }
            }
            command.args((!self.elect).then_some("--disable-leader-election"));
        }

        let log = self.hub.unique_path(&self.name).with_extension("log");
        let file = File::create(&log)?;
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        let child = command.spawn().with_context(|| format!("starting {}", command.get_program().display()))?;
        let process = Process { child: Arc::new(Mutex::new(child)), log, port };
        lock(&self.hub.children).push((process.log.clone(), Arc::downgrade(&process.child)));
        Ok(process)
    }
}

/// A running program. It is killed when this is dropped, or its hub, or when this process dies.
#[must_use = "the process is killed when this is dropped"]
pub struct Process {
    child: Arc<Mutex<Child>>,
    log: PathBuf,
    port: Port,
}

impl Process {
    pub fn pid(&self) -> u32 {
        lock(&self.child).id()
    }

    /// The loopback port that is reserved for it.
    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// A new client for that port, which accepts any certificate.
    #[track_caller]
    pub fn https(&self) -> Https {
        must(Https::new(self.port(), None))
    }

    /// Waits until `/readyz` passes.
    #[track_caller]
    pub fn wait_until_ready(&self) {
        must(self.wait_until("/readyz passes", {
            let https = self.https();
            move || https.get("/readyz")?.success().map(drop)
        }));
    }

    /// Waits until the log has this text.
    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        must(self.wait_until(&format!("the log has {text:?}"), || {
            self.log().contains(text).then_some(()).context("it does not")
        }));
    }

    /// Waits for a condition, but gives up as soon as the process has ended.
    pub fn wait_until<T>(&self, description: &str, mut condition: impl FnMut() -> Result<T>) -> Result<T> {
        wait_for(description, PATIENCE, || match (self.exit_status(), condition()) {
            (Some(status), Err(_)) => Ok(Err(anyhow::anyhow!("it ended ({status}) before this held: {description}"))),
            (_, result) => result.map(Ok),
        })?
        .with_context(|| self.log.file_stem().unwrap_or_default().display().to_string())
    }

    /// All that it has printed, on both streams.
    pub fn log(&self) -> String {
        read_log(&self.log)
    }

    pub fn log_file(&self) -> &Path {
        &self.log
    }

    pub fn exit_status(&self) -> Option<ExitStatus> {
        lock(&self.child).try_wait().ok().flatten()
    }

    pub fn is_running(&self) -> bool {
        self.exit_status().is_none()
    }

    /// Waits until it ends.
    #[track_caller]
    pub fn wait(&self) -> ExitStatus {
        eventually("the process ends", || self.exit_status())
    }

    /// Sends SIGTERM, without waiting.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    /// Sends SIGKILL, and waits until it is gone.
    pub fn kill(&self) {
        kill(&self.child);
    }

    /// Sends SIGSTOP.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
    }

    /// Sends SIGCONT.
    pub fn resume(&self) {
        self.signal(Signal::CONT);
    }

    fn signal(&self, signal: Signal) {
        let mut child = lock(&self.child);
        // Once it has been waited for, its id may be someone else's.
        if matches!(child.try_wait(), Ok(None)) {
            let _ = rustix::process::kill_process(Pid::from_child(&child), signal);
        }
    }

    /// User and system time so far, of all its threads, in the kernel's ticks of (usually) 10 ms. Linux only.
    pub fn cpu_seconds(&self) -> Result<f64> {
        let stat = self.proc_file("stat")?;
        // The fields after the program's name start with the third; utime and stime are the 14th and 15th.
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let ticks = fields.skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()?;
        Ok(ticks / rustix::param::clock_ticks_per_second() as f64)
    }

    /// The highest resident memory so far, in MiB. Linux only.
    pub fn peak_mib(&self) -> Result<f64> {
        self.memory_mib("VmHWM:")
    }

    /// Resident memory now, in MiB. Linux only.
    pub fn resident_mib(&self) -> Result<f64> {
        self.memory_mib("VmRSS:")
    }

    fn memory_mib(&self, field: &str) -> Result<f64> {
        let status = self.proc_file("status")?;
        let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
        Ok(kib.context("the process has ended")?.parse::<f64>()? / 1024.0)
    }

    fn proc_file(&self, name: &str) -> Result<String> {
        anyhow::ensure!(self.is_running(), "the process has ended");
        let path = format!("/proc/{}/{name}", self.pid());
        fs::read_to_string(&path).with_context(|| format!("reading {path}, which only Linux has"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

pub(crate) fn kill(child: &Mutex<Child>) {
    let mut child = lock(child);
    let _ = child.kill();
    let _ = child.wait();
}

pub(crate) fn read_log(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}
