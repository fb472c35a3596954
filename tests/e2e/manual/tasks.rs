//! Each task page, followed to its end on a real hub with a running controller.

use std::collections::BTreeMap;

use regex::Regex;

use super::page::Page;
use super::reader::{Followed, Reader, is_recorded};
use super::shell::Shell;
use crate::agent::{NODE, node, start_deployment};
use crate::chart::DEPLOYMENT;
use crate::side_jobs::argo_cd::{assert_templates_get_their_shares, hub_with_argo_cd};
use crate::support::*;

macro_rules! pages {
    ($($test:ident: $path:literal with $follow:ident,)*) => {
        pub const FOLLOWED: &[&str] = &[$($path),*];
        $(#[test]
        fn $test() {
            let _: Followed = $follow(Page::read($path));
        })*
    };
}

pages! {
    tutorial: "docs/tutorial.md" with a_practice_hub,
    walkthrough: "docs/walkthrough.md" with three_empty_clusters,
    argo_cd: "docs/argo-cd.md" with argo_cd_s_crd,
    moving_workloads: "docs/moving-workloads.md" with a_practice_hub,
    failing_over: "docs/failing-over.md" with a_practice_hub,
    replicas: "docs/replicas.md" with a_practice_hub,
    scale_with_load: "docs/scale-with-load.md" with a_practice_hub,
    sharing_a_hub: "docs/sharing-a-hub.md" with a_practice_hub,
    gating_pull_requests: "docs/gating-pull-requests.md" with a_practice_hub,
    joining: "docs/joining.md" with a_kubelet_s_stand_in,
    seeing_the_fleet: "docs/seeing-the-fleet.md" with a_practice_hub,
    on_call: "docs/on-call.md" with a_practice_hub,
    back_up_and_restore: "docs/back-up-and-restore.md" with a_hub_that_is_lost,
}

#[test]
fn no_task_page_has_a_command_that_no_test_runs() {
    let readme = Page::read("README.md").text;
    let table = readme.split("| Tasks |").nth(1).unwrap().split("\n\n").next().unwrap();
    let listed = Regex::new(r"\((docs/[\w-]+\.md)\)").unwrap();
    let listed: Vec<_> = listed.captures_iter(table).map(|found| found.get(1).unwrap().as_str()).collect();
    assert!(listed.len() > 5, "{table}");
    for page in listed.iter().filter(|path| !FOLLOWED.contains(path)).map(|path| Page::read(path)) {
        let is_run = page.blocks.iter().all(|block| block.is_data() || block.is_sample());
        assert!(is_run, "no test follows {}: list it in this file", page.path);
    }

    // A command in a sentence or a table is a short form of one in a block.
    let pages: Vec<_> = FOLLOWED.iter().map(|path| Page::read(path)).collect();
    let blocks = pages.iter().flat_map(|page| &page.blocks).filter(|block| !block.is_data());
    let run: Vec<_> = blocks.flat_map(|block| block.commands()).collect();
    let inline = Regex::new(r"`((?:placewright|kubectl|helm)\s[^`]+)`").unwrap();
    let mut not_run = Vec::new();
    for page in &pages {
        assert!(readme.contains(&format!("({})", page.path)), "README.md has no link to {}", page.path);
        for found in inline.captures_iter(&page.text) {
            let has_all = |command: &String| {
                found[1].split_whitespace().all(|it| command.split_whitespace().any(|word| word == it))
            };
            not_run.extend((!run.iter().any(has_all)).then(|| format!("{}: {}", page.path, &found[1])));
        }
    }
    assert!(not_run.is_empty(), "no block of a task page has these: {not_run:#?}");
}

fn start_practice(hub: &Hub) -> Practice {
    hub.start_practice(BINARY, &repository("examples"), std::time::Duration::ZERO).unwrap()
}

