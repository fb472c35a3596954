//! `placewright pause` and `placewright resume`

use std::process::ExitCode;

use anyhow::Result;

use super::Acting;
use super::settings::{Key, Update, update};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    acting: Acting,
}

pub fn pause(Args { acting }: &Args) -> Result<ExitCode> {
    let outcome = "Paused: no decision changes, not even for a lost cluster, until `placewright resume`";
    update(acting, &acting.session()?, |_| {
        Ok(Update { keys: vec![Key::Set("paused", "true".into())], outcome: outcome.into() })
    })
}

pub fn resume(Args { acting }: &Args) -> Result<ExitCode> {
    update(acting, &acting.session()?, |before| {
        let outcome = if before.paused { "Resumed" } else { "Not paused" }.into();
        Ok(Update { keys: vec![Key::Off("paused", "false")], outcome })
    })
}
