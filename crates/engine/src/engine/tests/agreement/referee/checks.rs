//! Holds the engine's evaluations, and its skips, against the reference.

use std::collections::BTreeMap;

use super::{Oracle, Referee};
use crate::cache::{PlacementId, Tenure};
use crate::clock::Now;
use crate::engine::placements::{ActiveState, PlacementState};
use crate::engine::tests::agreement::properties;
use crate::engine::tests::reference::{Answer, Balance, Decision, Grant, Holds, Names, Question, Satisfied, View};
use crate::engine::{Key, UpdateKind};

/// What the reference has made of one placement so far.
#[derive(Default)]
pub struct Record {
    /// Its spec or annotations changed since its last evaluation.
    pub edited: bool,
    preempted: bool,
    /// Something has happened since then that allows another.
    pub stirred: bool,
    decision: Decision,

    rebalanced: Option<String>,
    /// As its last evaluation left it, and as the last check of skips found it.
    view: View,
    view_at_rest: Option<View>,
    /// A placement's own writes start no evaluation, although one might select otherwise or reword the status.
    restless: bool,
    rewording: Option<Satisfied>,
    /// What Balance would have given at any time since, beginning with what it did give.
    balances: Vec<Balance>,
}

impl Referee {
    fn id(&self, key: &Key) -> PlacementId {
        self.dry_run.engine.model.placements.id(key).unwrap()
    }

    fn state(&self, key: &Key) -> &PlacementState {
        let model = &self.dry_run.engine.model;
        &model.placements[model.placements.id(key).unwrap()]
    }

    fn active(&self, key: &Key) -> &ActiveState {
        self.state(key).active().unwrap_or_else(|| panic!("{key} has not been evaluated"))
    }

