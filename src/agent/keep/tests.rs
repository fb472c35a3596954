//! Pacing, renewal and jitter, on a paused clock.

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures::future::join_all;
use rand::SeedableRng;
use serde_json::json;
use tokio::time::sleep;

use super::*;

const PACE: Pace = Pace { interval: Duration::from_secs(10), valid_for: Duration::from_secs(300) };

/// An attempt to write: its second, and its value.
type Attempt = (f64, u32);

enum Reply {
    Accept,
    Refuse,
    Hang,
    Busy { retry_after: u32 },
}

/// Runs one agent for `seconds`. `value` gives the ledger's value at each second, and `hub` the hub's reply.
async fn simulate(
    seed: u64,
    seconds: u32,
    value: impl Fn(u32) -> Option<u32>,
    hub: impl Fn(f64) -> Reply,
) -> Vec<Attempt> {
    let (start, attempts) = (now(), RefCell::new(Vec::new()));
    let (ledger, source) = watch::channel(value(0));
    let keeper = Keeper { what: "it", pace: PACE, rng: StdRng::seed_from_u64(seed), good_until: Default::default() };
    let keeping = keeper.keep(source, Clone::clone, async |value: &u32| {
        let second = (now() - start).as_secs_f64();
        attempts.borrow_mut().push((second, *value));
        match hub(second) {
            Reply::Accept => Ok(()),
            Reply::Refuse => Err(anyhow!("refused")),
            Reply::Hang => std::future::pending().await,
            Reply::Busy { retry_after } => {
                let status = json!({"code": 429, "details": {"retryAfterSeconds": retry_after}});
                Err(anyhow::Error::from(Failure::from(serde_json::from_value::<kube::core::Status>(status)?))
                    .context("writing"))
            }
        }
    });
    let changing = async {
        for second in 1..=seconds {
            sleep(Duration::from_secs(1)).await;
            ledger.send_replace(value(second));
        }
    };
    tokio::select! {
        () = keeping => panic!("the keeper stopped"),
        () = changing => attempts.take(),
    }
}

#[track_caller]
fn assert_gaps(attempts: &[Attempt], least: f64, most: f64) {
    assert!(attempts.len() > 1, "{attempts:?}");
    for pair in attempts.windows(2) {
        // Timers fire on the next millisecond.
        assert!((least - 1e-6..=most + 0.002).contains(&(pair[1].0 - pair[0].0)), "{pair:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn at_rest_it_only_renews_and_in_good_time() {
    let attempts = simulate(1, 1800, |_| Some(7), |_| Reply::Accept).await;
    assert!(attempts[0].0 <= 5.001 && attempts.len() >= 12, "{attempts:?}");
    assert_gaps(&attempts, 100.0, 150.0);
}

#[tokio::test(start_paused = true)]
async fn constant_change_is_limited_and_each_write_is_the_newest() {
    let attempts = simulate(2, 400, |second| Some(second.min(300)), |_| Reply::Accept).await;
    assert_gaps(&attempts, 10.0, 10.0);
    assert!(attempts.iter().all(|&(second, value)| value == (second as u32).min(300)), "{attempts:?}");
    assert_eq!(attempts.last().unwrap().1, 300);
}

#[tokio::test(start_paused = true)]
async fn a_change_that_is_undone_while_it_waits_is_not_written() {
    let attempts = simulate(3, 90, |second| Some(u32::from((6..9).contains(&second))), |_| Reply::Accept).await;
    assert_eq!(attempts.len(), 1, "{attempts:?}");
}

#[tokio::test(start_paused = true)]
async fn nothing_is_renewed_while_the_ledger_cannot_be_read() {
    let value = |second| (!(50..600).contains(&second)).then_some(7);
    let attempts = simulate(4, 610, value, |_| Reply::Accept).await;
    assert_eq!(attempts.len(), 2, "{attempts:?}");
    assert!((600.0..=605.001).contains(&attempts[1].0), "{attempts:?}");
}

#[tokio::test(start_paused = true)]
async fn it_backs_off_through_an_outage_and_returns_soon_after() {
    let hub = |second| if second < 1000.0 { Reply::Refuse } else { Reply::Accept };
    let attempts = simulate(5, 1090, |_| Some(7), hub).await;
    assert_gaps(&attempts, 10.0, 30.0);
    assert_gaps(&attempts[8..], 20.0, 30.0);
    assert_eq!(attempts.iter().filter(|(second, _)| *second >= 1000.0).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_hung_may_have_landed_so_the_old_value_is_written_again() {
    let hub = |second| if (30.0..40.0).contains(&second) { Reply::Hang } else { Reply::Accept };
    let attempts = simulate(6, 90, |second| Some(u32::from((30..40).contains(&second))), hub).await;
    assert_eq!(attempts.iter().map(|(_, value)| *value).collect::<Vec<_>>(), [0, 1, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_busy_hub_is_left_alone_as_long_as_it_asks_within_reason() {
    assert_gaps(&simulate(7, 300, Some, |_| Reply::Busy { retry_after: 60 }).await, 60.0, 90.0);
    assert_gaps(&simulate(7, 500, Some, |_| Reply::Busy { retry_after: u32::MAX }).await, 300.0, 450.0);
}

#[tokio::test(start_paused = true)]
async fn a_fleet_in_lockstep_spreads_its_writes() {
    // Together they start, renew, see a change at 200 s, and fail to write it until 260 s.
    let hub = |second| if (200.0..260.0).contains(&second) { Reply::Refuse } else { Reply::Accept };
    let fleet = join_all((0..100).map(|seed| simulate(seed, 300, |second| Some(second / 200), hub))).await;
    let mut by_second = BTreeMap::<u32, usize>::new();
    for (second, _) in fleet.iter().flatten() {
        *by_second.entry(*second as u32).or_default() += 1;
    }
    assert!(by_second.values().all(|writes| *writes <= 33), "{by_second:?}");
    assert!(by_second.range(100..200).all(|(_, renewals)| *renewals <= 10), "{by_second:?}");
    assert!(fleet.iter().all(|attempts| attempts.last().is_some_and(|last| last.0 >= 260.0 && last.1 == 1)));
}
