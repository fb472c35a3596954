//! Random placements, over a vocabulary so small that they collide and tie.

use api::{UNAVAILABLE_TAINT, UNREACHABLE_TAINT};
use serde_json::{Value, json};

use super::dice::Dice;
use super::world::{PLACEMENTS, Theme};

pub const VALUES: [&str; 3] = ["a", "b", "c"];
pub const LABELS: [&str; 3] = ["env", "region", "zone"];
pub const SETS: [&str; 3] = ["all", "east", "west"];
pub const TAINTS: [&str; 3] = ["drain", UNAVAILABLE_TAINT, UNREACHABLE_TAINT];
pub const EFFECTS: [&str; 3] = ["NoSelect", "NoSelectIfNew", "PreferNoSelect"];
pub const SCORE_OBJECTS: [&str; 2] = ["load", "cost"];

const TESTS: [&str; 5] = [
    "managedCluster.metadata.labels.env != 'c'",
    "managedCluster.metadata.labels.?region.orValue('a') == 'a'",
    "managedCluster.scores('load').exists(s, s.name == 'x' && s.value >= 0)",
    "managedCluster.scores('cost').all(s, s.value < 100)",
    // A type error, except where env is a.
    "managedCluster.metadata.labels.?env.orValue('') == 'a' || managedCluster.metadata.name > 1",
];
const NUMBERS: [&str; 3] = [
    "managedCluster.metadata.labels.zone == 'a' ? 150 : -50",
    "managedCluster.scores('load').filter(s, s.name == 'x')[0].value",
    "double(size(managedCluster.metadata.labels)) * 12.7",
];

pub fn spec(dice: &mut Dice, theme: Theme, name: &str) -> Value {
    let (neighbours, rare) = match theme {
        Theme::Alone | Theme::Crowded | Theme::SpreadByScore => (0, 7),
        Theme::Spread => (0, 15),
        Theme::Neighbours | Theme::Quotas => (100, 7),
        Theme::Everything => (40, 45),
    };
    let is_close = matches!(theme, Theme::Alone | Theme::Crowded | Theme::SpreadByScore);
    let mut spec = json!({"sortBy": "ClusterName", "scoreRateLimit": dice.pick(&["0s", "0s", "20s"])});
    spec["numberOfClusters"] = json!(match theme {
        Theme::SpreadByScore => Some(dice.pick(&[1, 2, 3, 4, 5, 7])),
        _ if is_close => Some(dice.pick(&[1, 2, 2, 3])),
        Theme::Spread => dice.pick(&[Some(2), Some(3), Some(4), Some(6), Some(7), Some(9), None, None]),
        _ => dice.pick(&[Some(1), Some(1), Some(2), Some(2), Some(3), Some(5), None]),
    });
    if dice.uses("odd numbers", rare) && dice.chance(20) {
        spec["numberOfClusters"] = json!(dice.pick(&[0, -1]));
    }
    if dice.often("clusterSets", rare) {
        spec["clusterSets"] = json!(dice.some(2, |dice| dice.pick(&SETS)));
    }
    if dice.often("predicates", rare + 15) {
        spec["predicates"] = json!(dice.some(2, |dice| json!({"requiredClusterSelector": selector(dice, true)})));
    }
    if dice.often("tolerations", 50) {
        spec["tolerations"] = json!(dice.some(2, toleration));
    }
    if is_close || dice.often("prioritizers", 85) {
        let mode = dice.pick(&["Additive", "Additive", "Exact"]);
        spec["prioritizerPolicy"] = json!({"mode": mode, "configurations": configurations(dice)});
    }
    if dice.often("scoreExpressions", rare) {
        spec["scoreExpressions"] = json!([{"name": "e", "expression": dice.pick(&NUMBERS), "weight": weight(dice)}]);
    }
    if dice.often("preferences", rare + 10) {
        spec["preferences"] = json!(dice.some(2, tier));
    }
    if matches!(theme, Theme::Spread | Theme::SpreadByScore) || dice.often("spread", rare) {
        spec["spreadPolicy"] = json!({"spreadConstraints": constraints(dice)});
    }
    if dice.often("groups", rare) {
        let group = |dice: &mut Dice| json!({"groupName": dice.pick(&["g1", "g2"]), "groupClusterSelector": selector(dice, false)});
        let size = dice.pick(&[json!(1), json!(2), json!("34%"), json!("100%")]);
        spec["decisionStrategy"] =
            json!({"groupStrategy": {"decisionGroups": dice.some(2, group), "clustersPerDecisionGroup": size}});
    }
    if dice.often("sortBy", rare + 10) {
        spec["sortBy"] = json!("Score");
    }
    for flag in ["sticky", "requireScores", "publishScores"] {
        spec[flag] = json!(dice.often(flag, rare));
    }
    // Without a number, the other placement's moves would change the result, and they start no evaluation.
    if spec["numberOfClusters"].is_number() && dice.often("tiers by placement", rare) {
        spec["preferences"] = json!([{"placement": dice.pick(&PLACEMENTS)}, tier(dice)]);
        spec["sticky"] = json!(dice.chance(90));
    }
    if dice.often("slow", rare) {
        spec["maxUpdatesPerMinute"] = json!(4);
    }
    if dice.uses("neighbours", neighbours) {
        add_neighbours(dice, name, &mut spec);
    }
    spec
}

