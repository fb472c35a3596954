//! A command's connection to the hub. Each call waits for its answer.

use std::time::Duration;

use anyhow::{Result, ensure};
use api::{GROUP, Kind};
use engine::Key;
use futures::future::join_all;
use http::Method;
use indicatif::{ProgressBar, ProgressFinish};
use plan::World;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::options::Connection;
use super::output::warn;
use crate::controller;
use crate::hub::{Client, Failure};

const REQUEST_LIMIT: Duration = Duration::from_secs(30);
/// How often a change is worked out again because someone else changed the object first.
pub const CONFLICTS: usize = 10;

/// The hub can't be read for want of a right.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Forbidden(String);

pub struct Session {
    pub client: Client,
    pub runtime: Runtime,
}

impl Session {
    pub fn open(connection: &Connection) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { client: runtime.block_on(async { connection.client() })?, runtime })
    }

    /// None if it doesn't exist.
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Failure> {
        match self.send(Method::GET, path, None) {
            Err(failure) if failure.is_absence_of(path.rsplit('/').next().unwrap_or(path)) => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// For a list that is known to be short.
    pub fn list<T: DeserializeOwned>(&self, path_and_query: &str) -> Result<Vec<T>, Failure> {
        #[derive(Deserialize)]
        struct List<T> {
            items: Option<Vec<T>>,
        }
        self.send(Method::GET, path_and_query, None).map(|list: List<T>| list.items.unwrap_or_default())
    }

    pub fn send<T: DeserializeOwned>(&self, method: Method, path: &str, body: Option<&Value>) -> Result<T, Failure> {
        let text = self.runtime.block_on(self.client.call(method, path, body, REQUEST_LIMIT))?;
        serde_json::from_str(&text).map_err(Failure::unreadable)
    }

    /// Every object of these kinds.
    pub fn world(&self, kinds: &[Kind]) -> Result<World> {
        // It draws nothing unless standard error is a terminal.
        let progress = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear).with_message("Reading the hub");
        progress.enable_steady_tick(Duration::from_millis(120));
        let list = async |&kind: &Kind| {
            let list = controller::list(&self.client, kind).await?;
            progress.inc(1);
            let (done, all, count, plural) = (progress.position(), kinds.len(), list.objects.len(), kind.plural());
            progress.set_message(format!("Reading the hub: {done} of {all} kinds, the last with {count} {plural}"));
            anyhow::Ok((kind, list))
        };
        let lists = self.runtime.block_on(join_all(kinds.iter().map(list)));
        drop(progress);

        let mut world = World::default();
        let (mut failures, mut is_forbidden) = (Vec::new(), false);
        for list in lists {
            match list {
                Ok((kind, list)) => {
                    for unreadable in list.unreadable {
                        let (key, error) = (unreadable.key, unreadable.error);
                        warn(format_args!("can't decode {kind} {key}, so it is left out: {error}"));
                    }
                    list.objects.into_iter().for_each(|object| world.insert(kind, object));
                }
                Err(error) => {
                    is_forbidden |= error.downcast_ref().and_then(Failure::code) == Some(403);
                    failures.push(error.to_string());
                }
            }
        }
        // Every missing right is worth a line, but a hub that is out of reach is one problem.
        failures.dedup_by(|a, b| a.split_once(": ").map(|(_, why)| why) == b.split_once(": ").map(|(_, why)| why));
        let words = format!("can't read the hub\n  {}", failures.join("\n  "));
        ensure!(!is_forbidden, Forbidden(words));
        ensure!(failures.is_empty(), words);
        Ok(world)
    }
}

/// The URL path of an object that the hub has listed.
pub fn path_of(kind: Kind, key: &Key) -> String {
    let scope = if kind.namespaced() { format!("/namespaces/{}", key.namespace) } else { String::new() };
    format!("/apis/{GROUP}/{}{scope}/{}/{}", kind.version(), kind.plural(), key.name)
}
