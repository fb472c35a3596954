//! The decisions as a `List`, for programs.

use api::{Kind, Metadata, PlacementDecision};
use engine::Key;
use serde::{Serialize, Serializer};

use crate::forecast::Forecast;
use crate::world::World;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct List<'a> {
    api_version: &'static str,
    kind: &'static str,
    items: Vec<Item<'a>>,
}

/// A decision object, which is read from the forecast only as it is written.
struct Item<'a> {
    world: &'a World,
    forecast: &'a Forecast,
    placement: &'a Key,
    key: Key,
}

pub fn list<'a>(world: &'a World, forecast: &'a Forecast) -> List<'a> {
    let items = forecast.after.iter().flat_map(|(placement, after)| {
        after.objects.iter().map(move |name| Item { world, forecast, placement, key: placement.sibling(name) })
    });
    List { api_version: "v1", kind: "List", items: items.collect() }
}

impl Serialize for Item<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { world, forecast, placement, key } = self;
        let stored = forecast.dry_run.store.get(Kind::PlacementDecision, key).unwrap_or_default();
        let mut decision: PlacementDecision = serde_json::from_value(stored).map_err(serde::ser::Error::custom)?;
        // What only a server can assign is left out, and that includes the UID of a placement that no server has seen.
        let Metadata { name, namespace, labels, mut annotations, mut owner_references, .. } = decision.metadata;
        world.drop_made_up_record(key, &mut annotations);
        if world.get(Kind::Placement, placement).is_none_or(|placement| placement.metadata().uid.is_empty()) {
            owner_references.retain(|owner| !owner.controller);
        }
        decision.metadata = Metadata { name, namespace, labels, annotations, owner_references, ..Metadata::default() };
        decision.serialize(serializer)
    }
}
