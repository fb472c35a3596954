//! `placewright explain`

mod page;
mod ranking;
mod remote;
mod shares;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use api::PLACEMENT_LABEL;
use api::text::{printable, quote, suggest};
use engine::Key;
use http::Uri;
use page::Page;
use plan::explain::{Explanation, State, as_it_stands, in_its_turn};
use plan::lookup::{did_you_mean, find_cluster, find_placement, split_placement};
use remote::Remote;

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
    // A decision may still have a cluster that is deleted.
    if let Some(name) = cluster.filter(|name| !explanation.clusters.iter().any(|one| one.name == printable(name))) {
        find_cluster(&world, name)?;
    }
    Ok(explanation)
}
