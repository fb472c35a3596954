//! From the stored state and what is wanted, to the next decision and the next state.

use jiff::Timestamp;

use super::cause::{self, Cause, Removal};
use super::drain::{self, Drain};
use super::hold::{self, Hold, Keep};
use super::situation::{Memory, Schedule, Situation, Wanted};
use super::state::{Origin, State};
use super::sweep::Entry;
use super::{binding_grace, doubt, edit, following, freeze, gathering, guard, overlap, pace, settling, silence};
use crate::cache::{Bits, ClusterId, Name};
use crate::clock::Monotonic;
use crate::schedule::{self, Context, Nomination, Outcome, Pins};

#[derive(Clone, Debug, Default)]
pub struct Transition {
    pub state: State,
    pub memory: Memory,
    pub applies_edit: bool,
    /// The state has changed in a way that no rate limit may hold.
    pub must_be_stored: bool,
    /// In ascending order, and without the leaving clusters.
    pub selected: Vec<ClusterId>,
    /// As in an [`Outcome`].
    pub scores: Vec<i64>,
    /// Those of `selected` that were not selected before.
    pub gained: Vec<ClusterId>,
    /// What was selected and no longer is. Those that the state has as leaving stay published.
    pub removed: Vec<Removal>,
    /// The leaving clusters that go now, each with its cause if it is lost.
    pub departed: Vec<(ClusterId, Option<Cause>)>,
    /// The wanted clusters that a hold keeps it from.
    pub deferred: Vec<ClusterId>,
    /// The clusters that are kept although they are withdrawn or mismatched. Their entries stay as they are.
    pub unfit: Bits,
    /// Whether any silent cluster is still published.
    pub keeps_silent: bool,
    /// Every cluster that stays keeps its score and the name of its group.
    pub keeps_entries: bool,
    /// A rate limit holds a change of clusters.
    pub is_paced: bool,
    /// Whether the result is simply what `schedule` wants, and no rule is watching anything.
    pub is_plain: bool,
    pub nominations: Vec<Nomination>,
    /// The nominations are for the requests of the edit that waits.
    pub nominates_for_edit: bool,
    /// In the order of their reasons.
    pub holds: Vec<Hold>,
    /// The withdrawals and mismatches that wait for their batch to be judged.
    pub gathered: Vec<Entry>,
    /// The drained clusters that it would leave, once it has its turn.
    pub drain_waits: Vec<ClusterId>,
    /// When time alone next changes something, on each clock.
    pub expires: Option<Timestamp>,
    pub wakes: Option<Monotonic>,
}

/// What every rule reads.
pub(super) struct Turn<'a> {
    pub situation: &'a Situation<'a>,
    /// Under the spec that is in force from this turn on.
    pub schedule: &'a Schedule<'a>,
    pub cx: &'a Context<'a>,
    pub applies_edit: bool,
    /// The wanted clusters that are not selected yet.
    pub coming: Vec<ClusterId>,
}

/// What ranking is to make of the published clusters. It comes before `schedule`.
pub fn pins(state: &State, memory: &Memory, cx: &Context) -> Pins {
    let selected = || cx.placement().selected().iter().copied();
    let mut pins = Pins { drained: drain::with_turn(memory, cx), ..Pins::default() };
    let is_short = cx.policy.is_short(selected().len()) && state.leaving.values().any(Option::is_some);
    if !state.leaving.is_empty() && (is_short || selected().any(|cluster| cause::is_lost(cx, cluster))) {
        // Prefer all published clusters, so that one loss brings back one leaving cluster.
        pins.standby = cx.placement().published.iter().copied().collect();
    }
    if state.origin == Origin::BeforeHeldEdit {
        pins.pinned = selected().filter(|&cluster| !cause::is_lost(cx, cluster)).collect();
    }
    pins
}

