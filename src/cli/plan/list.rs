//! The decisions as a `List`, for programs.

use api::{Kind, Metadata, PlacementDecision};
use engine::Key;
use plan::World;
use serde::{Serialize, Serializer};

use super::Forecast;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct List<'a> {
    api_version: &'static str,
    kind: &'static str,
    items: Items<'a>,
}

/// Made one at a time, as they are written.
struct Items<'a>(&'a World, &'a Forecast);

pub fn of<'a>(world: &'a World, forecast: &'a Forecast) -> List<'a> {
    List { api_version: "v1", kind: "List", items: Items(world, forecast) }
}

impl Serialize for Items<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let objects = self.1.after.iter().flat_map(|(key, after)| after.objects.iter().map(move |name| (key, name)));
        let items = objects.map(|(placement, name)| Item(self, placement, placement.sibling(name)));
        // With a known length, an empty list is written as `[]`.
        serializer.collect_seq(items.collect::<Vec<_>>())
    }
}

struct Item<'a>(&'a Items<'a>, &'a Key, Key);

impl Serialize for Item<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(Items(world, forecast), placement, key) = self;
        let stored = forecast.dry_run.store.get(Kind::PlacementDecision, key).unwrap_or_default();
        let mut decision: PlacementDecision = serde_json::from_value(stored).map_err(serde::ser::Error::custom)?;
        // What only a server can assign is left out, and that includes the UID of a placement that no server has seen.
        let Metadata { name, namespace, labels, annotations, mut owner_references, .. } = decision.metadata;
        if world.get(Kind::Placement, placement).is_none_or(|placement| placement.metadata().uid.is_empty()) {
            owner_references.retain(|owner| !owner.controller);
        }
        decision.metadata = Metadata { name, namespace, labels, annotations, owner_references, ..Metadata::default() };
        decision.serialize(serializer)
    }
}
