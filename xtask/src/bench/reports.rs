//! What consumers' reports cost. Nothing else changes meanwhile, so all the CPU is theirs.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};
use testhub::kind::{APPLICATION, CRD, key_of};
use testhub::objects::{Object, application, seconds_from_now};

use super::churn::StopOnDrop;
use super::rows::Row;
use super::session::Election;
use super::trial::{Trial, cpu_figure};

const CHANGES_PER_SECOND: u32 = 50;
const SENDERS: usize = 8;

pub fn run(trial: &mut Trial) -> Result<()> {
    let (session, hub) = (trial.session, &trial.session.hub);
    restart(trial, 0)?;
    let without = trial.controller.peak_mib()?;
    trial.stop();

    hub.install_consumer_crds()?;
    let of_placement = |key: &String| Vec::from_iter(hub.selected(key).iter().map(|cluster| report(key, cluster)));
    let reports: Vec<Object> = session.load.placements.iter().flat_map(|it| of_placement(&it.key)).collect();
    hub.try_create_all(&reports)?;
    restart(trial, reports.len())?;

    let (sent, stopped, began) = (AtomicU32::new(0), AtomicBool::new(false), Instant::now());
    let send = || -> Result<()> {
        while !stopped.load(Ordering::Relaxed) {
            let number = sent.fetch_add(1, Ordering::Relaxed);
            sleep((Duration::from_secs(number.into()) / CHANGES_PER_SECOND).saturating_sub(began.elapsed()));
            let (round, index) = (number as usize / reports.len(), number as usize * 7919 % reports.len());
            let patch = json!({"status": {"health": {"status": (["Progressing", "Healthy"][round % 2])}}});
            hub.request("PATCH", &APPLICATION.path(&key_of(&reports[index].0)), Some(&patch)).success()?;
        }
        Ok(())
    };
    std::thread::scope(|scope| -> Result<()> {
        let senders: Vec<_> = (0..SENDERS).map(|_| scope.spawn(send)).collect();
        let stop = StopOnDrop(&stopped);
        trial.warm_up();
        let (start, cpu, before) = (Instant::now(), trial.controller.cpu_seconds()?, sent.load(Ordering::Relaxed));
        sleep(session.window);
        let (seconds, changes) = (start.elapsed().as_secs_f64(), sent.load(Ordering::Relaxed) - before);
        trial.column.record(Row::ChurnCores, &[cpu_figure(trial.controller.cpu_seconds()? - cpu, seconds)]);
        trial.column.record_value(Row::ChurnDelivered, f64::from(changes) / seconds);
        drop(stop);
        senders.into_iter().try_for_each(|sender| sender.join().map_err(|_| anyhow!("the churn panicked"))?)
    })?;
    trial.column.record_value(Row::Reports, reports.len() as f64);
    trial.column.record_value(Row::ReportsMemory, trial.controller.peak_mib()? - without);

    trial.stop();
    hub.delete(CRD, "applications.argoproj.io");
    testhub::wait_for("the reports are gone", session.timeout, || hub.find(CRD, "applications.argoproj.io").is_none())
}

fn restart(trial: &mut Trial, reports: usize) -> Result<()> {
    trial.stop();
    (trial.controller, _) = trial.session.start_controller(trial.contender, Election::Off)?;
    testhub::wait_for("every report is read", trial.limit, || {
        let counts = [trial.metric("placewright_reports")?, trial.metric("placewright_placements")?];
        ensure!(counts == [reports, trial.session.load.placements.len()].map(|it| it as f64), "{counts:?}");
        Ok(())
    })?;
    ensure!(trial.rests()?, "it did not come to rest");
    Ok(())
}

/// As large as that of a small chart: ten resources, and the result of its last sync.
fn report(placement: &str, cluster: &str) -> Object {
    let resource =
        |number| json!({"version": "v1", "kind": "ConfigMap", "namespace": "app", "name": format!("part-{number}")});
    let with = |fields: Value| Value::from_iter((0..10).map(|it| Object(resource(it)).with(fields.clone()).0));
    let result = json!({"group": "", "status": "Synced", "message": "configured", "syncPhase": "Sync"});
    let sync = json!({"revision": "0".repeat(40), "resources": with(result)});
    let operation =
        json!({"phase": "Succeeded", "startedAt": seconds_from_now(0), "operation": {}, "syncResult": sync});
    let status = json!({"resources": with(json!({"status": "Synced"})), "operationState": operation});
    application(placement, cluster, "Healthy").with(json!({"status": status}))
}
