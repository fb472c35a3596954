//! What must hold of any selection, whatever the reference says.

use crate::engine::tests::reference::{Answer, Names, Question};

/// Returns the number of new picks that a `DoNotSchedule` constraint applied to.
pub fn no_new_pick_breaks_max_skew(question: &Question, answer: &Answer) -> usize {
    if answer.spec.is_none() {
        return 0;
    }
    // A rebalance picks every cluster anew, unless a hold keeps the published ones.
    let is_new = |name: &&String| (question.rebalance && !answer.is_held) || !question.published.contains(*name);
    // Sticky clusters are picked before any new one. Other published ones may come later, and are always allowed.
    let comes_earlier = |name: &&String| is_new(name) || question.spec().sticky == Some(true);
    let constraints = question.spec().spread_policy.spread_constraints.iter().enumerate();
    let mut checked = 0;
    for (level, constraint) in constraints.filter(|(_, each)| each.when_unsatisfiable == "DoNotSchedule") {
        let beside = |name: &str| {
            let domain = question.path(name);
            answer.selected.iter().filter(move |other| question.path(other)[..=level] == domain[..=level])
        };
        for name in answer.selected.iter().filter(is_new) {
            let is_sibling = |other: &&String| question.path(other)[..level] == question.path(name)[..level];
            let least = answer.eligible.iter().filter(is_sibling).map(|other| beside(other).count()).min().unwrap();
            let most = least + constraint.max_skew.unwrap() as usize;
            assert!(beside(name).filter(comes_earlier).count() <= most, "{name} breaks maxSkew: {answer:#?}");
            checked += 1;
        }
    }
    checked
}

/// With the default prioritizers, evaluating again changes nothing. Where tiers meet skew, or unwell
/// clusters that count once they are published, it soon doesn't.
pub fn evaluating_again_changes_nothing(question: &Question, answer: &Answer) {
    let spec = question.spec();
    if spec.prioritizer_policy != Default::default() || !spec.score_expressions.is_empty() {
        return;
    }
    let mut taints = question.hub.clusters.values().flat_map(|(cluster, _)| &cluster.spec.taints);
    let has_unwell =
        question.hub.clusters.keys().any(|name| question.is_unwell(name) || question.hub.is_recovering(name));
    let has_tiers = !spec.preferences.is_empty() || has_unwell || taints.any(|taint| taint.effect == "PreferNoSelect");
    let limits_skew = spec.spread_policy.spread_constraints.iter().any(|c| c.when_unsatisfiable == "DoNotSchedule");
    let mut published: Names = answer.selected.iter().cloned().collect();
    for _ in 0..if (has_tiers && limits_skew) || (has_unwell && !spec.preferences.is_empty()) { 10 } else { 1 } {
        let again = Question { published: &published, rebalance: false, ..*question }.answer().decision.clusters();
        if again == published {
            return;
        }
        published = again;
    }
    panic!("{} does not come to rest: {:?}, later {published:?}", question.key, answer.selected);
}
