//! Each view in Chromium, by keyboard alone.

use super::browser::{Browser, ENTER};
use super::{MARKUP, fleet_with_markup};
use crate::night::stage_a_night;
use crate::support::*;

#[test]
#[ignore = "needs chromium and chromedriver; .ci/run installs them and runs it"]
fn each_view_works_by_keyboard_and_follows_the_hub() {
    let hub = hub();
    hub.create_all(fleet_with_markup());
    hub.install_consumer_crds().unwrap();
    let _controller = hub.controller(BINARY).env("POD_NAME", "placewright-0").elect().start();
    let drained = stage_a_night(&hub);
    let page = hub.launch("ui", BINARY).arg("ui").page().unwrap();
    eventually("the hub is read", || page.get("").unwrap().status == 200);
    let browser = Browser::start(&hub);
    browser.open(&page.address);
    browser.expect("Held for approval: 1 removal from 1 placement");

    browser.tab_to("ap-2");
    hub.taint("ap-2", &format!("{GROUP}/unreachable"));
    browser.expect("1 of 8 clusters is unreachable: ap-2");
    assert!(browser.focus().contains("✕ unreachable"), "the focus is on {:?}", browser.focus());
    browser.photograph("fleet");
    let background = || browser.evaluate("getComputedStyle(document.body).backgroundColor");
    let light = background();
    browser.set_scheme("dark");
    assert_ne!(background(), light);
    browser.photograph("fleet-dark");
    browser.set_scheme("light");

    browser.follow("Placements");
    browser.expect("shop/everywhere");
    let states = browser.evaluate("[...document.querySelectorAll('tbody .badge')].map(it => it.innerText)");
    assert_eq!([&states[0], &states[4]], ["! held", "✓ satisfied"]);
    browser.photograph("placements");
    browser.tab_to("search");
    hub.patch(CLUSTER, "us-3", json!({"metadata": {"labels": {"tier": "gold"}}}));
    browser.expect("Updates wait while you type");
    browser.press(&format!("API{ENTER}"));
    browser.expect("1 placement for “API”");
    browser.follow("shop/api");
    browser.expect("To approve it, run placewright approve shop/api");
    browser.expect("needs label region=ap");
    browser.photograph("placement-held");

    hub.create(application("shop/web", &hub.selected("shop/web")[0], "Healthy"));
    browser.open(&format!("{}placement?name=shop/web", page.address));
    ["Scores", "Shares: 12 of 12 replicas", "! not ready", "has the taint"].iter().for_each(|it| browser.expect(it));
    browser.photograph("placement");

    browser.follow("Timeline");
    browser.expect("3 clusters in region eu became unreachable");
    browser.expect(&format!("{drained} was drained: 1 moved"));
    assert!(browser.evaluate("document.querySelectorAll('.chart rect').length").as_u64() >= Some(4));
    browser.photograph("timeline");

    browser.follow("What if");
    browser.expect("This only rehearses it");
    browser.photograph("what-if-choices");
    browser.tab_to("cluster");
    browser.press("eu-1");
    browser.follow("Drain");
    browser.expect("If eu-1 were drained");
    browser.open(&format!("{}what-if?group=us", page.address));
    browser.expect("and 1 would run nowhere");
    browser.photograph("what-if");

    browser.follow("Fleet");
    browser.expect("Group by");
    browser.tab_to("by");
    browser.press("note");
    browser.follow("Group");
    browser.expect(MARKUP);
    browser.follow("If lost");
    browser.expect(MARKUP);
    assert_eq!(browser.evaluate("[document.title, document.images.length]"), json!(["What if · Placewright", 0]));
    assert_eq!(browser.complaints(), json!([]));

    page.process.kill();
    browser.expect("The command has stopped");
}