    fn question<'a>(&'a self, key: &'a Key, balance: &'a Balance) -> Question<'a> {
        let published = &self.holdings[key].published;
        Question {
            hub: &self.hub,
            holdings: &self.holdings,
            key,
            spec: self.hub.applied_spec(key),
            published,
            balance,
            rebalance: false,
            holds: Holds::default(),
        }
    }

    fn decided(&self) -> Vec<Key> {
        self.records.keys().filter(|key| !self.hub.is_left_alone(key)).cloned().collect()
    }

    fn view(&self, key: &Key) -> View {
        self.question(key, &Balance::default()).view()
    }

    /// Whether it lists Balance, and must be evaluated only when its view changes. A CEL verdict, room, another
    /// placement or a timer may also call for an evaluation that turns out to see nothing new.
    fn moves_only_with_its_view(&self, key: &Key) -> bool {
        let (balance, spec) = (Balance::default(), &self.hub.placements[key].spec);
        spec.prioritizer_policy.configurations.iter().any(|entry| entry.score_coordinate.built_in == "Balance")
            && spec == self.hub.applied_spec(key)
            && self.question(key, &balance).expressions().is_empty()
            && Grant::wanted(spec).is_none()
            && spec.preemption_policy.is_none()
            && spec.affinity == Default::default()
            && spec.tolerations.is_empty()
            && spec.require_scores != Some(true)
            && !self.hub.clusters.keys().any(|name| self.hub.is_recovering(name))
    }

    /// What a placement has given up is free once its update is written.
    pub(super) fn forget_written(&mut self) {
        let (model, mut freed) = (&self.dry_run.engine.model, false);
        for (key, holding) in &mut self.holdings {
            let active = model.placements.id(key).and_then(|id| model.placements[id].active());
            if active.is_none_or(|active| active.update.is_none()) {
                freed |= !std::mem::take(&mut holding.unwritten).is_empty();
            }
        }
        if freed {
            self.observe();
        }
    }

    /// Keeps the records up to date, after anything that a placement might see.
    pub(super) fn observe(&mut self) {
        if self.oracle != Oracle::Reference {
            return;
        }
        for key in self.decided() {
            let record = &self.records[&key];
            let stirred = record.stirred
                || record.edited
                || record.preempted
                || !self.moves_only_with_its_view(&key)
                || self.view(&key) != record.view;
            let balance = Balance::of(&self.hub, &self.holdings, &key);
            let record = self.records.get_mut(&key).unwrap();
            record.stirred = stirred;
            if !record.balances.contains(&balance) {
                record.balances.push(balance);
            }
        }
    }

    /// If it `stores` a new state, the update can't wait.
    pub(super) fn check_evaluation(&mut self, key: &Key, was_writing: bool, stores: bool) {
        let balance = Balance::of(&self.hub, &self.holdings, key);
        let (record, active) = (&self.records[key], self.active(key));
        let asked = self.hub.placements[key].metadata.annotations.get(api::REBALANCE_ANNOTATION).cloned();
        let rebalance = asked.is_some() && asked != record.rebalanced;
        let question = Question { rebalance, ..self.question(key, &balance) };
        let (report, is_faulty) = (active.report.as_ref().unwrap(), self.stale_type_errors(key));
        let answer = question.answer_doubting(is_faulty);
        let in_force = self.hub.in_force(key);
        let question = Question { spec: &in_force, ..question }.following(&answer);
        let story =
            format!("  evaluate {key} from {:?}: {:?}", question.published, Answer { spec: None, ..answer.clone() });
        assert_eq!(report.problem.is_some(), answer.misconfigured, "{story}: {report:?}");

        let whole = self.result(&question, &answer);
        let update = self.update_kind(&question, &answer, &whole);
        let held = self.dry_run.engine.limits.holds_update(self.id(key));
        let waits = |kind| self.must_wait(key, kind) || was_writing && kind != UpdateKind::Required;
        let narrow = self.is_narrow(&question, &answer, stores) && waits(UpdateKind::Score);
        let (decision, done) = if narrow {
            // An update that can't wait changes only what it must.
            let holds =
                Holds { is_paced: waits(UpdateKind::Membership), entries: Some(&record.decision), ..Holds::default() };
            let pinned = Question { holds, ..question }.answer_doubting(is_faulty);
            let decision = self.result(&question, &pinned);
            assert!(held || decision == whole, "the rest must wait after {decision:?}: {story}");
            (decision, pinned)
        } else {
            assert_eq!(held, update.is_some_and(waits), "whether {update:?} is held: {story}");
            (if held { record.decision.clone() } else { whole }, answer.clone())
        };
        let holds: Vec<_> = report.holds.iter().map(|hold| hold.reason.name()).collect();
        assert_eq!(holds.contains(&"RequestsNotGranted"), answer.edit_lacks_room, "{story}");
        let moved = decision != record.decision;
        assert!(!moved || record.stirred, "it moved although only Balance had changed: {story}");
        let satisfied = question.satisfied(&answer, decision.clusters().len());
        self.check_report(key, &satisfied).unwrap_or_else(|problem| panic!("{problem}: {story}"));
        let new_picks = properties::no_new_pick_breaks_max_skew(&question, &answer);
        if !answer.misconfigured && !answer.applies_edit && !answer.edit_lacks_room {
            properties::evaluating_again_changes_nothing(&question, &answer);
        }

        // Where the status depends on the rejected clusters too, any of them may call for an evaluation.
        let explains = answer.selected.len() < question.number().unwrap_or(1);
        let stirred = held || explains || answer.selected.is_empty() || answer.misconfigured || done.is_held;
        let rebalanced = asked.filter(|_| answer.spec.is_some()).or(record.rebalanced.clone());
        self.log.push(story);
        self.publish(key, &done, decision.clone());
        self.records.get_mut(key).unwrap().decision = decision.clone();
        let again = self.question(key, &balance);
        let next = again.answer();
        let record = Record {
            edited: false,
            preempted: false,
            stirred,
            rebalanced,
            view: again.view(),
            view_at_rest: None,
            restless: !held && next.spec.is_some() && (self.result(&again, &next) != decision || again.drifts()),
            rewording: Some(again.satisfied(&next, again.published.len())),
            balances: vec![balance.clone()],
            decision,
        };
        self.records.insert(key.clone(), record);
        self.check_published();

        self.count("evaluations", 1);
        self.count("moves", moved.into());
        self.count("updates that did only what they must", (narrow && held).into());
        self.count("requests that were not granted", answer.edit_lacks_room.into());
        self.count("held updates", held.into());
        self.count("clusters kept from a doubtful successor", answer.is_held.into());
        self.count("misconfigurations", answer.misconfigured.into());
        self.count("moves by the applied spec", (moved && (answer.misconfigured || answer.edit_lacks_room)).into());
        self.count("selections that the quota stopped short", answer.over_quota.is_some().into());
        self.count("victims", answer.claims.values().flatten().count());
        self.count("new picks under maxSkew", new_picks);
        self.count(
            "selections that skew stopped short",
            (explains && answer.selected.len() < answer.eligible.len()).into(),
        );
    }

    /// Whether it is Required because of a cluster or of its state, and for no other reason.
    fn is_narrow(&self, question: &Question, answer: &Answer, stores: bool) -> bool {
        let (record, published) = (&self.records[question.key], question.published);
        let is_short = published.len() < question.number().unwrap_or(1);
        let gains = answer.selected.iter().any(|name| !published.contains(name));
        !(answer.spec.is_none() || record.edited || question.rebalance || answer.applies_edit)
            && (record.preempted
                || stores
                || !published.is_subset(&answer.eligible)
                || (Grant::wanted(question.spec()).is_some() && is_short && gains))
    }

    /// For the applied spec and the present one. Type errors count until fresh verdicts have come, and are checked at rest.
    fn stale_type_errors(&self, key: &Key) -> [bool; 2] {
        let (model, specs) = (&self.dry_run.engine.model, &self.state(key).specs);
        [&specs.applied, specs.latest()].map(|compiled| {
            let candidates = model.context_of(self.id(key), compiled).candidates();
            let mut expressions = compiled.policy.expressions.iter().map(|used| &model.cache.expressions[used.id]);
            !candidates.is_empty() && expressions.any(|it| !it.pending.is_empty() && candidates.is_within(&it.mistyped))
        })
    }

    fn result(&self, question: &Question, answer: &Answer) -> Decision {
        let (record, stable) = (&self.records[question.key], question.has_stable_groups());
        let keeps_strategy = self.hub.applied_spec(question.key).decision_strategy == question.spec.decision_strategy;
        match answer.spec {
            None if answer.selected.len() == question.published.len() => record.decision.clone(),
            None => record.decision.retaining(&answer.selected, stable),
            Some(_) if stable && !question.rebalance && keeps_strategy => {
                question.keeping_groups(&record.decision, &answer.decision)
            }
            Some(_) => answer.decision.clone(),
        }
    }

    fn update_kind(&self, question: &Question, answer: &Answer, result: &Decision) -> Option<UpdateKind> {
        let (record, published) = (&self.records[question.key], question.published);
        let wanted = Grant::wanted(question.spec());
        let is_short = published.len() < question.number().unwrap_or(1);
        let required = answer.spec.is_none()
            || record.edited
            || record.preempted
            || question.rebalance
            || answer.applies_edit
            || published.is_empty()
            || !published.is_subset(&answer.eligible)
            || (wanted.is_some() && is_short && !result.clusters().is_subset(published));
        (*result != record.decision).then(|| match required {
            true => UpdateKind::Required,
            false if result.membership() != record.decision.membership() => UpdateKind::Membership,
            false => UpdateKind::Score,
        })
    }

    fn must_wait(&self, key: &Key, kind: UpdateKind) -> bool {
        let spec = self.hub.applied_spec(key);
        let own = std::time::Duration::from_secs(60) / spec.max_updates_per_minute.map_or(60, i32::unsigned_abs);
        let wait = match kind {
            UpdateKind::Required => return false,
            UpdateKind::Membership => own,
            UpdateKind::Score => own.max(api::parse_duration(spec.score_rate_limit.as_ref().unwrap()).unwrap()),
        };
        self.dry_run
            .engine
            .limits
            .last_update(self.id(key))
            .is_some_and(|last| Now::from(self.now()).monotonic < last + wait)
    }

    fn check_report(&self, key: &Key, expected: &Satisfied) -> Result<(), String> {
        let active = self.active(key);
        let report = active.report.as_ref().unwrap();
        let actual = Satisfied::read(report.reason, &report.message);
        let agrees = actual == *expected
            || (actual.reason == expected.reason && self.dry_run.engine.limits.holds_anything(self.id(key)));
        if agrees { Ok(()) } else { Err(format!("the status is {actual:?}, not {expected:?}")) }
    }

    /// Does to the standings what the answer calls for.
    fn publish(&mut self, key: &Key, answer: &Answer, decision: Decision) {
        let is_writing = self.active(key).update.is_some();
        let holding = self.holdings.get_mut(key).unwrap();
        if is_writing {
            holding.unwritten.extend(holding.holds().collect::<Vec<_>>());
        }
        holding.published = decision.clusters();
        holding.reserved = answer.claims.keys().cloned().collect();
        holding.reserved_for = answer.claimed_for.clone();
        holding.misconfigured = answer.misconfigured;

        if let Some(spec) =
            answer.spec.clone().or_else(|| self.hub.applied.contains_key(key).then(|| self.hub.in_force(key)))
        {
            holding.granted = Grant::wanted(&spec);
            self.hub.applied.insert(key.clone(), spec);
        }
        for (cluster, victim) in answer.claims.iter().flat_map(|(name, all)| all.iter().map(move |one| (name, one))) {
            let balance = Balance::default();
            let question = self.question(victim, &balance);
            let (stable, left) = (question.has_stable_groups(), question.without_lost());
            let (holding, record) = (self.holdings.get_mut(victim).unwrap(), self.records.get_mut(victim).unwrap());
            holding.unwritten.extend(holding.holds().collect::<Vec<_>>());
            holding.reserved.remove(cluster);
            holding.published = left;
            holding.published.remove(cluster);
            record.preempted |= holding.published != record.decision.clusters();
            record.decision = record.decision.retaining(&Vec::from_iter(holding.published.clone()), stable);
        }
    }

    /// Every placement's decision and reservations, so also who was preempted.
    fn check_published(&self) {
        let model = &self.dry_run.engine.model;
        for (key, record) in self.records.iter().filter(|(key, _)| self.hub.placements.contains_key(key)) {
            let layout = self.state(key).published.layout();
            let groups = layout.positions_by_group().concat().into_iter().map(|position| {
                let slice = &layout.slices()[position];
                let entries = slice.entries.iter().map(|each| (each.cluster.to_string(), each.score));
                (slice.group_name.to_string(), entries.collect(), position)
            });
            let actual = Decision(groups.filter(|_| layout.cluster_count() > 0).collect());
            assert_eq!(actual, record.decision, "the decision of {key}");
            let mut holds: BTreeMap<_, _> = model.cache.allocations_of(model.placements.id(key).unwrap());
            holds.retain(|_, hold| matches!(hold.tenure, Tenure::Reserved | Tenure::Growing));
            let reserved: Names = holds.keys().map(|&cluster| model.cache.name(cluster).to_string()).collect();
            assert_eq!(reserved, self.holdings[key].reserved, "the reservations of {key}");
        }
    }

    /// With nothing left to do, an evaluation of any placement would, Balance aside, change nothing.
    pub(super) fn check_skips(&mut self) {
        self.check_published();
        // A placement that is held looks at new scores within a second, and is checked then.
        for key in self.decided().into_iter().filter(|_| !self.dry_run.engine.queue.has_put_off()).collect::<Vec<_>>() {
            let record = &self.records[&key];
            assert!(!record.edited && !record.preempted, "{key} was edited or preempted, and not evaluated");
            let view = self.view(&key);
            let last = self.question(&key, &record.balances[0]);
            // Balance moves without notice, so each skip may have been judged by another state of it.
            // A spread keeps the one that it was evaluated with.
            let is_spread = !last.spec().spread_policy.spread_constraints.is_empty();
            let kindest = last.kindest_balance(&record.balances[..if is_spread { 1 } else { record.balances.len() }]);
            let verdict =
                self.check_standstill(&last, last.balance).or_else(|_| self.check_standstill(&last, &kindest));
            verdict.unwrap_or_else(|problem| panic!("{key} should have been evaluated: {problem}"));

            let skipped = view != *record.view_at_rest.as_ref().unwrap_or(&record.view);
            self.records.get_mut(&key).unwrap().view_at_rest = Some(view);
            self.count("skips of a relevant change", skipped.into());
        }
    }

    /// `ranking` is the Balance to select by. Published scores keep that of the question.
    fn check_standstill(&self, question: &Question, ranking: &Balance) -> Result<(), String> {
        let key = question.key;
        let (record, holding) = (&self.records[key], &self.holdings[key]);
        let mut answer = Question { balance: ranking, ..*question }.answer();
        if answer.applies_edit && !record.restless {
            return Err(format!("its edit can be applied: {answer:?}"));
        }
        if answer.spec.is_some() {
            answer.decision = question.decision(&answer.eligible, &answer.selected);
        }
        let update = self.update_kind(question, &answer, &self.result(question, &answer));
        // At its quota, a short placement can only swap one cluster for another, and that can wait.
        let swaps = answer.over_quota.is_some()
            && answer.selected.len() == holding.published.len()
            && holding.published.is_subset(&answer.eligible);
        let update =
            update.map(|kind| if swaps && kind == UpdateKind::Required { UpdateKind::Membership } else { kind });
        let is_due = |kind| match self.dry_run.engine.limits.holds_update(self.id(key)) {
            true => !self.must_wait(key, kind),
            false => !record.restless || !holding.published.is_subset(&answer.eligible),
        };
        if update.is_some_and(is_due) {
            return Err(format!("{update:?} is due: {answer:?}, not {:?}", record.decision));
        }
        if answer.misconfigured != holding.misconfigured || !answer.claims.is_empty() || !holding.reserved.is_empty() {
            return Err(format!("{answer:?}, not {holding:?}"));
        }
        let satisfied = question.satisfied(&answer, holding.published.len());
        if record.rewording.as_ref() == Some(&satisfied) { Ok(()) } else { self.check_report(key, &satisfied) }
    }

    /// Counts the placements that an evaluation would move right now, for Balance alone.
    pub fn note_temptations(&mut self) {
        for key in self.decided() {
            let balance = Balance::of(&self.hub, &self.holdings, &key);
            let question = self.question(&key, &balance);
            let tempted = self.oracle == Oracle::Reference
                && self.result(&question, &question.answer()) != self.records[&key].decision;
            self.count("irrelevant changes that could have moved it", tempted.into());
        }
    }
}
