//! The Events that wait to be written, within a cap for each placement and one for the hub.

use std::collections::{HashMap, VecDeque};
use std::mem::take;
use std::num::NonZeroU32;
use std::time::Duration;

use engine::EventClass;
use tokio::time::Instant;

use super::bucket::{Bucket, Cap};
use super::events::Record;
use crate::hub::Complaints;

const PLACEMENT_CAP: Cap = Cap { interval: Duration::from_secs(30), burst: NonZeroU32::new(25).unwrap() };
const RANKING_CAP: Cap = Cap { interval: Duration::from_secs(60), burst: NonZeroU32::MIN };
/// A cold start makes one Event for each placement.
const HUB_CAP: Cap = Cap { interval: Duration::from_millis(100), burst: NonZeroU32::new(5000).unwrap() };
const MOST_QUEUED: usize = HUB_CAP.burst.get() as usize;
/// For how long a quiet placement is remembered, at least. The hub keeps an Event for as long.
const MEMORY: Duration = Duration::from_secs(3600);

pub struct EventQueue {
    queued: VecDeque<Record>,
    hub: Bucket,
    /// By uid. Warnings have an account of their own, so that a flood of updates hides none.
    accounts: HashMap<(String, bool), Account>,
    swept: Instant,
    complaints: Complaints,
}

struct Account {
    bucket: Bucket,
    by_ranking: Bucket,
    left_out: u64,
    is_active: bool,
}

impl Default for EventQueue {
    fn default() -> Self {
        let (queued, accounts, complaints) = Default::default();
        Self { queued, hub: Bucket::new(Some(HUB_CAP)), accounts, swept: Instant::now(), complaints }
    }
}

impl EventQueue {
    pub fn push(&mut self, event: Record) {
        if self.swept.elapsed() >= MEMORY {
            self.swept = Instant::now();
            self.accounts.retain(|_, account| take(&mut account.is_active));
        }
        let account = self.account(&event);
        if (event.class == EventClass::ByRanking && account.by_ranking.take().is_err())
            || account.bucket.take().is_err()
        {
            return self.leave_out(&event);
        }
        if self.queued.len() >= MOST_QUEUED || self.hub.take().is_err() {
            self.complaints.warn("leaving out Events, as they come faster than they may be written");
            return self.leave_out(&event);
        }
        let left_out = take(&mut self.account(&event).left_out);
        self.queued.push_back(Record { left_out, ..event });
    }

    /// Has the placement's next Event count this one, which was not written.
    pub fn leave_out(&mut self, event: &Record) {
        self.account(event).left_out += 1 + event.left_out;
    }

    fn account(&mut self, event: &Record) -> &mut Account {
        let new = || Account {
            bucket: Bucket::new(Some(PLACEMENT_CAP)),
            by_ranking: Bucket::new(Some(RANKING_CAP)),
            left_out: 0,
            is_active: true,
        };
        let account = self.accounts.entry((event.uid.clone(), event.is_warning())).or_insert_with(new);
        account.is_active = true;
        account
    }

    pub fn pop(&mut self) -> Option<Record> {
        self.queued.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.queued.is_empty()
    }

    pub fn clear(&mut self) {
        take(&mut self.queued).iter().for_each(|event| self.leave_out(event));
    }
}

#[cfg(test)]
mod tests {
    use engine::Key;
    use jiff::Timestamp;
    use tokio::time::advance;

    use super::*;

    fn event(uid: impl ToString, warning: bool) -> Record {
        let (placement, message, time) = (Key::default(), String::new(), Timestamp::UNIX_EPOCH);
        let class = if warning { EventClass::Warning } else { EventClass::Normal };
        Record { placement, uid: uid.to_string(), class, reason: "Test", message, time, left_out: 0 }
    }

    /// For each Event that is let through, how many it says were left out.
    fn pass(queue: &mut EventQueue, events: impl IntoIterator<Item = Record>) -> Vec<u64> {
        events.into_iter().for_each(|event| queue.push(event));
        std::iter::from_fn(|| queue.pop()).map(|event| event.left_out).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn a_busy_placement_is_capped_alone_and_its_next_event_counts_the_rest() {
        let queue = &mut EventQueue::default();
        assert_eq!(pass(queue, (0..100).map(|_| event("busy", false))), [0; 25]);
        assert_eq!(pass(queue, [event("busy", true), event("other", false)]), [0, 0]);
        advance(Duration::from_secs(60)).await;
        assert_eq!(pass(queue, (0..3).map(|_| event("busy", false))), [75, 0]);
    }

    #[tokio::test(start_paused = true)]
    async fn moves_by_ranking_get_one_event_a_minute_and_crowd_out_no_other() {
        let queue = &mut EventQueue::default();
        let moves = |count| (0..count).map(|_| Record { class: EventClass::ByRanking, ..event("busy", false) });
        assert_eq!(pass(queue, moves(100)), [0]);
        assert_eq!(pass(queue, [event("busy", false)]), [99]);
        advance(Duration::from_secs(59)).await;
        assert!(pass(queue, moves(2)).is_empty());
        advance(Duration::from_secs(1)).await;
        assert_eq!(pass(queue, moves(2)), [2]);
    }

    #[tokio::test(start_paused = true)]
    async fn the_hub_has_a_cap_that_a_cold_start_fits_under() {
        let queue = &mut EventQueue::default();
        assert_eq!(pass(queue, (0..5000).map(|uid| event(uid, false))).len(), 5000);
        assert!(pass(queue, (0..100).map(|uid| event(uid, false))).is_empty());
        advance(Duration::from_secs(1)).await;
        assert_eq!(pass(queue, (0..100).map(|uid| event(uid, false))), [1; 10]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_failed_event_passes_its_count_on_and_quiet_placements_are_forgotten() {
        let queue = &mut EventQueue::default();
        queue.leave_out(&Record { left_out: 4, ..event("old", false) });
        assert_eq!(pass(queue, [event("old", false)]), [5]);
        for _ in 0..2 {
            advance(MEMORY).await;
            queue.push(event("new", false));
        }
        assert_eq!(queue.accounts.len(), 1);
    }
}
