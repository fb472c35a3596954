//! The run-time errors of one expression. Each message is kept once, since most clusters raise the same one.

use super::{Bits, ClusterId};
use crate::select::cel::EvalError;

/// A message can quote a cluster's values, so there could be one for each cluster.
const MOST_MESSAGES: usize = 16;
const ANY_OTHER: &str = "an error whose words were not kept, as this expression raises too many different ones";

#[derive(Clone, Debug, Default)]
pub struct Errors(Vec<(EvalError, Bits)>);

impl Errors {
    pub fn get(&self, cluster: ClusterId) -> Option<&EvalError> {
        self.0.iter().find(|(_, clusters)| clusters.contains(cluster)).map(|(error, _)| error)
    }

    pub fn set(&mut self, cluster: ClusterId, error: Option<EvalError>) {
        self.0.retain_mut(|(_, clusters)| {
            let had_it = clusters.contains(cluster);
            clusters.set(cluster, false);
            !had_it || !clusters.is_empty()
        });
        let Some(mut error) = error else { return };
        if self.0.len() >= MOST_MESSAGES && self.0.iter().all(|(known, _)| *known != error) {
            error.message = ANY_OTHER.into();
        }
        match self.0.iter_mut().find(|(known, _)| *known == error) {
            Some((_, clusters)) => clusters.set(cluster, true),
            None => self.0.push((error, Bits::from_iter([cluster]))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::Id;
    use crate::select::cel::ErrorKind;

    #[test]
    fn a_thousand_different_errors_keep_few_messages_and_all_their_clusters() {
        let (mut errors, clusters) = (Errors::default(), (0..1000).map(ClusterId::new));
        for cluster in clusters.clone() {
            errors
                .set(cluster, Some(EvalError { kind: ErrorKind::Other, message: cluster.index().to_string().into() }));
        }
        let message = |index| &*errors.get(ClusterId::new(index)).unwrap().message;
        assert_eq!((errors.0.len(), message(3), message(999)), (MOST_MESSAGES + 1, "3", ANY_OTHER));
        clusters.for_each(|cluster| errors.set(cluster, None));
        assert!(errors.0.is_empty());
    }
}
