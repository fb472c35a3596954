//! Regenerates the CRD files from what `placewright crds` prints.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::workspace;

/// A packaged chart can't refer to files outside itself, so it has a copy.
const FOLDERS: [&str; 2] = ["crds", "charts/placewright/files/crds"];

pub fn run() -> Result<()> {
    let binary = workspace::binary(None, "dev")?;
    let output = Command::new(binary).arg("crds").stderr(Stdio::inherit()).output().context("starting placewright")?;
    ensure!(output.status.success(), "`placewright crds` failed");

    for document in String::from_utf8(output.stdout)?.split("---\n").skip(1) {
        let plural = document.lines().find_map(|line| line.strip_prefix("    plural: "));
        let plural = plural.context("a CRD has no plural name")?;
        for file in FOLDERS.map(|folder| format!("{folder}/{plural}.yaml")) {
            fs::write(workspace::path(&file), format!("---\n{document}")).with_context(|| format!("writing {file}"))?;
            println!("wrote {file}");
        }
    }
    Ok(())
}
