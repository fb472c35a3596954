//! Puts what keeps each cluster into the words of a hold.

use std::mem::discriminant;

use jiff::Timestamp;

use super::guard;
use super::hold::{Hold, HoldReason, names};
use super::removal::{Keep, Removal, Stage};
use super::situation::Turn;
use crate::cache::ClusterId;

/// One hold for each kind of [`Keep`] that the status shows, but for those of the freeze and of the reports.
pub(super) fn holds(turn: &Turn, kept: &[Removal]) -> Vec<Hold> {
    let mut kinds: Vec<(Keep, Vec<ClusterId>, Option<Timestamp>)> = Vec::new();
    for (cluster, keep) in kept.iter().flat_map(|removal| removal.keeps.iter().map(|keep| (removal.cluster, *keep))) {
        let end = if let Keep::Settling(end) = keep { Some(end.wall) } else { keep.end() };
        match kinds.iter_mut().find(|(kind, ..)| discriminant(kind) == discriminant(&keep)) {
            Some((_, clusters, until)) => {
                clusters.push(cluster);
                *until = end.min(*until);
            }
            None => kinds.push((keep, vec![cluster], end)),
        }
    }
    let hold = |(keep, clusters, until): (Keep, Vec<ClusterId>, _)| {
        let clusters = names(turn.cx.cache, clusters);
        let (reason, before, after) = match keep {
            Keep::Approval => {
                let is_sweep = kept.iter().any(|removal| removal.stage == Some(Stage::Swept));
                return Some(Hold {
                    is_sweep,
                    ..guard::hold(turn.situation, clusters, &approval_words(kept, is_sweep))
                });
            }
            Keep::Grace(_) => (HoldReason::Unreachable, "Keeping the silent ", " for the grace"),
            Keep::Brake(_) => (HoldReason::Unreachable, "Keeping the silent ", " while the outage brake is on"),
            Keep::NoReplacement => {
                (HoldReason::Unreachable, "Keeping the silent ", " until a healthy cluster can take over")
            }
            Keep::BindingGrace(_) => {
                (HoldReason::BindingGrace, "No set that is bound to the namespace has ", ", kept by the binding grace")
            }
            Keep::Settling(_) => (HoldReason::Settling, "Keeping ", " while other clusters prove to stay better"),
            Keep::Frozen | Keep::UnknownReports | Keep::Gathering | Keep::Doubt | Keep::Paced | Keep::NoRoomInState => {
                return None;
            }
        };
        Some(Hold::new(reason, clusters, |list| format!("{before}{list}{after}")).until(until))
    };
    kinds.into_iter().filter_map(hold).collect()
}

fn approval_words(kept: &[Removal], is_swept: bool) -> String {
    let rule = kept.iter().find_map(|it| if let Some(Stage::Guarded(rule)) = it.stage { Some(rule) } else { None });
    rule.filter(|_| !is_swept).map_or_else(|| "is part of a sweep of the fleet".into(), |rule| rule.words())
}
