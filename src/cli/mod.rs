//! The command line: one file a subcommand.

use std::process::ExitCode;

/// Runs the `placewright` command with the process's arguments.
pub fn main() -> ExitCode {
    ExitCode::SUCCESS
}
