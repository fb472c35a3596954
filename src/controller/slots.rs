//! How many requests may be under way.
//!
//! An idle API server gives all ServiceAccounts together about 56 requests at once, and one that hangs in a webhook
//! keeps its seat. So each request keeps its slot until it ends, and the Lease and other clients have the other seats.

use std::time::Duration;

use engine::Admit;
use tokio::time::Instant;

const SLOTS: usize = 24;
/// Only for a namespace that has no request under way, so that others whose requests hang don't hold it up.
const SPARE_SLOTS: usize = 8;
/// A request that takes longer may hang, and is not waited for.
const SLOW: Duration = Duration::from_millis(500);
const LONGEST_REST: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Slots {
    under_way: usize,
    last_start: Option<Instant>,
    /// When each slot that rests after a 429 is free.
    resting: Vec<Instant>,
}

impl Slots {
    /// Whose request may start, if anyone's.
    pub fn vacancy(&mut self) -> Option<Admit> {
        let now = Instant::now();
        self.resting.retain(|until| *until > now);
        match self.under_way + self.resting.len() {
            ..SLOTS => Some(Admit::Any),
            taken => (taken < SLOTS + SPARE_SLOTS).then_some(Admit::IdleNamespace),
        }
    }

    /// When another slot is free, unless a request ends sooner.
    pub fn next_free(&self) -> Option<Instant> {
        self.resting.iter().min().copied()
    }

    pub fn occupy(&mut self) {
        (self.under_way, self.last_start) = (self.under_way + 1, Some(Instant::now()));
    }

    /// After a 429 the slot rests: one refusal delays no other placement, but a server that refuses all gets a break.
    pub fn vacate(&mut self, rest: Option<Duration>) {
        self.under_way = self.under_way.saturating_sub(1);
        self.resting.extend(rest.map(|rest| Instant::now() + rest.min(LONGEST_REST)));
    }

    /// Until when a slot rests, or a request is expected to end.
    pub fn busy_until(&self) -> Option<Instant> {
        let expected = self.last_start.filter(|_| self.under_way > 0).map(|start| start + SLOW);
        self.resting.iter().copied().chain(expected).max().filter(|until| *until > Instant::now())
    }

    pub fn under_way(&self) -> usize {
        self.under_way
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    fn fill(slots: &mut Slots, admit: Admit) -> usize {
        std::iter::from_fn(|| (slots.vacancy() == Some(admit)).then(|| slots.occupy())).count()
    }

    #[tokio::test(start_paused = true)]
    async fn requests_that_hang_keep_their_slots_and_leave_spare_ones_for_other_namespaces() {
        let mut slots = Slots::default();
        assert_eq!(fill(&mut slots, Admit::Any), SLOTS);
        advance(Duration::from_secs(60)).await;
        assert_eq!(fill(&mut slots, Admit::IdleNamespace), SPARE_SLOTS);
        advance(Duration::from_secs(60)).await;
        assert_eq!((slots.vacancy(), slots.busy_until()), (None, None));
    }

    #[tokio::test(start_paused = true)]
    async fn a_server_that_refuses_everything_is_left_alone() {
        let (mut slots, rest) = (Slots::default(), Duration::from_secs(2));
        for _ in 0..fill(&mut slots, Admit::Any) + fill(&mut slots, Admit::IdleNamespace) {
            slots.vacate(Some(rest));
        }
        assert_eq!((slots.vacancy(), slots.next_free()), (None, Some(Instant::now() + rest)));
        advance(rest).await;
        assert_eq!(fill(&mut slots, Admit::Any), SLOTS);
    }
}
