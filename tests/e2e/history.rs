//! `placewright history`

use regex::Regex;

use crate::support::*;

/// Without the times.
fn history(hub: &Hub, words: &str, input: &str) -> String {
    let Output { code, stdout, stderr, .. } =
        hub.run(BINARY, ["history"].into_iter().chain(words.split_whitespace()), input);
    let text = format!("=== {words}: exit code {code:?}\n{stderr}{stdout}");
    Regex::new(r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d:\d\dZ")
        .unwrap()
        .replace_all(&text, "YYYY-MM-DD${1}hh:mm:ssZ")
        .into_owned()
}

/// The taint is gone by the time that anyone asks.
fn move_and_hide_why(hub: &Hub) {
    hub.expect_selected("shop/db", &["a"]);
    hub.taint("a", "maintenance");
    hub.expect_selected("shop/db", &["b"]);
    hub.untaint("a");
}

fn fleet(hub: &Hub) {
    bind_all(hub, &["shop"]);
    hub.create_all([cluster("a"), cluster("b"), placement("shop/db", json!({"numberOfClusters": 1, "sticky": true}))]);
}

#[test]
fn the_record_explains_a_move_whose_cause_is_gone() {
    let hub = hub();
    fleet(&hub);
    let _controller = controller(&hub, &[]);
    let is_recorded = |words| hub.decisions("shop/db").iter().any(|it| it["metadata"].to_string().contains(words));
    eventually("the first record", || is_recorded("placewright/history"));
    move_and_hide_why(&hub);
    eventually("the record", || is_recorded("maintenance"));

    let dump = hub.kubectl(["get", "placementdecisions", "-A", "-o=yaml"]).success();
    let views =
        ["shop/db", "db -f -", "--cluster b --since 24h", "--cluster c", "-n shop --cluster b -o yaml", "shop/dc"];
    insta::assert_snapshot!(views.map(|words| history(&hub, words, &dump)).concat());
    let old = Regex::new(r#""time":"\d{4}"#).unwrap().replace_all(&dump, r#""time":"2001"#);
    assert!(history(&hub, "--since 24h -f -", &old).ends_with("No update is on record.\n"));
}

#[test]
fn without_the_record_it_shows_events_and_says_so() {
    let hub = hub();
    fleet(&hub);
    let _controller = controller(&hub, &["--record=false"]);
    move_and_hide_why(&hub);
    let page =
        eventually("the Event", || Some(history(&hub, "--cluster b", "")).filter(|page| page.contains("Added b")));
    assert!(page.contains("no record of shop/db, so these are Events"), "{page}");
    assert!(page.contains("removed a (has the taint maintenance)") && !page.contains("Added a"), "{page}");
}
