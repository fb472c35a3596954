//! A small tenant's evictions, at rest and while another tenant keeps the controller busy.

use std::net::TcpListener;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};
use testhub::kind::{GROUP, LEASE};
use testhub::objects::{object, placement};
use testhub::{Hub, Kind};

use super::churn::{Churn, Pattern};
use super::figures::Figure;
use super::rows::Row;
use super::scenarios::{BUSY_TENANT, split_fleet};
use super::trial::{LEASE_KEY, Phase, Trial};

const WEBHOOKS: Kind = Kind::new("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration");

pub fn beside_spread(trial: &mut Trial) -> Result<()> {
    at_rest(trial)?;
    Churn::during(trial.session, Pattern::only_drift(2), |churn| {
        trial.churn_cost(churn)?;
        beside(trial)
    })
}

/// The other tenant loses a cluster each second, the first by name, so that all its groups shift.
pub fn beside_taints(trial: &mut Trial) -> Result<()> {
    at_rest(trial)?;
    let (session, (stop, stopped)) = (trial.session, channel::<()>());
    let (theirs, _) = split_fleet(&session.load);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            for cluster in theirs.iter().filter(|cluster| !session.tainted().contains(&cluster.name)) {
                session.taint(&cluster.name);
                if stopped.recv_timeout(Duration::from_secs(1)) != Err(RecvTimeoutError::Timeout) {
                    break;
                }
            }
        });
        let _stop_at_the_end = stop;
        trial.warm_up();
        beside(trial)
    })
}

/// The other tenant makes six placements for every ten clusters, and no decision of theirs can be created.
pub fn beside_webhook(trial: &mut Trial) -> Result<()> {
    at_rest(trial)?;
    let (session, hub) = (trial.session, &trial.session.hub);
    let silent = TcpListener::bind("127.0.0.1:0")?;
    hub.try_create(object(WEBHOOKS, "silent").with(json!({"webhooks": [{
        "name": "silent.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30,
        "clientConfig": {"url": format!("https://{}/", silent.local_addr()?)},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": BUSY_TENANT}},
        "rules": [{"apiGroups": [GROUP], "apiVersions": ["*"], "resources": ["placementdecisions"], "operations": ["CREATE"]}],
    }]})))?;
    // Nothing tells when the server has taken up a webhook, but the check below shows that it had.
    sleep(Duration::from_secs(1));
    let stuck = |number| placement(&format!("{BUSY_TENANT}/stuck-{number}"), json!({"numberOfClusters": 1}));
    // The controller is frozen meanwhile, so that its writes start together.
    trial.controller.freeze();
    let count = split_fleet(&session.load).0.len() * 6 / 10;
    hub.try_create_all((0..count).map(stuck))?;
    trial.controller.resume();
    let (stop, stopped) = channel();
    let longest_gap = std::thread::scope(|scope| {
        let timer = scope.spawn(move || longest_time_between_renewals(hub, &stopped));
        let measured = beside(trial);
        drop(stop);
        measured.map(|()| timer.join())
    })?;
    trial
        .column
        .record_value(Row::LongestRenewal, longest_gap.map_err(|_| anyhow!("can't read the Lease"))?.as_secs_f64());
    let passed = session.mirror.state().decisions.keys().any(|key| key.starts_with(BUSY_TENANT));
    trial.stop();
    hub.call("DELETE", &WEBHOOKS.path("silent"), None)?;
    session.empty(BUSY_TENANT)?;
    ensure!(!passed, "a write got past the webhook");
    Ok(())
}

fn longest_time_between_renewals(hub: &Hub, stopped: &Receiver<()>) -> Duration {
    let (mut last, mut since, mut longest) = (Value::Null, Instant::now(), Duration::ZERO);
    while stopped.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
        let renewed = hub.get(LEASE, LEASE_KEY)["spec"]["renewTime"].take();
        longest = longest.max(since.elapsed());
        if renewed != last {
            (last, since) = (renewed, Instant::now());
        }
    }
    longest
}

fn at_rest(trial: &mut Trial) -> Result<()> {
    evictions(trial, Phase::Rest, [Row::EvictionAtRest, Row::WorstAtRest])?;
    ensure!(trial.rests()?, "it did not come to rest");
    Ok(())
}

fn beside(trial: &mut Trial) -> Result<()> {
    evictions(trial, Phase::Busy, [Row::EvictionBeside, Row::WorstBeside])?;
    trial.column.record_ratio(Row::TimesAtRest, Row::EvictionBeside, Row::EvictionAtRest);
    Ok(())
}

fn evictions(trial: &mut Trial, phase: Phase, [median, worst]: [Row; 2]) -> Result<()> {
    let (_, own) = split_fleet(&trial.session.load);
    let samples = trial.evictions(median, phase, own)?;
    trial.column.record(worst, Figure::sorted(&samples).pop().as_slice());
    Ok(())
}
