use std::time::Duration;

use engine::moves::FreezeSettings;

use super::*;
use crate::settings::Given;

fn values(pairs: &[(&str, &str)]) -> Values {
    pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

fn of(flags: &[(&str, &str)], config_map: &[(&str, &str)]) -> Effective {
    resolve(&values(flags), &values(config_map), &Values::new())
}

fn problems(effective: &Effective) -> Vec<&str> {
    effective.problems.values().map(String::as_str).collect()
}

#[test]
fn only_the_flags_on_the_command_line_are_given() {
    let words = ["--publish-scores", "--unreachable-grace", "0s"];
    let matches = command::<AllSettings>().try_get_matches_from(words).unwrap();
    let given = Given::<AllSettings>::from_arg_matches(&matches).unwrap().values;
    assert_eq!(given, values(&[("publish-scores", "true"), ("unreachable-grace", "0s")]));
}

#[test]
fn a_key_beats_a_flag_and_both_beat_the_profile() {
    let grace = |flags, keys| of(flags, keys).engine.unreachable_grace.as_secs();
    assert_eq!(grace(&[], &[]), 180);
    assert_eq!(grace(&[("profile", "ocm")], &[]), 0);
    assert_eq!(grace(&[("profile", "ocm")], &[("profile", "none")]), 180);
    assert_eq!(grace(&[("unreachable-grace", "1s")], &[("profile", "ocm")]), 1);
    assert_eq!(grace(&[("unreachable-grace", "1s")], &[("unreachable-grace", "2s\n")]), 2);
}

#[test]
fn every_setting_is_reported_as_a_key_would_set_it() {
    assert_eq!(format!("{:?}", of(&[], &[]).engine), format!("{:?}", Settings::default()));
    assert_eq!(format!("{:?}", of(&[("profile", "ocm")], &[]).engine), format!("{:?}", Settings::like_ocm()));
    let safe = of(&[("profile", "safe")], &[]);
    assert_eq!(problems(&safe), [""; 0]);
    let mut keys = safe.values.clone();
    keys.retain(|key, _| key != "profile" && !FLAGS_ONLY.contains(&key.as_str()));
    let copy = resolve(&Values::new(), &keys, &Values::new());
    assert_eq!((format!("{:?}", copy.engine), copy.accepted), (format!("{:?}", safe.engine), keys));
}

#[test]
fn a_bad_key_is_named_and_the_others_apply() {
    let keys = [
        ("claimed-only", "true"),
        ("outage-recovery", "-1m"),
        ("outage-threshold", "10"),
        ("preemption", "all\x1b"),
        ("publish-score", "true"),
    ];
    let effective = of(&[("outage-recovery", "7s")], &keys);
    assert_eq!(
        problems(&effective),
        [
            "claimed-only can only be a flag",
            r#"outage-recovery can't be "-1m": "-1m" is not a duration such as 500ms, 30s or 1h30m, so the whole hub is frozen and only replacements are granted"#,
            r#"preemption can't be "all\u{1b}": use one of off, namespace, hub, so the whole hub is frozen and only replacements are granted"#,
            r#"unknown setting "publish-score"; did you mean "publish-scores"?"#,
        ]
    );
    let Settings { claimed_only, outage_recovery, outage_threshold, .. } = effective.engine;
    assert_eq!((claimed_only, outage_recovery, outage_threshold), (false, Duration::from_secs(7), 10));
}

#[test]
fn a_bad_value_that_never_was_good_freezes_the_whole_hub() {
    let flags = [("freeze", "ml"), ("freeze-until", "2020-01-01T00:00:00Z")];
    for key in ["freeze", "freeze-until", "max-removals", "tenants"] {
        let effective = of(&flags, &[("freeze", "*,!ml"), ("freeze-until", "2020-01-01T00:00:00Z"), (key, "{")]);
        assert!(effective.engine.only_replacements && !effective.paused, "{key}");
        assert_eq!(effective.engine.freeze, FreezeSettings { namespaces: "*".parse().unwrap(), until: None }, "{key}");
    }
    assert!(!of(&[], &[("tenant", "{"), ("claimed-only", "{")]).fails_closed);
    let kept = resolve(&Values::new(), &values(&[("max-removals", "150%")]), &values(&[("max-removals", "3")]));
    assert!(!kept.fails_closed && kept.values["max-removals"] == "3");
}

#[test]
fn an_end_applies_only_to_the_freeze_from_the_same_place() {
    let (list, end) = (("freeze", "ml"), ("freeze-until", "2020-01-01T00:00:00Z"));
    let ends = |flags: &[_], keys: &[_]| of(flags, keys).engine.freeze.until.is_some();
    assert!(ends(&[list, end], &[]) && ends(&[], &[list, end]) && ends(&[list, end], &[("freeze-until", "")]));
    assert!(!ends(&[list], &[end]) && !ends(&[list, end], &[list]));
    assert_eq!(of(&[list, end], &[("freeze", "")]).engine.freeze, Default::default());
}

#[test]
fn a_bad_value_keeps_the_last_good_one_until_its_key_goes() {
    let mut last_good = Values::new();
    let mut paused = |keys: &[(&str, &str)]| {
        let effective = resolve(&Values::new(), &values(keys), &last_good);
        last_good = effective.accepted;
        effective.paused
    };
    assert!(!paused(&[("paused", "false")]));
    assert!(!paused(&[("paused", "ture")]) && !paused(&[("paused", "")]));
    assert!(!paused(&[]));
    assert!(paused(&[("paused", "ture")]) && paused(&[("paused", "")]));
}
