//! Changes keys of the settings' ConfigMap, and waits for the leader to say that it has read them.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ObjectMeta, PostParams};
use serde_json::json;

use super::Acting;
use crate::cli::output::warn;
use crate::cli::running::Running;
use crate::cli::session::{CONFLICTS, Session};
use crate::hub::Failure;
use crate::settings::{CONFIG_MAP, Effective};

const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(100);

pub struct Update {
    pub keys: Vec<Key>,
    /// The state afterwards, in words.
    pub outcome: String,
}

pub enum Key {
    Set(&'static str, String),
    /// Removes the key, unless it takes this value to override a flag.
    Off(&'static str, &'static str),
    Remove(&'static str),
}

/// `change` is asked again if someone else edits the ConfigMap meanwhile.
pub fn update(acting: &Acting, session: &Session, change: impl Fn(&Effective) -> Result<Update>) -> Result<ExitCode> {
    let mut running = acting.hub.controller(session)?;
    ensure!(
        !(running.is_alive && running.announcement.as_ref().is_some_and(|it| it.lacks_right)),
        "the controller has no right to list and watch {}, so it would not notice",
        running.config_map_name()
    );
    let mut conflicts = 0;
    let (version, outcome) = loop {
        running.read_config_map(session)?;
        let Update { keys, outcome } = change(&running.layers().effective)?;
        if acting.dry_run {
            return acting.done(outcome).map(|()| ExitCode::SUCCESS);
        }
        match write(session, &running, keys) {
            Err(failure) if failure.is_conflict() && conflicts < CONFLICTS => conflicts += 1,
            written => break (written.with_context(|| format!("can't write {}", running.config_map_name()))?, outcome),
        }
    };
    if !running.is_alive {
        warn(format_args!(
            "no leader in {} can confirm this. A controller there reads it before it writes",
            running.namespace
        ));
    } else if !is_confirmed(session, &running.namespace, version) {
        warn(format_args!(
            "{} is written, but the leader has not confirmed it: see its log",
            running.config_map_name()
        ));
        return Ok(ExitCode::FAILURE);
    }
    acting.done(outcome).map(|()| ExitCode::SUCCESS)
}

/// Returns the ConfigMap's version.
fn write(session: &Session, running: &Running, keys: Vec<Key>) -> Result<u64, Failure> {
    let may_be_flag = |name| running.announcement.as_ref().is_none_or(|it| it.flags.contains_key(name));
    let entry = |key| match key {
        Key::Set(name, value) => (name, Some(value)),
        Key::Off(name, value) => (name, may_be_flag(name).then(|| value.to_owned())),
        Key::Remove(name) => (name, None),
    };
    let (data, config_maps) = (BTreeMap::from_iter(keys.into_iter().map(entry)), running.config_maps(session));
    let written = match &running.config_map {
        Some(old) => {
            let patch = json!({"metadata": {"resourceVersion": old.metadata.resource_version}, "data": data});
            session.patch(&config_maps, CONFIG_MAP, patch)?
        }
        None => {
            let metadata = ObjectMeta { name: Some(CONFIG_MAP.into()), ..ObjectMeta::default() };
            let data = Some(data.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect());
            session
                .wait(config_maps.create(&PostParams::default(), &ConfigMap { metadata, data, ..Default::default() }))?
        }
    };
    Ok(written.metadata.resource_version.and_then(|version| version.parse().ok()).unwrap_or(0))
}

fn is_confirmed(session: &Session, namespace: &str, version: u64) -> bool {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        let announcement = Running::find(session, Some(namespace), None).ok().and_then(|it| it.announcement);
        if announcement.is_some_and(|it| it.config_map_version.parse().is_ok_and(|read: u64| read >= version)) {
            return true;
        }
        sleep(POLL);
    }
    false
}
