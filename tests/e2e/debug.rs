//! The debug route, on a controller, a standby and `placewright debug`.

use crate::support::*;
use crate::trial::grant;

const ROUTE: &str = "/debug/placements/";

fn spec() -> Value {
    json!({
        "numberOfClusters": 1,
        "predicates": [cel_predicate("managedCluster.metadata.name != 'odd'")],
        "prioritizerPolicy": {"configurations": [addon_prioritizer("load", "free", 2)]},
    })
}

/// The namespace `apps` may use all clusters but `hidden`.
fn populate(hub: &Hub) {
    hub.create_all([set("shared"), binding("apps", "shared"), cluster("hidden")]);
    hub.create_all(["a", "b", "odd"].map(|name| cluster(name).in_set("shared")));
    hub.create(cluster("sick").in_set("shared").taint("down", "NoSelect"));
    hub.create_all([("a", 10), ("b", 40), ("hidden", 99)].map(|(name, free)| score(name, "load", &[("free", free)])));
    hub.create(placement("apps/web", spec()));
}

fn results(steady: i32) -> Value {
    json!({
        "filteredPipelineResults": [
            {"name": "Predicate", "filteredClusters": ["a", "b", "sick"]},
            {"name": "Predicate,TaintToleration", "filteredClusters": ["a", "b"]},
        ],
        "prioritizeResults": [
            {"name": "Steady", "weight": 1, "scores": {"a": 0, "b": steady}},
            {"name": "Balance", "weight": 1, "scores": {"a": 100, "b": 100}},
            {"name": "AddOn/load/free", "weight": 2, "scores": {"a": 10, "b": 40}},
        ],
        "aggregatedScores": [{"clusterName": "b", "score": 180 + steady}, {"clusterName": "a", "score": 120}],
    })
}

/// The reply, less the placement, which is checked here.
fn evaluation(client: &Https) -> Value {
    let mut reply = client.get("/debug/placements/apps/web").unwrap().success().unwrap().json();
    let placement = reply.as_object_mut().unwrap().remove("placement").unwrap();
    assert_eq!(reply.as_object_mut().unwrap().remove("explanation").unwrap()["name"], "web");
    assert_eq!(placement["metadata"], json!({"namespace": "apps", "name": "web"}));
    assert_eq!((&placement["spec"]["predicates"], placement.get("status")), (&spec()["predicates"], None));
    reply
}

/// With these verbs on placements in `apps` alone.
fn tenant(hub: &Hub, server: &Process, account: &str, verb: &str) -> Https {
    let (rbac, key) = ("rbac.authorization.k8s.io", format!("apps/{account}"));
    let (version, token) = (format!("{rbac}/v1"), hub.service_account_token(&key));
    let rules = json!([{"apiGroups": [GROUP], "resources": ["placements"], "verbs": [verb]}]);
    hub.apply(object(Kind::new(&version, "Role"), &key).with(json!({"rules": rules})));
    hub.apply(object(Kind::new(&version, "RoleBinding"), &key).with(json!({
        "roleRef": {"apiGroup": rbac, "kind": "Role", "name": account},
        "subjects": [{"kind": "ServiceAccount", "namespace": "apps", "name": account}],
    })));
    server.https().with_token(&token)
}

#[test]
fn debug_only_reads_and_a_standby_answers_like_the_leader() {
    let hub = hub();
    populate(&hub);
    let debug = hub.server(BINARY, "debug").elect().start();
    debug.wait_until_ready();
    let ask = |server: &Process| evaluation(&server.https().with_token(hub.admin_token()));
    assert_eq!(ask(&debug), results(0));
    debug.terminate();
    assert!(debug.wait().success());
    assert_eq!(Writes { scores: 0, ..hub.writes() }, Writes::default());
    assert_eq!(hub.find(LEASE, "default/placement-lock"), None);

    let leader = hub.controller(BINARY).elect().start();
    hub.expect_selected("apps/web", &["b"]);
    let standby = hub.controller(BINARY).elect().start();
    standby.wait_until_ready();
    assert_eq!([ask(&leader), ask(&standby)], [results(100), results(100)]);
}

