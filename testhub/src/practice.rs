//! The hub on which the manual's tasks are followed, by a reader and by the tests alike.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::kind::PLACEMENT;
use crate::{ArgoStandIn, Hub, Process, read_manifests};

pub struct Practice {
    pub controller: Process,
    _stand_in: ArgoStandIn,
}

impl Hub {
    /// Applies the examples, and starts a controller that has decided them by the time this returns. Each copy takes
    /// `start_time` under the stand-in for Argo CD.
    pub fn start_practice(&self, binary: impl AsRef<Path>, examples: &Path, start_time: Duration) -> Result<Practice> {
        self.namespace("placewright");
        self.install_consumer_crds()?;
        self.apply_all(&read_manifests(examples)?)?;
        let stand_in = self.start_argo_stand_in(start_time)?;
        let controller = self.controller(binary).env("POD_NAME", "practice").elect();
        let controller = controller.args(["--namespace=placewright", "--argocd-namespace=argocd"]).try_start()?;
        controller.wait_until("every placement has a status", || {
            ensure!(self.list(PLACEMENT, "").iter().all(|it| it["status"]["conditions"].is_array()), "one has none");
            Ok(())
        })?;
        Ok(Practice { controller, _stand_in: stand_in })
    }
}
