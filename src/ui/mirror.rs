//! A copy of the hub's objects that watches keep current.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use api::{Kind, Report};
use engine::{Key, Object};
use futures::stream::{BoxStream, SelectAll, StreamExt};
use plan::World;
use tokio::time::{Instant, timeout_at};

use crate::controller::{Decoded, Labelled, ReportSource, collection, describe};
use crate::hub::{Backoff, Change, Client, Failure, Identified, Watcher};

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(3));
/// A hub need not have reports at all.
const BACKOFF_FOR_REPORTS: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(30));
/// Time alone ends graces, and the settings and the Lease are not watched.
const LONGEST_QUIET: Duration = Duration::from_secs(10);

/// The objects of one collection, which a list replaces only once it is complete.
struct Shelf<T> {
    objects: Option<BTreeMap<Key, T>>,
    listing: Option<BTreeMap<Key, T>>,
    /// Why `objects` may be out of date.
    failure: Option<Failure>,
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self { objects: None, listing: None, failure: None }
    }
}

impl<T> Shelf<T> {
    fn apply<Item: Identified>(&mut self, change: Change<Item>, content: impl Fn(Item) -> Option<T>) {
        let key = |item: &Item| Key::new(item.identity().namespace, item.identity().name);
        match (change, self.listing.as_mut().or(self.objects.as_mut())) {
            (Change::Listing, _) => self.listing = Some(BTreeMap::new()),
            (Change::Listed, _) => self.objects = self.listing.take(),
            (Change::Put(item), Some(objects)) => {
                let key = key(&item);
                objects.remove(&key);
                objects.extend(content(item).map(|content| (key, content)));
            }
            (Change::Deleted(item), Some(objects)) => _ = objects.remove(&key(&item)),
            // An expired watch is followed by a list.
            (Change::Failed(_, failure), _) if failure.code() != Some(410) => self.failure = Some(failure),
            (Change::Watching(true), _) => self.failure = None,
            _ => {}
        }
    }

    fn iter(&self) -> impl Iterator<Item = &T> {
        self.objects.iter().flat_map(BTreeMap::values)
    }
}

pub struct Mirror {
    client: Client,
    objects: BTreeMap<Kind, Shelf<Object>>,
    object_changes: SelectAll<BoxStream<'static, (Kind, Change<Decoded>)>>,
    reports: Vec<(ReportSource, Shelf<Report>)>,
    /// By position in `reports`.
    report_changes: SelectAll<BoxStream<'static, (usize, Change<Labelled>)>>,
}

impl Mirror {
    pub fn new(client: Client) -> Self {
        let watch = |kind| {
            Watcher::new(client.clone(), collection(kind), kind, BACKOFF).changes().map(move |it| (kind, it)).boxed()
        };
        Self {
            objects: Kind::ALL.map(|kind| (kind, Shelf::default())).into(),
            object_changes: Kind::ALL.into_iter().map(watch).collect(),
            reports: Vec::new(),
            report_changes: SelectAll::new(),
            client,
        }
    }

    pub fn follow_reports(&mut self, sources: Vec<ReportSource>) {
        if sources.iter().eq(self.reports.iter().map(|(source, _)| source)) {
            return;
        }
        let watch = |(position, source): (usize, &ReportSource)| {
            let watcher = Watcher::new(self.client.clone(), source.collection(), source.clone(), BACKOFF_FOR_REPORTS);
            watcher.changes().map(move |change| (position, change)).boxed()
        };
        self.report_changes = sources.iter().enumerate().map(watch).collect();
        self.reports = sources.into_iter().map(|source| (source, Shelf::default())).collect();
    }

    /// Takes in changes for at least this long. Returns once there is something new to show.
    pub async fn changed(&mut self, pause: Duration) {
        let start = Instant::now();
        let mut deadline = start + pause.max(LONGEST_QUIET);
        loop {
            let is_late = timeout_at(deadline, self.take_one()).await.is_err() || Instant::now() >= deadline;
            let can_show =
                self.failures().next().is_some() || self.objects.values().all(|shelf| shelf.objects.is_some());
            match (can_show, is_late) {
                (true, true) => return,
                (true, false) => deadline = start + pause,
                (false, _) => deadline = Instant::now() + LONGEST_QUIET,
            }
        }
    }

    async fn take_one(&mut self) {
        tokio::select! {
            Some((kind, change)) = self.object_changes.next() => {
                self.objects.entry(kind).or_default().apply(change, Result::ok);
            }
            Some((position, change)) = self.report_changes.next() => {
                self.reports[position].1.apply(change, |labelled| labelled.report);
            }
        }
    }

    fn failures(&self) -> impl Iterator<Item = String> {
        self.objects.iter().filter_map(|(&kind, shelf)| Some(describe(kind, "read", shelf.failure.as_ref()?)))
    }

    /// About the reports that were once read, and can't be now.
    pub fn doubts(&self) -> impl Iterator<Item = String> {
        let once_read = self.reports.iter().filter(|(_, shelf)| shelf.objects.is_some());
        once_read.filter_map(|(source, shelf)| {
            Some(format!(
                "{}s can't be read, so readiness may be out of date: {}",
                source.kind.name(),
                shelf.failure.as_ref()?
            ))
        })
    }

    pub fn world(&self) -> Result<World> {
        let failures: Vec<_> = self.failures().collect();
        ensure!(failures.is_empty(), "{}", failures.join("\n"));
        let mut world = World::default();
        for (&kind, shelf) in &self.objects {
            shelf.iter().for_each(|object| world.insert(kind, object.clone()));
        }
        world.reports = self.reports.iter().flat_map(|(_, shelf)| shelf.iter()).cloned().collect();
        Ok(world)
    }
}
