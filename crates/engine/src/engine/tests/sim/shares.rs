//! `replicas` and `values` for the random runs, and what they must come to, worked out one replica at a time.

use std::cmp::Reverse;

use api::PlacementSpec;
use serde_json::{Value, json};

use super::Sim;
use super::view::{self, Needs};
use crate::engine::Key;

const WEIGHT: &str = "{'a': 3, 'b': 1, 'c': 0}[managedCluster.metadata.labels.zone]";
const MAX: &str = "managedCluster.metadata.labels.tier == 'gold' ? 9 : 2";

pub fn outputs(total: u32, min: u32) -> Value {
    let values = [("wave", "group.index"), ("zone", "managedCluster.metadata.labels.zone")];
    let values = values.map(|(name, expression)| json!({"name": name, "expression": expression}));
    json!({"replicas": {"total": total, "min": min, "weight": WEIGHT, "max": MAX}, "values": values})
}

/// A selected cluster, as the manual describes it.
struct Taker {
    zone: String,
    weight: i64,
    cap: i64,
    published: i64,
    is_reluctant: bool,
    is_down: bool,
    share: i64,
}

/// Who comes first by weight ÷ (2 × replicas + 1), among those that are given as (index, weight, replicas, published).
fn highest_bid(bids: Vec<(usize, i64, i64, i64)>) -> Option<usize> {
    let all_zero = i64::from(bids.iter().all(|bid| bid.1 == 0));
    let times = |a: &(_, i64, _, _), b: &(_, _, i64, _)| (a.1 + all_zero) * (2 * b.2 + 1);
    let tie = |&(_, _, share, published): &(_, _, i64, i64)| (share >= published, share);
    bids.iter().min_by(|a, b| times(b, a).cmp(&times(a, b)).then(tie(a).cmp(&tie(b)))).map(|bid| bid.0)
}

/// Who gets the next replica, if each may have what `most` says.
fn next(takers: &[Taker], replicas: &api::Replicas, most: &dyn Fn(usize) -> i64) -> Option<usize> {
    let min = i64::from(replicas.min.unwrap());
    let mut open: Vec<_> = (0..takers.len()).filter(|&i| takers[i].share < takers[i].cap.min(most(i))).collect();
    if open.iter().any(|&i| takers[i].share < min) {
        open.retain(|&i| takers[i].share < min);
    }
    if let Some(by) = &replicas.by {
        let bid = |&i: &usize| {
            let all = |part: fn(&Taker) -> i64| takers.iter().filter(|it| it.zone == takers[i].zone).map(part).sum();
            (i, by.weights.get(&takers[i].zone).map_or(1, |&it| it.into()), all(|it| it.share), all(|it| it.published))
        };
        let zone = &takers[highest_bid(open.iter().map(bid).collect())?].zone;
        open.retain(|&i| takers[i].zone == *zone);
    }
    let round = |&i: &usize| (takers[i].share, Reverse(takers[i].weight), takers[i].share >= takers[i].published);
    let short = open.iter().copied().filter(|&i| takers[i].share < min).min_by_key(round);
    short.or(highest_bid(open.iter().map(|&i| (i, takers[i].weight, takers[i].share, takers[i].published)).collect()))
}

impl Sim {
    /// The most that `max` and room allow.
    pub(super) fn cap(&self, key: &Key, spec: &PlacementSpec, cluster: &str) -> i64 {
        let view = &self.hub.view;
        let others: i64 = view.holders(cluster).iter().filter(|it| it.0 != key).map(|it| it.1.cpu).sum();
        let free = view.allocatable(cluster) - others - Needs::of(spec).unwrap_or_default().cpu;
        let by_room = free.checked_div(view::cpu_for_each(spec)).unwrap_or(i64::MAX);
        let max = if view.label(cluster, "tier") == Some("gold") { 9 } else { 2 };
        by_room.max(*view.shares(key).get(cluster).unwrap_or(&0)).min(max)
    }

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

