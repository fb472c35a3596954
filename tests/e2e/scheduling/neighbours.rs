//! Placements that share capacity and keys, preempt each other, and follow each other.

use super::*;

#[test]
fn the_fifth_gpu_job_waits_until_one_of_four_is_deleted() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    hub.create_all(["a", "b"].map(|name| cluster(name).allocatable("nvidia.com/gpu", "4")));
    let jobs: Vec<_> = (1..=5).map(|number| format!("app/job-{number}")).collect();
    for job in &jobs {
        hub.create(placement(job, json!({"numberOfClusters": 1, "resourceRequests": {"nvidia.com/gpu": "2"}})));
    }
    let controller = controller(&hub, &["--max-updates-per-minute=1"]);

    for (job, home) in jobs.iter().zip(["a", "b", "a", "b"]) {
        hub.expect_selected(job, &[home]);
    }
    expect_message(
        &hub,
        &jobs[4],
        "0 of 1 selected from 2 candidates: 2 lack free nvidia.com/gpu (others leave less than 2)",
    );
    expect_metric(&hub, &controller, "placements_waiting_for_room", 1);

    hub.delete(PLACEMENT, &jobs[1]);
    consistently("its decision still holds the room", A_MOMENT, || hub.selected(&jobs[4]).is_empty());
    hub.delete(DECISION, &format!("{}-decision-1", jobs[1]));
    hub.expect_selected(&jobs[4], &["b"]);
    expect_event(&hub, &jobs[4], "Normal DecisionCreate: Added b");
    expect_metric(&hub, &controller, "placements_waiting_for_room", 0);
    expect_metric(&hub, &controller, r#"updates_total{kind="membership"}"#, 0);
}

#[test]
fn a_preemptor_evicts_the_holder_of_its_key_alone() {
    let hub = hub();
    bind_all(&hub, &["app", "rival"]);
    let asking = |key: &str, cpu: &str, priority: i32| {
        placement(key, json!({"numberOfClusters": 1, "resourceRequests": {"cpu": cpu}, "priority": priority}))
    };
    let port = || json!({"spec": {"exclusiveKeys": ["nodeport/30080"]}});
    let preempts = || json!({"spec": {"preemptionPolicy": "PreemptLowerPriority"}});
    hub.create_all([
        cluster("a").allocatable("cpu", "8"),
        asking("app/big", "5", 1),
        asking("app/port", "2", 2).with(port()),
    ]);
    let first = controller(&hub, &[]);
    hub.expect_selected("app/big", &["a"]);
    hub.expect_selected("app/port", &["a"]);
    let bystander = hub.watch_decisions("app/big");

    hub.create(asking("app/urgent", "3", 3).with(port()).with(preempts()));
    hub.expect_selected("app/urgent", &["a"]);
    assert_eq!(hub.selected("app/port"), [""; 0], "the victim leaves before the preemptor comes");
    expect_message(&hub, "app/port", "0 of 1 selected from 1 candidate: 1 has the key nodeport/30080 taken");
    expect_event(&hub, "app/port", "Warning Preempted: Preempted on a by urgent, which has a higher priority");
    expect_event(&hub, "app/urgent", "Normal Preempting: Preempting placements of lower priority on a: port");
    expect_metric(&hub, &first, "preemptions_total", 1);
    expect_metric(&hub, &first, "placements_waiting_for_room", 1);

    // Another namespace can preempt only if the hub allows it, and neither side learns the other's names.
    hub.create(asking("rival/top", "1", 9).with(port()).with(preempts()));
    expect_message(&hub, "rival/top", "0 of 1 selected from 1 candidate: 1 has the key nodeport/30080 taken");
    first.kill();
    let _second = controller(&hub, &["--preemption=hub"]);
    hub.expect_selected("rival/top", &["a"]);
    expect_event(&hub, "app/urgent", "Warning Preempted: Preempted on a by a placement in another namespace,");
    expect_event(&hub, "rival/top", "Normal Preempting: Preempting placements of lower priority on a: 1 in other");
    bystander.assert_safe(&["a"]);
}

#[test]
fn a_standby_and_a_sidecar_move_when_their_primary_does() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    let regions = [("eu-1", "eu"), ("eu-2", "eu"), ("us-1", "us"), ("us-2", "us")];
    hub.create_all(regions.map(|(name, region)| cluster(name).label("region", region)));
    let in_region = |region: &str| json!({"predicates": [label_predicate(json!({"region": region}))]});
    hub.create_all([
        cluster("nowhere"),
        placement("app/primary", in_region("eu")).with(json!({"spec": {"numberOfClusters": 1}})),
        placement(
            "app/standby",
            json!({"affinity": {"awayFrom": [{"placement": "primary", "topologyKey": "region"}]}}),
        ),
        placement("app/sidecar", json!({"affinity": {"with": [{"placement": "primary"}]}})),
    ]);
    let _controller = controller(&hub, &[]);
    hub.expect_selected("app/standby", &["us-1", "us-2"]);
    hub.expect_selected("app/sidecar", &["eu-1"]);
    expect_event(&hub, "app/standby", "Normal DecisionCreate: Added us-1, us-2");

    respecify(&hub, "app/primary", in_region("us"));
    hub.expect_selected("app/standby", &["eu-1", "eu-2"]);
    hub.expect_selected("app/sidecar", &["us-1"]);
    expect_event(
        &hub,
        "app/standby",
        "Normal DecisionUpdate: Added eu-1, eu-2 (became eligible); removed us-1, us-2 (is not away from",
    );

    remove(&hub, "app/primary");
    hub.expect_selected("app/standby", &["eu-1", "eu-2", "us-1", "us-2"]);
    expect_message(&hub, "app/sidecar", "0 selected from 5 candidates: 5 are not with primary");
}
