//! `cargo xtask tools`: one folder with the whole control plane, for `KUBEBUILDER_ASSETS`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use testhub::tools::Tool;

pub fn gather() -> Result<PathBuf> {
    // The programs may come from several places, so the folder holds links. Beside xtask, it is in cargo's target folder.
    let folder = std::env::current_exe()?.with_file_name("hub-tools");
    fs::create_dir_all(&folder)?;
    for tool in Tool::ALL {
        let (program, link) = (tool.require()?, folder.join(tool.name()));
        // KUBEBUILDER_ASSETS may be this folder already.
        if link.canonicalize().ok() != Some(program.canonicalize()?) {
            let _ = fs::remove_file(&link);
            std::os::unix::fs::symlink(&program, &link).with_context(|| format!("creating {}", link.display()))?;
        }
    }
    Ok(folder)
}
