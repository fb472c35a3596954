//! The commands of docs/scores.md.

use super::{Shell, blocks};
use crate::support::*;

#[test]
fn scores_published_with_kubectl_add_up_as_the_manual_says() {
    let hub = hub();
    hub.create_all([cluster("east"), cluster("west")]);
    bind_all(&hub, &["apps"]);
    hub.create(score("east", "resource-usage-score", &[("cpuClusterAvailable", 20)]));
    hub.create(score("west", "resource-usage-score", &[("cpuClusterAvailable", 60)]));
    hub.create(score("west", "cost", &[("cheapness", -40)]));
    hub.apply_yaml(&blocks("docs/scores.md", "yaml")[0]);
    let _controller = controller(&hub, &[]);
    let entries = || hub.decision_state("apps/batch").entries();
    eventually_eq("west leads while east has no cost", entries, [("west".to_owned(), Some(80))]);

    Shell::new(&[("hub", &hub)]).run(&blocks("docs/scores.md", "sh").concat());

    eventually_eq("east leads", entries, [("east".to_owned(), Some(110))]);
    assert!(hub.get(SCORE, "east/cost")["status"]["validUntil"].as_str() > Some(&seconds_from_now(300)));
}
