//! The right to write, and how long it lasts.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::handover::Versions;

/// A period in which this process leads and its view of the hub holds. Each begins with a takeover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    /// The [`Tenure::number`].
    pub tenure: u64,
    /// How often the hub has gone back in time, or a pause has ended.
    restores: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Tenure {
    /// Counts this process's unbroken periods of holding the Lease, from 1.
    pub number: u64,
    pub limits: Option<Limits>,
    /// What the leader just before it left on the Lease.
    pub inherited: Versions,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// When this process stops writing, unless it has renewed the Lease.
    pub stop: Instant,
    /// The earliest time at which another may take the Lease.
    pub expiry: Instant,
}

impl Tenure {
    pub const UNLIMITED: Self = Self { number: 1, limits: None, inherited: Versions::NONE };

    pub fn is_valid(&self) -> bool {
        self.limits.is_none_or(|limits| Instant::now() < limits.stop)
    }
}

/// Reads the tenure against the clock, so it is right even if the elector has not run since the process was frozen.
#[derive(Clone)]
pub struct Fence {
    granted: watch::Receiver<Option<Tenure>>,
    restores: watch::Sender<u64>,
    stops: watch::Sender<Stops>,
}

/// Why a process that holds its Lease writes nothing.
#[derive(Clone, Copy, Default, PartialEq)]
struct Stops {
    is_paused: bool,
    gives_way: bool,
}

impl Fence {
    pub fn new(tenure: Option<Tenure>) -> (watch::Sender<Option<Tenure>>, Self) {
        let (grant, granted) = watch::channel(tenure);
        (grant, Self { granted, restores: watch::Sender::new(0), stops: watch::Sender::default() })
    }

    fn tenure(&self) -> Option<Tenure> {
        self.granted.borrow().filter(Tenure::is_valid)
    }

    /// The term, if this process may write now.
    pub fn term(&self) -> Option<Term> {
        self.held().filter(|_| *self.stops.borrow() == Stops::default())
    }

    /// [`Fence::term`], were it neither paused nor giving way.
    pub fn held(&self) -> Option<Term> {
        self.tenure().map(|tenure| Term { tenure: tenure.number, restores: *self.restores.borrow() })
    }

    /// The versions that the leader just before this term had got to.
    pub fn inherited(&self, term: Term) -> Versions {
        self.tenure().filter(|tenure| tenure.number == term.tenure).map_or(Versions::NONE, |tenure| tenure.inherited)
    }

    pub fn set_paused(&self, paused: bool) {
        if self.set_stop(|stops| &mut stops.is_paused, paused) && paused {
            tracing::warn!("paused: no decision and no status is written");
        }
    }

    /// To another controller of the same scheduler.
    pub fn set_giving_way(&self, gives_way: bool) {
        self.set_stop(|stops| &mut stops.gives_way, gives_way);
    }

    /// A stop ends the term. The next one lists everything again, as the hub may have been restored meanwhile.
    fn set_stop(&self, stop: fn(&mut Stops) -> &mut bool, is_on: bool) -> bool {
        let is_change = self.stops.send_if_modified(|stops| std::mem::replace(stop(stops), is_on) != is_on);
        if is_change && *self.stops.borrow() == Stops::default() {
            tracing::info!("resuming");
            self.restores.send_modify(|restores| *restores += 1);
        }
        is_change
    }

    /// Ends the term, as the hub has lost changes that this process has seen.
    pub fn note_restore(&self) {
        tracing::warn!("the hub has gone back in time, as after a restore of its etcd; listing everything again");
        self.restores.send_modify(|restores| *restores += 1);
    }

    /// Changes with each [`Fence::note_restore`], whether or not this process leads.
    pub fn restores(&self) -> watch::Receiver<u64> {
        self.restores.subscribe()
    }

    /// Shortens a write's time limit so that the server drops it before another leader can begin.
    pub fn limit(&self, wanted: Duration) -> Duration {
        let limits = self.tenure().and_then(|tenure| tenure.limits);
        limits.map_or(wanted, |limits| wanted.min(limits.expiry.saturating_duration_since(Instant::now())))
    }

    /// Waits until [`Fence::term`] is something else.
    pub async fn leaves(&mut self, term: Option<Term>) {
        self.changes(Self::term, term).await;
    }

