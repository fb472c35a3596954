//! A dry run in which things happen in another order, as they may on a hub.

use api::Kind;
use engine::Event;
use engine::offline::DryRun;
use rand::Rng;
use rand::seq::SliceRandom;

use crate::World;
use crate::rehearsal::edit;

/// The engine catches up this often at most while edits come in, which bounds the work.
const MOST_BATCHES: usize = 8;

/// A copy that has settled, with many requests under way at once.
pub fn after_replies_in_any_order(dry_run: &DryRun, rng: &mut impl Rng) -> DryRun {
    let mut copy = dry_run.clone();
    settle_in_any_order(&mut copy, rng);
    copy
}

/// A copy that has seen the world's edits one after the other, and acted on each.
pub fn after_edits_in_any_order(dry_run: &DryRun, world: &World, rng: &mut impl Rng) -> serde_json::Result<DryRun> {
    let mut edits: Vec<_> = world.edits().collect();
    edits.shuffle(rng);
    // The garbage collector deletes these, after their placements.
    edits.sort_by_key(|(kind, ..)| *kind == Kind::PlacementDecision);
    let mut copy = dry_run.clone();
    for batch in edits.chunks(edits.len().div_ceil(MOST_BATCHES).max(1)) {
        batch.iter().try_for_each(|&(kind, key, object)| edit(&mut copy, kind, key, object))?;
        settle_in_any_order(&mut copy, rng);
    }
    Ok(copy)
}

fn settle_in_any_order(dry_run: &mut DryRun, rng: &mut impl Rng) {
    // A busy controller takes in several replies before it evaluates again.
    let chance_of_another = if rng.random() { 0.0 } else { 0.75 };
    let mut under_way = Vec::new();
    loop {
        dry_run.think();
        under_way.extend(std::iter::from_fn(|| dry_run.engine.next_request()));
        if under_way.is_empty() {
            return;
        }
        while !under_way.is_empty() {
            let request = under_way.swap_remove(rng.random_range(0..under_way.len()));
            let reply = dry_run.store.serve(&request);
            dry_run.send(Event::Replied(request.id, reply));
            if !rng.random_bool(chance_of_another) {
                break;
            }
        }
    }
}
