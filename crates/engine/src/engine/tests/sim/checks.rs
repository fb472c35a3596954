//! The invariants that hold after each evaluation and after each write.
//!
//! An evaluation is judged by what the watches have delivered, and a write by the decision that was published when it
//! was sent. Together they tie every write to the hub, however far the watches lag.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use api::Kind;

use super::moving::{applied, selected};
use super::view::{self, Needs};
use super::{Names, Sim, Watch, placement_of};
use crate::cache::{Allocation, ClusterId, PlacementId, Requests, Tenure};
use crate::clock::Now;
use crate::engine::published::Published;
use crate::engine::{Engine, Key, News, Notice, Reply, Request, Verb};
use crate::layout::{Layout, split_object_name};
use crate::schedule::{PreemptionScope, Untimed};

/// Names in one of these never turn up in another, and the last is a cluster that no namespace may use.
const SECRETS: [&str; 3] = ["red", "blue", "vault"];

/// What others did that no controller could make up for.
#[derive(Clone, Default)]
pub struct Excuses {
    /// By placement, the version at which someone else last changed one of its objects.
    pub meddled: BTreeMap<Key, u64>,
    /// Placements into whose objects someone else has put clusters, or whose state they took while it wasn't active.
    pub forged: BTreeSet<Key>,
    /// Objects that someone else deleted and that are due to come back, with the version of that.
    pub lost: BTreeMap<Key, u64>,
    /// The clusters that a placement lists, and did not hold for a while. Others may have been given its room there.
    pub lapsed: BTreeSet<(Key, String)>,
}

/// What the engine knew and meant when it sent a request.
pub struct Intent {
    published: Names,
    layout: Arc<Layout>,
    decisions_seen: u64,
    writes: usize,
}

struct Before {
    published: Published,
    keeps_groups: bool,
    held: BTreeMap<ClusterId, Allocation>,
}

fn names(layout: &Layout) -> Names {
    layout.clusters().map(|name| name.to_string()).collect()
}

fn group_names(layout: &Layout) -> BTreeSet<(String, String)> {
    let all = layout.slices().iter().flat_map(|slice| slice.entries.iter().map(move |entry| (entry, slice)));
    all.map(|(entry, slice)| (entry.cluster.to_string(), slice.group_name.to_string())).collect()
}

fn needs(grant: &Requests) -> Needs {
    let keys = grant.keys.iter().map(|key| key.to_string()).collect();
    Needs { cpu: grant.amount("cpu").to_string().parse().unwrap(), keys }
}

/// Unless a named group appears, clusters that keep their group name keep each other's company.
fn keeps_waves(old: &Layout, new: &Layout) -> bool {
    let is_known = |name: &str| name.is_empty() || old.slices().iter().any(|slice| *slice.group_name == *name);
    let staying: Names = (&group_names(old) & &group_names(new)).into_iter().map(|(name, _)| name).collect();
    let waves = |layout: &Layout| -> BTreeSet<Names> {
        let layout = layout.retaining(false, |name| staying.contains(name));
        layout.slices().iter().map(|slice| slice.entries.iter().map(|it| it.cluster.to_string()).collect()).collect()
    };
    !new.slices().iter().all(|slice| is_known(&slice.group_name)) || waves(old) == waves(new)
}

fn assert_discreet(namespace: &str, message: &str) {
    let mut words = message.split(|c: char| !c.is_ascii_alphanumeric());
    assert!(!words.any(|word| word != namespace && SECRETS.contains(&word)), "in {namespace}: {message}");
    assert!(message.len() <= 1024);
}

impl Sim {
    /// Lets the engine evaluate one placement. Returns whether it may have more.
    pub(super) fn evaluate(&mut self) -> bool {
        self.run_timers();
        self.checked(|engine, now| engine.step_by(1, now, &Untimed))
    }

    /// A timer may give a placement a turn, which is checked as any other.
    pub(super) fn run_timers(&mut self) {
        if self.next_wake().is_some_and(|wake| wake <= self.hub.now) {
            self.checked(|engine, now| {
                engine.set_time(now);
                false
            });
        }
        self.engine.set_time(self.now());
    }

