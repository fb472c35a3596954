//! The dashboard's and the alerts' queries, and the series of `--detailed-metrics`. `.ci/run` checks their syntax.

use regex::Regex;

use crate::chart::{only, render};
use crate::settings::expect_metric;
use crate::support::*;

/// The metrics that a query reads, and the labels that it groups or selects by.
fn names(query: &str) -> [Vec<&str>; 2] {
    let captured = |pattern: &str| -> Vec<_> {
        Regex::new(pattern).unwrap().captures_iter(query).map(|found| found.get(1).unwrap().as_str()).collect()
    };
    let grouped = captured(r"\bby ?\(([^)]*)\)").into_iter().flat_map(|list| list.split(',')).map(str::trim);
    let labels = grouped.chain(captured(r#"(\w+)(?:=|!=|=~|!~)""#)).collect();
    [captured(r"\b((?:placewright|scheduling|process)_\w+)"), labels]
}

fn queries() -> Vec<String> {
    let objects = render(&["--set=grafanaDashboard.enabled=true,prometheusRule.enabled=true"]);
    let config_map = only(&objects, "ConfigMap");
    assert_eq!(config_map["metadata"]["labels"]["grafana_dashboard"], "1");
    let dashboard: Value = serde_json::from_str(config_map["data"]["placewright.json"].as_str().unwrap()).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().filter_map(|panel| panel["targets"].as_array());
    let alerts = only(&objects, "PrometheusRule")["spec"]["groups"][0]["rules"].as_array().unwrap();
    targets.flatten().chain(alerts).map(|query| query["expr"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_query_reads_what_the_controller_serves() {
    let hub = hub();
    bind_all(&hub, &["app"]);
    let requesting = |key| placement(key, json!({"numberOfClusters": 1, "resourceRequests": {"cpu": "1500m"}}));
    hub.create_all([cluster("a").allocatable("cpu", "2").allocatable("pods", "110")]);
    hub.create(requesting("app/first"));
    let detailed = controller(&hub, &["--detailed-metrics"]);
    hub.expect_selected("app/first", &["a"]);
    hub.create(requesting("app/second"));
    for line in [
        r#"placewright_placement_unhappy{placement_namespace="app",placement="second",reason="NoManagedClusterMatched"} 1.0"#,
        r#"placewright_cluster_allocatable{cluster="a",resource="cpu"} 2.0"#,
        r#"placewright_cluster_requested{cluster="a",resource="cpu"} 1.5"#,
        r#"placewright_namespace_requested{placement_namespace="app",resource="cpu"} 1.5"#,
    ] {
        expect_metric(&hub, &detailed, line);
    }

    let page = |of: &Process| of.https().with_token(hub.admin_token()).get("/metrics").unwrap().text;
    let (served, queries) = (page(&detailed), queries());
    assert!(queries.len() > 30 && !served.contains("pods") && !served.contains("first"));
    for query in queries {
        let [metrics, labels] = names(&query);
        let of = |metric: &&str| served.lines().find(|line| line.split(['{', ' ']).next() == Some(metric));
        let samples: Option<String> = metrics.iter().map(of).collect();
        let samples = samples.filter(|it| !it.is_empty()).unwrap_or_else(|| panic!("{query} reads an unknown metric"));
        // Prometheus adds these two.
        for label in labels.iter().filter(|label| !["job", "namespace"].contains(label)) {
            assert!(samples.contains(&format!("{label}=")), "{query} uses the unknown label {label}");
        }
    }

    let plain = hub.server(BINARY, "debug").start();
    plain.wait_until_ready();
    assert!(!page(&plain).contains("cluster="));
}
