//! The cluster that expressions are evaluated on.

use std::cell::OnceCell;
use std::sync::Arc;

use api::text::quote;
use placewright_cel::{Activation, Environment, Fault, Map, Meter, Method, Outcome, Receiver, Value};

use super::typed;

pub(super) const CLUSTER: &str = "managedCluster";

pub(super) const ENVIRONMENT: Environment = Environment {
    variables: &[CLUSTER],
    hint: r#"the cluster is "managedCluster""#,
    method: Some(Method { name: "scores", form: "managedCluster.scores(name)" }),
};

/// For a placement's `values`.
pub(super) const WITH_GROUP: Environment = Environment {
    variables: &[CLUSTER, "group"],
    hint: r#"the cluster is "managedCluster", and its decision group is "group""#,
    ..ENVIRONMENT
};
/// Its position among the variables.
pub(super) const GROUP: usize = 1;

/// A cluster's decision group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub index: usize,
    pub name: Arc<str>,
}

/// One cluster with its scores. Each part is turned into CEL values when a program first reads it.
pub struct Subject {
    json: Box<str>,
    cluster: OnceCell<Outcome>,
    scores: Vec<Scores>,
    group: Outcome,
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
        Subject {
            json: cluster_json.into(),
            cluster: OnceCell::new(),
            scores: scores.collect(),
            group: Ok(Value::Null),
        }
    }

    pub fn in_group(self, Group { index, name }: &Group) -> Subject {
        let fields = vec![("index".into(), Value::Int(*index as i64)), ("name".into(), Value::String(name.clone()))];
        Subject { group: Map::new(fields).map(Value::Map), ..self }
    }

    pub(super) fn cluster(&self) -> Outcome<&Value> {
        let unreadable = |error| Fault::other(format!("the cluster can't be read: {error}"));
        let read = || typed::cluster(&Value::from_json(&self.json).map_err(unreadable)?);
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

impl Activation for Subject {
    fn variable(&self, index: usize) -> Outcome<&Value> {
        if index == GROUP { self.group.as_ref().map_err(Fault::clone) } else { self.cluster() }
    }

    fn call(&self, receiver: Receiver, name: &Value, meter: &mut Meter) -> Outcome {
        // OCM takes any map that names a cluster. Another cluster's scores may be another tenant's.
        let is_own = match &receiver {
            Receiver::Variable(index) => *index != GROUP,
            Receiver::Computed(it) => cluster_name(it).is_some() && cluster_name(it) == cluster_name(self.cluster()?),
        };
        if !is_own {
            return Err(Fault::Type("no such overload: scores is a function of managedCluster".into()));
        }
        let name = name.as_text().ok_or_else(|| Fault::no_overload("scores", std::slice::from_ref(name)))?;
        meter.spend(self.scores.len())?;
        self.scores(name)?.list()
    }
}

fn cluster_name(cluster: &Value) -> Option<&str> {
    cluster.get(&"metadata".into())?.get(&"name".into())?.as_text()
}

impl Scores {
    /// What `scores()` returns.
    fn list(&self) -> Outcome {
        let item = |(name, value): &(String, i32)| {
            let fields = vec![("name".into(), name.as_str().into()), ("value".into(), Value::Int((*value).into()))];
            Map::new(fields).map(Value::Map)
        };
        self.list.get_or_init(|| self.values.iter().map(item).collect()).clone()
    }
}