fn a_practice_hub(page: Page) -> Followed {
    let hub = hub();
    let _controller = start_practice(&hub);
    Reader::on_practice_hub(page, &hub).follow_to_the_end()
}

fn argo_cd_s_crd(page: Page) -> Followed {
    let hub = hub_with_argo_cd();
    hub.namespace("argocd");
    let _controller = start_practice(&hub);
    let followed = Reader::on_practice_hub(page, &hub).follow_to_the_end();
    assert_templates_get_their_shares(&hub);
    followed
}

fn three_empty_clusters(page: Page) -> Followed {
    let (hub, east, west) = (bare_hub(), hub(), hub());
    east.create_all([node("a", "4"), node("b", "4")]);
    west.create_all([node("a", "4"), node("b", "8")]);
    let shell = Shell::new(&[("hub", &hub), ("east", &east), ("west", &west)]);
    let followed = Reader::new(page, shell).follow_to_the_end();
    assert_eq!(hub.get(CLUSTER, "east")["status"]["allocatable"]["cpu"], "8");
    assert_eq!(west.get(NODE, "a")["spec"]["unschedulable"], Value::Null);
    followed
}

/// The hub's API server plays `west` too.
fn a_kubelet_s_stand_in(page: Page) -> Followed {
    const AGENT: &str = "placewright/placewright-agent";
    let (hub, east) = (bare_hub(), hub());
    hub.install_crds(repository("crds"));
    hub.start_token_controller().unwrap();
    east.create(node("a", "8"));
    let _controller = hub.controller(BINARY).arg("--monitor-clusters").elect().start();
    let mut reader = Reader::new(page, Shell::new(&[("hub", &hub), ("east", &east), ("west", &hub)]));
    let _agent = std::thread::scope(|scope| {
        let kubelet = scope.spawn(|| {
            eventually("the agent is installed", || east.find(DEPLOYMENT, AGENT));
            start_deployment(&east)
        });
        reader.follow_until("## When a cluster dies");
        kubelet.join().unwrap()
    });
    assert_eq!(hub.get(CLUSTER, "east")["status"]["allocatable"]["cpu"], "8");
    assert_eq!(hub.get(DEPLOYMENT, AGENT)["metadata"]["labels"]["app.kubernetes.io/managed-by"], "Helm");
    let followed = reader.follow_to_the_end();
    assert_eq!([hub.find(CLUSTER, "east"), east.find(DEPLOYMENT, AGENT)], [None, None]);
    followed
}

fn a_hub_that_is_lost(page: Page) -> Followed {
    let hub = hub();
    let decided = || -> BTreeMap<_, _> {
        hub.list(DECISION, "").iter().map(|it| (key_of(it), it["status"]["decisions"].clone())).collect()
    };
    let settings = object(CONFIG_MAP, "placewright/placewright-settings");
    hub.create(settings.with(json!({"data": {"profile": "safe"}})));
    let practice = start_practice(&hub);
    eventually("the record", || hub.list(DECISION, "").iter().all(is_recorded));
    let before = decided();
    let mut reader = Reader::on_practice_hub(page, &hub);
    reader.follow_until("## Restore");

    drop(practice.controller);
    hub.delete(CONFIG_MAP, "placewright/placewright-settings");
    hub.delete(LEASE, "placewright/placement-lock");
    for kind in [DECISION, PLACEMENT, BINDING, SET, CLUSTER] {
        hub.list(kind, "").iter().for_each(|it| hub.delete(kind, &key_of(it)));
    }
    let controller = hub.controller(BINARY).arg("--namespace=placewright").elect().start();
    controller.wait_for_log("leading");
    reader.follow_until("**4. ");

    // The agents report again.
    hub.apply_path(repository("examples/10-clusters.yaml"));
    let followed = reader.follow_to_the_end();
    eventually_eq("the decisions are back", decided, before);
    assert_eq!(hub.get(CONFIG_MAP, "placewright/placewright-settings")["data"]["profile"], "safe");
    followed
}
