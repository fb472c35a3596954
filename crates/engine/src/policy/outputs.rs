//! `replicas` and `values`, and the CEL expressions that they need for each selected cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use api::FieldError;
use api::text::quote;

use crate::cache::Name;

/// One cluster's expressions run as one piece of work, which this bounds.
const MOST_VALUES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Replicas {
    pub total: u32,
    pub min: u32,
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
    pub expressions: Arc<[OutputExpression]>,
}

impl Outputs {
    pub(super) fn compile(spec: &api::PlacementSpec) -> Result<Self, FieldError> {
        let (mut expressions, mut replicas) = (Vec::new(), None);
        if let Some(wire) = &spec.replicas {
            let path = |field: &str| format!("spec.replicas.{field}");
            let count =
                |number, field| u32::try_from(number).map_err(|_| FieldError::new(path(field), "must not be negative"));
            replicas = Some(Replicas { total: count(wire.total, "total")?, min: count(wire.min.unwrap_or(1), "min")? });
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
        Ok(Self { replicas, expressions: expressions.into() })
    }

    /// Whether the entries' `reason` stays empty.
    pub fn is_empty(&self) -> bool {
        self.replicas.is_none() && self.expressions.is_empty()
    }

    pub fn position(&self, role: &Role) -> Option<usize> {
        self.expressions.iter().position(|expression| expression.role == *role)
    }
}
