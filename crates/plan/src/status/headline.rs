//! What is wrong on a hub and what is under way, in a few sentences.

use api::text::{counted, printable, some_of};
use serde::Serialize;

use super::attention::{Concern, State};
use super::readiness::GivenUp;
use super::whole::{Leader, Whole};
use crate::words::clusters_in_brief;
use crate::world::World;

#[derive(Serialize)]
pub struct Finding {
    /// If not, it is something that an operator has asked for, or that ends by itself.
    pub problem: bool,
    pub message: String,
    /// The message leads up to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

impl Finding {
    pub fn problem(message: impl AsRef<str>) -> Self {
        Self { problem: true, message: printable(message.as_ref()).into_owned(), command: None }
    }

    fn notice(message: impl AsRef<str>) -> Self {
        Self { problem: false, ..Self::problem(message) }
    }
}

/// The problems come first. A list names at most `most` things.
pub fn headline(world: &World, hub: &Whole, concerns: &[Concern], most: usize) -> Vec<Finding> {
    let mut all = Vec::new();
    if let Some(Leader::Stopped { namespace }) = &hub.controller.leader {
        all.push(Finding::problem(format!("No leader in {namespace}, so nothing moves.")));
    }
    all.extend(hub.controller.paused.then(|| Finding::problem("Paused: nothing moves until `placewright resume`.")));
    all.extend(unhealthy(world, hub, most));
    all.extend(
        hub.outage_brake
            .then(|| Finding::problem("The outage brake is on: silent clusters keep their workloads for longer.")),
    );
    if !hub.unmonitored.is_empty() {
        all.push(Finding::problem(format!("Not monitored, so no failover: {}.", some_of(&hub.unmonitored, most))));
    }
    all.extend(approvals(hub));
    let (often, once): (Vec<_>, Vec<_>) = hub.readiness.given_up.iter().partition(|it| it.placements.len() > 1);
    let counts =
        |list: &[&GivenUp]| some_of(list.iter().map(|it| format!("{} ({})", it.cluster, it.placements.len())), most);
    all.extend(match &often[..] {
        [] => None,
        [GivenUp { cluster, placements }] => Some(Finding::problem(format!(
            "Check {cluster}: {} placements didn't run there, and gave it up.",
            placements.len()
        ))),
        several => Some(Finding::problem(format!(
            "Check these clusters, which several placements gave up: {}.",
            counts(several)
        ))),
    });
    all.extend(attention(concerns));

    all.extend(hub.freeze.sentences().into_iter().map(|sentence| Finding::notice(format!("{sentence}."))));
    let drains = hub.drains.iter().map(|it| &it.cluster);
    let left = counted(hub.drains.iter().map(|it| it.placements).sum(), "placement");
    all.extend(
        (!hub.drains.is_empty())
            .then(|| Finding::notice(format!("Draining {}: {left} still there.", some_of(drains, most)))),
    );
    if !hub.readiness.waiting.is_empty() {
        all.push(Finding::notice(format!(
            "Waiting for new copies to be ready: {}.",
            some_of(&hub.readiness.waiting, most)
        )));
    }
    let gave_up = once.iter().map(|it| format!("{} has given up on {}", some_of(&it.placements, 1), it.cluster));
    all.extend((!once.is_empty()).then(|| Finding::notice(format!("{}.", some_of(gave_up, most)))));
    all
}

fn unhealthy(world: &World, Whole { unhealthy, .. }: &Whole, most: usize) -> Option<Finding> {
    let (all, names, brief) = (world.clusters().count(), some_of(unhealthy, most), clusters_in_brief(world, unhealthy));
    match unhealthy.len() {
        0 => None,
        1 => Some(Finding::problem(format!("1 of {} is unreachable: {names}.", counted(all, "cluster")))),
        count if brief == names || brief == counted(count, "cluster") => {
            Some(Finding::problem(format!("{count} of {all} clusters are unreachable: {names}.")))
        }
        _ => Some(Finding::problem(format!("{brief} are unreachable, of {all} in all: {names}."))),
    }
}

fn approvals(hub: &Whole) -> impl Iterator<Item = Finding> {
    let (sweep, guard) = (&hub.awaiting_approval.sweep, &hub.awaiting_approval.guard);
    let guarded = if let [only] = &guard.placements[..] { only } else { "-A" };
    let kinds = [("A sweep awaits approval:", sweep, "-A --sweep"), ("Held for approval:", guard, guarded)];
    kinds.into_iter().filter(|(_, held, _)| held.removals > 0).map(|(holder, held, arguments)| {
        let (removals, placements) = (counted(held.removals, "removal"), counted(held.placements.len(), "placement"));
        let command = Some(format!("placewright approve {arguments}"));
        Finding {
            command,
            ..Finding::problem(format!("{holder} {removals} from {placements}. Undo the cause, or run"))
        }
    })
}

fn attention(concerns: &[Concern]) -> Option<Finding> {
    let counts = State::ALL.map(|state| (concerns.iter().filter(|it| it.state == state).count(), state.word()));
    let parts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}"));
    let (all, verb) = (counted(concerns.len(), "placement"), if concerns.len() == 1 { "needs" } else { "need" });
    (!concerns.is_empty()).then(|| Finding::problem(format!("{all} {verb} attention: {}.", some_of(parts, usize::MAX))))
}
