//! The commands that change a hub. Each only sets a taint, an annotation or a setting: the controller does the rest.

pub mod approve;
pub mod cordon;
pub mod drain;
pub mod freeze;
pub mod pause;
mod placements;
pub mod rebalance;
mod settings;
mod taints;

use std::fmt::Display;

use anyhow::Result;
use api::Kind;
use engine::Settings;
use jiff::Timestamp;
use plan::World;

use super::output::{say, warn};
use super::running::{Hub, Running};
use super::session::Session;
use crate::settings::Values;

#[derive(Clone, clap::Args)]
struct Acting {
    /// Say what would be done, and write nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    hub: Hub,
}

impl Acting {
    fn session(&self) -> Result<Session> {
        Session::open(&self.hub.connection)
    }

    /// Says what was done, or would have been.
    fn done(&self, what: impl Display) -> Result<()> {
        say(format_args!("{what}{}", if self.dry_run { " (dry run)" } else { "" }))
    }

    /// All that a forecast needs. It warns if no controller will act on the change.
    fn survey(&self, session: &Session) -> Result<(World, Settings, Timestamp)> {
        let mut world = session.world(&Kind::ALL)?;
        let (settings, running) = self.hub.settings(session, &Values::new());
        world.reports = session.reports(&settings.engine, running.as_ref().and_then(Running::announced_reports));
        if settings.paused {
            warn("the controller is paused, so nothing moves before `placewright resume`");
        } else if !self.dry_run && running.is_some_and(|it| it.announcement.is_some() && !it.is_alive) {
            warn("no controller holds the Lease, so nothing moves until one does");
        }
        Ok((world, settings.engine, Timestamp::now()))
    }
}
