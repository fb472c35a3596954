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
    build(&["build", "--profile", profile], &[])
}

/// Only the final link is static: procedural macros cannot be.
pub fn static_binary() -> Result<PathBuf> {
    ensure!(cfg!(target_os = "linux"), "only Linux can build the image's binary: use the Dockerfile, or pass --binary");
    build(&["rustc", "--release", "--locked"], &["--", "-C", "target-feature=+crt-static"])
}

fn build(command: &[&str], last: &[&str]) -> Result<PathBuf> {
    let output = cargo()
        .args(command)
        .args(["--bin=placewright", "--message-format=json-render-diagnostics", "--manifest-path"])
        .arg(path("Cargo.toml"))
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
