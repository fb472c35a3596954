//! End-to-end tests: the real binary on a real API server.

#![cfg(test)]

mod harness;
pub mod support;
