//! The flags that bear on decisions.

use std::num::NonZeroU32;
use std::time::Duration;

use api::parse_duration;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use engine::Settings;
use engine::moves::{FreezeSettings, Namespaces};
use engine::policy::{MaxRemovals, Moves, Tenants};
use engine::schedule::PreemptionScope;
use jiff::Timestamp;

use super::parsers::{Switch, dns_name};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Profile {
    None,
    Ocm,
    Safe,
}

impl Profile {
    pub fn defaults(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::None => &[],
            Self::Ocm => {
                &[("guard", "false"), ("unreachable-grace", "0s"), ("healthy-first", "false"), ("record", "false")]
            }
            Self::Safe => &[
                ("binding-grace", "10m"),
                ("overlap", "5m"),
                ("settle-for", "2m"),
                ("max-removals", "25%"),
                ("stable-groups", "true"),
            ],
        }
    }
}

#[derive(clap::Args)]
pub struct AllSettings {
    #[command(flatten)]
    pub decisions: Decisions,

    /// Write no decision and no status, as during a restore. Afterwards the leader reads the whole hub again
    #[arg(long, switch = false, help_heading = "Decisions")]
    pub paused: bool,
}

/// The flags that `plan` and `explain` share with the controller.
#[derive(clap::Args)]
#[command(next_help_heading = "Decisions")]
pub struct Decisions {
    /// Changes the defaults of the flags below: safe adds waits and approvals, and ocm gives OCM's answers at OCM's
    /// moments
    #[arg(long, value_name = "NAME", default_value = "none")]
    profile: Profile,

    /// Also handle the placements whose annotation placewright/scheduler has this value
    #[arg(long, value_name = "NAME", default_value = "placewright", value_parser = dns_name)]
    scheduler_name: String,

    /// Handle only the placements that are switched off for OCM's controller and name this scheduler
    #[arg(long, switch = false)]
    claimed_only: bool,

    /// Argo CD's namespace. Placements elsewhere that have the label placewright/argocd=true get copies of their
    /// decisions there, and Applications there may report on them
    #[arg(long, value_name = "NAMESPACE", value_parser = dns_name)]
    argocd_namespace: Option<String>,

    /// The default for a placement's maxUpdatesPerMinute
    #[arg(long, value_name = "N", default_value = "60")]
    max_updates_per_minute: NonZeroU32,

    /// The most updates a minute of all placements together, required ones aside; 0 for no cap
    #[arg(long, value_name = "N", default_value_t = 0)]
    hub_updates_per_minute: u32,

    /// The default for a placement's publishScores. Argo CD before 3.3.9 fails on scores
    #[arg(long, switch = false)]
    publish_scores: bool,

    /// Let every placement take clusters that are down, recovering or yet to join only when no other will do
    #[arg(long, switch = true)]
    healthy_first: bool,

    /// The default for a placement's stableGroups
    #[arg(long, switch = false)]
    stable_groups: bool,

    /// Keep each placement's last moves, and a copy of its clusters for backups, in annotations of its decisions
    #[arg(long, switch = true)]
    record: bool,

    /// Hold for approval what would empty a placement, move a sticky one or sweep the fleet, and keep a silent cluster
    /// until another can take over
    #[arg(long, switch = true)]
    guard: bool,

    /// Deleted or relabelled clusters are a sweep if they take more than this share of the hub's entries, and at least
    /// 10, out of decisions
    #[arg(long, value_name = "PERCENT", default_value_t = 20, value_parser = value_parser!(u8).range(0..=100))]
    sweep_threshold: u8,

    /// How long a cluster stays in its decisions after it becomes unreachable or unavailable, or its scores expire
    #[arg(long, value_name = "DURATION", default_value = "3m", value_parser = parse_duration)]
    unreachable_grace: Duration,

    /// The outage brake is on while more than this share of the clusters in decisions, and at least 5, are down or
    /// recovering; 100 turns it off
    #[arg(long, value_name = "PERCENT", default_value_t = 55, value_parser = value_parser!(u8).range(0..=100))]
    outage_threshold: u8,

    /// How long a cluster counts as recovering after it has become available
    #[arg(long, value_name = "DURATION", default_value = "3m", value_parser = parse_duration)]
    outage_recovery: Duration,

