//! Shares move like clusters: one that shrinks keeps its replicas, on top of the total, while others take them over.

use std::cmp::Reverse;

use super::next::Transition;
use super::readiness;
use super::removal::Removal;
use super::situation::Turn;
use super::state::{Origin, fitting};
use crate::schedule::capacity::{Capacity, Offer, Reluctance};
use crate::schedule::filters::room;
use crate::schedule::shares::{self, Latitude, Portion, sum};
use crate::schedule::{Context, Outcome, Pins, quota};

/// Gives each selected cluster the share that it is to have now, without anything on top.
pub(super) fn divide(turn: &Turn, outcome: Option<&Outcome>, kept: &[Removal], next: &mut Transition) {
    let pins = Pins { kept: kept.iter().map(|removal| removal.cluster).collect(), ..turn.cx.pins.clone() };
    let (cx, old, placement) = (&Context { pins: &pins, ..*turn.cx }, turn.situation.state, turn.cx.placement());
    let overflow = outcome.map_or(&pins.overflow, |outcome| &outcome.overflow);
    let selected_overflow = overflow.iter().filter(|cluster| next.selected.binary_search(cluster).is_ok());
    next.state.overflow = fitting(selected_overflow.map(|&cluster| cx.cache.name(cluster).clone())).collect();

    let is_frozen = turn.situation.freeze.is_some() && !placement.published.is_empty();
    let has_shares = cx.policy.outputs.replicas.is_some();
    // What an earlier release's freeze held may be the edit that adds `replicas`, or takes them out.
    let had_shares = if old.origin == Origin::BeforeHeldEdit { !placement.shares.is_empty() } else { has_shares };
    if outcome.is_none() || !(if is_frozen { had_shares } else { has_shares }) {
        return;
    }
    let total = Capacity::new(cx).total(next.selected.len());
    let divide = |total, latitude| shares::divide(cx, &next.selected, overflow, total, latitude);
    let of = |portions: &[Portion]| Vec::from_iter(portions.iter().map(|portion| portion.replicas));
    let free = divide(total, Latitude::Free);
    let held = if is_frozen {
        let staying = sum(next.selected.iter().filter_map(|&cluster| placement.share(cluster)));
        let had = placement.replicas.saturating_add(placement.replacing_replicas).min(quota::most_replicas(cx, 0).0);
        Some(divide(total.max(had).max(staying), Latitude::NoneShrinks))
    } else {
        // One shift ends before the next begins, or what is on top could grow without end.
        let must_wait = next.keeps_entries || old.shift.is_some() || !readiness::is_known(cx);
        let can_wait = must_wait && next.gained.is_empty() && !turn.applies_edit;
        let gives_as_many = |held: &Vec<Portion>| sum(of(held).into_iter()) == sum(of(&free).into_iter());
        // Whether a shift is to wait for readiness is settled when it begins, and that takes the reports.
        let stands_still = can_wait && !readiness::is_known(cx) && next.removed.is_empty() && old.shift.is_none();
        let as_published =
            || (stands_still && total == placement.replicas).then(|| divide(total, Latitude::NoneShrinks));
        can_wait.then(|| divide(total, Latitude::NoneGrows)).filter(gives_as_many).or_else(as_published)
    };
    next.holds_shares = held.as_ref().is_some_and(|held| of(held) != of(&free));
    next.portions = held.unwrap_or(free);
}

/// Has the clusters that shrink keep as many replicas as others have yet to take over. Returns whether any does.
pub(super) fn keep_on_top(turn: &Turn, next: &mut Transition) -> bool {
    let (cx, old, placement) = (turn.cx, turn.situation.state, turn.cx.placement());
    let shares = |clusters: &mut dyn Iterator<Item = _>| -> u64 {
        clusters.filter_map(|cluster| placement.share(cluster)).map(u64::from).sum()
    };
    let growth = sum(next.portions.iter().map(|it| it.replicas.saturating_sub(it.offer.published)));
    let already_on_top = shares(&mut placement.selected().iter().copied()) - u64::from(placement.replicas);
    let resumed = shares(&mut next.gained.iter().copied().filter(|&it| old.awaits_readiness_for(cx.cache.name(it))));
    let left_on_leaving = shares(&mut next.removed.iter().filter(|it| it.cause.is_move()).map(|it| it.cluster));
    let in_transit = (u64::from(growth) + already_on_top + resumed).saturating_sub(left_on_leaving);

    let leaving: Vec<_> =
        placement.leaving.iter().copied().filter(|it| next.gained.binary_search(it).is_err()).collect();
    let affordable = quota::most_published_replicas(cx, next.selected.len() + leaving.len());
    let affordable = affordable.saturating_sub(u64::from(next.replicas()) + shares(&mut leaving.into_iter()));
    let (total, mut shrinking) = (next.replicas(), Vec::from_iter(&mut next.portions));
    shrinking.sort_by_key(|it| Reverse(it.offer.published.saturating_sub(it.replicas)));
    // When the total falls, the others have fewer to take over.
    let of_others = total - shrinking.first().map_or(0, |it| it.replicas);
    let mut left = u32::try_from(in_transit.min(affordable)).unwrap_or(u32::MAX).min(of_others);
    for Portion { cluster, offer: Offer { published, reluctance, .. }, replicas, on_top, .. } in shrinking {
        if *published > *replicas && *reluctance != Some(Reluctance::Down) {
            let fitting = room::replicas(cx, *cluster).map_or(*published, |(most, _)| most.min(*published));
            *on_top = fitting.saturating_sub(*replicas).min(left);
            (*replicas, left) = (*replicas + *on_top, left - *on_top);
        }
    }
    next.portions.iter().any(|portion| portion.on_top > 0)
}

pub(super) fn end(next: &mut Transition) {
    next.portions.iter_mut().for_each(|portion| portion.replicas -= std::mem::take(&mut portion.on_top));
    next.state.shift = None;
}
