//! Lets the caller time the steps of scheduling, which has no clock of its own.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// One whole evaluation of a placement.
    Evaluation,
    Filter(&'static str),
    Prioritizer(&'static str),
}

pub trait Stopwatch {
    /// Calls `work` once.
    fn time(&self, stage: Stage, work: &mut dyn FnMut());
}

/// Measures nothing.
pub struct Untimed;

impl Stopwatch for Untimed {
    fn time(&self, _: Stage, work: &mut dyn FnMut()) {
        work();
    }
}
