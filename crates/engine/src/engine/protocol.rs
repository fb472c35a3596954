//! What goes into the engine and what comes out of it.

use std::sync::Arc;
use std::time::Duration;

use api::Kind;
pub use api::{Key, Object};
use jiff::Timestamp;
use serde_json::Value;
use serde_json::value::RawValue;

use super::update::UpdateKind;
use crate::causes::Changes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RequestId(pub(super) u64);

/// One call to the API server, about a Placement or a PlacementDecision.
#[derive(Clone, Debug)]
pub struct Request {
    pub id: RequestId,
    pub kind: Kind,
    pub key: Key,
    pub verb: Verb,
}

/// Within one kind, an API server's resource versions are ascending integers.
pub(super) fn version_number(version: &str) -> u64 {
    version.parse().unwrap_or(0)
}

/// Patches are JSON merge patches, and carry the `resourceVersion` that they expect.
#[derive(Clone, Debug)]
pub enum Verb {
    Get,
    Create(Box<RawValue>),
    Patch(Box<RawValue>),
    PatchStatus(Box<RawValue>),
    /// With these preconditions.
    Delete {
        uid: String,
        version: String,
    },
}

impl Verb {
    /// The object or the patch, as a server would read it. Null for the other verbs.
    pub fn body(&self) -> Value {
        match self {
            Self::Create(json) | Self::Patch(json) | Self::PatchStatus(json) => {
                serde_json::from_str(json.get()).unwrap_or_default()
            }
            Self::Get | Self::Delete { .. } => Value::Null,
        }
    }
}

/// Whose request may go next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admit {
    Any,
    /// Only a namespace that has none under way.
    IdleNamespace,
}

#[derive(Debug)]
pub enum Reply {
    /// The object as it now stands. After a deletion, only if a finalizer keeps it.
    Found(Object),
    /// The object doesn't exist, or no longer does.
    Gone,
    /// Status 409: the object is not as expected, or exists already.
    Conflict,
    /// The hub won't take the request as it is, for this reason: a right is missing, or validation or admission fails.
    Refused { message: String },
    /// Anything else, with the server's `Retry-After`. A write may or may not have been applied.
    Failed { retry_after: Option<Duration> },
}

/// Something to log, count or record as a Kubernetes Event on a placement.
#[derive(Clone, Debug)]
pub struct Notice {
    pub placement: Key,
    pub uid: String,
    pub news: News,
}

#[derive(Clone, Debug)]
pub enum News {
    /// An update's decisions are all written.
    Updated {
        kind: UpdateKind,
        cause: &'static str,
        changes: Changes,
        selected: usize,
        /// When the event behind it arrived, or when its wait ended if it was held.
        since: Timestamp,
    },
    /// The placement was deleted while it had these clusters.
    Deleted { clusters: Vec<Arc<str>> },
    /// The placement is losing these clusters to another, which may be in a namespace that no Event may name.
    Preempted { by: Key, clusters: Vec<Arc<str>> },
    /// A Kubernetes Event. The message is printable and at most 1,024 bytes.
    Event { class: EventClass, reason: &'static str, message: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventClass {
    Warning,
    Normal,
    /// A normal one, for a move by ranking alone.
    ByRanking,
}
