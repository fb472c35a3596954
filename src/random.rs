//! Randomness for jitter and unique names, not for secrets.

use std::hash::{BuildHasher, RandomState};

use rand::SeedableRng;
use rand::rngs::StdRng;

/// Seeded through the standard library. In a static binary, `rand`'s own source needs `/dev` and panics without it.
pub fn rng() -> StdRng {
    StdRng::seed_from_u64(RandomState::new().hash_one(()))
}
