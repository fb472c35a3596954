//! The programs that sheets have, by their text. Many placements have the same `weight` or value.

use std::sync::{Arc, Weak};

use foldhash::HashMap;

use crate::engine::worker::Source;
use crate::policy::{OutputExpression, Role};
use crate::select::cel::Program;

#[derive(Clone, Default)]
pub struct Programs {
    by_source: HashMap<(String, bool), Weak<Program>>,
    /// At this size, the entries of programs that have gone are removed.
    tidies_at: usize,
}

impl Programs {
    pub fn source(&self, expression: &OutputExpression) -> Source {
        let key = key(expression);
        let known = self.by_source.get(&key).and_then(Weak::upgrade);
        Source { text: key.0, may_read_group: key.1, known }
    }

    pub fn note(&mut self, expression: &OutputExpression, program: &Arc<Program>) {
        self.by_source.insert(key(expression), Arc::downgrade(program));
        if self.by_source.len() > self.tidies_at {
            self.by_source.retain(|_, program| program.strong_count() > 0);
            self.tidies_at = 2 * self.by_source.len();
        }
    }
}

fn key(expression: &OutputExpression) -> (String, bool) {
    (expression.text.clone(), matches!(expression.role, Role::Value(_)))
}
