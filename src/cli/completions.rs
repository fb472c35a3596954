//! `placewright completions`

use std::process::ExitCode;

use clap_complete::Shell;

use super::output::print;

/// Print the script that completes this command in a shell
#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(Args { shell }: Args, mut command: clap::Command) -> anyhow::Result<ExitCode> {
    // The generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "placewright", &mut script);
    print(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
