//! Kubernetes' quantity library.

use std::cmp::Ordering;
use std::sync::Arc;

use super::Value::{self, Double, Int};
use super::{Fault, Function, Meter, Outcome, global, method, overflow, text};
use crate::opaque::Quantity;
use crate::quantity;

pub const FUNCTIONS: &[Function] = &[
    global("quantity", 1..=1, |meter, args| {
        let text = text(args)?;
        Quantity::parse(meter, text)?.map(Value::from).ok_or_else(|| Fault::invalid(text, "a quantity"))
    }),
    global("isQuantity", 1..=1, |meter, args| Ok(Quantity::parse(meter, text(args)?)?.is_some().into())),
    // Kubernetes documents the method and declares the function.
    method("sign", 0..=0, sign),
    global("sign", 1..=1, sign),
    method("asApproximateFloat", 0..=0, |_, args| Ok(Double(one(args)?.approximate))),
    method("isInteger", 0..=0, |_, args| Ok(one(args)?.integer().is_some().into())),
    method("asInteger", 0..=0, |_, args| {
        one(args)?.integer().map(Int).ok_or_else(|| Fault::other("the quantity is not written as an integer"))
    }),
    method("compareTo", 1..=1, |_, args| Ok(compare(args)?.into())),
    method("isGreaterThan", 1..=1, |_, args| Ok(compare(args)?.is_gt().into())),
    method("isLessThan", 1..=1, |_, args| Ok(compare(args)?.is_lt().into())),
    method("add", 1..=1, |meter, args| combine(meter, args, i128::checked_add)),
    method("sub", 1..=1, |meter, args| combine(meter, args, i128::checked_sub)),
];

/// Reading the digits exactly takes about this long.
const PARSE_STEPS: usize = 20;
const NANOS: i128 = 1_000_000_000;

impl Quantity {
    fn parse(meter: &mut Meter, text: &str) -> Outcome<Option<Quantity>> {
        meter.spend(PARSE_STEPS + text.len())?;
        let (number, suffix) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
        let scale = scale(number, suffix);
        // Kubernetes reads a short quantity without digits, such as `Mi`, as zero.
        let no_digits = !text.is_empty() && !number.contains(|c: char| c.is_ascii_digit());
        let zero = if no_digits && scale.is_some() { "0" } else { "" };
        let written = [number, zero, suffix].concat();
        let (Some(nanos), Some(approximate)) = (quantity::nanos(&written), quantity::approx_f64(&written)) else {
            return Ok(None);
        };
        // It also caps what has a binary suffix.
        let most = if suffix.ends_with('i') { i128::from(i64::MAX) * NANOS } else { i128::MAX };
        let nanos = nanos.clamp(-most, most);
        Ok(Some(Quantity { nanos, approximate, scale }))
    }

    pub fn compare(&self, other: &Quantity) -> Ordering {
        match self.nanos.cmp(&other.nanos) {
            Ordering::Equal if self.is_saturated() => self.approximate.total_cmp(&other.approximate),
            order => order,
        }
    }

    fn is_saturated(&self) -> bool {
        self.nanos.unsigned_abs() >= i128::MAX.unsigned_abs()
    }

    fn integer(&self) -> Option<i64> {
        self.scale.filter(|scale| *scale >= 0).and_then(|_| i64::try_from(self.nanos / NANOS).ok())
    }
}

impl From<Quantity> for Value {
    fn from(quantity: Quantity) -> Value {
        Value::Quantity(Arc::new(quantity))
    }
}

fn scale(number: &str, suffix: &str) -> Option<i64> {
    let digits = number.trim_start_matches(['+', '-', '0']);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let whole = whole.len().max(1);
    if let Some(prefix) = suffix.strip_suffix('i') {
        let thousands = "KMGTPE".find(prefix)? + 1;
        return (fraction.is_empty() && whole + thousands * 3 <= 14).then_some(0);
    }
    let tens = match "num kMGTPE".find(if suffix.is_empty() { " " } else { suffix }) {
        Some(position) => position as i64 * 3 - 9,
        None => suffix.get(1..)?.parse::<i32>().ok()?.into(),
    };
    Some(tens - fraction.len() as i64).filter(|scale| *scale >= -9 && whole + fraction.len() <= 18)
}

fn one(args: &[Value]) -> Outcome<&Quantity> {
    let [Value::Quantity(quantity)] = args else { return Err(Fault::Mismatch) };
    Ok(quantity)
}

fn sign(_: &mut Meter, args: &[Value]) -> Outcome {
    Ok(one(args)?.nanos.cmp(&0).into())
}

fn compare(args: &[Value]) -> Outcome<Ordering> {
    let [Value::Quantity(a), Value::Quantity(b)] = args else { return Err(Fault::Mismatch) };
    Ok(a.compare(b))
}

fn combine(meter: &mut Meter, args: &[Value], operation: fn(i128, i128) -> Option<i128>) -> Outcome {
    let (a, b) = match args {
        [Value::Quantity(a), Value::Quantity(b)] => (a, **b),
        [Value::Quantity(a), Int(b)] => {
            (a, Quantity { nanos: i128::from(*b) * NANOS, approximate: *b as f64, scale: Some(0) })
        }
        _ => return Err(Fault::Mismatch),
    };
    meter.spend(PARSE_STEPS)?;
    let nanos = operation(a.nanos, b.nanos).filter(|_| !a.is_saturated() && !b.is_saturated()).ok_or_else(overflow)?;
    // The finer scale wins, but a zero has none to give.
    let scale = a.scale.zip(b.scale).map(|(of_a, of_b)| match (a.nanos, b.nanos) {
        (_, 0) => of_a,
        (0, _) => of_b,
        _ => of_a.min(of_b),
    });
    let short = scale.and_then(|scale| {
        let unit = 10i128.checked_pow(u32::try_from(scale + 9).ok()?)?;
        Some((i64::try_from(nanos / unit).ok()?, scale))
    });
    let written = short.map_or_else(|| format!("{nanos}n"), |(digits, scale)| format!("{digits}e{scale}"));
    let approximate = quantity::approx_f64(&written).ok_or_else(overflow)?;
    Ok(Quantity { nanos, approximate, scale: short.map(|(_, scale)| scale) }.into())
}
