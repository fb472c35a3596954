//! A Deployment's pod in a Docker container, given all that a kubelet would give it.

use std::fs::{self, Permissions};
use std::net::Ipv4Addr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use testhub::kind::{SERVICE_ACCOUNT, key_of, split_key};
use testhub::{Https, Hub, Kind, Process};

use super::docker::{Docker, address_of, docker};
use super::site::Site;
use super::{items, text};

const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment");
const POD: Kind = Kind::new("v1", "Pod");
pub const SECRET: Kind = Kind::new("v1", "Secret");

pub struct Pod {
    pub name: String,
    /// On the hub's network.
    pub address: Ipv4Addr,
    pub container: String,
    /// The `docker start` that has its output and its exit status.
    pub process: Process,
    object: Value,
    mounts: Vec<Mount>,
}

struct Mount {
    /// As in the pod's spec.
    volume: Value,
    folder: PathBuf,
    flag: String,
}

impl Pod {
    pub fn replicas(site: &Site, deployment: &str) -> u64 {
        site.api.get(DEPLOYMENT, deployment)["spec"]["replicas"].as_u64().unwrap_or_default()
    }

    /// Starts a pod of the Deployment as that is now, on its site's network and the hub's, and waits until it is ready.
    pub fn start(engine: &Docker, site: &Site, hub: &Site, deployment: &str) -> Result<Self> {
        let (namespace, name) = split_key(deployment);
        let mut template = site.api.get(DEPLOYMENT, deployment)["spec"]["template"].take();
        template["metadata"]["generateName"] = format!("{name}-").into();
        // The API server adds the ServiceAccount's volume, if the pod is to have one.
        let object = site.api.call("POST", &POD.collection(namespace), Some(&template))?;
        let name = text(&object["metadata"]["name"]).to_owned();

        let mut args = vec![format!("--network={}", site.network), format!("--hostname={name}")];
        let mounts = mounts(&site.api, &object)?;
        args.extend(mounts.iter().map(|mount| mount.flag.clone()));
        args.extend([environment(&site.api, &object)?, confinement(&object)?].concat());
        args.extend(command(&object["spec"]["containers"][0])?);
        let container = engine.create(&name, &args)?;
        if site.network != hub.network {
            docker(["network", "connect", &hub.network, &container])?;
        }
        let process = hub.api.launch(&name, "docker").args(["start", "--attach", &container]).try_start()?;
        let address = process.wait_until("it has an address", || address_of(&container, &hub.network))?;
        let pod = Self { name, address, container, process, object, mounts };
        pod.wait_for_probes()?;
        Ok(pod)
    }

    /// Puts a running pod on a new hub's network.
    pub fn connect_to(&mut self, hub: &Site) -> Result<()> {
        docker(["network", "connect", &hub.network, &self.container])?;
        self.address = address_of(&self.container, &hub.network)?;
        Ok(())
    }

    /// As a kubelet does from time to time.
    pub fn update_secrets(&self, site: &Site) -> Result<()> {
        let mut secrets = self.mounts.iter().filter(|mount| mount.volume["secret"].is_object());
        secrets.try_for_each(|mount| write_files(&mount.folder, files(&site.api, &self.object, &mount.volume)?))
    }

    pub fn image(&self) -> &str {
        text(&self.object["spec"]["containers"][0]["image"])
    }

    pub fn wait_for_probes(&self) -> Result<()> {
        self.process.wait_until("its probes pass", || self.probe("livenessProbe").and(self.probe("readinessProbe")))
    }

    pub fn probe(&self, which: &str) -> Result<()> {
        let container = &self.object["spec"]["containers"][0];
        let get = &container[which]["httpGet"];
        let port = items(&container["ports"]).iter().find(|port| port["name"] == get["port"]);
        let port = &port.with_context(|| format!("the {which} names no port"))?["containerPort"];
        let client = Https::at(&format!("{}://{}:{port}", text(&get["scheme"]).to_lowercase(), self.address), None)?;
        client.get(text(&get["path"]))?.success().map(drop).with_context(|| format!("the {which} of {}", self.name))
    }

    /// The kernel goes on sending what a process wrote to a socket, even after that is closed.
    pub fn check_nothing_in_transit(&self) -> Result<()> {
        const RETRANSMISSIONS: usize = 6;
        let process = docker(["inspect", "--format={{.State.Pid}}", &self.container])?;
        for socket in fs::read_to_string(format!("/proc/{process}/net/tcp"))?.lines().skip(1) {
            ensure!(socket.split_whitespace().nth(RETRANSMISSIONS) == Some("00000000"), "{socket}");
        }
        Ok(())
    }

    /// It is an error unless it ends well, and within its grace period.
    pub fn stop(self, site: &Site) -> Result<()> {
        docker(["stop", "-t", &self.object["spec"]["terminationGracePeriodSeconds"].to_string(), &self.container])?;
        let status = self.process.wait();
        ensure!(status.success(), "{} was asked to stop, and ended with {status}", self.name);
        site.api.delete(POD, &key_of(&self.object));
        Ok(())
    }
}

impl Drop for Pod {
    fn drop(&mut self) {
        let _ = docker(["rm", "--force", &self.container]);
    }
}

