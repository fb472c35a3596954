//! `--fail-on`, and the verdict that `-o markdown` and `-o diff-json` print.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::str::FromStr;

use api::input::Message;
use api::text::{counted, some_of};
use serde::Serialize;

use super::review::{ProblemKind, Review};
use crate::words::{MOST_NAMED, as_text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    Problem(ProblemKind),
    /// More than this many, over all placements.
    Removals(usize),
}

impl FromStr for Check {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        use ProblemKind::{Emptied, Held, Misconfigured, Unsatisfied, Warnings};
        let check = match text.strip_prefix("removals=") {
            Some(most) => most.parse().ok().map(Self::Removals),
            None => [Emptied, Misconfigured, Unsatisfied, Held, Warnings]
                .map(Self::Problem)
                .into_iter()
                .find(|check| check.to_string() == text),
        };
        check.ok_or("use misconfigured, emptied, unsatisfied, held, warnings, or removals=N with a whole number")
    }
}

impl std::fmt::Display for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Problem(kind) => write!(f, "{kind}"),
            Self::Removals(most) => write!(f, "removals={most}"),
        }
    }
}

#[derive(Serialize)]
pub struct Verdict {
    /// None if there are no checks.
    pub passed: Option<bool>,
    pub failures: Vec<Failure>,
    pub summary: String,
    /// What bears on the whole forecast.
    pub notes: Vec<String>,
    /// The worst first.
    pub placements: Vec<Review>,
}

#[derive(Serialize)]
pub struct Failure {
    #[serde(serialize_with = "as_text")]
    pub check: Check,
    pub message: String,
}

impl Verdict {
    /// `warnings` are those about the files that the edit brings.
    pub fn new(
        checks: &[Check],
        mut placements: Vec<Review>,
        warnings: &[Message],
        summary: String,
        mut notes: Vec<String>,
    ) -> Self {
        let checks: BTreeSet<_> = checks.iter().copied().collect();
        placements.sort_by_cached_key(|review| {
            let fails = review.caused_problems().any(|problem| checks.contains(&Check::Problem(problem.kind)));
            let worst = review.caused_problems().map(|problem| problem.kind).min();
            (!review.caused_by_edit, !fails, worst.is_none(), worst, Reverse(review.caused_removals()))
        });
        let failure = |&check| Some(Failure { check, message: objection(check, &placements, warnings)? });
        let failures: Vec<_> = checks.iter().filter_map(failure).collect();
        notes.extend(warnings.iter().map(ToString::to_string));
        Self { passed: (!checks.is_empty()).then_some(failures.is_empty()), failures, summary, notes, placements }
    }
}

fn objection(check: Check, placements: &[Review], warnings: &[Message]) -> Option<String> {
    match check {
        Check::Removals(most) => {
            let removals: usize = placements.iter().map(Review::caused_removals).sum();
            (removals > most).then(|| counted(removals, "removal"))
        }
        Check::Problem(kind) => {
            let culprits = placements.iter().filter(|it| it.caused_problems().any(|problem| problem.kind == kind));
            let lines = warnings.iter().filter(|_| kind == ProblemKind::Warnings).map(|it| it.origin.to_string());
            Some(some_of(culprits.map(|it| it.placement.to_string()).chain(lines), MOST_NAMED))
                .filter(|names| !names.is_empty())
        }
    }
}