#[test]
fn the_right_is_checked_before_the_look_up() {
    let hub = hub();
    populate(&hub);
    hub.create(placement("rival/secret", json!({})));
    let server = controller(&hub, &[]);
    hub.expect_selected("apps/web", &["b"]);
    let (reader, author) =
        (tenant(&hub, &server, "debug-reader", "get"), tenant(&hub, &server, "debug-author", "create"));
    let get = |client: &Https, key: &str| {
        let reply = client.get(&format!("{ROUTE}{key}")).unwrap();
        (reply.status, reply.json()["error"].as_str().unwrap_or_default().to_owned())
    };
    let post = |client: &Https, key: &str| client.post(ROUTE, json!(placement(key, spec())).to_string()).unwrap();
    eventually_eq("the rights", || (get(&reader, "apps/web").0, post(&author, "apps/new").status), (200, 200));

    assert_eq!(evaluation(&reader), results(100));
    assert_eq!(get(&reader, "apps/wbe"), (404, "there is no placement \"wbe\"".into()));
    assert_eq!(get(&reader, "rival/secret").0, 403);
    assert_eq!(get(&reader, "rival/secret"), get(&reader, "rival/absent"));
    assert_eq!(get(&author, "apps/web").0, 403);
    assert_eq!(get(&author, "apps/web"), get(&author, "apps/absent"));
    assert_eq!([post(&reader, "apps/new").status, post(&author, "rival/new").status], [403, 403]);
    for client in [server.https(), server.https().with_token("made-up")] {
        assert_eq!(
            [get(&client, "apps/web").0, get(&client, "apps/absent").0, post(&client, "apps/x").status],
            [401; 3]
        );
    }

    // The right to read metrics, which is one to a URL, is none to placements.
    grant(&hub, "debug-urls", json!([{"nonResourceURLs": ["*"], "verbs": ["get"]}]));
    let browser = server.https().with_token(&hub.service_account_token("default/debug-urls"));
    eventually("the right takes effect", || browser.get("/metrics")?.success());
    assert_eq!(get(&browser, "apps/web").0, 403);
}

#[test]
fn a_tenant_can_have_its_placement_explained_and_sees_no_other_namespace() {
    let hub = hub();
    bind_all(&hub, &["apps", "rival"]);
    let gpus = |count: &str| json!({"numberOfClusters": 1, "resourceRequests": {"nvidia.com/gpu": count}});
    hub.create_all([cluster("a").allocatable("nvidia.com/gpu", "8"), placement("rival/secret", gpus("6"))]);
    let server = controller(&hub, &[]);
    hub.expect_selected("rival/secret", &["a"]);
    hub.create(placement("apps/job", gpus("4")));
    let reader = tenant(&hub, &server, "explainer", "get");
    let reply = eventually("the right and the placement", || reader.get("/debug/placements/apps/job")?.success());
    assert!(!reply.text.contains("rival") && !reply.text.contains("secret"), "{}", reply.text);

    let (kubeconfig, url) =
        (hub.kubeconfig_for_service_account("apps/explainer"), format!("--server=https://127.0.0.1:{}", server.port()));
    let explain = |args: &[&str]| {
        let mut command = std::process::Command::new(BINARY);
        Output::of(command.arg("explain").arg("--kubeconfig").arg(&kubeconfig).args(args), "").unwrap()
    };
    let page = explain(&["apps/job", &url, "--insecure-skip-tls-verify"]).success();
    assert!(page.contains("needs 4 nvidia.com/gpu; 2 of 8 free, the rest allocated to another namespace"), "{page}");
    for (args, cause) in [
        (&["apps/job"][..], "kubectl -n apps describe placement job"),
        (&["apps/job", &url], "certificate"),
        (&["apps/jbo", &url, "--insecure-skip-tls-verify"], "there is no placement \"jbo\""),
        (&["apps/job", &url, "--insecure-skip-tls-verify", "--token=made-up"], "give --token"),
        (&["apps/../x", &url], "is not a placement's name"),
        (&["apps/job", &url.replace("https", "http")], "must start with https://"),
    ] {
        let error = explain(args).failure();
        assert!(error.contains(cause), "{args:?}: {error}");
    }
}

