//! The hub is lost, and the manual's commands restore it onto a new one.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use testhub::kind::{CLUSTER, DECISION};
use testhub::objects::{binding, set};
use testhub::{PATIENCE, wait_for};

use super::{EVERYWHERE, WEB, install_controller, join, place, wait_for_clusters, wait_for_taints};
use crate::fleet::items;
use crate::fleet::manual::Manual;
use crate::fleet::release::Release;
use crate::fleet::setup::{Fleet, SITES};

const KUBELET_PERIOD: Duration = Duration::from_secs(2);

pub fn onto_a_new_hub(fleet: &mut Fleet, release: &Release) -> Result<()> {
    let manual = Manual::open("docs/back-up-and-restore.md", release, fleet.hub().unique_path("user"))?;
    install(fleet, release)?;
    let is_recorded = |decision: &Value| decision["metadata"]["annotations"]["placewright/clusters"].is_string();
    wait_for("the record is written", PATIENCE, || fleet.hub().list(DECISION, "").iter().all(is_recorded))?;
    manual.follow(fleet, "## Back up\n")?;
    println!("Joined {}, and backed the hub up. {WEB} has north.", SITES.join(", "));

    fleet.replace_hub()?;
    install_controller(fleet, release)?;
    fleet.hub().namespace("apps");
    fleet.leader()?;
    println!("\nThe hub is lost. A new one has another address, certificate and key for tokens.");
    let (web, everywhere) = (fleet.hub().watch_decisions(WEB), fleet.hub().watch_decisions(EVERYWHERE));
    manual.follow(fleet, "**1. ")?;
    manual.follow(fleet, "**2. ")?;
    let started = Instant::now();
    let said = with_kubelets(fleet, || manual.follow(fleet, "**3. "))?;
    ensure!(SITES.iter().all(|name| said.contains(&format!("{name} has joined"))), "{said}");
    println!("  While it is paused, the running agents join again in {} s.", started.elapsed().as_secs());
    let plan = fleet.hub().run(&release.binary, ["plan", "--live"], "");
    ensure!(plan.code != Some(2) && !plan.stdout.contains("\n  - "), "{plan:?}");
    manual.follow(fleet, "**5. ")?;

    wait_for("every cluster is available", PATIENCE, || fleet.hub().list(CLUSTER, "").iter().all(is_available))?;
    wait_for_clusters(fleet, WEB, &["north"])?;
    wait_for_clusters(fleet, EVERYWHERE, &SITES)?;
    fleet.audit.wait_for_quiet(Duration::from_secs(1))?;
    for (watcher, before) in [(&web, &["north"][..]), (&everywhere, &SITES)] {
        // A decision is empty until the controller resumes.
        let states = watcher.states().into_iter().map(|state| state.clusters());
        let states: Vec<_> = states.skip_while(Vec::is_empty).collect();
        ensure!(states.iter().all(|clusters| clusters == before), "{before:?} went through {states:?}");
    }
    fleet.check_pods()?;
    println!("  Resumed, it finds every cluster available. No workload has moved.");

    let cut = Instant::now();
    fleet.hub_site.cut_off([fleet.agents["north"].address])?;
    wait_for_taints(fleet, &["north"])?;
    wait_for_clusters(fleet, WEB, &["west"])?;
    println!("  north is cut off the network. After {} s {WEB} has west instead.", cut.elapsed().as_secs());
    Ok(())
}

fn install(fleet: &mut Fleet, release: &Release) -> Result<()> {
    install_controller(fleet, release)?;
    fleet.hub().try_create_all([set("fleet"), binding("apps", "fleet")])?;
    for name in SITES {
        let cluster = format!("--cluster-kubeconfig={}", fleet.sites[name].api.kubeconfig().display());
        join(fleet, release, name, &[&cluster, "--timeout=0s"])?;
        fleet.roll_out_agent(name, name, "placewright")?;
    }
    wait_for_taints(fleet, &[])?;
    place(fleet, &SITES)
}

/// Keeps the agents' mounted Secrets current until the work is done.
fn with_kubelets<T: Send>(fleet: &Fleet, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let work = scope.spawn(work);
        while !work.is_finished() {
            fleet.agents.iter().try_for_each(|(name, agent)| agent.update_secrets(&fleet.sites[name]))?;
            thread::sleep(KUBELET_PERIOD);
        }
        work.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn is_available(cluster: &Value) -> bool {
    let mut conditions = items(&cluster["status"]["conditions"]).iter();
    conditions.any(|it| it["type"] == "ManagedClusterConditionAvailable" && it["status"] == "True")
}
