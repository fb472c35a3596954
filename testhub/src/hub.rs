//! Starting and stopping the control plane.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::Write;
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, Weak};

use anyhow::{Context, Result};
use serde_json::json;

use crate::credentials::Credentials;
use crate::guard::Guard;
use crate::process::read_log;
use crate::tools::Tool;
use crate::{Https, Launch, Port, Process, Writes, lock, must};

/// API groups that no placement hub needs, and that take time to start.
const UNUSED_APIS: &str = "batch/v1=false,certificates.k8s.io/v1=false,resource.k8s.io/v1=false";
const CLIENT_CA: &str = "client-ca.crt";

/// Where etcd and the API server run. By default that is this machine's loopback.
#[derive(Clone, Debug)]
pub struct Host {
    pub address: Ipv4Addr,
    /// The command that runs a program there, such as `docker exec NAME`.
    pub exec: Vec<String>,
    /// Where to make the hub's folder. The host must see it, and the programs, under the same paths as we do.
    pub folder: PathBuf,
    pub api_server_flags: Vec<String>,
}

impl Default for Host {
    fn default() -> Self {
        Self {
            address: Ipv4Addr::LOCALHOST,
            exec: Vec::new(),
            folder: std::env::temp_dir(),
            api_server_flags: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default)]
#[must_use = "call `start`"]
pub struct HubOptions {
    host: Host,
    crds: Option<PathBuf>,
    garbage_collector: bool,
    one_core_each: bool,
    client_ca: Option<String>,
}

impl HubOptions {
    /// Installs the CRDs in this folder or file.
    pub fn crds(mut self, path: impl Into<PathBuf>) -> Self {
        self.crds = Some(path.into());
        self
    }

    /// Runs kube-controller-manager's garbage collector and namespace controller. Without them, objects outlive
    /// their owners and a deleted namespace stays Terminating.
    pub fn garbage_collector(mut self, on: bool) -> Self {
        self.garbage_collector = on;
        self
    }

    /// Limits etcd and the API server to one core each. Where many hubs share few cores, their threads then spin less.
    pub fn one_core_each(mut self) -> Self {
        self.one_core_each = true;
        self
    }

    /// Accepts the client certificates that these, in PEM, have signed.
    pub fn client_ca(mut self, pem: String) -> Self {
        self.client_ca = Some(pem);
        self
    }

    /// Runs the control plane elsewhere. Such a hub has no proxy, and can't be stopped or restored.
    pub fn host(mut self, host: Host) -> Self {
        self.host = host;
        self
    }

    pub fn start(&self) -> Result<Hub> {
        let guard = Guard::new(&self.host.folder)?;
        let credentials = Credentials::create(guard.dir(), self.host.address)?;
        let port = Port::reserve()?;
        let url = format!("https://{}:{}", self.host.address, port.number());
        let hub = Hub {
            https: Https::at(&url, Some(credentials.serving.cert.der()))?.with_token(&credentials.admin_token),
            host: self.host.clone(),
            one_core_each: self.one_core_each,
            credentials,
            port,
            etcd_port: Port::reserve()?,
            etcd: Mutex::default(),
            api_server: Mutex::default(),
            services: Mutex::default(),
            children: Mutex::default(),
            namespaces: Mutex::default(),

            earlier_writes: Mutex::default(),
            files: AtomicUsize::new(1),
            guard,
        };
        match hub.boot(self) {
            Ok(()) => Ok(hub),
            Err(error) => Err(anyhow::anyhow!("the hub did not start: {error:#}\n{}", hub.logs())),
        }
    }
}

/// A real etcd and kube-apiserver. They end when this is dropped, or when this process dies.
pub struct Hub {
    pub(crate) credentials: Credentials,
    pub(crate) https: Https,
    host: Host,
    one_core_each: bool,
    port: Port,
    etcd_port: Port,
    etcd: Mutex<Option<Process>>,
    api_server: Mutex<Option<Process>>,
    services: Mutex<Vec<Process>>,
    /// The log of each process started for this hub, and the process unless its handle was dropped.
    pub(crate) children: Mutex<Vec<(PathBuf, Weak<Mutex<Child>>)>>,
    /// Namespaces that are known to exist.
    pub(crate) namespaces: Mutex<BTreeSet<String>>,
    pub(crate) earlier_writes: Mutex<Writes>,
    files: AtomicUsize,
    guard: Guard,
}

impl Hub {
    /// By default a hub has no CRDs and no garbage collector.
    pub fn options() -> HubOptions {
        HubOptions::default()
    }

    fn boot(&self, options: &HubOptions) -> Result<()> {
        self.write_kubeconfig(&self.kubeconfig(), self.port(), json!({"token": self.admin_token()}))?;
        options.client_ca.iter().try_for_each(|pem| std::fs::write(self.dir().join(CLIENT_CA), pem))?;
        self.start_etcd()?;
        self.try_start_api_server()?;
        if let Some(path) = &options.crds {
            self.try_install_crds(path)?;
        }
        if options.garbage_collector {
            self.start_garbage_collector()?;
        }
        Ok(())
    }

