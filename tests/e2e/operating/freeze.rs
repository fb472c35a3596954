use super::*;
use crate::settings::{SETTINGS, expect_metric, set_settings};

#[test]
fn a_freeze_holds_an_edit_but_replaces_a_lost_cluster() {
    let hub = hub();
    bind_all(&hub, &["shop"]);
    hub.create_all([cluster("a"), cluster("b"), cluster("c"), placement("shop/web", json!({"numberOfClusters": 2}))]);
    let leader = leader(&hub, &[]);
    hub.expect_selected("shop/web", &["a", "b"]);

    set_settings(&hub, json!({"freeze": "shop"}));
    expect_metric(&hub, &leader, "placewright_freeze 1");
    hub.taint("a", "maintenance");
    hub.expect_selected("shop/web", &["b", "c"]);
    hub.patch(PLACEMENT, "shop/web", json!({"spec": {"numberOfClusters": 1}}));
    eventually_eq("the hold", || hub.verdict("shop/web", HELD), "True/Frozen");
    assert_eq!(hub.selected("shop/web"), ["b", "c"]);

    hub.create(cluster("d"));
    let drain = run(&hub, "drain b --dry-run");
    assert!(drain.code == Some(1) && drain.stdout.contains("on b is held (Frozen)"), "{drain:?}");
    assert!(run(&hub, "status").success().contains("\nshop is frozen.\n"));
    let thaw = run(&hub, "plan --live --freeze=");
    assert!(thaw.code == Some(1) && thaw.stdout.contains("  - c"), "{thaw:?}");
    assert_eq!(run(&hub, "freeze shop").stderr, "");
    assert_eq!(run(&hub, "unfreeze shpo").success(), "shpo was not frozen. shop is frozen\n");
    assert_eq!(run(&hub, "unfreeze shop").success(), "shop unfrozen. No namespace is frozen\n");
    hub.expect_selected("shop/web", &["b"]);
    expect_metric(&hub, &leader, "placewright_freeze 0");
}

#[test]
fn the_commands_add_to_the_flag_and_never_change_another_s_end() {
    let hub = hub();
    let _leader = leader(&hub, &["--freeze=ml"]);
    let keys = || hub.get(CONFIG_MAP, SETTINGS)["data"].clone();
    let frozen = run(&hub, "freeze shop");
    assert!(frozen.stderr.contains("the namespace shop has no placement"), "{frozen:?}");
    assert_eq!(frozen.success(), "ml, shop are frozen\n");
    for name in ["false", "shop.eu"] {
        assert!(run(&hub, &format!("freeze {name}")).failure().contains("is not a namespace"));
    }
    assert_eq!(keys(), json!({"freeze": "ml,shop"}));
    let said = run(&hub, "freeze shop --until 2998-01-01T00:00:00Z").success();
    assert_eq!(said, "ml is frozen. shop is frozen until 2998-01-01T00:00:00Z\n");
    assert_eq!(keys(), json!({"freeze": "ml,shop=2998-01-01T00:00:00Z"}));
    assert!(run(&hub, "freeze -A --until 2020-01-01T00:00:00Z").failure().contains("has passed"));

    let said = run(&hub, "freeze -A --until 2999-01-01T00:00:00Z").success();
    assert_eq!(said, "Every namespace is frozen until 2999-01-01T00:00:00Z. ml is frozen\n");
    let said = run(&hub, "unfreeze -n ml").success();
    assert_eq!(said, "ml unfrozen. Every namespace but ml is frozen until 2999-01-01T00:00:00Z\n");
    run(&hub, "unfreeze -A --dry-run").success();
    assert_eq!(keys(), json!({"freeze": "*=2999-01-01T00:00:00Z,shop=2998-01-01T00:00:00Z,!ml"}));
    run(&hub, "unfreeze -A").success();
    assert_eq!(keys(), json!({"freeze": ""}));
}

#[test]
fn a_freeze_that_has_ended_does_not_end_a_later_one() {
    let hub = hub();
    // As an earlier release's `freeze --until` left it.
    set_settings(&hub, json!({"freeze": "old", "freeze-until": "2020-01-01T00:00:00Z"}));
    let leader = leader(&hub, &[]);
    run(&hub, "freeze shop --until 4s").success();
    expect_metric(&hub, &leader, "placewright_freeze 1");
    expect_metric(&hub, &leader, "placewright_freeze 0");
    hub.patch(CONFIG_MAP, SETTINGS, json!({"data": {"freeze": "ml"}}));
    expect_metric(&hub, &leader, "placewright_freeze 1");
}
