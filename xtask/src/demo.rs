//! `cargo xtask demo`: a short story on a real hub. Each figure in it is read from the API server, and each claim is
//! checked before it is printed.

use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use testhub::kind::{APPLICATION, CLUSTER, PLACEMENT, SCORE, key_of};
use testhub::objects::label_predicate;
use testhub::tools::Tool;
use testhub::{BROKEN_LABEL, DecisionState, DecisionWatcher, Hub, Process, read_manifests};

use crate::workspace;

const TRAINING: &str = "ml/gpu-training";
const SCORE_OBJECT: &str = "resource-usage-score";
const FREE_GPUS: &str = "gpuClusterAvailable";
const FLAP_PAUSE: Duration = Duration::from_millis(150);
const START_TIME: Duration = Duration::from_secs(1);
const READY_WITHIN: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// Leave the hub and the controller running afterwards, until Ctrl-C
    #[arg(long)]
    keep: bool,
    /// Run this placewright binary instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let binary = workspace::binary(args.binary.as_deref(), "dev")?;
    // Installing the API server may bring the controller manager too.
    Tool::ApiServer.require()?;
    let collecting = Tool::ControllerManager.find().is_some();
    let hub = Hub::options().crds(workspace::path("crds")).garbage_collector(collecting).start()?;
    let version = hub.call("GET", "/version", None)?;
    println!("Started a throwaway hub: etcd and kube-apiserver {}.", text(&version["gitVersion"]));

    hub.apply_all(&read_manifests(&workspace::path("examples"))?)?;
    let (clusters, placements) = (hub.list(CLUSTER, "").len(), hub.list(PLACEMENT, "").len());
    println!("Applied examples/: {clusters} clusters, their scores, and {placements} placements.");

    hub.install_consumer_crds()?;
    let _stand_in = hub.start_argo_stand_in(START_TIME)?;
    let (watcher, limit) = (hub.watch_decisions(TRAINING), score_rate_limit(&hub)?);
    let started = Instant::now();
    let controller = hub.controller(&binary).elect().try_start()?;
    let story = Story { hub: &hub, binary: &binary, controller: &controller, watcher, limit, started };
    story.tell().map_err(|error| anyhow!("{error:#}\n\nThe controller's log:\n{}", controller.log()))?;

    if !args.keep {
        println!("\nThe hub is thrown away. `cargo xtask demo --keep` leaves it up for you to try.");
        return Ok(());
    }
    print_things_to_try(&hub, &controller)?;
    while controller.is_running() {
        sleep(Duration::from_secs(1));
    }
    bail!("the controller ended:\n{}", controller.log())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn score_rate_limit(hub: &Hub) -> Result<Duration> {
    let placement = hub.get(PLACEMENT, TRAINING);
    let seconds = text(&placement["spec"]["scoreRateLimit"]).strip_suffix('s').and_then(|number| number.parse().ok());
    seconds.map(Duration::from_secs).with_context(|| format!("the demo needs {TRAINING}'s scoreRateLimit in seconds"))
}

type Ranking = Vec<(String, i64)>;

struct Story<'a> {
    hub: &'a Hub,
    binary: &'a Path,
    controller: &'a Process,
    watcher: DecisionWatcher<'a>,
    limit: Duration,
    /// Just before the controller started. Unlike a watch's stamp, which may be late, it can't make a wait look short.
    started: Instant,
}

