//! What happens to the fleet. Each claim is checked before it is printed.

pub mod outage;
pub mod restore;
pub mod takeover;
pub mod upgrade;

use std::fs;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use testhub::kind::CLUSTER;
use testhub::objects::{binding, placement, set};
use testhub::{PATIENCE, wait_for};

use super::release::Release;
use super::setup::{AGENT, CONTROLLER, Fleet, SITES, helm};
use super::{items, text};

/// The brake needs five clusters, so two control planes each have a second agent, under another name.
const TWINS: [(&str, &str); 2] = [("east-b", "east"), ("west-b", "west")];
const CLUSTERS: [&str; 5] = ["east", "east-b", "north", "west", "west-b"];

const LEASE_PERIOD: Duration = Duration::from_secs(3);
const GRACE: Duration = Duration::from_secs(8);
const RECOVERY: Duration = Duration::from_secs(8);
const SETTLE_FOR: Duration = Duration::from_secs(8);

/// Takes all clusters.
const EVERYWHERE: &str = "apps/everywhere";
/// Takes north, or else west.
const WEB: &str = "apps/web";
/// A namespace that binds no set, so its placements disturb no other.
const WITNESSES: &str = "witnesses";

/// A new install, by the manual's commands: three agents from their chart, and two from `join` itself.
pub fn install(fleet: &mut Fleet, release: &Release) -> Result<()> {
    install_controller(fleet, release)?;
    fleet.hub().try_create_all([set("fleet"), binding("apps", "fleet")])?;

    for name in SITES {
        let (api, namespace) = (&fleet.sites[name].api, "agent");
        let mut secret: Value =
            serde_json::from_str(&join(fleet, release, name, &["--register-only", "--output=json"])?)?;
        secret["metadata"]["namespace"] = namespace.into();
        api.try_create(&secret)?;
        let values = api.unique_path("values");
        fs::write(&values, text(&secret["stringData"]["values.yaml"]))?;
        let [chart, _] = release.chart(AGENT);
        helm(api, "install", AGENT, namespace, &[chart, format!("--values={}", values.display())])?;
        fleet.roll_out_agent(name, name, namespace)?;
    }
    for (name, site) in TWINS {
        let cluster = format!("--cluster-kubeconfig={}", fleet.sites[site].api.kubeconfig().display());
        // It would wait for a pod that only we can start.
        join(fleet, release, name, &[&cluster, "--timeout=0s"])?;
        fleet.roll_out_agent(name, site, "placewright")?;
        join(fleet, release, name, &[&cluster, "--timeout=90s"])?;
    }
    wait_for_taints(fleet, &[])?;

    place(fleet, &CLUSTERS)?;
    println!("Installed two controller replicas, and joined {}.", CLUSTERS.join(", "));
    println!("{EVERYWHERE} has them all. {WEB} has north, and would take west next.");
    Ok(())
}

fn install_controller(fleet: &mut Fleet, release: &Release) -> Result<()> {
    let times = [("unreachableGrace", GRACE), ("outageRecovery", RECOVERY), ("settleFor", SETTLE_FOR)];
    let times = format!("--set={}", times.map(|(name, time)| format!("controller.{name}={time:?}")).join(","));
    let args = [&release.chart(CONTROLLER)[..], &["--create-namespace".into(), times]].concat();
    helm(fleet.hub(), "install", CONTROLLER, CONTROLLER, &args)?;
    fleet.roll_out_controller()
}

/// Creates [`WEB`] and [`EVERYWHERE`], for a fleet of these clusters.
fn place(fleet: &Fleet, clusters: &[&str]) -> Result<()> {
    let tiers = ["north", "west"].map(|name| json!({"labelSelector": {"matchLabels": {"name": name}}}));
    let web = placement(WEB, json!({"numberOfClusters": 1, "preferences": tiers}));
    fleet.hub().try_create_all([web, placement(EVERYWHERE, json!({}))])?;
    wait_for_clusters(fleet, WEB, &["north"])?;
    wait_for_clusters(fleet, EVERYWHERE, clusters)
}

fn join(fleet: &Fleet, release: &Release, name: &str, more: &[&str]) -> Result<String> {
    let (label, period) = (format!("name={name}"), format!("{LEASE_PERIOD:?}"));
    let args = ["join", name, "--set=fleet", "--label", &label, "--lease-duration", &period, "--image", &release.image];
    fleet.hub().run(&release.binary, args.iter().chain(more), "").result()
}

fn wait_for_clusters(fleet: &Fleet, placement: &str, clusters: &[&str]) -> Result<()> {
    wait_for(&format!("{placement} has {clusters:?}"), PATIENCE, || {
        let selected = fleet.hub().selected(placement);
        ensure!(selected == clusters, "{selected:?}");
        Ok(())
    })
}

fn all_but(cluster: &str) -> Vec<&'static str> {
    CLUSTERS.into_iter().filter(|name| *name != cluster).collect()
}

fn tainted(fleet: &Fleet) -> Vec<String> {
    let clusters = fleet.hub().list(CLUSTER, "");
    let tainted = clusters.iter().filter(|cluster| !items(&cluster["spec"]["taints"]).is_empty());
    tainted.map(|cluster| text(&cluster["metadata"]["name"]).into()).collect()
}

/// Waits until exactly these clusters have a taint.
fn wait_for_taints(fleet: &Fleet, clusters: &[&str]) -> Result<()> {
    wait_for(&format!("the tainted clusters are {clusters:?}"), PATIENCE, || {
        let tainted = tainted(fleet);
        ensure!(tainted == clusters, "{tainted:?}");
        Ok(())
    })
}

/// Shows that the controller is at work, so that its silence means something.
fn wait_for_a_new_decision(fleet: &Fleet, name: &str) -> Result<()> {
    let key = format!("{WITNESSES}/{name}");
    fleet.hub().try_create(placement(&key, json!({})))?;
    wait_for(&format!("{key} is decided"), PATIENCE, || !fleet.hub().verdict(&key, "PlacementSatisfied").is_empty())
}

/// It is an error if a decision's clusters were written after so many writes, other than a witness's.
fn check_no_decision_written(fleet: &Fleet, earlier: usize) -> Result<()> {
    let writes = fleet.audit.writes()?.into_iter().skip(earlier);
    let mut decisions = writes.filter(|write| write.is_to_clusters() && write.namespace != WITNESSES);
    decisions.next().map_or(Ok(()), |write| bail!("{} wrote {}", write.pod, write.uri))
}
