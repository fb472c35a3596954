//! Official releases, fetched with curl and checked against their published checksums.

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ring::digest::{self, Algorithm, SHA256, SHA512};
use serde_json::Value;

use super::Tool;
use crate::Output;

pub const KUBERNETES: &str = "v1.34.1";
pub const HELM: &str = "v4.2.0";

pub struct Releases {
    /// Lists each envtest archive with its URL and SHA-512.
    pub envtest_index: String,
    pub kubernetes: String,
    pub helm: String,
}

/// The system and the architecture, as Go names them.
pub fn platform() -> (&'static str, &'static str) {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    (system, architecture)
}

impl Releases {
    pub fn official() -> Self {
        Self {
            envtest_index:
                "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml".into(),
            kubernetes: "https://dl.k8s.io/release".into(),
            helm: "https://get.helm.sh".into(),
        }
    }

    /// Puts the tool, and those that come with it, into a folder. Each appears there whole or not at all.
    pub fn install(&self, tool: Tool, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        let scratch = tempfile::tempdir_in(folder)?;
        let (scratch, (system, architecture)) = (scratch.path(), platform());
        let archive = scratch.join("archive.tar.gz");
        let unpacked = match tool {
            Tool::Etcd | Tool::ApiServer | Tool::Kubectl => {
                let index: Value = serde_saphyr::from_str(&curl(&self.envtest_index, Path::new("-"))?)?;
                let name = format!("envtest-{KUBERNETES}-{system}-{architecture}.tar.gz");
                let release = &index["releases"][KUBERNETES][&name];
                let listed = release["selfLink"].as_str().zip(release["hash"].as_str());
                let (url, checksum) = listed.with_context(|| format!("{} does not list {name}", self.envtest_index))?;
                fetch(url, &archive, &SHA512, checksum)?;
                unpack(&archive, scratch)?;
                scratch.join("controller-tools/envtest")
            }
            Tool::ControllerManager => {
                let url = format!("{}/{KUBERNETES}/bin/{system}/{architecture}/{}", self.kubernetes, tool.name());
                fetch(&url, &scratch.join(tool.name()), &SHA256, &curl(&format!("{url}.sha256"), Path::new("-"))?)?;
                scratch.to_owned()
            }
            Tool::Helm => {
                let url = format!("{}/helm-{HELM}-{system}-{architecture}.tar.gz", self.helm);
                fetch(&url, &archive, &SHA256, &curl(&format!("{url}.sha256sum"), Path::new("-"))?)?;
                unpack(&archive, scratch)?;
                scratch.join(format!("{system}-{architecture}"))
            }
        };
        for name in Tool::ALL.map(Tool::name).into_iter().filter(|name| unpacked.join(name).is_file()) {
            fs::set_permissions(unpacked.join(name), Permissions::from_mode(0o755))?;
            fs::rename(unpacked.join(name), folder.join(name))?;
        }
        Ok(())
    }
}

/// Writes to a file, or returns the text if the file is `-`.
fn curl(url: &str, output: &Path) -> Result<String> {
    let mut curl = Command::new("curl");
    curl.args(["--fail", "--silent", "--show-error", "--location", "--proto-redir", "=https", "--retry", "2"]);
    curl.args(["--connect-timeout", "20", "--speed-time", "60", "--noproxy", "127.0.0.1", "--url", url, "--output"]);
    Output::of(curl.arg(output), "")?.result()
}

/// `published` starts with the checksum in hexadecimal.
fn fetch(url: &str, file: &Path, algorithm: &'static Algorithm, published: &str) -> Result<()> {
    curl(url, file)?;
    let (actual, expected) = (checksum(file, algorithm)?, published.split_whitespace().next().unwrap_or_default());
    ensure!(actual.eq_ignore_ascii_case(expected), "{url} has the checksum {actual}, not the published {expected:?}");
    Ok(())
}

pub fn checksum(file: &Path, algorithm: &'static Algorithm) -> Result<String> {
    let (mut file, mut digest, mut buffer) = (File::open(file)?, digest::Context::new(algorithm), vec![0; 1 << 16]);
    while let length @ 1.. = file.read(&mut buffer)? {
        digest.update(&buffer[..length]);
    }
    Ok(digest.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    Output::of(Command::new("tar").arg("-xzf").arg(archive).arg("-C").arg(folder), "")?.result().map(drop)
}