        let published = view.shares(key);
        let taker = |name: &String| Taker {
            zone: view.label(name, "zone").unwrap().into(),
            weight: [("a", 3), ("b", 1)].iter().find(|it| view.label(name, "zone") == Some(it.0)).map_or(0, |it| it.1),
            cap: self.cap(key, spec, name),
            published: published[name],
            is_reluctant: view.is_drained(name) || view.silent_since(name).is_some(),
            is_down: view.silent_since(name).is_some(),
            share: 0,
        };
        let mut takers: Vec<_> = entries.iter().map(|(entry, _)| taker(&entry.cluster_name)).collect();
        let names = view.state(key)["overflow"].as_array().cloned().unwrap_or_default();
        let position = |name: &Value| entries.iter().position(|(entry, _)| *name == entry.cluster_name).unwrap();
        let overflow: Vec<usize> = names.iter().map(position).collect();
        assert!(overflow.len() <= replicas.overflow.unwrap_or(0) as usize, "{key} overflows to {names:?}");

        let by_quota = self.quota(&key.namespace).filter(|_| view::cpu_for_each(spec) > 0).map(|quota| {
            let own = Needs::of(spec).unwrap_or_default().cpu * takers.len() as i64;
            let left = quota - own - self.held_on_hub(&key.namespace, |other| other != key);
            (left / view::cpu_for_each(spec)).max(published.values().sum::<i64>())
        });
        for _ in 0..by_quota.unwrap_or(i64::MAX).min(i64::from(replicas.total)) {
            let usual = |i: usize| if takers[i].is_reluctant { takers[i].published } else { i64::MAX };
            let among = |most: &dyn Fn(usize) -> Option<i64>| next(&takers, replicas, &|i| most(i).unwrap_or(0));
            let winner = among(&|i| (takers[i].is_reluctant && !overflow.contains(&i)).then(|| usual(i)))
                .or_else(|| among(&|i| (!overflow.contains(&i)).then(|| usual(i))))
                .or_else(|| overflow.iter().find_map(|&it| among(&|i| (i == it).then(|| usual(i)))))
                .or_else(|| among(&|i| (!takers[i].is_down).then_some(i64::MAX)))
                .or_else(|| among(&|_| Some(i64::MAX)));
            winner.into_iter().for_each(|index| takers[index].share += 1);
        }
        for ((entry, wave), Taker { share, zone, .. }) in entries.iter().zip(&takers) {
            let expected = format!(r#"{{"replicas":{share},"wave":{wave},"zone":"{zone}"}}"#);
            assert_eq!(entry.reason, expected, "{} in {key}, of {published:?}", entry.cluster_name);
        }
        assert!(overflow.iter().all(|&it| takers[it].share > 0), "{key} has overflow that it doesn't need");
        takers.iter().map(|taker| taker.share).sum::<i64>() == i64::from(replicas.total)
    }

    /// For runs in which caps, room and overflow have a say in the selection.
    pub(super) fn assert_replicas_add_up(&self, key: &Key, spec: &PlacementSpec) {
        let (view, has_all) = (&self.hub.view, self.assert_reasons(key, spec));
        let satisfied = view::condition(view.placement(key).unwrap(), api::SATISFIED_CONDITION);
        assert!(has_all || satisfied.status == "False", "{key} lacks replicas, and says {satisfied:?}");
        assert!(!has_all || satisfied.reason != "NotAllReplicasScheduled", "{key}: {satisfied:?}");

        let overflow = view.state(key)["overflow"].as_array().map_or(0, Vec::len) as i32;
        let may_overflow = spec.replicas.as_ref().is_some_and(|it| Some(overflow) < it.overflow);
        let is_plain = self.quota(&key.namespace).is_none() && Needs::of(spec).is_none() && !self.has_given_up(key);
        for cluster in view.keys(api::Kind::ManagedCluster).iter().map(|it| &*it.name) {
            let is_open = view.passes(&key.namespace, spec, cluster)
                && view.passes_affinity(&key.namespace, spec, cluster)
                && !(view.is_drained(cluster) || view.union(key).contains(cluster));
            let is_missed = is_open && is_plain && may_overflow && self.cap(key, spec, cluster) > 0;
            assert!(has_all || !is_missed || view.union(key).is_empty(), "{key} could overflow to {cluster}");
        }
    }

    fn has_given_up(&self, key: &Key) -> bool {
        self.hub.view.state(key).get("givenUp").is_some()
    }
}
