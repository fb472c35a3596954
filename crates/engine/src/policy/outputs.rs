//! `replicas` and `values`, and the CEL expressions that they need for each selected cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use api::FieldError;
use api::text::quote;

use super::compile::{property, replica_requests_of};
use crate::cache::{Name, Requests};
use crate::select::Property;

/// One cluster's expressions run as one piece of work, which this bounds.
const MOST_VALUES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Replicas {
    pub total: u32,
    pub min: u32,
    pub overflow: usize,
}

/// `replicas.by`
#[derive(Debug)]
pub struct Division {
    pub property: Property,
    pub weights: BTreeMap<String, u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Weight,
    Max,
    Value(Name),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OutputExpression {
    pub role: Role,
    pub text: String,
    pub path: String,
}

#[derive(Clone, Debug, Default)]
pub struct Outputs {
    pub replicas: Option<Replicas>,
    /// What each replica needs.
    pub each: Option<Arc<Requests>>,
    pub by: Option<Arc<Division>>,
    pub expressions: Arc<[OutputExpression]>,
}

impl Division {
    fn compile(wire: &api::ReplicaDomains) -> Result<Self, FieldError> {
        if wire.topology_key.is_empty() {
            return Err(FieldError::new("spec.replicas.by.topologyKey", "is required"));
        }
        let weight = |(value, &weight): (&String, &i32)| {
            let path = || format!("spec.replicas.by.weights[{}]", quote(value));
            Ok((value.clone(), weight.try_into().map_err(|_| FieldError::new(path(), "must not be negative"))?))
        };
        let weights = wire.weights.iter().map(weight).collect::<Result<_, _>>()?;
        Ok(Self { property: property(&wire.topology_key, &wire.topology_key_type), weights })
    }
}

impl Outputs {
    pub(super) fn compile(spec: &api::PlacementSpec) -> Result<Self, FieldError> {
        let (mut expressions, mut replicas) = (Vec::new(), None);
        if let Some(wire) = &spec.replicas {
            let path = |field: &str| format!("spec.replicas.{field}");
            let count =
                |number, field| u32::try_from(number).map_err(|_| FieldError::new(path(field), "must not be negative"));
            replicas = Some(Replicas {
                total: count(wire.total, "total")?,
                min: count(wire.min.unwrap_or(1), "min")?,
                overflow: count(wire.overflow.unwrap_or(0), "overflow")? as usize,
            });
            for (role, text, field) in [(Role::Weight, &wire.weight, "weight"), (Role::Max, &wire.max, "max")] {
                expressions.extend((!text.is_empty()).then(|| OutputExpression {
                    role,
                    text: text.clone(),
                    path: path(field),
                }));
            }
        }
        if spec.values.len() > MOST_VALUES {
            let problem = format!("has {} values; the limit is {MOST_VALUES}", spec.values.len());
            return Err(FieldError::new("spec.values", problem));
        }
        let mut names = BTreeSet::new();
        for (index, api::NamedValue { name, expression }) in spec.values.iter().enumerate() {
            let is_reserved = [api::REPLICAS_KEY, api::LEAVING_KEY].contains(&name.as_str());
            if is_reserved || !names.insert(name) {
                let why = if is_reserved { "is a name that the controller writes itself" } else { "is given twice" };
                return Err(FieldError::new(format!("spec.values[{index}].name"), format!("{} {why}", quote(name))));
            }
            let (role, path) = (Role::Value(name.as_str().into()), format!("spec.values[{index}].expression"));
            expressions.push(OutputExpression { role, text: expression.clone(), path });
        }
        let by = spec.replicas.as_ref().and_then(|wire| wire.by.as_ref()).map(Division::compile).transpose()?;
        Ok(Self {
            replicas,
            each: replica_requests_of(spec)?.map(Arc::new),
            by: by.map(Arc::new),
            expressions: expressions.into(),
        })
    }

    /// Whether the entries' `reason` stays empty.
    pub fn is_empty(&self) -> bool {
        self.replicas.is_none() && self.expressions.is_empty()
    }

    /// Whether an expression has a say in the shares.
    pub fn has_share_expression(&self) -> bool {
        self.expressions.first().is_some_and(|first| !matches!(first.role, Role::Value(_)))
    }

    pub fn has_values(&self) -> bool {
        self.expressions.last().is_some_and(|last| matches!(last.role, Role::Value(_)))
    }

    pub fn position(&self, role: &Role) -> Option<usize> {
        // The values come last.
        self.expressions.iter().take(2).position(|expression| expression.role == *role)
    }
}
