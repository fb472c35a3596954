//! Waiting for conditions instead of for seconds.

use std::fmt::Debug;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::must;

/// How long [`eventually`] waits. Only a failing test pays for it, so it allows for a badly overloaded machine.
pub const PATIENCE: Duration = Duration::from_secs(90);

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// What a condition returns: a `bool`, an `Option`, or a `Result` whose error shows what was seen instead.
pub trait Outcome {
    type Value;
    /// Formatted only on failure: an error's backtrace is too costly to render at every poll.
    type Seen: Debug;
    fn into_result(self) -> Result<Self::Value, Self::Seen>;
}

impl Outcome for bool {
    type Value = ();
    type Seen = bool;
    fn into_result(self) -> Result<(), bool> {
        if self { Ok(()) } else { Err(self) }
    }
}

impl<T> Outcome for Option<T> {
    type Value = T;
    type Seen = Option<()>;
    fn into_result(self) -> Result<T, Option<()>> {
        self.ok_or(None)
    }
}

impl<T, E: Debug> Outcome for Result<T, E> {
    type Value = T;
    type Seen = E;
    fn into_result(self) -> Self {
        self
    }
}

/// Polls until the condition holds, and returns its value, or an error that shows the last one.
pub fn wait_for<O: Outcome>(description: &str, limit: Duration, mut condition: impl FnMut() -> O) -> Result<O::Value> {
    let start = Instant::now();
    let mut pause = FIRST_PAUSE;
    loop {
        match condition().into_result() {
            Ok(value) => return Ok(value),
            Err(last) if start.elapsed() >= limit => {
                bail!("waited {limit:?} in vain for: {description}\nlast value: {last:?}")
            }
            Err(_) => sleep(pause),
        }
        pause = LONGEST_PAUSE.min(pause * 3 / 2);
    }
}

/// Polls until the condition holds and returns its value. Panics after [`PATIENCE`].
#[track_caller]
pub fn eventually<O: Outcome>(description: &str, condition: impl FnMut() -> O) -> O::Value {
    must(wait_for(description, PATIENCE, condition))
}

/// Polls until `actual()` equals `expected`. Panics after [`PATIENCE`].
#[track_caller]
pub fn eventually_eq<A, E>(description: &str, mut actual: impl FnMut() -> A, expected: E)
where
    A: PartialEq<E> + Debug,
    E: Debug,
{
    eventually(&format!("{description}\nexpected:   {expected:?}"), || {
        let value = actual();
        if value == expected { Ok(()) } else { Err(value) }
    });
}

/// Panics if the condition fails at any poll during `period`.
#[track_caller]
pub fn consistently<O: Outcome>(description: &str, period: Duration, mut condition: impl FnMut() -> O) {
    let start = Instant::now();
    loop {
        let elapsed = start.elapsed();
        if let Err(value) = condition().into_result() {
            panic!("no longer true after {elapsed:?}: {description}\nvalue: {value:?}");
        }
        if elapsed >= period {
            return;
        }
        sleep(LONGEST_PAUSE.min(period - elapsed));
    }
}
