//! What keeps a cluster that ranking would give up: a rate limit's wait, or a successor that is doubtful.

use super::ranking::Prioritizer;
use super::{Answer, Holds, Names, Question};

impl Question<'_> {
    /// `applied` is by the spec that was applied so far.
    pub(super) fn answer_with_holds(&self, applied: &Question) -> Answer {
        let wanted = self.answer_among(self.candidates());
        let selected: Names = wanted.selected.iter().cloned().collect();
        let (coming, going) = (&selected - self.published, self.published - &selected);
        let is_edited = |name: &String| self.spec != applied.spec && applied.would_select(name);
        let outranked: Names = going.intersection(&wanted.eligible).filter(|name| !is_edited(name)).cloned().collect();
        let changes_tier = self.number().is_none()
            && !self.spec.preferences.is_empty()
            && !coming.is_empty()
            && going == *self.published;

        // A change of tier that a loss forces is made whole.
        let is_paced = self.holds.is_paced && !(changes_tier && going != outranked);
        let doubtful = self.doubtful(&wanted, &coming);
        let holds = Holds { barred: Some(&doubtful), ..self.holds };
        let mut kept = outranked.clone();
        if !is_paced {
            let without_doubtful = Question { holds, ..*self }.select(&wanted.eligible);
            let stops_short = self.number().is_some() && without_doubtful.len() < wanted.selected.len();
            kept.retain(|name| stops_short || without_doubtful.contains(name));
        }
        let bars_doubtful = self.number().is_some() && kept != outranked && !doubtful.is_empty();
        let mut pinned = &(self.published & &selected) | &kept;
        let bars_gains = is_paced && self.number().is_none() && !pinned.is_empty() && !coming.is_empty();
        if kept.is_empty() && !bars_gains && !bars_doubtful {
            return wanted;
        }
        let holds_tier = changes_tier && !going.iter().any(is_edited);
        if holds_tier && !self.rebalance {
            pinned.extend(going.intersection(&wanted.eligible).cloned());
        }
        let mut barred = if bars_doubtful { doubtful.clone() } else { Names::new() };
        if self.number().is_none() {
            barred = &wanted.eligible - &pinned;
            barred.retain(|name| holds_tier || bars_gains || !coming.contains(name));
        }
        let holds = Holds { pinned: Some(&pinned), barred: Some(&barred), ..self.holds };
        Answer { is_held: true, ..Question { holds, ..*self }.answer_among(self.candidates()) }
    }

    fn would_select(&self, name: &str) -> bool {
        let candidates = self.candidates();
        match self.has_mistake() || self.hub.followers_by(self.key, false).contains(self.key) {
            true => true,
            false => self.answer_among(candidates).selected.iter().any(|other| other == name),
        }
    }

    /// The new clusters that are unwell or whose score has expired, if any of them is to come.
    fn doubtful(&self, wanted: &Answer, coming: &Names) -> Names {
        let is_doubtful = |name: &&String| self.is_unwell(name) || self.has_expired_score(name);
        let doubtful: Names = wanted.eligible.difference(self.published).filter(is_doubtful).cloned().collect();
        if self.hub.settings.healthy_first && !doubtful.is_disjoint(coming) { doubtful } else { Names::new() }
    }

    pub(super) fn has_expired_score(&self, name: &str) -> bool {
        let mut prioritizers = self.prioritizers().into_iter().map(|weighted| weighted.prioritizer);
        prioritizers.any(|it| matches!(it, Prioritizer::AddOn(score) if self.hub.has_expired(name, score)))
    }
}
