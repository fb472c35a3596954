//! Clusters lose their way to the hub.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use testhub::{PATIENCE, wait_for};

use super::{
    CLUSTERS, EVERYWHERE, GRACE, SETTLE_FOR, WEB, all_but, check_no_decision_written, tainted, wait_for_a_new_decision,
    wait_for_clusters, wait_for_taints,
};
use crate::fleet::setup::Fleet;

pub fn of_a_cluster(fleet: &Fleet) -> Result<()> {
    println!("\nnorth is cut off the network.");
    let (web, everywhere) = (fleet.hub().watch_decisions(WEB), fleet.hub().watch_decisions(EVERYWHERE));
    let cut = Instant::now();
    fleet.hub_site.cut_off([fleet.agents["north"].address])?;
    wait_for_taints(fleet, &["north"])?;
    let noticed = cut.elapsed().as_secs();
    wait_for_clusters(fleet, WEB, &["west"])?;
    wait_for_clusters(fleet, EVERYWHERE, &all_but("north"))?;
    let moved = cut.elapsed().as_secs();
    println!("  It is unreachable after {noticed} s. After {moved} s {WEB} has west instead.");
    fleet.check_liveness()?;

    // A moment at which it surely was still tainted, so that a slow poll can't make the wait look short.
    let (reconnected, mut unwell) = (Instant::now(), Instant::now());
    fleet.hub_site.reconnect()?;
    wait_for("north is back", PATIENCE, || {
        let (asked, is_back) = (Instant::now(), tainted(fleet).is_empty());
        unwell = if is_back { unwell } else { asked };
        is_back
    })?;
    let back = reconnected.elapsed().as_secs();
    wait_for_clusters(fleet, EVERYWHERE, &CLUSTERS)?;
    wait_for_clusters(fleet, WEB, &["north"])?;
    let settled = unwell.elapsed();
    ensure!(settled >= SETTLE_FOR, "{WEB} came back after {settled:?}, and settleFor is {SETTLE_FOR:?}");
    let moves: Vec<_> = web.updates().iter().map(|state| state.clusters().join(" ")).collect();
    ensure!(moves == ["west", "north"], "{WEB} went through {moves:?}");
    everywhere.states().iter().try_for_each(|state| state.check(&all_but("north")))?;
    println!(
        "  Reconnected, it is well after {back} s. {WEB} returns {} s later: settleFor is {SETTLE_FOR:?}.",
        settled.as_secs()
    );
    Ok(())
}

pub fn of_the_hub(fleet: &Fleet) -> Result<()> {
    println!("\nThe hub is cut off from all clusters.");
    fleet.audit.wait_for_quiet(Duration::from_secs(1))?;
    let (earlier, cut) = (fleet.audit.writes()?.len(), Instant::now());
    fleet.hub_site.cut_off(fleet.agents.values().map(|agent| agent.address))?;
    wait_for_taints(fleet, &CLUSTERS)?;
    // From here on, the grace no longer keeps them.
    sleep(GRACE + Duration::from_secs(2));
    wait_for_a_new_decision(fleet, "outage")?;
    check_no_decision_written(fleet, earlier)?;
    println!(
        "  After {} s all are unreachable and past their grace, and the brake keeps them.",
        cut.elapsed().as_secs()
    );
    fleet.check_liveness()?;

    let reconnected = Instant::now();
    fleet.hub_site.reconnect()?;
    wait_for_taints(fleet, &[])?;
    let back = reconnected.elapsed().as_secs();
    wait_for_a_new_decision(fleet, "recovery")?;
    check_no_decision_written(fleet, earlier)?;
    println!("  Reconnected, all are well after {back} s. No decision was written.");
    Ok(())
}
