//! Every manifest in the rules of the manual is applied to the example fleet, and selects what its comment says.

use super::*;
use crate::manual::blocks;

#[test]
fn the_manifests_select_what_they_say() {
    let hub = hub();
    hub.apply_path(repository("examples"));
    let _controller = controller(&hub, &[]);
    hub.expect_selected("shop/orders-db", &["prod-eu-1"]);

    let blocks = ["scheduling", "moves", "decisions"].map(|page| blocks(&format!("docs/{page}.md"), "yaml")).concat();
    assert!(!blocks.is_empty());
    for (number, block) in blocks.iter().enumerate() {
        let file = hub.unique_path("block");
        std::fs::write(&file, block).unwrap();
        let fields = read_manifests(&file).unwrap().remove(0);
        let key = key_of(&hub.apply(placement(&format!("shop/block-{number}"), json!({})).with(fields)));
        expect_verdict(&hub, &key, SATISFIED, ALL_SCHEDULED);
        let claim = block.lines().find_map(|line| line.trim_start().strip_prefix("# Selects ")).expect(block);
        let selected = hub.selected(&key);
        match claim.split_once(" cluster") {
            Some((count, _)) => assert_eq!(selected.len().to_string(), count, "{block}"),
            None => assert_eq!(selected.join(", "), claim, "{block}"),
        }
        remove(&hub, &key);
    }
}