    pub(crate) fn etcd_url(&self) -> String {
        format!("http://{}:{}", self.address(), self.etcd_port.number())
    }

    fn launch_on_host(&self, tool: Tool) -> Result<Launch<'_>> {
        let launch = match self.host.exec.split_first() {
            Some((exec, args)) => self.launch(tool.name(), exec).args(args).arg(tool.require()?),
            None => self.launch(tool.name(), tool.require()?),
        };
        // Trades memory for the CPU that collecting garbage takes.
        let launch = launch.env("GOGC", "300");
        Ok(if self.one_core_each { launch.env("GOMAXPROCS", "1") } else { launch })
    }

    fn start_etcd(&self) -> Result<()> {
        let etcd = self
            .launch_on_host(Tool::Etcd)?
            .arg(self.file_flag("data-dir", "etcd"))
            .arg(format!("--listen-client-urls={}", self.etcd_url()))
            .arg(format!("--advertise-client-urls={}", self.etcd_url()))
            .args(["--listen-peer-urls=http://127.0.0.1:{port}", "--initial-cluster=default=http://127.0.0.1:{port}"])
            .args(["--initial-advertise-peer-urls=http://127.0.0.1:{port}", "--unsafe-no-fsync"])
            // A lone member waits out an election before it serves.
            .args(["--heartbeat-interval=50", "--election-timeout=250"])
            .try_start()?;
        // An API server that finds no etcd pauses for a second before it tries again.
        etcd.wait_until("etcd listens", || Ok(TcpStream::connect((self.address(), self.etcd_port.number()))?))?;
        *lock(&self.etcd) = Some(etcd);
        Ok(())
    }

    fn try_start_api_server(&self) -> Result<()> {
        let server = self
            .launch_on_host(Tool::ApiServer)?
            .arg(format!("--etcd-servers={}", self.etcd_url()))
            .arg(format!("--secure-port={}", self.port()))
            .args(["bind", "advertise"].map(|which| format!("--{which}-address={}", self.address())))
            .arg("--endpoint-reconciler-type=none")
            .args(["--service-cluster-ip-range=10.0.0.0/24", "--authorization-mode=RBAC"])
            .args(["--service-account-issuer=https://hub.invalid", "--profiling=false"])
            .arg(format!("--runtime-config={UNUSED_APIS}"))
            .arg(self.file_flag("tls-cert-file", "tls.crt"))
            .arg(self.file_flag("tls-private-key-file", "tls.key"))
            .arg(self.file_flag("token-auth-file", "tokens.csv"))
            .arg(self.file_flag("service-account-key-file", "sa.pub"))
            .arg(self.file_flag("service-account-signing-key-file", "sa.key"))
            .args(self.dir().join(CLIENT_CA).exists().then(|| self.file_flag("client-ca-file", CLIENT_CA)))
            .args(&self.host.api_server_flags)
            .try_start()?;
        server.wait_until("the API server is ready", || {
            self.https.get("/readyz")?.success()?;
            self.https.get("/api/v1/namespaces/default")?.success()
        })?;
        *lock(&self.api_server) = Some(server);
        *lock(&self.earlier_writes) = Writes::default();
        Ok(())
    }

    /// Starts after the CRDs, because it looks for new kinds only twice a minute.
    fn start_garbage_collector(&self) -> Result<()> {
        self.start_controller_manager(&["--controllers=garbagecollector,namespace,clusterrole-aggregation"])
    }

    /// Fills Secrets of the type `kubernetes.io/service-account-token`.
    pub fn start_token_controller(&self) -> Result<()> {
        let key = self.file_flag("service-account-private-key-file", "sa.key");
        self.start_controller_manager(&["--controllers=serviceaccount-token", &key])
    }

    /// Runs kube-controller-manager with these flags, for as long as the hub lives.
    pub fn start_controller_manager(&self, flags: &[&str]) -> Result<()> {
        let manager = self
            .launch("kube-controller-manager", Tool::ControllerManager.require()?)
            .kubeconfig(self.kubeconfig())
            .args(["--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500"])
            .args(flags)
            .try_start()?;
        lock(&self.services).push(manager);
        Ok(())
    }

    fn file_flag(&self, flag: &str, file: &str) -> String {
        format!("--{flag}={}", self.dir().join(file).display())
    }

    /// Kills the API server. etcd keeps the objects.
    pub fn stop_api_server(&self) {
        lock(&self.api_server).take();
    }

    /// Kills etcd, and leaves the API server running.
    pub fn stop_etcd(&self) {
        lock(&self.etcd).take();
    }

    /// Starts the API server on its old port, killing it first if it runs, and waits until it is ready.
    #[track_caller]
    pub fn restart_api_server(&self) {
        self.stop_api_server();
        must(self.try_start_api_server());
    }

