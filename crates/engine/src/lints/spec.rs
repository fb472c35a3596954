//! Slips that show in the placement itself.

use std::collections::BTreeSet;

use api::text::{quote, suggest};
use api::{Amount, Metadata};

use super::{Search, ending};
use crate::policy::GroupSize;

/// No workload needs fewer bytes.
const LEAST_BYTES: Amount = Amount::from_nanos(65_536 * 1_000_000_000);

impl Search<'_> {
    pub(super) fn annotations(&mut self, metadata: &Metadata) {
        for key in metadata.annotations.keys().filter(|key| !api::PLACEMENT_ANNOTATIONS.contains(&key.as_str())) {
            let meant = suggest(key, self.metered(api::PLACEMENT_ANNOTATIONS));
            if meant.is_some() || key.starts_with(api::ANNOTATION_PREFIX) {
                self.say(format!("The annotation {} has no effect{}", quote(key), ending(meant)));
            }
        }
    }

    pub(super) fn tolerations(&mut self) {
        let (cache, tolerations) = (self.cx.cache, &self.cx.policy.tolerations);
        if tolerations.is_empty() {
            return;
        }
        let tainted = self.candidates.and(&cache.tainted);
        let taints = self.metered(tainted.iter().flat_map(|id| cache.taints(id)));
        // A toleration of a health taint is written long before any cluster has it.
        let keys: BTreeSet<&str> = taints.map(|taint| &*taint.key).chain(api::HEALTH_TAINTS).collect();
        for (index, api::Toleration { key, operator, .. }) in tolerations.iter().map(|it| it.wire()).enumerate() {
            if !["", "Equal", "Exists"].contains(&operator.as_str()) {
                let (path, end) = (format!("spec.tolerations[{index}]"), self.likely(operator, ["Equal", "Exists"]));
                self.say(format!("{path} matches no taint, as its operator is {}{end}", quote(operator)));
            }
            if keys.contains(key.as_str()) {
                continue;
            }
            // Most tolerations are for taints that no cluster has yet, so only a likeness is a reason to doubt one.
            let of_a_node =
                key.strip_prefix("node.kubernetes.io/").and_then(|name| self.meant(name, api::HEALTH_TAINTS));
            if let Some(meant) = of_a_node.or_else(|| self.meant(key, keys.iter().copied())) {
                self.say(format!("No candidate has the taint {}; did you mean {}?", quote(key), quote(meant)));
            }
        }
    }

    pub(super) fn waves(&mut self) {
        let policy = self.cx.policy;
        let is_cut = match policy.group_size {
            GroupSize::All => false,
            GroupSize::Clusters(size) => size > 0 && policy.number.is_none_or(|number| size < number),
            GroupSize::Percent(percent) => percent < 100.0,
        };
        if is_cut && policy.sort_by_score && !policy.stable_groups {
            self.say("Its groups are cut by score, so clusters change waves as scores do; set stableGroups.".into());
        }
    }

    pub(super) fn requests(&mut self) {
        let policy = self.cx.policy;
        if let Some(asked) = policy.refused_priority {
            self.say(format!("Its priority of {asked} counts as {}, the most for this namespace.", policy.priority));
        }
        let is_bounded = policy.number.is_some() || policy.affinity.iter().any(|term| term.together);
        for (resource, amount) in policy.requested() {
            if ["memory", "ephemeral-storage"].contains(&&**resource) && *amount < LEAST_BYTES {
                self.say(match amount.to_string().strip_suffix('m') {
                    Some(n) => format!("It requests {n} thousandths of a byte of {resource}; did you mean {n}Mi?"),
                    None => format!("It requests only {amount} bytes of {resource}; a mebibyte is written Mi."),
                });
            }
            let is_for_each_cluster = policy.requests.as_ref().is_some_and(|it| it.amount(resource) == *amount);
            if resource.contains("gpu") && !is_bounded && is_for_each_cluster {
                let asks = format!("It requests {resource} without numberOfClusters");
                self.say(format!("{asks}, so it takes {amount} on every cluster that has them free."));
            }
        }
    }
}
