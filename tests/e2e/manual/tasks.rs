//! Each task page, followed to its end on a real hub with a running controller.

use std::collections::BTreeMap;

use super::page::Page;
use super::reader::{Followed, Reader, is_recorded};
use super::shell::Shell;
use crate::agent::{node, start_deployment};
use crate::chart::{DEPLOYMENT, install};
use crate::chart_guards::{CLUSTER_MANAGER, hub_like_ocm_s};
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
    installing: "docs/installing.md" with an_empty_hub,
    moving_from_ocm: "docs/moving-from-ocm.md" with a_hub_like_ocm_s,
    joining: "docs/joining.md" with a_kubelet_s_stand_in,
    joining_on_one_machine: "docs/joining.md" with three_empty_clusters,
    argo_cd: "docs/argo-cd.md" with argo_cd_s_crd,
    moving_workloads: "docs/moving-workloads.md" with a_practice_hub,
    replicas: "docs/replicas.md" with a_practice_hub,
    scale_with_load: "docs/scale-with-load.md" with a_practice_hub,
    sharing_a_hub: "docs/sharing-a-hub.md" with a_practice_hub,
    gating_pull_requests: "docs/gating-pull-requests.md" with a_practice_hub,
    seeing_the_fleet: "docs/seeing-the-fleet.md" with a_practice_hub,
    settings: "docs/settings.md" with the_chart,
    troubleshooting: "docs/troubleshooting.md" with a_practice_hub,
    back_up_and_restore: "docs/back-up-and-restore.md" with a_hub_that_is_lost,
    examples: "examples/README.md" with a_practice_hub,
}

/// Where the second story of docs/joining.md begins.
const ON_ONE_MACHINE: &str = "## Try it on your own machine";

fn start_practice(hub: &Hub) -> Practice {
    hub.start_practice(BINARY, &repository("examples"), std::time::Duration::ZERO).unwrap()
}

fn a_practice_hub(page: Page) -> Followed {
    let hub = hub();
    let _controller = start_practice(&hub);
    Reader::on_practice_hub(page, &hub).follow_to_the_end()
}

/// `cargo xtask release-check` builds the image.
fn an_empty_hub(page: Page) -> Followed {
    let hub = bare_hub();
    let (_, page) = page.split_at("## Install the chart");
    let mut reader = Reader::new(page, Shell::new(&[("hub", &hub)]));
    reader.follow_until("## Rights");
    assert!(hub.get(DEPLOYMENT, "placewright/placewright").to_string().contains("registry.example.com/placewright:"));
    for kind in [SET, BINDING, PLACEMENT] {
        eventually("the CRD is served", || hub.call("GET", &kind.collection(""), None));
    }
    let followed = reader.follow_to_the_end();
    assert_eq!(hub.find(DEPLOYMENT, "placewright/placewright"), None);
    followed
}

fn a_hub_like_ocm_s(page: Page) -> Followed {
    let hub = hub_like_ocm_s();
    hub.install_consumer_crds().unwrap();
    let mut reader = Reader::new(page, Shell::new(&[("hub", &hub)]));
    reader.follow_until("## A placement at a time");
    hub.create(placement("apps/web", json!({})));
    reader.follow_until("To give the placement back");
    assert_eq!(hub.get(PLACEMENT, "apps/web")["metadata"]["annotations"]["placewright/scheduler"], "placewright");
    let followed = reader.follow_to_the_end();
    assert_eq!(hub.get(PLACEMENT, "apps/web")["metadata"]["annotations"], Value::Null);
    assert!(hub.get(CLUSTER_MANAGER, "cluster-manager")["spec"]["placementImagePullSpec"].is_string());
    followed
}

fn the_chart(page: Page) -> Followed {
    let hub = bare_hub();
    install(&hub, "placewright", &[]).success();
    let followed = Reader::new(page, Shell::new(&[("hub", &hub)])).follow_to_the_end();
    assert!(hub.list(DEPLOYMENT, "blue")[0].to_string().contains("--scheduler-name=blue"));
    followed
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
    let followed = Reader::new(page.split_at(ON_ONE_MACHINE).1, shell).follow_to_the_end();
    assert_eq!(hub.get(CLUSTER, "east")["status"]["allocatable"]["cpu"], "8");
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
    let (page, _) = page.split_at(ON_ONE_MACHINE);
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
