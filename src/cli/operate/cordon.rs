//! `placewright cordon` and `placewright uncordon`

use std::process::ExitCode;

use anyhow::Result;
use api::{CORDON_TAINT, DRAIN_TAINT, Kind};

use super::Acting;
use super::taints::{Clusters, Edit};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    clusters: Clusters,

    #[command(flatten)]
    acting: Acting,
}

pub fn cordon(args: &Args) -> Result<ExitCode> {
    edit(args, Edit::Set { key: CORDON_TAINT, value: "" }, "cordoned")
}

pub fn uncordon(args: &Args) -> Result<ExitCode> {
    edit(args, Edit::Remove(&[CORDON_TAINT, DRAIN_TAINT]), "uncordoned")
}

fn edit(Args { clusters, acting }: &Args, edit: Edit, state: &str) -> Result<ExitCode> {
    let session = acting.session()?;
    for cluster in clusters.among(&session.world(&[Kind::ManagedCluster])?)? {
        let already = if edit.write(&session, &cluster, acting.dry_run)? { "" } else { "already " };
        acting.done(format_args!("{cluster} {already}{state}"))?;
    }
    Ok(ExitCode::SUCCESS)
}
