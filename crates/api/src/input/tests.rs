use std::fmt::Write;

use serde_json::{Value, json};

use super::*;
use crate::GROUP;

fn load(files: &[&[u8]]) -> Result<Loaded, Problems> {
    let mut loader = Loader::new("default");
    for (name, bytes) in ["a.yaml", "b.yaml"].into_iter().zip(files) {
        loader.load(name, Ok(bytes));
    }
    loader.finish()
}

fn expand(text: &str) -> String {
    text.replace("$PLACEMENT", "apiVersion: $G/v1beta1\nkind: Placement\nmetadata:\n  name: web")
        .replace("$CLUSTER", "apiVersion: $G/v1\nkind: ManagedCluster\nmetadata:\n  name: a")
        .replace("$G", GROUP)
}

fn objects(bytes: &[u8]) -> Vec<Object> {
    load(&[bytes]).unwrap().documents.into_iter().map(|document| document.object).collect()
}

fn describe(loaded: &Loaded) -> String {
    let mut text = String::new();
    for Document { kind, object, written, origin } in &loaded.documents {
        let Metadata { namespace, name, .. } = object.metadata();
        let status =
            if serde_json::from_str::<Value>(written).unwrap().get("status").is_some() { " with status" } else { "" };
        writeln!(text, "{origin}: {kind} {namespace}/{name}{status}").unwrap();
    }
    loaded.warnings.iter().for_each(|warning| writeln!(text, "warning: {warning}").unwrap());
    loaded.skipped.iter().for_each(|skipped| writeln!(text, "warning: {skipped}").unwrap());
    text
}

/// Each case is `=== title`, then its files with `+++` between them.
fn check(cases: &str, accepted: bool) -> String {
    let mut report = String::new();
    for case in expand(cases).split("=== ").skip(1) {
        let (title, files) = case.split_once('\n').unwrap();
        let outcome = load(&files.split("+++\n").map(str::as_bytes).collect::<Vec<_>>());
        assert_eq!(outcome.is_ok(), accepted, "{title}: {outcome:?}");
        let outcome = outcome.map_or_else(|problems| format!("{problems}\n"), |loaded| describe(&loaded));
        writeln!(report, "=== {title}\n{outcome}").unwrap();
    }
    report
}

#[test]
fn refused() {
    insta::assert_snapshot!(check(include_str!("testdata/refused.txt"), false));
}

#[test]
fn accepted() {
    insta::assert_snapshot!(check(include_str!("testdata/accepted.txt"), true));
}

#[test]
fn a_dump_from_a_hub_reads_cleanly() {
    insta::assert_snapshot!(describe(&load(&[include_bytes!("testdata/dump.yaml")]).unwrap()), @r"
    a.yaml:3: ManagedCluster /a with status
    a.yaml:21: Placement default/web with status
    a.yaml:92: PlacementDecision default/web-decision-1 with status
    ");
}

#[test]
fn every_spelling_gives_the_same_objects() {
    let yaml = expand(
        "$CLUSTER\n  labels: {env: prod}\n  annotations:\n    note: |\n      é😀\n      /\n---\n\
         $PLACEMENT\n  labels: {env: prod}\nspec:\n  numberOfClusters: 8\n  sticky: true\n",
    );
    let cluster = json!({"apiVersion": format!("{GROUP}/v1"), "kind": "ManagedCluster",
        "metadata": {"name": "a", "labels": {"env": "prod"}, "annotations": {"note": "é😀\n/\n"}}});
    let placement = json!({"apiVersion": format!("{GROUP}/v1beta1"), "kind": "Placement",
        "metadata": {"name": "web", "labels": {"env": "prod"}}, "spec": {"numberOfClusters": 8, "sticky": true}});
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [cluster, placement]});
    let texts = [
        yaml.clone(),
        yaml.replace(": 8", ": 010 # octal").replace(": true", ": on").replace("prod", "'prod'"),
        yaml.replace(": 8", ": 8.0").replace("---\n", "--- # next\n---\n"),
        format!("{cluster}{placement}"),
        format!("{cluster:#}\n---\n{placement:#}"),
        format!("{list:#}").replace("  ", "\t"),
        list.to_string().replace('😀', r"\ud83d\ude00").replace('/', r"\/"),
        list.to_string().replacen(r#"{"env":"prod"}"#, "&l {env: prod}", 1).replace(r#"{"env":"prod"}"#, "{<<: *l}"),
        serde_saphyr::to_string(&list).unwrap(),
    ];
    let expected = objects(yaml.as_bytes());
    assert_eq!(expected.len(), 2);
    for text in texts {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
        for bytes in [text.as_bytes(), windows.as_bytes(), &utf16(u16::to_le_bytes), &utf16(u16::to_be_bytes)] {
            assert_eq!(objects(bytes), expected, "{text}");
        }
    }
}

#[test]
fn defaults_apply_as_on_a_server() {
    let text = "$CLUSTER\n  namespace: apps\nspec: {}\n---\n$PLACEMENT\nspec: {sortBy: null, tolerations: [{key: a}]}";
    let objects = objects(expand(text).as_bytes());
    let [Object::Cluster(_, json), Object::Placement(placement)] = objects.as_slice() else { panic!() };
    assert_eq!(
        serde_json::from_str::<Value>(json).unwrap(),
        json!({"apiVersion": format!("{GROUP}/v1"), "kind": "ManagedCluster", "metadata": {"name": "a"},
            "spec": {"leaseDurationSeconds": 60}})
    );
    assert_eq!(
        json!(placement.spec),
        json!({"sortBy": "ClusterName", "scoreRateLimit": "1m", "tolerations": [{"key": "a", "operator": "Equal"}]})
    );
}

#[test]
fn bytes_that_are_not_text_are_refused() {
    insta::assert_snapshot!(load(&[b"a: 1\nb: caf\xe9\n", b"a\0:\0 \x001\0"]).unwrap_err(), @r"
    the input has several problems
      a.yaml:2: is not valid UTF-8; save it as UTF-8
      b.yaml:1: has NUL bytes, as binary files and UTF-16 without a byte order mark do; save it as UTF-8
    ");
}

#[test]
fn messages_stop_at_a_screenful() {
    let Problems(messages) = load(&["a: 1\n---\n".repeat(2000).as_bytes()]).unwrap_err();
    assert_eq!(messages.len(), 21);
    assert_eq!(messages[20].to_string(), "a.yaml:41: more from here on are not shown");
}

#[test]
fn each_namespace_without_a_binding_is_named_once() {
    let placement = |name, namespace| format!("$PLACEMENT-{name}\n  namespace: {namespace}\nspec: {{}}\n---\n");
    let text = expand(&[placement("a", "bound"), placement("b", "apps"), placement("c", "apps")].concat());
    let messages = load(&[text.as_bytes()]).unwrap().unbound_placements(|namespace| namespace == "bound");
    insta::assert_snapshot!(Problems(messages), @r#"a.yaml:8: Placement "web-b" can select nothing, because the namespace "apps" has no ManagedClusterSetBinding; add one, or pass --assume-bound to treat every set as bound"#);
}
