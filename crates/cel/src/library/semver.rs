//! Kubernetes' semantic version library.

use std::cmp::Ordering;
use std::sync::Arc;

use semver::Version;

use super::Value::{self, Bool, Semver};
use super::{Fault, Function, Outcome, global, method, overflow};

pub const FUNCTIONS: &[Function] = &[
    global("semver", 1..=2, |_, args| {
        let (text, version) = parse(args)?;
        version.map(|version| Semver(Arc::new(version))).ok_or_else(|| Fault::invalid(text, "a semantic version"))
    }),
    global("isSemver", 1..=2, |_, args| Ok(parse(args)?.1.is_some().into())),
    method("major", 0..=0, |_, args| part(args, |version| version.major)),
    method("minor", 0..=0, |_, args| part(args, |version| version.minor)),
    method("patch", 0..=0, |_, args| part(args, |version| version.patch)),
    method("compareTo", 1..=1, |_, args| Ok(compare(args)?.into())),
    method("isGreaterThan", 1..=1, |_, args| Ok(compare(args)?.is_gt().into())),
    method("isLessThan", 1..=1, |_, args| Ok(compare(args)?.is_lt().into())),
];

fn parse(args: &[Value]) -> Outcome<(&str, Option<Version>)> {
    match args {
        [Value::String(text)] | [Value::String(text), Bool(false)] => Ok((text, Version::parse(text).ok())),
        [Value::String(text), Bool(true)] => Ok((text, Version::parse(&normalize(text)).ok())),
        _ => Err(Fault::Mismatch),
    }
}

/// Drops a `v` and leading zeros, and fills in a missing minor and patch.
fn normalize(text: &str) -> String {
    let mut parts: Vec<&str> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').collect();
    // `1.2-rc` has no place for the patch, and stays invalid.
    if !text.contains(['-', '+']) {
        parts.resize(3, "0");
    }
    let trim = |part: &str| match part.trim_start_matches('0') {
        _ if part.len() <= 1 => part.to_owned(),
        trimmed if trimmed.starts_with(|c: char| c.is_ascii_digit()) => trimmed.to_owned(),
        trimmed => format!("0{trimmed}"),
    };
    parts.into_iter().map(trim).collect::<Vec<_>>().join(".")
}

fn part(args: &[Value], field: fn(&Version) -> u64) -> Outcome {
    let [Semver(version)] = args else { return Err(Fault::Mismatch) };
    i64::try_from(field(version)).map(Value::Int).map_err(|_| overflow())
}

fn compare(args: &[Value]) -> Outcome<Ordering> {
    let [Semver(a), Semver(b)] = args else { return Err(Fault::Mismatch) };
    Ok(a.cmp_precedence(b))
}
