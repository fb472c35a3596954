//! Leader election on a Lease, in the way that client-go's controllers do it.
//!
//! Every claim is a compare-and-swap, and a Lease runs out on our own clock, started when we saw it change. So neither
//! a late watch nor a wrong clock elsewhere can make two leaders.

use std::convert::Infallible;
use std::time::Duration;

use api::text::printable;
use engine::Key;
use futures::stream::{BoxStream, StreamExt};
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use kube::Api;
use kube::api::PostParams;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use super::handover::Versions;
use super::tenure::{Limits, Tenure};
use crate::hub::{
    Backoff, Change, Client, Collection, Complaints, Failure, Identified, Identity, Typed, Watcher, find,
};
use crate::settings::Announcement;

const RELEASE_LIMIT: Duration = Duration::from_secs(3);

/// `retry_period < renew_deadline < lease_duration`.
#[derive(Clone, Debug)]
pub struct Election {
    pub namespace: String,
    pub name: String,
    /// Unique to this process.
    pub identity: String,
    pub lease_duration: Duration,
    pub renew_deadline: Duration,
    pub retry_period: Duration,
}

impl Election {
    /// Without `claimed_only` it is the Lease that OCM's controller takes, so that the two never write at once.
    pub fn lease_name(scheduler: &str, claimed_only: bool) -> String {
        format!("{}-lock", if claimed_only { scheduler } else { "placement" })
    }

    pub fn lease(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    /// How long a holder's claim lasts.
    pub fn duration_of(&self, claim: &LeaseSpec) -> Duration {
        let seconds = claim.lease_duration_seconds.and_then(|seconds| u64::try_from(seconds).ok());
        seconds.map_or(self.lease_duration, Duration::from_secs)
    }
}

pub struct Elector {
    election: Election,
    hub: Client,
    leases: Api<Lease>,
    grant: watch::Sender<Option<Tenure>>,
    ready: watch::Receiver<bool>,
    announcement: watch::Sender<Announcement>,
    announcements: watch::Receiver<Announcement>,
    tenures: u64,
    /// As last seen, if it exists.
    lease: Option<Lease>,
    /// When another's claim runs out.
    free_at: Instant,
    next_attempt: Instant,
    complaints: Complaints,
}

impl Elector {
    pub fn new(
        election: Election,
        hub: &Client,
        grant: watch::Sender<Option<Tenure>>,
        ready: watch::Receiver<bool>,
        announcement: watch::Sender<Announcement>,
    ) -> Self {
        let (hub, now, complaints) = (hub.clone(), Instant::now(), Complaints::default());
        // One request that hangs leaves time for another.
        let limit = election.renew_deadline * 2 / 5;
        Self {
            leases: Api::namespaced(hub.for_apis(move || limit), &election.namespace),
            election,
            hub,
            grant,
            ready,
            announcements: announcement.subscribe(),
            announcement,
            tenures: 0,
            lease: None,
            free_at: now,
            next_attempt: now,
            complaints,
        }
    }

    pub async fn campaign(&mut self) -> Infallible {
        let mut sightings = self.sightings();
        loop {
            // A process that can't work yet must not keep another from it.
            let ready = *self.ready.borrow_and_update();
            tokio::select! {
                biased;
                () = sleep_until(self.free_at.max(self.next_attempt)), if ready => self.attempt().await,
                Some(lease) = sightings.next() => self.sight(lease),
                Ok(()) = self.ready.changed() => {}
                Ok(()) = self.announcements.changed(), if self.is_ours(self.lease.as_ref()) => {
                    self.next_attempt = Instant::now();
                }
                else => std::future::pending().await,
            }
        }
    }

    /// Failures only cost time: a claim on an outdated Lease is refused, and the Lease is then read.
    fn sightings(&self) -> BoxStream<'static, Option<Lease>> {
        let Election { namespace, name, retry_period, .. } = &self.election;
        let collection = Collection::of::<Lease>(Some(namespace), Some(format!("metadata.name={name}")));
        let backoff = Backoff::new(*retry_period / 4, *retry_period);
        let changes = Watcher::new(self.hub.clone(), collection, Typed::default(), backoff).changes();
        let leases = changes.filter_map(|change| async {
            match change {
                Change::Put(lease) => Some(Some(lease)),
                Change::Deleted(_) => Some(None),
                _ => None,
            }
        });
        leases.boxed()
    }

    fn is_ours(&self, lease: Option<&Lease>) -> bool {
        holder(lease) == Some(&self.election.identity)
    }

    fn sight(&mut self, lease: Option<Lease>) {
        if self.is_ours(lease.as_ref()) {
            // The echo of a write, perhaps not the last one.
        } else if self.is_ours(self.lease.as_ref()) {
            // It may be older than our claim. Renewing tells.
            self.next_attempt = Instant::now();
        } else {
            self.observe(lease);
        }
    }

    fn observe(&mut self, lease: Option<Lease>) {
        let (now, ours) = (Instant::now(), self.is_ours(lease.as_ref()));
        match (spec(lease.as_ref()), holder(lease.as_ref())) {
            // Deleting the Lease doesn't stop its holder, whose time still has to run out.
            (None, _) => {}
            (Some(seen), Some(other)) if !ours => {
                if holder(self.lease.as_ref()) != Some(other) {
                    tracing::info!(lease = self.election.name, holder = &*printable(other), "standing by");
                }
                if spec(self.lease.as_ref()) != Some(seen) {
                    self.free_at = now + self.election.duration_of(seen);
                }
            }
            (Some(_), _) => self.free_at = now,
        }
        if !ours {
            self.grant.send_if_modified(|tenure| tenure.take().is_some());
        }
        self.lease = lease;
    }

