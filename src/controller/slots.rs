//! How many requests may be under way, and how often one may start.

use std::num::NonZeroU32;
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::time::Instant;

const SLOTS: usize = 24;
/// Each slot that is given up adds another, so that new connections can resume the TLS sessions of earlier ones.
const FIRST_SLOTS: usize = 4;
/// A request that takes longer gives up its slot, so that it delays no other.
const SLOW: Duration = Duration::from_millis(500);
/// Slow requests included. Each has a connection of its own.
const MOST_REQUESTS: usize = 256;
const LONGEST_REST: Duration = Duration::from_secs(5);

/// A limit on the rate of all writes.
#[derive(Clone, Copy, Debug)]
pub struct Cap {
    pub interval: Duration,
    pub burst: NonZeroU32,
}

pub struct Bucket(DefaultDirectRateLimiter);

impl Bucket {
    pub fn new(cap: Cap) -> Option<Self> {
        // governor multiplies the two in 64 bits of nanoseconds.
        let quota = Quota::with_period(cap.interval.min(Duration::from_secs(3600)))?;
        let burst = NonZeroU32::new(cap.burst.get().min(1_000_000))?;
        Some(Self(RateLimiter::direct(quota.allow_burst(burst))))
    }

    /// Takes a token, or says when there is one.
    pub fn take(&self) -> Result<(), Instant> {
        self.0.check().map_err(|wait| Instant::now() + wait.wait_time_from(self.0.clock().now()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(u64);

#[derive(Default)]
pub struct Slots {
    /// Each occupied slot, and when it is free at the latest.
    occupied: Vec<(Ticket, Instant)>,
    under_way: usize,
    issued: u64,
    given_up: usize,
}

impl Slots {
    /// Whether a request may start. If not, gives the time at which to ask again unless one ends sooner.
    pub fn vacancy(&mut self) -> Result<(), Option<Instant>> {
        if self.under_way >= MOST_REQUESTS {
            return Err(None);
        }
        let now = Instant::now();
        let expired = self.occupied.extract_if(.., |(_, until)| *until <= now).count();
        self.given_up = self.given_up.saturating_add(expired);
        let slots = SLOTS.min(self.given_up.saturating_add(FIRST_SLOTS));
        if self.occupied.len() < slots { Ok(()) } else { Err(self.occupied.iter().map(|(_, until)| *until).min()) }
    }

    pub fn occupy(&mut self) -> Ticket {
        self.issued += 1;
        self.under_way += 1;
        self.occupied.push((Ticket(self.issued), Instant::now() + SLOW));
        Ticket(self.issued)
    }

    /// After a 429 the slot rests: one refusal delays no other placement, but a server that refuses all gets a break.
    pub fn vacate(&mut self, ticket: Ticket, rest: Option<Duration>) {
        self.under_way = self.under_way.saturating_sub(1);
        self.given_up = self.given_up.saturating_add(1);
        self.occupied.retain(|(occupant, _)| *occupant != ticket);
        self.occupied.extend(rest.map(|rest| (ticket, Instant::now() + rest.min(LONGEST_REST))));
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

    fn warmed_up() -> Slots {
        Slots { given_up: SLOTS, ..Slots::default() }
    }

    #[tokio::test(start_paused = true)]
    async fn the_first_slots_double_whether_requests_end_or_hang() {
        let mut slots = Slots::default();
        let first = fill(&mut slots);
        assert_eq!(first.len(), 4);
        first.into_iter().for_each(|ticket| slots.vacate(ticket, None));
        for expected in [8, 16, SLOTS, SLOTS] {
            assert_eq!(fill(&mut slots).len(), expected);
            advance(SLOW).await;
        }
    }

    #[tokio::test(start_paused = true)]
    async fn refusals_of_the_first_requests_stop_no_others() {
        let mut slots = Slots::default();
        fill(&mut slots).into_iter().for_each(|ticket| slots.vacate(ticket, Some(LONGEST_REST)));
        assert_eq!(fill(&mut slots).len(), FIRST_SLOTS);
    }

    #[tokio::test(start_paused = true)]
    async fn slow_requests_make_room_up_to_a_bound() {
        let mut slots = warmed_up();
        let first = fill(&mut slots);
        assert_eq!(first.len(), SLOTS);
        assert_eq!(slots.vacancy(), Err(Some(Instant::now() + SLOW)));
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
        let (mut slots, rest) = (warmed_up(), Duration::from_secs(2));
        for ticket in fill(&mut slots) {
            slots.vacate(ticket, Some(rest));
        }
        assert_eq!(slots.vacancy(), Err(Some(Instant::now() + rest)));
        advance(rest).await;
        assert_eq!(fill(&mut slots).len(), SLOTS);
    }
}
