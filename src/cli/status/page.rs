//! The status, for people.

use std::io::{self, Write};

use api::Amount;
use api::text::{counted, some_of};
use engine::cache::Name;
use engine::moves::HoldReason;
use jiff::Timestamp;
use plan::status::{By, ClusterStatus, Concern, Finding, FleetStatus, Group, IfLost, State, Use, Whole};

use crate::cli::output::{Palette, Tone};
use crate::cli::table::{Overflow, Table, age, shown, write_rest};

const BAR: usize = 6;

pub struct Page {
    pub all: bool,
    pub now: Timestamp,
    pub palette: Palette,
}

impl Page {
    pub fn fleet(&self, out: &mut dyn Write, headline: &[Finding], hub: &Whole, fleet: &FleetStatus) -> io::Result<()> {
        if !headline.iter().any(|finding| finding.problem) {
            self.line(out, Tone::Good, "Nothing needs attention.")?;
        }
        self.headline(out, headline, hub)?;
        self.attention(out, &fleet.attention)?;
        self.groups(out, fleet)
    }

    fn line(&self, out: &mut dyn Write, tone: Tone, text: &str) -> io::Result<()> {
        writeln!(out, "{}", self.palette.paint(tone, text))
    }

    fn headline(&self, out: &mut dyn Write, headline: &[Finding], hub: &Whole) -> io::Result<()> {
        for Finding { problem, message, command } in headline {
            self.line(out, if *problem { Tone::Bad } else { Tone::Warning }, message)?;
            command.iter().try_for_each(|command| self.line(out, Tone::Plain, &format!("  {command}")))?;
        }
        self.line(out, Tone::Plain, &hub.controller.sentence())?;
        writeln!(out)
    }

    /// Of too many groups or resources, those with closed clusters and then the fullest are shown.
    fn groups(&self, out: &mut dyn Write, FleetStatus { by, groups, total, .. }: &FleetStatus) -> io::Result<()> {
        let fullness = |group: &Group| group.resources.values().filter_map(Use::share).fold(0.0, f64::max);
        let mut rows: Vec<_> = groups.iter().collect();
        if shown(rows.len(), self.all) < rows.len() {
            rows.sort_by(|a, b| fullness(b).total_cmp(&fullness(a)).then(b.placements.cmp(&a.placements)));
            rows.sort_by_key(|group| (!group.closed.contains_key("unreachable"), group.closed.is_empty()));
            rows.truncate(shown(rows.len(), self.all));
        }
        let mut by_fullness: Vec<_> = total.resources.iter().collect();
        by_fullness.sort_by(|(_, a), (_, b)| b.share().unwrap_or(0.0).total_cmp(&a.share().unwrap_or(0.0)));
        let resources: Vec<_> = by_fullness.into_iter().map(|(name, _)| name).collect();
        let total = Some(total).filter(|_| groups.len() > 1);
        let table = |count: usize| table(by, &rows, total, &resources[..count]);
        let fitting =
            (2..=resources.len()).take_while(|count| table(*count).fits()).last().unwrap_or(resources.len().min(1));
        table(fitting).write(out, self.palette)?;
        write_rest(out, groups.len() - rows.len(), self.palette)?;
        match &resources[fitting..] {
            [] => Ok(()),
            rest => self.line(out, Tone::Faint, &format!("-o yaml has {} too", some_of(rest, 3))),
        }
    }

    fn attention(&self, out: &mut dyn Write, concerns: &[Concern]) -> io::Result<()> {
        let groups = Concern::grouped(concerns);
        let rows: Vec<_> =
            groups.iter().flat_map(|it| it.chunks(if self.all || it.len() < 3 { 1 } else { it.len() })).collect();
        let (mut table, count) = (Table::new(Overflow::for_reasons()), shown(rows.len(), self.all));
        for row in &rows[..count] {
            let Concern { placement, state, reason, message, cause, .. } = row[0];
            let (who, why) = match row.len() {
                1 if reason == HoldReason::TooManyRemovals.name() => {
                    (placement.clone(), format!("removals await: placewright approve {placement}"))
                }
                1 => (placement.clone(), message.clone()),
                all => {
                    (counted(all, "placement"), format!("{cause}: {}", some_of(row.iter().map(|it| &it.placement), 2)))
                }
            };
            let age = row.iter().filter_map(|it| it.since).min().map(|since| age(since, self.now)).unwrap_or_default();
            let tone = if *state == State::Misconfigured { Tone::Bad } else { Tone::Warning };
            table.push(tone, [who, format!("{} {age}", state.word()), why]);
        }
        table.write(out, self.palette)?;
        write_rest(out, rows.len() - count, self.palette)?;
        if concerns.is_empty() { Ok(()) } else { writeln!(out) }
    }