fn command(container: &Value) -> Result<Vec<String>> {
    let mut words = items(&container["command"]).iter().chain(items(&container["args"])).map(|word| text(word).into());
    let program: String = words.next().context("the container has no command")?;
    Ok([format!("--entrypoint={program}"), text(&container["image"]).into()].into_iter().chain(words).collect())
}

fn environment(api: &Hub, pod: &Value) -> Result<Vec<String>> {
    let mut flags = vec![
        format!("--env=KUBERNETES_SERVICE_HOST={}", api.address()),
        format!("--env=KUBERNETES_SERVICE_PORT={}", api.port()),
    ];
    for variable in items(&pod["spec"]["containers"][0]["env"]) {
        let value = match variable["valueFrom"]["fieldRef"]["fieldPath"].as_str() {
            Some(path) => pod.pointer(&format!("/{}", path.replace('.', "/"))),
            None => variable.get("value"),
        };
        let value = value.with_context(|| format!("the fleet can't set {variable}"))?;
        flags.push(format!("--env={}={}", text(&variable["name"]), text(value)));
    }
    Ok(flags)
}

/// A setting that Docker isn't told of is an error, so that the fleet can't fall behind the charts unnoticed.
fn confinement(pod: &Value) -> Result<Vec<String>> {
    let container = &pod["spec"]["containers"][0];
    let mebibytes = text(&container["resources"]["limits"]["memory"]).strip_suffix("Mi");
    let mebibytes = mebibytes.context("the container has no memory limit in Mi")?;
    let mut flags = vec![format!("--memory={mebibytes}m"), format!("--memory-swap={mebibytes}m")];
    let contexts = [&pod["spec"]["securityContext"], &container["securityContext"]];
    for (key, value) in contexts.into_iter().filter_map(Value::as_object).flatten() {
        match (key.as_str(), value) {
            ("readOnlyRootFilesystem", Value::Bool(true)) => flags.push("--read-only".into()),
            ("allowPrivilegeEscalation", Value::Bool(false)) => flags.push("--security-opt=no-new-privileges".into()),
            ("capabilities", _) if *value == json!({"drop": ["ALL"]}) => flags.push("--cap-drop=ALL".into()),
            ("seccompProfile", _) if value["type"] == "RuntimeDefault" => {}
            ("runAsNonRoot", Value::Bool(true)) => {
                let user = docker(["image", "inspect", "--format={{.Config.User}}", text(&container["image"])])?;
                let id = user.split(':').next().and_then(|id| id.parse::<u32>().ok());
                ensure!(id > Some(0), "a kubelet would refuse the image's user, {user:?}");
            }
            _ => bail!("the fleet can't apply {key}: {value}"),
        }
    }
    Ok(flags)
}

fn mounts(api: &Hub, pod: &Value) -> Result<Vec<Mount>> {
    let mount = |mount: &Value| {
        let volume = items(&pod["spec"]["volumes"]).iter().find(|volume| volume["name"] == mount["name"]);
        let volume = volume.context("a mount has no volume")?.clone();
        let folder = write_volume(api, files(api, pod, &volume)?)?;
        let flag = format!("--volume={}:{}:ro", folder.display(), text(&mount["mountPath"]));
        Ok(Mount { volume, folder, flag })
    };
    items(&pod["spec"]["containers"][0]["volumeMounts"]).iter().map(mount).collect()
}

type Files = Vec<(String, Vec<u8>)>;

fn files(api: &Hub, pod: &Value, volume: &Value) -> Result<Files> {
    let Value::String(namespace) = &pod["metadata"]["namespace"] else { bail!("the pod has no namespace") };
    if let Some(name) = volume["secret"]["secretName"].as_str() {
        let secret = api.get(SECRET, &format!("{namespace}/{name}"));
        let data = secret["data"].as_object().into_iter().flatten();
        return data.map(|(key, value)| Ok((key.clone(), BASE64_STANDARD.decode(text(value))?))).collect();
    }
    ensure!(text(&volume["name"]).starts_with("kube-api-access-"), "the fleet can't mount {volume}");
    // Bound to the pod, as a kubelet's is, so the audit log names the pod.
    let bound =
        json!({"apiVersion": "v1", "kind": "Pod", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]});
    let account = SERVICE_ACCOUNT.path(&format!("{namespace}/{}", text(&pod["spec"]["serviceAccountName"])));
    let reply = api.call("POST", &format!("{account}/token"), Some(&json!({"spec": {"boundObjectRef": bound}})))?;
    Ok(vec![
        ("token".into(), text(&reply["status"]["token"]).into()),
        ("ca.crt".into(), fs::read(api.certificate_file())?),
        ("namespace".into(), namespace.clone().into()),
    ])
}

/// The container's user may read it. Nobody else can get at it, since the hub's folder is private.
fn write_volume(api: &Hub, files: Files) -> Result<PathBuf> {
    let folder = api.unique_path("volume");
    fs::create_dir(&folder)?;
    fs::set_permissions(&folder, Permissions::from_mode(0o755))?;
    write_files(&folder, files)?;
    Ok(folder)
}

/// Each file is replaced in one step.
fn write_files(folder: &Path, files: Files) -> Result<()> {
    let draft = folder.join(".draft");
    for (name, content) in files {
        fs::write(&draft, content)?;
        fs::set_permissions(&draft, Permissions::from_mode(0o644))?;
        fs::rename(&draft, folder.join(name))?;
    }
    Ok(())
}
