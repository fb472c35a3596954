//! CEL that can never give what its place calls for.

use foldhash::HashSet;

use super::{Search, ending};
use crate::policy::ExpressionUse;

impl Search<'_> {
    pub(super) fn expressions(&mut self) {
        let tests: HashSet<_> = self.cx.policy.matches().flat_map(|entry| &entry.expressions).collect();
        for used in &self.cx.policy.expressions {
            self.expression(used, tests.contains(&used.id));
        }
    }

    fn expression(&mut self, ExpressionUse { id, path }: &ExpressionUse, is_test: bool) {
        let (cache, expression) = (self.cx.cache, &self.cx.cache.expressions[*id]);
        if let Some(field) = expression.runnable().and_then(|program| program.impossible_field()) {
            let end = ending(field.meant.as_deref());
            return self.say(format!("{path} reads {}, which no ManagedCluster has{end}", field.path));
        }
        let usable = match is_test {
            true => expression.matches.meets(self.candidates) || expression.refusals.meets(self.candidates),
            false => !self.cx.policy.scores_by(*id) || expression.scores.present.meets(self.candidates),
        };
        if usable || expression.unknown.meets(self.candidates) {
            return;
        }
        if self.ids().all(|id| expression.errors.get(id).is_some()) {
            let first = self.ids().min_by_key(|&id| cache.name(id)).and_then(|id| expression.errors.get(id));
            first.into_iter().for_each(|error| self.say(format!("{path} fails on every candidate: {}", error.message)));
        } else if is_test {
            self.say(format!("{path} is never true or false, so it matches no cluster."));
        } else {
            self.say(format!("{path} gives no number, so every candidate scores 0."));
        }
    }
}
