//! Quantities, durations, times and text.

use std::time::Duration;

use proptest::prelude::*;
use seeds::for_any;

use crate::text::{cut, printable, quote, suggest};
use crate::{Amount, Quantity, parse_duration, time};

const UNIT: i128 = 1_000_000_000;

#[test]
fn amounts_are_exact() {
    for (text, nanos, shown) in [
        ("0", 0, "0"),
        ("-0.000Gi", 0, "0"),
        ("0e999999999", 0, "0"),
        ("+004", 4 * UNIT, "4"),
        ("1.", UNIT, "1"),
        (".5", UNIT / 2, "500m"),
        ("-1500m", -3 * UNIT / 2, "-1500m"),
        ("1.5Gi", (3 << 29) * UNIT, "1536Mi"),
        ("128k", 128_000 * UNIT, "128k"),
        ("1E", UNIT.pow(3), "1E"),
        ("1E3", 1000 * UNIT, "1k"),
        ("16Ei", (16 << 60) * UNIT, "16Ei"),
        ("9007199254740993", 9_007_199_254_740_993 * UNIT, "9007199254740993"),
        ("0.1n", 1, "1n"),
        ("-0.0000000011", -2, "-2n"),
        ("0.9999999999", UNIT, "1"),
        ("0.0000000001Ki", 103, "103n"),
        ("1e-999999999", 1, "1n"),
    ] {
        let amount: Amount = text.parse().unwrap();
        assert_eq!((amount.nanos(), amount.to_string().as_str()), (nanos, shown), "{text}");
    }
}

#[test]
fn amounts_saturate() {
    for text in ["1e999999999", "1e99999999999999999999", &"9".repeat(10_000)] {
        let most = Quantity::from(text).amount().unwrap();
        assert_eq!(most.nanos(), i128::MAX);
        assert_eq!(most.saturating_add(most), most);
        assert_eq!(Amount::ZERO.saturating_sub(most).saturating_sub(most).nanos(), i128::MIN);
    }
}

#[test]
fn what_is_no_quantity_is_refused() {
    for text in ["", ".", "-", "Gi", "1K", "1GB", "1 Gi", "1e", "1e+", "1e1.5", "1.2.3", "--1", "١"] {
        let quantity = Quantity::from(text);
        assert!(quantity.amount().is_err() && quantity.approx_f64().is_none(), "{text}");
    }
}

#[test]
fn floats_round_as_in_go() {
    for line in include_str!("quantities.txt").lines().filter(|line| !line.starts_with('#')) {
        let (text, float) = line.split_once(' ').unwrap();
        let bits = Quantity::from(text).approx_f64().unwrap().to_bits();
        assert_eq!(bits, float.parse::<f64>().unwrap().to_bits(), "{line}");
    }
}

#[test]
fn durations_are_gos() {
    for (text, millis) in [("0", 0), ("0s", 0), ("500ms", 500), ("1m30s", 90_000), ("+1.5h", 5_400_000), (".25s", 250)]
    {
        assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)), "{text}");
    }
    assert_eq!(parse_duration("1µs2us3ns"), Ok(Duration::from_nanos(3003)));
    assert_eq!(parse_duration(&format!("{}h1s", "9".repeat(60))), Ok(Duration::from_nanos(i64::MAX as u64)));
    for text in ["", "5", "s", ".s", "-1s", "1d", "1m30", "1..5s", "1 s"] {
        assert!(parse_duration(text).is_err(), "{text}");
    }
}

/// kube-apiserver 1.34 takes exactly those with a result.
#[test]
fn times_are_the_servers() {
    for (text, expected) in [
        ("2026-01-01T01:00:00.999+01:00", Some("2026-01-01T00:00:00Z")),
        ("2026-01-01t00:00:00z", Some("2026-01-01T00:00:00Z")),
        ("2026-01-01T00:00:00,5Z", Some("2026-01-01T00:00:00Z")),
        ("2026-01-01T00:00:00é5Z", Some("2026-01-01T00:00:00Z")),
        ("2026-01-01T00:00:0012Z", Some("2026-01-01T00:00:00Z")),
        ("2026-01-01T00:00:00Ztjunk", Some("2026-01-01T00:00:00Z")),
        ("2026-01-01T00:00:00+99:99", Some("2025-12-27T19:21:00Z")),
        ("0000-01-01T00:00:00+01:00", Some("0000-01-01T00:00:00Z")),
        ("9999-12-31T23:59:59-01:00", Some("9999-12-30T22:00:00Z")),
        ("2026-01-01T00:00:60Z", None),
        ("2026-01-01T00:00:00", None),
        ("2026-02-30T00:00:00Z", None),
        ("2026-01-01 00:00:00Z", None),
        ("2026-01-01", None),
        ("", None),
    ] {
        assert_eq!(time::parse(text).map(time::format).as_deref(), expected, "{text}");
    }
    assert_eq!(time::parse("1970-01-01T00:00:01.25Z").unwrap().as_millisecond(), 1250);
}

#[test]
fn only_near_misses_are_suggested() {
    let words = ["In", "NotIn", "Exists", "Steady"];
    for (word, expected) in
        [("in", Some("In")), ("Exist", Some("Exists")), ("Staedy", Some("Steady")), ("Gt", None), ("In", None)]
    {
        assert_eq!(suggest(word, words), expected, "{word}");
    }
}

#[test]
fn users_text_stays_text() {
    assert_eq!(quote("a\"\\\n\x1b[2Jé"), r#""a\"\\\n\u{1b}[2Jé""#);
    assert_eq!(quote(&"é".repeat(100)), format!("\"{}…\"", "é".repeat(60)));
    assert_eq!(printable("a\u{202e}b\u{9b}"), r"a\u{202e}b\u{9b}");
    assert_eq!([8, 6, 2].map(|max| cut("éééé".into(), max)), ["éééé", "é…", "é"]);
}

#[test]
fn an_amount_reads_back_as_shown() {
    for_any(256, (any::<i32>(), 0..12u32, 0..50u32), |(number, tens, twos)| {
        let amount = Amount::from_nanos((i128::from(number) * 10i128.pow(tens)) << twos);
        prop_assert_eq!(amount.to_string().parse(), Ok(amount));
        Ok(())
    });
}

#[test]
fn a_written_time_reads_back() {
    for_any(256, -62_000_000_000..253_000_000_000i64, |seconds| {
        let written = jiff::Timestamp::from_second(seconds).unwrap();
        prop_assert_eq!(time::parse(&time::format(written)), Some(written));
        Ok(())
    });
}
