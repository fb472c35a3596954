//! `placewright freeze` and `placewright unfreeze`

use std::process::ExitCode;

use anyhow::{Result, ensure};
use api::{Kind, parse_duration, time};
use engine::clock::later;
use engine::moves;
use jiff::Timestamp;
use kube::api::ListParams;
use plan::status::Frozen;

use super::Acting;
use super::settings::{Key, Update, update};
use crate::cli::options::dns_name;
use crate::cli::output::warn;
use crate::cli::session::Session;
use crate::settings::{CONFIG_MAP, Effective};

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
struct Namespaces {
    /// The namespaces' names
    #[arg(value_name = "NAMESPACE", value_parser = namespace)]
    names: Vec<String>,

    /// Another way to name one
    #[arg(short = 'n', long, value_name = "NAMESPACE", value_parser = namespace)]
    namespace: Vec<String>,

    /// Every namespace, those that are created later too
    #[arg(short = 'A', long, conflicts_with_all = ["names", "namespace"])]
    all_namespaces: bool,
}

impl Namespaces {
    /// None for all.
    fn named(&self) -> Option<Vec<String>> {
        (!self.all_namespaces).then(|| [&self.names[..], &self.namespace].concat())
    }
}

/// Hold every move that isn't forced, as during a sale
///
/// A lost cluster is still replaced, a placement still gains clusters, and a new one gets its first decision.
#[derive(clap::Args)]
pub struct Freeze {
    #[command(flatten)]
    namespaces: Namespaces,

    /// When the freeze ends, as in 2030-11-30T08:00:00Z, or after how long, as in 48h [default: never]
    #[arg(long, value_name = "TIME", value_parser = future_time)]
    until: Option<Timestamp>,

    #[command(flatten)]
    acting: Acting,
}

/// End a freeze
///
/// To see what would move first, run `placewright plan --live --freeze=`.
#[derive(clap::Args)]
pub struct Unfreeze {
    #[command(flatten)]
    namespaces: Namespaces,

    #[command(flatten)]
    acting: Acting,
}

/// The controller takes a list that it can't read for a freeze of all.
fn namespace(text: &str) -> Result<String, String> {
    text.parse::<moves::Namespaces>()?;
    Ok(dns_name(text)?)
}

fn future_time(text: &str) -> Result<Timestamp, &'static str> {
    let now = Timestamp::now();
    let time = time::parse(text).or_else(|| parse_duration(text).ok().map(|wait| later(now, wait)));
    let time = time.ok_or("write a time such as 2030-11-30T08:00:00Z, or a duration such as 48h")?;
    // It is written in whole seconds.
    Timestamp::from_second(time.as_second()).ok().filter(|time| *time > now).ok_or("that time has passed")
}

pub fn freeze(Freeze { namespaces, until, acting }: &Freeze) -> Result<ExitCode> {
    let session = acting.session()?;
    for name in namespaces.named().iter().flatten().filter(|name| is_known_to_be_empty(&session, name)) {
        warn(format_args!("the namespace {name} has no placement; check its name"));
    }
    update(acting, &session, |settings| {
        let mut frozen = in_force(settings)?;
        frozen.freeze(namespaces.named().as_deref(), (*until).into());
        Ok(to(&frozen))
    })
}

/// Whoever may freeze needs no right to list placements.
fn is_known_to_be_empty(session: &Session, namespace: &str) -> bool {
    let first = session.wait(session.api(Kind::Placement, namespace).list(&ListParams::default().limit(1)));
    first.is_ok_and(|placements| placements.items.is_empty())
}

pub fn unfreeze(Unfreeze { namespaces, acting }: &Unfreeze) -> Result<ExitCode> {
    update(acting, &acting.session()?, |settings| {
        let (mut frozen, named) = (in_force(settings)?, namespaces.named());
        let what = |name: &String| match frozen.contains(name) {
            true => format!("{name} unfrozen. "),
            false => format!("{name} was not frozen. "),
        };
        let done: String = named.iter().flatten().map(what).collect();
        frozen.thaw(named.as_deref());
        Ok(Update { outcome: format!("{done}{frozen}"), ..to(&frozen) })
    })
}

/// The freeze that a bad setting brings must not be written down, or it would outlast the mistake.
fn in_force(settings: &Effective) -> Result<Frozen> {
    let problems = Vec::from_iter(settings.problems.values().map(String::as_str)).join("; ");
    ensure!(!settings.fails_closed, "mend the ConfigMap {CONFIG_MAP} first: {problems}");
    Ok(Frozen::of(&settings.engine.freeze, Timestamp::now()))
}

/// Each entry has its own end. `freeze-until` goes, as it would also end the entries that are added later.
fn to(frozen: &Frozen) -> Update {
    let list =
        if frozen.is_empty() { Key::Off("freeze", "") } else { Key::Set("freeze", frozen.namespaces.to_string()) };
    Update { keys: vec![list, Key::Remove("freeze-until")], outcome: frozen.to_string() }
}
