//! The placements that have a request to send, most urgent first.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::cache::PlacementId;
use crate::engine::update::Urgency;

#[derive(Clone, Default)]
pub struct WriteQueue {
    /// Of equally urgent placements, the first to begin is the first to finish.
    line: BTreeSet<(Urgency, u64, PlacementId)>,
    places: HashMap<PlacementId, (Urgency, u64)>,
}

impl WriteQueue {
    pub fn push(&mut self, id: PlacementId, urgency: Urgency, serial: u64) {
        self.places.insert(id, (urgency, serial));
        self.line.insert((urgency, serial, id));
    }

    pub fn remove(&mut self, id: PlacementId) {
        if let Some((urgency, serial)) = self.places.remove(&id) {
            self.line.remove(&(urgency, serial, id));
        }
    }

    pub fn pop(&mut self) -> Option<PlacementId> {
        self.line.pop_first().map(|(.., id)| id).inspect(|id| _ = self.places.remove(id))
    }

    pub fn most_urgent(&self) -> Option<Urgency> {
        self.line.first().map(|&(urgency, ..)| urgency)
    }
}
