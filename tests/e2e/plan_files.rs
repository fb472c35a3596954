//! `placewright plan` on files as repositories hold them.

use std::fs;
use std::path::Path;

use crate::plan::{clusters, offline, plan, stream};
use crate::support::*;

fn write(root: &Path, file: &str, text: String) {
    let path = root.join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[test]
fn subdirectories_are_read_on_request_and_links_to_them_never() {
    let folder = tempfile::tempdir().unwrap();
    let (root, path) = (folder.path(), folder.path().to_str().unwrap());
    write(root, "fleet/eu/a.yaml", stream([cluster("a"), selector_set("all", json!({})), binding("app", "all")]));
    write(root, "apps/web.yml", stream([placement("app/web", json!({})), binding("app", "all")]));
    write(
        root,
        "apps/policy.yaml",
        stream([json!({"apiVersion": "policy.open-cluster-management.io/v1", "kind": "PolicyGenerator"})]),
    );
    write(root, "docs/README.md", "Not a manifest.".into());
    std::os::unix::fs::symlink(root, root.join("apps/loop")).unwrap();

    assert!(plan(&["-f", path], "").failure().contains("add -R"));
    let output = plan(&["-R", "-f", path, "-o", "json"], "");
    assert!(output.stderr.lines().count() == 1 && output.stderr.contains("1 PolicyGenerator"), "{output:?}");
    assert_eq!(clusters(&output.success()), [["a"]]);
}

#[test]
fn a_kustomization_among_the_files_is_skipped_with_or_without_its_kind() {
    let plan_beside = |file: &str, text: &str| {
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), "web.yaml", stream([cluster("a"), placement("app/web", json!({}))]));
        write(folder.path(), file, text.into());
        Output::of(offline(BINARY).current_dir(&folder).args(["plan", "--assume-bound", "-f", "."]), "").unwrap()
    };
    for file in ["kustomization.yaml", "kustomization.yml"] {
        let with_kind = plan_beside(file, "kind: Kustomization\nresources: [web.yaml]");
        let without = plan_beside(file, "resources: [web.yaml]");
        assert!(without.stderr.contains("give its directory to -k"), "{without:?}");
        assert_eq!((without.code, without.stdout, without.stderr), (Some(0), with_kind.stdout, with_kind.stderr));
    }
    assert!(plan_beside("my-kustomization.yaml", "resources: [web.yaml]").failure().contains("this has no kind"));
}

#[test]
fn a_kustomization_is_built_by_kubectl() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    write(
        root,
        "fleet.yaml",
        stream([cluster("a"), cluster("b"), selector_set("all", json!({})), binding("prod", "all")]),
    );
    write(root, "base/web.yaml", stream([placement("app/web", json!({"numberOfClusters": 1}))]));
    write(root, "base/kustomization.yaml", "resources: [web.yaml]".into());
    let patch = json!([{"op": "replace", "path": "/spec/numberOfClusters", "value": 2}]).to_string();
    let overlay = json!({"namespace": "prod", "resources": ["../base"], "patches": [{"target": {"kind": "Placement"}, "patch": patch}]});
    write(root, "-prod/kustomization.yaml", overlay.to_string());
    write(root, "broken/kustomization.yaml", "resources: [absent.yaml]".into());

    let kubectl = tools::Tool::Kubectl.require().unwrap();
    let run = |path: &Path, args: &str| {
        Output::of(offline(BINARY).current_dir(root).env("PATH", path).arg("plan").args(args.split(' ')), "").unwrap()
    };
    let bin = kubectl.parent().unwrap();
    assert_eq!(clusters(&run(bin, "--kustomize=-prod -f fleet.yaml -o json").success()), [["a", "b"]]);
    assert_eq!(clusters(&run(bin, "-k base -o json").success()), [[""; 0]], "it reads no hub");
    for (path, directory, cause) in [(bin, "broken", "absent.yaml"), (root, "base", "-k needs kubectl")] {
        let output = run(path, &format!("-k {directory}"));
        assert!(output.code == Some(2) && output.stderr.contains(cause), "{output:?}");
    }
}

#[test]
fn a_base_is_built_like_the_kustomization_that_it_is_compared_with() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    write(root, "fleet.yaml", stream([cluster("a"), selector_set("all", json!({})), binding("prod", "all")]));
    for (branch, resources) in [("main", json!(["web.yaml", "db.yaml"])), ("pr", json!(["web.yaml"]))] {
        // Only the build says which files count, and in which namespace.
        for name in ["web", "db"] {
            write(root, &format!("{branch}/{name}.yaml"), stream([placement(&format!("app/{name}"), json!({}))]));
        }
        let kustomization = json!({"namespace": "prod", "resources": resources});
        write(root, &format!("{branch}/kustomization.yaml"), kustomization.to_string());
    }
    write(root, "broken/kustomization.yaml", "resources: [absent.yaml]".into());

    let kubectl = tools::Tool::Kubectl.require().unwrap();
    let gate = |base: &str| {
        let args = format!("plan -k pr -f fleet.yaml --base {base} --base fleet.yaml --fail-on emptied");
        let mut command = offline(BINARY);
        Output::of(command.current_dir(root).env("PATH", kubectl.parent().unwrap()).args(args.split(' ')), "").unwrap()
    };
    let dropped = gate("main");
    assert!(dropped.code == Some(1) && dropped.stdout.ends_with("Failed on emptied: prod/db\n"), "{dropped:?}");
    assert_eq!(gate("pr").success(), "Nothing would change for 1 placement.\n");
    let broken = gate("broken");
    assert!(broken.code == Some(2) && broken.stderr.contains("can't read --base"), "{broken:?}");
}

#[test]
fn ocm_s_own_sets_are_assumed_where_they_are_used_and_missing() {
    let web = |sets: &[&str]| placement("app/web", json!({"clusterSets": sets}));
    let dumped = set("gpu").with(json!({"metadata": {"resourceVersion": "7"}}));
    let own_global = selector_set("global", json!({"matchLabels": {format!("{GROUP}/clusterset"): "gpu"}}));
    let annotated = web(&[]).annotation("placewright/spec", "clusterSets: [default]");
    let cases: [(bool, Vec<Object>, &[&str], bool); _] = [
        (true, vec![set("gpu"), web(&["global"])], &["big", "plain"], true),
        (true, vec![set("gpu"), annotated], &["plain"], true),
        (true, vec![web(&["default"])], &["plain"], false),
        (true, vec![set("gpu"), web(&[])], &["big"], false),
        (false, vec![binding("app", "global"), web(&[])], &["big", "plain"], true),
        (false, vec![binding("app", "default"), web(&[])], &["plain"], true),
        (false, vec![web(&["global"])], &[], false),
        (false, vec![own_global, binding("app", "global"), web(&[])], &["big"], false),
        (false, vec![dumped, binding("app", "global"), web(&[])], &[], false),
    ];
    for (assume_bound, objects, selected, warns) in cases {
        let input = stream([cluster("plain"), cluster("big").in_set("gpu")]) + &stream(objects);
        let args: Vec<_> =
            ["-f", "-", "-o", "json"].into_iter().chain(assume_bound.then_some("--assume-bound")).collect();
        let output = plan(&args, &input);
        assert_eq!(output.stderr.contains("as OCM makes it"), warns, "{input}");
        assert_eq!(clusters(&output.success()), [selected], "{input}");
    }
}
