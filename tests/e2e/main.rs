//! End-to-end tests: the real binary on a real API server.

#![cfg(test)]

mod agent;
mod agent_manual;
mod chart;
mod chart_guards;
mod chart_lifecycle;
mod crds;
mod faults;
mod harness;
mod leadership;
mod recovery;
mod server;
pub mod support;
mod trial;