    /// Waits until [`Fence::held`] is something else.
    pub async fn stops_holding(&mut self, term: Option<Term>) {
        self.changes(Self::held, term).await;
    }

    async fn changes(&mut self, current: fn(&Self) -> Option<Term>, term: Option<Term>) {
        let (mut restores, mut stops) = (self.restores(), self.stops.subscribe());
        while current(self) == term {
            let stop = self.tenure().and_then(|tenure| tenure.limits).map(|limits| limits.stop);
            if stop.is_none() && current(self) != term {
                return;
            }
            tokio::select! {
                Ok(()) = self.granted.changed() => {}
                Ok(()) = restores.changed() => {}
                Ok(()) = stops.changed() => {}
                () = sleep_until_some(stop) => {}
            }
        }
    }

    /// Runs `work`, but not one step of it outside the term.
    pub async fn within<T>(&self, term: Term, work: impl Future<Output = T>) -> Option<T> {
        let mut fence = self.clone();
        let (mut work, mut ended) = (pin!(work), pin!(fence.leaves(Some(term))));
        poll_fn(|context| {
            // Timers that ran out in a freeze fire only later, so the clock is read too.
            if self.term() != Some(term) {
                return Poll::Ready(None);
            }
            match work.as_mut().poll(context) {
                Poll::Ready(output) => Poll::Ready(Some(output)),
                Poll::Pending => ended.as_mut().poll(context).map(|()| None),
            }
        })
        .await
    }
}

/// Without a time, waits for ever.
pub async fn sleep_until_some(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => pending().await,
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{advance, sleep};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    const FIRST: Term = Term { tenure: 1, restores: 0 };

    fn tenure(number: u64) -> Option<Tenure> {
        let now = Instant::now();
        let limits = Some(Limits { stop: now + 10 * SECOND, expiry: now + 15 * SECOND });
        Some(Tenure { number, limits, ..Tenure::UNLIMITED })
    }

    #[tokio::test(start_paused = true)]
    async fn work_ends_with_the_tenure_unless_that_is_renewed() {
        let (grant, fence) = Fence::new(tenure(1));
        let start = Instant::now();
        let renew = async {
            sleep(4 * SECOND).await;
            grant.send_replace(tenure(1));
        };
        assert_eq!(tokio::join!(fence.within(FIRST, pending::<()>()), renew).0, None);
        assert_eq!(start.elapsed(), 14 * SECOND);
    }

    #[tokio::test(start_paused = true)]
    async fn work_of_a_lapsed_or_earlier_term_never_starts() {
        let (grant, fence) = Fence::new(tenure(1));
        assert_eq!(fence.within(FIRST, async { 7 }).await, Some(7));
        advance(10 * SECOND).await;
        assert_eq!(fence.within(FIRST, async { 7 }).await, None);
        grant.send_replace(tenure(2));
        assert_eq!(fence.within(FIRST, async { 7 }).await, None);
    }

    #[tokio::test(start_paused = true)]
    async fn a_restore_ends_the_work_under_way_and_begins_another_term() {
        let (_grant, fence) = Fence::new(Some(Tenure::UNLIMITED));
        assert_eq!(tokio::join!(fence.within(FIRST, pending::<()>()), async { fence.note_restore() }).0, None);
        assert_eq!(fence.term(), Some(Term { restores: 1, ..FIRST }));
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_ends_the_work_under_way_and_its_end_begins_another_term() {
        let (_grant, fence) = Fence::new(Some(Tenure::UNLIMITED));
        assert_eq!(tokio::join!(fence.within(FIRST, pending::<()>()), async { fence.set_paused(true) }).0, None);
        assert_eq!((fence.term(), fence.held()), (None, Some(FIRST)));
        fence.set_paused(false);
        fence.set_paused(false);
        assert_eq!(fence.term(), Some(Term { restores: 1, ..FIRST }));
    }

    #[tokio::test(start_paused = true)]
    async fn a_write_may_not_outlast_the_lease() {
        let (_grant, fence) = Fence::new(tenure(1));
        advance(9 * SECOND).await;
        assert_eq!(fence.limit(15 * SECOND), 6 * SECOND);
    }
}
