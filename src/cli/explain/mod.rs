//! `placewright explain`

mod page;
mod remote;
mod shares;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use api::text::{printable, quote, some_of, suggest};
use api::{Kind, PLACEMENT_LABEL};
use engine::{Inspection, Inspector, Key, Settings};
use http::Uri;
use jiff::Timestamp;
use page::Page;
use plan::World;
use plan::explain::{Explanation, State, Verdict};
use remote::Remote;

use super::lookup::{did_you_mean, find_placement, split_placement};
use super::options::dns_name;
use super::output::{Output, Palette, print};
use super::session::Forbidden;
use super::source::{Loaded, Source, with_deep_stack};
use crate::settings::Given;

/// Show why a placement selects the clusters that it does, without writing anything
///
/// It reads the hub, or with -f only files. With both -f and --live, the files are laid over the hub. With
/// --server it asks the controller, which needs only the right to get the placement.
#[derive(clap::Args)]
pub struct Args {
    /// The placement, as NAME or NAMESPACE/NAME
    name: String,

    /// Explain this cluster alone, even if it is no candidate
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,

    /// List every cluster with all its reasons, and every hint
    #[arg(long, conflicts_with = "cluster")]
    all: bool,

    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    remote: Remote,

    #[command(flatten)]
    flags: Given,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut explanation = match &args.remote.server {
        Some(server) => ask(&args, server)?,
        None => with_deep_stack(|| load(&args)).map_err(|error| offer_less(error, &args))?,
    };
    let cluster = args.cluster.as_deref().map(printable);
    if let Some(format) = args.output.format {
        explanation.clusters.retain(|one| cluster.as_ref().is_none_or(|name| one.name == *name));
        print(|out| format.write(out, &explanation))?;
    } else {
        // Files seldom come with decisions.
        let compares = args.source.reads_hub() || explanation.published.state != State::Absent;
        let (cluster, palette) = (cluster.as_deref(), Palette::for_stdout());
        print(|out| Page { explanation: &explanation, cluster, all: args.all, compares, palette }.write(out))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn ask(args: &Args, server: &Uri) -> Result<Explanation> {
    ensure!(args.flags.values.is_empty(), "with --server the controller's own settings apply, so give no others");
    let (namespace, name) = split_placement(&args.name);
    let key = match namespace.or(args.source.namespace.as_deref()) {
        Some(namespace) => Key::new(namespace, name),
        None => Key::new(&args.source.connection().kubeconfig_alone().config()?.default_namespace, name),
    };
    // They go into a URL.
    let is_name = |text: &str| text.split('.').all(|part| dns_name(part).is_ok());
    ensure!(is_name(&key.namespace) && is_name(&key.name), "{} is not a placement's name", quote(&args.name));
    let explanation = remote::explain(server, args.source.connection(), &key)?;
    let known = || explanation.clusters.iter().map(|cluster| &cluster.name);
    if let Some(name) = args.cluster.as_ref().filter(|&name| known().all(|other| other != name)) {
        bail!("{} is not one of the placement's candidates{}", quote(name), did_you_mean(suggest(name, known())));
    }
    Ok(explanation)
}

/// Someone who can't read the whole hub has other ways.
fn offer_less(error: anyhow::Error, args: &Args) -> anyhow::Error {
    if !error.is::<Forbidden>() {
        return error;
    }
    let (namespace, name) = split_placement(&args.name);
    let scope = namespace.or(args.source.namespace.as_deref()).map(|it| format!(" -n {it}")).unwrap_or_default();
    let ways = [
        format!("placewright explain{scope} {name} --server URL, where URL is the controller's"),
        format!("kubectl{scope} describe placement {name}, for its conditions, warnings and Events"),
        format!("kubectl{scope} get placementdecisions -o yaml -l {PLACEMENT_LABEL}={name}"),
    ];
    let ways = ways.map(|way| printable(&way).into_owned()).join("\n  ");
    anyhow!("{error}\nWith rights in the placement's namespace alone, try:\n  {ways}")
}

fn load(args: &Args) -> Result<Explanation> {
    let source = &args.source;
    let Loaded { world, namespace, now, settings, .. } = source.load(&args.flags)?;
    let key = find_placement(&world, &args.name, &namespace, !source.reads_hub() && source.namespace.is_none())?;
    let (settings, cluster) = (settings.engine, args.cluster.as_deref());
    let mut explanation = match source.files.is_empty() {
        true => as_it_stands(&world, settings, &key, cluster, now)?,
        false => in_its_turn(&world, settings, &key, cluster, now)?,
    };
    if source.live && world.edits().next().is_some() {
        explanation.suppose();
    }
    if let Some(name) = cluster.filter(|name| !explanation.clusters.iter().any(|one| one.name == printable(name))) {
        let known = world.list(Kind::ManagedCluster).map(|cluster| &cluster.metadata().name);
        bail!("there is no cluster {}{}", quote(name), did_you_mean(suggest(name, known)));
    }
    Ok(explanation)
}

/// On a hub, the other placements hold what they have published.
fn as_it_stands(
    world: &World,
    settings: Settings,
    key: &Key,
    cluster: Option<&str>,
    now: Timestamp,
) -> Result<Explanation> {
    let mut inspector = Inspector::new(world.dry_run(settings, now)?.engine, now);
    Ok(Explanation::new(&inspect(&mut inspector, key)?, cluster))
}

/// Files may change other placements too. Once all is decided, a cluster would seem selected merely for being
/// published, so this stops where the placement's turn comes.
fn in_its_turn(
    world: &World,
    settings: Settings,
    key: &Key,
    cluster: Option<&str>,
    now: Timestamp,
) -> Result<Explanation> {
    let mut dry_run = world.dry_run(settings, now)?;
    let mut inspector = Inspector::new(dry_run.engine.clone(), now);
    inspector.decide_up_to(key);
    let mut explanation = Explanation::new(&inspect(&mut inspector, key)?, cluster);

    dry_run.decide();
    let mut inspector = Inspector::new(dry_run.engine, now);
    let Inspection { written, left_alone, .. } = inspect(&mut inspector, key)?;
    let last: BTreeSet<_> = written.iter().flat_map(|layout| layout.clusters()).map(|name| printable(name)).collect();
    let first = explanation.with_verdict(Verdict::Selected).chain(explanation.with_verdict(Verdict::Preempting));
    let stands = first.map(|cluster| cluster.name.as_str().into()).collect::<BTreeSet<_>>() == last;
    if !stands && !left_alone && explanation.holds.is_empty() {
        let clusters = if last.is_empty() { "no cluster".into() } else { some_of(last, 5) };
        explanation.hints.push(format!("This is its first evaluation. Once all is decided, it has {clusters}."));
    }
    Ok(explanation)
}

fn inspect<'a>(inspector: &'a mut Inspector, key: &Key) -> Result<Inspection<'a>> {
    inspector.inspect(key, &|| true).map_err(|_| anyhow!("can't evaluate the placement {key}"))
}
