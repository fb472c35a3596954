//! Logging failures that repeat, without flooding the log.

use std::time::Duration;

use api::text::{cut, printable};
use tokio::time::Instant;

const PERIOD: Duration = Duration::from_secs(60);
const LINES_A_PERIOD: usize = 20;
const LINE_BYTES: usize = 2048;

/// Warns of each failure at most once a minute, and of only so many different ones. The rest show at `-v 4`.
#[derive(Default)]
pub struct Complaints {
    recent: Vec<(Instant, String)>,
}

impl Complaints {
    pub fn warn(&mut self, text: &str) {
        let line = cut(printable(text).into_owned(), LINE_BYTES);
        if self.admit(&line) {
            tracing::warn!("{line}");
        } else {
            tracing::debug!("{line}");
        }
    }

    fn admit(&mut self, line: &str) -> bool {
        self.recent.retain(|(at, _)| at.elapsed() < PERIOD);
        let admitted = self.recent.len() < LINES_A_PERIOD && self.recent.iter().all(|(_, recent)| recent != line);
        if admitted {
            self.recent.push((Instant::now(), line.to_owned()));
        }
        admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn repeats_and_floods_wait_for_the_next_period() {
        let mut complaints = Complaints::default();
        assert!(complaints.admit("refused"));
        assert!(!complaints.admit("refused"));
        assert_eq!((0..100).filter(|n| complaints.admit(&n.to_string())).count(), LINES_A_PERIOD - 1);
        tokio::time::advance(PERIOD).await;
        assert!(complaints.admit("refused"));
    }
}
