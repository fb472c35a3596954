//! One request of the engine's, as a call to the API server.

use std::collections::BTreeMap;
use std::time::Duration;

use api::{GROUP, Kind};
use engine::{Object, Reply, Request, Verb};
use http::Method;
use serde_json::{Value, json};

use super::kinds::collection;
use super::tenure::Fence;
use crate::hub::{Client, Failure, Finding, History};

pub const REQUEST_LIMIT: Duration = Duration::from_secs(15);

pub fn verb_name(verb: &Verb) -> &'static str {
    match verb {
        Verb::Get => "get",
        Verb::Create(_) => "create",
        Verb::Patch(_) => "patch",
        Verb::PatchStatus(_) => "patch the status of",
        Verb::Delete { .. } => "delete",
    }
}

/// What all requests share.
pub struct Caller {
    pub hub: Client,
    pub fence: Fence,
    pub histories: BTreeMap<Kind, History>,
}

impl Caller {
    /// Never gives [`Reply::Failed`]: that is the error.
    ///
    /// The engine would take a restored object for someone else's edit, and undo the restore from its outdated view.
    /// So it gets no reply that may come from the past before the hub is checked: a read, which is how a repair
    /// begins, or a write whose version isn't the newest.
    pub async fn perform(&self, request: &Request) -> Result<Reply, Failure> {
        let history = self.histories.get(&request.kind);
        let newest = history.map_or(0, History::newest);
        let reply = call(&self.hub, request, self.fence.limit(REQUEST_LIMIT)).await?;
        let is_doubtful = match (&request.verb, &reply) {
            (Verb::Get, _) => true,
            (_, Reply::Found(it)) => it.metadata().resource_version.parse().is_ok_and(|version: u64| version < newest),
            _ => false,
        };
        if let Some(history) = history.filter(|_| is_doubtful)
            && Box::pin(history.check(&self.hub, &collection(request.kind))).await? == Finding::WentBack
        {
            self.fence.note_restore();
            return Err(Failure::unanswered("the hub has gone back in time"));
        }
        Ok(reply)
    }
}

async fn call(hub: &Client, request: &Request, limit: Duration) -> Result<Reply, Failure> {
    let Request { kind, key, verb, .. } = request;
    let all = format!("/apis/{GROUP}/{}/namespaces/{}/{}", kind.version(), key.namespace, kind.plural());
    let one = format!("{all}/{}", key.name);
    let answer = match verb {
        Verb::Get => hub.call(Method::GET, &one, None::<&Value>, limit).await,
        Verb::Create(object) => hub.call(Method::POST, &all, Some(object), limit).await,
        Verb::Patch(patch) => hub.call(Method::PATCH, &one, Some(patch), limit).await,
        Verb::PatchStatus(patch) => hub.call(Method::PATCH, &format!("{one}/status"), Some(patch), limit).await,
        Verb::Delete { uid, version } => {
            let options = json!({"preconditions": {"uid": uid, "resourceVersion": version}});
            hub.call(Method::DELETE, &one, Some(&options), limit).await
        }
    };
    match answer {
        Ok(text) if matches!(verb, Verb::Delete { .. }) && !is_terminating(&text) => Ok(Reply::Gone),
        Ok(text) => Object::decode(*kind, &text).map(Reply::Found).map_err(Failure::unreadable),
        Err(failure) if failure.is_conflict() => Ok(Reply::Conflict),
        Err(failure) if failure.is_absence_of(&key.name) && !matches!(verb, Verb::Create(_)) => Ok(Reply::Gone),
        Err(failure) => Err(failure),
    }
}

/// A deletion is answered with a Status, or with the object if a finalizer keeps it.
fn is_terminating(answer: &str) -> bool {
    serde_json::from_str::<Value>(answer).is_ok_and(|answer| answer.pointer("/metadata/deletionTimestamp").is_some())
}
