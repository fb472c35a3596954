//! What each distinct CEL expression gives for each cluster, and which of those verdicts are out of date.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::errors::Errors;
use super::{Bits, Cache, ClusterId, Column, ExpressionId, Name, PlacementId};
use crate::select::cel::{Answer, Changed, CompileError, ErrorKind, EvalError, Program};

/// About what an expression's verdicts take on a large hub.
const VERDICTS_BYTES: usize = 4096;

/// An expression's result, reduced to what placements can tell apart.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    True,
    False,
    Score(i32),
    Other,
    Error(EvalError),
}

impl From<Result<Answer, EvalError>> for Verdict {
    fn from(result: Result<Answer, EvalError>) -> Self {
        match result {
            Ok(Answer::Bool(true)) => Self::True,
            Ok(Answer::Bool(false)) => Self::False,
            // The cast truncates, and makes 0 of NaN.
            Ok(answer) => answer.number().map_or(Self::Other, |number| Self::Score(number.clamp(-100.0, 100.0) as i32)),
            Err(error) => Self::Error(error),
        }
    }
}

impl Verdict {
    /// Whether enough verdicts like this one make a misconfiguration.
    pub fn is_grave(&self) -> bool {
        matches!(self, Self::Error(error) if error.kind != ErrorKind::Other)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Expression {
    /// Tells this expression from others that had its id.
    pub serial: u64,
    /// The namespaces that have used it. It is worked on in the turn of each.
    pub namespaces: BTreeSet<Name>,
    /// What it keeps in memory, once its program has been compiled.
    pub bytes: usize,
    /// Only specs that are past their namespace's memory use it, so it has no program.
    pub is_shelved: bool,
    /// None until a worker has compiled it.
    pub program: Option<Result<Arc<Program>, CompileError>>,
    /// Whether it runs apart from the others, and only where a placement asks for it.
    pub costly: bool,
    pub matches: Bits,
    /// Where it is false.
    pub refusals: Bits,
    pub scores: Column,
    pub errors: Errors,
    pub mistyped: Bits,
    pub over_cost: Bits,
    /// Clusters whose verdict is out of date or unknown.
    pub pending: Bits,
    /// Clusters that have no verdict yet.
    pub unknown: Bits,
}

impl Expression {
    pub fn runnable(&self) -> Option<&Arc<Program>> {
        self.program.as_ref()?.as_ref().ok()
    }

    pub fn set_program(&mut self, program: Result<Arc<Program>, CompileError>) {
        self.bytes = program.as_ref().map_or(0, |program| program.bytes() + VERDICTS_BYTES);
        self.program = Some(program);
    }

    pub fn verdict(&self, cluster: ClusterId) -> Verdict {
        if self.matches.contains(cluster) {
            return Verdict::True;
        }
        if self.refusals.contains(cluster) {
            return Verdict::False;
        }
        let error = || self.errors.get(cluster).cloned().map(Verdict::Error);
        self.scores.get(cluster).map(Verdict::Score).or_else(error).unwrap_or(Verdict::Other)
    }

    pub fn record(&mut self, cluster: ClusterId, verdict: Verdict) {
        self.matches.set(cluster, verdict == Verdict::True);
        self.refusals.set(cluster, verdict == Verdict::False);
        self.scores.set(cluster, if let Verdict::Score(score) = verdict { Some(score) } else { None });
        let kind = if let Verdict::Error(error) = &verdict { Some(error.kind) } else { None };
        self.mistyped.set(cluster, kind == Some(ErrorKind::Type));
        self.over_cost.set(cluster, kind == Some(ErrorKind::Cost));
        self.unknown.set(cluster, false);
        self.errors.set(cluster, if let Verdict::Error(error) = verdict { Some(error) } else { None });
    }
}

/// The work that the model has for CEL's workers.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// Whether some expression may be waiting for the compiler.
    pub uncompiled: bool,
    /// Clusters that changed. They go before the backlog.
    pub changed: Bits,
    /// Whether some new expression may have clusters yet to be run on.
    pub has_backlog: bool,
    /// Costly expressions with a verdict that went out of date.
    pub stale_costly: Vec<ExpressionId>,
}

impl Progress {
    fn note(&mut self, id: ExpressionId, stale: &Expression) {
        if stale.costly && !self.stale_costly.contains(&id) {
            self.stale_costly.push(id);
        }
    }
}

impl Cache {
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn acquire_expression(&mut self, text: &str, user: PlacementId) -> ExpressionId {
        let new = |_: &_| Expression { is_shelved: true, ..Expression::default() };
        let id = self.expressions.acquire(text.to_owned(), user, new);
        self.expressions[id].namespaces.insert(self.placements[user].namespace.clone());
        self.set_shelved(id, false);
        id
    }

    /// Either way it starts anew, and keeps only its size.
    pub fn set_shelved(&mut self, id: ExpressionId, is_shelved: bool) {
        let old = &self.expressions[id];
        if old.is_shelved != is_shelved {
            let (namespaces, bytes) = (old.namespaces.clone(), old.bytes);
            self.revision += 1;
            self.progress.uncompiled = true;
            let (serial, pending, unknown) = (self.revision, self.present.clone(), self.present.clone());
            self.expressions[id] =
                Expression { serial, namespaces, bytes, is_shelved, pending, unknown, ..Expression::default() };
        }
    }

    /// Marks as out of date those of a cluster's verdicts that read what has changed.
    pub(super) fn invalidate_verdicts(&mut self, cluster: ClusterId, changed: &Changed) {
        if !self.present.contains(cluster) {
            return;
        }
        self.revision += 1;
        self.expressions.update_each(|id, _, expression| {
            let Some(program) = expression.runnable() else { return };
            if program.reads(changed) {
                expression.pending.set(cluster, true);
                self.clusters[cluster].changed = self.revision;
                self.progress.changed.set(cluster, true);
                self.progress.note(id, expression);
            }
        });
    }

    /// Forgets the verdicts of a cluster that joined or left.
    pub(super) fn reset_verdicts(&mut self, cluster: ClusterId) {
        let present = self.present.contains(cluster);
        self.revision += 1;
        self.clusters[cluster].joined = self.revision;
        self.expressions.update_each(|id, _, expression| {
            self.progress.note(id, expression);
            expression.record(cluster, Verdict::Other);
            expression.pending.set(cluster, present);
            expression.unknown.set(cluster, present);
        });
    }
}