    /// How long a cluster stays in its decisions after it has fallen out of the bound sets
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_duration)]
    binding_grace: Duration,

    /// The default for moves.overlap, sticky placements aside: how long an old cluster stays after its replacement came
    #[arg(long, value_name = "DURATION", default_value = "none", value_parser = overlap)]
    overlap: Overlap,

    /// The default for moves.settleFor: how long a better cluster must stay better before a placement moves to it
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_duration)]
    settle_for: Duration,

    /// The default for moves.maxRemovals: removing more clusters than this, such as 3 or 25%, waits for approval
    #[arg(long, value_name = "LIMIT", default_value = "none")]
    max_removals: MaxRemovals,

    /// The namespaces in which nothing moves unless it must, such as shop,ml or '*,!ml'. An entry may have its own
    /// end, as in shop=2030-01-05T06:00:00Z
    #[arg(long, value_name = "NAMESPACES", default_value = "", hide_default_value = true)]
    freeze: Namespaces,

    /// When the other entries of --freeze end, if both are flags or both are keys of the ConfigMap
    #[arg(long, value_name = "TIME")]
    freeze_until: Option<Timestamp>,

    /// Whose clusters a placement of higher priority may take: no one's, those in its own namespace, or anyone's
    #[arg(long, value_name = "SCOPE", default_value = "namespace", value_parser = preemption_scope())]
    preemption: PreemptionScope,

    /// Each namespace's maxPriority and quota, as YAML such as '{"*": {maxPriority: 0}, ml: {quota: {cpu: 200}}}'
    #[arg(long, value_name = "YAML")]
    tenants: Option<Tenants>,

    /// Let placements use the annotation placewright/spec, which admission policies on spec don't see
    #[arg(long, switch = true)]
    spec_annotation: bool,

    /// Let placements have resourceRequests, replicas.requests and exclusiveKeys. Only one of a hub's schedulers may [default: true for
    /// the scheduler named placewright]
    #[arg(long, switch = false, default_value_if("scheduler_name", "placewright", "true"), hide_default_value = true)]
    grant_requests: bool,

    /// Once it has waited this long for free capacity, the first placement in the queue reserves a cluster [default: never]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    reserve_after: Option<Duration>,
}

/// To clap, an `Option` would be a flag without a default.
#[derive(Clone, Copy)]
struct Overlap(Option<Duration>);

fn overlap(text: &str) -> Result<Overlap, String> {
    let duration = (!matches!(text, "" | "none")).then(|| parse_duration(text));
    duration.transpose().map(Overlap).map_err(|error| error.to_string())
}

fn preemption_scope() -> impl TypedValueParser<Value = PreemptionScope> {
    PossibleValuesParser::new(["off", "namespace", "hub"]).map(|name| match name.as_str() {
        "off" => PreemptionScope::Off,
        "hub" => PreemptionScope::Hub,
        _ => PreemptionScope::Namespace,
    })
}

impl Decisions {
    pub fn settings(&self) -> Settings {
        Settings {
            scheduler_name: self.scheduler_name.clone(),
            claimed_only: self.claimed_only,
            lease: None,
            argocd_namespace: self.argocd_namespace.clone(),
            max_updates_per_minute: self.max_updates_per_minute,
            hub_updates_per_minute: NonZeroU32::new(self.hub_updates_per_minute),
            publish_scores: self.publish_scores,
            healthy_first: self.healthy_first,
            stable_groups: self.stable_groups,
            record: self.record,
            unreachable_grace: self.unreachable_grace,
            outage_threshold: self.outage_threshold,
            outage_recovery: self.outage_recovery,
            sweep_threshold: self.sweep_threshold,
            preemption: self.preemption,
            tenants: self.tenants.clone().unwrap_or_default(),
            spec_annotation: self.spec_annotation,
            grant_requests: self.grant_requests,
            only_replacements: false,
            reserve_after: self.reserve_after,
            binding_grace: self.binding_grace,
            moves: Moves {
                overlap: self.overlap.0,
                settle_for: self.settle_for,
                max_removals: self.max_removals,
                freeze: false,
                guard: self.guard,
                ..Moves::default()
            },
            freeze: FreezeSettings { namespaces: self.freeze.clone(), until: self.freeze_until },
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        decisions: Decisions,
    }

    fn settings(flags: &[&str]) -> Settings {
        Command::try_parse_from(["test"].iter().chain(flags)).unwrap().decisions.settings()
    }

    #[test]
    fn the_defaults_are_the_engines() {
        assert_eq!(format!("{:?}", settings(&[])), format!("{:?}", Settings::default()));
    }

    #[test]
    fn only_the_scheduler_named_placewright_grants_requests_by_default() {
        assert!(settings(&[]).grant_requests && settings(&["--scheduler-name=placewright"]).grant_requests);
        assert!(!settings(&["--scheduler-name=blue"]).grant_requests);
        assert!(settings(&["--scheduler-name=blue", "--grant-requests"]).grant_requests);
        assert!(!settings(&["--grant-requests=false"]).grant_requests);
    }

    #[test]
    fn a_switch_takes_a_value_as_in_go() {
        assert!(settings(&["--claimed-only"]).claimed_only);
        assert!(settings(&["--claimed-only=true"]).claimed_only);
        assert!(!settings(&["--publish-scores=false"]).publish_scores);
    }
}
