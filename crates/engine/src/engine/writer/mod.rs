//! Works through each placement's writes, one at a time, and says which placement's goes next.

mod backoff;
mod bodies;
mod journal;
mod outbox;
mod place;
mod queue;
mod requests;

pub use backoff::Failure;
pub use requests::{Flight, Progress, Writer};
