//! The commands on the manual's pages about scores, run as they are written.

use std::path::{Path, PathBuf};
use std::{env, fs};

use testhub::tools::Tool;

use crate::agent::{NODE, node};
use crate::support::*;

/// The page's code blocks in one language.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(repository(page)).unwrap();
    let opening = format!("{language}\n");
    text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(&opening)).map(Into::into).collect()
}

/// A user's Bash, with a kubectl context for each cluster. The first is the current one.
pub struct Shell<'a> {
    host: &'a Hub,
    pub dir: PathBuf,
}

impl<'a> Shell<'a> {
    pub fn new(clusters: &[(&str, &'a Hub)]) -> Self {
        let (current, host) = clusters[0];
        let dir = host.unique_path("shell");
        fs::create_dir_all(dir.join("bin")).unwrap();
        let link = |target: &Path, name| std::os::unix::fs::symlink(target, dir.join(name)).unwrap();
        link(&repository("charts"), "charts");
        link(Path::new(BINARY), "bin/placewright");
        link(&Tool::Kubectl.require().unwrap(), "bin/kubectl");
        link(&Tool::Helm.require().unwrap(), "bin/helm");

        let entries = |field: &str, value: &dyn Fn(&str, &Hub) -> Value| -> Vec<Value> {
            clusters.iter().map(|(name, hub)| json!({"name": name, field: value(name, hub)})).collect()
        };
        let server = |hub: &Hub| format!("https://127.0.0.1:{}", hub.port());
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": current,
            "contexts": entries("context", &|name, _| json!({"cluster": name, "user": name})),
            "users": entries("user", &|_, hub| json!({"token": hub.admin_token()})),
            "clusters": entries("cluster", &|_, hub| {
                json!({"server": server(hub), "certificate-authority": hub.certificate_file()})
            }),
        });
        fs::write(dir.join("kubeconfig"), kubeconfig.to_string()).unwrap();
        Self { host, dir }
    }

    /// Runs a script, which stops at the first command that fails, and returns all that it printed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let shell = (self.host.launch("bash", "bash"))
            .args(["-euo", "pipefail", "-c", &format!("cd \"$0\"\n{script}")])
            .arg(&self.dir)
            .env("PATH", format!("{}:{}", self.dir.join("bin").display(), env::var("PATH").unwrap()))
            .env("KUBECONFIG", self.dir.join("kubeconfig"))
            .env("TMPDIR", &self.dir)
            .start();
        let status = wait_for("the script ends", PATIENCE * 3, || shell.exit_status());
        assert!(status.is_ok_and(|status| status.success()), "{script}\nprinted:\n{}", shell.log());
        shell.log()
    }
}

#[test]
fn the_walkthrough_leads_from_an_empty_hub_to_a_decision_that_moves() {
    let (hub, east, west) = (bare_hub(), bare_hub(), bare_hub());
    east.create_all([node("a", "4"), node("b", "4")]);
    west.create_all([node("a", "4"), node("b", "8")]);
    let shell = Shell::new(&[("hub", &hub), ("east", &east), ("west", &west)]);

    let printed = shell.run(&blocks("docs/walkthrough.md", "sh").concat());

    let outputs = blocks("docs/walkthrough.md", "text");
    assert_eq!(outputs.len(), 4);
    outputs.iter().fold(&*printed, |rest, output| match rest.split_once(output) {
        Some((_, rest)) => rest,
        None => panic!("{output:?} is missing from:\n{printed}"),
    });
    assert_eq!(hub.get(CLUSTER, "east")["status"]["allocatable"]["cpu"], "8");
    assert_eq!(west.get(NODE, "a")["spec"]["unschedulable"], Value::Null);
}

#[test]
fn scores_published_with_kubectl_add_up_as_the_manual_says() {
    let hub = hub();
    hub.create_all([cluster("east"), cluster("west")]);
    bind_all(&hub, &["apps"]);
    hub.create(score("east", "resource-usage-score", &[("cpuClusterAvailable", 20)]));
    hub.create(score("west", "resource-usage-score", &[("cpuClusterAvailable", 60)]));
    hub.create(score("west", "cost", &[("cheapness", -40)]));
    hub.apply_yaml(&blocks("docs/scores.md", "yaml")[0]);
    let _controller = controller(&hub, &[]);
    let entries = || hub.decision_state("apps/batch").entries();
    eventually_eq("west leads while east has no cost", entries, [("west".to_owned(), Some(80))]);

    Shell::new(&[("hub", &hub)]).run(&blocks("docs/scores.md", "sh").concat());

    eventually_eq("east leads", entries, [("east".to_owned(), Some(110))]);
    assert!(hub.get(SCORE, "east/cost")["status"]["validUntil"].as_str() > Some(&seconds_from_now(300)));
}