    /// Copies etcd's data folder, for which etcd stops a moment.
    #[track_caller]
    pub fn back_up_etcd(&self) -> PathBuf {
        if let Some(etcd) = lock(&self.etcd).take() {
            etcd.terminate();
            etcd.wait();
        }
        let backup = self.unique_path("backup");
        self.run("cp", [OsStr::new("-R"), self.dir().join("etcd").as_os_str(), backup.as_os_str()], "").success();
        must(self.start_etcd());
        crate::eventually("the API server has etcd back", || self.https.get("/api/v1/namespaces/default")?.success());
        backup
    }

    /// Stops the control plane, and starts it again from the backup, which is used up.
    #[track_caller]
    pub fn restore_etcd(&self, backup: &Path) {
        self.stop_api_server();
        lock(&self.etcd).take();
        let data = self.dir().join("etcd");
        must(std::fs::remove_dir_all(&data).and_then(|()| std::fs::rename(backup, &data)).map_err(Into::into));
        must(self.start_etcd().and_then(|()| self.try_start_api_server()));
    }

    /// The API server's CPU time since it last started. Linux only.
    pub fn api_server_cpu_seconds(&self) -> Result<f64> {
        lock(&self.api_server).as_ref().context("the API server is stopped")?.cpu_seconds()
    }

    /// 127.0.0.1, unless it was given a [`Host`].
    pub fn address(&self) -> Ipv4Addr {
        self.host.address
    }

    /// The API server's port at that address.
    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// A folder that goes with the hub.
    pub fn dir(&self) -> &Path {
        self.guard.dir()
    }

    /// A path in that folder that has not been used yet.
    pub fn unique_path(&self, name: &str) -> PathBuf {
        self.dir().join(format!("{name}-{}", self.files.fetch_add(1, Ordering::Relaxed)))
    }

    /// The last lines that each of the hub's processes has printed.
    pub fn logs(&self) -> String {
        let mut report = String::new();
        for (path, _) in lock(&self.children).iter() {
            let (name, log) = (path.file_stem().unwrap_or_default().to_string_lossy(), read_log(path));
            let shown = if is_control_plane(path) { 5 } else { 60 };
            let lines: Vec<&str> = log.lines().collect();
            report += &format!("--- {name} ---\n{}\n", lines[lines.len().saturating_sub(shown)..].join("\n"));
        }
        report
    }

    /// A command that dies with the hub and knows no other cluster.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.dir().join("kubectl"));
        for name in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"] {
            command.env(name, self.dir().join("helm"));
        }
        for name in ["HTTPS_PROXY", "https_proxy", "KUBERNETES_SERVICE_HOST", "HELM_KUBEAPISERVER", "HELM_KUBECONTEXT"]
        {
            command.env_remove(name);
        }
        self.guard.adopt(&mut command);
        command
    }

    /// Runs a program to its end, with `KUBECONFIG` set and `input` on its standard input.
    #[track_caller]
    pub fn run(
        &self,
        program: impl AsRef<Path>,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
        input: &str,
    ) -> Output {
        must(Output::of(self.command(program).args(args), input))
    }

    #[track_caller]
    pub fn kubectl(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Output {
        self.run(must(Tool::Kubectl.require()), args, "")
    }

    #[track_caller]
    pub fn helm(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Output {
        self.run(must(Tool::Helm.require()), args, "")
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.logs());
        }
    }
}

pub(crate) fn is_control_plane(log: &Path) -> bool {
    let name = log.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("etcd-") || name.starts_with("kube-")
}

/// How a program ended.
#[derive(Debug)]
#[must_use = "call `success` or `failure`"]
pub struct Output {
    pub command: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Runs a command to its end, with `input` on its standard input.
    pub fn of(command: &mut Command, input: &str) -> Result<Self> {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let shown = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().with_context(|| format!("starting {shown}"))?;
        let mut stdin = child.stdin.take().context("no pipe to the program")?;
        let output = std::thread::scope(|scope| {
            // A program may end without reading its input.
            scope.spawn(move || stdin.write_all(input.as_bytes()).is_ok());
            child.wait_with_output()
        })?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ok(Self {
            command: shown,
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        })
    }

    /// Its standard output, or an error that quotes it if it failed.
    pub fn result(self) -> Result<String> {
        anyhow::ensure!(self.code == Some(0), "`{}` failed:\n{}{}", self.command, self.stdout, self.stderr);
        Ok(self.stdout)
    }

    /// Its standard output. Panics if it failed.
    #[track_caller]
    pub fn success(self) -> String {
        must(self.result())
    }

    /// Its standard error. Panics if it succeeded.
    #[track_caller]
    pub fn failure(self) -> String {
        assert!(self.code != Some(0), "`{}` should have failed:\n{}{}", self.command, self.stdout, self.stderr);
        self.stderr
    }
}
