//! How long a hub is without a leader in a rolling update.

use std::mem::replace;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use testhub::kind::LEASE;

use super::rows::Row;
use super::scenarios::split_fleet;
use super::session::Election;
use super::trial::{LEASE_KEY, SAMPLING_BUDGET, Trial};

const MOST_HANDOVERS: usize = 5;
const LEASE_POLL: Duration = Duration::from_millis(5);

pub fn run(trial: &mut Trial) -> Result<()> {
    let (session, deadline, mut samples) = (trial.session, Instant::now() + SAMPLING_BUDGET * 2, Vec::new());
    let holder = || session.hub.get(LEASE, LEASE_KEY)["spec"]["holderIdentity"].take();
    // OCM's standby looks at the Lease only once or twice a minute, so it gets one long sample.
    let most = if trial.contender.is_peer { 1 } else { MOST_HANDOVERS };
    trial.limit = session.timeout;
    while samples.len() < most && Instant::now() < deadline {
        let (standby, _) = session.start_controller(trial.contender, Election::On)?;
        let https = standby.https();
        standby.wait_until("the standby is ready", || https.get("/readyz")?.success())?;
        ensure!(trial.rests()? && session.rests_within(&standby, trial.limit)?, "the two did not come to rest");

        let (leader, identity) = (replace(&mut trial.controller, standby), holder());
        trial.announce(Row::Handover.label());
        let start = Instant::now();
        leader.terminate();
        // Any sooner, and the old leader could write the eviction itself.
        while leader.is_running() && holder() == identity && start.elapsed() < trial.limit {
            sleep(LEASE_POLL);
        }
        let (cluster, _) = trial.taint_a_typical_cluster(split_fleet(&session.load).1)?;
        samples.push(trial.time_eviction(cluster, start)?);
    }
    trial.column.record(Row::Handover, &samples);
    Ok(())
}
