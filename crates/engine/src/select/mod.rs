//! Label, claim and CEL selectors, compiled.

pub mod cel;
mod selector;

pub use selector::*;
