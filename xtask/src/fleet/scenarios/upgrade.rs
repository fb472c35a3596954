//! The previous release's charts and image, then ours, and then those again.

use std::env;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use testhub::kind::{DECISION, PLACEMENT, key_of};
use testhub::objects::{addon_prioritizer, binding, cluster, object, placement, set};
use testhub::tools::Tool;
use testhub::{Output, PATIENCE, read_manifests, wait_for};

use super::{WITNESSES, check_no_decision_written, wait_for_a_new_decision, wait_for_clusters};
use crate::fleet::pod::SECRET;
use crate::fleet::release::{PREVIOUS, Release};
use crate::fleet::setup::{AGENT, CONTROLLER, Fleet, SITES, helm};
use crate::workspace;

const NAMESPACE: &str = "placewright";
/// Longer than the rate limit of any placement here, but for its scores.
const QUIET: Duration = Duration::from_secs(3);

pub fn and_back(fleet: &mut Fleet, previous: &Release, current: &Release) -> Result<()> {
    install(fleet, previous)?;
    let (before, earlier) = (published(fleet), fleet.audit.writes()?.len());
    println!("Installed {PREVIOUS}: two controller replicas and three agents. It has made {} decisions.", before.len());

    let upgrade = |chart: &str| [&current.chart(chart)[..], &["--reset-then-reuse-values".into()]].concat();
    let rollback = |_: &str| Vec::new();
    for (command, args) in [("upgrade", &upgrade as &dyn Fn(&str) -> Vec<String>), ("rollback", &rollback)] {
        helm(fleet.hub(), command, CONTROLLER, CONTROLLER, &args(CONTROLLER))?;
        fleet.roll_out_controller()?;
        for name in SITES {
            helm(&fleet.sites[name].api, command, AGENT, NAMESPACE, &args(AGENT))?;
            fleet.roll_out_agent(name, name, NAMESPACE)?;
        }
        let (image, leader) = (if command == "upgrade" { &current.image } else { &previous.image }, fleet.leader()?);
        ensure!(leader.image() == image, "after the {command}, the leader runs {}", leader.image());
        wait_for_a_new_decision(fleet, command)?;
        fleet.audit.wait_for_quiet(QUIET)?;
        check_no_decision_written(fleet, earlier)?;
        ensure!(published(fleet) == before, "a decision has changed");
        fleet.check_pods()?;
        println!("  `helm {command}` replaces every pod, one at a time. No decision changes.");
    }
    Ok(())
}

/// As that release's manual has it, with its examples and a placement for each thing that it stores.
fn install(fleet: &mut Fleet, release: &Release) -> Result<()> {
    let args = [&release.chart(CONTROLLER)[..], &["--create-namespace".into()]].concat();
    helm(fleet.hub(), "install", CONTROLLER, CONTROLLER, &args)?;
    wait_for("the CRDs are served", PATIENCE, || {
        fleet.hub().apply_all(&read_manifests(&release.sources.join("examples"))?)
    })?;
    fleet.hub().apply_all(&read_manifests(&workspace::path("tests/e2e/compatibility/scenario.yaml"))?)?;
    for name in SITES {
        let api = &fleet.sites[name].api;
        fleet.hub().try_create(cluster(name).in_set("fleet"))?;
        let data = json!({"stringData": {"kubeconfig": credentials(fleet, release, name)?}});
        api.try_create(object(SECRET, &format!("{NAMESPACE}/placewright-hub")).with(data))?;
        let values = format!("--set=agent.clusterName={name},agent.reportStatus=true");
        helm(api, "install", AGENT, NAMESPACE, &[&release.chart(AGENT)[..], &[values]].concat())?;
        fleet.roll_out_agent(name, name, NAMESPACE)?;
    }
    // It would show any change in what the agents report.
    let cpu = addon_prioritizer("resource-usage-score", "cpuClusterAvailable", 1);
    let policy = json!({"mode": "Exact", "configurations": [cpu]});
    let scored =
        placement("apps/scored", json!({"requireScores": true, "publishScores": true, "prioritizerPolicy": policy}));
    fleet.hub().try_create_all([set("fleet"), binding("apps", "fleet"), scored])?;

    fleet.roll_out_controller()?;
    wait_for_clusters(fleet, "apps/scored", &SITES)?;
    for key in fleet.hub().list(PLACEMENT, "").iter().map(key_of) {
        let has_status = || !fleet.hub().verdict(&key, "PlacementMisconfigured").is_empty();
        wait_for(&format!("{key} has a status"), PATIENCE, has_status)?;
    }
    fleet.audit.wait_for_quiet(QUIET)
}

/// That release made them with a script, which is among its own sources.
fn credentials(fleet: &Fleet, release: &Release, cluster: &str) -> Result<String> {
    let tools = Tool::Kubectl.require()?.parent().context("kubectl is in no folder")?.to_owned();
    let path = env::join_paths([tools].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())))?;
    let mut script = fleet.hub().command(release.sources.join("charts/placewright-agent/hub/credentials.sh"));
    Output::of(script.env("PATH", path).args(["--report-status", cluster]), "")?.result()
}

/// All that a consumer reads of each decision.
fn published(fleet: &Fleet) -> Vec<String> {
    let decisions = fleet.hub().list(DECISION, "");
    let watched = decisions.iter().filter(|decision| decision["metadata"]["namespace"] != WITNESSES);
    watched
        .map(|decision| format!("{} {} {}", key_of(decision), decision["metadata"]["labels"], decision["status"]))
        .collect()
}
