//! Snapshots of what people and programs get to read.

use insta::assert_snapshot;

use super::*;

const GPUS: &str = "status: {allocatable: {gpu: 4}}";

fn tainted(key: &str, effect: &str) -> String {
    format!("spec: {{taints: [{{key: {key}, effect: {effect}, timeAdded: '2027-01-15T07:59:00Z'}}]}}")
}

fn regions() -> Scene {
    let mut scene = Scene::new();
    scene.cluster("eu-1", 90, "region: eu, env: prod", GPUS).cluster("eu-2", 80, "region: eu, env: prod", GPUS);
    scene.cluster("eu-3", 70, "region: eu, env: prod", "").cluster("us-1", 20, "region: us, env: dev", "");
    scene.cluster("edge", -60, "", "");
    scene
}

fn pages(scene: &Scene, names: &[&str]) -> String {
    names.iter().map(|name| scene.page(name)).collect::<Vec<_>>().join("\n")
}

#[test]
fn why_a_higher_total_is_passed_over() {
    let mut scene = regions();
    let exact = "prioritizerPolicy: {mode: Exact, configurations: [BY_LOAD]}";
    let tiers = "preferences: [{labelSelector: {matchLabels: {region: us}}}]";
    let spread = |when| {
        let constraint = format!("{{topologyKey: region, topologyKeyType: Label, whenUnsatisfiable: {when}}}");
        format!("spreadPolicy: {{spreadConstraints: [{constraint}]}}")
    };
    scene.placement("sticky", &format!("{{numberOfClusters: 1, sticky: true, {exact}}}")).decide();
    scene.cluster("eu-1", 10, "region: eu", "").cluster("eu-2", 80, "region: eu", &tainted("old", "PreferNoSelect"));
    scene.placement("shunning", &format!("{{numberOfClusters: 2, {exact}}}"));
    scene.placement("tiers", &format!("{{numberOfClusters: 2, {tiers}, {exact}}}"));
    scene.placement("one-tier", &format!("{{{tiers}, {exact}}}"));
    scene.placement("skew", &format!("{{numberOfClusters: 4, {}, {exact}}}", spread("DoNotSchedule")));
    let additive = "prioritizerPolicy: {configurations: [BY_LOAD]}";
    scene.placement("spread", &format!("{{numberOfClusters: 2, {}, {additive}}}", spread("ScheduleAnyway")));
    scene.placement("none", "{numberOfClusters: 0, prioritizerPolicy: {mode: Exact}}");
    assert_snapshot!(pages(&scene, &["sticky", "shunning", "tiers", "one-tier", "skew", "spread", "none"]));
}

#[test]
fn the_default_balance_never_moves() {
    let mut scene = Scene::new();
    scene.cluster("a", 0, "", "").placement("first", "{numberOfClusters: 1}");
    scene.placement("second", "{numberOfClusters: 1}").decide();
    scene.cluster("b", 0, "", "").cluster("c", 0, "", "").placement("third", "{numberOfClusters: 1}");
    assert_snapshot!(pages(&scene, &["first", "third"]));
}

#[test]
fn each_rejection_has_the_value_found() {
    let mut scene = regions();
    scene.cluster("eu-2", 80, "region: eu, env: prod", &tainted("upgrade", "NoSelect"));
    scene.cluster("us-2", 5, "env: dev", &tainted("full", "NoSelectIfNew"));
    scene.cluster("secret", 0, "private: 'yes'", "");
    let expired = "status: {validUntil: '2027-01-01T00:00:00Z', scores: [{name: free, value: 70}]}";
    scene.add(Kind::AddOnPlacementScore, "eu-3/load", yaml(expired));
    scene.placement(
        "labels",
        "{requireScores: true, prioritizerPolicy: {configurations: [BY_LOAD]},
          tolerations: [{key: upgrade, operator: Exists, tolerationSeconds: 30}],
          predicates: [{requiredClusterSelector: {labelSelector: {matchLabels: {env: prod}}}}]}",
    );
    scene.placement(
        "cel",
        r#"{tolerations: [{key: upgrade, operator: Exists, tolerationSeconds: 300}], predicates: [
            {requiredClusterSelector: {celSelector: {celExpressions: ['managedCluster.metadata.labels.region == "eu"']}}},
            {requiredClusterSelector: {claimSelector: {matchExpressions: [{key: os, operator: In, values: [a, b c]}]}}}]}"#,
    );
    let single = ["us-2", "secret", "eu-1"].map(|cluster| scene.about("labels", cluster)).join("\n");
    assert_snapshot!(pages(&scene, &["labels", "cel"]) + "\n" + &single);
}

