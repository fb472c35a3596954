//! Runs a randomised test once for each of some seeds.

use std::panic::{RefUnwindSafe, catch_unwind};

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};
use rand::SeedableRng;
use rand::rngs::StdRng;

/// `PLACEWRIGHT_SEEDS=5000` runs that many in place of `count`, and `PLACEWRIGHT_SEEDS=17..18` only those.
pub fn seeds(count: u64) -> impl Iterator<Item = u64> {
    std::env::var("PLACEWRIGHT_SEEDS").map_or(0..count, |text| {
        let (first, end) = text.split_once("..").unwrap_or(("0", &text));
        first.parse().unwrap()..end.parse().unwrap()
    })
}

/// Runs a property on `cases` values from the first seed, and as many from each further one.
pub fn for_any<S: Strategy>(cases: u32, values: S, test: impl Fn(S::Value) -> TestCaseResult) {
    for seed in seeds(1) {
        let config = Config { cases, rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() };
        if let Err(error) = TestRunner::new(config).run(&values, &test) {
            panic!("with the seed {seed}: {error}");
        }
    }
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