impl Story<'_> {
    fn tell(&self) -> Result<()> {
        println!("\n1. {TRAINING} asks for the three production clusters with the most free GPUs.");
        let ranking = self.best_three()?;
        let first = self.decision_becomes(&ranking)?;
        println!("   The controller starts, and {} later the decision is:", span(first.at - self.started));
        show(&first);

        let second = self.flap(&ranking, &first)?;
        self.lose_the_best(&second)?;
        self.drain()?;
        self.mistype()?;

        println!("\nAll placements:");
        for placement in self.hub.list(PLACEMENT, "").iter().map(key_of) {
            self.controller.wait_until(&format!("{placement} is satisfied"), || {
                let verdict = self.hub.verdict(&placement, "PlacementSatisfied");
                verdict.starts_with("True/").then_some(()).context(verdict)
            })?;
            println!("   {placement:<16} {}", self.hub.selected(&placement).join(" "));
        }
        Ok(())
    }

    fn flap(&self, ranking: &Ranking, first: &DecisionState) -> Result<DecisionState> {
        let [(best, high), _, (last, low)] = ranking.as_slice() else { bail!("the demo needs three clusters") };
        println!("\n2. Scores flap: {best} and {last} keep trading places. scoreRateLimit is {:?}.", self.limit);
        let (flapping, mut changes) = (Instant::now(), 0);
        while changes == 0 || self.started.elapsed() < self.limit * 2 / 3 {
            for (up, down) in [(last, best), (best, last)] {
                self.set_free_gpus(up, *high)?;
                self.set_free_gpus(down, *low)?;
                changes += 2;
                sleep(FLAP_PAUSE);
            }
        }
        let updates = self.watcher.updates().len().saturating_sub(1);
        println!("   {changes} score changes in {}, and {updates} updates of the decision.", span(flapping.elapsed()));

        self.set_free_gpus(last, high + 5)?;
        let second = self.decision_becomes(&self.best_three()?)?;
        for (earlier, update) in (0..).zip(self.watcher.updates()) {
            let after = update.at - self.started;
            ensure!(after >= self.limit * earlier, "the rate limit did not hold: an update came after {after:?}");
        }
        println!(
            "   {last} settles at {}. That lands {} after the first decision:",
            high + 5,
            span(second.at - first.at)
        );
        show(&second);
        Ok(second)
    }

    fn lose_the_best(&self, before: &DecisionState) -> Result<()> {
        let held = before.clusters();
        let (lost, staying) = held.split_first().context("the decision is empty")?;
        println!("\n3. {lost} gets the taint maintenance, {} into the next wait.", span(before.at.elapsed()));
        let (watcher, tainted) = (self.hub.watch_decisions(TRAINING), Instant::now());
        self.hub.taint(lost, "maintenance");
        let after = self.decision_becomes(&self.best_three()?)?;
        let took = after.at - tainted;
        ensure!(took < self.limit / 2, "replacing {lost} took {took:?}, as if it had waited for the rate limit");
        watcher.states().iter().try_for_each(|state| state.check(staying))?;
        println!("   An eviction does not wait. It is replaced after {}, and the others never leave:", span(took));
        show(&after);
        Ok(())
    }

    fn drain(&self) -> Result<()> {
        let held = self.hub.selected(TRAINING);
        let (drained, staying) = held.split_last().context("the decision is empty")?;
        let ranking = self.ranking()?;
        let [.., (broken, _), (next, _)] = &ranking[..ranking.len().min(held.len() + 2)] else { bail!("too few") };
        println!("\n4. {drained} needs an upgrade. The next best is {broken}, where nothing starts.");
        println!("   A stand-in for Argo CD reports on each copy, and readyWithin is cut to {READY_WITHIN:?}.");
        self.hub.patch(CLUSTER, broken, json!({"metadata": {"labels": {BROKEN_LABEL: "true"}}}));
        self.hub.patch(PLACEMENT, TRAINING, json!({"spec": {"moves": {"readyWithin": format!("{READY_WITHIN:?}")}}}));
        self.controller.wait_until("the copies are healthy", || {
            let health = |cluster| self.hub.find(APPLICATION, &format!("{TRAINING}-{cluster}")).unwrap_or_default();
            held.iter().all(|it| health(it)["status"]["health"]["status"] == "Healthy").then_some(()).context("not yet")
        })?;

        println!("   $ placewright drain {drained}");
        let watcher = self.hub.watch_decisions(TRAINING);
        self.hub.run(self.binary, ["drain", drained], "").result()?.lines().for_each(|line| println!("   {line}"));
        let updates = watcher.updates();
        let first_with = |cluster: &String| updates.iter().find(|state| state.clusters().contains(cluster));
        let (tried, passed_over) = first_with(broken).zip(first_with(next)).context("a cluster was not tried")?;
        let after = updates.last().filter(|it| it.clusters() == [staying, std::slice::from_ref(next)].concat());
        let after = after.context("the move didn't end on the cluster that works")?;
        updates[..updates.len() - 1].iter().try_for_each(|state| state.check(&held))?;
        println!(
            "   {broken} was given up after {}. {drained} stayed until {next} was ready, {} later:",
            span(passed_over.at - tried.at),
            span(after.at - passed_over.at)
        );
        show(after);
        self.hub.patch(CLUSTER, broken, json!({"metadata": {"labels": {BROKEN_LABEL: null}}}));
        Ok(())
    }

    fn mistype(&self) -> Result<()> {
        println!("\n5. Someone mistypes the selector of {TRAINING}, so that it matches no cluster.");
        let (before, watcher) = (self.hub.selected(TRAINING), self.hub.watch_decisions(TRAINING));
        let predicates = self.hub.get(PLACEMENT, TRAINING)["spec"]["predicates"].take();
        for (predicates, verdict) in
            [(json!([label_predicate(json!({"env": "prd"}))]), "True/TooManyRemovals"), (predicates, "False/NotHeld")]
        {
            self.hub.patch(PLACEMENT, TRAINING, json!({"spec": {"predicates": predicates}}));
            self.controller.wait_until(&format!("the hold is {verdict}"), || {
                let found = self.hub.verdict(TRAINING, "PlacementHeld");
                (found == verdict).then_some(()).context(found)
            })?;
        }
        watcher.states().iter().try_for_each(|state| state.check(&before))?;
        println!("   The edit waits for approval. The typo is mended instead, and no cluster has left.");
        Ok(())
    }

    fn best_three(&self) -> Result<Ranking> {
        Ok(self.ranking()?.into_iter().take(3).collect())
    }

    /// The right answer, worked out here from the clusters and scores on the hub.
    fn ranking(&self) -> Result<Ranking> {
        let mut ranking = Ranking::new();
        for cluster in self.hub.list(CLUSTER, "") {
            if cluster["metadata"]["labels"]["env"] == "prod" && cluster["spec"]["taints"].is_null() {
                let name = key_of(&cluster);
                let score = free_gpus(&mut self.scores(&name))?.as_i64().context("a score is not a number")?;
                ranking.push((name, score));
            }
        }
        ranking.sort_by_key(|(name, score)| (-score, name.clone()));
        Ok(ranking)
    }

    fn scores(&self, cluster: &str) -> Value {
        self.hub.get(SCORE, &format!("{cluster}/{SCORE_OBJECT}"))["status"]["scores"].take()
    }

    fn set_free_gpus(&self, cluster: &str, value: i64) -> Result<()> {
        let mut scores = self.scores(cluster);
        *free_gpus(&mut scores)? = value.into();
        self.hub.patch_status(SCORE, &format!("{cluster}/{SCORE_OBJECT}"), json!({"scores": scores}));
        Ok(())
    }

    fn decision_becomes(&self, ranking: &Ranking) -> Result<DecisionState> {
        let expected: Vec<_> = ranking.iter().map(|(cluster, score)| (cluster.clone(), Some(*score))).collect();
        self.controller.wait_until(&format!("{TRAINING} is {ranking:?}"), || {
            let latest = self.watcher.updates().pop().context("no decision")?;
            ensure!(latest.entries() == expected, "{:?}", latest.entries());
            Ok(latest)
        })
    }
}

