//! Until the monitor has written a taint's `timeAdded`, it counts as added when it was first seen.

use std::collections::HashMap;

use api::{Kind, Taint};
use engine::{Event, Object};
use jiff::Timestamp;

pub struct UntimedTaints {
    /// Otherwise only the clusters that have the label are monitored.
    monitors_all: bool,
    /// By cluster, each with the time that it was given.
    dated: HashMap<String, Vec<Taint>>,
}

impl UntimedTaints {
    pub fn new(monitors_all: bool) -> Self {
        Self { monitors_all, dated: HashMap::new() }
    }

    pub fn date(&mut self, event: &mut Event, now: Timestamp) {
        match event {
            Event::Put(object) => {
                if let Object::Cluster(cluster, _) = object {
                    let known = self.dated.remove(&cluster.metadata.name);
                    self.date_cluster(object, known, now);
                }
            }
            Event::Listed { kind: Kind::ManagedCluster, objects, .. } => {
                let mut before = std::mem::take(&mut self.dated);
                for object in objects {
                    let known = before.remove(&object.metadata().name);
                    self.date_cluster(object, known, now);
                }
            }
            Event::Deleted { kind: Kind::ManagedCluster, key, .. } => drop(self.dated.remove(&*key.name)),
            _ => {}
        }
    }

    fn date_cluster(&mut self, object: &mut Object, known: Option<Vec<Taint>>, now: Timestamp) {
        let Object::Cluster(cluster, _) = object else { return };
        if !self.monitors_all && !cluster.asks_to_be_monitored() {
            return;
        }
        for taint in cluster.spec.taints.iter_mut().filter(|taint| taint.time_added.is_none()) {
            let same = known.iter().flatten().find(|it| Taint { time_added: None, ..(*it).clone() } == *taint);
            taint.time_added = same.map_or(Some(now), |it| it.time_added);
            self.dated.entry(cluster.metadata.name.clone()).or_default().push(taint.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_taint_keeps_the_time_at_which_it_was_first_seen_until_it_goes() {
        let mut untimed = UntimedTaints::new(true);
        let mut see = |second: i64, keys: &[&str]| -> Vec<i64> {
            let taints: Vec<_> = keys.iter().map(|key| json!({"key": key, "effect": "NoSelect"})).collect();
            let cluster = json!({"metadata": {"name": "east"}, "spec": {"taints": taints}}).to_string();
            let mut event = Event::Put(Object::decode(Kind::ManagedCluster, &cluster).unwrap());
            untimed.date(&mut event, Timestamp::from_second(second).unwrap());
            let Event::Put(Object::Cluster(cluster, _)) = event else { panic!("another event") };
            cluster.spec.taints.iter().map(|taint| taint.time_added.unwrap().as_second()).collect()
        };
        assert_eq!(see(1, &["a"]), [1]);
        assert_eq!(see(2, &["a", "b"]), [1, 2]);
        assert_eq!(see(3, &["b"]), [2]);
        assert_eq!(see(4, &["a", "b"]), [4, 2]);
    }
}
