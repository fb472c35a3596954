//! Changes keys of the settings' ConfigMap, and waits for the leader to say that it has read them.

use std::process::ExitCode;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use http::Method;
use serde_json::{Map, Value, json};

use super::Acting;
use crate::cli::output::warn;
use crate::cli::running::Running;
use crate::cli::session::{CONFLICTS, Session};
use crate::controller::settings::{CONFIG_MAP, Effective};
use crate::hub::Failure;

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
        Key::Set(name, value) => (name.to_owned(), json!(value)),
        Key::Off(name, value) => (name.to_owned(), json!(may_be_flag(name).then_some(value))),
    };
    let mut data: Map<_, _> = keys.into_iter().map(entry).collect();
    let written: Value = match &running.config_map {
        Some(old) => {
            let patch = json!({"metadata": {"resourceVersion": old.metadata.resource_version}, "data": data});
            session.send(Method::PATCH, &running.config_map_path(), Some(&patch))?
        }
        None => {
            data.retain(|_, value| !value.is_null());
            let object =
                json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": CONFIG_MAP}, "data": data});
            session.send(
                Method::POST,
                &format!("/api/v1/namespaces/{}/configmaps", running.namespace),
                Some(&object),
            )?
        }
    };
    Ok(written["metadata"]["resourceVersion"].as_str().and_then(|version| version.parse().ok()).unwrap_or(0))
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
