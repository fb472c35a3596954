//! The CPU that each feature takes through each interface, on a small hub and on one ten times as large.

mod loads;

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use comfy_table::presets::ASCII_MARKDOWN;
use comfy_table::{CellAlignment, Table};
pub use loads::ALL;
use loads::{Feature, Workload};
use serde_json::json;
use testhub::kind::key_of;
use testhub::objects::{Object, application};
use testhub::{Process, on_threads};

use super::churn::send_drift;
use super::figures::Figure;
use super::session::{CONCURRENCY, Session};
use super::trial::cpu_figure;
use super::{Args, accounts};

pub const NAME: &str = "features";
pub const ABOUT: &str =
    "Seconds of CPU for each feature through each interface, at 200 clusters × 500 placements and at ten times both";

const SIZES: [(usize, usize); 2] = [(200, 500), (2000, 5000)];
const ON_FILES: [&str; 2] = ["plan", "plan --base"];
const ON_A_HUB: [&str; 6] = ["controller", "plan --live", "explain", "status", "queue", "drain --dry-run"];
const SCORE_CHANGES: usize = 200;
/// Longer than gathering lasts.
const QUIET: Duration = Duration::from_secs(6);

pub fn run(args: &Args, binary: &Path) -> Result<String> {
    let mut table = Table::new();
    let on_a_hub = ON_A_HUB.into_iter().filter(|_| !args.only_files);
    table.load_preset(ASCII_MARKDOWN).set_header([""].into_iter().chain(ON_FILES).chain(on_a_hub));
    let temporary = tempfile::tempdir()?;
    let folder = args.keep_files.as_deref().unwrap_or(temporary.path());
    for feature in ALL.iter().filter(|it| args.features.is_empty() || args.features.iter().any(|name| name == it.name))
    {
        let mut sizes = Vec::new();
        for (clusters, placements) in
            SIZES.map(|(clusters, placements)| (args.scaled(clusters), args.scaled(placements)))
        {
            let workload = feature.workload(args.seed, clusters, placements);
            let mut cells = on_files(args, binary, &workload, &folder.join(format!("{}-{clusters}", feature.name)))?;
            if !args.only_files {
                cells.extend(on_hub(args, binary, feature, workload)?);
            }
            eprintln!(
                "  {} on {clusters} clusters: {}",
                feature.name,
                Vec::from_iter(cells.iter().map(show)).join(" ")
            );
            sizes.push(cells);
        }
        let cells = sizes[0].iter().zip(&sizes[1]).map(|(small, large)| format!("{} / {}", show(small), show(large)));
        table.add_row([feature.name.to_owned()].into_iter().chain(cells));
    }
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    Ok(table.to_string())
}

fn show(figure: &Figure) -> String {
    match figure {
        Figure::Exactly(seconds) => format!("{seconds:.2}"),
        Figure::Over(seconds) => format!("> {seconds:.0}"),
        Figure::Under(seconds) => format!("< {seconds:.2}"),
    }
}

fn on_files(args: &Args, binary: &Path, workload: &Workload, folder: &Path) -> Result<Vec<Figure>> {
    fs::create_dir_all(folder)?;
    let (before, after) = (folder.join("before.yaml"), folder.join("after.yaml"));
    fs::write(&before, serde_saphyr::to_string_multiple(&workload.load.objects())?)?;
    fs::write(&after, serde_saphyr::to_string_multiple(&workload.after())?)?;
    let plan = || {
        let mut command = Command::new(binary);
        command.arg("plan").args(&workload.flags).arg("-f").arg(&after);
        command
    };
    Ok(vec![time(args, &mut plan())?, time(args, plan().arg("--base").arg(&before))?])
}

/// The controller's figure is for a cold start, the change and some changes of scores. The commands come after those.
fn on_hub(args: &Args, binary: &Path, feature: &Feature, workload: Workload) -> Result<Vec<Figure>> {
    let (placement, mut session) = (workload.first_placement(), args.new_session()?);
    let Workload { load, changed, flags } = workload;
    session.put(load)?;
    let hub = &session.hub;
    if feature.has_reports {
        hub.install_consumer_crds()?;
    }
    let account = hub.kubeconfig_for_service_account(accounts::OURS);
    let controller = hub.controller(binary).args(&flags).kubeconfig(account).elect().try_start()?;
    controller.wait_for_log("leading");
    ensure!(session.rests_within(&controller, session.timeout)?, "the cold start did not end");
    if feature.has_reports {
        hub.try_create_all(reports(&session))?;
    }
    on_threads(CONCURRENCY, &changed, |object| apply(&session, object))?;
    let has_rested = rests(&session, &controller)?;
    send_drift(&session, SCORE_CHANGES)?;
    let has_rested = has_rested && session.rests_within(&controller, session.timeout)?;
    let cpu = controller.cpu_seconds()?;

    let cluster = &session.load.clusters[1].name;
    let commands: [&[&str]; 5] =
        [&["plan", "--live"], &["explain", &placement], &["status"], &["queue"], &["drain", "--dry-run", cluster]];
    let of_commands = commands.into_iter().map(|words| time(args, hub.command(binary).args(words)));
    [Ok(if has_rested { Figure::Exactly(cpu) } else { Figure::Over(cpu) })].into_iter().chain(of_commands).collect()
}

fn reports(session: &Session) -> Vec<Object> {
    let state = session.mirror.state();
    let of_decision = |(key, decision): (&String, &super::mirror::Decision)| {
        let placement = key.strip_suffix("-decision-1").unwrap_or(key);
        Vec::from_iter(decision.clusters.iter().map(|cluster| application(placement, cluster, "Healthy")))
    };
    state.decisions.iter().flat_map(of_decision).collect()
}

fn apply(session: &Session, Object(object): &Object) -> Result<()> {
    let kind = if object["kind"] == "Placement" { testhub::kind::PLACEMENT } else { testhub::kind::CLUSTER };
    let patch =
        json!({"metadata": {"labels": object["metadata"].get("labels").unwrap_or(&json!({}))}, "spec": object["spec"]});
    match session.hub.request("PATCH", &kind.path(&key_of(object)), Some(&patch)) {
        reply if reply.status == 404 => session.hub.try_create(object).map(drop),
        reply => reply.success().map(drop),
    }
}

pub fn rests(session: &Session, controller: &Process) -> Result<bool> {
    let (deadline, mut quiet_since) = (Instant::now() + session.timeout, Instant::now());
    while quiet_since.elapsed() < QUIET && Instant::now() < deadline {
        if !session.is_quiet_for(controller, Duration::from_millis(500))? {
            quiet_since = Instant::now();
        }
    }
    Ok(quiet_since.elapsed() >= QUIET)
}

/// Exit status 1 only says that something would change.
fn time(args: &Args, command: &mut Command) -> Result<Figure> {
    let (log, before) = (tempfile::NamedTempFile::new()?, cpu_of_ended_children()?);
    let deadline = Instant::now() + Duration::from_secs(args.timeout.into());
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(log.path())?).spawn()?;
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            ensure!(matches!(status.code(), Some(0 | 1)), "{command:?} failed: {}", fs::read_to_string(log.path())?);
            return Ok(cpu_figure(cpu_of_ended_children()? - before, 1.0));
        }
        sleep(Duration::from_millis(10));
    }
    child.kill()?;
    child.wait()?;
    Ok(Figure::Over(cpu_of_ended_children()? - before))
}

fn cpu_of_ended_children() -> Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let after_name = stat.rsplit(')').next().context("/proc/self/stat is empty")?;
    let ticks = after_name.split_whitespace().skip(13).take(2).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / 100.0)
}
