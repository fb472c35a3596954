//! On random fleets, the explanation has the engine's selection, and every reason that it gives is true.

use std::collections::BTreeSet;

use engine::{Event, Inspector, Lane};
use plan::explain::{Cluster, Rank, Verdict};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::*;

fn change_fleet(scene: &mut Scene, random: &mut StdRng) {
    for number in 0..9 {
        let labels = format!("zone: z{}, tier: t{}", random.random_range(0..3), random.random_range(0..2));
        let taints = if random.random_ratio(1, 5) { "{key: k, effect: PreferNoSelect}" } else { "" };
        let rest = format!("spec: {{taints: [{taints}]}}");
        scene.cluster(&format!("c{number}"), random.random_range(-2..=2) * 50, &labels, &rest);
    }
}

fn spec(random: &mut StdRng) -> String {
    let number = format!("numberOfClusters: {}", random.random_range(0..8));
    let when = if random.random() { "DoNotSchedule" } else { "ScheduleAnyway" };
    let constraint = format!("{{topologyKey: zone, topologyKeyType: Label, whenUnsatisfiable: {when}}}");
    let spread = format!("spreadPolicy: {{spreadConstraints: [{constraint}]}}");
    let mode = if random.random_ratio(1, 4) { "Exact" } else { "Additive" };
    let prioritizers = format!("prioritizerPolicy: {{mode: {mode}, configurations: [BY_LOAD]}}");
    let tiers = "preferences: [{labelSelector: {matchLabels: {tier: t0}}}]";
    let fields = [(5, &*number), (2, &spread), (6, &prioritizers), (2, tiers), (1, "sticky: true")];
    let chosen = fields.into_iter().filter(|(sixths, _)| random.random_ratio(*sixths, 6));
    format!("{{{}}}", chosen.map(|(_, field)| field).collect::<Vec<_>>().join(", "))
}

fn ranked(explanation: &Explanation, verdict: Verdict) -> Vec<(&Cluster, &Rank)> {
    explanation.with_verdict(verdict).map(|cluster| (cluster, cluster.rank.as_ref().unwrap())).collect()
}

#[test]
fn explanations_agree_with_decisions() {
    let mut codes = BTreeSet::new();
    for seed in seeds::seeds(100) {
        let (mut scene, random) = (Scene::new(), &mut StdRng::seed_from_u64(seed));
        change_fleet(&mut scene, random);
        scene.placement("other", &spec(random)).placement("web", &spec(random)).decide();
        change_fleet(&mut scene, random);
        let explanation = scene.in_files("web");
        let page = render(&explanation, None, true);
        let (selected, others) = (ranked(&explanation, Verdict::Selected), ranked(&explanation, Verdict::PassedOver));

        let after = scene.decide().on_hub("web", None);
        let decided: BTreeSet<_> = after.clusters.iter().filter(|it| it.published).map(|it| &it.name).collect();
        assert_eq!(selected.iter().map(|(it, _)| &it.name).collect::<BTreeSet<_>>(), decided, "seed {seed}\n{page}");

        for (cluster, rank) in others {
            let code = &*cluster.reasons[0].code;
            let loses = |(rival, theirs): &(&Cluster, &Rank)| match code {
                "Total" => theirs.total > rank.total,
                "Name" => theirs.total == rank.total && rival.name < cluster.name,
                "Tier" => theirs.tier < rank.tier || (rival.published && theirs.tier != rank.tier),
                "Sticky" | "Balance" => rival.published,
                "Skew" => theirs.domain == rank.domain,
                _ => code == "PreferNoSelect" && !cluster.published,
            };
            assert!(
                selected.iter().any(loses) || explanation.number_of_clusters == Some(0),
                "seed {seed}: {}\n{page}",
                cluster.name
            );
            codes.insert(code.to_owned());
        }
    }
    assert_eq!(
        Vec::from_iter(codes),
        ["Balance", "Count", "Name", "PreferNoSelect", "Skew", "Sticky", "Tier", "Total"]
    );
}

#[test]
fn a_copy_does_the_cel_work_that_was_out_and_can_be_stopped() {
    let mut scene = Scene::new();
    scene.cluster("a", 0, "", "").cluster("b", 0, "", "");
    let cel =
        |text| format!("{{predicates: [{{requiredClusterSelector: {{celSelector: {{celExpressions: [{text}]}}}}}}]}}");
    scene.placement("web", &cel("has(managedCluster.metadata.labels.fit)"));
    let mut engine = scene.world.dry_run(Settings::default(), NOW).unwrap().engine;
    let fit = r#"{"metadata": {"name": "b", "labels": {"fit": ""}}}"#;
    engine.handle(Event::Put(Object::decode(Kind::ManagedCluster, fit).unwrap()), NOW);
    assert!(engine.next_job(Lane::Quick).is_some());

    let key = Key::new("apps", "web");
    assert!(Inspector::new(engine.clone(), NOW).inspect(&key, &|| false).is_err());
    let explanation = Explanation::new(&Inspector::new(engine, NOW).inspect(&key, &|| true).unwrap(), None);
    assert_eq!(explanation.with_verdict(Verdict::Selected).map(|it| &it.name).collect::<Vec<_>>(), ["b"]);
}

#[test]
fn a_result_that_later_placements_change_is_pointed_out() {
    let mut scene = Scene::new();
    scene.cluster("a", 0, "", "").placement("leaving", "{exclusiveKeys: [port]}").decide();
    scene.placement("urgent", "{exclusiveKeys: [port], priority: 1}");
    assert_eq!(scene.in_files("urgent").hints, [""; 0]);
    scene.edit("leaving", "{metadata: {generation: 2}, spec: {numberOfClusters: 0}}");
    assert_eq!(scene.in_files("urgent").hints, ["This is its first evaluation. Once all is decided, it has a."]);
}
