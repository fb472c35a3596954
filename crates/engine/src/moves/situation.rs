//! All that the rules read of one placement.

use std::time::Duration;

use super::frozen::Freeze;
use super::memory::Memory;
use super::record::Record;
use crate::cache::{Bits, ClusterId};
use crate::clock::Now;
use crate::policy::Outputs;
use crate::schedule::{Context, Stopwatch};

/// What is being asked of this evaluation, whatever it finds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Demand {
    #[default]
    None,
    /// An update, which is to change only what it must.
    Narrow,
    /// The whole result, at once.
    Whole,
}

/// Which kinds of update a rate limit would hold now.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wait {
    pub membership: bool,
    pub scores: bool,
}

/// How many of a placement's replicas a cluster can be counted on to take.
pub trait Capacity {
    fn of(&self, outputs: &Outputs, cluster: ClusterId) -> u64;
}

#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub cx: Context<'a>,
    pub candidates: &'a Bits,
    pub record: &'a Record,
    pub memory: &'a Memory,
    pub now: Now,
    pub binding_grace: Duration,
    pub freeze: Option<Freeze>,
    /// The annotation `placewright/approve`.
    pub approval: Option<&'a str>,
    pub demand: Demand,
    pub wait: Wait,
    /// Whether the objects hold the published decision, all of it.
    pub is_written: bool,
    pub capacity: &'a dyn Capacity,
    pub stopwatch: &'a dyn Stopwatch,
}
