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
/// A lost cluster is still replaced, and a new placement still gets its first decision.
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
        let (mut frozen, named) = (Frozen::of(&settings.engine.freeze, Timestamp::now()), namespaces.named());
        let mut others = frozen.clone();
        others.set(named.as_deref(), false);
        ensure!(
            others.is_empty() || others.until == *until,
            "a hub's freeze has one end, and {others}. Give the same end, or name those namespaces too"
        );
        frozen.set(named.as_deref(), true);
        Ok(to(&Frozen { until: *until, ..frozen }))
    })
}

/// Whoever may freeze needs no right to list placements.
fn is_known_to_be_empty(session: &Session, namespace: &str) -> bool {
    let first = session.wait(session.api(Kind::Placement, namespace).list(&ListParams::default().limit(1)));
    first.is_ok_and(|placements| placements.items.is_empty())
}

pub fn unfreeze(Unfreeze { namespaces, acting }: &Unfreeze) -> Result<ExitCode> {
    update(acting, &acting.session()?, |settings| {
        let (mut frozen, named) = (Frozen::of(&settings.engine.freeze, Timestamp::now()), namespaces.named());
        let what = |name: &String| match frozen.namespaces.contains(name) {
            true => format!("{name} unfrozen. "),
            false => format!("{name} was not frozen. "),
        };
        let done: String = named.iter().flatten().map(what).collect();
        frozen.set(named.as_deref(), false);
        Ok(Update { outcome: format!("{done}{frozen}"), ..to(&frozen) })
    })
}

fn to(frozen: &Frozen) -> Update {
    let key = |name, value: Option<String>| value.map_or(Key::Off(name, ""), |value| Key::Set(name, value));
    let in_force = Some(frozen).filter(|frozen| !frozen.is_empty());
    let until = in_force.and_then(|frozen| frozen.until).map(time::format);
    Update {
        keys: vec![key("freeze", in_force.map(|it| it.namespaces.to_string())), key("freeze-until", until)],
        outcome: frozen.to_string(),
    }
}
