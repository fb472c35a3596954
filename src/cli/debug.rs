//! `placewright debug`.

use std::process::ExitCode;

use anyhow::Result;

use super::controller;
use crate::controller::Role;

/// Serve the controller's debug route without ever writing or taking the Lease
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    controller: controller::Args,
}

pub fn run(args: Args) -> Result<ExitCode> {
    controller::serve(args.controller, Role::Observer)
}
