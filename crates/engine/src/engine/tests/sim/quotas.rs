//! The invariants of quotas, for runs whose settings have them. Only CPUs are ever limited here.

use std::collections::BTreeMap;

use api::{Amount, Kind};

use super::Sim;
use crate::cache::{Name, PlacementId, Requests, Tenure};
use crate::engine::Key;
use crate::policy::Tenants;

fn cpus(amount: Amount) -> i64 {
    (amount.nanos() / 1_000_000_000) as i64
}

impl Sim {
    pub(super) fn quota(&self, namespace: &str) -> Option<i64> {
        self.settings.tenants.of(namespace).quota.as_ref().map(|quota| cpus(quota["cpu"]))
    }

    /// By namespace, what the published decisions come to, with the lost clusters that are about to be replaced.
    pub(super) fn granted(&self) -> BTreeMap<Name, i64> {
        let (model, mut sums) = (&self.engine.model, BTreeMap::new());
        for (id, placement) in model.placements.iter() {
            let held = placement.published.layout().clusters().filter(|it| self.still_holds(id, it));
            let clusters = held.count() + model.cache.placements[id].replacing;
            let each = placement.published.state().requests().map_or(0, |granted| cpus(granted.amount("cpu")));
            *sums.entry(placement.key.namespace.clone()).or_default() += each * clusters as i64 + self.for_replicas(id);
        }
        sums
    }

    /// A reply may have shown the engine a newer placement than the watch has.
    fn still_holds(&self, id: PlacementId, cluster: &str) -> bool {
        let placement = &self.engine.model.placements[id];
        !super::view::is_left_alone(&placement.object) || self.seen.is_candidate(&placement.key.namespace, cluster)
    }

    fn for_replicas(&self, id: PlacementId) -> i64 {
        let (published, info) = (&self.engine.model.placements[id].published, &self.engine.model.cache.placements[id]);
        let held = published.layout().shares().filter(|it| self.still_holds(id, it.0));
        let replicas = held.map(|it| it.1).sum::<u32>() + info.replacing_replicas;
        published.state().each().map_or(0, |each| cpus(each.amount("cpu"))) * i64::from(replicas)
    }

    /// After every evaluation.
    pub(super) fn check_quotas(&self, before: &BTreeMap<Name, i64>) {
        for (namespace, granted) in self.granted() {
            let most = self.quota(&namespace).unwrap_or(i64::MAX).max(before[&namespace]);
            let published =
                self.engine.model.placements.iter().map(|(_, it)| (&it.key, it.published.layout().shares()));
            let shares = || Vec::from_iter(published.map(|(key, shares)| (key, Vec::from_iter(shares))));
            assert!(granted <= most, "{namespace} is granted {granted}, and may have {most}: {:?}", shares());
        }
    }

    /// What the objects on the hub hold for the placements of the namespace that `count`.
    pub(super) fn held_on_hub(&self, namespace: &str, count: impl Fn(&Key) -> bool) -> i64 {
        let view = &self.hub.view;
        let placements = view.all(Kind::PlacementDecision).map(|(key, _)| super::placement_of(key));
        let clusters: super::Names = placements.flat_map(|key| view.written(&key)).collect();
        let holders = clusters.iter().flat_map(|cluster| view.holders(cluster));
        holders.filter(|(key, _)| *key.namespace == *namespace && count(key)).map(|(_, needs)| needs.cpu).sum()
    }

    /// Whether the preemptor's clusters, old and wanted, could be over the quota beside the victim's.
    pub(super) fn may_evict_for_quota(&self, victim: PlacementId, preemptor: PlacementId) -> bool {
        let (model, cache) = (&self.engine.model, &self.engine.model.cache);
        let (namespace, policy) = (
            &cache.placements[preemptor].namespace,
            &model.placements[preemptor]
                .specs
                .iter()
                .map(|it| &it.policy)
                .max_by_key(|it| it.requests == model.placements[preemptor].active().unwrap().reserved_for)
                .unwrap(),
        );
        let cpu = |requests: &Requests| cpus(requests.amount("cpu"));
        let others =
            cache.placements.ids().filter(|&id| id != preemptor && cache.placements[id].namespace == *namespace);
        let granted = |id| model.placements[id].published.state().requests().map_or(0, |it| cpu(it));
        let others: Vec<_> = others.collect();
        let for_replacements: i64 = others.iter().map(|&id| granted(id) * cache.placements[id].replacing as i64).sum();
        let lost = |id: PlacementId| {
            let each = model.placements[id].published.state().each().map_or(0, |it| cpu(it));
            each * i64::from(cache.placements[id].replacing_replicas)
        };
        let own = policy.outputs.each.as_deref().map_or(0, cpu) * cache.placements[preemptor].all_replicas() as i64;
        let for_replicas = own + others.iter().map(|&id| lost(id)).sum::<i64>();
        let held = others.into_iter().flat_map(|id| {
            let all = cache.allocations_of(id).into_values();
            all.filter(move |it| id == victim || it.tenure != Tenure::Releasing || !cache.placements[id].evictable)
        });
        let wanted = policy.number.unwrap_or(1) + cache.placements[preemptor].published.len();
        let needed =
            held.map(|it| cpu(&it.requests)).sum::<i64>() + policy.requests.as_deref().map_or(0, cpu) * wanted as i64;
        cache.placements[victim].namespace == *namespace
            && self.quota(namespace).is_some_and(|quota| needed + for_replacements + for_replicas > quota)
    }

    /// For a hub at rest.
    pub(super) fn assert_quotas_hold_and_a_lower_one_removes_nothing(&mut self) {
        for namespace in ["red", "blue"] {
            let held = self.held_on_hub(namespace, |key| {
                !self.excuses.forged.contains(key) && self.excuses.lapsed.iter().all(|(lapsed, _)| lapsed != key)
            });
            assert!(self.quota(namespace).is_none_or(|quota| held <= quota), "{namespace} holds {held}");
        }
        let sizes = |sim: &Self| -> Vec<_> {
            sim.hub.view.keys(Kind::Placement).iter().map(|key| sim.hub.view.union(key).len()).collect()
        };
        let (before, tenants): (_, Tenants) = (sizes(self), self.settings.tenants.clone());
        self.configure(|it| it.tenants = "'*': {quota: {cpu: 0}}".parse().unwrap());
        self.rest();
        // A decision that another owner blocks was never stored, so a new process would start from other clusters.
        if !self.has_unwritten_decisions() {
            self.restart();
            self.rest();
        }
        assert_eq!(sizes(self), before, "a lower quota removes something");
        self.configure(|it| it.tenants = tenants);
        self.rest();
    }
}
