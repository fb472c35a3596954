//! The headline, and a tile for each cluster.

use api::text::{counted, printable};
use maud::{Markup, html};
use plan::status::{Concern, Group};

use super::parts::{Tone, badge, gauge, names, rest, table};
use super::site::Site;

/// A larger fleet gets small tiles.
const MOST_LARGE_TILES: usize = 100;
const MOST_GROUPS: usize = 200;
const MOST_CAUSES: usize = 8;
/// Each state of a closed cluster, with its sign and tone.
const STATES: [(&str, &str, Tone); 5] = [
    ("unreachable", "✕", Tone::Bad),
    ("unavailable", "✕", Tone::Bad),
    ("drained", "↓", Tone::Warning),
    ("cordoned", "⊘", Tone::Warning),
    ("tainted", "!", Tone::Warning),
];

pub fn fleet(site: &Site) -> Markup {
    let (total, groups) = (&site.survey.fleet.total, site.survey.groups(&site.by));
    let busiest = site.survey.fleet.groups.iter().map(|cluster| cluster.placements).max().unwrap_or(0);
    let tiles =
        Tiles { site, is_small: total.clusters > MOST_LARGE_TILES, has_requests: total.fullest().is_some(), busiest };
    html! {
        (headline(site))
        (causes(site))
        div .bar-row {
            h2 { (counted(total.clusters, "cluster")) ", " (counted(site.survey.placements.len(), "placement")) }
            (gauge(total))
            (site.key_chooser())
        }
        (tiles.legend())
        div .groups.small[tiles.is_small] {
            @for (group, clusters) in groups.iter().take(MOST_GROUPS) { (tiles.group(group, clusters)) }
        }
        (rest(groups.len(), MOST_GROUPS, "Group by another key to see them."))
    }
}

fn headline(site: &Site) -> Markup {
    let findings = &site.survey.headline;
    let is_wrong = findings.iter().any(|finding| finding.problem);
    html! {
        section .banner.(if is_wrong { "bad" } else { "good" }) {
            h1 { @if is_wrong { "✕ The fleet needs attention" } @else { "✓ Nothing needs attention" } }
            ul {
                @for finding in findings {
                    li { (finding.message) @if let Some(command) = &finding.command { " " code { (printable(command)) } } }
                }
            }
        }
    }
}

fn causes(site: &Site) -> Markup {
    let groups = Concern::grouped(&site.survey.fleet.attention);
    let rows = html! {
        @for group in groups.iter().take(MOST_CAUSES) {
            tr {
                td { (badge(Tone::Warning, &format!("{} {}", group.len(), group[0].state.word()))) }
                td { (printable(&group[0].cause)) }
                td {
                    @for (index, concern) in group.iter().take(3).enumerate() {
                        @if index > 0 { ", " } (site.links.placement(&concern.placement))
                    }
                    @if group.len() > 3 { " and " (group.len() - 3) " more" }
                }
            }
        }
    };
    html! {
        @if !groups.is_empty() {
            (table(&["State", "Cause", "Placements"], rows))
            (rest(groups.len(), MOST_CAUSES, "The view Placements has all."))
        }
    }
}

struct Tiles<'a> {
    site: &'a Site<'a>,
    is_small: bool,
    /// If not, a cluster is as full as it has placements, beside the busiest.
    has_requests: bool,
    busiest: usize,
}

impl Tiles<'_> {
    fn legend(&self) -> Markup {
        let fill = match (self.has_requests, self.is_small) {
            (true, true) => {
                "A number is the percentage that is requested of the cluster's fullest resource, and a stronger blue is fuller."
            }
            (true, false) => "A stronger blue is fuller, by what placements request.",
            (false, true) => {
                "Nothing is requested, so a number counts the cluster's placements, and a stronger blue has more."
            }
            (false, false) => "A stronger blue has more placements.",
        };
        html! {
            p .faint {
                (fill)
                @for (state, sign, _) in STATES.iter().filter(|it| self.is_small && self.site.survey.fleet.total.closed.contains_key(it.0)) {
                    " " (sign) " is " (state) "."
                }
            }
        }
    }

    fn group(&self, group: &Group, clusters: &[Group]) -> Markup {
        let closed = group.closed.iter().map(|(state, count)| format!("{count} {state}"));
        let counts = [counted(group.clusters, "cluster")]
            .into_iter()
            .chain(closed)
            .chain([counted(group.placements, "placement")]);
        html! {
            section .group {
                div .bar-row {
                    h3 { (self.site.group_name(&group.name)) }
                    span .faint { (names(counts, usize::MAX)) }
                    (gauge(group))
                    @if let Some(link) = self.site.links.to("what-if", &[("group", &group.name)]) {
                        a href=(link) { "If lost…" }
                    }
                }
                div .tiles { @for cluster in clusters { (self.tile(cluster)) } }
            }
        }
    }

    fn tile(&self, cluster: &Group) -> Markup {
        let state = STATES.iter().find(|(state, ..)| cluster.closed.contains_key(state));
        let (fullest, placements) = (cluster.fullest(), counted(cluster.placements, "placement"));
        let (figure, percent) = match &fullest {
            Some(fullest) => (fullest.percent as usize, fullest.percent as usize),
            None if self.has_requests => (0, 0),
            None => (cluster.placements, cluster.placements * 100 / self.busiest.max(1)),
        };
        let class = state.map_or_else(|| format!("fill{}", percent.div_ceil(25).min(4)), |it| it.2.class().into());
        let (name, link) = (printable(&cluster.name), self.site.links.to("what-if", &[("cluster", &cluster.name)]));
        let facts = state
            .map(|it| it.0.to_owned())
            .into_iter()
            .chain([placements.clone()])
            .chain(fullest.map(|it| it.to_string()));
        html! {
            @if self.is_small {
                // A keyboard stops only at the closed ones. The view What if finds any cluster by name.
                a .(class) href=[link] title={ (name) ": " (names(facts, usize::MAX)) } tabindex=[state.is_none().then_some(-1)] {
                    @if let Some((_, sign, _)) = state { (sign) } @else { (figure) }
                }
            } @else {
                a .(class) href=[link] {
                    span { strong { (name) } @if let Some((state, sign, _)) = state { " " span .badge { (sign) " " (state) } } }
                    span { (placements) }
                    (gauge(cluster))
                }
            }
        }
    }
}
