//! One request of the engine's, as a call to the API server.

use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use super::hub::{Failure, Hub};
use crate::api::GROUP;
use crate::engine::{Object, Reply, Request, Verb};

pub fn verb_name(verb: &Verb) -> &'static str {
    match verb {
        Verb::Get => "get",
        Verb::Create(_) => "create",
        Verb::Patch(_) => "patch",
        Verb::PatchStatus(_) => "patch the status of",
        Verb::Delete { .. } => "delete",
    }
}

/// Never gives [`Reply::Failed`]: that is the error. `written` gets the JSON of an object that was created or patched.
pub async fn perform(
    hub: &Hub,
    request: &Request,
    limit: Duration,
    written: impl FnOnce(String),
) -> Result<Reply, Failure> {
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
        Ok(text) => {
            let object = Object::decode(*kind, &text)
                .map_err(|error| Failure::unanswered(format!("can't decode the answer: {error}")))?;
            if verb.is_echoed() {
                written(text);
            }
            Ok(Reply::Found(object))
        }
        Err(failure) if failure.is_conflict() => Ok(Reply::Conflict),
        Err(failure) if failure.is_absence_of(&key.name) && !matches!(verb, Verb::Create(_)) => Ok(Reply::Gone),
        Err(failure) => Err(failure),
    }
}

/// A deletion is answered with a Status, or with the object if a finalizer keeps it.
fn is_terminating(answer: &str) -> bool {
    serde_json::from_str::<Value>(answer).is_ok_and(|answer| answer.pointer("/metadata/deletionTimestamp").is_some())
}
