//! Puts the writes that drop a lost cluster ahead of all others.

use std::collections::BTreeSet;

use super::draft::{Change, Step};
use super::object::{Content, Observed};
use crate::cache::Name;

/// The plan, if it begins with those writes, as it does for a single object. Otherwise only those: plan again after.
pub fn removals_first(plan: Vec<Step>, objects: &[&Observed], lost: &BTreeSet<Name>) -> Vec<Step> {
    let has_lost = |content: &Content| content.entries().iter().any(|entry| lost.contains(&entry.cluster));
    let affected: Vec<_> = objects.iter().filter(|object| has_lost(&object.content)).collect();
    let first = plan.iter().take(affected.len()).filter(|step| step.change == Change::Status && !has_lost(&step.after));
    let cleared: BTreeSet<_> = first.map(|step| &step.name).collect();
    if affected.iter().all(|object| cleared.contains(&object.name)) {
        return plan;
    }
    let without_lost = |object: &&Observed| {
        let staying = object.content.entries().iter().filter(|entry| !lost.contains(&entry.cluster));
        let after = object.content.with_status(staying.cloned().collect());
        Step { name: object.name.clone(), change: Change::Status, after }
    };
    affected.into_iter().map(without_lost).collect()
}
