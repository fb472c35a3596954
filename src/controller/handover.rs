//! What a leader leaves on the Lease as it releases it, so that the next one need list nothing. The format is stored
//! on hubs.
//!
//! No request shows that a quiet watch is current: a list has etcd's revision, which the watch may never reach. But a
//! watch delivers its kind's changes in order. So one that has passed the last change that the old leader made or saw
//! has delivered them all.

use std::collections::BTreeMap;

use api::Kind;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use serde::{Deserialize, Serialize};

const ANNOTATION: &str = "placewright/handover";

/// For each kind, a `resourceVersion` that is no older than anything that a leader wrote or acted on, if it knows one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Versions([Option<u64>; Kind::ALL.len()]);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Note {
    /// That of the released Lease. Every later claim changes it, also by a controller that leaves annotations alone.
    renew_time: MicroTime,
    versions: BTreeMap<String, u64>,
}

impl Versions {
    pub const NONE: Self = Self([None; Kind::ALL.len()]);

    pub fn from_fn(version: impl FnMut(Kind) -> Option<u64>) -> Self {
        Self(Kind::ALL.map(version))
    }

    pub fn of(&self, kind: Kind) -> Option<u64> {
        Kind::ALL.into_iter().zip(self.0).find(|(other, _)| *other == kind)?.1
    }

    /// For a Lease that is being released.
    pub fn leave_on(&self, lease: &mut Lease) {
        let Some(renew_time) = lease.spec.as_ref().and_then(|spec| spec.renew_time.clone()) else { return };
        let versions = Kind::ALL.into_iter().filter_map(|kind| Some((kind.name().into(), self.of(kind)?))).collect();
        if let Ok(json) = serde_json::to_string(&Note { renew_time, versions }) {
            lease.metadata.annotations.get_or_insert_default().insert(ANNOTATION.into(), json);
        }
    }

    /// For a Lease that is about to be claimed. There are none unless its last holder left them.
    pub fn take_from(lease: &mut Lease) -> Self {
        let json = lease.metadata.annotations.as_mut().and_then(|annotations| annotations.remove(ANNOTATION));
        let note = json.and_then(|json| serde_json::from_str::<Note>(&json).ok()).filter(|note| {
            lease.spec.as_ref().is_some_and(|spec| {
                spec.renew_time.as_ref() == Some(&note.renew_time)
                    && spec.holder_identity.as_ref().is_none_or(String::is_empty)
            })
        });
        Self::from_fn(|kind| note.as_ref()?.versions.get(kind.name()).copied())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const RENEWED: &str = "2026-01-01T00:00:00.000123Z";
    const STORED: &str = r#"{"renewTime":"2026-01-01T00:00:00.000123Z","versions":{"Placement":7}}"#;

    fn lease(holder: &str, renewed: &str, note: &str) -> Lease {
        let spec = json!({"holderIdentity": holder, "renewTime": renewed});
        serde_json::from_value(json!({"metadata": {"annotations": {ANNOTATION: note}}, "spec": spec})).unwrap()
    }

    #[test]
    fn the_stored_format_reads_and_writes() {
        let versions = Versions::from_fn(|kind| (kind == Kind::Placement).then_some(7));
        let mut released = lease("", RENEWED, "");
        versions.leave_on(&mut released);
        assert_eq!(released, lease("", RENEWED, STORED));
        assert_eq!(Versions::take_from(&mut released), versions);
        assert_eq!(released.metadata.annotations, Some(BTreeMap::new()));
    }

    #[test]
    fn a_note_counts_only_if_no_one_has_held_the_lease_since() {
        let later = "2026-01-01T00:00:00.000124Z";
        for mut lease in [lease("ocm", RENEWED, STORED), lease("", later, STORED), lease("", RENEWED, "[]x")] {
            assert_eq!(Versions::take_from(&mut lease), Versions::NONE);
        }
    }
}
