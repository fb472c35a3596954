//! The table of placements.

use api::text::{counted, printable};
use maud::{Markup, html};
use plan::survey::{Listed, Standing};

use super::parts::{Tone, badge, names, table};
use super::site::Site;

const ROWS: usize = 200;

pub fn placements(site: &Site, search: &str, from: usize) -> Markup {
    let found: Vec<_> = site.survey.placements.iter().filter(|placement| placement.matches(search)).collect();
    let most = if site.links.is_served() { ROWS } else { usize::MAX };
    let from = from.min(found.len().saturating_sub(1));
    let to = found.len().min(from.saturating_add(most));
    let page = |from: usize| site.links.to("placements", &[("search", search), ("from", &from.to_string())]);
    let by_standing = found.chunk_by(|a, b| a.standing == b.standing);
    html! {
        div .bar-row {
            h1 { (counted(found.len(), "placement")) @if !search.is_empty() { " for “" (printable(search)) "”" } }
            @for alike in by_standing {
                (badge(tone(alike[0].standing), &format!("{} {}", alike.len(), alike[0].standing.word())))
            }
            @if site.links.is_served() {
                form role="search" {
                    label { "Name, state or cluster " input type="search" name="search" value=(search); }
                    (site.links.hidden_key())
                    button { "Search" }
                }
            }
        }
        (table(&["Placement", "State", "Count", "Clusters", "Why"], html! { @for it in &found[from..to] { (row(site, it)) } }))
        @if from > 0 || to < found.len() {
            nav .bar-row aria-label="Pages" {
                span .faint { (from + 1) " to " (to) " of " (found.len()) }
                @if from > 0 { a href=[page(from.saturating_sub(ROWS))] { "Previous" } }
                @if to < found.len() { a href=[page(to)] { "Next" } }
            }
        }
    }
}

fn row(site: &Site, placement: &Listed) -> Markup {
    html! {
        tr {
            th scope="row" { (site.links.placement(&placement.key)) }
            td { (standing(placement.standing)) }
            td .number { (placement.clusters.len()) @if let Some(wanted) = placement.wanted { " of " (wanted) } }
            td { (names(&placement.clusters, 3)) }
            td .why { (printable(&placement.message)) }
        }
    }
}

pub fn standing(standing: Standing) -> Markup {
    badge(tone(standing), standing.word())
}

fn tone(standing: Standing) -> Tone {
    match standing {
        Standing::Misconfigured => Tone::Bad,
        Standing::Held | Standing::Unsatisfied => Tone::Warning,
        Standing::Moving | Standing::Waiting => Tone::Busy,
        Standing::Satisfied => Tone::Good,
        Standing::Unmanaged => Tone::Faint,
    }
}
