//! Puts the writes that drop a lost cluster ahead of all others.

use std::collections::BTreeSet;

use super::draft::{Change, Step};
use super::object::{Content, Observed};
use crate::cache::Name;

/// The plan, if it begins with those writes, as it does for a single object. Otherwise as many as it does begin with,
/// and bare removals from the other objects: plan again after.
pub fn removals_first(mut plan: Vec<Step>, objects: &[&Observed], lost: &BTreeSet<Name>) -> Vec<Step> {
    let has_lost = |content: &Content| content.entries().iter().any(|entry| lost.contains(&entry.cluster));
    let affected: Vec<_> = objects.iter().filter(|object| has_lost(&object.content)).collect();
    let mut left: BTreeSet<&Name> = affected.iter().map(|object| &object.name).collect();
    let clears = |step: &&Step| step.change == Change::Status && !has_lost(&step.after) && left.remove(&step.name);
    let cleared = plan.iter().take_while(clears).count();
    if left.is_empty() {
        return plan;
    }
    plan.truncate(cleared);
    let without_lost = |object: &&Observed| {
        let staying = object.content.entries().iter().filter(|entry| !lost.contains(&entry.cluster));
        let after = object.content.with_status(staying.cloned().collect());
        Step { name: object.name.clone(), change: Change::Status, after }
    };
    plan.extend(affected.into_iter().filter(|object| left.contains(&object.name)).map(without_lost));
    plan
}
