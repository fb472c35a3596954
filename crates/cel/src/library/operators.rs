//! Arithmetic, comparison, `in` and `size`.

use std::cmp::Ordering;

use cel::common::ast::operators as names;

use super::Value::{self, Bool, Bytes, Double, Duration, Int, List, Map, Timestamp, Uint};
use super::{Fault, Function, Meter, Outcome, global, method, overflow, time};

pub const FUNCTIONS: &[Function] = &[
    global(names::EQUALS, 2..=2, |meter, args| equal(meter, args).map(Bool)),
    global(names::NOT_EQUALS, 2..=2, |meter, args| equal(meter, args).map(|equal| Bool(!equal))),
    global(names::LESS, 2..=2, |_, args| Ok(order(args)?.is_lt().into())),
    global(names::LESS_EQUALS, 2..=2, |_, args| Ok(order(args)?.is_le().into())),
    global(names::GREATER, 2..=2, |_, args| Ok(order(args)?.is_gt().into())),
    global(names::GREATER_EQUALS, 2..=2, |_, args| Ok(order(args)?.is_ge().into())),
    global(names::ADD, 2..=2, add),
    global(names::SUBSTRACT, 2..=2, subtract),
    global(names::MULTIPLY, 2..=2, multiply),
    global(names::DIVIDE, 2..=2, divide),
    global(names::MODULO, 2..=2, remainder),
    global(names::NEGATE, 1..=1, negate),
    global(names::LOGICAL_NOT, 1..=1, not),
    global(names::IN, 2..=2, contained),
    global("size", 1..=1, size),
    method("size", 0..=0, size),
];

fn equal(meter: &mut Meter, args: &[Value]) -> Outcome<bool> {
    let [a, b] = args else { return Err(Fault::Mismatch) };
    // Kubernetes' types compare only with their own kind, which catches `quantity(x) == "1Gi"`.
    let strict = matches!(
        a,
        Value::Quantity(_) | Value::Semver(_) | Value::Url(_) | Value::Ip(_) | Value::Cidr(_) | Value::Format(_)
    );
    if strict && !matches!(b, Value::Null) && a.type_name() != b.type_name() {
        return Err(Fault::Mismatch);
    }
    a.equals(b, meter)
}

fn order(args: &[Value]) -> Outcome<Ordering> {
    let [a, b] = args else { return Err(Fault::Mismatch) };
    a.order(b).ok_or_else(|| match (a.as_number(), b.as_number()) {
        (Some(_), Some(_)) => Fault::other("NaN has no order"),
        _ => Fault::Mismatch,
    })
}

pub fn add(meter: &mut Meter, args: &[Value]) -> Outcome {
    match args {
        [Int(a), Int(b)] => a.checked_add(*b).map(Int).ok_or_else(overflow),
        [Uint(a), Uint(b)] => a.checked_add(*b).map(Uint).ok_or_else(overflow),
        [Double(a), Double(b)] => Ok(Double(a + b)),
        [Duration(a), Duration(b)] => a.checked_add(*b).map(Duration).ok_or_else(overflow),
        [Timestamp(at), Duration(by)] | [Duration(by), Timestamp(at)] => time::shift(at, (*by).into()),
        [Value::String(a), Value::String(b)] => Ok([&**a, &**b].concat().into()),
        [Bytes(a), Bytes(b)] => Ok(Bytes([&**a, &**b].concat().into())),
        [List(a), List(b)] => {
            meter.spend(a.len() + b.len())?;
            Ok(a.iter().chain(b.iter()).cloned().collect())
        }
        _ => Err(Fault::Mismatch),
    }
}

fn subtract(_: &mut Meter, args: &[Value]) -> Outcome {
    match args {
        [Int(a), Int(b)] => a.checked_sub(*b).map(Int).ok_or_else(overflow),
        [Uint(a), Uint(b)] => a.checked_sub(*b).map(Uint).ok_or_else(overflow),
        [Double(a), Double(b)] => Ok(Double(a - b)),
        [Duration(a), Duration(b)] => a.checked_sub(*b).map(Duration).ok_or_else(overflow),
        [Timestamp(at), Duration(by)] => time::shift(at, -i128::from(*by)),
        [Timestamp(a), Timestamp(b)] => (*a - *b).num_nanoseconds().map(Duration).ok_or_else(overflow),
        _ => Err(Fault::Mismatch),
    }
}

fn multiply(_: &mut Meter, args: &[Value]) -> Outcome {
    match args {
        [Int(a), Int(b)] => a.checked_mul(*b).map(Int).ok_or_else(overflow),
        [Uint(a), Uint(b)] => a.checked_mul(*b).map(Uint).ok_or_else(overflow),
        [Double(a), Double(b)] => Ok(Double(a * b)),
        _ => Err(Fault::Mismatch),
    }
}

fn divide(_: &mut Meter, args: &[Value]) -> Outcome {
    match args {
        [Int(_), Int(0)] | [Uint(_), Uint(0)] => Err(Fault::other("division by zero")),
        [Int(a), Int(b)] => a.checked_div(*b).map(Int).ok_or_else(overflow),
        [Uint(a), Uint(b)] => Ok(Uint(a / b)),
        [Double(a), Double(b)] => Ok(Double(a / b)),
        _ => Err(Fault::Mismatch),
    }
}

fn remainder(_: &mut Meter, args: &[Value]) -> Outcome {
    match args {
        [Int(_), Int(0)] | [Uint(_), Uint(0)] => Err(Fault::other("division by zero")),
        [Int(a), Int(b)] => a.checked_rem(*b).map(Int).ok_or_else(overflow),
        [Uint(a), Uint(b)] => Ok(Uint(a % b)),
        _ => Err(Fault::Mismatch),
    }
}

fn negate(_: &mut Meter, args: &[Value]) -> Outcome {
    match args {
        [Int(number)] => number.checked_neg().map(Int).ok_or_else(overflow),
        [Double(number)] => Ok(Double(-number)),
        _ => Err(Fault::Mismatch),
    }
}

fn not(_: &mut Meter, args: &[Value]) -> Outcome {
    let [Bool(flag)] = args else { return Err(Fault::Mismatch) };
    Ok(Bool(!flag))
}

fn contained(meter: &mut Meter, args: &[Value]) -> Outcome {
    match args {
        [wanted, List(items)] => Ok(position(meter, items.iter().enumerate(), wanted)?.is_some().into()),
        [key, Map(map)] => Ok(map.get(key).is_some().into()),
        _ => Err(Fault::Mismatch),
    }
}

fn size(_: &mut Meter, args: &[Value]) -> Outcome {
    Ok(Value::count(match args {
        [Value::String(text)] => text.chars().count(),
        [Bytes(bytes)] => bytes.len(),
        [List(items)] => items.len(),
        [Map(map)] => map.entries().len(),
        _ => return Err(Fault::Mismatch),
    }))
}

pub fn position<'a>(
    meter: &mut Meter,
    items: impl Iterator<Item = (usize, &'a Value)>,
    wanted: &Value,
) -> Outcome<Option<usize>> {
    for (index, item) in items {
        if item.equals(wanted, meter)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}
