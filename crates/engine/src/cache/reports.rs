//! The consumers' reports, by placement and cluster, and whether they are current.

use std::collections::BTreeSet;
use std::sync::Arc;

use api::{Health, Key, Report, ReportId, ReportKind};
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::{Cache, ClusterId, Name, PlacementInfo};

/// What the watch of one kind of report has to say.
#[derive(Debug)]
pub enum ReportEvent {
    Put(Report),
    /// The object is deleted, or no longer a report.
    Removed(ReportId),
    /// Every report of the kind. The view is current again.
    Listed(Vec<Report>),
    /// The hub doesn't serve the kind, or the right to read it is missing.
    Unavailable,
    View(View),
}

/// How far the reports can be relied on. The worst is the greatest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum View {
    #[default]
    Current,
    Listing,
    Failing,
}

#[derive(Clone, Debug, PartialEq)]
struct Entry {
    cluster: Name,
    id: ReportId,
    kind: ReportKind,
    consumer: Name,
    health: Health,
    replicas: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Reports {
    /// In the order of cluster and id. The placement need not exist.
    by_placement: HashMap<Arc<Key>, Vec<Entry>>,
    subjects: HashMap<ReportId, (Arc<Key>, Name)>,
    views: [View; ReportKind::ALL.len()],
}

/// What is known of one placement's copies.
pub struct Copies<'a> {
    cache: &'a Cache,
    entries: &'a [Entry],
    consumers: BTreeSet<&'a Name>,
}

impl Reports {
    pub fn view(&self) -> View {
        self.views.into_iter().max().unwrap_or_default()
    }

    pub fn count(&self) -> usize {
        self.subjects.len()
    }

    /// Returns the placements whose reports have changed.
    pub fn apply(&mut self, kind: ReportKind, event: ReportEvent, now: Timestamp) -> Vec<Arc<Key>> {
        let mut changed = Vec::new();
        match event {
            ReportEvent::Put(report) => self.put(report, now, &mut changed),
            ReportEvent::Removed(id) => changed.extend(self.remove(id)),
            ReportEvent::Listed(reports) => {
                let listed: HashSet<_> = reports.iter().map(|report| report.id).collect();
                let missing =
                    self.by_placement.values().flatten().filter(|it| it.kind == kind && !listed.contains(&it.id));
                for id in missing.map(|entry| entry.id).collect::<Vec<_>>() {
                    changed.extend(self.remove(id));
                }
                reports.into_iter().for_each(|report| self.put(report, now, &mut changed));
                self.views[kind as usize] = View::Current;
            }
            // An API server that is starting may refuse too, so a placement that was reported stays so.
            ReportEvent::Unavailable => {
                for (placement, entries) in &mut self.by_placement {
                    for entry in entries.iter_mut().filter(|it| it.kind == kind && it.health != Health::BeingDeleted) {
                        if std::mem::replace(&mut entry.health, Health::NotReady) != Health::NotReady {
                            changed.push(placement.clone());
                        }
                    }
                }
                self.views[kind as usize] = View::Current;
            }
            ReportEvent::View(view) => self.views[kind as usize] = view,
        }
        changed
    }

    fn put(&mut self, report: Report, now: Timestamp, changed: &mut Vec<Arc<Key>>) {
        let Report { kind, id, placement, cluster, consumer, health, replicas } = report;
        if self.subjects.get(&id).is_some_and(|old| (&*old.0, &old.1) != (&placement, &cluster)) {
            changed.extend(self.remove(id));
        }
        let placement = self.by_placement.get_key_value(&placement).map_or_else(|| placement.into(), |it| it.0.clone());
        let entries = self.by_placement.entry(Arc::clone(&placement)).or_default();
        let position = entries.binary_search_by(|entry| (&entry.cluster, entry.id).cmp(&(&cluster, id)));
        let health = match (health, position.map(|index| entries[index].health)) {
            (Health::Degraded(None), Ok(earlier @ Health::Degraded(_))) => earlier,
            (Health::Degraded(None), _) => Health::Degraded(Some(now)),
            (health, _) => health,
        };
        let consumer =
            entries.iter().map(|entry| &entry.consumer).find(|it| **it == consumer).unwrap_or(&consumer).clone();
        let entry = Entry { cluster, id, kind, consumer, health, replicas };
        match position {
            Ok(index) if entries[index] == entry => return,
            Ok(index) => entries[index] = Entry { cluster: entries[index].cluster.clone(), ..entry },
            Err(index) => {
                self.subjects.insert(id, (placement.clone(), entry.cluster.clone()));
                // Most placements have a few reports, and a Vec would make room for at least four.
                entries.reserve_exact(usize::from(entries.len() < 4));
                entries.insert(index, entry);
            }
        }
        changed.push(placement);
    }

