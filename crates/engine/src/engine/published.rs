//! The published decision and its state.

use std::sync::Arc;

use crate::layout::Layout;
use crate::moves::{State, StoredState};

#[derive(Clone, Default)]
pub struct Published {
    layout: Arc<Layout>,
    state: Arc<State>,
    stored: StoredState,
}

impl Published {
    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// The state as the first object is to have it.
    pub fn stored(&self) -> &StoredState {
        &self.stored
    }

    /// Only `commit.rs` calls this, as the cache and the ledger must follow.
    pub(super) fn set(&mut self, layout: Arc<Layout>, state: &State) {
        self.layout = layout;
        if *self.state != *state || self.stored == StoredState::default() {
            (self.state, self.stored) = (Arc::new(state.clone()), StoredState::encode(state));
        }
    }
}
