//! Kubernetes' list library.

use std::cmp::Ordering;

use super::Value::{self, Double, Duration, Int, List, Uint};
use super::{Fault, Function, Meter, Outcome, list, method, operators};

pub const FUNCTIONS: &[Function] = &[
    method("isSorted", 0..=0, is_sorted),
    method("sum", 0..=0, sum),
    method("min", 0..=0, |meter, args| extreme(meter, args, Ordering::Less)),
    method("max", 0..=0, |meter, args| extreme(meter, args, Ordering::Greater)),
    method("indexOf", 1..=1, |meter, args| {
        let [List(items), wanted] = args else { return Err(Fault::Mismatch) };
        Ok(operators::position(meter, items.iter().enumerate(), wanted)?.map_or(Int(-1), Value::count))
    }),
    method("lastIndexOf", 1..=1, |meter, args| {
        let [List(items), wanted] = args else { return Err(Fault::Mismatch) };
        Ok(operators::position(meter, items.iter().enumerate().rev(), wanted)?.map_or(Int(-1), Value::count))
    }),
];

/// A list whose elements all have a type with an order. As in Kubernetes, two that can't be compared count as equal.
fn ordered<'a>(meter: &mut Meter, args: &'a [Value]) -> Outcome<&'a [Value]> {
    let items = list(args)?;
    for item in items {
        meter.spend(1)?;
        meter.spend_bytes(item.text_len())?;
        if item.as_number().is_none() && item.order(item).is_none() {
            return Err(Fault::Mismatch);
        }
    }
    Ok(items)
}

fn is_sorted(meter: &mut Meter, args: &[Value]) -> Outcome {
    Ok(ordered(meter, args)?.is_sorted_by(|a, b| a.order(b) != Some(Ordering::Greater)).into())
}

fn extreme(meter: &mut Meter, args: &[Value], better: Ordering) -> Outcome {
    let items = ordered(meter, args)?.iter();
    let best = items.reduce(|best, item| if item.order(best) == Some(better) { item } else { best });
    best.cloned().ok_or_else(|| Fault::other("an empty list has no min or max"))
}

fn sum(meter: &mut Meter, args: &[Value]) -> Outcome {
    let items = list(args)?;
    meter.spend(items.len())?;
    let zero = match items.first() {
        None | Some(Int(_)) => Int(0),
        Some(Uint(_)) => Uint(0),
        Some(Double(_)) => Double(0.0),
        Some(Duration(_)) => Duration(0),
        Some(_) => return Err(Fault::Mismatch),
    };
    items.iter().try_fold(zero, |total, item| operators::add(meter, &[total, item.clone()]))
}