    pub fn cluster(
        &self,
        out: &mut dyn Write,
        headline: &[Finding],
        hub: &Whole,
        cluster: &ClusterStatus,
    ) -> io::Result<()> {
        self.headline(out, headline, hub)?;
        let ClusterStatus { name, taints, resources, placements } = cluster;
        let stranded = placements.iter().filter(|it| matches!(it.if_lost, IfLost::NowhereToGo)).count();
        let count = counted(placements.len(), "placement");
        self.line(
            out,
            Tone::Strong,
            &format!("{name} has {count}. Were it lost, {stranded} would have nowhere to go."),
        )?;
        taints.iter().try_for_each(|taint| self.line(out, Tone::Warning, &format!("  taint {taint}")))?;
        for (resource, used) in resources.iter().filter(|(_, it)| it.limit.is_some() || it.requested > Amount::ZERO) {
            self.line(out, Tone::Plain, &format!("  {resource} {}", gauge(resource, used)))?;
        }
        if placements.is_empty() {
            return Ok(());
        }
        let (mut table, count) = (Table::new(Overflow::for_reasons()), shown(placements.len(), self.all));
        table.push(Tone::Plain, ["PLACEMENT", "REQUESTS", "IF THIS CLUSTER IS LOST"]);
        for tenant in &placements[..count] {
            let requests: Vec<_> = tenant.requests.iter().map(|(name, amount)| format!("{name} {amount}")).collect();
            let (tone, outcome) = match &tenant.if_lost {
                IfLost::NowhereToGo => (Tone::Bad, "has nowhere to go".into()),
                IfLost::Stuck => (Tone::Bad, "can't move: misconfigured or unmanaged".into()),
                IfLost::Moves { to } => (Tone::Plain, format!("moves to {}", some_of(to, 2))),
                IfLost::Shrinks { others } => (Tone::Plain, format!("goes on with {}", counted(*others, "other"))),
            };
            table.push(tone, [tenant.placement.clone(), requests.join(", "), outcome]);
        }
        writeln!(out)?;
        table.write(out, self.palette)?;
        write_rest(out, placements.len() - count, self.palette)
    }
}

fn table(by: &By, groups: &[&Group], total: Option<&Group>, resources: &[&Name]) -> Table {
    let mut resources = resources.to_vec();
    resources.sort();
    let (first, second) = match by {
        By::Cluster => ("cluster", "state"),
        By::Namespace => ("namespace", "clusters"),
        By::Property(key) => (key.as_str(), "clusters"),
    };
    let headings = [first, second, "placements"].into_iter().chain(resources.iter().map(|name| &***name));
    let mut table = Table::new(Overflow::Cut);
    table.push(Tone::Plain, headings.map(str::to_uppercase));
    let named =
        groups.iter().map(|group| (Tone::Plain, if group.name.is_empty() { "<none>" } else { &group.name }, *group));
    for (tone, name, group) in named.chain(total.map(|total| (Tone::Strong, "all", total))) {
        let closed: Vec<_> = group.closed.iter().map(|(state, count)| format!("{count} {state}")).collect();
        let clusters = match (by, tone, &closed[..]) {
            (By::Cluster, Tone::Plain, _) => group.closed.keys().next().unwrap_or(&"open").to_string(),
            (By::Cluster, _, []) => format!("{} open", group.clusters),
            (By::Cluster, ..) => {
                format!("{} of {} open", group.clusters - group.closed.values().sum::<usize>(), group.clusters)
            }
            (.., []) => group.clusters.to_string(),
            _ => format!("{} ({})", group.clusters, closed.join(", ")),
        };
        let uses =
            resources.iter().map(|name| group.resources.get(*name).map(|it| gauge(name, it)).unwrap_or_default());
        table.push(tone, [name.to_owned(), clusters, group.placements.to_string()].into_iter().chain(uses));
    }
    table
}

/// An extended resource, such as a GPU, is counted. Any other is a percentage.
fn gauge(resource: &str, used: &Use) -> String {
    let Use { requested, limit, waiting } = *used;
    let bar = |share: f64| {
        let full = if share >= 1.0 { BAR } else { ((share * BAR as f64).round() as usize).min(BAR - 1) };
        "█".repeat(full) + &"░".repeat(BAR - full)
    };
    let amount = match (used.share(), limit) {
        (Some(share), Some(limit)) if resource.contains('/') => format!("{} {requested}/{limit}", bar(share)),
        (Some(share), _) => format!("{} {}%", bar(share), (share * 100.0).floor()),
        (None, Some(limit)) => format!("{requested}/{limit}"),
        (None, None) if requested == Amount::ZERO && waiting == 0 => String::new(),
        (None, None) => requested.to_string(),
    };
    if waiting == 0 { amount } else { format!("{amount}, {waiting} waiting") }
}
