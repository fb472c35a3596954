//! The controller as a process: its flags, probes, metrics, TLS, log and Events.

use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use rustls::pki_types::CertificateDer;
use rustls::version::{TLS12, TLS13};
use rustls::{CipherSuite, ClientConfig, ClientConnection, RootCertStore, SupportedProtocolVersion};

use crate::support::*;
use crate::trial::*;

#[test]
fn probes_are_open_and_only_readiness_waits_for_the_lists() {
    let hub = hub();
    let proxy = hub.proxy();
    let hang = proxy.inject(Rule::reads().path("/addonplacementscores"), Fault::Hang);
    let controller = behind(&hub, &proxy).start();
    hang.wait_for_hits(1);
    let statuses = || ["/healthz", "/livez", "/readyz"].map(|path| controller.https().get(path).unwrap().status);
    assert_eq!(statuses(), [200, 200, 503]);
    hang.lift();
    eventually_eq("the probes", statuses, [200, 200, 200]);
}

#[test]
fn metrics_need_a_token_and_the_right() {
    let hub = hub();
    let proxy = hub.proxy();
    let controller = behind(&hub, &proxy).start();
    controller.wait_until_ready();
    let anonymous = controller.https();
    let scraper = anonymous.with_token(&hub.service_account_token("default/scraper"));
    for path in ["/metrics", "/anything"] {
        assert_eq!(anonymous.get(path).unwrap().status, 401);
        assert_eq!(anonymous.with_token("made-up").get(path).unwrap().status, 401);
        let refusal = scraper.get(path).unwrap();
        assert!(refusal.status == 403 && refusal.text.contains("default:scraper"), "{refusal:?}");
    }

    grant(&hub, "scraper", json!([{"nonResourceURLs": ["/metrics"], "verbs": ["get"]}]));
    let page = eventually("the right takes effect", || scraper.get("/metrics")?.success());
    assert!(page.headers["content-type"].to_str().unwrap().starts_with("application/openmetrics-text"));
    assert!(page.text.ends_with("# EOF\n"), "{}", page.text);
    assert_eq!(anonymous.with_token(hub.admin_token()).get("/anything").unwrap().status, 404);

    // No answer from the hub is no permission.
    proxy.inject(Rule::writes().path("/subjectaccessreviews"), Fault::Status(500));
    assert_eq!(scraper.get("/metrics").unwrap().status, 503);
}

#[test]
fn the_command_line_and_the_rights_that_ocms_operator_gives_will_do() {
    let hub = hub();
    let mut trial = Trial::new(&hub);
    grant(&hub, "operated", controller_rules());
    let controller = (hub.controller(BINARY).kubeconfig(hub.kubeconfig_for_service_account("default/operated")))
        .args(["--tls-min-version=VersionTLS12", "--tls-cipher-suites=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"])
        .args(["--feature-gates=PlacementDebugServer=true", "--feature-gates=Next=false,SIGPlacementDecision=false"])
        .elect()
        .start();
    trial.begin();
    // As before OCM 1.3, there is no right to create TokenReviews.
    for _ in 0..2 {
        assert_eq!(controller.https().with_token(hub.admin_token()).get("/metrics").unwrap().status, 503);
    }
    let said = ["resources: [tokenreviews]", "\"PlacementDebugServer\" is unknown", "\"Next\" is unknown", "SIG"];
    assert_eq!(said.map(|text| controller.log().matches(text).count()), [1, 1, 1, 0]);
}

