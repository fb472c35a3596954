//! Which requests fail, and how.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use tokio::sync::watch;

use crate::eventually;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Answers 429 with `Retry-After`, in seconds.
    TooManyRequests { retry_after: u32 },
    /// Answers with this status, such as 500, without asking the server.
    Status(u16),
    /// Holds the request until the rule is lifted, and passes it on if the client still waits.
    /// A running watch is held too, and then catches up.
    Hang,
    /// Passes the request on, and holds the reply until the rule is lifted.
    HangReply,
    /// Passes the request on, and closes the connection instead of replying.
    LoseReply,
    /// Closes the connection without passing the request on. A running watch is cut too.
    Cut,
    /// Keeps a new or running watch open and never sends it anything again, even when the rule is lifted.
    Silence,
    /// Ends a new or running watch with 410 Gone, so that the client must list again.
    Gone,
}

impl Fault {
    pub(super) fn reaches_running_watches(self) -> bool {
        matches!(self, Self::Hang | Self::Cut | Self::Silence | Self::Gone)
    }
}

/// A request that reached the proxy.
#[derive(Clone, Debug)]
pub struct Seen {
    pub at: Instant,
    pub method: String,
    /// With the query.
    pub path: String,
    pub body: String,
    /// The bearer token.
    pub token: String,
    /// What was done to it on arrival.
    pub fault: Option<Fault>,
    /// The server's answer, if it was asked and has given one.
    pub status: Option<u16>,
}

impl Seen {
    pub fn is_write(&self) -> bool {
        self.method != "GET"
    }

    pub fn is_watch(&self) -> bool {
        let query = self.path.split_once('?').unwrap_or_default().1;
        query.split('&').any(|pair| pair == "watch=true" || pair == "watch=1")
    }
}

/// Picks requests. Each method narrows it further.
#[derive(Clone)]
pub struct Rule {
    test: Arc<dyn Fn(&Seen) -> bool + Send + Sync>,
    skip: usize,
    times: usize,
}

impl Rule {
    pub fn any() -> Self {
        Self { test: Arc::new(|_| true), skip: 0, times: usize::MAX }
    }

    /// Every method but GET, on any kind: Leases and Events too.
    pub fn writes() -> Self {
        Self::any().when(Seen::is_write)
    }

    pub fn watches() -> Self {
        Self::any().when(Seen::is_watch)
    }

    /// Gets and lists.
    pub fn reads() -> Self {
        Self::any().when(|request| !request.is_write() && !request.is_watch())
    }

    pub fn method(self, method: &str) -> Self {
        let method = method.to_owned();
        self.when(move |request| request.method == method)
    }

    /// Requests whose path or query has this text.
    pub fn path(self, part: &str) -> Self {
        let part = part.to_owned();
        self.when(move |request| request.path.contains(&part))
    }

    /// Requests whose path or body has this text. A create names its object only in the body.
    pub fn mentions(self, part: &str) -> Self {
        let part = part.to_owned();
        self.when(move |request| request.path.contains(&part) || request.body.contains(&part))
    }

    pub fn when(self, test: impl Fn(&Seen) -> bool + Send + Sync + 'static) -> Self {
        let earlier = self.test;
        Self { test: Arc::new(move |request| earlier(request) && test(request)), ..self }
    }

    /// Lets the first `count` matching requests pass.
    pub fn after(self, count: usize) -> Self {
        Self { skip: count, ..self }
    }

    /// Strikes only `count` times.
    pub fn times(self, count: usize) -> Self {
        Self { times: count, ..self }
    }

    pub fn matches(&self, request: &Seen) -> bool {
        (self.test)(request)
    }
}

/// A rule in force. Dropping this does not lift it.
#[derive(Clone)]
pub struct Injection {
    rule: Rule,
    pub(super) fault: Fault,
    matched: Arc<AtomicUsize>,
    lifted: watch::Sender<bool>,
}

impl Injection {
    pub(super) fn new(rule: Rule, fault: Fault) -> Self {
        Self { rule, fault, matched: Arc::default(), lifted: watch::Sender::new(false) }
    }

    /// Counts the request, and says whether it gets the fault.
    pub(super) fn strikes(&self, request: &Seen) -> bool {
        let applies = request.is_watch() || !matches!(self.fault, Fault::Silence | Fault::Gone);
        if *self.lifted.borrow() || !applies || !self.rule.matches(request) {
            return false;
        }
        let earlier = self.matched.fetch_add(1, Ordering::SeqCst);
        earlier.checked_sub(self.rule.skip).is_some_and(|hits| hits < self.rule.times)
    }

    pub(super) async fn until_lifted(&self) {
        let _ = self.lifted.subscribe().wait_for(|lifted| *lifted).await;
    }

    /// How many requests and running watches it has struck.
    pub fn hits(&self) -> usize {
        self.matched.load(Ordering::SeqCst).saturating_sub(self.rule.skip).min(self.rule.times)
    }

    #[track_caller]
    pub fn wait_for_hits(&self, count: usize) {
        eventually(&format!("{:?} strikes {count} times", self.fault), || match self.hits() {
            hits if hits >= count => Ok(()),
            hits => Err(hits),
        });
    }

    /// Ends the rule, and releases what it holds.
    pub fn lift(&self) {
        self.lifted.send_replace(true);
    }
}
