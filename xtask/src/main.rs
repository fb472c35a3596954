//! Development commands.

mod bench;
mod crds;
mod demo;
mod tools;
mod workspace;

use clap::Parser;

/// Development commands for Placewright.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the controller on a throwaway hub with the example fleet, and tell what happens
    Demo(demo::Args),
    /// Measure the controller, and optionally a peer, on a real API server
    Bench(bench::Args),
    /// Regenerate crds/, and the chart's copy, from the Rust types
    Crds,
    /// Find or install etcd, kube-apiserver, kube-controller-manager, kubectl and helm, and print a folder with them
    Tools,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Demo(args) => demo::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Crds => crds::run(),
        Task::Tools => tools::run(),
    }
}