    fn checked(&mut self, step: fn(&mut Engine, Now) -> bool) -> bool {
        self.engine.mirror_stale();
        let inactive = self.engine.model.placements.iter().filter(|(_, it)| it.active().is_none());
        self.excuses
            .forged
            .extend(inactive.map(|(_, it)| it.key.clone()).filter(|key| self.seen.has_lost_its_state(key)));
        self.note_lapsed_holds();
        let model = &self.engine.model;
        let snapshot = model.placements.iter().map(|(id, placement)| {
            let keeps_groups = !placement.published.state().is_recutting && placement.pending_rebalance().is_none();
            (id, Before { published: placement.published.clone(), keeps_groups, held: model.cache.allocations_of(id) })
        });
        let before: BTreeMap<_, _> = snapshot.collect();
        let granted = self.granted();
        let now = self.now();
        let more = step(&mut self.engine, now);
        self.check_quotas(&granted);

        let notices: Vec<_> = std::iter::from_fn(|| self.engine.next_notice()).collect();
        for Notice { placement, news, .. } in &notices {
            self.trace(format_args!("{placement}: {news:?}"));
            if let News::Event { message, .. } = news {
                assert_discreet(&placement.namespace, message);
            }
        }
        let model = &self.engine.model;
        let told = |wanted: &str| -> Vec<PlacementId> {
            let told = notices.iter().filter(|it| matches!(it.news, News::Event { reason, .. } if reason == wanted));
            told.map(|notice| model.placements.id(&notice.placement).unwrap()).collect()
        };
        let victims = told("Preempted");
        let preempted = |id: PlacementId| -> Names {
            let own = notices.iter().filter(|it| it.placement == model.placements[id].key);
            let lost =
                own.flat_map(|it| if let News::Preempted { clusters, .. } = &it.news { &clusters[..] } else { &[] });
            lost.map(|name| name.to_string()).collect()
        };
        for (&id, old) in
            before.iter().filter(|(id, old)| old.published.layout() != model.placements[**id].published.layout())
        {
            let (was, is) = (names(old.published.layout()), names(model.placements[id].published.layout()));
            self.trace(format_args!("{} goes from {was:?} to {is:?}", model.placements[id].key));
            let new = &model.placements[id].published;
            let strategy = |it: &Published| applied(it).map(|spec| spec.decision_strategy);
            if old.keeps_groups
                && model.placements[id].policy().stable_groups
                && strategy(&old.published) == strategy(new)
            {
                assert!(
                    keeps_waves(old.published.layout(), new.layout()),
                    "the stable groups of {} are cut anew",
                    model.placements[id].key
                );
            }
            if victims.contains(&id) {
                self.check_eviction(id, old, told("Preempting")[0], &preempted(id));
            } else {
                self.check_result(id, old, &was, &is);
            }
        }
        for (id, placement) in model.placements.iter().filter(|_| self.traces && more) {
            for (cluster, hold) in model.cache.allocations_of(id) {
                let (cluster, needs) = (model.cache.name(cluster), needs(&hold.requests));
                self.trace(format_args!("  {} holds {cluster}: {:?}, {needs:?}", placement.key, hold.tenure));
            }
        }
        let preempted: BTreeMap<_, _> = before.keys().map(|&id| (id, preempted(id))).collect();
        self.notices.extend(notices);
        if !self.consumers.deploying.is_empty() {
            let check = if self.consumers.tell_shares { Self::check_ready_replicas } else { Self::check_readiness };
            before.iter().for_each(|(&id, old)| check(self, id, &old.published, &preempted[&id]));
        }
        let checks_selection = self.checks_selection;
        before
            .iter()
            .filter(|(id, _)| checks_selection && !victims.contains(id))
            .for_each(|(&id, old)| self.check_move(id, &old.published));
        self.note_holds();
        let model = &self.engine.model;
        self.excuses.lost.retain(|key, _| {
            let placement = model.placements.id(&placement_of(key)).map(|id| &model.placements[id]);
            let position = split_object_name(&key.name).unwrap().1;
            placement.is_none_or(|it| it.active().is_none() || position < it.published.layout().slices().len())
        });
        more
    }

    fn check_result(&self, id: PlacementId, old: &Before, was: &Names, is: &Names) {
        let placement = &self.engine.model.placements[id];
        let (key, namespace) = (&placement.key, &placement.key.namespace);
        assert!(!view::is_left_alone(&placement.object), "{key} is not left alone");
        let usable = applied(&placement.published).filter(|_| placement.specs.applied.problem().is_none());
        let Some(spec) = usable else {
            assert!(is.is_subset(was), "{key} gains a cluster without a spec to go by");
            let is_leaving = |cluster: &str| old.published.state().leaving.contains_key(cluster);
            let gone =
                was.difference(is).find(|cluster| self.seen.is_candidate(namespace, cluster) && !is_leaving(cluster));
            return assert_eq!(gone, None, "{key} loses a cluster to a misconfiguration");
        };
        for cluster in is - was {
            assert!(self.seen.is_listed(namespace, &spec, &cluster), "{key} gains {cluster}, which is no candidate");
        }
        let (was, is) = (selected(&old.published), selected(&placement.published));
        let is_full = spec.number_of_clusters.is_some_and(|number| is.len() >= number as usize)
            || (self.quota(namespace).is_some() && is.len() >= was.len());
        let has_new_terms = placement.published.state().requests() != old.published.state().requests();
        if self.checks_selection
            && !(is_full || has_new_terms)
            && spec.preferences.is_empty()
            && spec.affinity == api::Affinity::default()
        {
            let is_shed = |cluster: &str| spec.replicas.is_some() && self.seen.is_drained(cluster);
            let may_go = |cluster: &str| is_shed(cluster) || self.may_give_up(key, &old.published, cluster);
            let gone =
                was.difference(&is).find(|cluster| self.seen.passes(namespace, &spec, cluster) && !may_go(cluster));
            assert_eq!(gone, None, "{key} drops a cluster that is eligible");
        }
    }

