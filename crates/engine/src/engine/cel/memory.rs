//! Bounds what one namespace's compiled expressions keep in memory.
//!
//! Specs get their part from the oldest on, and edits that wait come last. Only compiling tells a size, so a spec is
//! found out as its expressions are compiled. Their programs are then dropped, and their sizes kept.

use std::collections::BTreeSet;

use api::FieldError;
use foldhash::{HashMap, HashSet};

use crate::cache::{Name, PlacementId};
use crate::engine::model::Model;
use crate::engine::queue::SchedulingQueue;
use crate::engine::specs::Compiled;

const MOST_MIB: usize = 32;
const MOST_BYTES: usize = MOST_MIB << 20;

pub fn over_memory() -> FieldError {
    let problem = format!(
        "its CEL expressions take those of the namespace over {MOST_MIB} MiB of memory. Regular expressions with long \
         repetitions take the most"
    );
    FieldError::new("spec", problem)
}

#[derive(Clone, Default)]
struct Tenant {
    /// Those that have expressions.
    placements: BTreeSet<PlacementId>,
    /// What they took at the last count, and all that was noted since.
    bytes_at_most: usize,
    has_refused: bool,
}

#[derive(Clone, Default)]
pub struct Memory {
    tenants: HashMap<Name, Tenant>,
    stale: BTreeSet<Name>,
}

impl Memory {
    /// The placement has other specs, or more is known of their sizes.
    pub fn note(&mut self, model: &Model, id: PlacementId) {
        let (specs, namespace) = (&model.placements[id].specs, &model.placements[id].key.namespace);
        let has_any =
            specs.iter().any(|it| !it.policy.expressions.is_empty() || !it.policy.outputs.expressions.is_empty());
        if !has_any && !self.tenants.contains_key(namespace) {
            return;
        }
        let tenant = self.tenants.entry(namespace.clone()).or_default();
        _ = if has_any { tenant.placements.insert(id) } else { tenant.placements.remove(&id) };
        for Compiled { policy, .. } in specs.iter() {
            let shared: usize = policy.expressions.iter().map(|used| model.cache.expressions[used.id].bytes).sum();
            tenant.bytes_at_most += shared + model.outputs.sheet(id, &policy.outputs).bytes;
        }
        if tenant.placements.is_empty() {
            self.tenants.remove(namespace);
        } else if tenant.has_refused || tenant.bytes_at_most > MOST_BYTES {
            self.stale.insert(namespace.clone());
        }
    }

    pub fn settle(&mut self, model: &mut Model, queue: &mut SchedulingQueue) {
        while let Some(namespace) = self.stale.pop_first() {
            if let Some(tenant) = self.tenants.get_mut(&namespace) {
                tenant.count(model, queue);
                tenant.placements.iter().for_each(|&id| shelve(model, id));
            }
        }
    }
}

impl Tenant {
    fn count(&mut self, model: &mut Model, queue: &mut SchedulingQueue) {
        let mut by_age = Vec::from_iter(self.placements.iter().copied());
        by_age.sort_by_key(|&id| (model.cache.placements[id].created, &model.cache.placements[id].name));
        let mut counted = HashSet::default();
        (self.bytes_at_most, self.has_refused) = (0, false);
        for (id, which) in [0, 1].into_iter().flat_map(|which| by_age.iter().map(move |&id| (id, which))) {
            let specs = &model.placements[id].specs;
            let Some(Compiled { policy, .. }) = specs.iter().nth(which) else { continue };
            let new: HashSet<_> =
                policy.expressions.iter().map(|used| used.id).filter(|it| !counted.contains(it)).collect();
            let has_counted_sheet =
                which == 1 && policy.outputs.expressions == specs.applied.policy.outputs.expressions;
            let has_counted_sheet = has_counted_sheet && !specs.applied.is_over_memory;
            let own = if has_counted_sheet { 0 } else { model.outputs.sheet(id, &policy.outputs).bytes };
            let bytes = own + new.iter().map(|&it| model.cache.expressions[it].bytes).sum::<usize>();
            let is_over = self.bytes_at_most + bytes > MOST_BYTES;
            self.has_refused |= is_over;
            if !is_over {
                self.bytes_at_most += bytes;
                counted.extend(new);
            }
            let Some(compiled) = model.placements[id].specs.iter_mut().nth(which) else { continue };
            if std::mem::replace(&mut compiled.is_over_memory, is_over) != is_over {
                queue.mark(model, id);
            }
        }
    }
}

/// Drops the placement's programs that no spec within its memory uses, and has the others compiled.
fn shelve(Model { placements, cache, outputs, .. }: &mut Model, id: PlacementId) {
    let within = |id: PlacementId| placements[id].specs.iter().filter(|it| !it.is_over_memory);
    let own: HashSet<_> = within(id).flat_map(|it| &it.policy.expressions).map(|used| used.id).collect();
    for Compiled { policy, .. } in placements[id].specs.iter() {
        for used in &policy.expressions {
            let is_needed_by = |&user: &PlacementId| {
                user != id && within(user).flat_map(|it| &it.policy.expressions).any(|it| it.id == used.id)
            };
            let is_needed = own.contains(&used.id) || cache.expressions.users(used.id).iter().any(is_needed_by);
            cache.set_shelved(used.id, !is_needed);
        }
        let is_needed = within(id).any(|it| it.policy.outputs.expressions == policy.outputs.expressions);
        outputs.set_shelved(id, &policy.outputs, !is_needed);
    }
}