#[test]
fn metrics_log_and_events_tell_what_happened() {
    let hub = hub();
    let mut trial = Trial::new(&hub);
    let long_name = format!("{}-{}", "a".repeat(219), "b".repeat(33));
    hub.create(placement(&format!("apps/{long_name}"), json!({})));
    hub.create(placement("apps/picky", json!({"predicates": [cel_predicate("managedCluster.metadata.name == 'x'")]})));
    hub.create(placement("apps/one", json!({"numberOfClusters": 1, "tolerations": [{"operator": "Exists"}]})));
    let controller = controller(&hub, &["--log-format=json", "--v=2"]);
    trial.begin();
    trial.round_trip();

    let value = |series: &str| metric(&hub, &controller, series);
    for (series, expected) in [
        ("leader", 1.0),
        (r#"updates_total{kind="membership"}"#, 1.0),
        (r#"updates_total{kind="score"}"#, 0.0),
        ("clusters_removed_total", 1.0),
        ("placements", 4.0),
        ("placements_misconfigured", 1.0),
        ("placements_unsatisfied", 2.0),
        ("placements_waiting_for_room", 0.0),
        ("queue_depth", 0.0),
        ("updates_held", 0.0),
        ("write_errors_total", 0.0),
        ("preemptions_total", 0.0),
        ("outage_brake", 0.0),
    ] {
        eventually_eq(series, || value(&format!("placewright_{series}")), expected);
    }
    let updates = value(r#"placewright_updates_total{kind="required"}"#) + 1.0;
    assert_eq!(value("placewright_decision_latency_seconds_count"), updates);
    let name = r#"name="placement_scheduling""#;
    for histogram in ["scheduling", "bind", "cel_runtime"] {
        assert!(value(&format!("scheduling_{histogram}_duration_seconds_count{{{name}}}")) > 0.0, "{histogram}");
    }
    for plugin in
        [r#"plugin_type="filter",plugin_name="Predicate""#, r#"plugin_type="prioritizer",plugin_name="Steady""#]
    {
        assert!(value(&format!("scheduling_plugin_duration_seconds_count{{{name},{plugin}}}")) > 0.0, "{plugin}");
    }

    let lines = controller.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>();
    let updates = lines.iter().filter(|line| line["message"] == "updated" && line["placement"] == WEB);
    let told = updates.map(|line| json!([line["kind"], line["added"], line["removed"], line["cause"].is_string()]));
    let expected = json!([["required", 7, 0, true], ["required", 0, 1, true], ["membership", 1, 0, true]]);
    assert_eq!(told.collect::<Value>(), expected);

    let events = |name: &str, field: &str| {
        let events = hub.list(EVENT, "apps").into_iter().filter(|event| event["involvedObject"]["name"] == name);
        events.map(|event| event[field].clone()).collect::<Vec<_>>()
    };
    eventually_eq("the Events", || events("web", "reason"), ["DecisionCreate", "DecisionUpdate", "DecisionUpdate"]);
    eventually_eq("the long name's Event", || events(&long_name, "type"), ["Warning"]);
}

/// Puts a new pair in the folder, and gives its certificate.
fn issue(folder: &Path) -> CertificateDer<'static> {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    std::fs::create_dir_all(folder).unwrap();
    replace_file(&folder.join("tls.key"), made.signing_key.serialize_pem());
    replace_file(&folder.join("tls.crt"), made.cert.pem());
    made.cert.der().clone()
}

fn handshake(
    server: &Process,
    trusted: &CertificateDer<'static>,
    version: &'static SupportedProtocolVersion,
) -> std::io::Result<CipherSuite> {
    let mut roots = RootCertStore::empty();
    roots.add(trusted.clone()).unwrap();
    #[expect(deprecated, reason = "the server has no other provider")]
    let config = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_protocol_versions(&[version]).unwrap().with_root_certificates(roots);
    let mut client =
        ClientConnection::new(config.with_no_client_auth().into(), "localhost".try_into().unwrap()).unwrap();
    client.complete_io(&mut TcpStream::connect(("127.0.0.1", server.port()))?)?;
    Ok(client.negotiated_cipher_suite().unwrap().suite())
}

fn serving(hub: &Hub, folder: &Path, flags: &[&str]) -> Process {
    let server = hub.controller(BINARY).arg("--cert-dir").arg(folder).args(flags).start();
    server.wait_until_ready();
    server
}

#[test]
fn the_certificate_follows_its_files_and_outlasts_a_bad_pair() {
    let hub = hub();
    let folder = hub.unique_path("certificates");
    let server = serving(&hub, &folder, &[]);
    let first = issue(&folder);
    handshake(&server, &first, &TLS13).unwrap();
    let second = issue(&folder);
    handshake(&server, &second, &TLS12).unwrap();
    handshake(&server, &first, &TLS12).unwrap_err();

    replace_file(&folder.join("tls.key"), rcgen::KeyPair::generate().unwrap().serialize_pem());
    handshake(&server, &second, &TLS13).unwrap();
    server.wait_for_log("tls.key doesn't suit tls.crt");
    let refused = hub.controller(BINARY).arg("--cert-dir").arg(&folder).start();
    assert_eq!(refused.wait().code(), Some(2));
    refused.wait_for_log("tls.key doesn't suit tls.crt");
}

#[test]
fn the_tls_flags_limit_versions_and_suites() {
    let hub = hub();
    let folder = hub.unique_path("certificates");
    let trusted = issue(&folder);

    let modern = serving(&hub, &folder, &["--tls-min-version=VersionTLS13"]);
    handshake(&modern, &trusted, &TLS13).unwrap();
    handshake(&modern, &trusted, &TLS12).unwrap_err();

    let suites = "--tls-cipher-suites=TLS_RSA_WITH_AES_128_CBC_SHA,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256";
    let narrow = serving(&hub, &folder, &["--tls-min-version=VersionTLS12", suites]);
    let agreed = handshake(&narrow, &trusted, &TLS12).unwrap();
    assert_eq!(agreed, CipherSuite::TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256);
    handshake(&narrow, &trusted, &TLS13).unwrap();
    narrow.wait_for_log("\"TLS_RSA_WITH_AES_128_CBC_SHA\" is outdated");
}

#[test]
fn bad_flags_are_refused_with_the_cause() {
    for (flag, cause) in [
        ("--tls-min-version=1.3", "VersionTLS13"),
        ("--tls-cipher-suites=TLS_FAST", "\"TLS_FAST\" is not a cipher suite"),
        ("--leader-election-renew-deadline=15s", "below --leader-election-lease-duration (15s)"),
        ("--unreachable-grace=3", "is not a duration"),
        ("--outage-threshold=101", "0..=100"),
        ("--max-updates-per-minute=0", "--max-updates-per-minute"),
        ("--kube-api-qps=NaN", "not a number"),
        ("--feature-gates=SIGPlacementDecision", "NAME=true or NAME=false"),
        ("--scheduler-name=../x", "lower-case letters"),
        ("--namespace=default", "can't use the kubeconfig /no/such/file"),
    ] {
        let mut command = Command::new(BINARY);
        let stderr =
            Output::of(command.args(["controller", "--kubeconfig=/no/such/file", flag]), "").unwrap().failure();
        assert!(stderr.contains(cause), "{flag}: {stderr}");
    }
}