    fn check_eviction(&self, id: PlacementId, old: &Before, by: PlacementId, lost: &Names) {
        let (model, cache) = (&self.engine.model, &self.engine.model.cache);
        let (victim, preemptor) = (&model.placements[id], &model.placements[by]);
        let what = format!("{} evicts {}", preemptor.key, victim.key);
        assert!(!view::is_left_alone(&victim.object), "{what}, which is to be left alone");
        let specs = &preemptor.specs;
        let compiled = if preemptor.active().unwrap().reserves_for_edit { specs.latest() } else { &specs.applied };
        let spec = compiled.spec.as_ref().unwrap().parse();
        assert!(
            cache.placements[id].priority < model.context_of(by, compiled).priority(),
            "{what}, whose priority is no lower"
        );
        assert_eq!(spec.preemption_policy.as_deref(), Some("PreemptLowerPriority"), "{what}");
        match self.settings.preemption {
            PreemptionScope::Off => panic!("{what}, with preemption off"),
            PreemptionScope::Namespace => assert_eq!(victim.key.namespace, preemptor.key.namespace, "{what}"),
            PreemptionScope::Hub => {}
        }
        let terms = needs(preemptor.active().unwrap().reserved_for.as_ref().unwrap());
        for cluster in lost.iter().filter(|_| !self.may_evict_for_quota(id, by)) {
            let room = &cache.info(cache.id(cluster).unwrap()).room;
            // Whoever can write counts with what it is going to hold.
            let staying = room.allocations().filter(|&(holder, _)| holder != by).filter_map(|(holder, hold)| {
                let other = &model.placements[holder];
                match hold.tenure {
                    _ if !cache.placements[holder].evictable => Some(hold.requests.clone()),
                    Tenure::Published => {
                        other.published.state().holding(cache.placements[holder].share(cache.id(cluster)?))
                    }
                    Tenure::Reserved | Tenure::Growing => Some(hold.lasting_requests().clone()),
                    Tenure::Releasing => None,
                }
            });
            let mut others: Vec<_> = staying.map(|grant| needs(&grant)).collect();
            let fits = |others: &[Needs]| terms.fits(self.seen.allocatable(cluster), others);
            let is_usable = self.seen.passes(&preemptor.key.namespace, &spec, cluster);
            assert!(is_usable, "{what} from {cluster}, which it can't use");
            assert!(fits(&others), "{what} from {cluster}, and still doesn't fit");
            others.extend(old.held.get(&cache.id(cluster).unwrap()).map(|it| needs(&it.requests)));
            assert!(!fits(&others), "{what} from {cluster}, where both fit");
        }
    }

    pub(super) fn intent(&self, request: &Request) -> Intent {
        let model = &self.engine.model;
        let placement = &model.placements[model.placements.id(&placement_of(&request.key)).unwrap()];
        let reads = matches!(request.verb, Verb::Get);
        assert!(reads || !view::is_left_alone(&placement.object), "{} is not left alone", placement.key);
        let mut others = self.flights.iter().filter(|other| placement_of(&other.request.key) == placement.key);
        let removes = placement.update().is_some_and(|update| !update.lost.is_empty());
        assert!(
            others.all(|other| removes && other.request.kind != request.kind),
            "{} has two requests",
            placement.key
        );
        let decisions_seen = if let Watch::At(version) = self.watches[&Kind::PlacementDecision] {
            version
        } else {
            let seen = self.seen.all(Kind::PlacementDecision);
            seen.map(|(_, it)| it.object.metadata().resource_version.parse().unwrap()).max().unwrap_or(0)
        };
        Intent {
            published: names(placement.published.layout()),
            layout: placement.published.layout().clone(),
            decisions_seen,
            writes: self.writes.len(),
        }
    }