    fn remove(&mut self, id: ReportId) -> Option<Arc<Key>> {
        let (placement, _) = self.subjects.remove(&id)?;
        let entries = self.by_placement.get_mut(&placement)?;
        entries.retain(|entry| entry.id != id);
        if entries.is_empty() {
            self.by_placement.remove(&placement);
        }
        Some(placement)
    }
}

impl Cache {
    pub fn copies(&self, placement: &PlacementInfo) -> Copies<'_> {
        let key = Key { namespace: placement.namespace.clone(), name: placement.name.clone() };
        let entries = self.reports.by_placement.get(&key).map_or(&[][..], Vec::as_slice);
        // On a dead cluster, the report of a consumer that is long gone may never finish being deleted.
        let is_in_use = |entry: &&Entry| {
            entry.health != Health::BeingDeleted
                || self.id(&entry.cluster).is_some_and(|it| placement.has_published(it))
        };
        Copies { cache: self, entries, consumers: entries.iter().filter(is_in_use).map(|it| &it.consumer).collect() }
    }
}

impl<'a> Copies<'a> {
    /// Whether anyone reports on the placement, be it only on clusters that it no longer has.
    pub fn has_consumers(&self) -> bool {
        !self.consumers.is_empty()
    }

    pub fn has_report(&self, cluster: ClusterId) -> bool {
        !self.on(cluster).is_empty()
    }

    pub fn is_ready(&self, cluster: ClusterId) -> bool {
        self.has_consumers() && !self.cache.unhealthy.contains(cluster) && self.unready(cluster).next().is_none()
    }

    /// Whether any report says which share it deploys.
    pub fn tells_shares(&self) -> bool {
        self.entries.iter().any(|entry| entry.replicas.is_some())
    }

    /// Whether the copy is ready with this many replicas.
    pub fn runs(&self, cluster: ClusterId, share: u32) -> bool {
        let current = self.on(cluster).iter().filter(|entry| entry.health != Health::BeingDeleted);
        let mut told = current.filter_map(|entry| entry.replicas).peekable();
        told.peek().is_some() && told.all(|replicas| replicas == share) && self.is_ready(cluster)
    }

    /// Each consumer that doesn't have the copy ready, and what it says. None stands for a missing report.
    pub fn unready(&self, cluster: ClusterId) -> impl Iterator<Item = (&'a Name, Option<Health>)> {
        let here = self.on(cluster);
        self.consumers.iter().filter_map(move |&consumer| {
            let own = || here.iter().filter(|entry| entry.consumer == *consumer).map(|entry| entry.health);
            // A consumer may have several objects on one cluster. One that is being deleted counts only if it is alone.
            let worst = own().find(|health| !matches!(health, Health::Ready | Health::BeingDeleted));
            let health = worst.or_else(|| own().find(|health| *health == Health::Ready)).or_else(|| own().next());
            (health != Some(Health::Ready)).then_some((consumer, health))
        })
    }

    pub fn degraded_since(&self, cluster: ClusterId) -> Option<Timestamp> {
        self.on(cluster)
            .iter()
            .filter_map(|it| if let Health::Degraded(since) = it.health { since } else { None })
            .min()
    }

    fn on(&self, cluster: ClusterId) -> &'a [Entry] {
        let (name, all) = (self.cache.name(cluster), self.entries);
        &all[all.partition_point(|entry| entry.cluster < *name)..all.partition_point(|entry| entry.cluster <= *name)]
    }
}
