//! End-to-end tests: the real binary on a real API server.

#![cfg(test)]

mod accidents;
mod agent;
mod autoscaling;
mod backup;
mod chart;
mod chart_guards;
mod chart_lifecycle;
mod chart_tenants;
mod compatibility;
mod crds;
mod dashboard;
mod debug;
mod explain;
mod faults;
mod harness;
mod history;
mod join;
mod kubeconfigs;
mod leadership;
mod manual;
mod night;
mod operating;
mod plan;
mod plan_files;
mod plan_gate;
mod plan_live;
mod plan_random;
mod readiness;
mod recovery;
mod restore;
mod schedulers;
mod scheduling;
mod server;
mod settings;
mod side_jobs;
mod status;
pub mod support;
mod trial;
mod ui;