pub fn transition(situation: &Situation, wanted: &Wanted) -> Transition {
    // 1. Which spec is in force?
    let edit = edit::judge(situation, wanted);
    let schedule = wanted.edit.as_ref().filter(|_| edit.is_applied).unwrap_or(&wanted.applied);
    let (cx, had) = (&schedule.cx, schedule.cx.placement().selected());
    let drain = Drain::of(situation, schedule);
    let coming = schedule.outcome.iter().flat_map(|outcome| outcome.selected.iter().copied());
    let coming = coming.filter(|&it| had.binary_search(&it).is_err() && !drain.shed.contains(it)).collect();
    let turn = &Turn { situation, schedule, cx, applies_edit: edit.is_applied, coming };

    // 2. What would go, and why?
    let mut removals = cause::removals(situation.state, wanted, schedule, &edit.removed, &drain.shed);
    gathering::advance(turn, &mut removals, edit.is_approved);

    // 3. What keeps it? Silence comes last, as it needs to know which places are left.
    let spared = doubt::spared(turn, &removals);
    for removal in &mut removals {
        let keeps = [
            doubt::keep(turn, removal, &spared),
            gathering::keep(removal),
            binding_grace::keep(turn, removal.cluster, &removal.cause),
            freeze::keep(turn, removal),
            settling::keep(turn, removal),
        ];
        removal.keeps = keeps.into_iter().flatten().collect();
    }
    silence::decide(turn, &mut removals);
    overlap::keep_what_has_no_room(turn, &mut removals);

    // 4. What must a restart know of that?
    let mut state = situation.state.clone();
    edit.store(&mut state, wanted);
    gathering::store(turn, &removals, &mut state);
    binding_grace::store(turn, &removals, &mut state);
    following::store(turn, &removals, &mut state);
    if schedule.outcome.is_some() && situation.freeze.is_none() {
        state.rebalanced = situation.rebalance.map(Into::into).or(state.rebalanced);
        state.is_recutting = false;
    }

    // 5. Select, with what is kept pinned.
    let must_be_stored = state != *situation.state;
    let pace = pace::decide(turn, &mut removals, must_be_stored);
    let pinned = select_around_kept(turn, &mut removals, &drain.shed, pace.bars_gains);
    let outcome = pinned.as_ref().or(schedule.outcome.as_ref());
    let mut next = Transition { state, must_be_stored, applies_edit: edit.is_applied, ..Transition::default() };
    match outcome {
        Some(outcome) => (next.selected, next.scores) = (outcome.selected.clone(), outcome.scores.clone()),
        None => {
            let going: Bits = removals.iter().filter(|it| !it.is_kept()).map(|it| it.cluster).collect();
            next.selected = had.iter().copied().filter(|&cluster| !going.contains(cluster)).collect();
        }
    }
    let stays = |cluster: &ClusterId| next.selected.binary_search(cluster).is_ok();
    next.gained = next.selected.iter().copied().filter(|cluster| had.binary_search(cluster).is_err()).collect();
    next.deferred = turn.coming.iter().copied().filter(|cluster| !stays(cluster)).collect();
    let (kept, removed): (Vec<_>, Vec<_>) = removals.into_iter().partition(|removal| stays(&removal.cluster));
    next.removed = removed;
    guard::store_removals(turn, &next.removed, &mut next.state);

    // 6. What leaves by an overlap, and whose overlap is over?
    overlap::decide(turn, wanted, &mut next);

    // 7. Say why, and when to look again.
    let (drain_waits, frozen_drains) = drain.waits(turn, &kept);
    let recovery = settling::for_recovery(turn, &next);
    next.holds.extend(freeze::hold(turn, &edit, &kept, frozen_drains, &next.state));
    next.holds.extend(edit.holds.iter().cloned().chain(hold::explain(turn, &kept)));
    next.holds.extend(drain.hold(turn).into_iter().chain(recovery).chain(overlap::hold(&next.state)));
    next.holds.sort_by_key(|hold| hold.reason);
    let ends = kept.iter().flat_map(|removal| &removal.keeps).filter_map(Keep::end);
    let outcomes = [&wanted.applied].into_iter().chain(&wanted.edit).filter_map(|it| it.outcome.as_ref()?.expires);
    let tolerations = cx.placement().published.iter().filter_map(|&it| schedule::filters::taints::next_change(cx, it));
    next.expires = ends.chain(outcomes).chain(tolerations).chain(next.expires).filter(|&end| end > cx.now).min();
    next.wakes = settling::next_end(&kept);
    next.memory = Memory {
        drain_turns: drain.turns,
        verdicts: gathering::lasting_verdicts(turn, &kept),
        just_lost: just_lost(turn, wanted, &next.removed),
        outranked_since: settling::outranked_since(turn, &kept, &next.removed),
    };
    next.gathered = gathering::entries(turn, &kept);
    next.unfit =
        kept.iter().filter(|it| it.cause.is_withdrawal() || it.cause.is_mismatch()).map(|it| it.cluster).collect();
    next.keeps_silent |= kept.iter().any(|removal| removal.silence.is_some());
    next.keeps_entries = pace.keeps_entries || situation.freeze.is_some();
    next.is_paced = pace.holds_clusters;
    next.is_plain = pinned.is_none()
        && next.holds.is_empty()
        && drain_waits.is_empty()
        && situation.state.leaving.is_empty()
        && *cx.pins == Pins::default()
        && !settling::awaits_recovery(turn);
    next.drain_waits = drain_waits;
    next.nominates_for_edit = !edit.nominations.is_empty();
    next.nominations = match outcome {
        _ if next.nominates_for_edit => edit.nominations,
        Some(outcome) => silence::nominations(turn, &kept).unwrap_or_else(|| outcome.nominations.clone()),
        None => Vec::new(),
    };
    next
}

