//! What losing or draining a cluster or a group would do.

use api::text::{counted, printable};
use maud::{Markup, html};
use plan::what_if::{Action, Impact, Outcome, WhatIf};
use plan::words::clusters_in_brief;

use super::parts::{Tone, badge, gauge, names, rest, table};
use super::site::Site;

const MOST_ROWS: usize = 200;

pub fn what_if_choices(site: &Site) -> Markup {
    let groups = site.survey.groups(&site.by);
    let link = |value, action| site.links.to("what-if", &[("group", value), ("action", action)]);
    let rows = html! {
        @for (group, _) in groups.iter().take(MOST_ROWS) {
            @let name = site.group_name(&group.name);
            tr {
                th scope="row" { (name) }
                td .number { (group.clusters) }
                td .number { (group.placements) }
                td { (gauge(group)) }
                td { a href=[link(&group.name, "lose")] aria-label={ "Lose " (name) } { "Lose" } }
                td { a href=[link(&group.name, "drain")] aria-label={ "Drain " (name) } { "Drain" } }
            }
        }
    };
    html! {
        h1 { "What if a cluster or a group is lost, or drained?" }
        p .faint { "This only rehearses it. Nothing on the hub changes." }
        form {
            label { "Cluster " input name="cluster" list="clusters" required; }
            datalist #clusters { @for cluster in site.survey.world.clusters() { option value=(cluster.name) {} } }
            (site.links.hidden_key())
            button name="action" value="lose" { "Lose" }
            button name="action" value="drain" { "Drain" }
        }
        div .bar-row { h2 { "Groups" } (site.key_chooser()) }
        (table(&["Group", "Clusters", "Placements", "Fullest", "", ""], rows))
        (rest(groups.len(), MOST_ROWS, "Group by another key to see them."))
    }
}

pub fn what_if(site: &Site, action: Action, answer: &WhatIf) -> Markup {
    let verb = if action == Action::Lose { "lost" } else { "drained" };
    let clusters = clusters_in_brief(&site.survey.world, &answer.clusters);
    let tone = match answer.placements.first().map(|impact| impact.outcome) {
        Some(Outcome::Emptied) => Tone::Bad,
        Some(Outcome::Short | Outcome::Stays) => Tone::Warning,
        _ => Tone::Good,
    };
    let groups = html! {
        @for (before, after) in answer.rest.iter().take(MOST_ROWS) {
            tr {
                th scope="row" { (site.group_name(&after.name)) }
                td .number { (after.clusters) }
                td .number { (before.placements) " → " (after.placements) }
                td { (gauge(before)) }
                td { (gauge(after)) }
            }
        }
    };
    let impacts = html! { @for it in answer.placements.iter().take(MOST_ROWS) { (impact(site, it)) } };
    html! {
        h1 { "If " (printable(&clusters)) " were " (verb) }
        p .banner.(tone.class()) {
            strong { (tone.sign()) " " (answer.totals()) "." }
            @if let Some(fullest) = &answer.fullest { " The rest would have " (printable(&fullest.to_string())) " requested." }
        }
        h2 { "The healthy clusters that are left" }
        @if answer.rest.is_empty() { p { "There are none." } } @else {
            (table(&["Group", "Clusters", "Placements", "Fullest now", "Fullest afterwards"], groups))
        }
        h2 { (counted(answer.placements.len(), "placement")) " would be affected" }
        @if !answer.placements.is_empty() { (table(&["Placement", "Outcome", "Loses", "Gains", "Why"], impacts)) }
        (rest(answer.placements.len(), MOST_ROWS, "The worst are shown."))
    }
}

fn impact(site: &Site, Impact { placement, outcome, lost, gained, message, .. }: &Impact) -> Markup {
    let (tone, word) = match outcome {
        Outcome::Emptied => (Tone::Bad, "runs nowhere"),
        Outcome::Short => (Tone::Warning, "short"),
        Outcome::Stays => (Tone::Warning, "stays"),
        Outcome::Moves => (Tone::Busy, "moves"),
        Outcome::Shrinks => (Tone::Faint, "goes on"),
    };
    html! {
        tr {
            th scope="row" { (site.links.placement(placement)) }
            td { (badge(tone, word)) }
            td { (names(lost, 2)) }
            td { (names(gained, 2)) }
            td .why { (printable(message.as_deref().unwrap_or_default())) }
        }
    }
}
