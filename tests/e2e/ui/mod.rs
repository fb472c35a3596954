//! `placewright ui`

mod browser;
mod in_a_browser;

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::night::fleet;
use crate::plan::stream;
use crate::support::*;

const MARKUP: &str = r#"<img src=x onerror="document.title='run'"><script>document.title='run'</script>"#;

fn fleet_with_markup() -> Vec<Object> {
    let mut objects = fleet();
    objects[0] = Object(objects[0].0.clone()).claim("note", MARKUP);
    objects
}

/// The whole reply to a request that is written as it is.
fn exchange(page: &Page, request_line: &str, host: &str) -> String {
    let mut connection = TcpStream::connect(("127.0.0.1", page.process.port())).unwrap();
    write!(connection, "{request_line} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
    let mut reply = String::new();
    connection.read_to_string(&mut reply).unwrap();
    reply
}

#[test]
fn it_answers_only_its_own_address_and_never_writes() {
    let hub = hub();
    hub.create_all(fleet_with_markup());
    let proxy = hub.proxy();
    let writes = proxy.inject(Rule::writes(), Fault::Status(500));
    let page = hub.launch("ui", BINARY).arg("ui").kubeconfig(proxy.kubeconfig()).page().unwrap();
    eventually("the fleet", || page.get("").unwrap().text.contains("eu-1"));
    let path = &page.path;
    for (request_line, host, status) in [
        (format!("GET {path}"), "localhost:1", 200),
        (format!("GET {path}what-if?cluster=eu-1&action=drain"), "127.0.0.1", 200),
        (format!("GET {path}what-if?cluster=%3Cb%3E"), "127.0.0.1", 404),
        (format!("GET {path}placements?from=18446744073709551615"), "127.0.0.1", 200),
        (format!("GET {path}"), "127.0.0.1.example.com", 403),
        (format!("POST {path}"), "127.0.0.1", 405),
        (format!("GET /x{}", &path[1..]), "127.0.0.1", 403),
        ("GET /".into(), "127.0.0.1", 403),
        ("GET //version".into(), "127.0.0.1", 403),
    ] {
        let reply = exchange(&page, &request_line, host);
        assert!(reply.starts_with(&format!("HTTP/1.1 {status}")), "{request_line} as {host}: {reply}");
        assert!(reply.contains("content-security-policy: default-src 'none'") && !reply.contains("<b>"), "{reply}");
        assert!(status != 403 || !reply.contains("eu-1") && !reply.contains(path), "{reply}");
    }
    assert_eq!(writes.hits(), 0);
}

#[test]
fn a_hub_that_cannot_be_read_gives_a_page_that_says_why() {
    let hub = hub();
    hub.create_all(fleet());
    let proxy = hub.proxy();
    let refusal = proxy.inject(Rule::reads().path("/managedclusters"), Fault::Status(403));
    let page = hub.launch("ui", BINARY).arg("ui").kubeconfig(proxy.kubeconfig()).page().unwrap();
    let says = |status: u16, words: &str| {
        let reply = page.get("").unwrap();
        if reply.status == status && reply.text.contains(words) { Ok(()) } else { Err(reply) }
    };
    eventually("the reason", || says(503, "the right to read it is missing"));
    refusal.lift();
    eventually("the fleet", || says(200, "eu-1"));
    let _no_leases = proxy.inject(Rule::reads().path("/leases"), Fault::Status(500));
    hub.taint("eu-1", "maintenance");
    eventually("the doubt", || says(200, "settings can't be read"));
    let _outage = proxy.inject(Rule::reads(), Fault::Cut);
    eventually("the outage", || says(503, "The hub can't be read"));
}

#[test]
fn a_snapshot_of_files_has_every_view_and_needs_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let (file, mut command) = (folder.path().join("fleet.html"), std::process::Command::new(BINARY));
    command.env("KUBECONFIG", "/no/such/file").args(["ui", "-f", "-", "--by=note", "--output"]).arg(&file);
    Output::of(&mut command, &stream(fleet_with_markup())).unwrap().success();
    let page = std::fs::read_to_string(file).unwrap();
    for words in ["8 clusters, 5 placements", "Shares: 12 of 12 replicas", "If eu-1 were lost", "&lt;script&gt;"] {
        assert!(page.contains(words), "{words} is not in {page}");
    }
    assert!(!page.contains("<script") && !page.contains("<img") && !page.contains("<form"));
    let targets = regex::Regex::new(r#" href="([^"]*)""#).unwrap();
    for (_, [target]) in targets.captures_iter(&page).map(|found| found.extract()) {
        let is_inside = target.strip_prefix('#').is_some_and(|id| page.contains(&format!(" id=\"{id}\"")));
        assert!(is_inside || target == "data:,", "{target}");
    }
}
