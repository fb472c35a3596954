//! `placewright ui`

use std::convert::Infallible;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use plan::status::Finding;
use plan::survey::Survey;

use super::output::say;
use super::running::{Running, describe_controller};
use super::session::{Session, report_sources};
use super::source::{Loaded, Source, with_deep_stack};
use crate::settings::Given;
use crate::ui::{self, Mirror, Server};

/// Between two surveys of a hub that keeps changing. A survey that takes long is followed by a longer pause.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
const PAUSE_PER_SURVEY_TIME: u32 = 4;

/// Show the fleet, its placements, their moves and what-ifs in a browser
///
/// It serves a read-only page on 127.0.0.1, prints its address, and follows the hub until it is stopped. With -f it
/// shows only files.
#[derive(clap::Args)]
pub struct Args {
    /// Write the page to this file instead, as a snapshot that needs nothing else
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,

    /// Group the clusters by this label or claim at first [default: the region or cluster set, if they have one]
    #[arg(long, value_name = "KEY")]
    by: Option<String>,

    /// The port to listen on [default: any that is free]
    #[arg(long, value_name = "PORT", conflicts_with = "output")]
    port: Option<u16>,

    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    flags: Given,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let source = &args.source;
    let is_mixed = source.reads_hub() && (!source.files.is_empty() || source.assume_bound);
    ensure!(!is_mixed, "the page shows the hub as it is, or files alone; `plan --live` shows what an edit would do");
    with_deep_stack(|| match &args.output {
        Some(path) => write_snapshot(args, path),
        None if source.reads_hub() => follow_hub(args).map(|never| match never {}),
        None => {
            let survey = survey_once(args)?;
            let server = start_server(args)?;
            server.show(Ok(survey));
            say(server.address())?;
            server.wait()
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

fn start_server(args: &Args) -> Result<Server> {
    Server::start(args.port.unwrap_or(0), args.by.clone())
}

fn survey_once(args: &Args) -> Result<Survey> {
    let Loaded { world, settings, controller, now, .. } = args.source.load(&args.flags)?;
    let controller = describe_controller(&settings, controller.as_ref(), args.source.reads_hub());
    let survey = Survey::new(world, controller, &settings.engine, now)?;
    args.by.iter().try_for_each(|key| survey.by(key).map(drop)).context("--by")?;
    Ok(survey)
}

fn write_snapshot(args: &Args, path: &Path) -> Result<()> {
    let page = ui::snapshot(&survey_once(args)?, args.by.as_deref())?;
    fs::write(path, page).with_context(|| format!("can't write {}", path.display()))
}

fn follow_hub(args: &Args) -> Result<Infallible> {
    let (session, server) = (Session::open(args.source.connection())?, start_server(args)?);
    say(server.address())?;
    let (mut mirror, mut pause) = (Mirror::new(session.client.clone()), Duration::ZERO);
    loop {
        session.runtime.block_on(mirror.changed(pause));
        let began = Instant::now();
        server.show(survey_hub(args, &session, &mut mirror));
        pause = LEAST_PAUSE.max(began.elapsed() * PAUSE_PER_SURVEY_TIME);
    }
}

fn survey_hub(args: &Args, session: &Session, mirror: &mut Mirror) -> Result<Survey> {
    let (world, hub, mut doubts) = (mirror.world()?, &args.source.hub, Vec::from_iter(mirror.doubts()));
    let (settings, running) = hub.settings_or_error(session, &args.flags.values).unwrap_or_else(|error| {
        doubts.push(format!("The controller's settings can't be read, so a pause or a freeze may not show: {error:#}"));
        hub.settings(session, &args.flags.values)
    });
    mirror.follow_reports(report_sources(&settings.engine, running.as_ref().and_then(Running::announced_reports)));
    let controller = describe_controller(&settings, running.as_ref(), true);
    let mut survey = Survey::new(world, controller, &settings.engine, Timestamp::now())?;
    survey.headline.splice(..0, doubts.into_iter().map(Finding::problem));
    Ok(survey)
}
