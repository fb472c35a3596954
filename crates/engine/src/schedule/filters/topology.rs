//! A cluster needs the key of each `DoNotSchedule` spread constraint.

use super::{Filter, Rejection};
use crate::cache::ClusterId;
use crate::policy::Policy;
use crate::schedule::Context;

pub struct TopologyKeys;

impl Filter for TopologyKeys {
    fn name(&self) -> &'static str {
        "TopologyKey"
    }

    fn applies(&self, policy: &Policy) -> bool {
        policy.limits_skew()
    }

    fn check(&self, cx: &Context, cluster: ClusterId) -> Option<Rejection> {
        let constraint = cx.policy.spread.iter().position(|constraint| {
            constraint.max_skew.is_some() && cx.cache.domains[constraint.domains].of(cluster).is_none()
        })?;
        Some(Rejection::NoTopologyKey { constraint })
    }
}
