//! Gives objects their group names and indexes, so that the indexes never have a gap or two names.
//!
//! An object that has reached its final index never leaves it, which is why planning anew loses no progress.

use super::draft::Draft;

/// Gives its final name to an object that holds no cluster which that is wrong for. It gets its final index too if it
/// can, or else one of its own.
pub fn rename(draft: &mut Draft, position: usize) {
    let (slice, from) = (draft.slice(position), draft.index(position));
    let last = Some(slice.group_index).filter(|&index| !is_blocked(draft, index, position));
    let mut choices = last.into_iter().chain(from.filter(|&from| draft.indexes.at(from).nth(1).is_none()));
    let index = choices.find(|&index| draft.indexes.allow(from, index, &slice.group_name));
    draft.label(position, index.unwrap_or(draft.indexes.end()), slice.group_name.clone());
}

/// Makes each move to a final index that takes just one write.
pub fn move_directly(draft: &mut Draft) {
    while sweep(draft, false) {}
}

/// Every needed object has its final name and clusters. This gives it its final index, and deletes the others.
pub fn finish(draft: &mut Draft) {
    loop {
        delete_surplus_at_the_end(draft);
        // Moves that need no filler go first, as they can spare others one.
        if !(sweep(draft, false) || sweep(draft, true) || step_aside(draft)) {
            break;
        }
    }
    (draft.needed()..draft.objects.len()).rev().for_each(|position| draft.delete(position));
}

/// Going both ways frees a whole chain of indexes at once. Returns whether anything was written.
fn sweep(draft: &mut Draft, with_fillers: bool) -> bool {
    let (before, mut misplaced) = (draft.steps.len(), Vec::new());
    for position in 0..draft.needed() {
        let slice = draft.slice(position);
        match draft.has_final_name(position) {
            // It may lack only its owner.
            true if is_placed(draft, position) => draft.label(position, slice.group_index, slice.group_name.clone()),
            true => misplaced.push(position),
            false => {}
        }
    }
    misplaced.sort_by_key(|&position| draft.slice(position).group_index);
    for &position in misplaced.iter().chain(misplaced.iter().rev()) {
        let (index, name) = (draft.slice(position).group_index, &draft.slice(position).group_name);
        if is_placed(draft, position) || is_blocked(draft, index, position) {
            continue;
        }
        if draft.indexes.allow(draft.index(position), index, name) {
            draft.label(position, index, name.clone());
        } else if with_fillers && index <= draft.indexes.end() {
            force(draft, position, index);
        }
    }
    draft.steps.len() > before
}

fn is_placed(draft: &Draft, position: usize) -> bool {
    position < draft.needed() && draft.index(position) == Some(draft.slice(position).group_index)
}

/// Whether another needed object must leave the index before this one comes.
fn is_blocked(draft: &Draft, index: usize, position: usize) -> bool {
    let mut others = draft.indexes.at(index).filter(|&other| other != position && other < draft.needed());
    let is_misnamed = draft.indexes.name_at(index) != Some(&draft.slice(position).group_name);
    draft.indexes.are_sound()
        && others.any(|other| is_misnamed || (draft.target.stable_groups && !is_placed(draft, other)))
}

/// Objects block each other in a circle, so one goes behind all the groups. Returns whether there was one.
fn step_aside(draft: &mut Draft) -> bool {
    let misplaced = || (0..draft.needed()).filter(|&position| !is_placed(draft, position));
    let wanted = misplaced().map(|position| (draft.slice(position).group_index, position));
    let blocked = wanted.filter(|&(index, position)| is_blocked(draft, index, position)).max();
    let blocker = blocked.and_then(|(index, _)| misplaced().rfind(|&position| draft.index(position) == Some(index)));
    blocker.inspect(|&position| force(draft, position, draft.indexes.end())).is_some()
}

/// Moves an object to an index where only surplus ones are in its way, and leaves an empty filler if it must.
fn force(draft: &mut Draft, position: usize, index: usize) {
    let name = &draft.slice(position).group_name;
    let surplus: Vec<usize> = draft.indexes.at(index).filter(|_| draft.indexes.name_at(index) != Some(name)).collect();
    if let Some((&last, others)) = surplus.split_last() {
        others.iter().for_each(|&other| draft.delete(other));
        draft.empty(last);
        draft.label(last, index, name.clone());
    }
    if let Some(from) = draft.index(position).filter(|&from| !draft.indexes.allow(Some(from), index, name)) {
        let is_idle = |&other: &usize| {
            let is_shared = |index| draft.indexes.at(index).any(|beside| is_placed(draft, beside));
            draft.entries(other).is_empty() && draft.index(other).is_some_and(is_shared)
        };
        let filler = (draft.needed()..draft.objects.len()).find(is_idle).unwrap_or_else(|| draft.spare());
        draft.label(filler, from, name.clone());
    }
    draft.label(position, index, name.clone());
}

fn delete_surplus_at_the_end(draft: &mut Draft) {
    while let Some(last) = draft.indexes.end().checked_sub(1) {
        let positions: Vec<usize> = draft.indexes.at(last).collect();
        if positions.iter().any(|&position| position < draft.needed()) {
            return;
        }
        positions.into_iter().for_each(|position| draft.delete(position));
    }
}
