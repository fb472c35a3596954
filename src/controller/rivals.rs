//! Keeps two controllers of one scheduler from both writing, when each has a Lease of its own.
//!
//! Each placement's state names its writer's Lease. The controller whose Lease is the younger one gives way.

use std::collections::{BTreeMap, BTreeSet};

use engine::cache::Name;
use engine::moves::StoredState;
use engine::{Event, Key, Object};
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use kube::Api;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep};

use super::election::Election;
use super::message::Message;
use super::tenure::Fence;
use crate::hub::{Client, Complaints, Failure, find};
use crate::settings::{self, Announcement};

/// Whoever may write a decision can name any Lease.
const MOST_LEASES: usize = 64;

/// How many of the named Leases were looked at, and in which tenure.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Checked {
    tenure: u64,
    leases: usize,
}

/// The driver's end: the other Leases that states have named.
pub struct Writers {
    own: Key,
    scheduler: String,
    named: watch::Sender<BTreeSet<Key>>,
    pub checked: Checked,
}

impl Writers {
    pub fn new(election: &Election, scheduler: &str) -> Self {
        let (own, scheduler) = (election.lease(), scheduler.into());
        Self { own, scheduler, named: watch::Sender::default(), checked: Checked::default() }
    }

    /// As a state names it.
    pub fn own(&self) -> Name {
        self.own.to_string().into()
    }

    pub fn note(&self, event: &Event) {
        let objects = match event {
            Event::Put(object) => std::slice::from_ref(object),
            Event::Listed { objects, .. } => objects,
            _ => return,
        };
        let decisions = objects.iter().filter(|object| matches!(object, Object::Decision(_)));
        for (namespace, name) in decisions.filter_map(|it| StoredState::writer_of(it.metadata())?.split_once('/')) {
            let is_own = *self.own.namespace == *namespace && *self.own.name == *name;
            if !is_own && self.is_of_this_scheduler(name) && settings::dns_name(namespace).is_ok() {
                self.named.send_if_modified(|all| all.len() < MOST_LEASES && all.insert(Key::new(namespace, name)));
            }
        }
    }

    fn is_of_this_scheduler(&self, lease: &str) -> bool {
        [false, true].into_iter().any(|claimed_only| lease == Election::lease_name(&self.scheduler, claimed_only))
    }

    pub fn are_checked_in(&self, tenure: u64) -> bool {
        let leases = self.named.borrow().len();
        leases == 0 || self.checked == Checked { tenure, leases }
    }
}

/// What is known of a rival's Lease.
struct Sighting {
    spec: LeaseSpec,
    /// When it runs out, by our own clock.
    expiry: Instant,
}

pub struct Rivals {
    election: Election,
    scheduler: String,
    apis: kube::Client,
    named: watch::Receiver<BTreeSet<Key>>,
    sightings: BTreeMap<Key, Sighting>,
    complaints: Complaints,
}

impl Rivals {
    pub fn new(election: Election, writers: &Writers, hub: &Client) -> Self {
        let (limit, scheduler, named) = (election.renew_deadline, writers.scheduler.clone(), writers.named.subscribe());
        let (sightings, complaints) = Default::default();
        Self { election, scheduler, apis: hub.for_apis(move || limit), named, sightings, complaints }
    }

    pub async fn run(mut self, mut fence: Fence, inbox: mpsc::Sender<Message>) {
        loop {
            let (held, named) = (fence.held(), self.named.borrow_and_update().clone());
            let term = held.filter(|_| !named.is_empty());
            if let Some(term) = term {
                match self.find_rival(&named).await {
                    Ok(rival) => {
                        rival.iter().for_each(|rival| self.complain_of(rival));
                        fence.set_giving_way(rival.is_some());
                        // The inbox closes only as the process ends.
                        let checked = Checked { tenure: term.tenure, leases: named.len() };
                        let _ = inbox.send(Message::RivalsChecked(checked)).await;
                    }
                    Err(failure) => self.complaints.warn(&format!("can't look for another writer: {failure}")),
                }
            }
            tokio::select! {
                Ok(()) = self.named.changed() => {}
                () = fence.stops_holding(held) => {}
                () = sleep(self.election.retry_period), if term.is_some() => {}
            }
        }
    }

    fn complain_of(&mut self, rival: &Key) {
        let (scheduler, own) = (&self.scheduler, self.election.lease());
        self.complaints.warn(&format!(
            "writing nothing: another controller of the scheduler {scheduler} holds the Lease {rival}, which is older \
             than {own}. Stop one of the two, or give both the same --namespace"
        ));
    }

    async fn find_rival(&mut self, named: &BTreeSet<Key>) -> Result<Option<Key>, Failure> {
        let own = self.election.lease();
        let mut found = None;
        for key in named {
            let Some(lease) = self.read(key).await?.filter(|lease| self.is_of_this_scheduler(lease)) else { continue };
            let own_birth = self.read(&own).await?.and_then(|lease| lease.metadata.creation_timestamp);
            let is_older = own_birth.is_none() || (&lease.metadata.creation_timestamp, key) < (&own_birth, &own);
            if is_older && self.is_renewed(key, lease.spec.unwrap_or_default()) {
                found = Some(key.clone());
            }
        }
        Ok(found)
    }

    /// A Lease that may not be read must not stop this controller for good.
    async fn read(&mut self, key: &Key) -> Result<Option<Lease>, Failure> {
        match find(&Api::<Lease>::namespaced(self.apis.clone(), &key.namespace), &key.name).await {
            Err(failure) if failure.code() == Some(403) => {
                self.complaints.warn(&format!("can't tell whether the holder of {key} writes too: {failure}"));
                Ok(None)
            }
            found => found,
        }
    }

    fn is_of_this_scheduler(&self, lease: &Lease) -> bool {
        Announcement::on(lease).is_some_and(|it| settings::of_flags(&it.flags).engine.scheduler_name == self.scheduler)
    }

    /// A Lease that was released before our eyes counts for a while yet, as its standby is about to take it.
    fn is_renewed(&mut self, key: &Key, spec: LeaseSpec) -> bool {
        let (now, is_held) = (Instant::now(), spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty()));
        if is_held && self.sightings.get(key).is_none_or(|seen| seen.spec != spec) {
            let expiry = now + self.election.duration_of(&spec);
            self.sightings.insert(key.clone(), Sighting { spec, expiry });
        }
        self.sightings.get(key).is_some_and(|seen| seen.expiry > now)
    }
}
