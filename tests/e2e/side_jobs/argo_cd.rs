//! Argo CD's ApplicationSets. Argo CD itself doesn't run here.

use std::fs;

use super::*;

const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
pub const APPLICATION_SET: Kind = Kind::new("argoproj.io/v1alpha1", "ApplicationSet");
pub const REFRESH: &str = "argocd.argoproj.io/application-set-refresh";

pub fn hub_with_argo_cd() -> PooledHub<'static> {
    let hub = hub();
    hub.install_crds(repository("tests/e2e/side_jobs/argo-cd-crd.yaml"));
    hub
}

fn selecting(labels: &[(&str, &str)]) -> Value {
    let labels: Value = labels.iter().map(|(key, value)| (format!("{GROUP}/{key}"), json!(value))).collect();
    json!({"clusterDecisionResource": {"configMapRef": "placewright", "labelSelector": {"matchLabels": labels}}})
}

fn version(object: &Value) -> u64 {
    object["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap()
}

#[test]
fn a_failover_annotates_the_sets_that_use_the_placement_after_its_last_write() {
    let hub = hub_with_argo_cd();
    hub.create_all(["a", "b", "c", "d"].map(cluster));
    bind_all(&hub, &["argocd", "other"]);
    let waves = json!({"numberOfClusters": 3, "decisionStrategy": {"groupStrategy": {"clustersPerDecisionGroup": 1}}});
    hub.create(placement("argocd/web", waves));
    hub.create(placement("argocd/db", json!({"predicates": [label_predicate(json!({"db": "yes"}))]})));
    let first = controller(&hub, &[]);
    hub.expect_selected("argocd/web", &["a", "b", "c"]);
    eventually("both are decided", || {
        ["web", "db"].iter().all(|name| !hub.verdict(&format!("argocd/{name}"), SATISFIED).is_empty())
    });
    drop(first);

    let web = selecting(&[("placement", "web")]);
    let nested = json!({"matrix": {"generators": [{"list": {}}, {"merge": {"generators": [web]}}]}});
    let sets = [
        ("argocd/by-label", web.clone(), true),
        ("argocd/by-name", json!({"clusterDecisionResource": {"name": "web-decision-2"}}), true),
        ("argocd/last-wave", selecting(&[("placement", "web"), ("decision-group-index", "2")]), true),
        ("argocd/nested", nested, true),
        ("argocd/db", selecting(&[("placement", "db")]), false),
        ("argocd/empty", selecting(&[]), false),
        ("argocd/git", json!({"git": {}}), false),
        ("other/by-label", web, false),
    ];
    let created = sets.clone().map(|(key, generator, _)| {
        hub.create(object(APPLICATION_SET, key).with(json!({"spec": {"generators": [generator]}})))
    });
    let _pod = installed(&hub, &["controller.refreshArgocd=true"]);

    // Nothing removes the annotation here, as when Argo CD fails. The second update also deletes the last wave.
    for (lost, left) in [("a", &["b", "c", "d"][..]), ("b", &["c", "d"])] {
        hub.taint(lost, "gone");
        hub.expect_selected("argocd/web", left);
        eventually_eq("the objects", || hub.decisions("argocd/web").len(), left.len());
        let last_write = hub.decisions("argocd/web").iter().map(version).max().unwrap();
        for (key, ..) in sets.iter().filter(|(.., uses)| *uses) {
            eventually(&format!("{key} is annotated after the last write"), || {
                let set = hub.get(APPLICATION_SET, key);
                set["metadata"]["annotations"][REFRESH] == "true" && version(&set) > last_write
            });
        }
    }
    for ((key, ..), created) in sets.iter().zip(created).filter(|((.., uses), _)| !uses) {
        assert_eq!(hub.get(APPLICATION_SET, key), created);
    }
}

#[test]
fn a_failed_refresh_is_repeated_and_delays_no_decision() {
    let hub = hub_with_argo_cd();
    hub.create_all([cluster("a"), cluster("b"), placement("argocd/web", json!({}))]);
    bind_all(&hub, &["argocd"]);
    let generators = json!([selecting(&[("placement", "web")])]);
    hub.create(object(APPLICATION_SET, "argocd/web").with(json!({"spec": {"generators": generators}})));
    let proxy = hub.proxy();
    let outage = proxy.inject(Rule::writes().path("applicationsets"), Fault::Status(500));
    let _controller = hub.controller(BINARY).kubeconfig(proxy.kubeconfig()).arg("--refresh-argocd").start();
    outage.wait_for_hits(2);
    hub.taint("a", "gone");
    hub.expect_selected("argocd/web", &["b"]);
    outage.lift();
    eventually_eq(
        "the annotation",
        || hub.get(APPLICATION_SET, "argocd/web")["metadata"]["annotations"][REFRESH].take(),
        "true",
    );
}

/// What the generator and Go's templates make of the decision. Helm has the same `fromJson` as Argo CD.
fn applications(hub: &Hub) -> Vec<Value> {
    let (set, duck) =
        (hub.get(APPLICATION_SET, "argocd/shop-web"), hub.get(CONFIG_MAP, "argocd/placewright")["data"].take());
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let selector = &set["spec"]["generators"][0]["clusterDecisionResource"]["labelSelector"]["matchLabels"];
    let terms = selector.as_object().unwrap().iter().map(|(key, value)| format!("{key}={}", text(value)));
    let (version, plural, terms) = (text(&duck["apiVersion"]), text(&duck["kind"]), Vec::from_iter(terms).join(","));
    let argo_cd = hub.https().with_token(&hub.service_account_token("argocd/argocd-applicationset-controller"));
    let path = format!("/apis/{version}/namespaces/argocd/{plural}?labelSelector={terms}");
    let list = eventually("Argo CD may read decisions", || argo_cd.get(&path)?.success()).json();
    let objects = list["items"].as_array().unwrap().iter();
    let entries = objects.flat_map(|object| object["status"][text(&duck["statusListKey"])].as_array().unwrap().clone());
    let with_server = |mut entry: Value| {
        entry["server"] = format!("https://{}.invalid", text(&entry[text(&duck["matchKey"])])).into();
        entry
    };
    let values =
        json!({"template": set["spec"]["template"].to_string(), "entries": Vec::from_iter(entries.map(with_server))});

    let chart = hub.unique_path("chart");
    fs::create_dir_all(chart.join("templates")).unwrap();
    let each =
        "{{ range .Values.entries }}\n---\n{{ tpl $.Values.template (set . \"Template\" $.Template) }}\n{{ end }}";
    fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: render, version: 1.0.0}").unwrap();
    fs::write(chart.join("values.yaml"), values.to_string()).unwrap();
    fs::write(chart.join("templates/applications.yaml"), each).unwrap();
    serde_saphyr::from_multiple(&hub.helm(["template".as_ref(), chart.as_os_str()]).success()).unwrap()
}

/// For a hub on which docs/argo-cd.md was followed. A share may be of millions, and a cluster may lack its region.
pub fn assert_templates_get_their_shares(hub: &Hub) {
    hub.patch(CLUSTER, "prod-ap-2", json!({"metadata": {"labels": {"region": null}}}));
    for (total, share) in [(30, "10"), (3_000_000, "1000000"), (2_100_000_000, "700000000")] {
        hub.patch(PLACEMENT, "shop/web", json!({"spec": {"replicas": {"total": total}}}));
        let summary = |it: &Value| {
            let (labels, parameters) = (&it["metadata"]["labels"], &it["spec"]["source"]["helm"]["parameters"]);
            assert_eq!([&labels["placewright/namespace"], &labels["placewright/placement"]], ["shop", "web"]);
            json!([labels["placewright/cluster"], labels["wave"], parameters[0]["value"], parameters[1]["value"]])
        };
        let expected = [
            ["prod-us-2", "canary", share, "us-east"],
            ["prod-ap-1", "rest", share, "ap-south"],
            ["prod-ap-2", "rest", share, "unknown"],
        ];
        eventually_eq(
            "the Applications",
            || json!(Vec::from_iter(applications(hub).iter().map(summary))),
            json!(expected),
        );
    }
}
