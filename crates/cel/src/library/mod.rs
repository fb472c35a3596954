//! The functions and operators, one file a library.
//!
//! The evaluator has already paid for one pass over the text of each argument. A function pays for anything more:
//! walking a list, or a result that can be larger than its arguments.

mod conversions;
mod formats;
mod lists;
mod network;
mod operators;
mod optionals;
mod quantity;
mod re2;
mod regex;
mod semver;
mod strings;
mod template;
mod time;
mod url;

use std::ops::RangeInclusive;

pub use self::regex::{Pattern, Search};
pub use self::template::check_template;
use super::error::Fault;
use super::meter::Meter;
use super::value::{Outcome, Value};

/// The most arguments that a function takes, its receiver included.
pub const MAX_ARGS: usize = 4;

/// Gets the receiver, if any, as its first argument. Returns [`Fault::Mismatch`] for types that it doesn't take.
type Run = fn(&mut Meter, &[Value]) -> Outcome;

/// Several may share a name, such as `indexOf` of lists and of strings.
#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    has_receiver: bool,
    /// How many arguments stand between its brackets.
    arity: RangeInclusive<usize>,
    pub run: Run,
}

pub fn functions() -> impl Iterator<Item = &'static Function> {
    [
        operators::FUNCTIONS,
        conversions::FUNCTIONS,
        formats::FUNCTIONS,
        lists::FUNCTIONS,
        network::FUNCTIONS,
        optionals::FUNCTIONS,
        quantity::FUNCTIONS,
        semver::FUNCTIONS,
        strings::FUNCTIONS,
        template::FUNCTIONS,
        time::FUNCTIONS,
        url::FUNCTIONS,
    ]
    .into_iter()
    .flatten()
}

const fn global(name: &'static str, arity: RangeInclusive<usize>, run: Run) -> Function {
    Function { name, has_receiver: false, arity, run }
}

const fn method(name: &'static str, arity: RangeInclusive<usize>, run: Run) -> Function {
    Function { name, has_receiver: true, arity, run }
}

impl Function {
    pub fn takes(&self, receiver: bool, arguments: usize) -> bool {
        self.has_receiver == receiver && self.arity.contains(&arguments)
    }

    pub fn is_operator(&self) -> bool {
        self.shown_name() != self.name
    }

    /// `+` for the parser's `_+_`.
    pub fn shown_name(&self) -> &'static str {
        self.name.trim_matches(['_', '@'])
    }

    /// The ways to call it, such as `x.split(_)` and `x.split(_, _)`.
    pub fn forms(&self) -> impl Iterator<Item = String> {
        let receiver = if self.has_receiver { "x." } else { "" };
        self.arity.clone().map(move |count| format!("{receiver}{}({})", self.name, vec!["_"; count].join(", ")))
    }
}

/// The argument of a function that takes one string.
fn text(args: &[Value]) -> Outcome<&str> {
    match args {
        [Value::String(text)] => Ok(text),
        _ => Err(Fault::Mismatch),
    }
}

/// The argument of a function that takes one list.
fn list(args: &[Value]) -> Outcome<&[Value]> {
    match args {
        [Value::List(items)] => Ok(items),
        _ => Err(Fault::Mismatch),
    }
}

fn overflow() -> Fault {
    Fault::other("the result is out of range")
}