#[test]
fn neighbours() {
    let mut scene = regions();
    scene.placement("big", "{numberOfClusters: 1, resourceRequests: {gpu: 3}, exclusiveKeys: [port/80], priority: 1}");
    scene.placement("small", "{numberOfClusters: 2, resourceRequests: {gpu: 1}, priority: 2}").decide();
    let preempts = "preemptionPolicy: PreemptLowerPriority";
    scene.placement("waiting", &format!("{{numberOfClusters: 1, resourceRequests: {{gpu: 4}}, {preempts}}}"));
    scene.placement("keyed", "{exclusiveKeys: [port/80], numberOfClusters: 1}");
    scene.placement(
        "urgent",
        &format!("{{numberOfClusters: 2, resourceRequests: {{gpu: 3}}, priority: 9, {preempts}}}"),
    );
    scene.placement("standby", "{affinity: {awayFrom: [{placement: big, topologyKey: region}]}}");
    scene.placement("sidecar", "{affinity: {with: [{placement: small}]}}");
    let live = pages(&scene, &["waiting", "keyed", "urgent", "standby", "sidecar"]);
    assert_snapshot!(format!("{live}\n{}", render(&scene.in_files("big"), None, false)));
}

#[test]
fn slips_are_pointed_out() {
    let mut scene = regions();
    scene.cluster("eu-3", 70, "region: eu", &tainted("example.com/upgrade", "NoSelect"));
    scene.add(Kind::ManagedClusterSet, "unbound", json!({}));
    scene.add(Kind::ManagedClusterSetBinding, "apps/alll", yaml("spec: {clusterSet: alll}"));
    scene.placement("db", "{}").placement(
        "slips",
        "{clusterSets: [all, unbound, unbonud, alll],
          predicates: [{}, {requiredClusterSelector: {
            labelSelector: {matchLabels: {regoin: eu, env: Prod}},
            claimSelector: {matchExpressions: [{key: region, operator: Exists}]},
            celSelector: {celExpressions: [managedCluster.spec.nothing]}}}],
          tolerations: [{key: upgrade, operator: exists}],
          prioritizerPolicy: {configurations: [
            {scoreCoordinate: {builtIn: Steady}, weight: -1},
            {scoreCoordinate: {type: AddOn, addOn: {resourceName: laod, scoreName: free}}},
            {scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: Free}}}]},
          scoreExpressions: [{name: env, expression: size(managedCluster.metadata.labels.env)}],
          affinity: {awayFrom: [{placement: DB}]},
          decisionStrategy: {groupStrategy: {decisionGroups: [
            {groupName: canary, groupClusterSelector: {labelSelector: {matchLabels: {region: ap}}}}]}}}",
    );
    scene.placement("gpus", "{resourceRequests: {gpus: 1}}").add(Kind::Placement, "lone/web", json!({}));
    let lone = as_it_stands(&scene.world, Settings::default(), &Key::new("lone", "web"), None, NOW).unwrap();
    let hints = [scene.on_hub("slips", None), scene.on_hub("gpus", None), lone].map(|it| it.hints.join("\n"));
    assert_snapshot!(hints.join("\n"));
}

