//! The hub on which the manual's tasks are followed, by a reader and by the tests alike.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::kind::PLACEMENT;
use crate::{Hub, Process, read_manifests};

impl Hub {
    /// Applies the examples, and starts a controller that has decided them by the time this returns.
    pub fn start_practice(&self, binary: impl AsRef<Path>, examples: &Path) -> Result<Process> {
        self.namespace("placewright");
        self.apply_all(&read_manifests(examples)?)?;
        let controller = self.controller(binary).env("POD_NAME", "practice").elect();
        let controller = controller.arg("--namespace=placewright").try_start()?;
        controller.wait_until("every placement has a status", || {
            ensure!(self.list(PLACEMENT, "").iter().all(|it| it["status"]["conditions"].is_array()), "one has none");
            Ok(())
        })?;
        Ok(controller)
    }
}
