//! `cargo xtask release-check`: the checks that are too slow for every change. `.ci/run` has the others.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use testhub::Output;

use crate::{tools, workspace};

#[derive(clap::Args)]
pub struct Args {
    /// Run only these [default: all]
    #[arg(value_enum)]
    steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Step {
    /// The randomised tests, with many more seeds
    Seeds,
    /// The README's demo and install, from a clean copy of the last commit
    Readme,
    /// The conformance cases, on the project's own CRDs
    Conformance,
    /// The manual's command for the image, and every scenario of `cargo xtask fleet`
    Fleet,
}

/// How many seeds, cargo's flags for the test binary, and a filter on its tests.
const SEEDED: [(u32, &str, &str); 6] = [
    (2000, "--package=placewright-engine", "sim::random::"),
    (300, "--package=placewright-engine", "agreement::"),
    (2000, "--package=placewright-engine", "publish::"),
    (20, "--package=placewright-api", "tests::"),
    (20, "--package=placewright-cel", "random::"),
    (5, "--workspace --test=e2e", "backup::"),
];

pub fn run(args: &Args) -> Result<()> {
    let steps = if args.steps.is_empty() { Step::value_variants() } else { &args.steps };
    let mut report = String::new();
    for step in steps {
        println!("\n== {step:?}");
        let started = Instant::now();
        step.run().with_context(|| format!("the step {step:?} failed"))?;
        report += &format!("\n  {step:?} passed in {} s", started.elapsed().as_secs());
    }
    println!("\nThe release check passed:{report}");
    Ok(())
}

impl Step {
    fn run(self) -> Result<()> {
        match self {
            Self::Seeds => SEEDED.into_iter().try_for_each(|(seeds, flags, filter)| test(seeds, flags, filter)),
            Self::Readme => follow_the_readme(),
            Self::Conformance => {
                let mut replay = Command::new(workspace::path("../shared/conformance/replay"));
                replay.arg(workspace::binary(None, "release")?).arg("--crds").arg(workspace::path("crds"));
                succeed(replay.env("KUBEBUILDER_ASSETS", tools::gather()?))
            }
            Self::Fleet => build_the_image().and_then(|()| succeed(&mut cargo(&workspace::path(""), "xtask fleet"))),
        }
    }
}

fn test(seeds: u32, flags: &str, filter: &str) -> Result<()> {
    let command = || cargo(&workspace::path(""), &format!("test --locked {flags} {filter}"));
    // By itself, cargo passes a filter that matches no test.
    let listed = Output::of(command().args(["--", "--list"]), "")?.result()?;
    ensure!(listed.contains(": test"), "no test matches {filter}");
    succeed(command().env("PLACEWRIGHT_SEEDS", seeds.to_string()))
}

/// These build xtask and the product apart, so neither can lean on the other's features.
fn follow_the_readme() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("placewright");
    succeed(Command::new("git").args(["clone", "--quiet"]).arg(workspace::path("")).arg(&copy))?;
    succeed(cargo(&copy, "xtask demo").env_remove("CARGO_TARGET_DIR"))?;
    succeed(cargo(&copy, "install --locked --path . --root").arg(folder.path()).env_remove("CARGO_TARGET_DIR"))?;
    succeed(Command::new(folder.path().join("bin/placewright")).args(["plan", "-f", "examples/"]).current_dir(copy))
}

fn build_the_image() -> Result<()> {
    let page = std::fs::read_to_string(workspace::path("docs/installing.md"))?;
    let words = page.lines().find_map(|line| line.strip_prefix("cargo ")).context("the page builds no image")?;
    succeed(&mut cargo(&workspace::path(""), words))
}

fn cargo(folder: &Path, words: &str) -> Command {
    let mut cargo = workspace::cargo();
    cargo.current_dir(folder).args(words.split(' '));
    cargo
}

fn succeed(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("starting {}", command.get_program().display()))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}
