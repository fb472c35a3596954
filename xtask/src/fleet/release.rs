//! A version of Placewright: its binary, its image and its charts.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use testhub::Output;

use super::docker::Docker;
use crate::workspace;

/// The commit that the upgrade starts from.
pub const PREVIOUS: &str = "b678a04";

pub struct Release {
    pub binary: PathBuf,
    pub image: String,
    pub sources: PathBuf,
}

impl Release {
    pub fn current(docker: &Docker, binary: Option<&Path>, profile: &str) -> Result<Self> {
        let binary = binary.map_or_else(|| workspace::static_binary(profile), workspace::existing)?;
        Ok(Self { image: docker.load(&binary, "current")?, binary, sources: workspace::path("") })
    }

    pub fn previous(docker: &Docker, binary: Option<&Path>, profile: &str) -> Result<Self> {
        // Kept between runs, so that it is built once.
        let sources = workspace::path("target/fleet").join(PREVIOUS);
        let archive = docker.folder.join("sources.tar");
        let mut git = Command::new("git");
        git.current_dir(workspace::path("")).args(["archive", "--output"]).arg(&archive).arg(PREVIOUS);
        Output::of(&mut git, "")?.result().with_context(|| format!("the upgrade needs a clone that has {PREVIOUS}"))?;
        fs::create_dir_all(&sources)?;
        tar::Archive::new(fs::File::open(archive)?).unpack(&sources)?;
        let binary = binary.map_or_else(|| workspace::static_binary_of(&sources, profile), workspace::existing)?;
        Ok(Self { image: docker.load(&binary, PREVIOUS)?, binary, sources })
    }

    /// Helm's arguments for one of its charts with its image.
    pub fn chart(&self, name: &str) -> [String; 2] {
        let (repository, tag) = self.image.split_once(':').unwrap_or_default();
        let path = self.sources.join("charts").join(name);
        [path.display().to_string(), format!("--set-string=image.repository={repository},image.tag={tag}")]
    }
}
