//! The annotation `placewright/granted`: what a placement's clusters were granted with. Its format is stored on hubs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::cache::{Name, Requests};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    resource_requests: BTreeMap<Name, String>,
    exclusive_keys: BTreeSet<Name>,
    priority: i32,
}

pub fn encode_requests(requests: &Requests) -> Name {
    let record = Record {
        resource_requests: requests
            .resources()
            .iter()
            .map(|(name, amount)| (name.clone(), amount.to_string()))
            .collect(),
        exclusive_keys: requests.keys.clone(),
        priority: requests.priority,
    };
    serde_json::to_string(&record).unwrap_or_default().into()
}

/// An unreadable record counts as none, so the placement's clusters must pass again.
pub fn decode_requests(text: &str) -> Option<Requests> {
    let record: Record = serde_json::from_str(text).ok()?;
    let requests = record.resource_requests.into_iter().map(|(name, amount)| Some((name, amount.parse().ok()?)));
    Requests::new(requests.collect::<Option<Vec<_>>>()?, record.exclusive_keys, record.priority)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_format_reads_and_writes() {
        let text = r#"{"resourceRequests":{"cpu":"1500m","nvidia.com/gpu":"2"},"exclusiveKeys":["nodeport/30080"],"priority":-3}"#;
        let requests = decode_requests(text).unwrap();
        assert_eq!(requests.amount("cpu"), "1.5".parse().unwrap());
        assert!(requests.keys.contains("nodeport/30080"));
        assert_eq!(requests.priority, -3);
        assert_eq!(&*encode_requests(&requests), text);
    }

    #[test]
    fn a_damaged_record_is_none() {
        for text in ["", "[]x", "{}", r#"{"resourceRequests":{"cpu":"lots"}}"#] {
            assert_eq!(decode_requests(text), None, "{text}");
        }
    }
}
