//! `placewright drain`

mod arrivals;
mod outlook;
mod progress;

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::pin::pin;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use api::text::{counted, some_of};
use api::{DRAIN_TAINT, Kind, REBALANCE_ANNOTATION, parse_duration};
use arrivals::Arrivals;
use engine::moves::drain::{interval_at, rate};
use engine::{Key, Object, Settings};
use jiff::Timestamp;
use plan::World;
use plan::drain::{Fate, Outlook, placements};
use progress::Progress;

use super::Acting;
use super::placements::{annotate, suppose};
use super::rebalance::request;
use super::taints::{Clusters, Edit};
use crate::cli::controller::stop_signal;
use crate::cli::output::say;
use crate::cli::session::Session;
use crate::cli::source::with_deep_stack;

/// After this long without a move, the hub is read again: what was to move may be blocked by now.
const STALL: Duration = Duration::from_secs(30);
/// The least time between two readings of the hub.
const REST: Duration = Duration::from_secs(1);
/// As a shell reports a program that SIGINT has ended.
const INTERRUPTED: u8 = 130;

/// Move workloads off clusters, a few at a time, and keep new ones away
///
/// It says what will move and what is blocked, taints the clusters, and follows the moves until the workloads are ready
/// elsewhere. The controller does the moving, so the drain goes on if this command ends. `uncordon` stops it.
///
/// The exit code is 0 when only placements that take every cluster are left, 1 if others are or, with --dry-run,
/// would be, or if a moved one doesn't become ready, 2 after an error, and 130 if it is interrupted.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    clusters: Clusters,

    /// How many placements a minute leave each cluster [default: that of a drain under way, else 10]
    #[arg(long, value_name = "N")]
    rate: Option<NonZeroU32>,

    /// Stop waiting after this long; 0s for never
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_duration)]
    timeout: Duration,

    /// Rebalance the sticky placements too, at the same rate, once the others have had their turn. This command does
    /// that, so it must keep running. A rebalance may change other clusters too
    #[arg(long)]
    include_sticky: bool,

    #[command(flatten)]
    acting: Acting,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    with_deep_stack(|| drain(args))
}

fn drain(args: &Args) -> Result<ExitCode> {
    let session = args.acting.session()?;
    let (mut world, settings, now) = args.acting.survey(&session)?;
    let clusters = args.clusters.among(&world)?;
    let under_way = |cluster| rate(drain_value(&world, cluster).unwrap_or_default());
    let rates: Vec<_> =
        clusters.iter().map(|it| args.rate.map_or_else(|| under_way(it), |rate| rate.get().into())).collect();
    let rate = rates.iter().copied().fold(f64::INFINITY, f64::min);
    let values: Vec<_> = rates.iter().map(ToString::to_string).collect();
    let edits = || clusters.iter().zip(values.iter().map(|value| Edit::Set { key: DRAIN_TAINT, value }));
    edits().try_for_each(|(cluster, edit)| suppose_taint(&mut world, cluster, edit, now))?;
    let outlook = look_ahead(world, &settings, now, &clusters, args.include_sticky)?;
    outlook::announce(&outlook, rate)?;
    for (cluster, edit) in edits() {
        let already = if edit.write(&session, cluster, args.acting.dry_run)? { "" } else { "already " };
        args.acting.done(format_args!("{cluster} {already}draining"))?;
    }
    if args.acting.dry_run {
        return Ok(ExitCode::from(u8::from(outlook.has_blocked())));
    }
    Drain { args, session: &session, clusters: &clusters, rate }
        .follow(outlook)
        .context("the drain goes on, but can't be followed")
}

fn look_ahead(
    mut world: World,
    settings: &Settings,
    now: Timestamp,
    clusters: &[Key],
    with_sticky: bool,
) -> Result<Outlook> {
    let mut outlook = Outlook::new(&world, settings, now, clusters)?;
    let sticky = placements(outlook.with(|fate| *fate == Fate::Sticky));
    if with_sticky && !sticky.is_empty() {
        sticky.into_iter().for_each(|key| suppose(&mut world, key, REBALANCE_ANNOTATION, &request()));
        outlook.include_sticky(Outlook::new(&world, settings, now, clusters)?);
    }
    Ok(outlook)
}

fn drain_value<'a>(world: &'a World, cluster: &Key) -> Option<&'a str> {
    let Object::Cluster(cluster, _) = world.get(Kind::ManagedCluster, cluster)? else { return None };
    cluster.spec.taints.iter().find(|taint| taint.key == DRAIN_TAINT).map(|taint| taint.value.as_str())
}

fn suppose_taint(world: &mut World, cluster: &Key, edit: Edit, now: Timestamp) -> Result<()> {
    let Some(Object::Cluster(_, json)) = world.get(Kind::ManagedCluster, cluster) else { return Ok(()) };
    let mut object = serde_json::from_str(json)?;
    if let Some(taints) = edit.applied(&object, Some(now)) {
        json_patch::merge(&mut object, &serde_json::json!({"spec": {"taints": taints}}));
        world.edit(
            Kind::ManagedCluster,
            cluster.clone(),
            Some(Object::decode(Kind::ManagedCluster, &object.to_string())?),
        );
    }
    Ok(())
}

