//! Kubernetes Events about placements. Each is an object of its own, so no two messages are ever merged.

use std::time::Duration;

use api::Kind;
use api::text::cut;
use engine::{EventClass, Key};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{DynamicObject, ObjectMeta, PostParams};
use kube::{Api, Resource};
use rand::Rng;

use crate::hub::{Client, Failure, resource_of};

/// Leaves room for the suffix in a name of 253 bytes.
const PREFIX_BYTES: usize = 220;
const MESSAGE_BYTES: usize = 1024;
const COMPONENT: &str = "placewright";

pub struct Record {
    pub placement: Key,
    pub uid: String,
    pub class: EventClass,
    pub reason: &'static str,
    pub message: String,
    pub time: Timestamp,
    /// How many of the placement's Events of this type were not written, since the last that was.
    pub left_out: u64,
}

impl Record {
    pub fn is_warning(&self) -> bool {
        self.class == EventClass::Warning
    }

    pub async fn create(&self, hub: &Client, limit: Duration) -> Result<(), Failure> {
        let Key { namespace, name } = &self.placement;
        let resource = resource_of(Kind::Placement);
        let placement = DynamicObject::new(name, &resource).within(namespace).object_ref(&resource);
        let placement = ObjectReference { uid: Some(self.uid.clone()), ..placement };
        let event =
            about(placement, self.is_warning(), self.reason, &with_count(&self.message, self.left_out), self.time);
        post(hub, namespace, &event, limit).await
    }
}

pub fn about(object: ObjectReference, warning: bool, reason: &str, message: &str, time: Timestamp) -> Event {
    let name = event_name(object.name.as_deref().unwrap_or_default(), time);
    Event {
        metadata: ObjectMeta { name: Some(name), ..ObjectMeta::default() },
        involved_object: object,
        type_: Some(if warning { "Warning" } else { "Normal" }.into()),
        reason: Some(reason.into()),
        message: Some(cut(message.to_owned(), MESSAGE_BYTES)),
        source: Some(EventSource { component: Some(COMPONENT.into()), host: None }),
        reporting_component: Some(COMPONENT.into()),
        first_timestamp: Some(Time(time)),
        last_timestamp: Some(Time(time)),
        count: Some(1),
        ..Event::default()
    }
}

pub async fn post(hub: &Client, namespace: &str, event: &Event, limit: Duration) -> Result<(), Failure> {
    Api::namespaced(hub.for_apis(move || limit), namespace).create(&PostParams::default(), event).await?;
    Ok(())
}

fn with_count(message: &str, left_out: u64) -> String {
    let note = match left_out {
        0 => String::new(),
        1 => " (1 earlier Event was left out)".into(),
        _ => format!(" ({left_out} earlier Events were left out)"),
    };
    cut(message.to_owned(), MESSAGE_BYTES - note.len()) + &note
}

/// A placement's Events sort by time.
fn event_name(placement: &str, time: Timestamp) -> String {
    let prefix = placement[..placement.floor_char_boundary(PREFIX_BYTES)].trim_end_matches(['.', '-']);
    format!("{prefix}.{:016x}{:04x}", time.as_nanosecond() as u64, crate::random::rng().random::<u16>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_of_events_left_out_fits_beside_the_longest_message() {
        let message = with_count(&"a".repeat(MESSAGE_BYTES), 12);
        assert!(message.len() == MESSAGE_BYTES && message.ends_with("a… (12 earlier Events were left out)"));
    }

    #[test]
    fn a_long_name_is_cut_to_a_valid_one() {
        let kept = "a".repeat(PREFIX_BYTES - 1);
        let name = event_name(&format!("{kept}-{}", "b".repeat(33)), Timestamp::UNIX_EPOCH);
        assert!(name.starts_with(&format!("{kept}.0000")) && name.len() <= 253, "{name}");
    }
}
