//! The annotation `placewright/granted`: what a placement's clusters were granted with. Its format is stored on hubs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::fleet::{Grant, Name};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    resource_requests: BTreeMap<Name, String>,
    exclusive_keys: BTreeSet<Name>,
    priority: i32,
}

pub fn encode_grant(grant: &Grant) -> Name {
    let record = Record {
        resource_requests: grant.requests().iter().map(|(name, amount)| (name.clone(), amount.to_string())).collect(),
        exclusive_keys: grant.keys.clone(),
        priority: grant.priority,
    };
    serde_json::to_string(&record).unwrap_or_default().into()
}

/// An unreadable record counts as none, so the placement's clusters must pass again.
pub fn decode_grant(text: &str) -> Option<Grant> {
    let record: Record = serde_json::from_str(text).ok()?;
    let requests = record.resource_requests.into_iter().map(|(name, amount)| Some((name, amount.parse().ok()?)));
    Grant::new(requests.collect::<Option<Vec<_>>>()?, record.exclusive_keys, record.priority)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_format_reads_and_writes() {
        let text = r#"{"resourceRequests":{"cpu":"1500m","nvidia.com/gpu":"2"},"exclusiveKeys":["nodeport/30080"],"priority":-3}"#;
        let grant = decode_grant(text).unwrap();
        assert_eq!(grant.request("cpu"), "1.5".parse().unwrap());
        assert!(grant.keys.contains("nodeport/30080"));
        assert_eq!(grant.priority, -3);
        assert_eq!(&*encode_grant(&grant), text);
    }

    #[test]
    fn a_damaged_record_is_none() {
        for text in ["", "[]x", "{}", r#"{"resourceRequests":{"cpu":"lots"}}"#] {
            assert_eq!(decode_grant(text), None, "{text}");
        }
    }
}
