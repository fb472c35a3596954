//! One placement: its holds, scores, rejections, shares, readiness and history.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use api::text::{counted, printable};
use engine::Key;
use engine::causes::HistoryEntry;
use maud::{Markup, html};
use plan::explain::{Cluster, Explanation, Hold, Rank, Verdict};

use super::parts::{Tone, badge, bar, names, rest, table};
use super::placements::standing;
use super::site::Site;

const MOST_ROWS: usize = 50;
const RUNNERS_UP: usize = 8;
const MOST_PRIORITIZERS: usize = 8;
const WHERE_ALL_ARE: &str = "placewright explain --all lists them.";

pub fn placement(site: &Site, key: &Key) -> Result<Markup> {
    let explanation = site.survey.explain(key)?;
    let listed = site.survey.placements.iter().find(|placement| placement.key == *key);
    let funnel = explanation.funnel.iter().map(|step| format!("{} {}", step.clusters, step.words()));
    Ok(html! {
        div .bar-row {
            h1 { (printable(&key.to_string())) }
            @if let Some(listed) = listed { (standing(listed.standing)) }
        }
        p { (Vec::from_iter(funnel).join(" → ")) ". " span .faint { (explanation.published.message) } }
        @if let Some(problem) = &explanation.misconfiguration { p .banner.bad { strong { "✕ Misconfigured: " } (problem) } }
        @for it in &explanation.holds { (hold(key, it)) }
        @for hint in explanation.hints.iter().take(MOST_ROWS) { p .banner.warning { strong { "! Hint: " } (printable(hint)) } }
        (scores(&explanation))
        (rejections(&explanation))
        (shares(&explanation))
        (readiness(&explanation))
        (history(&site.survey.history(key)))
    })
}

fn hold(key: &Key, hold: &Hold) -> Markup {
    html! {
        p .banner.warning {
            strong { "! Held (" (hold.reason) "): " } (hold.message)
            @if hold.token.is_some() { br; "To approve it, run " code { "placewright approve " (printable(&key.to_string())) } }
        }
    }
}

fn scores(explanation: &Explanation) -> Markup {
    let ranked: Vec<_> = explanation.clusters.iter().filter_map(|it| Some((it, it.rank.as_ref()?))).collect();
    let (selected, others) = ranked.split_at(ranked.partition_point(|(it, _)| it.verdict == Verdict::Selected));
    let of_note = others.iter().enumerate().filter(|(place, (cluster, _))| *place < RUNNERS_UP || cluster.published);
    let shown: Vec<_> = selected.iter().take(MOST_ROWS).chain(of_note.map(|(_, it)| it).take(MOST_ROWS)).collect();
    let totals = || shown.iter().map(|(_, rank)| rank.total);
    let (least, most) = (totals().fold(0, i64::min), totals().fold(0, i64::max));
    let percent = |total: i64| ((total - least) * 100 / (most - least).max(1)) as u32;
    let weights = &explanation.prioritizers[..explanation.prioritizers.len().min(MOST_PRIORITIZERS)];
    let row = |(cluster, rank): &(&Cluster, &Rank)| {
        html! {
            tr .passed[cluster.verdict != Verdict::Selected] {
                th scope="row" { (cluster.name) }
                td { (verdict(cluster)) }
                td .number { (rank.total) }
                td .wide { (bar(percent(0), percent(rank.total))) }
                @for score in rank.scores.iter().take(weights.len()) { td .number { (score) } }
                td .why { (names(cluster.reasons.iter().filter(|it| it.code != "Total").map(|it| it.sentence()), 3)) }
            }
        }
    };
    let columns: Vec<_> = weights
        .iter()
        .map(|it| format!("{} × {}", it.name.rsplit('/').next().unwrap_or_default(), it.weight))
        .collect();
    let headings: Vec<_> = ["Cluster", "Verdict", "Total", ""]
        .into_iter()
        .chain(columns.iter().map(String::as_str))
        .chain(["Why"])
        .collect();
    html! {
        @if !ranked.is_empty() {
            h2 { "Scores" }
            (table(&headings, html! { @for it in &shown { (row(it)) } }))
            (rest(ranked.len(), shown.len(), WHERE_ALL_ARE))
        }
    }
}

fn verdict(cluster: &Cluster) -> Markup {
    match (cluster.verdict == Verdict::Selected, cluster.published) {
        (true, true) => badge(Tone::Good, "selected"),
        (true, false) => badge(Tone::Busy, "joins"),
        (false, true) => badge(Tone::Warning, "leaves"),
        (false, false) => badge(Tone::Faint, "passed over"),
    }
}

