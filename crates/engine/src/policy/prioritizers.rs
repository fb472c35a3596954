//! Which prioritizers a placement uses, and with which weights.

use api::FieldError;

use super::compile::Compiler;
use crate::cache::{ColumnId, ExpressionId, Measure, Name, ScoreName};
use crate::select::unknown_word;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Prioritizer {
    Steady,
    Balance,
    Spread,
    Allocatable(Measure),
    MostAllocated,
    LeastAllocated,
    AddOn(ColumnId),
    Expression(ExpressionId),
}

/// Each built-in prioritizer's name, and its weight in mode `Additive`.
const BUILT_IN: [(&str, Prioritizer, i32); 7] = [
    ("Steady", Prioritizer::Steady, 1),
    ("Balance", Prioritizer::Balance, 1),
    ("Spread", Prioritizer::Spread, 2),
    ("ResourceAllocatableCPU", Prioritizer::Allocatable(Measure::Cpu), 0),
    ("ResourceAllocatableMemory", Prioritizer::Allocatable(Measure::Memory), 0),
    ("MostAllocated", Prioritizer::MostAllocated, 0),
    ("LeastAllocated", Prioritizer::LeastAllocated, 0),
];

impl Prioritizer {
    /// A name out of a fixed few, fit for a metric's label.
    pub fn kind(self) -> &'static str {
        match self {
            Self::AddOn(_) => "AddOn",
            Self::Expression(_) => "Expression",
            _ => BUILT_IN.iter().find(|entry| entry.1 == self).map_or("", |entry| entry.0),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Weighted {
    pub prioritizer: Prioritizer,
    pub weight: i32,
    /// Whether the spec names it, rather than having it by default.
    pub listed: bool,
    /// Such as `Steady`, `AddOn/<resource>/<score>` or `Expression/<name>`.
    pub name: Name,
}

impl Compiler<'_> {
    pub(super) fn prioritizers(&mut self, spec: &api::PlacementSpec) -> Result<(), FieldError> {
        let path = "spec.prioritizerPolicy";
        let additive = match spec.prioritizer_policy.mode.as_str() {
            "" | "Additive" => true,
            "Exact" => false,
            mode => {
                return Err(FieldError::new(
                    format!("{path}.mode"),
                    unknown_word("mode", mode, &["Additive", "Exact"]),
                ));
            }
        };
        let configurations = &spec.prioritizer_policy.configurations;
        let listed_weight = |name: &str| {
            let names_it = |entry: &&api::PrioritizerConfig| {
                entry.score_coordinate.type_ != "AddOn" && entry.score_coordinate.built_in == name
            };
            configurations.iter().rfind(names_it).map(|entry| weight(entry.weight))
        };
        for (name, prioritizer, default) in BUILT_IN {
            let listed = listed_weight(name);
            let weight = listed.unwrap_or(if additive { default } else { 0 });
            let idle = prioritizer == Prioritizer::Spread && self.policy.spread.is_empty();
            if weight != 0 && !idle {
                self.policy.prioritizers.push(Weighted {
                    prioritizer,
                    weight,
                    listed: listed.is_some(),
                    name: name.into(),
                });
            }
        }

        let built_in_names = BUILT_IN.map(|entry| entry.0);
        for (index, entry) in configurations.iter().enumerate().filter(|(_, entry)| weight(entry.weight) != 0) {
            let path = format!("{path}.configurations[{index}].scoreCoordinate");
            let coordinate = &entry.score_coordinate;
            let name = coordinate.built_in.as_str();
            if coordinate.type_ == "AddOn" {
                let missing = || FieldError::new(format!("{path}.addOn"), "is required when the type is AddOn");
                let add_on = coordinate.add_on.as_ref().ok_or_else(missing)?;
                let (resource, score) = (add_on.resource_name.clone(), add_on.score_name.clone());
                let name = format!("AddOn/{resource}/{score}");
                let column = self.column(ScoreName { resource, score });
                self.list(Prioritizer::AddOn(column), entry.weight, name);
            } else if !built_in_names.contains(&name) && listed_weight(name) != Some(0) {
                let problem = if name.is_empty() && coordinate.add_on.is_some() {
                    "is empty; to use addOn, set the type to AddOn".into()
                } else {
                    unknown_word("prioritizer", name, &built_in_names)
                };
                return Err(FieldError::new(format!("{path}.builtIn"), problem));
            }
        }

        for (index, entry) in spec.score_expressions.iter().enumerate().filter(|(_, entry)| weight(entry.weight) != 0) {
            let id = self.expression(&entry.expression, format!("spec.scoreExpressions[{index}].expression"));
            self.list(Prioritizer::Expression(id), entry.weight, format!("Expression/{}", entry.name));
        }
        Ok(())
    }

    fn list(&mut self, prioritizer: Prioritizer, wire_weight: Option<i32>, name: String) {
        self.policy.prioritizers.push(Weighted {
            prioritizer,
            weight: weight(wire_weight),
            listed: true,
            name: name.into(),
        });
    }
}

fn weight(wire: Option<i32>) -> i32 {
    wire.unwrap_or(1).clamp(-10, 10)
}