struct Drain<'a> {
    args: &'a Args,
    session: &'a Session,
    clusters: &'a [Key],
    rate: f64,
}

impl Drain<'_> {
    fn follow(&self, mut outlook: Outlook) -> Result<ExitCode> {
        let runtime = &self.session.runtime;
        let mut interrupt = pin!(runtime.block_on(async { stop_signal() }).context("can't listen for signals")?);
        let mut progress = Progress::new(self.session, self.clusters);
        let (start, mut sticky) = (Instant::now(), StickyTurns::new());
        let (mut read_at, mut moved_at) = (start, start);
        let (mut arrivals, mut rest) = (Arrivals::default(), REST);
        arrivals.expect(&outlook);
        while outlook.moving().next().is_some()
            || read_at.saturating_duration_since(moved_at) < arrivals.patience(&outlook)
        {
            let is_interrupted = runtime.block_on(async {
                tokio::select! {
                    () = &mut interrupt => true,
                    () = progress.listen() => false,
                }
            });
            if is_interrupted {
                drop(progress);
                return self.say_how_to_stop("Interrupted").map(|()| ExitCode::from(INTERRUPTED));
            }
            if progress.show(outlook.moving().map(|(seat, _)| seat))? {
                moved_at = Instant::now();
            }
            if let Some(key) = sticky.next_due(&outlook, &progress, interval_at(self.rate)) {
                annotate(self.session, key, REBALANCE_ANNOTATION, &request())?;
            }

            let left = placements(outlook.moving().filter(|(seat, _)| progress.is_taken(seat)));
            let is_waiting = !left.is_empty() || outlook.moving().next().is_none();
            if is_waiting && !self.args.timeout.is_zero() && start.elapsed() >= self.args.timeout {
                drop(progress);
                if !left.is_empty() {
                    say(format_args!("{} yet to move: {}", counted(left.len(), "placement"), some_of(&left, 10)))?;
                }
                outlook::list_unready(&arrivals.unready(&outlook))?;
                outlook::list_blocked(&outlook)?;
                return self.say_how_to_stop("Timed out").map(|()| ExitCode::FAILURE);
            }
            let has_stalled = read_at.max(moved_at).elapsed() >= STALL;
            if has_stalled || ((left.is_empty() || progress.has_setback) && read_at.elapsed() >= rest) {
                let began = Instant::now();
                let (world, settings, now) = progress.suspend(|| self.args.acting.survey(self.session))?;
                if let Some(cluster) = self.clusters.iter().find(|cluster| is_uncordoned(&world, cluster)) {
                    drop(progress);
                    return say(format_args!("Someone has stopped the drain of {cluster}")).map(|()| ExitCode::FAILURE);
                }
                outlook = look_ahead(world, &settings, now, self.clusters, self.args.include_sticky)?;
                arrivals.expect(&outlook);
                // A large hub is read less often.
                (read_at, rest, progress.has_setback) = (Instant::now(), REST.max(3 * began.elapsed()), false);
            }
        }
        drop(progress);
        let unready = arrivals.unready(&outlook);
        outlook::conclude(&outlook, &unready)?;
        Ok(ExitCode::from(u8::from(outlook.has_blocked() || !unready.is_empty())))
    }

    fn say_how_to_stop(&self, why: &str) -> Result<()> {
        let names: Vec<_> = self.clusters.iter().map(|cluster| &*cluster.name).collect();
        say(format_args!("{why}. The drain goes on. To stop it: placewright uncordon {}", names.join(" ")))
    }
}

/// The controller gives sticky placements no turn, so theirs come after all others, at the same pace.
struct StickyTurns {
    given: BTreeSet<Key>,
    last_turn: Instant,
}

impl StickyTurns {
    fn new() -> Self {
        Self { given: BTreeSet::new(), last_turn: Instant::now() }
    }

    fn next_due<'a>(&mut self, outlook: &'a Outlook, progress: &Progress, interval: Duration) -> Option<&'a Key> {
        let waiting = || outlook.moving().filter(|(seat, _)| progress.awaits_turn(seat));
        if waiting().any(|(_, fate)| *fate == Fate::Moves) {
            self.last_turn = Instant::now();
        } else if self.last_turn.elapsed() >= interval {
            let key = waiting()
                .filter(|(_, fate)| **fate == Fate::Rebalances)
                .map(|((key, _), _)| key)
                .find(|key| self.given.insert((*key).clone()))?;
            self.last_turn = Instant::now();
            return Some(key);
        }
        None
    }
}

fn is_uncordoned(world: &World, cluster: &Key) -> bool {
    world.get(Kind::ManagedCluster, cluster).is_some() && drain_value(world, cluster).is_none()
}
