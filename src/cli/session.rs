//! A command's connection to the hub. Each call waits for its answer.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api::{Kind, Report, ReportKind};
use engine::Settings;
use futures::future::join_all;
use http::Method;
use indicatif::{ProgressBar, ProgressFinish};
use kube::Api;
use kube::api::{DynamicObject, Patch, PatchParams};
use plan::World;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::options::Connection;
use super::output::warn;
use crate::controller::{self, ReportSource};
use crate::hub::{Client, Failure, convert, dynamic_api, find, resource_of};

const REQUEST_LIMIT: Duration = Duration::from_secs(30);
/// How often a change is worked out again because someone else changed the object first.
pub const CONFLICTS: usize = 10;

/// The hub can't be read for want of a right.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Forbidden(String);

pub struct Session {
    pub client: Client,
    pub apis: kube::Client,
    pub runtime: Runtime,
}

impl Session {
    pub fn open(connection: &Connection) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let _inside = runtime.enter();
        let client = connection.client()?;
        Ok(Self { apis: client.for_apis(|| REQUEST_LIMIT), client, runtime })
    }

    /// An empty namespace stands for all, or for none.
    pub fn api(&self, kind: Kind, namespace: &str) -> Api<DynamicObject> {
        dynamic_api(&self.apis, &resource_of(kind), namespace)
    }

    pub fn wait<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
        Ok(self.runtime.block_on(request)?)
    }

    /// None if it doesn't exist.
    pub fn find<K: Clone + Debug + DeserializeOwned>(&self, api: &Api<K>, name: &str) -> Result<Option<K>, Failure> {
        self.runtime.block_on(find(api, name))
    }

    /// [`Session::find`] for one of the six kinds.
    pub fn get<T: api::Resource>(&self, namespace: &str, name: &str) -> Result<Option<T>, Failure> {
        self.find(&self.api(T::KIND, namespace), name)?.map(convert).transpose()
    }

    /// Sends a merge patch.
    pub fn patch<K: Clone + Debug + DeserializeOwned>(
        &self,
        api: &Api<K>,
        name: &str,
        patch: Value,
    ) -> Result<K, Failure> {
        self.wait(api.patch(name, &PatchParams::default(), &Patch::Merge(patch)))
    }

    pub fn reports(&self, settings: &Settings, announced: Option<&BTreeSet<ReportKind>>) -> Vec<Report> {
        let list = async |source: ReportSource| {
            source.list(&self.client).await.unwrap_or_else(|failure| {
                if announced.is_some() || !matches!(failure.code(), Some(403 | 404)) {
                    warn(format_args!(
                        "can't list {}s, so what they report is left out: {failure}",
                        source.kind.name()
                    ));
                }
                Vec::new()
            })
        };
        self.runtime
            .block_on(join_all(report_sources(settings, announced).into_iter().map(list)))
            .into_iter()
            .flatten()
            .collect()
    }

    /// The OpenAPI schema that the hub's CRD gives this kind. Unlike the CRD, every user may read it.
    pub fn schema(&self, kind: Kind) -> Result<Value> {
        let path = format!("/openapi/v3/apis/{}", kind.api_version());
        let text = self.runtime.block_on(self.client.call(Method::GET, &path, None::<&Value>, REQUEST_LIMIT))?;
        let document: Value = serde_json::from_str(&text)?;
        let mut schemas = document["components"]["schemas"].as_object().into_iter().flat_map(|it| it.values());
        let schema = schemas.find(|schema| schema["x-kubernetes-group-version-kind"][0]["kind"] == kind.name());
        schema.cloned().with_context(|| format!("{path} doesn't have it"))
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

/// The reports that the controller reads. If it doesn't say which those are, they are all that can be read.
pub fn report_sources(settings: &Settings, announced: Option<&BTreeSet<ReportKind>>) -> Vec<ReportSource> {
    let kinds = ReportKind::ALL.into_iter().filter(|kind| announced.is_none_or(|kinds| kinds.contains(kind)));
    kinds.map(|kind| ReportSource { kind, argocd_namespace: settings.argocd_namespace.clone() }).collect()
}
