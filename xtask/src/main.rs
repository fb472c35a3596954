//! Development commands.

mod bench;
mod crds;
mod demo;
mod fleet;
mod hub;
mod image;
mod release_check;
mod tools;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

/// Development commands for Placewright.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the controller on a throwaway hub with the example fleet, and tell what happens
    Demo(demo::Args),
    /// Keep a throwaway hub running, with the example fleet and the controller, to follow the manual on
    Hub(hub::Args),
    /// Measure the controller, and optionally a peer, on a real API server
    Bench(bench::Args),
    /// Regenerate crds/, and the chart's copy, from the Rust types
    Crds,
    /// Run a hub and its clusters in Docker containers, and check outages, takeovers and an upgrade
    Fleet(fleet::Args),
    /// Build the static binary, and write the container image as an archive for `docker load`
    Image(image::Args),
    /// Run the checks that are too slow for every change
    ReleaseCheck(release_check::Args),
    /// Find or install etcd, kube-apiserver, kube-controller-manager, kubectl and helm, and print a folder with them
    Tools,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Demo(args) => demo::run(&args),
        Task::Hub(args) => hub::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Crds => crds::run(),
        Task::Fleet(args) => fleet::run(&args),
        Task::Image(args) => image::run(args),
        Task::ReleaseCheck(args) => release_check::run(&args),
        Task::Tools => tools::gather().map(|folder| println!("{}", folder.display())),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