    pub(super) fn serve_and_check(&mut self, request: &Request, intent: &Intent) -> Reply {
        let (key, placement) = (&request.key, placement_of(&request.key));
        let (view, version) = (&self.hub.view, self.hub.version);
        let (union, written) = (view.union(&placement), view.written(&placement));
        let shown = view.shown(&placement);
        let held: BTreeMap<_, _> = written.iter().map(|it| (it.clone(), view.holding(&placement, it))).collect();
        let was_sound = view.indexes_are_sound(&placement);
        let was_anothers = view.decision(key).is_some_and(view::is_anothers);

        let (reply, accepted) = self.hub.serve(request);
        if !accepted {
            return reply;
        }
        self.trace(format_args!("{key} is written"));
        self.writes.push((self.hub.now, key.clone()));
        assert!(self.hub.version > version, "a write changes nothing: {request:?}");
        assert!(!was_anothers, "another owner's object is written: {request:?}");
        let view = &self.hub.view;
        let informed = self.excuses.meddled.get(&placement).is_none_or(|&version| version <= intent.decisions_seen);
        if request.kind == Kind::Placement {
            let status = view.placement(key).unwrap().status.as_ref().unwrap();
            status.conditions.iter().for_each(|condition| assert_discreet(&key.namespace, &condition.message));
            // The removal of a lost cluster doesn't wait for a status that is on its way.
            let overtaken =
                self.writes[intent.writes..].iter().any(|(_, it)| it != key && placement_of(it) == placement);
            let informed = informed && !overtaken;
            if view::hold(view.placement(key).unwrap()).is_some_and(|hold| hold.reason == "WriteRefused") {
                return reply;
            }
            let count = status.number_of_selected_clusters.unwrap() as usize;
            assert!(
                !informed || key.name.len() > 63 || count == union.len(),
                "the status of {key} is ahead of its objects"
            );
            self.excuses.lost.retain(|object, _| placement_of(object) != placement);
            return reply;
        }

        let added = &view.written(&placement) - &written;
        if informed {
            let missing = &(&union & &intent.published) - &view.union(&placement);
            assert!(missing.is_empty(), "{missing:?} should stay, and is absent after {request:?}");
            assert!(view.indexes_are_sound(&placement) || !was_sound, "the indexes are broken after {request:?}");
            assert!(added.is_subset(&intent.published), "{added:?} is not selected, and is added by {request:?}");
            let misnamed = &(&view.shown(&placement) - &shown) - &group_names(&intent.layout);
            assert!(misnamed.is_empty(), "{misnamed:?} is neither an old name nor a new one, after {request:?}");
        }
        if let Some(object) = view.decision(key).filter(|object| view::is_labelled(object)) {
            let known_lost = self.excuses.lost.remove(key).is_some_and(|version| version <= intent.decisions_seen);
            assert!(!known_lost || object.status.is_some(), "the replacement {key} is labelled while empty");
        }
        let holds = !self.excuses.forged.contains(&placement);
        for cluster in view.written(&placement).iter().filter(|_| informed && holds) {
            let (old, new) = (held.get(cluster).cloned().flatten(), view.holding(&placement, cluster));
            let grew = |new: &Needs| {
                old.is_none_or(|old| new.cpu > old.cpu || new.keys.iter().any(|it| !old.keys.contains(it)))
            };
            new.filter(grew).inspect(|new| self.check_grant(&placement, new, cluster));
        }
        reply
    }

    fn note_lapsed_holds(&mut self) {
        let (view, seen, lapsed) = (&self.hub.view, &self.seen, &mut self.excuses.lapsed);
        lapsed.retain(|(placement, cluster)| view.written(placement).contains(cluster));
        for placement in view.all(Kind::PlacementDecision).map(|(key, _)| placement_of(key)) {
            let unheld = view.written(&placement).into_iter().filter(|cluster| !seen.may_hold(&placement, cluster));
            lapsed.extend(unheld.map(|cluster| (placement.clone(), cluster)));
        }
    }

    pub(super) fn has_lapsed(&self, placement: &Key, cluster: &str) -> bool {
        self.excuses.lapsed.contains(&(placement.clone(), cluster.into()))
    }

    /// A grant may rest on an earlier `allocatable`, which is at most the one that the cluster was made with.
    fn check_grant(&self, placement: &Key, needs: &Needs, cluster: &str) {
        let mut others = self.hub.view.holders(cluster);
        others
            .retain(|key, _| key != placement && !self.excuses.forged.contains(key) && !self.has_lapsed(key, cluster));
        // What a placement holds is unknown until its first object is repaired.
        others.retain(|key, _| !self.hub.view.has_lost_its_state(key));
        let history = self.hub.logs[&Kind::ManagedCluster].iter().filter(|(_, key, _)| *key.name == *cluster);
        let sizes = history.filter_map(|(.., it)| it.as_ref()?.json["status"]["allocatable"]["cpu"].as_str());
        let most = sizes.map(|size| size.parse().unwrap()).max().unwrap_or(0);
        assert!(needs.fits(most, others.values()), "{placement} takes {needs:?} on {cluster} of {most}: {others:?}");
    }
}
