//! Where things are in the repository, and building the product.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(relative)
}

pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` sets these for us. Build scripts watch them, so passing them on would rebuild dependencies.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// The binary that the user gave, or else `placewright` built with this profile, wherever cargo puts it.
pub fn binary(given: Option<&Path>, profile: &str) -> Result<PathBuf> {
    if let Some(given) = given {
        return existing(given);
    }
    build(cargo().args(["build", "--profile", profile]), &path(""), &[])
}

pub fn static_binary(profile: &str) -> Result<PathBuf> {
    build_static(&mut cargo(), &path(""), profile)
}

/// The same from another copy of the sources. It is built inside that, so that it never replaces ours.
pub fn static_binary_of(sources: &Path, profile: &str) -> Result<PathBuf> {
    build_static(cargo().env("CARGO_TARGET_DIR", sources.join("target")), sources, profile)
}

/// Only the final link is static: procedural macros cannot be.
fn build_static(cargo: &mut Command, sources: &Path, profile: &str) -> Result<PathBuf> {
    ensure!(cfg!(target_os = "linux"), "only Linux can build the image's binary: use the Dockerfile, or pass --binary");
    build(cargo.args(["rustc", "--profile", profile, "--locked"]), sources, &["--", "-C", "target-feature=+crt-static"])
}

fn build(cargo: &mut Command, sources: &Path, last: &[&str]) -> Result<PathBuf> {
    let output = cargo
        .args(["--bin=placewright", "--message-format=json-render-diagnostics", "--manifest-path"])
        .arg(sources.join("Cargo.toml"))
        .args(last)
        .stderr(Stdio::inherit())
        .output()
        .context("starting cargo")?;
    ensure!(output.status.success(), "placewright did not build");
    let mut messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().map_while(Result::ok);
    messages.find_map(|message| message["executable"].as_str().map(PathBuf::from)).context("cargo built no binary")
}

pub fn existing(binary: &Path) -> Result<PathBuf> {
    ensure!(binary.is_file(), "there is no program at {}", binary.display());
    Ok(std::path::absolute(binary)?)
}