/// Takes out the scores and tiers that change without an evaluation, which a plain one would see, and at times adds a freeze.
pub fn adapt_to_plain_evaluation(dice: &mut Dice, theme: Theme, spec: &mut Value) {
    let configurations = &mut spec["prioritizerPolicy"]["configurations"];
    let mut entries = configurations.as_array().cloned().unwrap_or_default();
    entries.retain(|entry| {
        let name = entry["scoreCoordinate"]["builtIn"].as_str().unwrap_or_default();
        // A negative Steady wants another cluster at each evaluation.
        !(name.ends_with("Allocated") || (name == "Steady" && entry["weight"] == -1))
    });
    if theme != Theme::Alone {
        entries.push(json!({"scoreCoordinate": {"type": "BuiltIn", "builtIn": "Balance"}, "weight": 0}));
    }
    *configurations = json!(entries);
    if spec["preferences"][0]["placement"].is_string() {
        spec["preferences"][0] = json!({"labelSelector": {"matchLabels": {"env": "a"}}});
    }
    if dice.uses("freezes", 30) && dice.chance(30) {
        spec["moves"] = json!({"freeze": true});
    }
}

fn add_neighbours(dice: &mut Dice, name: &str, spec: &mut Value) {
    if dice.uses("requests", 80) && dice.chance(85) {
        spec["resourceRequests"] = json!({"cpu": dice.pick(&["1", "2", "2500m", "4"])});
        if dice.chance(20) {
            spec["resourceRequests"]["memory"] = json!("2Gi");
        }
    }
    if dice.often("allocated", 30) {
        let built_in = dice.pick(&["MostAllocated", "LeastAllocated"]);
        let entry = json!({"scoreCoordinate": {"type": "BuiltIn", "builtIn": built_in}, "weight": weight(dice)});
        spec["prioritizerPolicy"]["configurations"] = json!([entry]);
    }
    if dice.often("keys", 60) {
        spec["exclusiveKeys"] = json!(dice.some(2, |dice| dice.pick(&["k1", "k2"])));
    }
    spec["priority"] = json!(dice.below(4));
    if dice.uses("preemption", 85) && dice.chance(80) {
        spec["preemptionPolicy"] = json!("PreemptLowerPriority");
    }
    if dice.uses("affinity", 50) && dice.chance(40) {
        let mut term = topology(dice.pick(&["", "region", "region"]));
        // Mostly one of those before it, or the runs would be spent in cycles.
        let earlier = PLACEMENTS.iter().position(|other| *other == name).unwrap();
        let choices = if dice.chance(10) { &PLACEMENTS[..] } else { &PLACEMENTS[..earlier] };
        term["placement"] = json!(if choices.is_empty() { "missing" } else { dice.pick(choices) });
        spec["affinity"][dice.pick(&["with", "awayFrom"])] = json!([term]);
    }
}

