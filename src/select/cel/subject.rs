//! The cluster that expressions are evaluated on.

use std::cell::OnceCell;

use super::error::{Fault, Outcome};
use super::json::{self, Numbers};
use super::value::{Map, Value};
use crate::api::text::quote;

/// One cluster with its scores. Each part is turned into CEL values when a program first reads it.
pub struct Subject {
    json: Box<str>,
    cluster: OnceCell<Outcome>,
    scores: Vec<Scores>,
}

/// One AddOnPlacementScore.
pub(super) struct Scores {
    pub resource_name: String,
    pub values: Vec<(String, i32)>,
    list: OnceCell<Outcome>,
}

impl Subject {
    /// `scores` has the name and the values of each of the cluster's AddOnPlacementScores.
    pub fn new(cluster_json: &str, scores: &[(&str, &[(String, i32)])]) -> Subject {
        let scores = scores.iter().map(|&(name, values)| Scores {
            resource_name: name.to_owned(),
            values: values.to_vec(),
            list: OnceCell::new(),
        });
        Subject { json: cluster_json.into(), cluster: OnceCell::new(), scores: scores.collect() }
    }

    pub(super) fn cluster(&self) -> Outcome<&Value> {
        let read = || {
            json::parse(&self.json, Numbers::AsWritten)
                .map_err(|error| Fault::other(format!("the cluster can't be read: {error}")))
        };
        self.cluster.get_or_init(read).as_ref().map_err(Fault::clone)
    }

    pub(super) fn all_scores(&self) -> &[Scores] {
        &self.scores
    }

    pub(super) fn scores(&self, resource_name: &str) -> Outcome<&Scores> {
        let found = self.scores.iter().find(|scores| scores.resource_name == resource_name);
        found.ok_or_else(|| Fault::other(format!("the cluster has no AddOnPlacementScore {}", quote(resource_name))))
    }
}

impl Scores {
    /// What `scores()` returns.
    pub fn list(&self) -> Outcome {
        let item = |(name, value): &(String, i32)| {
            let fields = vec![("name".into(), name.as_str().into()), ("value".into(), Value::Int((*value).into()))];
            Map::new(fields).map(Value::Map)
        };
        self.list.get_or_init(|| self.values.iter().map(item).collect()).clone()
    }
}
