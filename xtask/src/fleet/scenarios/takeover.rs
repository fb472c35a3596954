//! The leader is lost without knowing it, and comes back with a removal that is overdue and no longer right.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use testhub::objects::placement;

use super::{CLUSTERS, EVERYWHERE, all_but, wait_for_a_new_decision, wait_for_clusters};
use crate::fleet::audit::Write;
use crate::fleet::docker::docker;
use crate::fleet::pod::Pod;
use crate::fleet::setup::Fleet;

/// Well past the chart's renew deadline, until which a leader that is cut off may still write.
const TOLERATION: Duration = Duration::from_secs(22);
/// Before that deadline, so the write is sent, and must not arrive once the network is back.
const SHORT_TOLERATION: Duration = Duration::from_secs(6);
const TAINT: &str = "maintenance";

#[derive(Clone, Copy)]
pub enum Mishap {
    Cut,
    Frozen,
}

impl Mishap {
    fn name(self) -> &'static str {
        match self {
            Self::Cut => "cut",
            Self::Frozen => "frozen",
        }
    }

    fn begin(self, fleet: &Fleet, pod: &Pod) -> Result<()> {
        match self {
            Self::Cut => fleet.hub_site.cut_off([pod.address]),
            Self::Frozen => docker(["pause", &pod.container]).map(drop),
        }
    }

    fn end(self, fleet: &Fleet, pod: &Pod) -> Result<()> {
        match self {
            Self::Cut => fleet.check_liveness().and_then(|()| fleet.hub_site.reconnect()),
            Self::Frozen => docker(["unpause", &pod.container]).map(drop),
        }
    }
}

pub fn after(mishap: Mishap, fleet: &Fleet) -> Result<()> {
    let (hub, old) = (fleet.hub(), fleet.leader()?);
    match mishap {
        Mishap::Cut => println!("\nThe leader, {}, is cut off from the hub: its packets are dropped.", old.name),
        Mishap::Frozen => println!("\nThe leader, {}, is frozen with `docker pause`.", old.name),
    }
    // Nobody else will touch these decisions, so no version check would stop the old leader's writes.
    let [patient, hasty] = ["patient", "hasty"].map(|name| format!("apps/{name}-{}", mishap.name()));
    for (key, time) in [(&patient, TOLERATION), (&hasty, SHORT_TOLERATION)] {
        let toleration = json!({"key": TAINT, "operator": "Exists", "tolerationSeconds": time.as_secs()});
        hub.try_create(placement(key, json!({"tolerations": [toleration]})))?;
        wait_for_clusters(fleet, key, &CLUSTERS)?;
    }
    let watcher = hub.watch_decisions(&patient);
    hub.taint("east", TAINT);
    let overdue = Instant::now() + TOLERATION + Duration::from_secs(1);
    wait_for_clusters(fleet, EVERYWHERE, &all_but("east"))?;
    fleet.audit.wait_for_quiet(Duration::from_secs(1))?;

    let (began, logged, earlier) = (Instant::now(), old.process.log().len(), fleet.audit.writes()?.len());
    mishap.begin(fleet, old)?;
    hub.untaint("east");
    println!("  It last saw a taint on east that two placements tolerate for a while. That taint is now removed.");
    wait_for_clusters(fleet, EVERYWHERE, &CLUSTERS)?;
    let new = fleet.leader()?;
    ensure!(new.name != old.name, "it still holds the Lease");
    println!("  After {} s the standby leads, and has put east back into {EVERYWHERE}.", began.elapsed().as_secs());

    sleep(overdue.saturating_duration_since(Instant::now()));
    mishap.end(fleet, old)?;
    let away = began.elapsed().as_secs();
    old.process.wait_until("it stands by", || {
        let log = old.process.log();
        let is_news = |line: &str| line.contains("standing by") && line.contains(&new.name);
        log.get(logged..).is_some_and(|log| log.lines().any(is_news)).then_some(()).context("it has not said so")
    })?;
    wait_for_a_new_decision(fleet, mishap.name())?;
    old.process.wait_until("all that it sent has arrived or is given up", || old.check_nothing_in_transit())?;
    fleet.audit.wait_for_quiet(Duration::from_secs(3))?;
    check_silence(&fleet.audit.writes()?[earlier..], old, new)?;
    ensure!(watcher.updates().is_empty(), "the decision of {patient} has changed");
    println!("  Back after {away} s, the old leader stands by. The audit log has no write of its since the takeover.");
    Ok(())
}

/// The old leader may ask for the Lease, and must be refused. Nothing else may even be tried.
fn check_silence(writes: &[Write], old: &Pod, new: &Pod) -> Result<()> {
    let takeover = writes.iter().position(|write| write.pod == new.name && write.granted);
    for write in &writes[takeover.context("the audit log lacks the takeover")?..] {
        let is_harmless = write.resource == "leases" && !write.granted;
        ensure!(write.pod != old.name || is_harmless, "{} wrote {} after the takeover", old.name, write.uri);
    }
    Ok(())
}
