//! What the API server takes for the bare requests, from a plain client with Placewright's account.

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testhub::kind::{BINDING, CLUSTER, DECISION, PLACEMENT, SCORE, SET, split_key};
use testhub::objects::object;
use testhub::{Https, Hub, on_threads};

use super::accounts;
use super::figures::Figure;
use super::mirror::{Decision, Decisions};
use super::session::CONCURRENCY;

/// As Placewright asks for.
const PAGE_SIZE: usize = 250;

struct Write {
    method: &'static str,
    path: String,
    body: String,
}

/// The fewest writes from one state of the decisions to another, in no safe order: a list for each object.
pub struct LeastWrites(Vec<Vec<Write>>);

impl LeastWrites {
    pub fn between(before: &Decisions, after: &Decisions) -> Self {
        let keys: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
        let changed = keys.into_iter().filter(|key| before.get(*key) != after.get(*key));
        Self(changed.map(|key| writes_to(key, before.get(key), after.get(key))).collect())
    }

    pub fn objects(&self) -> usize {
        self.0.len()
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    /// No controller may be running, or it would undo them.
    pub fn send(&self, hub: &Hub) -> Result<Figure> {
        timed(hub, &self.0, |https, writes| {
            writes.iter().try_for_each(|Write { method, path, body }| {
                let content_type = if *method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
                let path = format!("{path}?fieldManager=placewright&fieldValidation=Ignore");
                https.request(method, &path, content_type, body.clone().into())?.success().map(drop)
            })
        })
    }
}

fn writes_to(key: &str, before: Option<&Decision>, after: Option<&Decision>) -> Vec<Write> {
    let write = |method, path, body: Value| Write { method, path, body: body.to_string() };
    let Some(after) = after else { return vec![write("DELETE", DECISION.path(key), json!({}))] };
    let (mut writes, labels) = (Vec::new(), json!({"metadata": {"labels": after.labels}}));
    match before {
        None => writes.push(write("POST", DECISION.collection(split_key(key).0), object(DECISION, key).with(labels).0)),
        Some(before) if before.labels != after.labels => writes.push(write("PATCH", DECISION.path(key), labels)),
        Some(_) => {}
    }
    if before.is_none_or(|before| before.clusters != after.clusters) {
        let entries: Value = after.clusters.iter().map(|name| json!({"clusterName": name, "reason": ""})).collect();
        writes.push(write(
            "PATCH",
            format!("{}/status", DECISION.path(key)),
            json!({"status": {"decisions": entries}}),
        ));
    }
    writes
}

/// Reads the six kinds side by side, page by page, and decodes nothing.
pub fn lists(hub: &Hub) -> Result<Figure> {
    timed(hub, &[CLUSTER, SET, BINDING, SCORE, PLACEMENT, DECISION], |https, kind| {
        let mut token = String::new();
        loop {
            let page = https.get(&format!("{}?limit={PAGE_SIZE}&continue={token}", kind.collection("")))?.success()?;
            let (_, rest) = page.text.rsplit_once(r#""continue":""#).context("a list without a continue field")?;
            token = rest.split('"').next().unwrap_or_default().to_owned();
            if token.is_empty() {
                return Ok(());
            }
        }
    })
}

fn timed<T: Sync>(hub: &Hub, items: &[T], work: impl Fn(&Https, &T) -> Result<()> + Sync) -> Result<Figure> {
    let https = hub.https().with_token(&hub.service_account_token(accounts::OURS));
    let start = Instant::now();
    on_threads(CONCURRENCY, items, |item| work(&https, item))?;
    Ok(Figure::Exactly(start.elapsed().as_secs_f64()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decisions(objects: &[(&str, &str, &str)]) -> Decisions {
        let decision = |group: &str, cluster: &str| Decision {
            labels: [("group".to_owned(), group.to_owned())].into(),
            clusters: vec![cluster.to_owned()],
        };
        objects.iter().map(|(name, group, cluster)| (format!("n/{name}"), decision(group, cluster))).collect()
    }

    #[test]
    fn an_object_and_its_status_take_a_write_each() {
        let before = decisions(&[("a", "0", "x"), ("b", "0", "x"), ("c", "0", "x"), ("d", "0", "x")]);
        let after = decisions(&[("a", "0", "x"), ("b", "0", "y"), ("c", "1", "y"), ("e", "0", "x")]);
        let least = LeastWrites::between(&before, &after);
        let methods: Vec<Vec<_>> = least.0.iter().map(|all| all.iter().map(|write| write.method).collect()).collect();
        assert_eq!(methods, [vec!["PATCH"], vec!["PATCH", "PATCH"], vec!["DELETE"], vec!["POST", "PATCH"]]);
    }
}
