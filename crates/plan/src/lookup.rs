//! Finds the objects that a user names, and says what was probably meant if there is none.

use anyhow::{Result, bail};
use api::text::{quote, some_of, suggest};
use api::{GROUP, Kind};
use engine::Key;

use crate::world::World;

pub fn find_cluster(world: &World, name: &str) -> Result<Key> {
    let key = Key::new("", name);
    if world.get(Kind::ManagedCluster, &key).is_none() {
        let known = world.clusters().map(|cluster| &cluster.name);
        bail!("there is no cluster {}{}", quote(name), did_you_mean(suggest(name, known)));
    }
    Ok(key)
}

/// The namespace, if the text has one, and the name.
pub fn split_placement(text: &str) -> (Option<&str>, &str) {
    match text.split_once('/') {
        // As `kubectl get -o name` prints it.
        Some((kind, name)) if kind.strip_prefix("placement.") == Some(GROUP) => (None, name),
        Some((namespace, name)) => (Some(namespace), name),
        None => (None, text),
    }
}

/// With `anywhere`, a name that only one namespace has is enough.
pub fn find_placement(world: &World, text: &str, namespace: &str, anywhere: bool) -> Result<Key> {
    let (given, name) = split_placement(text);
    let (namespace, anywhere) = (given.unwrap_or(namespace), anywhere && given.is_none());
    let wanted = Key::new(namespace, name);
    if world.get(Kind::Placement, &wanted).is_some() {
        return Ok(wanted);
    }
    let all: Vec<_> = world.list(Kind::Placement).map(|placement| Key::of(placement.metadata())).collect();
    let named = |name: &str| all.iter().filter(|key| *key.name == *name).collect::<Vec<_>>();
    let near = || all.iter().filter(|key| key.namespace == wanted.namespace).map(|key| &*key.name);
    let elsewhere = match &named(name)[..] {
        [only] if anywhere => return Ok((*only).clone()),
        [] if suggest(name, near()).is_some() => Vec::new(),
        [] => suggest(name, all.iter().map(|key| &*key.name)).map(named).unwrap_or_default(),
        several => several.to_vec(),
    };
    let hint = match suggest(name, near()) {
        _ if !elsewhere.is_empty() => {
            format!("; did you mean {}?", some_of(elsewhere.iter(), 3))
        }
        None if near().next().is_some() => format!("; it has {}", some_of(near(), 5)),
        likely => did_you_mean(likely),
    };
    bail!("there is no placement {} in the namespace {}{hint}", quote(name), quote(namespace))
}

pub fn did_you_mean(likely: Option<&str>) -> String {
    likely.map(|likely| format!("; did you mean {}?", quote(likely))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_placement_gets_the_likely_one() {
        let mut world = World::default();
        for (namespace, name) in [("apps", "storefront"), ("apps", "db"), ("ml", "db"), ("ml", "training")] {
            let placement = serde_json::json!({"metadata": {"namespace": namespace, "name": name}});
            world.insert(Kind::Placement, api::Object::decode(Kind::Placement, &placement.to_string()).unwrap());
        }
        let find = |text, anywhere| match find_placement(&world, text, "apps", anywhere) {
            Ok(key) => key.to_string(),
            Err(error) => error.to_string().split_once("; ").map_or(error.to_string(), |(_, hint)| hint.into()),
        };
        for (text, anywhere, expected) in [
            ("db", true, "apps/db"),
            ("ml/db", false, "ml/db"),
            ("placement.cluster.open-cluster-management.io/db", false, "apps/db"),
            ("training", true, "ml/training"),
            ("training", false, "did you mean ml/training?"),
            ("trainign", true, "did you mean ml/training?"),
            ("storefornt", false, "did you mean \"storefront\"?"),
            ("other/db", true, "did you mean apps/db, ml/db?"),
            ("cache", false, "it has db, storefront"),
            ("x/\x1b[2J", false, r#"there is no placement "\u{1b}[2J" in the namespace "x""#),
        ] {
            assert_eq!(find(text, anywhere), expected, "{text}");
        }
    }
}
