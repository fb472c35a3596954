//! `placewright plan` with files alone, and the command line around it.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::*;

pub fn offline(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(repository("")).env("KUBECONFIG", "/no/such/file").env_remove("KUBERNETES_SERVICE_HOST");
    command
}

pub fn plan(args: &[&str], input: &str) -> Output {
    Output::of(offline(BINARY).arg("plan").args(args), input).unwrap()
}

pub fn stream(objects: impl IntoIterator<Item = impl serde::Serialize>) -> String {
    objects.into_iter().map(|object| format!("---\n{}\n", json!(object))).collect()
}

pub fn clusters(list: &str) -> Vec<Vec<String>> {
    let list: Value = serde_json::from_str(list).unwrap();
    let names = |item: &Value| {
        let entries = item["status"]["decisions"].as_array().unwrap().iter();
        entries.map(|entry| entry["clusterName"].as_str().unwrap().to_owned()).collect()
    };
    list["items"].as_array().unwrap().iter().map(names).collect()
}

#[test]
fn the_examples_as_a_list() {
    let yaml = plan(&["-f", "examples", "-o", "yaml"], "").success();
    let json = plan(&["-f", "examples", "-o", "json"], "").success();
    assert_eq!(serde_saphyr::from_str::<Value>(&yaml).unwrap(), serde_json::from_str::<Value>(&json).unwrap());
    assert_eq!(plan(&["-f", "examples", "-f", "-", "-o", "yaml"], &json).success(), yaml, "the output is input");
    insta::assert_snapshot!(yaml);
}

#[test]
fn no_hint_fires_on_the_examples_and_recipes() {
    let recipes: Vec<_> = repository("examples/recipes").read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!recipes.is_empty());
    for recipe in recipes {
        let table = plan(&["-f", "examples", "-f", recipe.to_str().unwrap()], "").success();
        assert!(!table.contains("Hint"), "{}: {table}", recipe.display());
    }
}

#[test]
fn slips_are_pointed_out_in_every_format() {
    let elsewhere = json!({"metadata": {"annotations": {"placewright/scheduler": "placewrite", DISABLE: "true"}}});
    let input = stream([
        placement("shop/typo", json!({"predicates": [label_predicate(json!({"regoin": "eu-west"}))]})),
        placement("shop/stray", json!({})).with(elsewhere),
    ]);
    let table = plan(&["-f", "examples", "-f", "-"], &input).success();
    let beside_json = plan(&["-f", "examples", "-f", "-", "-o", "json"], &input).stderr;
    for hint in [
        r#"Hint for shop/typo: No candidate has the label regoin; did you mean "region"?"#,
        r#"Hint for shop/stray: Its annotation placewright/scheduler names "placewrite"; did you mean "placewright"?"#,
    ] {
        assert!(table.contains(hint) && beside_json.contains(hint), "{table}{beside_json}");
    }
}

#[test]
fn no_placements_are_an_empty_list() {
    for format in ["json", "yaml"] {
        let list: Value =
            serde_saphyr::from_str(&plan(&["-f", "-", "-o", format], &stream([cluster("a")])).success()).unwrap();
        assert_eq!(list, json!({"apiVersion": "v1", "kind": "List", "items": []}));
    }
}

#[test]
fn the_order_of_documents_does_not_count() {
    let mut objects = vec![selector_set("all", json!({})), binding("app", "all")];
    objects.extend(["a", "b", "c"].map(cluster));
    let in_cel = json!({"numberOfClusters": 1, "predicates": [cel_predicate("true")]});
    objects.push(placement("app/p1", in_cel));
    objects.extend(["app/p2", "app/p3"].map(|key| placement(key, json!({"numberOfClusters": 1}))));
    for input in [stream(&objects), stream(objects.iter().rev())] {
        assert_eq!(clusters(&plan(&["-f", "-", "-o", "json"], &input).success()), [["a"], ["b"], ["c"]]);
    }
}

