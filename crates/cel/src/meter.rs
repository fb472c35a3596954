//! The cost of an evaluation. Work is paid for before it is done, so the limit bounds time and memory alike.

use super::error::Fault;

pub const STEP_LIMIT: u64 = 1_000_000;

/// How much text one step reads or writes, as in Kubernetes.
const BYTES_PER_STEP: usize = 10;

#[derive(Debug)]
pub struct Meter {
    left: u64,
}

impl Meter {
    pub fn new(steps: u64) -> Meter {
        Meter { left: steps }
    }

    pub fn left(&self) -> u64 {
        self.left
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<(), Fault> {
        match self.left.checked_sub(steps as u64) {
            Some(left) => self.left = left,
            None => return Err(Fault::Cost),
        }
        Ok(())
    }

    #[inline]
    pub fn spend_bytes(&mut self, bytes: usize) -> Result<(), Fault> {
        self.spend(bytes / BYTES_PER_STEP)
    }

    /// Pays for new strings in a list: each is an element and an allocation.
    pub fn spend_strings(&mut self, count: usize) -> Result<(), Fault> {
        self.spend(count.saturating_mul(3))
    }
}
