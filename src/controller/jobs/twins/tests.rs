use std::collections::BTreeSet;

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use seeds::for_each_seed;
use serde_json::json;

use super::object::MOST_ENTRIES;
use super::*;
use crate::controller::jobs::write_order::Repeat;

/// The twins of decision objects that have these clusters.
fn twins<'a>(objects: impl IntoIterator<Item = &'a [u32]>) -> TwinSet {
    let of_object = |(clusters, number): (&[u32], usize)| {
        let entries: Vec<_> = clusters.iter().map(|cluster| json!({"clusterName": cluster.to_string()})).collect();
        let labels = json!({api::DECISION_GROUP_INDEX_LABEL: (number / 2).to_string()});
        let metadata = json!({"name": format!("web-decision-{number}"), "labels": labels});
        let decision = json!({"metadata": metadata, "status": {"decisions": entries}}).to_string();
        twins_of(&serde_json::from_str(&decision).unwrap(), &owner(Kind::Placement, "web", "1"), |_| "app".into())
    };
    objects.into_iter().zip(1..).flat_map(of_object).collect()
}

fn clusters(twins: &TwinSet) -> BTreeSet<String> {
    twins.values().flat_map(Twin::clusters).map(Into::into).collect()
}

/// Any state of the decision objects, also one in the middle of an update: overfull, and with a cluster in two.
fn random_twins(rng: &mut StdRng) -> TwinSet {
    let (fleet, size) = [(8, 2), (30, 7), (260, 100), (260, 230)][rng.random_range(0..4)];
    let mut clusters: Vec<u32> = (0..fleet).filter(|_| rng.random_bool(0.9)).collect();
    clusters.extend((0..rng.random_range(0..3)).map(|_| rng.random_range(0..fleet)));
    if rng.random_bool(0.5) {
        clusters.shuffle(rng);
    }
    twins(clusters.chunks(size).chain([&[][..]]))
}

#[test]
fn a_staying_cluster_is_never_absent_although_the_writer_crashes_after_any_write() {
    for_each_seed(60, |rng| {
        let (mut hub, mut wanted) = (random_twins(rng), random_twins(rng));
        for crashes_left in (0..8).rev() {
            let staying = &clusters(&hub) & &clusters(&wanted);
            let writes = plan(&hub, &wanted);
            let done = if crashes_left == 0 { writes.len() } else { rng.random_range(0..=writes.len()) };
            for write in writes.into_iter().take(done) {
                match write {
                    Write::Put(name, twin) => {
                        assert!(twin.decisions.len() <= MOST_ENTRIES);
                        assert_ne!(hub.insert(name, (*twin).clone()), Some(*twin), "a write that changes nothing");
                    }
                    Write::Delete(name) => assert!(hub.remove(&name).is_some()),
                }
                let present: BTreeSet<_> = hub.values().flat_map(Twin::clusters).collect();
                assert!(staying.iter().all(|cluster| present.contains(cluster.as_str())));
            }
            if crashes_left > 0 && rng.random_bool(0.5) {
                wanted = random_twins(rng);
            }
        }
        assert_eq!(hub, wanted);
    });
}

#[test]
fn only_a_cycle_needs_an_extra_object() {
    let order = |from: &[u32], to: &[u32]| -> Vec<String> {
        let words = plan(&twins(from.chunks(2)), &twins(to.chunks(2))).into_iter().map(|write| match write {
            Write::Put(name, _) => format!("put {name}"),
            Write::Delete(name) => format!("delete {name}"),
        });
        words.map(|words| words.replace("web-decision-", "")).collect()
    };
    assert_eq!(order(&[2, 3, 4, 5], &[1, 2, 3, 4, 5]), ["put 3", "put 2", "put 1"]);
    assert_eq!(order(&[1, 2, 3, 4, 5], &[2, 3, 4, 5]), ["put 1", "put 2", "delete 3"]);
    assert_eq!(order(&[1, 2, 3, 4], &[1, 3, 2, 4]), ["put 1-extra-1", "put 1", "put 2", "delete 1-extra-1"]);
}
