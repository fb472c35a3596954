//! How many requests may be under way.

use std::time::Duration;

use tokio::time::Instant;

const SLOTS: usize = 24;
/// A request that takes longer gives up its slot.
const SLOW: Duration = Duration::from_millis(500);
/// Even with every slot taken, a request may start this long after the last. Namespaces take turns, so one whose
/// requests hang holds up another's for only this long, and not until its own prove slow.
const LONGEST_TURN: Duration = Duration::from_millis(25);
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
    next_turn: Option<Instant>,
}

impl Slots {
    /// Whether a request may start. If not, gives the time at which to ask again unless one ends sooner.
    pub fn vacancy(&mut self) -> Result<(), Option<Instant>> {
        if self.under_way >= MOST_REQUESTS {
            return Err(None);
        }
        let now = Instant::now();
        self.occupied.retain(|(_, until)| *until > now);
        let resting = self.occupied.iter().filter(|(ticket, _)| ticket.is_none()).count();
        let next_turn = self.next_turn.filter(|_| resting < SLOTS);
        if self.occupied.len() < SLOTS || next_turn.is_some_and(|turn| turn <= now) {
            return Ok(());
        }
        Err(self.occupied.iter().map(|(_, until)| *until).chain(next_turn).min())
    }

    pub fn occupy(&mut self) -> Ticket {
        let now = Instant::now();
        (self.issued, self.under_way, self.next_turn) = (self.issued + 1, self.under_way + 1, Some(now + LONGEST_TURN));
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

    fn fill(slots: &mut Slots) -> Vec<Ticket> {
        std::iter::from_fn(|| slots.vacancy().ok().map(|()| slots.occupy())).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn requests_that_hang_hold_up_the_next_for_one_turn() {
        let mut slots = Slots::default();
        assert_eq!(fill(&mut slots).len(), SLOTS);
        for _ in 0..3 {
            assert_eq!(slots.vacancy(), Err(Some(Instant::now() + LONGEST_TURN)));
            advance(LONGEST_TURN).await;
            assert_eq!(fill(&mut slots).len(), 1);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn slow_requests_make_room_up_to_a_bound() {
        let mut slots = Slots::default();
        let first = fill(&mut slots);
        advance(SLOW).await;
        assert_eq!(fill(&mut slots).len(), SLOTS);
        for _ in 0..100 {
            advance(SLOW).await;
            fill(&mut slots);
        }
        assert_eq!(slots.under_way(), MOST_REQUESTS);
        slots.vacate(first[0], None);
        assert_eq!(fill(&mut slots).len(), 1);
    }

    #[tokio::test(start_paused = true)]
    async fn a_server_that_refuses_everything_is_left_alone() {
        let (mut slots, rest) = (Slots::default(), Duration::from_secs(2));
        for ticket in fill(&mut slots) {
            slots.vacate(ticket, Some(rest));
        }
        assert_eq!(slots.vacancy(), Err(Some(Instant::now() + rest)));
        advance(rest).await;
        assert_eq!(fill(&mut slots).len(), SLOTS);
    }
}