#[test]
fn why_what_is_published_differs() {
    let mut scene = regions();
    let best = "numberOfClusters: 2, prioritizerPolicy: {mode: Exact, configurations: [BY_LOAD]}";
    let names = ["paced", "scored", "edited", "broken", "disabled", "foreign", "lost", "current"];
    for name in names {
        scene.placement(name, &format!("{{{best}, maxUpdatesPerMinute: 2}}"));
    }
    scene.edit("scored", "spec: {numberOfClusters: 3, sortBy: Score}").edit("current", "spec: {numberOfClusters: 3}");
    scene.edit("lost", "spec: {numberOfClusters: 5}").decide();
    scene.cluster("eu-3", 99, "", "").cluster("edge", 0, "private: 'yes'", "");
    scene.edit("edited", "{metadata: {generation: 2}, spec: {numberOfClusters: 1}}");
    scene.edit("broken", "spec: {numberOfClusters: -1}");
    scene.edit("disabled", &format!("metadata: {{annotations: {{{}: 'true'}}}}", api::DISABLE_ANNOTATION));
    let handed_over = format!("{{placewright/scheduler: other, {}: 'true'}}", api::DISABLE_ANNOTATION);
    scene.edit("foreign", &format!("metadata: {{annotations: {handed_over}}}"));
    let published = names.map(|name| scene.on_hub(name, None).published);
    let lines = published.map(|published| format!("{:?}: {}\n", published.state, published.message)).concat();
    assert_snapshot!(lines + "\n" + &pages(&scene, &["paced", "broken", "lost"]));
}

#[test]
fn an_update_that_may_rightly_not_come_is_not_promised() {
    let mut scene = regions();
    let restless = "{mode: Exact, configurations: [{scoreCoordinate: {builtIn: Steady}, weight: -1}]}";
    scene.placement("restless", &format!("{{numberOfClusters: 1, prioritizerPolicy: {restless}}}"));
    scene.placement("all", "{}").decide();
    let message = |scene: &Scene, name| scene.on_hub(name, None).published.message;
    assert!(message(&scene, "restless").ends_with("negative weight calls for it, it waits for some other change."));

    scene.cluster("us-1", 20, "", &tainted("maintenance", "NoSelect"));
    assert!(message(&scene, "all").ends_with("check that a controller runs."));
    scene.cluster("us-1", 20, "", &tainted(api::UNREACHABLE_TAINT, "NoSelect"));
    assert_eq!(message(&scene, "all"), "Nothing is due now. Once nothing holds it, it will remove us-1.");
}

#[test]
fn the_outage_brake_is_named() {
    let mut scene = Scene::new();
    let names = ["a", "b", "c", "d", "e"];
    names.into_iter().for_each(|name| _ = scene.cluster(name, 0, "", ""));
    scene.placement("web", "{}").decide();
    let unreachable = tainted(api::UNREACHABLE_TAINT, "NoSelect");
    names.into_iter().for_each(|name| _ = scene.cluster(name, 0, "", &unreachable));
    assert_snapshot!(scene.page("web"));
}

#[test]
fn unwell_clusters_and_short_tiers_are_named() {
    let mut scene = Scene::new();
    scene.cluster("asking", 0, "site: main", "spec: {hubAcceptsClient: false}");
    scene.cluster("down", 0, "site: main", &tainted(api::UNREACHABLE_TAINT, "NoSelect"));
    scene.cluster("lone", 0, "site: main", "").cluster("spare", 0, "", "");
    let tiers = "preferences: [{labelSelector: {matchLabels: {site: main}}, minClusters: 2}]";
    scene.placement("web", &format!("{{numberOfClusters: 1, tolerations: [{{operator: Exists}}], {tiers}}}"));
    assert_snapshot!(scene.page("web"));
}

#[test]
fn quotas_and_reservations_apply_to_a_hub_as_it_stands() {
    let mut scene = Scene::new();
    scene.settings.tenants = "apps: {quota: {cpu: 11}}".parse().unwrap();
    scene.settings.reserve_after = Some(std::time::Duration::ZERO);
    scene.cluster("a", 0, "", "status: {allocatable: {cpu: 8}}");
    for (name, cpu, priority) in [("running", 3, 3), ("large", 8, 2), ("small", 1, 1), ("over", 9, 0)] {
        scene.placement(
            name,
            &format!("{{numberOfClusters: 1, resourceRequests: {{cpu: {cpu}}}, priority: {priority}}}"),
        );
    }
    assert_snapshot!(pages(scene.decide(), &["large", "small", "over"]));
}

