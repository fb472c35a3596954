//! The marked `console` blocks of the pages that are not followed whole. Each stands alone.

use super::page::{Block, Page};
use super::shell::{Session, Shell};
use super::tasks::FOLLOWED;
use crate::plan_live::settle;
use crate::support::*;

#[test]
fn the_samples_are_current() {
    let hub = hub();
    hub.install_consumer_crds().unwrap();
    settle(&hub, &read_manifests(&repository("examples")).unwrap());
    for key in hub.list(PLACEMENT, "").iter().map(key_of) {
        hub.create_all(hub.selected(&key).iter().map(|cluster| application(&key, cluster, "Healthy")));
    }
    for path in Page::all_paths().into_iter().filter(|path| !FOLLOWED.contains(&path.as_str())) {
        let page = Page::read(&path);
        assert_eq!(unmarked(&page), None, "{path}: mark this sample, as docs/contributing.md says");
        page.expect(&replay(&page, &hub));
    }
}

#[test]
fn a_stale_or_unmarked_sample_is_noticed() {
    let commands = ["$ echo new; false\n", "$ echo $? \\\n  >&2\n", "$ cat <<EOF\n$((1 + 1))\nEOF\n"];
    let text = |outputs: [&str; 3]| {
        let block: String = commands.iter().zip(outputs).flat_map(|(command, output)| [*command, output]).collect();
        format!("Text\n<!-- sample -->\n```console\n{block}```\nMore\n")
    };
    let page = Page::of("", text(["old\n", "", "3\n"]));
    assert_eq!(page.with(&replay(&page, &hub())), text(["new\n", "1\n", "2\n"]));

    let block = "```console\n$ placewright plan\n```\n";
    assert_eq!(unmarked(&Page::of("", block.into())).unwrap(), "placewright plan\n");
    assert_eq!(unmarked(&Page::of("", format!("<!-- sample: hub -->\n{block}"))), None);
}

fn replay(page: &Page, hub: &Hub) -> Vec<(Block, String)> {
    let samples = page.blocks.iter().filter(|block| block.is_sample());
    let replayed = samples.map(|block| {
        let mut session = Session::new(Shell::new(&[("hub", hub)]));
        if block.mark.as_deref() == Some("sample") {
            session.run("export KUBECONFIG=/no/such/file");
        }
        (block.clone(), session.replay(block, || {}))
    });
    replayed.collect()
}

/// The first command that shows output of `plan` or `explain` outside a sample.
fn unmarked(page: &Page) -> Option<String> {
    let blocks = page.blocks.iter().filter(|block| block.language == "console" && !block.is_sample());
    let names = ["placewright plan", "placewright explain", "kubectl placement"];
    blocks.flat_map(|block| block.commands()).find(|command| names.iter().any(|name| command.contains(name)))
}
