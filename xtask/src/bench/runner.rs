//! Runs the chosen scenarios, and prints each table when it is done. A failure costs only its own figures.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use testhub::load::Load;

use super::figures::{Column, Report};
use super::scenarios::{self, Scenario};
use super::session::{Election, Session};
use super::trial::Trial;
use super::{Args, Contender, Variant, chart, features, steady, table, views};

pub const ALL: &str = "all";
pub const STANDARD: &str = "standard";
pub const ABOUT_STANDARD: &str = "A mix of placements, under 20 small score moves and 5 heartbeats a second";

/// Beyond the standard load, a peer's slower sample is only a bound, so that it doesn't hold up the run.
const PEER_LIMIT: Duration = Duration::from_secs(30);

/// For a scenario that measures only Placewright, and has a table of its own.
type MeasureTable = fn(&Args, &Path) -> Result<String>;

struct Runner<'a> {
    args: &'a Args,
    /// The hub that all other scenarios share.
    shared: Option<Session>,
    failures: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let contenders = args.contenders()?;
    let mut runner = Runner { args, shared: None, failures: Vec::new() };
    println!("{}", table::LEGEND);
    let tables: [(_, _, MeasureTable); 2] =
        [(features::NAME, features::ABOUT, features::run), (views::NAME, views::ABOUT, views::run)];
    for (name, about, measure) in tables.into_iter().filter(|(name, ..)| args.wants(name)) {
        let table = measure(args, &args.contender(Variant::Placewright)?.binary)?;
        println!("\n## {name}\n\n{about}, seed {}.\n\n{table}", args.seed);
    }
    if args.wants(STANDARD) {
        let report = section(STANDARD, ABOUT_STANDARD, || runner.standard(&contenders));
        if let Some(path) = &args.chart {
            std::fs::write(path, chart::render(&report)).with_context(|| format!("writing {}", path.display()))?;
        }
    }
    for scenario in scenarios::ALL.iter().filter(|scenario| args.wants(scenario.name)) {
        let able: Vec<_> = contenders.iter().filter(|contender| scenario.with_peer || !contender.is_peer).collect();
        if !able.is_empty() {
            section(scenario.name, scenario.about, || runner.scenario(scenario, &able));
        }
    }
    ensure!(runner.failures.is_empty(), "these failed: {}", runner.failures.join("; "));
    Ok(())
}

pub fn title(load: &Load) -> String {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!(
        "{} clusters × {} placements on {cores} cores, seed {}",
        load.clusters.len(),
        load.placements.len(),
        load.seed
    )
}

fn section(name: &str, about: &str, measure: impl FnOnce() -> Report) -> Report {
    eprintln!("Scenario {name}");
    let (start, report) = (Instant::now(), measure());
    println!("\n## {name}\n\n{about}.\n{}", table::render(&report).trim_end());
    eprintln!("Scenario {name} took {:.0?}", start.elapsed());
    report
}

impl Runner<'_> {
    /// Each contender gets a new hub, since its cold start is compared.
    fn standard(&mut self, contenders: &[Contender]) -> Report {
        let (args, mut columns) = (self.args, Vec::new());
        for contender in contenders {
            columns.push(self.column(STANDARD, contender, |column| {
                let session = args.standard_session()?;
                steady::standard(&mut Trial::start(&session, contender, Election::Off, session.timeout, column)?)
            }));
        }
        Report { title: title(&args.standard_load()), columns }
    }

    /// The contenders take turns on one load.
    fn scenario(&mut self, scenario: &Scenario, contenders: &[&Contender]) -> Report {
        let (args, mut columns) = (self.args, Vec::new());
        let mut shared = self.shared.take();
        for (turn, contender) in contenders.iter().enumerate() {
            columns.push(self.column(scenario.name, contender, |column| {
                // After a failure the hub's state is unknown, so it is only put back on success.
                let needs_load = turn == 0 || shared.is_none();
                let mut session = shared.take().map_or_else(|| args.new_session(), Ok)?;
                if needs_load {
                    session.put(scenario.load(args))?;
                }
                let limit = if contender.is_peer { session.timeout.min(PEER_LIMIT) } else { session.timeout };
                let mut trial = Trial::start(&session, contender, scenario.election, limit, column)?;
                (scenario.measure)(&mut trial)?;
                if trial.controller.is_running() {
                    // A backlog would be the next contender's.
                    if turn + 1 < contenders.len() {
                        trial.rests()?;
                    }
                    trial.stop();
                }
                drop(trial);
                shared = Some(session);
                Ok(())
            }));
        }
        self.shared = shared;
        Report { title: title(&scenario.load(args)), columns }
    }

    /// Keeps what was measured before an error. The hub's helpers panic on a refused request.
    fn column(
        &mut self,
        scenario: &str,
        contender: &Contender,
        measure: impl FnOnce(&mut Column) -> Result<()>,
    ) -> Column {
        let mut column = Column::new(&contender.name);
        let result = catch_unwind(AssertUnwindSafe(|| measure(&mut column)));
        if let Err(error) = result.unwrap_or_else(|_| Err(anyhow!("the benchmark panicked"))) {
            let error = format!("{error:#}");
            eprintln!("error: {error}");
            column.note(&format!("was not measured to the end: {}", error.lines().next().unwrap_or_default()));
            self.failures.push(format!("{scenario} ({})", contender.name));
        }
        column
    }
}