#[test]
fn a_large_fleet_fits_on_a_screen() {
    let mut scene = Scene::new();
    for number in 0..5000 {
        let env = if number % 5 == 0 { format!("dev-{}", number % 45) } else { "prod".into() };
        let taints = if number % 97 == 0 { json!([{"key": "upgrade", "effect": "NoSelect"}]) } else { json!([]) };
        let cluster = json!({"metadata": {"labels": {"env": env}}, "spec": {"taints": taints}});
        let scores = json!({"status": {"scores": [{"name": "free", "value": number * 7 % 201 - 100}]}});
        scene.add(Kind::ManagedCluster, &format!("c{number:04}"), cluster);
        scene.add(Kind::AddOnPlacementScore, &format!("c{number:04}/load"), scores);
    }
    scene.placement(
        "web",
        "{numberOfClusters: 1000, prioritizerPolicy: {mode: Exact, configurations: [BY_LOAD]},
          predicates: [{requiredClusterSelector: {labelSelector: {matchLabels: {env: prod}}}}]}",
    );
    let explanation = scene.on_hub("web", None);
    assert_snapshot!([None, Some("c0001")].map(|cluster| render(&explanation, cluster, false)).join("\n"));
    let all = render(&explanation, None, true);
    assert_eq!(all.lines().filter(|line| line.starts_with(['✓', '·', '✗'])).count(), 5000);
}

#[test]
fn json_has_everything() {
    let mut scene = Scene::new();
    scene.cluster("a", 9, "zone: z1", GPUS).cluster("b", 8, "zone: z2", GPUS).cluster("c", 7, "", "");
    scene.placement("holder", "{numberOfClusters: 1, resourceRequests: {gpu: 4}}").decide();
    scene.placement(
        "web",
        "{numberOfClusters: 2, resourceRequests: {gpu: 1}, priority: 1, preemptionPolicy: PreemptLowerPriority,
          preferences: [{}], spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label}]},
          prioritizerPolicy: {mode: Exact, configurations: [BY_LOAD]}, clusterSets: [all, al]}",
    );
    assert_snapshot!(serde_json::to_string_pretty(&scene.on_hub("web", None)).unwrap());
}

#[test]
fn no_text_of_a_user_steers_the_terminal() {
    let evil = "x\u{1b}[2J\n\u{202e}";
    let mut scene = Scene::new();
    let status = json!({"clusterClaims": [{"name": "os", "value": evil}]});
    scene.add(Kind::ManagedCluster, "a", json!({"status": status}));
    let taints = json!([{"key": evil, "value": evil, "effect": "NoSelect"}]);
    scene.add(Kind::ManagedCluster, "b", json!({"spec": {"taints": taints}, "status": status}));
    scene.add(Kind::ManagedCluster, evil, json!({}));
    let claim = json!({"claimSelector": {"matchExpressions": [{"key": "os", "operator": "In", "values": [evil]}]}});
    let spec = json!({
        "predicates": [{"requiredClusterSelector": claim}],
        "tolerations": [{"key": "k", "operator": evil}],
        "spreadPolicy": {"spreadConstraints": [{"topologyKey": "os", "topologyKeyType": "Claim"}]},
        "scoreExpressions": [{"name": evil, "expression": "1"}],
        "affinity": {"awayFrom": [{"placement": evil}]},
    });
    let page = scene.add(Kind::Placement, "apps/web", json!({"spec": spec})).page("web");
    assert!(page.matches(r"x\u{1b}[2J\n\u{202e}").count() >= 7, "{page}");
    assert!(page.lines().all(|line| printable(line) == line), "{page:?}");
}
