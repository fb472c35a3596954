//! Consumers that deploy what the decisions say and report on it, and the engine's watch of their reports.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use api::{Health, Key, Kind, Report, ReportId, ReportKind};

use super::{Names, Sim, key};
use crate::cache::{ReportEvent, View};
use crate::engine::Event;

const KIND: ReportKind = ReportKind::Application;

/// By placement, cluster and consumer.
pub type Reports = BTreeMap<(Key, String, &'static str), (Health, Option<u32>)>;

#[derive(Clone, Default)]
pub struct Consumers {
    /// Each placement that is deployed, with one who does it.
    pub deploying: BTreeSet<(Key, &'static str)>,
    /// Nothing becomes ready on these clusters.
    pub broken: Names,
    /// Whether they keep up while the simulation settles.
    pub are_prompt: bool,
    /// Whether their reports say which share they deploy.
    pub tell_shares: bool,
    pub is_watch_stalled: bool,
    pub(super) on_hub: Reports,
    /// What the watch has delivered.
    pub(super) seen: Reports,
    undelivered: VecDeque<Reports>,
    needs_list: bool,
}

fn report(
    (placement, cluster, consumer): &(Key, String, &'static str),
    (health, replicas): (Health, Option<u32>),
) -> Report {
    let id = ReportId::new(KIND, &placement.namespace, &format!("{} {cluster} {consumer}", placement.name));
    let (placement, cluster, consumer) = (placement.clone(), cluster.as_str().into(), (*consumer).into());
    Report { kind: KIND, id, placement, cluster, consumer, health, replicas }
}

impl Consumers {
    /// These two go by what the watch has delivered.
    pub(super) fn has_report(&self, placement: &Key, cluster: &str) -> bool {
        self.seen.keys().any(|it| it.0 == *placement && it.1 == cluster)
    }

    /// The share that it is ready with.
    pub(super) fn running(&self, placement: &Key, cluster: &str) -> Option<u32> {
        let told = self.seen.iter().filter(|(it, _)| it.0 == *placement && it.1 == cluster).map(|(_, it)| it.1);
        told.min()?.filter(|_| self.is_ready(placement, cluster))
    }

    pub(super) fn tell_shares_of(&self, placement: &Key) -> bool {
        self.seen.iter().any(|(it, (_, share))| it.0 == *placement && share.is_some())
    }

    pub(super) fn is_ready(&self, placement: &Key, cluster: &str) -> bool {
        let mut consumers = self.seen.keys().filter(|it| it.0 == *placement).map(|it| it.2);
        let is_ready = |consumer| {
            self.seen.get(&(placement.clone(), cluster.into(), consumer)).is_some_and(|it| it.0 == Health::Ready)
        };
        self.has_report(placement, cluster) && consumers.all(is_ready)
    }
}

impl Sim {
    /// From now on a consumer deploys the placement at once, and it runs on every cluster that isn't broken.
    pub fn deploy(&mut self, name: &str) {
        self.consumers.deploying.insert((key(name), "argo"));
        self.consumers.are_prompt = true;
    }

    /// Sets one report of a placement, or deletes it.
    pub fn report(&mut self, name: &str, cluster: &str, health: Option<Health>) {
        self.report_as("argo", name, cluster, health);
    }

    pub fn report_as(&mut self, consumer: &'static str, name: &str, cluster: &str, health: Option<Health>) {
        self.trace(format_args!("{consumer} reports {name} on {cluster} as {health:?}"));
        let share = self.share_to_tell(&key(name), cluster);
        let (consumers, subject) = (&mut self.consumers, (key(name), cluster.to_owned(), consumer));
        match health {
            Some(health) => consumers.on_hub.insert(subject, (health, share)),
            None => consumers.on_hub.remove(&subject),
        };
        consumers.undelivered.push_back(consumers.on_hub.clone());
    }

    fn share_to_tell(&self, placement: &Key, cluster: &str) -> Option<u32> {
        self.consumers.tell_shares.then(|| Some(*self.hub.view.shares(placement).get(cluster)? as u32))?
    }

    /// What the consumers have yet to do: make a report, see its copy start, or delete it.
    pub(super) fn consumers_work(&self) -> Vec<(&'static str, Key, String, Option<Health>)> {
        let mut work = Vec::new();
        for (placement, consumer) in &self.consumers.deploying {
            let exists = self.hub.view.get(Kind::Placement, placement).is_some();
            let wanted = if exists { self.hub.view.union(placement) } else { Names::new() };
            let own = self.consumers.on_hub.iter().filter(|(it, _)| it.0 == *placement && it.2 == *consumer);
            let own: BTreeMap<_, _> = own.map(|(it, health)| (it.1.clone(), *health)).collect();
            for cluster in own.keys().chain(&wanted).collect::<BTreeSet<_>>() {
                let share = self.share_to_tell(placement, cluster);
                let health = match own.get(cluster) {
                    _ if !wanted.contains(cluster) => None,
                    None => Some(Health::NotReady),
                    Some(&(_, told)) if told != share => Some(Health::NotReady),
                    Some(&(health, _)) if self.consumers.broken.contains(cluster) => Some(health),
                    Some(_) => Some(Health::Ready),
                };
                if health.map(|health| (health, share)).as_ref() != own.get(cluster) {
                    work.push((*consumer, placement.clone(), cluster.clone(), health));
                }
            }
        }
        work
    }

    /// Returns whether prompt consumers had anything to do.
    pub(super) fn let_consumers_catch_up(&mut self) -> bool {
        let work = if self.consumers.are_prompt { self.consumers_work() } else { Vec::new() };
        work.iter().for_each(|(consumer, key, cluster, health)| self.report_as(consumer, &key.name, cluster, *health));
        !work.is_empty()
    }

    /// As at a start, or after the watch has failed.
    pub fn lose_sight_of_reports(&mut self, view: View) {
        self.trace(format_args!("the reports are {view:?}"));
        self.consumers.needs_list = true;
        self.handle(Event::Reports(KIND, ReportEvent::View(view)));
    }

    /// Takes the watch a step further. Returns whether there was one.
    pub(super) fn deliver_report(&mut self) -> bool {
        let consumers = &mut self.consumers;
        let event = if consumers.is_watch_stalled {
            return false;
        } else if std::mem::take(&mut consumers.needs_list) {
            consumers.undelivered.clear();
            consumers.seen.clone_from(&consumers.on_hub);
            Some(ReportEvent::Listed(consumers.seen.iter().map(|(it, &health)| report(it, health)).collect()))
        } else {
            let Some(next) = consumers.undelivered.pop_front() else { return false };
            let old = std::mem::replace(&mut consumers.seen, next);
            let changed = consumers.seen.iter().find(|(subject, health)| old.get(subject) != Some(health));
            let deleted = old.iter().find(|(subject, _)| !consumers.seen.contains_key(subject));
            let deleted = deleted.map(|(it, &health)| ReportEvent::Removed(report(it, health).id));
            changed.map(|(it, &health)| ReportEvent::Put(report(it, health))).or(deleted)
        };
        self.trace(format_args!("the watch of reports shows {event:?}"));
        event.into_iter().for_each(|event| self.handle(Event::Reports(KIND, event)));
        true
    }
}