#[test]
fn only_a_misconfigured_placement_fails_the_check() {
    let check = |number: i32| {
        let objects = [cluster("a"), placement("app/web", json!({"numberOfClusters": number}))];
        plan(&["-f", "-", "--assume-bound", "-o", "json"], &stream(objects))
    };
    assert_eq!(clusters(&check(2).success()), [["a"]]);
    let output = check(-1);
    assert_eq!((output.code, clusters(&output.stdout)), (Some(1), vec![vec![]]));
    assert!(output.stderr.starts_with("warning: app/web is misconfigured: spec.numberOfClusters"), "{output:?}");
}

#[test]
fn assume_bound_stands_in_for_bindings_and_sets() {
    let fleet = [cluster("a").in_set("prod"), cluster("b")];
    let input = stream(fleet)
        + &stream([placement("app/all", json!({})), placement("app/prod", json!({"clusterSets": ["prod"]}))]);
    let unbound = plan(&["-f", "-"], &input);
    assert!(unbound.stderr.contains("<stdin>:6: Placement \"all\" can select nothing"), "{unbound:?}");
    let bound = plan(&["-f", "-", "--assume-bound", "-o", "json"], &input);
    assert_eq!(bound.stderr, "");
    assert_eq!(clusters(&bound.success()), [vec!["a", "b"], vec!["a"]]);
}

#[test]
fn the_decision_flags_apply() {
    let theirs =
        placement("app/web", json!({})).annotation("placewright/scheduler", "blue").annotation(DISABLE, "true");
    let input = stream([cluster("a"), theirs]);
    let items = |flags: &[&str]| {
        let list = plan(&[&["-f", "-", "--assume-bound", "-o", "json"], flags].concat(), &input).success();
        serde_json::from_str::<Value>(&list).unwrap()["items"].take()
    };
    assert_eq!(items(&[]), json!([]));
    let scored = items(&["--scheduler-name=blue", "--publish-scores"]);
    assert_eq!(scored[0]["status"]["decisions"], json!([{"clusterName": "a", "reason": "", "score": 0}]));
}

#[test]
fn errors_exit_with_2_and_print_no_result() {
    let cases: [(&[&str], &str); 4] = [
        (&["-f", "examples", "--without", "prod-eu1"], r#"there is no cluster "prod-eu1"; did you mean "prod-eu-1"?"#),
        (&["-f", "examples", "--context", "hub"], "add --live"),
        (&["-f", "-"], "<stdin>: has no objects"),
        (&["--live", "--kubeconfig", "/no/such/file"], "can't use the kubeconfig /no/such/file"),
    ];
    for (args, message) in cases {
        let output = plan(args, "");
        assert!(output.code == Some(2) && output.stdout.is_empty() && output.stderr.contains(message), "{output:?}");
    }
}

#[test]
fn a_closed_pipe_is_quiet() {
    for args in [&["plan", "-f", "examples"][..], &["plan", "-f", "examples", "-o", "json"], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = offline(BINARY).args(args).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args:?}: {output:?}");
    }
}

#[test]
fn bash_completes_a_flag() {
    let script = r#"eval "$("$0" completions bash)"
        COMP_WORDS=(placewright plan --liv) COMP_CWORD=2
        _placewright placewright --liv plan
        echo "${COMPREPLY[@]}""#;
    assert_eq!(Output::of(offline("bash").args(["-c", script, BINARY]), "").unwrap().success(), "--live\n");
}

#[test]
fn it_is_a_kubectl_plugin() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(BINARY, folder.path().join("kubectl-placement")).unwrap();
    let kubectl = |args: &[&str]| {
        let mut command = offline(tools::Tool::Kubectl.require().unwrap());
        Output::of(command.env("PATH", folder.path()).args(args), "").unwrap().success()
    };
    assert_eq!(kubectl(&["placement", "plan", "-f", "examples"]), plan(&["-f", "examples"], "").success());
    let help = kubectl(&["placement", "plan", "--help"]);
    assert!(help.contains("Usage: kubectl placement plan"), "{help}");
}
