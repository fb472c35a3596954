//! A placement doesn't go back to a cluster on which its workload didn't start, or has failed.

use super::{Filter, Rejection};
use crate::cache::ClusterId;
use crate::policy::Policy;
use crate::schedule::Context;

pub struct NotGivenUp;

impl Filter for NotGivenUp {
    fn name(&self) -> &'static str {
        "GivenUp"
    }

    fn applies(&self, _: &Policy) -> bool {
        true
    }

    fn is_idle(&self, cx: &Context) -> bool {
        cx.pins.given_up.clusters.is_empty() && !cx.pins.given_up.tries_no_other
    }

    fn check(&self, cx: &Context, cluster: ClusterId) -> Option<Rejection> {
        let given_up = &cx.pins.given_up;
        if given_up.clusters.contains(cluster) {
            return (!given_up.are_last_resort).then_some(Rejection::GivenUp);
        }
        (given_up.tries_no_other && !cx.is_published(cluster)).then_some(Rejection::NotTried)
    }
}
