//! Where the commands that only look get their objects: files, the hub, or files laid over the hub.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures::future::join_all;
use indicatif::{ProgressBar, ProgressFinish};
use jiff::Timestamp;

use super::options::{Connection, dns_name};
use super::output::warn;
use crate::api::Kind;
use crate::offline::World;
use crate::select::cel::STACK_BYTES;
use crate::{controller, input};

#[derive(Clone, Debug, clap::Args)]
pub struct Source {
    #[command(flatten)]
    pub files: input::Files,

    /// Read the hub, and lay any files over it as `kubectl apply` would
    #[arg(long)]
    pub live: bool,

    /// The namespace of whatever names none [default: the context's if the hub is read, else default]
    #[arg(short = 'n', long, value_name = "NAMESPACE", value_parser = dns_name)]
    pub namespace: Option<String>,

    /// Treat every cluster set as bound to every namespace
    #[arg(long)]
    pub assume_bound: bool,

    #[command(flatten)]
    connection: Connection,
}

pub struct Loaded {
    pub world: World,
    /// That of `-n`, or the default.
    pub namespace: String,
    pub now: Timestamp,
}

impl Source {
    pub fn reads_hub(&self) -> bool {
        self.live || self.files.is_empty()
    }

    /// Warnings go to standard error.
    pub fn load(&self) -> Result<Loaded> {
        let names_a_hub = self.connection.kubeconfig.is_some() || self.connection.context.is_some();
        ensure!(
            self.reads_hub() || !names_a_hub,
            "with -f or -k no hub is read; add --live, or drop --kubeconfig and --context"
        );
        let namespace = match &self.namespace {
            Some(namespace) => namespace.clone(),
            None if self.reads_hub() => self.connection.config()?.default_namespace,
            None => "default".into(),
        };
        // The files come first, so that a slip in one doesn't wait for a large hub.
        let mut files = input::read(&self.files, &namespace)?;
        if !self.reads_hub() {
            files.assume_built_in_sets(self.assume_bound)?;
        }
        files.warnings.iter().for_each(warn);
        files.skipped.iter().for_each(warn);
        let hub = self.reads_hub().then(|| read_hub(&self.connection)).transpose()?;

        if !self.assume_bound {
            let in_files = files.documents.iter().filter(|document| document.kind == Kind::ManagedClusterSetBinding);
            let on_hub = hub.iter().flat_map(|hub| hub.list(Kind::ManagedClusterSetBinding));
            let bindings = in_files.map(|document| &document.object).chain(on_hub);
            let bound: HashSet<_> = bindings.map(|binding| binding.metadata().namespace.as_str()).collect();
            files.unbound_placements(|namespace| bound.contains(namespace)).iter().for_each(warn);
        }
        let now = Timestamp::now();
        let mut world = match hub {
            Some(mut world) => {
                world.apply(files.documents, now).context("can't lay the files over the hub")?.iter().for_each(warn);
                world
            }
            None => World::of_files(files.documents, now),
        };
        if self.assume_bound {
            world.bind_everything()?;
        }
        Ok(Loaded { world, namespace, now })
    }
}

fn read_hub(connection: &Connection) -> Result<World> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let lists = runtime.block_on(async {
        let client = connection.client()?;
        // It draws nothing unless standard error is a terminal.
        let progress = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear).with_message("Reading the hub");
        progress.enable_steady_tick(Duration::from_millis(120));
        let list = async |kind: Kind| {
            let list = controller::list(&client, kind).await?;
            progress.inc(1);
            let (done, count) = (progress.position(), list.objects.len());
            progress
                .set_message(format!("Reading the hub: {done} of 6 kinds, the last with {count} {}", kind.plural()));
            anyhow::Ok((kind, list))
        };
        anyhow::Ok(join_all(Kind::ALL.map(list)).await)
    })?;

    let mut world = World::default();
    let mut failures = Vec::new();
    for list in lists {
        match list {
            Ok((kind, list)) => {
                for unreadable in list.unreadable {
                    warn(format_args!(
                        "can't decode {kind} {}, so it is left out: {}",
                        unreadable.key, unreadable.error
                    ));
                }
                list.objects.into_iter().for_each(|object| world.insert(kind, object));
            }
            Err(error) => failures.push(error.to_string()),
        }
    }
    // Every missing right is worth a line, but a hub that is out of reach is one problem.
    failures.dedup_by(|a, b| a.split_once(": ").map(|(_, cause)| cause) == b.split_once(": ").map(|(_, cause)| cause));
    ensure!(failures.is_empty(), "can't read the hub\n  {}", failures.join("\n  "));
    Ok(world)
}

/// Runs work that drives a [`DryRun`](crate::offline::Rehearsal), on a stack that is deep enough for CEL.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        worker.context("can't start a thread")?.join().map_err(|_| anyhow!("the evaluation failed"))?
    })
}
