//! What earlier releases offered and stored still works. docs/contributing.md says how a release is recorded.

mod flags;
mod schemas;
mod stored;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::*;

/// One line for each thing that a user may rely on, so that an addition changes no other line.
type Promises = BTreeSet<String>;

/// The folder of the release that this run records, if it does.
fn recording() -> Option<PathBuf> {
    let folder = repository("tests/releases").join(env::var_os("RELEASE")?);
    fs::create_dir_all(&folder).unwrap();
    Some(folder)
}

fn releases() -> Vec<PathBuf> {
    if let Some(release) = recording() {
        return vec![release];
    }
    let folders = fs::read_dir(repository("tests/releases")).unwrap();
    let releases: Vec<_> = folders.map(|folder| folder.unwrap().path()).collect();
    assert!(!releases.is_empty());
    releases
}

fn binary() -> String {
    recording().and_then(|_| env::var("RELEASE_BINARY").ok()).unwrap_or_else(|| BINARY.into())
}

/// What a command prints that needs no hub.
fn output(args: &[&str]) -> String {
    Output::of(Command::new(binary()).env("KUBECONFIG", "/dev/null").args(args), "").unwrap().success()
}

#[track_caller]
fn assert_kept(release: &Path, file: &str, now: &Promises) {
    let path = release.join(file);
    if recording().is_some() {
        fs::write(&path, now.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }
    let then = fs::read_to_string(&path).unwrap();
    let broken: Vec<_> = then.lines().filter(|line| !now.contains(*line) && !was_changed_on_purpose(line)).collect();
    assert!(!then.is_empty(), "{} promises nothing", path.display());
    assert!(broken.is_empty(), "these promises of {} are broken:\n{}", path.display(), broken.join("\n"));
}

fn was_changed_on_purpose(promise: &str) -> bool {
    let changes = fs::read_to_string(repository("tests/e2e/compatibility/changed.txt")).unwrap();
    let mut changes = changes.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    changes.any(|change| promise.contains(change))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}
