//! `placewright leave`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use api::Kind;
use api::text::some_of;
use engine::{Key, Object};
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::DynamicObject;
use plan::World;

use super::agent::{self, Installed};
use super::{Managed, check_is_ours, credentials, find_cluster, objects, token};
use crate::agent::SCORE_NAME;
use crate::cli::agent::cluster_name;
use crate::cli::options::Connection;
use crate::cli::output::say;
use crate::cli::session::Session;
use crate::hub::resource_of;

const MOST_NAMED: usize = 10;

/// Remove a cluster from the hub, and revoke its agent's credentials
///
/// It refuses while placements that could move to another cluster still have this one. With --cluster-context it
/// uninstalls the agent too.
#[derive(clap::Args)]
pub struct Args {
    /// The cluster's name on the hub
    #[arg(value_parser = cluster_name)]
    name: String,

    #[command(flatten)]
    managed: Managed,

    /// Go on although such placements have the cluster. They lose it within 30 seconds
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    hub: Connection,
}

pub fn run(Args { name, managed, force, hub }: Args) -> Result<ExitCode> {
    let (managed, hub) = (managed.open(&hub)?, Session::open(&hub)?);
    find_cluster(&hub, &name)?.iter().try_for_each(check_is_ours)?;
    managed.as_ref().map(|managed| Installed::find(managed, &name)).transpose()?;

    let world = hub.world(&[Kind::Placement, Kind::PlacementDecision])?;
    let (movable, others): (Vec<_>, Vec<_>) = holders(&world, &name).partition(|(_, placement)| could_move(placement));
    ensure!(
        force || movable.is_empty(),
        "placements that could move still have {name}: {}\nMove them first with `placewright drain {name}`, or pass --force",
        list(&movable)
    );

    let was_registered = objects::delete(&hub, &[credentials::rights(&name, true)?, records(&name).into()].concat())?;
    if was_registered {
        say(format_args!("{name} has left the hub, and its credentials are revoked"))?;
        let losers = [movable, others].concat();
        if !losers.is_empty() {
            say(format_args!("it leaves the decisions of {}", list(&losers)))?;
        }
    }
    let had_agent = managed.as_ref().map(agent::uninstall).transpose()?.unwrap_or(false);
    ensure!(was_registered || had_agent, "the hub has no cluster {name}");
    if had_agent {
        say("its agent is uninstalled")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// What stands for the cluster on the hub. Its namespace stays, since it may hold others' objects.
fn records(cluster: &str) -> [DynamicObject; 4] {
    [
        DynamicObject::new(cluster, &resource_of(Kind::ManagedCluster)),
        DynamicObject::new(SCORE_NAME, &resource_of(Kind::AddOnPlacementScore)).within(cluster),
        objects::named::<Lease>(api::CLUSTER_LEASE).within(cluster),
        token::permanent_secret(cluster),
    ]
}

fn holders<'a>(world: &'a World, cluster: &str) -> impl Iterator<Item = (Key, &'a api::Placement)> {
    let holder = |object: &Object| {
        let Object::Decision(decision) = object else { return None };
        decision.status.as_ref()?.decisions.iter().find(|entry| entry.cluster_name == cluster)?;
        Some(Key::new(&decision.metadata.namespace, decision.metadata.labels.get(api::PLACEMENT_LABEL)?))
    };
    let keys: BTreeSet<_> = world.list(Kind::PlacementDecision).filter_map(holder).collect();
    keys.into_iter().filter_map(|key| match world.get(Kind::Placement, &key)? {
        Object::Placement(placement) => Some((key, &**placement)),
        _ => None,
    })
}

/// One that takes every cluster has nowhere to go, unless it divides replicas among them.
fn could_move(placement: &api::Placement) -> bool {
    api::effective_spec(placement).map_or(true, |spec| spec.number_of_clusters.is_some() || spec.replicas.is_some())
}

fn list(placements: &[(Key, &api::Placement)]) -> String {
    some_of(placements.iter().map(|(key, _)| key), MOST_NAMED)
}