fn selector(dice: &mut Dice, cel: bool) -> Value {
    let test = |dice: &mut Dice, key: &str| match dice.pick(&["In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist"]) {
        operator @ ("In" | "NotIn") => {
            json!([{"key": key, "operator": operator, "values": dice.some(2, |dice| dice.pick(&VALUES))}])
        }
        operator => json!([{"key": key, "operator": operator}]),
    };
    let (label, mut selector) = (dice.pick(&LABELS), json!({}));
    if cel && dice.often("cel", 50) {
        selector["celSelector"] = json!({"celExpressions": [dice.pick(&TESTS)]});
        if dice.chance(70) {
            return selector;
        }
    }
    match dice.below(4) {
        0 => selector["labelSelector"] = json!({"matchLabels": {label: dice.pick(&VALUES)}}),
        1 => selector["claimSelector"] = json!({"matchExpressions": test(dice, "cloud")}),
        _ => selector["labelSelector"] = json!({"matchExpressions": test(dice, label)}),
    }
    selector
}

fn tier(dice: &mut Dice) -> Value {
    let mut tier = selector(dice, true);
    if dice.often("minClusters", 60) {
        tier["minClusters"] = json!(dice.pick(&[2, 2, 3]));
    }
    tier
}

fn toleration(dice: &mut Dice) -> Value {
    let mut toleration = match dice.below(4) {
        0 => json!({"operator": "Exists"}),
        1 => json!({"key": dice.pick(&TAINTS), "operator": "Equal", "value": dice.pick(&["", "a"])}),
        _ => json!({"key": dice.pick(&TAINTS), "operator": "Exists"}),
    };
    if dice.chance(30) {
        toleration["effect"] = json!(dice.pick(&EFFECTS));
    }
    if dice.chance(70) {
        toleration["tolerationSeconds"] = json!(dice.pick(&[0, 5, 20]));
    }
    toleration
}

fn configurations(dice: &mut Dice) -> Vec<Value> {
    let mut entries = Vec::new();
    let built_in = [
        ("Steady", 40),
        ("Balance", 50),
        ("Spread", 20),
        ("ResourceAllocatableCPU", 40),
        ("ResourceAllocatableMemory", 15),
    ];
    for (name, percent) in built_in {
        while dice.often(name, percent) && entries.len() < 4 {
            entries.push(json!({"scoreCoordinate": {"type": "BuiltIn", "builtIn": name}, "weight": weight(dice)}));
        }
    }
    for (object, percent) in SCORE_OBJECTS.into_iter().zip([95, 20]) {
        if dice.chance(percent) {
            let add_on = json!({"resourceName": object, "scoreName": "x"});
            entries.push(json!({"scoreCoordinate": {"type": "AddOn", "addOn": add_on}, "weight": weight(dice)}));
        }
    }
    entries
}

fn weight(dice: &mut Dice) -> i32 {
    dice.pick(&[1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 0, -1])
}

fn constraints(dice: &mut Dice) -> Vec<Value> {
    let keys = dice.pick(&[&["region"][..], &["cloud"], &["region", "zone"], &["cloud", "region", "zone"]]);
    let constraint = |key: &&str| {
        let mut constraint = topology(key);
        constraint["maxSkew"] = json!(dice.pick(&[1, 1, 1, 2]));
        constraint["whenUnsatisfiable"] = json!(if dice.chance(65) { "DoNotSchedule" } else { "ScheduleAnyway" });
        constraint
    };
    keys.iter().map(constraint).collect()
}

fn topology(key: &str) -> Value {
    json!({"topologyKey": key, "topologyKeyType": if key == "cloud" { "Claim" } else { "Label" }})
}
