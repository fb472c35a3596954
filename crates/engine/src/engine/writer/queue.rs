//! The placements that have a request to send: by urgency, first tries before retries, and namespaces in turn.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

use foldhash::HashMap;

use crate::cache::{Name, PlacementId};
use crate::engine::protocol::Admit;
use crate::engine::update::Urgency;

/// A namespace whose writes hang can tie up no more requests than this.
const MOST_UNDER_WAY: usize = 16;
/// Its removals of lost clusters may go beyond that, so that they don't wait for its other writes.
const MOST_WITH_REMOVALS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    pub urgency: Urgency,
    pub is_retry: bool,
}

#[derive(Clone, Default)]
struct Lines {
    /// Within a namespace, the first to begin is the first to finish.
    by_namespace: BTreeMap<Name, BTreeSet<(u64, PlacementId)>>,
    last_served: Name,
}

#[derive(Clone, Default)]
pub struct WriteQueue {
    classes: BTreeMap<Class, Lines>,
    places: HashMap<PlacementId, (Class, Name, u64)>,
    under_way: HashMap<Name, usize>,
}

impl WriteQueue {
    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.places.is_empty() && self.under_way.is_empty()
    }

    pub fn push(&mut self, id: PlacementId, namespace: &Name, class: Class, serial: u64) {
        self.remove(id);
        self.places.insert(id, (class, namespace.clone(), serial));
        self.classes.entry(class).or_default().by_namespace.entry(namespace.clone()).or_default().insert((serial, id));
    }

    pub fn remove(&mut self, id: PlacementId) {
        let Some((class, namespace, serial)) = self.places.remove(&id) else { return };
        let lines = &mut self.classes.entry(class).or_default().by_namespace;
        if lines.get_mut(&namespace).is_some_and(|line| line.remove(&(serial, id)) && line.is_empty()) {
            lines.remove(&namespace);
        }
    }

    pub fn peek(&self, admit: Admit) -> Option<(Class, PlacementId)> {
        // So that a lost cluster's removal shares the server with one write of the record at most.
        let is_quiet = self.under_way.is_empty();
        let mut classes = self.classes.iter().filter(|(class, _)| is_quiet || class.urgency != Urgency::Journal);
        classes.find_map(|(&class, Lines { by_namespace, last_served })| {
            let most = match (admit, class.urgency) {
                (Admit::IdleNamespace, _) => 1,
                (Admit::Any, Urgency::Lost) => MOST_WITH_REMOVALS,
                (Admit::Any, _) => MOST_UNDER_WAY,
            };
            let later = by_namespace.range::<Name, _>((Excluded(last_served), Unbounded));
            let mut in_turn = later.chain(by_namespace.range::<Name, _>(..=last_served));
            let (_, line) = in_turn.find(|(namespace, _)| self.under_way.get(*namespace).is_none_or(|&n| n < most))?;
            line.first().map(|&(_, id)| (class, id))
        })
    }

    pub fn pop(&mut self, admit: Admit) -> Option<PlacementId> {
        let (class, id) = self.peek(admit)?;
        self.classes.get_mut(&class)?.last_served = self.places.get(&id)?.1.clone();
        self.remove(id);
        Some(id)
    }

    pub fn note_sent(&mut self, namespace: &Name) {
        *self.under_way.entry(namespace.clone()).or_default() += 1;
    }

    pub fn note_ended(&mut self, namespace: &Name) {
        match self.under_way.get_mut(namespace) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = self.under_way.remove(namespace),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::Id;

    fn queue_of(entries: &[(&str, Urgency, bool)]) -> WriteQueue {
        let mut queue = WriteQueue::default();
        for (index, &(namespace, urgency, is_retry)) in entries.iter().enumerate() {
            queue.push(PlacementId::new(index), &namespace.into(), Class { urgency, is_retry }, index as u64);
        }
        queue
    }

    #[test]
    fn urgency_comes_first_then_first_tries_and_namespaces_take_turns() {
        let required = |namespace| (namespace, Urgency::Required, false);
        let (paced, retry, lost) =
            (("a", Urgency::Paced, false), ("a", Urgency::Required, true), ("z", Urgency::Lost, true));
        let mut queue = queue_of(&[paced, retry, required("a"), required("a"), required("a"), required("b"), lost]);
        let order: Vec<_> = std::iter::from_fn(|| queue.pop(Admit::Any)).map(Id::index).collect();
        assert_eq!(order, [6, 2, 5, 3, 4, 1, 0]);
    }

    #[test]
    fn a_namespace_with_requests_under_way_makes_way_for_others() {
        let (mut queue, busy) = (queue_of(&[("a", Urgency::Lost, false), ("b", Urgency::Paced, false)]), "a".into());
        let next = |queue: &WriteQueue| [Admit::Any, Admit::IdleNamespace].map(|it| queue.peek(it).unwrap().1.index());
        queue.note_sent(&busy);
        assert_eq!(next(&queue), [0, 1]);
        (1..MOST_UNDER_WAY).for_each(|_| queue.note_sent(&busy));
        assert_eq!(next(&queue), [0, 1]);
        (MOST_UNDER_WAY..MOST_WITH_REMOVALS).for_each(|_| queue.note_sent(&busy));
        assert_eq!(next(&queue), [1, 1]);
        (0..MOST_WITH_REMOVALS).for_each(|_| queue.note_ended(&busy));
        assert_eq!(next(&queue), [0, 0]);
    }

    #[test]
    fn the_record_is_written_beside_no_other_write() {
        let (mut queue, other) = (queue_of(&[("a", Urgency::Journal, false)]), "b".into());
        queue.note_sent(&other);
        assert_eq!(queue.peek(Admit::Any), None);
        queue.note_ended(&other);
        assert!(queue.peek(Admit::Any).is_some());
    }
}