fn rejections(explanation: &Explanation) -> Markup {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for cluster in explanation.clusters.iter().filter(|cluster| cluster.rank.is_none()) {
        cluster
            .reasons
            .iter()
            .take(1)
            .for_each(|reason| by_reason.entry(&reason.message).or_default().push((cluster, reason)));
    }
    let mut groups: Vec<_> = by_reason.into_iter().collect();
    groups.sort_by_key(|(_, clusters)| Reverse(clusters.len()));
    let rows = html! {
        @for (message, clusters) in groups.iter().take(MOST_ROWS) {
            @let with_finding = clusters.iter().map(|(it, why)| if why.found.is_empty() { it.name.clone() } else { format!("{} ({})", it.name, why.found) });
            tr { td .number { (clusters.len()) } td { (message) } td .why { (names(with_finding, 5)) } }
        }
    };
    html! {
        @if !groups.is_empty() {
            h2 { "Rejections" }
            (table(&["Count", "Why", "Clusters"], rows))
            (rest(groups.len(), MOST_ROWS, WHERE_ALL_ARE))
        }
    }
}

fn shares(Explanation { shares, replicas, .. }: &Explanation) -> Markup {
    let most = shares.iter().filter_map(|share| share.replicas).max().unwrap_or(0).max(1);
    let rows = html! {
        @for share in shares.iter().take(MOST_ROWS) {
            tr {
                th scope="row" { (share.cluster) @if share.leaving { " " (badge(Tone::Busy, "leaving")) } }
                td .number { @if let Some(replicas) = share.replicas { (replicas) } }
                td .wide { @if let Some(it) = share.replicas { (bar(0, (u64::from(it) * 100 / u64::from(most)) as u32)) } }
                td .number { @if let Some(weight) = share.weight { (weight) } }
                td .number { @if let Some(cap) = share.cap { (cap) } }
                td .why { (names(&share.notes, usize::MAX)) }
                td .why { (names(share.values.iter().map(|(name, value)| format!("{name}={value}")), usize::MAX)) }
            }
        }
    };
    html! {
        @if !shares.is_empty() {
            h2 { "Shares" @if let Some(it) = replicas { ": " (it.scheduled) " of " (it.total) " replicas" } }
            @if let Some(quota) = replicas.as_ref().and_then(|it| it.quota.as_ref()) { p { (quota) } }
            (table(&["Cluster", "Replicas", "", "Weight", "Cap", "Limited by", "Values"], rows))
            (rest(shares.len(), MOST_ROWS, WHERE_ALL_ARE))
        }
    }
}

fn readiness(explanation: &Explanation) -> Markup {
    let mut copies: Vec<_> = explanation.copies.iter().collect();
    copies.sort_by_key(|copy| copy.ready);
    let rows = html! {
        @for copy in copies.iter().take(MOST_ROWS) {
            tr {
                th scope="row" { (copy.cluster) }
                td { @if copy.ready { (badge(Tone::Good, "ready")) } @else { (badge(Tone::Warning, "not ready")) } }
                td .why { (names(&copy.reasons, usize::MAX)) }
            }
        }
    };
    html! {
        h2 { "Readiness" }
        @if copies.is_empty() { p .faint { "Nothing reports whether its copies run." } } @else {
            (table(&["Cluster", "Copy", "Why"], rows))
            (rest(copies.len(), MOST_ROWS, WHERE_ALL_ARE))
        }
    }
}

fn history(entries: &[HistoryEntry]) -> Markup {
    let rows = html! {
        @for HistoryEntry { time, changes, effect, more, .. } in entries.iter().rev() {
            tr {
                th .number scope="row" { (time.strftime("%Y-%m-%d %H:%M:%S")) }
                td {
                    @for (sign, changes) in [("−", &changes.removed), ("+", &changes.added)] {
                        @for it in changes { div { (sign) " " (names(&it.clusters, 5)) span .faint { ": " (printable(&it.why.words)) } } }
                    }
                    @if let Some(it) = effect.replicas { div { "Replicas went from " (it.from) " to " (it.to) } }
                    @if *more > 0 { div .faint { "And " (more) " more clusters" } }
                }
            }
        }
    };
    html! {
        h2 { "History" }
        @if entries.is_empty() { p .faint { "No update is on record." } } @else { (table(&["UTC", "Update"], rows)) }
        @if let Some(oldest) = entries.first().filter(|entry| entry.dropped > 0) {
            p .faint { "The history has dropped " (counted(oldest.dropped, "older update")) "." }
        }
    }
}
