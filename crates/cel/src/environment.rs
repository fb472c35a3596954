//! What the caller adds to the language: names when compiling, and their values when evaluating.

use super::error::Fault;
use super::meter::Meter;
use super::value::{Outcome, Value};

#[derive(Clone, Copy, Debug)]
pub struct Environment<'a> {
    pub variables: &'a [&'a str],
    /// What to tell someone who names a variable that resembles none of them.
    pub hint: &'a str,
    pub method: Option<Method<'a>>,
}

/// A function with a receiver and one argument, which [`Activation::call`] answers.
#[derive(Clone, Copy, Debug)]
pub struct Method<'a> {
    pub name: &'a str,
    /// How it is written, for error messages.
    pub form: &'a str,
}

/// The values of an [`Environment`] for one evaluation. Each is asked for only once an expression reaches it.
pub trait Activation {
    /// By its position in [`Environment::variables`].
    fn variable(&self, index: usize) -> Outcome<&Value>;

    /// Must charge `meter` for any work that can grow.
    fn call(&self, receiver: Receiver, argument: &Value, meter: &mut Meter) -> Outcome;
}

pub enum Receiver {
    /// Left unread, since the method may not need its value.
    Variable(usize),
    Computed(Value),
}

/// For working out constants.
pub(crate) struct Unbound;

impl Activation for Unbound {
    fn variable(&self, _: usize) -> Outcome<&Value> {
        Err(Fault::other("a constant has no variables"))
    }

    fn call(&self, _: Receiver, _: &Value, _: &mut Meter) -> Outcome {
        Err(Fault::Mismatch)
    }
}
