//! Label, claim and CEL selectors, compiled.

pub mod cel;
