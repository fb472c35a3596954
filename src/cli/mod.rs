//! The command line: one file a subcommand.

mod agent;
mod completions;
mod controller;
mod crds;
mod debug;
mod explain;
mod help;
mod history;
mod membership;
mod operate;
mod options;
mod output;
mod plan;
mod queue;
#[cfg(test)]
mod reference;
mod running;
mod session;
mod source;
mod status;
mod table;
mod ui;

use std::env;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use api::text::printable;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

/// Chooses clusters for Open Cluster Management placements.
#[derive(Parser)]
#[command(name = "placewright", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Agent(Box<agent::Args>),
    Controller(Box<controller::Args>),
    Crds(crds::Args),
    Debug(Box<debug::Args>),
    Explain(Box<explain::Args>),
    Join(Box<membership::join::Args>),
    Leave(Box<membership::leave::Args>),
    Plan(Box<plan::Args>),
    Completions(completions::Args),
    /// Keep new workloads off clusters; those that are there stay
    Cordon(operate::cordon::Args),
    /// Open clusters to new workloads again, and stop their drain
    Uncordon(operate::cordon::Args),
    Status(Box<status::Args>),
    Ui(Box<ui::Args>),
    Drain(operate::drain::Args),
    Approve(operate::approve::Args),
    Freeze(operate::freeze::Freeze),
    Unfreeze(operate::freeze::Unfreeze),
    History(history::Args),
    Queue(Box<queue::Args>),
    Rebalance(operate::rebalance::Args),
    /// Stop the controller from writing anything, as for a restore
    Pause(operate::pause::Args),
    /// End a pause
    Resume(operate::pause::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Agent(args) => agent::run(*args),
            Self::Controller(args) => controller::run(*args),
            Self::Crds(args) => crds::run(args),
            Self::Debug(args) => debug::run(*args),
            Self::Explain(args) => explain::run(*args),
            Self::Join(args) => membership::join::run(*args),
            Self::Leave(args) => membership::leave::run(*args),
            Self::Plan(args) => plan::run(*args),
            Self::Completions(args) => completions::run(args, Cli::command()),
            Self::Cordon(args) => operate::cordon::cordon(&args),
            Self::Uncordon(args) => operate::cordon::uncordon(&args),
            Self::Status(args) => status::run(&args),
            Self::Ui(args) => ui::run(&args),
            Self::Drain(args) => operate::drain::run(&args),
            Self::Approve(args) => operate::approve::run(&args),
            Self::Freeze(args) => operate::freeze::freeze(&args),
            Self::Unfreeze(args) => operate::freeze::unfreeze(&args),
            Self::History(args) => history::run(&args),
            Self::Queue(args) => queue::run(&args),
            Self::Rebalance(args) => operate::rebalance::run(&args),
            Self::Pause(args) => operate::pause::pause(&args),
            Self::Resume(args) => operate::pause::resume(&args),
        }
    }
}

/// Runs the `placewright` command with the process's arguments.
pub fn main() -> ExitCode {
    crate::crypto::install();
    let mut command = help::grouped(help::with_what_ifs_in_one_line(Cli::command()));
    // kubectl runs the program `kubectl-placement` for `kubectl placement`.
    if env::args_os().next().is_some_and(|path| Path::new(&path).ends_with("kubectl-placement")) {
        command = command.bin_name("kubectl placement");
    }
    let cli = Cli::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit());
    cli.command.run().unwrap_or_else(|error| report(&error))
}

fn report(error: &anyhow::Error) -> ExitCode {
    // Only the error itself counts, not its causes: a connection to the hub can break in the same way.
    let outermost = error.chain().next().and_then(|error| error.downcast_ref::<io::Error>());
    if outermost.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let message = format!("{error:#}");
    let lines: Vec<_> = message.lines().map(printable).collect();
    // With standard error gone too, the exit code is all that is left to tell.
    let _ = writeln!(io::stderr(), "error: {}", lines.join("\n"));
    // As with `kubectl diff`, 1 is kept for "there are differences".
    ExitCode::from(2)
}
