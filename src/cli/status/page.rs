//! The status, for people.

use std::io::{self, Write};

use api::Amount;
use api::text::{counted, some_of};
use engine::cache::Name;
use engine::moves::HoldReason;
use jiff::Timestamp;
use plan::status::{Approvals, By, ClusterStatus, Concern, FleetStatus, GivenUp, Group, IfLost, Readiness, State, Use};

use super::whole::{Leader, Whole};
use crate::cli::output::{Palette, Tone};
use crate::cli::table::{Overflow, Table, WIDTH, age, shorten, shown, write_rest};

const BAR: usize = 6;

pub struct Page {
    pub all: bool,
    pub now: Timestamp,
    pub palette: Palette,
}

impl Page {
    pub fn fleet(&self, out: &mut dyn Write, hub: &Whole, fleet: &FleetStatus) -> io::Result<()> {
        self.whole(out, hub)?;
        self.groups(out, fleet)?;
        self.attention(out, &fleet.attention)
    }

    fn line(&self, out: &mut dyn Write, tone: Tone, text: &str) -> io::Result<()> {
        writeln!(out, "{}", self.palette.paint(tone, &shorten(text, WIDTH.into())))
    }

    fn whole(&self, out: &mut dyn Write, hub: &Whole) -> io::Result<()> {
        let (tone, leader) = match &hub.leader {
            None => (Tone::Plain, String::new()),
            Some(Leader::Running { identity, namespace }) => {
                let pod = identity.rsplit_once('_').map_or(identity.as_str(), |(pod, _)| pod);
                (Tone::Plain, format!("Leader: {namespace}/{pod}. "))
            }
            Some(Leader::Stopped { namespace }) => (Tone::Bad, format!("No leader in {namespace}, so nothing moves. ")),
            Some(Leader::Unknown) => (Tone::Warning, "Leader: unknown. ".into()),
        };
        self.line(out, tone, &format!("{leader}Profile: {}.", hub.settings.get("profile").map_or("", String::as_str)))?;
        if hub.paused {
            self.line(out, Tone::Bad, "Paused: nothing moves until `placewright resume`.")?;
        }
        if hub.outage_brake {
            self.line(out, Tone::Bad, "The outage brake is on: silent clusters keep their workloads for longer.")?;
        }
        if !hub.unmonitored.is_empty() {
            let names = some_of(&hub.unmonitored, if self.all { usize::MAX } else { 3 });
            writeln!(out, "{}", self.palette.paint(Tone::Bad, &format!("Not monitored, so no failover: {names}.")))?;
        }
        self.approvals(out, &hub.awaiting_approval)?;
        for sentence in hub.freeze.sentences() {
            self.line(out, Tone::Warning, &format!("{sentence}."))?;
        }
        let drains = &hub.drains[..if self.all { hub.drains.len() } else { hub.drains.len().min(5) }];
        for drain in drains {
            let left = counted(drain.placements, "placement");
            self.line(out, Tone::Warning, &format!("Draining {}: {left} still there.", drain.cluster))?;
        }
        write_rest(out, hub.drains.len() - drains.len(), self.palette)?;
        self.readiness(out, &hub.readiness)?;
        writeln!(out)
    }

    fn readiness(&self, out: &mut dyn Write, Readiness { waiting, given_up }: &Readiness) -> io::Result<()> {
        if !waiting.is_empty() {
            self.line(out, Tone::Warning, &format!("Waiting for new copies to be ready: {}.", some_of(waiting, 2)))?;
        }
        let listed = &given_up[..if self.all { given_up.len() } else { given_up.len().min(5) }];
        for GivenUp { cluster, placements } in listed {
            match &placements[..] {
                [only] => self.line(out, Tone::Warning, &format!("{only} has given up on {cluster}."))?,
                several => {
                    let words =
                        format!("Check {cluster}: {} placements didn't run there, and gave it up.", several.len());
                    self.line(out, Tone::Bad, &words)?;
                }
            }
        }
        write_rest(out, given_up.len() - listed.len(), self.palette)
    }

    /// A command is never cut short.
    fn approvals(&self, out: &mut dyn Write, Approvals { sweep, guard }: &Approvals) -> io::Result<()> {
        let guarded = if let [only] = &guard.placements[..] { only } else { "-A" };
        for (holder, held, arguments) in
            [("A sweep awaits approval:", sweep, "-A --sweep"), ("Held for approval:", guard, guarded)]
        {
            if held.removals > 0 {
                let (removals, placements) =
                    (counted(held.removals, "removal"), counted(held.placements.len(), "placement"));
                self.line(out, Tone::Bad, &format!("{holder} {removals} from {placements}. Undo the cause, or run"))?;
                writeln!(out, "  placewright approve {arguments}")?;
            }
        }
        Ok(())
    }

    /// Of too many groups or resources, the fullest are shown.
    fn groups(&self, out: &mut dyn Write, FleetStatus { by, groups, total, .. }: &FleetStatus) -> io::Result<()> {
        let fullness = |group: &Group| group.resources.values().filter_map(Use::share).fold(0.0, f64::max);
        let mut rows: Vec<_> = groups.iter().collect();
        if shown(rows.len(), self.all) < rows.len() {
            rows.sort_by(|a, b| fullness(b).total_cmp(&fullness(a)).then(b.placements.cmp(&a.placements)));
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
        match concerns.len() {
            0 => return writeln!(out, "\nNo placement needs attention."),
            1 => writeln!(out, "\n1 needs attention:")?,
            count => writeln!(out, "\n{count} need attention:")?,
        }
        let (mut table, count) = (Table::new(Overflow::Cut), shown(concerns.len(), self.all));
        for Concern { placement, state, reason, message, since } in &concerns[..count] {
            let (tone, word) = match state {
                State::Held => (Tone::Warning, "held"),
                State::Misconfigured => (Tone::Bad, "misconfigured"),
                State::Unsatisfied => (Tone::Warning, "unsatisfied"),
            };
            let approve = || format!("removals await: placewright approve {placement}");
            let message = if reason == HoldReason::TooManyRemovals.name() { approve() } else { message.clone() };
            let age = since.map(|since| age(since, self.now)).unwrap_or_default();
            table.push(tone, [format!("  {placement}"), format!("{word} {age}"), message]);
        }
        table.write(out, self.palette)?;
        write_rest(out, concerns.len() - count, self.palette)
    }

    pub fn cluster(&self, out: &mut dyn Write, hub: &Whole, cluster: &ClusterStatus) -> io::Result<()> {
        self.whole(out, hub)?;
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
        let (mut table, count) = (Table::new(Overflow::Cut), shown(placements.len(), self.all));
        table.push(Tone::Plain, ["PLACEMENT", "REQUESTS", "IF THIS CLUSTER IS LOST"]);
        for tenant in &placements[..count] {
            let requests: Vec<_> = tenant.requests.iter().map(|(name, amount)| format!("{name} {amount}")).collect();
            let (tone, outcome) = match &tenant.if_lost {
                IfLost::NowhereToGo => (Tone::Bad, "has nowhere to go".into()),
                IfLost::Stuck => (Tone::Bad, "can't move: misconfigured or left alone".into()),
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
