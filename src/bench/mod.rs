//! Benchmarks that need the crate's insides, one module each, started from `benches/`. Not a stable interface.

pub mod agent;
pub mod engine;

use anyhow::Context;

/// The most memory that this process has had resident, as Linux reports it.
fn peak_resident_mib() -> anyhow::Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status").context("reading /proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(peak.context("/proc/self/status has no VmHWM")?.trim().parse::<f64>()? / 1024.0)
}
