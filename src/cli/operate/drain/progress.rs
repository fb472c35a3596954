//! Watches placements leave the drained clusters, and shows it: as a bar on a terminal, and else as lines.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use api::{Kind, LEAVING_ANNOTATION, PLACEMENT_LABEL, PlacementDecision};
use engine::cache::Name;
use engine::{Key, Object};
use futures::stream::{BoxStream, StreamExt};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use plan::drain::Seat;
use serde::de::IgnoredAny;
use tokio::time::sleep;

use crate::cli::output::{say, warn};
use crate::cli::session::Session;
use crate::controller::{Decoded, collection};
use crate::hub::{Backoff, Change, Identified, Watcher};

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(10));
const FRAME: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Waiting,
    Leaving,
    Gone,
}

/// By decision object, the seats that it has or marks as leaving.
type Objects = BTreeMap<Key, Vec<(Seat, Stage)>>;

pub struct Progress {
    changes: BoxStream<'static, Change<Decoded>>,
    clusters: BTreeSet<Name>,
    /// None until the first list is whole.
    objects: Option<Objects>,
    listing: Option<Objects>,
    /// Every seat that was ever expected to be given up, as last shown.
    shown: BTreeMap<Seat, Stage>,
    /// A placement that was leaving has come back.
    pub has_setback: bool,
    bar: ProgressBar,
}

impl Progress {
    pub fn new(session: &Session, clusters: &[Key]) -> Self {
        let kind = Kind::PlacementDecision;
        let style = ProgressStyle::with_template("{bar:30} {pos} of {len} moved{msg}, {elapsed}");
        let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        Self {
            changes: Watcher::new(session.client.clone(), collection(kind), kind, BACKOFF).changes(),
            clusters: clusters.iter().map(|cluster| cluster.name.clone()).collect(),
            objects: None,
            listing: None,
            shown: BTreeMap::new(),
            has_setback: false,
            bar: bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())),
        }
    }

    /// Follows the hub for a moment.
    pub async fn listen(&mut self) {
        let mut frame = std::pin::pin!(sleep(FRAME));
        loop {
            tokio::select! {
                () = &mut frame => return,
                Some(change) = self.changes.next() => self.apply(change),
            }
        }
    }

    fn apply(&mut self, change: Change<Decoded>) {
        match change {
            Change::Listing => self.listing = Some(Objects::new()),
            Change::Listed => self.objects = self.listing.take(),
            Change::Put(Ok(Object::Decision(decision))) => {
                let seats = self.seats(&decision);
                if let Some(objects) = self.listing.as_mut().or(self.objects.as_mut()) {
                    objects.insert(Key::of(&decision.metadata), seats);
                }
            }
            Change::Deleted(gone) => {
                let key = Key::new(gone.identity().namespace, gone.identity().name);
                self.objects.iter_mut().for_each(|objects| drop(objects.remove(&key)));
            }
            Change::Failed(verb, failure) if failure.code() != Some(410) => {
                self.suspend(|| warn(format_args!("can't {verb} the decisions, and will try again: {failure}")));
            }
            _ => {}
        }
    }

    fn seats(&self, PlacementDecision { metadata, status }: &PlacementDecision) -> Vec<(Seat, Stage)> {
        let Some(placement) = metadata.labels.get(PLACEMENT_LABEL) else { return Vec::new() };
        let leaving = metadata.annotations.get(LEAVING_ANNOTATION).and_then(|json| serde_json::from_str(json).ok());
        let leaving: BTreeMap<String, IgnoredAny> = leaving.unwrap_or_default();
        let published = status.iter().flat_map(|status| &status.decisions).map(|it| (&it.cluster_name, Stage::Waiting));
        let all = published.chain(leaving.keys().map(|name| (name, Stage::Leaving)));
        let seat =
            |name: &String| Some((Key::new(&metadata.namespace, placement), self.clusters.get(name.as_str())?.clone()));
        all.filter_map(|(name, stage)| Some((seat(name)?, stage))).collect()
    }

    /// Returns whether any of these seats has got further.
    pub fn show<'a>(&mut self, expected: impl Iterator<Item = &'a Seat>) -> Result<bool> {
        expected.for_each(|seat| _ = self.shown.entry(seat.clone()).or_insert(Stage::Waiting));
        let Some(objects) = &self.objects else { return Ok(false) };
        let mut stages = BTreeMap::new();
        for (seat, stage) in objects.values().flatten() {
            stages.entry(seat).and_modify(|known: &mut Stage| *known = *stage.max(known)).or_insert(*stage);
        }
        let count = |shown: &BTreeMap<_, _>, stage| shown.values().filter(|it| **it == stage).count();
        let (total, mut gone, mut has_moved) = (self.shown.len(), count(&self.shown, Stage::Gone), false);
        for (seat, shown) in &mut self.shown {
            let stage = stages.get(seat).copied().unwrap_or(Stage::Gone);
            self.has_setback |= stage < *shown;
            if std::mem::replace(shown, stage) >= stage {
                continue;
            }
            let (placement, cluster) = seat;
            (gone, has_moved) = (gone + usize::from(stage == Stage::Gone), true);
            match stage {
                _ if !self.bar.is_hidden() => {}
                Stage::Gone => say(format_args!("{placement} has left {cluster} ({gone} of {total})"))?,
                _ => say(format_args!("{placement} is leaving {cluster}"))?,
            }
        }
        self.bar.set_length(total as u64);
        self.bar.set_position(count(&self.shown, Stage::Gone) as u64);
        self.bar.set_message(format!(", {} leaving", count(&self.shown, Stage::Leaving)));
        Ok(has_moved)
    }

    pub fn awaits_turn(&self, seat: &Seat) -> bool {
        self.shown.get(seat) == Some(&Stage::Waiting)
    }

    pub fn is_taken(&self, seat: &Seat) -> bool {
        self.shown.get(seat) != Some(&Stage::Gone)
    }

    /// For work that prints.
    pub fn suspend<T>(&self, work: impl FnOnce() -> T) -> T {
        self.bar.suspend(work)
    }
}
