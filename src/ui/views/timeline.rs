//! Moves over time, in a lane for each cause, and the incidents that they make up.

use std::collections::BTreeMap;

use api::text::counted;
use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};
use plan::history::{Cause, Incident, Step, Summary};

use super::parts::{rest, table};
use super::site::Site;

/// As in the address, in words, and in hours. The first is the default.
const PERIODS: [(&str, &str, Option<i64>); 4] = [
    ("24h", "24 hours", Some(24)),
    ("1h", "1 hour", Some(1)),
    ("7d", "7 days", Some(168)),
    ("all", "All on record", None),
];
const MOST_INCIDENTS: usize = 200;
const SLOTS: usize = 60;
const SLOT_WIDTH: usize = 16;
const LABEL_WIDTH: usize = 200;
const LANE_HEIGHT: usize = 52;
const TALLEST_BAR: usize = 32;
const TICKS: usize = 6;

pub fn timeline(site: &Site, last: &str) -> Markup {
    let survey = site.survey;
    let (chosen, _, hours) = PERIODS.into_iter().find(|(name, ..)| *name == last).unwrap_or(PERIODS[0]);
    let since = hours.and_then(|hours| survey.now.checked_sub(SignedDuration::from_hours(hours)).ok());
    let (steps, summary) = (survey.steps.since(since), Summary::new(&survey.steps, &survey.world, since, |_| true));
    let rows = html! { @for it in summary.incidents.iter().rev().take(MOST_INCIDENTS) { (row(site, it)) } };
    html! {
        div .bar-row {
            h1 { (counted(summary.incidents.len(), "incident")) }
            @if site.links.is_served() {
                nav aria-label="Period" {
                    @for (name, words, _) in PERIODS {
                        a href=[site.links.to("timeline", &[("last", name)])] aria-current=[(name == chosen).then_some("page")] { (words) }
                    }
                }
            }
        }
        @if let Some(first) = steps.first() {
            (chart(steps, Axis::new(first.time, survey.now)))
            (table(&["From, UTC", "To", "What happened", "For example"], rows))
            (rest(summary.incidents.len(), MOST_INCIDENTS, "placewright history --summary lists them."))
        } @else {
            p { "No move is on record for this time." }
        }
        @if let Some(caveat) = summary.caveat() { p .faint { (api::text::printable(&caveat)) } }
    }
}

fn row(site: &Site, incident: &Incident) -> Markup {
    let Incident { start, end, message, short, stayed, moved, shrank, grew, .. } = incident;
    let worst_first = [short, stayed, moved, shrank, grew].into_iter().flatten();
    html! {
        tr {
            th .number scope="row" { (start.strftime("%Y-%m-%d %H:%M")) }
            td .number { (end.strftime("%H:%M")) }
            td { (message) }
            td { @for (index, key) in worst_first.take(3).enumerate() { @if index > 0 { ", " } (site.links.placement(key)) } }
        }
    }
}

/// In seconds. The slots have a round length, so that the chart stands still until one has passed.
struct Axis {
    start: i64,
    slot: i64,
}

impl Axis {
    fn new(first: Timestamp, now: Timestamp) -> Self {
        let needed = (now.as_second() - first.as_second()) / (SLOTS as i64 - 2) + 1;
        let round = [6, 30, 60, 120, 360, 720, 1800, 3600, 14_400].into_iter().find(|&slot| slot >= needed);
        let slot = round.unwrap_or((needed / 86_400 + 1) * 86_400);
        Self { start: (now.as_second().div_euclid(slot) + 1 - SLOTS as i64) * slot, slot }
    }

    fn slot_of(&self, time: Timestamp) -> usize {
        ((time.as_second() - self.start) / self.slot).clamp(0, SLOTS as i64 - 1) as usize
    }

    fn label(&self, slot: usize) -> String {
        let time = Timestamp::from_second(self.start + slot as i64 * self.slot).unwrap_or_default();
        time.strftime(if self.slot > 1800 { "%m-%d %H:%M" } else { "%H:%M" }).to_string()
    }
}

fn chart(steps: &[Step], axis: Axis) -> Markup {
    let mut lanes: BTreeMap<Cause, [usize; SLOTS]> = BTreeMap::new();
    steps.iter().for_each(|step| lanes.entry(step.cause).or_insert([0; SLOTS])[axis.slot_of(step.time)] += 1);
    let most = lanes.values().flatten().copied().max().unwrap_or(1);
    let (left, bottom) = (|slot: usize| LABEL_WIDTH + slot * SLOT_WIDTH, lanes.len() * LANE_HEIGHT);
    html! {
        svg .chart viewBox={ "0 0 " (left(SLOTS) + 40) " " (bottom + 28) } role="img" aria-label="Placements that changed over time, by cause" {
            @for slot in (0..=SLOTS).step_by(SLOTS / TICKS) {
                line x1=(left(slot)) x2=(left(slot)) y2=(bottom + 4) {}
                text .faint x=(left(slot)) y=(bottom + 20) text-anchor="middle" { (axis.label(slot)) }
            }
            @for (lane, (cause, counts)) in lanes.iter().enumerate() {
                @let (base, peak) = ((lane + 1) * LANE_HEIGHT, (0..SLOTS).max_by_key(|&slot| counts[slot]));
                line x2=(left(SLOTS)) y1=(base) y2=(base) {}
                text y=(base - 8) { (cause.title()) " (" (counts.iter().sum::<usize>()) ")" }
                @for (slot, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
                    @let height = (count * TALLEST_BAR / most).max(4);
                    rect .(class(*cause)) x=(left(slot) + 1) y=(base - height) width=(SLOT_WIDTH - 2) height=(height) {
                        title { (axis.label(slot)) ": " (counted(count, "placement")) }
                    }
                    @if Some(slot) == peak { text x=(left(slot) + SLOT_WIDTH / 2) y=(base - height - 4) text-anchor="middle" { (count) } }
                }
            }
        }
    }
}

fn class(cause: Cause) -> &'static str {
    match cause {
        Cause::Unreachable | Cause::Tainted | Cause::Deleted | Cause::GivenUp => "bad",
        Cause::Drained | Cause::Mismatched | Cause::AwaitingApproval | Cause::Preempted => "warning",
        Cause::Returned => "good",
        _ => "busy",
    }
}
