//! `cargo xtask hub`: the practice hub of the manual.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use testhub::Hub;
use testhub::tools::Tool;

use crate::workspace;

/// Long enough to see a move wait.
const START_TIME: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// Run this placewright binary instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let binary = std::path::absolute(workspace::binary(args.binary.as_deref(), "dev")?)?;
    // Installing the API server may bring the controller manager too.
    Tool::ApiServer.require()?;
    let (kubectl, collecting) = (Tool::Kubectl.require()?, Tool::ControllerManager.find().is_some());
    let hub = Hub::options().crds(workspace::path("crds")).garbage_collector(collecting).start()?;
    let practice = hub.start_practice(&binary, &workspace::path("examples"), START_TIME)?;
    let controller = &practice.controller;
    println!(
        r#"The practice hub holds examples/, and is thrown away when you press Ctrl-C. In another terminal:

  export KUBECONFIG="{kubeconfig}" PATH="{ours}:{tools}:$PATH"

A stand-in for Argo CD pretends to deploy each decision: a copy is healthy after {START_TIME:?}.
The controller's log is {log}"#,
        kubeconfig = hub.kubeconfig().display(),
        ours = binary.parent().context("placewright is in no folder")?.display(),
        tools = kubectl.parent().context("kubectl is in no folder")?.display(),
        log = controller.log_file().display(),
    );
    while controller.is_running() {
        sleep(Duration::from_secs(1));
    }
    bail!("the controller ended:\n{}", controller.log())
}