#[test]
fn a_posted_placement_is_checked_evaluated_and_forgotten() {
    let hub = hub();
    populate(&hub);
    let server = controller(&hub, &[]);
    hub.expect_selected("apps/web", &["b"]);
    let client = server.https().with_token(hub.admin_token());
    let post = |body: String| client.post(ROUTE, body).unwrap();
    let draft = |key: &str, spec: Value| json!(placement(key, spec)).to_string();
    let totals = |body: String| post(body).success().unwrap().json()["aggregatedScores"].clone();

    // Balance counts the decision of `web` against a newcomer, and Steady for an edit of `web` itself.
    let newcomer = json!([{"clusterName": "a", "score": 120}, {"clusterName": "b", "score": -20}]);
    assert_eq!(totals(draft("apps/new", spec())), newcomer);
    assert_eq!(totals(json!({"metadata": {"namespace": "apps"}, "spec": spec()}).to_string()), newcomer);
    assert_eq!(totals(draft("apps/web", spec())), results(100)["aggregatedScores"]);
    assert_eq!(totals(draft("unbound/new", json!({}))), json!([]));
    assert_eq!(client.get("/debug/placements/apps/new").unwrap().status, 404);

    let padded = |bytes: usize| {
        let body = draft("apps/new", json!({}));
        " ".repeat(bytes - body.len()) + &body
    };
    assert_eq!(post(padded(1 << 20)).status, 200);
    let twice = r#"{"metadata": {"namespace": "apps", "namespace": "rival"}, "spec": {}}"#;
    for (body, status, cause) in [
        (draft("apps/new", json!({"predicates": [cel_predicate("1 +")]})), 200, "celExpressions[0]"),
        (draft("apps/new", json!({"numberOfCluster": 1})), 400, "numberOfClusters"),
        (json!(binding("apps", "shared")).to_string(), 400, "must be Placement"),
        (r#"{"metadata": {"name": "new"}}"#.into(), 400, "metadata.namespace is required"),
        (twice.into(), 400, "duplicate field"),
        ("kind: Placement".into(), 400, "not a Placement in JSON"),
        (padded((1 << 20) + 1), 413, "over 1 MiB"),
    ] {
        let reply = post(body);
        assert!(reply.status == status && reply.json()["error"].as_str().unwrap().contains(cause), "{reply:?}");
    }
    for path in ["", "web", "/web", "apps/web/more"] {
        assert_eq!(client.get(&format!("{ROUTE}{path}")).unwrap().status, 400, "{path}");
    }
    assert_eq!(client.request("DELETE", "/debug/placements/apps/web", "text/plain", Vec::new()).unwrap().status, 405);
    assert_eq!(hub.list(DECISION, "").len(), 1);
}

#[test]
fn stalled_uploads_are_capped_and_given_up_and_block_no_get() {
    let hub = hub();
    populate(&hub);
    let server = controller(&hub, &[]);
    hub.expect_selected("apps/web", &["b"]);
    let client = server.https().with_token(hub.admin_token());
    let post = || client.post(ROUTE, json!(placement("apps/new", spec())).to_string()).unwrap().status;
    assert_eq!(post(), 200);

    let (sender, replies) = std::sync::mpsc::channel();
    for _ in 0..33 {
        let (client, sender) = (client.clone(), sender.clone());
        std::thread::spawn(move || sender.send(client.post_stalled(ROUTE)));
    }
    let mut refusals = replies.iter().map(Result::unwrap).map(|reply| (reply.status, reply.json()["error"].clone()));
    assert_eq!(refusals.next(), Some((429, json!("too many debug requests are waiting"))));
    assert_eq!(evaluation(&client), results(100));
    let late = (503, json!("there was no answer within 30 seconds"));
    assert_eq!(refusals.take(32).collect::<Vec<_>>(), vec![late; 32]);
    assert_eq!(post(), 200);
}

#[test]
fn a_reply_of_over_a_million_scores_is_refused() {
    let hub = hub();
    bind_all(&hub, &["apps"]);
    hub.create_all(cluster_names(0..800).iter().map(|name| cluster(name)));
    let server = controller(&hub, &[]);
    server.wait_until_ready();
    // About as many as the largest spec has room for.
    let prioritizers: Value = (0..1251).map(|number| addon_prioritizer("a", &format!("s{number}"), 1)).collect();
    let draft = placement("apps/new", json!({"prioritizerPolicy": {"mode": "Exact", "configurations": prioritizers}}));
    let reply = server.https().with_token(hub.admin_token()).post(ROUTE, json!(draft).to_string()).unwrap();
    assert_eq!(
        (reply.status, reply.json()["error"].as_str()),
        (400, Some("the reply could have over 1000000 scores; use placewright explain"))
    );
}
