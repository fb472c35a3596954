//! `replicas` and `values` for the random runs, and what they must come to, worked out one replica at a time.

use std::cmp::Reverse;

use api::PlacementSpec;
use serde_json::{Value, json};

use super::{Sim, view};
use crate::engine::Key;

const WEIGHT: &str = "{'a': 3, 'b': 1, 'c': 0}[managedCluster.metadata.labels.zone]";
const MAX: &str = "managedCluster.metadata.labels.tier == 'gold' ? 9 : 2";

pub fn outputs(total: u32, min: u32) -> Value {
    let values = [("wave", "group.index"), ("zone", "managedCluster.metadata.labels.zone")];
    let values = values.map(|(name, expression)| json!({"name": name, "expression": expression}));
    json!({"replicas": {"total": total, "min": min, "weight": WEIGHT, "max": MAX}, "values": values})
}

impl Sim {
    /// For a placement that nothing holds. Returns whether all its replicas are given out.
    pub(super) fn assert_reasons(&self, key: &Key, spec: &PlacementSpec) -> bool {
        let view = &self.hub.view;
        let mut entries = Vec::new();
        for object in view.objects_of(key).into_iter().filter(|object| view::is_labelled(object)) {
            let wave: u64 = object.metadata.labels[api::DECISION_GROUP_INDEX_LABEL].parse().unwrap();
            entries.extend(object.status.iter().flat_map(|status| &status.decisions).map(|entry| (entry, wave)));
        }
        let Some(replicas) = &spec.replicas else {
            entries.iter().for_each(|(entry, _)| assert_eq!(entry.reason, "", "{key}"));
            return true;
        };
        entries.retain(|(entry, _)| !entry.reason.contains(api::LEAVING_KEY));
        entries.sort_by_key(|(entry, _)| &entry.cluster_name);
        let label = |index: usize, key| view.label(&entries[index].0.cluster_name, key).unwrap();
        let weight = |index| match label(index, "zone") {
            "a" => 3,
            zone => i32::from(zone == "b"),
        };
        let published =
            |index: usize| serde_json::from_str::<Value>(&entries[index].0.reason).unwrap()["replicas"].as_i64();
        let mut shares = vec![0; entries.len()];
        for _ in 0..replicas.total {
            let open = || (0..shares.len()).filter(|&i| shares[i] < if label(i, "tier") == "gold" { 9 } else { 2 });
            let short =
                open().filter(|&i| Some(shares[i]) < replicas.min).min_by_key(|&i| (shares[i], Reverse(weight(i))));
            let all_zero = i32::from(open().all(|i| weight(i) == 0));
            let times = |i, j: usize| (weight(i) + all_zero) * (2 * shares[j] + 1);
            let tie = |i: usize| (Some(shares[i].into()) >= published(i), shares[i]);
            let best = open().min_by(|&i, &j| times(j, i).cmp(&times(i, j)).then(tie(i).cmp(&tie(j))));
            short.or(best).into_iter().for_each(|index| shares[index] += 1);
        }
        for (index, (entry, wave)) in entries.iter().enumerate() {
            let expected =
                format!(r#"{{"replicas":{},"wave":{wave},"zone":"{}"}}"#, shares[index], label(index, "zone"));
            assert_eq!(entry.reason, expected, "{} in {key}", entry.cluster_name);
        }
        shares.iter().sum::<i32>() == replicas.total
    }
}