/// None if nothing stands in the way of the wanted selection.
fn select_around_kept(turn: &Turn, removals: &mut [Removal], shed: &Bits, bars_gains: bool) -> Option<Outcome> {
    let (cx, wanted) = (turn.cx, turn.schedule.outcome.as_ref()?);
    if !removals.iter().any(Removal::is_kept) && shed.is_empty() && !bars_gains {
        return None;
    }
    // A change of tier is one move, held or made whole. An edit that is applied has made it.
    let holds_tier = turn.changes_tier() && !removals.iter().any(|removal| removal.cause == Cause::Edited);
    let mut pinned: Bits = cx.placement().selected().iter().copied().collect();
    for removal in removals.iter().filter(|removal| !removal.is_kept()) {
        pinned.set(removal.cluster, holds_tier && removal.cause == Cause::Outranked);
    }
    let mut barred = Bits::default();
    if cx.number.is_none() {
        barred.clone_from(&wanted.eligible);
        barred.subtract(&pinned);
        let may_come = |&&cluster: &&ClusterId| !holds_tier && (!bars_gains || cx.is_published(cluster));
        turn.coming.iter().filter(may_come).for_each(|&cluster| barred.set(cluster, false));
    }
    let number = cx.number.map(|number| number.max(pinned.len()));
    let pins = Pins { pinned, barred, ..cx.pins.clone() };
    let cx = Context { pins: &pins, number, ..*cx };
    Some(schedule::evaluate(&cx, &turn.schedule.candidates, turn.situation.stopwatch).0)
}

fn just_lost(turn: &Turn, wanted: &Wanted, removed: &[Removal]) -> Vec<Name> {
    let newly = removed.iter().map(|removal| turn.cx.cache.name(removal.cluster));
    turn.situation.memory.just_lost.iter().chain(newly).filter(|_| !wanted.is_evaluated).cloned().collect()
}

impl Turn<'_> {
    /// Whether a placement without `numberOfClusters` wants another tier in place of all its clusters.
    pub fn changes_tier(&self) -> bool {
        let Self { cx, schedule, .. } = self;
        cx.number.is_none()
            && !cx.policy.preferences.is_empty()
            && !self.coming.is_empty()
            && !cx.placement().selected().iter().any(|&cluster| schedule.selects(cluster))
    }
}