fn free_gpus(scores: &mut Value) -> Result<&mut Value> {
    let entry = scores.as_array_mut().into_iter().flatten().find(|score| score["name"] == FREE_GPUS);
    Ok(&mut entry.with_context(|| format!("a cluster has no score {FREE_GPUS}"))?["value"])
}

fn show(decision: &DecisionState) {
    for (cluster, score) in decision.entries() {
        println!("     {cluster:<12} {:>4}", score.unwrap_or_default());
    }
}

fn span(time: Duration) -> String {
    if time.as_secs() == 0 { format!("{} ms", time.as_millis()) } else { format!("{:.1} s", time.as_secs_f64()) }
}

fn print_things_to_try(hub: &Hub, controller: &Process) -> Result<()> {
    let kubectl = Tool::Kubectl.require()?;
    let mut clusters = hub.list(CLUSTER, "").into_iter();
    let lost = key_of(&clusters.find(|cluster| !cluster["spec"]["taints"].is_null()).context("no tainted cluster")?);
    println!(
        r#"
The hub stays up until you press Ctrl-C. In another terminal:

  export KUBECONFIG="{kubeconfig}" PATH="$PATH:{tools}"
  kubectl get placements,placementdecisions --all-namespaces
  kubectl get placementdecisions --namespace ml --output yaml
  kubectl patch managedcluster {lost} --type merge --patch '{{"spec": {{"taints": null}}}}'
  kubectl patch placement gpu-training --namespace ml --type merge --patch '{{"spec": {{"numberOfClusters": 5}}}}'
  kubectl get events --namespace ml
  tail "{log}""#,
        kubeconfig = hub.kubeconfig().display(),
        tools = kubectl.parent().context("kubectl is in no folder")?.display(),
        log = controller.log_file().display(),
    );
    Ok(())
}
