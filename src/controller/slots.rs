//! How many requests may be under way.

use std::time::Duration;

use engine::Admit;
use tokio::time::Instant;

const SLOTS: usize = 24;
/// A request that takes longer gives up its slot.
const SLOW: Duration = Duration::from_millis(500);
/// Only for a namespace that has no request under way, so that others whose requests hang don't hold it up.
const SPARE_SLOTS: usize = 8;
const SPARE_REQUESTS: usize = 64;
/// Slow requests included. Each has a connection of its own.
const MOST_REQUESTS: usize = 256;
const LONGEST_REST: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(u64);

#[derive(Default)]
pub struct Slots {
    /// Each occupied slot, and when it is free at the latest. One without a ticket rests after a 429.
    occupied: Vec<(Option<Ticket>, Instant)>,
    under_way: usize,
    issued: u64,
}

impl Slots {
    /// Whose request may start, if anyone's.
    pub fn vacancy(&mut self) -> Option<Admit> {
        let now = Instant::now();
        self.occupied.retain(|(_, until)| *until > now);
        if self.occupied.len() < SLOTS && self.under_way < MOST_REQUESTS - SPARE_REQUESTS {
            return Some(Admit::Any);
        }
        (self.occupied.len() < SLOTS + SPARE_SLOTS && self.under_way < MOST_REQUESTS).then_some(Admit::IdleNamespace)
    }

    /// When another slot is free, unless a request ends sooner.
    pub fn next_free(&self) -> Option<Instant> {
        self.occupied.iter().map(|(_, until)| *until).min()
    }

    pub fn occupy(&mut self) -> Ticket {
        let now = Instant::now();
        (self.issued, self.under_way) = (self.issued + 1, self.under_way + 1);
        self.occupied.push((Some(Ticket(self.issued)), now + SLOW));
        Ticket(self.issued)
    }

    /// After a 429 the slot rests: one refusal delays no other placement, but a server that refuses all gets a break.
    pub fn vacate(&mut self, ticket: Ticket, rest: Option<Duration>) {
        self.under_way = self.under_way.saturating_sub(1);
        self.occupied.retain(|(occupant, _)| *occupant != Some(ticket));
        self.occupied.extend(rest.map(|rest| (None, Instant::now() + rest.min(LONGEST_REST))));
    }

    /// When all slots are free at the latest, if any is occupied.
    pub fn busy_until(&self) -> Option<Instant> {
        self.occupied.iter().map(|(_, until)| *until).max().filter(|until| *until > Instant::now())
    }

    pub fn under_way(&self) -> usize {
        self.under_way
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    fn fill(slots: &mut Slots, admit: Admit) -> Vec<Ticket> {
        std::iter::from_fn(|| (slots.vacancy() == Some(admit)).then(|| slots.occupy())).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn requests_that_hang_leave_spare_slots_for_other_namespaces() {
        let mut slots = Slots::default();
        assert_eq!(fill(&mut slots, Admit::Any).len(), SLOTS);
        assert_eq!(fill(&mut slots, Admit::IdleNamespace).len(), SPARE_SLOTS);
        assert_eq!((slots.vacancy(), slots.next_free()), (None, Some(Instant::now() + SLOW)));
    }

    #[tokio::test(start_paused = true)]
    async fn slow_requests_make_room_up_to_a_bound() {
        let mut slots = Slots::default();
        for (admit, most) in [(Admit::Any, MOST_REQUESTS - SPARE_REQUESTS), (Admit::IdleNamespace, MOST_REQUESTS)] {
            for _ in 0..100 {
                fill(&mut slots, admit);
                advance(SLOW).await;
            }
            assert_eq!(slots.under_way(), most);
        }
        assert_eq!(slots.vacancy(), None);
    }

    #[tokio::test(start_paused = true)]
    async fn a_server_that_refuses_everything_is_left_alone() {
        let (mut slots, rest) = (Slots::default(), Duration::from_secs(2));
        for ticket in [Admit::Any, Admit::IdleNamespace].map(|admit| fill(&mut slots, admit)).concat() {
            slots.vacate(ticket, Some(rest));
        }
        assert_eq!((slots.vacancy(), slots.next_free()), (None, Some(Instant::now() + rest)));
        advance(rest).await;
        assert_eq!(fill(&mut slots, Admit::Any).len(), SLOTS);
    }
}
