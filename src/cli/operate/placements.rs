//! Chooses placements, and sets an annotation of theirs, for real or in a forecast.

use anyhow::{Context, Result};
use api::{Kind, Placement};
use engine::{Key, Object};
use plan::World;
use plan::lookup::find_placement;
use serde_json::json;

use crate::cli::options::{Connection, dns_name};
use crate::cli::session::Session;

#[derive(Clone, Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true).multiple(true))]
pub struct Placements {
    /// The placement, as NAME or NAMESPACE/NAME
    #[arg(value_name = "PLACEMENT", group = "which", conflicts_with_all = ["all", "all_namespaces"])]
    name: Option<String>,

    /// Every placement of the namespace
    #[arg(long, group = "which")]
    all: bool,

    /// Every placement of every namespace
    #[arg(short = 'A', long, group = "which", conflicts_with = "namespace")]
    all_namespaces: bool,

    /// The namespace [default: the context's]
    #[arg(short = 'n', long, value_name = "NAMESPACE", value_parser = dns_name)]
    namespace: Option<String>,
}

impl Placements {
    pub fn is_bulk(&self) -> bool {
        self.name.is_none()
    }

    pub fn among<'a>(&self, world: &'a World, connection: &Connection) -> Result<Vec<&'a Placement>> {
        let namespace =
            self.namespace.clone().map_or_else(|| connection.config().map(|it| it.default_namespace), Ok)?;
        let named = self.name.as_ref().map(|name| find_placement(world, name, &namespace, false)).transpose()?;
        let is_chosen = |placement: &&Placement| match &named {
            Some(key) => Key::of(&placement.metadata) == *key,
            None => self.all_namespaces || placement.metadata.namespace == namespace,
        };
        Ok(world.placements().filter(is_chosen).collect())
    }
}

pub fn annotate(session: &Session, placement: &Key, name: &str, value: &str) -> Result<()> {
    let patch = json!({"metadata": {"annotations": {name: value}}});
    let written = session.patch(&session.api(Kind::Placement, &placement.namespace), &placement.name, patch);
    written.map(drop).with_context(|| format!("can't annotate the placement {placement}"))
}

pub fn suppose(world: &mut World, key: &Key, name: &str, value: &str) {
    if let Some(Object::Placement(mut placement)) = world.get(Kind::Placement, key).cloned() {
        placement.metadata.annotations.insert(name.into(), value.into());
        world.edit(Kind::Placement, key.clone(), Some(Object::Placement(placement)));
    }
}
