//! Finding the control plane's programs, and installing them if they are missing.

mod download;
#[cfg(test)]
mod tests;

use std::env;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};
use download::Releases;

use crate::Output;

const CONDA_PROGRAMS: [&str; 3] = ["micromamba", "mamba", "conda"];
const CONDA_PACKAGES: [&str; 4] = ["etcd", "kubernetes-server=1.34", "kubernetes-client=1.34", "kubernetes-helm=4"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Etcd,
    ApiServer,
    ControllerManager,
    Kubectl,
    Helm,
}

impl Tool {
    pub const ALL: [Self; 5] = [Self::Etcd, Self::ApiServer, Self::ControllerManager, Self::Kubectl, Self::Helm];

    pub fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Kubectl => "kubectl",
            Self::Helm => "helm",
        }
    }

    /// The program, if it is in `KUBEBUILDER_ASSETS`, on `PATH` or in the cache.
    pub fn find(self) -> Option<PathBuf> {
        Sources::from_env().find(self)
    }

    /// The program, installed into the cache if need be: from conda-forge, or else from its official release.
    pub fn require(self) -> Result<PathBuf> {
        // A failure is remembered too, or every test would wait for the same download to time out.
        static FOUND: [OnceLock<Result<PathBuf, String>>; Tool::ALL.len()] = [const { OnceLock::new() }; _];
        let found =
            FOUND[self as usize].get_or_init(|| Sources::from_env().require(self).map_err(|e| format!("{e:#}")));
        found.clone().map_err(|message| anyhow!(message))
    }
}

struct Sources {
    /// Where programs are looked for, conda's among them.
    search: Vec<PathBuf>,
    cache: PathBuf,
    releases: Releases,
}

impl Sources {
    fn from_env() -> Self {
        let var = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let path = env::var_os("PATH").unwrap_or_default();
        let caches = var("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        Self {
            search: var("KUBEBUILDER_ASSETS").into_iter().chain(env::split_paths(&path)).collect(),
            cache: caches.unwrap_or_else(env::temp_dir).join("placewright/kubernetes-1.34"),
            releases: Releases::official(),
        }
    }

    fn conda_prefix(&self) -> PathBuf {
        self.cache.join("conda")
    }

    /// Exists once conda has finished. An environment can't be built elsewhere and moved into place.
    fn conda_marker(&self) -> PathBuf {
        self.conda_prefix().join("complete")
    }

    fn downloads(&self) -> PathBuf {
        self.cache.join("downloads")
    }

    fn find(&self, tool: Tool) -> Option<PathBuf> {
        let conda = self.conda_marker().exists().then(|| self.conda_prefix().join("bin"));
        which(tool.name(), self.search.iter().chain(&conda).chain([&self.downloads()]))
    }

    fn require(&self, tool: Tool) -> Result<PathBuf> {
        if let Some(path) = self.find(tool) {
            return Ok(path);
        }
        let _installing = self.lock().with_context(|| format!("locking the cache {}", self.cache.display()))?;
        // Whoever held the lock before may have installed it.
        if let Some(path) = self.find(tool) {
            return Ok(path);
        }
        let mut failures = String::new();
        for install in [Self::install_with_conda, Self::download] {
            match install(self, tool).and_then(|()| self.find(tool).context("it was not among what was installed")) {
                Ok(path) => return Ok(path),
                Err(error) => failures += &format!("\n- {}", format!("{error:#}").trim_end()),
            }
        }
        Err(anyhow!(
            "{name} is not in KUBEBUILDER_ASSETS or on PATH, and could not be installed:{failures}\n\
             Install micromamba, or put {name} in a folder and set KUBEBUILDER_ASSETS to it.",
            name = tool.name()
        ))
    }

    fn lock(&self) -> Result<File> {
        fs::create_dir_all(&self.cache)?;
        let file = File::create(self.cache.join("lock"))?;
        file.lock()?;
        Ok(file)
    }

    fn install_with_conda(&self, _: Tool) -> Result<()> {
        let conda = CONDA_PROGRAMS.iter().find_map(|name| which(name, &self.search));
        let conda = conda.context("there is no micromamba, mamba or conda")?;
        if self.conda_marker().exists() {
            return Ok(());
        }
        let prefix = self.conda_prefix();
        eprintln!("Installing a Kubernetes control plane from conda-forge into {}", prefix.display());
        if prefix.exists() {
            fs::remove_dir_all(&prefix).context("removing an unfinished installation")?;
        }
        let mut command = Command::new(conda);
        command.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        Output::of(command.arg(&prefix).args(CONDA_PACKAGES), "")?.result()?;
        Ok(fs::write(self.conda_marker(), "")?)
    }

    fn download(&self, tool: Tool) -> Result<()> {
        eprintln!("Downloading {} into {}", tool.name(), self.downloads().display());
        self.releases.install(tool, &self.downloads()).context("downloading its release")
    }
}

fn which(name: &str, folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Option<PathBuf> {
    let executable = |path: &PathBuf| path.metadata().is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0);
    std::path::absolute(folders.into_iter().map(|folder| folder.as_ref().join(name)).find(executable)?).ok()
}
