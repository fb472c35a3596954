//! Optional values. `or`, `orValue`, `optMap` and `optFlatMap` are lazy, so the evaluator has them.

use super::{Fault, Function, Meter, Outcome, Value, global, list, method};

pub const FUNCTIONS: &[Function] = &[
    global("optional.none", 0..=0, |_, _| Ok(Value::Optional(None))),
    global("optional.of", 1..=1, |_, args| Ok(Value::optional(args.first().cloned()))),
    global("optional.ofNonZeroValue", 1..=1, |_, args| {
        Ok(Value::optional(args.first().filter(|value| !is_zero(value)).cloned()))
    }),
    global("optional.unwrap", 1..=1, present),
    method("unwrapOpt", 0..=0, present),
    method("hasValue", 0..=0, |_, args| Ok(content(args)?.is_some().into())),
    method("value", 0..=0, |_, args| content(args)?.cloned().ok_or_else(|| Fault::other("the optional has no value"))),
    method("first", 0..=0, |_, args| Ok(Value::optional(list(args)?.first().cloned()))),
    method("last", 0..=0, |_, args| Ok(Value::optional(list(args)?.last().cloned()))),
];

fn content(args: &[Value]) -> Outcome<Option<&Value>> {
    match args {
        [Value::Optional(value)] => Ok(value.as_deref()),
        _ => Err(Fault::Mismatch),
    }
}

fn present(meter: &mut Meter, args: &[Value]) -> Outcome {
    let items = list(args)?;
    meter.spend(items.len())?;
    items.chunks(1).filter_map(|item| content(item).map(Option::<&Value>::cloned).transpose()).collect()
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) | Value::Duration(0) => true,
        Value::String(_) | Value::Bytes(_) => value.text_len() == 0,
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.entries().is_empty(),
        Value::Timestamp(at) => at.timestamp() == super::time::FIRST_SECOND && at.timestamp_subsec_nanos() == 0,
        other => other.as_number() == Some(0.0),
    }
}
