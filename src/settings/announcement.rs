//! What the leader says of its settings on its Lease, so that the commands can decide as it does.
//!
//! The Lease is the one object of its own that a controller under OCM's operator may write.

use std::collections::BTreeSet;

use api::ReportKind;
use k8s_openapi::api::coordination::v1::Lease;
use serde::{Deserialize, Serialize};

use super::values::Values;

const ANNOTATION: &str = "placewright/settings";
/// A Lease with too large an annotation could not be renewed.
const LARGEST_BYTES: usize = 128 * 1024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Announcement {
    /// OCM's controller takes the same Lease, and leaves its annotations alone.
    pub holder: String,
    pub flags: Values,
    /// The last good value of each of the ConfigMap's keys. The next leader starts from these.
    pub last_good: Values,
    /// The `resourceVersion` of the ConfigMap that is in force.
    pub config_map_version: String,
    /// It has never been allowed to read the ConfigMap.
    pub lacks_right: bool,
    /// The kinds of report that it can read.
    pub reports: BTreeSet<ReportKind>,
}

impl Announcement {
    /// By this label, the commands find the Lease.
    pub const LABEL: &str = "placewright/controller";

    /// None if the Lease has passed to a controller that makes none.
    pub fn on(lease: &Lease) -> Option<Self> {
        let announcement: Self = serde_json::from_str(lease.metadata.annotations.as_ref()?.get(ANNOTATION)?).ok()?;
        let holder = lease.spec.as_ref()?.holder_identity.as_deref().unwrap_or_default();
        (holder.is_empty() || holder == announcement.holder).then_some(announcement)
    }

    pub fn write(&self, holder: &str, lease: &mut Lease) {
        lease.metadata.labels.get_or_insert_default().insert(Self::LABEL.into(), "true".into());
        let annotations = lease.metadata.annotations.get_or_insert_default();
        let whole = Self { holder: holder.into(), ..self.clone() };
        let fitting = |it: &Self| serde_json::to_string(it).ok().filter(|json| json.len() <= LARGEST_BYTES);
        match fitting(&whole).or_else(|| fitting(&Self { last_good: Values::new(), ..whole })) {
            Some(json) => annotations.insert(ANNOTATION.into(), json),
            None => annotations.remove(ANNOTATION),
        };
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn held_by(holder: &str, value: &str) -> Option<Announcement> {
        let mut lease = serde_json::from_value(json!({"spec": {"holderIdentity": holder}})).unwrap();
        Announcement { flags: [("tenants".into(), value.into())].into(), ..Default::default() }.write("us", &mut lease);
        Announcement::on(&lease)
    }

    #[test]
    fn it_outlives_its_holder_until_another_takes_the_lease() {
        assert_eq!(held_by("us", "{}").unwrap().flags["tenants"], "{}");
        assert!(held_by("", "{}").is_some());
        assert_eq!(held_by("another", "{}"), None);
    }

    #[test]
    fn one_that_could_cost_the_lease_is_left_out() {
        assert_eq!(held_by("us", &"x".repeat(LARGEST_BYTES)), None);
    }
}