    async fn attempt(&mut self) {
        let start = Instant::now();
        self.next_attempt = start + self.election.retry_period;
        match self.claim_if_free().await {
            Err(failure) if !failure.is_conflict() => {
                let Election { namespace, name, .. } = &self.election;
                self.complaints.warn(&format!("can't hold the Lease {namespace}/{name}: {failure}; trying again"));
                self.next_attempt = self.next_attempt.max(Instant::now() + failure.retry_after.unwrap_or_default());
            }
            // Whoever holds it now may let go at any moment.
            Ok(()) if !self.is_ours(self.lease.as_ref()) => self.next_attempt = start,
            _ => {}
        }
    }

    async fn claim_if_free(&mut self) -> Result<(), Failure> {
        // A Lease that we have not seen may exist all the same: its list can be the last to arrive.
        if self.lease.is_some() {
            match self.claim().await {
                Err(failure) if failure.is_conflict() || failure.is_absence_of(&self.election.name) => {}
                outcome => return outcome,
            }
        }
        self.read().await?;
        if self.free_at <= Instant::now() { self.claim().await } else { Ok(()) }
    }

    async fn read(&mut self) -> Result<(), Failure> {
        let lease = find(&self.leases, &self.election.name).await?;
        self.observe(lease);
        Ok(())
    }

    /// Takes or renews the Lease.
    async fn claim(&mut self) -> Result<(), Failure> {
        // Others count from when they see the write, which is later.
        let start = Instant::now();
        self.inherit_last_good_settings();
        self.announcements.mark_unchanged();
        let (claimed, left) = self.claimed();
        self.lease = Some(match self.lease {
            Some(_) => self.leases.replace(&self.election.name, &PostParams::default(), &claimed).await?,
            None => self.leases.create(&PostParams::default(), &claimed).await?,
        });

        let running = self.grant.borrow().filter(Tenure::is_valid);
        if running.is_none() {
            self.tenures += 1;
            tracing::info!(lease = self.election.name, identity = self.election.identity, "holding the Lease");
        }
        let limits =
            Limits { stop: start + self.election.renew_deadline, expiry: start + self.election.lease_duration };
        let inherited = running.map_or(left, |tenure| tenure.inherited);
        self.grant.send_replace(Some(Tenure { number: self.tenures, limits: Some(limits), inherited }));
        Ok(())
    }

    /// The claim carries them on, so they survive a leader that stops before it has read the ConfigMap.
    fn inherit_last_good_settings(&self) {
        let of_another = self.lease.as_ref().filter(|lease| !self.is_ours(Some(lease)));
        if let Some(Announcement { last_good, .. }) = of_another.and_then(Announcement::on) {
            self.announcement.send_modify(|ours| ours.last_good.extend(last_good));
        }
    }

    /// With what its last holder left on it.
    fn claimed(&self) -> (Lease, Versions) {
        let metadata = ObjectMeta { name: Some(self.election.name.clone()), ..ObjectMeta::default() };
        let mut lease = self.lease.clone().unwrap_or(Lease { metadata, spec: None });
        let left = Versions::take_from(&mut lease);
        let now = Some(MicroTime(jiff::Timestamp::now()));
        let spec = lease.spec.get_or_insert_default();
        if !self.is_ours(self.lease.as_ref()) {
            spec.holder_identity = Some(self.election.identity.clone());
            spec.acquire_time.clone_from(&now);
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = now;
        spec.lease_duration_seconds = Some(self.election.lease_duration.as_secs_f64().ceil() as i32);
        self.announcements.borrow().write(&self.election.identity, &mut lease);
        (lease, left)
    }

    /// Lets a standby take over at once. No write may be under way.
    pub async fn release(&mut self, versions: Versions) {
        self.grant.send_replace(None);
        // A claim that was cut short may have landed, unless another's was still running.
        if self.free_at > Instant::now() || !*self.ready.borrow() {
            return;
        }
        match timeout(RELEASE_LIMIT, self.vacate(versions)).await {
            Ok(Ok(())) => {}
            Ok(Err(failure)) => self.complaints.warn(&format!("can't release the Lease: {failure}")),
            Err(_) => self.complaints.warn("can't release the Lease: no answer in time"),
        }
    }

    async fn vacate(&mut self, versions: Versions) -> Result<(), Failure> {
        if !self.is_ours(self.lease.as_ref()) {
            self.read().await?;
        }
        loop {
            let Some(mut lease) = self.lease.clone().filter(|lease| self.is_ours(Some(lease))) else { return Ok(()) };
            let spec = lease.spec.get_or_insert_default();
            (spec.holder_identity, spec.lease_duration_seconds) = (Some(String::new()), Some(1));
            versions.leave_on(&mut lease);
            match self.leases.replace(&self.election.name, &PostParams::default(), &lease).await.map_err(Failure::from)
            {
                Err(failure) if failure.is_conflict() => self.read().await?,
                released => return released.map(|_| tracing::info!(lease = self.election.name, "released the Lease")),
            }
        }
    }
}

impl Identified for Lease {
    fn identity(&self) -> Identity<'_> {
        Identity::of(&self.metadata)
    }
}

fn spec(lease: Option<&Lease>) -> Option<&LeaseSpec> {
    lease?.spec.as_ref()
}

fn holder(lease: Option<&Lease>) -> Option<&String> {
    spec(lease)?.holder_identity.as_ref().filter(|holder| !holder.is_empty())
}
