//! Where the commands that only look get their objects: files, the hub, or files laid over the hub.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use api::{Kind, input};
use engine::Key;
use engine::select::cel::STACK_BYTES;
use jiff::Timestamp;
use plan::World;

use super::options::{Connection, dns_name};
use super::output::warn;
use super::running::{Hub, Running};
use super::session::Session;
use crate::files::{self, Files};
use crate::settings::{self, Effective, Given};

#[derive(Clone, clap::Args)]
pub struct Source {
    #[command(flatten)]
    pub files: Files,

    /// Read the hub, and lay any files over it as `kubectl apply` would. Without -f or -k it is implied
    #[arg(long, help_heading = "Input")]
    pub live: bool,

    /// The namespace of whatever names none [default: the context's if the hub is read, else default]
    #[arg(short = 'n', long, value_name = "NAMESPACE", value_parser = dns_name, help_heading = "Input")]
    pub namespace: Option<String>,

    /// Treat every cluster set as bound to every namespace
    #[arg(long, help_heading = "Input")]
    pub assume_bound: bool,

    #[command(flatten)]
    pub hub: Hub,
}

pub struct Loaded {
    pub world: World,
    /// The hub with the base's files over it, if there are both.
    pub base: Option<World>,
    /// About the files, except those that the base has too.
    pub new_warnings: Vec<input::Message>,
    /// The Namespaces that only the base has.
    pub deleted_namespaces: BTreeSet<String>,
    /// That of `-n`, or the default.
    pub namespace: String,
    pub now: Timestamp,
    /// On a hub, the controller's with the given flags on top.
    pub settings: Effective,
    pub controller: Option<Running>,
}

impl Source {
    pub fn reads_hub(&self) -> bool {
        self.live || self.files.is_empty()
    }

    pub fn connection(&self) -> &Connection {
        &self.hub.connection
    }

    pub fn default_namespace(&self) -> Result<String> {
        Ok(match &self.namespace {
            Some(namespace) => namespace.clone(),
            None if self.reads_hub() => self.connection().config()?.default_namespace,
            None => "default".into(),
        })
    }

    /// Warnings go to standard error.
    pub fn load(&self, flags: &Given) -> Result<Loaded> {
        self.load_since(&[], flags, false)
    }

    /// The files count as a change of those in `base`, unless that is empty. For a gate, settings that can't be read
    /// are an error.
    pub fn load_since(&self, base: &[PathBuf], flags: &Given, is_gate: bool) -> Result<Loaded> {
        let connection = self.connection();
        ensure!(
            self.reads_hub() || !connection.has_flags(),
            "with -f or -k no hub is read; add --live, or drop --kubeconfig, --context and the like"
        );
        let namespace = self.default_namespace()?;
        // The files come first, so that a slip in one doesn't wait for a large hub.
        let mut files = files::read(&self.files, &namespace)?;
        let base = (!base.is_empty()).then(|| files::read(&self.files.counterpart(base), &namespace));
        let mut base = base.transpose().context("can't read --base")?;
        let session = self.reads_hub().then(|| Session::open(connection)).transpose()?;
        let mut hub = session.as_ref().map(|session| session.world(&Kind::ALL)).transpose()?;
        if let Some(session) = &session {
            drop_unknown_fields(session, base.iter_mut().chain([&mut files]).collect())?;
        }
        for files in base.iter_mut().chain([&mut files]) {
            files.import_profiles(|name| hub.as_ref()?.get(Kind::ManagedCluster, &Key::new("", name)))?;
            if !self.reads_hub() {
                files.assume_built_in_sets(self.assume_bound)?;
            }
        }
        files.warnings.iter().for_each(warn);
        files.skipped.iter().for_each(warn);
        let (settings, controller) = match &session {
            Some(session) if is_gate => self.hub.settings_or_error(session, &flags.values).map_err(|error| {
                let fix = "Get the rights of the ClusterRole placewright-reader, or name the controller's namespace \
                           with --controller-namespace";
                anyhow!("--fail-on can't judge without the controller's settings: {error:#}. {fix}")
            })?,
            Some(session) => self.hub.settings(session, &flags.values),
            None => (settings::of_flags(&flags.values), None),
        };

        if let Some((hub, session)) = hub.as_mut().zip(session.as_ref()) {
            hub.reports = session.reports(&settings.engine, controller.as_ref().and_then(Running::announced_reports));
        }
        if !self.assume_bound {
            let in_files = files.documents.iter().filter(|document| document.kind == Kind::ManagedClusterSetBinding);
            let on_hub = hub.iter().flat_map(|hub| hub.list(Kind::ManagedClusterSetBinding));
            let bindings = in_files.map(|document| &document.object).chain(on_hub);
            let bound: HashSet<_> = bindings.map(|binding| binding.metadata().namespace.as_str()).collect();
            files.unbound_placements(|namespace| bound.contains(namespace)).iter().for_each(warn);
        }
        let mut new_warnings = files.warnings;
        new_warnings.retain(|new| !base.iter().flat_map(|base| &base.warnings).any(|old| old.text == new.text));

        let deleted_namespaces = base.as_ref().map(|base| &base.namespaces - &files.namespaces).unwrap_or_default();

        let now = Timestamp::now();
        let bound = |mut world: World| {
            if self.assume_bound {
                world.bind_everything()?;
            }
            anyhow::Ok(world)
        };
        let over = |mut hub: World, base: &[input::Document], documents| {
            let warnings = hub.apply(base, documents, now).context("can't lay the files over the hub")?;
            anyhow::Ok((bound(hub)?, warnings))
        };
        let (mut world, base) = match (hub, base.map(|base| base.documents)) {
            (Some(hub), base) => {
                let unchanged = base.as_ref().map(|base| over(hub.clone(), base, base.clone())).transpose()?;
                let (world, warnings) = over(hub, &base.unwrap_or_default(), files.documents)?;
                warnings.iter().for_each(warn);
                (world, unchanged.map(|(world, _)| world))
            }
            (None, Some(base)) => {
                let mut world = bound(World::of_files(base, now))?.outcome(settings.engine.clone(), now)?;
                world.replace(files.documents, now);
                (bound(world)?, None)
            }
            (None, None) => (bound(World::of_files(files.documents, now))?, None),
        };
        world.delete_namespaces(&deleted_namespaces);
        Ok(Loaded { world, base, new_warnings, deleted_namespaces, namespace, now, settings, controller })
    }
}

/// The files are checked by our own CRDs, but the hub may have OCM's, or older ones.
fn drop_unknown_fields(session: &Session, mut versions: Vec<&mut input::Loaded>) -> Result<()> {
    let documents = versions.iter().flat_map(|files| &files.documents);
    let mut kinds: BTreeSet<_> = documents.map(|document| document.kind).collect();
    // The hub's own decisions count, not those in files.
    kinds.remove(&Kind::PlacementDecision);
    for kind in kinds {
        match session.schema(kind) {
            Ok(schema) => versions.iter_mut().try_for_each(|files| files.drop_unknown_fields(kind, &schema))?,
            Err(error) => warn(format_args!("can't read the hub's schema of {kind}, so every field counts: {error:#}")),
        }
    }
    Ok(())
}

/// Runs work that drives a [`DryRun`](engine::offline::DryRun), on a stack that is deep enough for CEL.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        worker.context("can't start a thread")?.join().map_err(|_| anyhow!("the evaluation failed"))?
    })
}
