//! With `requireScores`, a cluster needs a current value for each add-on score in use.

use super::{Filter, Input, Rejection};
use crate::cache::{Bits, ClusterId, ColumnId};
use crate::policy::{Policy, Prioritizer};
use crate::schedule::Context;

pub struct RequireScores;

impl Filter for RequireScores {
    fn name(&self) -> &'static str {
        "RequireScores"
    }

    fn applies(&self, policy: &Policy) -> bool {
        policy.require_scores
    }

    fn reads(&self) -> &'static [Input] {
        &[Input::ScorePresence]
    }

    fn check(&self, cx: &Context, cluster: ClusterId) -> Option<Rejection> {
        missing(cx, cluster).next().map(|(prioritizer, _)| Rejection::NoScore { prioritizer })
    }
}

/// The prioritizers whose missing scores keep the placement off the cluster, each with its column.
pub fn missing<'a>(cx: &'a Context, cluster: ClusterId) -> impl Iterator<Item = (usize, ColumnId)> + 'a {
    let required = add_ons(cx).take_while(|_| cx.policy.require_scores);
    required.filter(move |&(_, column)| !cx.cache.columns[column].present.contains(cluster))
}

/// The clusters on which a score in use has expired.
pub fn expired(cx: &Context) -> Bits {
    let lapses = add_ons(cx).flat_map(|(_, column)| &cx.cache.columns[column].lapses);
    lapses.filter(|(_, lapse)| lapse.is_expired).map(|(&cluster, _)| cluster).collect()
}

fn add_ons<'a>(cx: &'a Context) -> impl Iterator<Item = (usize, ColumnId)> + 'a {
    cx.policy.prioritizers.iter().enumerate().filter_map(|(index, weighted)| match weighted.prioritizer {
        Prioritizer::AddOn(column) => Some((index, column)),
        _ => None,
    })
}
