use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ring::digest::{SHA256, SHA512};
use tempfile::TempDir;

use super::download::{HELM, KUBERNETES, checksum, platform};
use super::*;

/// Sources with an empty search path and cache, whose releases are a folder served on loopback.
struct Fixture {
    root: TempDir,
    sources: Sources,
    requests: Arc<AtomicUsize>,
}

impl Fixture {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (site, requests) = (root.path().join("site"), Arc::default());
        publish(&root.path().join("staging"), &site, &url);
        let counter = Arc::clone(&requests);
        std::thread::spawn(move || serve(&listener, &site, &counter));
        let sources = Sources {
            search: vec![root.path().join("assets"), root.path().join("path")],
            cache: root.path().join("cache"),
            releases: Releases { envtest_index: format!("{url}/index.yaml"), kubernetes: url.clone(), helm: url },
        };
        Self { root, sources, requests }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    /// A link to a real program: a script written here could still be open in another thread's fork.
    fn link(&self, path: &str, program: &str) -> PathBuf {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        symlink(which(program, ["/bin", "/usr/bin"]).unwrap(), self.path(path)).unwrap();
        self.path(path)
    }

    fn content(&self, tool: Tool) -> String {
        fs::read_to_string(self.sources.require(tool).unwrap()).unwrap()
    }
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Lays releases out as their projects do. Each program's content is its name.
fn publish(staging: &Path, site: &Path, url: &str) {
    let (system, architecture) = platform();
    let pack = |archive: &str, folder: &str, names: &[&str]| {
        names.iter().for_each(|name| write(&staging.join(folder).join(name), name));
        let mut tar = Command::new("tar");
        Output::of(tar.arg("-czf").arg(site.join(archive)).arg("-C").arg(staging).arg(folder), "").unwrap().success();
        site.join(archive)
    };

    let manager = site.join(format!("{KUBERNETES}/bin/{system}/{architecture}/kube-controller-manager"));
    write(&manager, "kube-controller-manager");
    write(&manager.with_extension("sha256"), &checksum(&manager, &SHA256).unwrap());

    let name = format!("helm-{HELM}-{system}-{architecture}.tar.gz");
    let hash = checksum(&pack(&name, &format!("{system}-{architecture}"), &["helm"]), &SHA256).unwrap();
    write(&site.join(format!("{name}.sha256sum")), &format!("{hash}  {name}\n"));

    let name = format!("envtest-{KUBERNETES}-{system}-{architecture}.tar.gz");
    let archive = pack("envtest.tar.gz", "controller-tools/envtest", &["etcd", "kube-apiserver", "kubectl"]);
    let hash = checksum(&archive, &SHA512).unwrap();
    let entry = format!("    {name}:\n      hash: {hash}\n      selfLink: {url}/envtest.tar.gz\n");
    write(&site.join("index.yaml"), &format!("releases:\n  {KUBERNETES}:\n{entry}"));
}

fn serve(listener: &TcpListener, site: &Path, requests: &AtomicUsize) {
    for mut socket in listener.incoming().flatten() {
        let head: Vec<_> =
            BufReader::new(&socket).lines().map_while(Result::ok).take_while(|l| !l.is_empty()).collect();
        requests.fetch_add(1, Ordering::SeqCst);
        let file = fs::read(site.join(&head[0].split(' ').nth(1).unwrap()[1..]));
        let (status, body) = file.map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
        write!(socket, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
        socket.write_all(&body).unwrap();
    }
}

#[test]
fn assets_come_before_the_path_and_nothing_is_installed() {
    let fixture = Fixture::new();
    let (etcd, helm) = (fixture.link("assets/etcd", "true"), fixture.link("path/helm", "true"));
    fixture.link("path/etcd", "true");
    write(&fixture.path("assets/helm"), "not executable");
    assert_eq!([Tool::Etcd, Tool::Helm].map(|tool| fixture.sources.require(tool).unwrap()), [etcd, helm]);
    assert!(!fixture.path("cache").exists());
}

#[test]
fn conda_installs_once_and_replaces_an_unfinished_installation() {
    let fixture = Fixture::new();
    let script = r#"#!/bin/sh
echo "$*" >>"$0.calls"
while [ "$1" != --prefix ]; do shift; done
mkdir "$2" "$2/bin" && cd "$2/bin" && echo conda | tee etcd helm && chmod +x etcd helm
"#;
    let mut install = Command::new("sh");
    install.args(["-c", "mkdir path && cat >path/mamba && chmod +x path/mamba"]).current_dir(fixture.root.path());
    Output::of(&mut install, script).unwrap().success();
    fixture.link("cache/conda/bin/etcd", "false");

    assert_eq!([Tool::Etcd, Tool::Helm].map(|tool| fixture.content(tool)), ["conda\n"; 2]);
    assert_eq!(fixture.content(Tool::Kubectl), "kubectl", "what conda lacks is downloaded");
    assert_eq!(fs::read_to_string(fixture.path("path/mamba.calls")).unwrap().lines().count(), 1);
}

#[test]
fn each_release_is_downloaded_once_however_many_ask() {
    let fixture = Fixture::new();
    fixture.link("path/conda", "false");
    std::thread::scope(|scope| {
        for tool in Tool::ALL.repeat(3) {
            let fixture = &fixture;
            scope.spawn(move || assert_eq!(fixture.content(tool), tool.name()));
        }
    });
    assert_eq!(fixture.requests.load(Ordering::SeqCst), 6, "three releases and their checksums");
}

#[test]
fn a_download_with_the_wrong_checksum_is_refused_with_advice() {
    let fixture = Fixture::new();
    write(&fixture.path("site/envtest.tar.gz"), "abc");
    let message = fixture.sources.require(Tool::ApiServer).unwrap_err().to_string();
    for part in ["no micromamba, mamba or conda", "has the checksum ddaf35a193617aba", "set KUBEBUILDER_ASSETS"] {
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(fixture.path("cache/downloads").read_dir().unwrap().count(), 0);
}
