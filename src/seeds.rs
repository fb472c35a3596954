//! Runs a randomised test once for each of some seeds.

use std::ops::Range;
use std::panic::{RefUnwindSafe, catch_unwind};

use rand::SeedableRng;
use rand::rngs::StdRng;

/// `PLACEWRIGHT_SEEDS=5000` runs that many in place of `count`, and `PLACEWRIGHT_SEEDS=17..18` only those.
pub fn seeds(count: u64) -> Range<u64> {
    std::env::var("PLACEWRIGHT_SEEDS").map_or(0..count, |text| {
        let (first, end) = text.split_once("..").unwrap_or(("0", &text));
        first.parse().unwrap()..end.parse().unwrap()
    })
}

pub fn for_each_seed(count: u64, test: impl Fn(&mut StdRng) + RefUnwindSafe) {
    let fails = |&seed: &u64| {
        let failed = catch_unwind(|| test(&mut StdRng::seed_from_u64(seed))).is_err();
        if failed {
            eprintln!("repeat with PLACEWRIGHT_SEEDS={seed}..{}", seed + 1);
        }
        failed
    };
    let failed: Vec<u64> = seeds(count).filter(fails).take(20).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}
