//! What reaches the task that owns the engine.

use std::time::Duration;

use api::Kind;
use engine::{Engine, Event, Reply, Request};

use super::events::Record;
use super::rivals::Checked;
use super::tenure::Term;
use super::trail::Departure;
use crate::hub::Failure;
use crate::settings::Effective;

/// Beyond this many unread messages, the watches wait.
pub const INBOX: usize = 1024;

pub enum Message {
    Engine(Event),
    /// This kind is listed, and what was sent about it has all that the leaders before this term wrote.
    Current(Kind, Option<Term>),
    /// The settings, as read no earlier than the start of this term.
    Settings(Box<Effective>, Option<Term>),
    /// The other writers' Leases have been looked at.
    RivalsChecked(Checked),
    Sent(Box<Sent>),
    /// A CEL job's result and the time that it took. There is none if it panicked.
    Computed(Option<(Event, Duration)>),
    Inspect(Box<dyn FnOnce(&Engine) + Send>),
}

/// How a request ended. The result is absent if the term ended first.
pub enum Sent {
    Request(Departure, Request, Duration, Option<Result<Reply, Failure>>),
    Event(Record, Option<Result<(), Failure>>),
}
