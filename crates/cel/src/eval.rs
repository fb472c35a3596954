//! Evaluates a compiled expression.

use std::slice;

use super::environment::{Activation, Receiver};
use super::error::Fault;
use super::library::{Function, MAX_ARGS, Pattern, Search};
use super::meter::Meter;
use super::tree::{Access, Item, Macro, MacroKind, Node};
use super::value::{Map, Outcome, Value, whole};
use crate::text::quote;

/// Wording an error takes about as long as this many steps, and a loop may absorb one on every turn.
const ERROR_STEPS: usize = 10;

pub fn evaluate(node: &Node, activation: &dyn Activation, meter: &mut Meter) -> Outcome {
    Evaluator { activation, meter, variables: Vec::new() }.eval(node)
}

struct Evaluator<'a> {
    activation: &'a dyn Activation,
    meter: &'a mut Meter,
    variables: Vec<Value>,
}

impl Evaluator<'_> {
    fn eval(&mut self, node: &Node) -> Outcome {
        self.meter.spend(1)?;
        match node {
            Node::Constant(value) => Ok(value.clone()),
            Node::Global(index) => self.activation.variable(*index).cloned(),
            Node::Variable(index) => Ok(self.variables.get(*index).cloned().unwrap_or_default()),
            Node::Access(access, operands) => self.access(*access, operands),
            Node::List(items) => self.list(items),
            Node::Map(entries) => self.map(entries),
            Node::Logic { decided_by, terms } => {
                let name = if *decided_by { "||" } else { "&&" };
                self.decide(*decided_by, terms.iter(), |this, term| this.test(name, term))
            }
            Node::Conditional(operands) => {
                let [condition, then, otherwise] = &**operands;
                let chosen = if self.test("?:", condition)? { then } else { otherwise };
                self.eval(chosen)
            }
            Node::Fallback { unwrap, operands } => self.fallback(*unwrap, operands),
            Node::Call { overloads, args } => self.call(overloads, args),
            Node::Search { search, pattern, args } => self.search(*search, pattern.as_deref(), args),
            Node::Method(operands) => self.method(operands),
            Node::Macro(call) => self.expand(call),
        }
    }

    fn test(&mut self, name: &str, node: &Node) -> Outcome<bool> {
        match self.eval(node)? {
            Value::Bool(answer) => Ok(answer),
            other => Err(Fault::no_overload(name, &[other])),
        }
    }

    /// CEL's logic: one deciding term settles it, whatever errors the others raise, before or after it.
    fn decide<T>(
        &mut self,
        decided_by: bool,
        terms: impl Iterator<Item = T>,
        test: impl Fn(&mut Self, T) -> Outcome<bool>,
    ) -> Outcome {
        let mut first_fault = None;
        for term in terms {
            match test(self, term) {
                Ok(answer) if answer == decided_by => return Ok(Value::Bool(decided_by)),
                Ok(_) => {}
                Err(Fault::Cost) => return Err(Fault::Cost),
                Err(fault) => {
                    self.meter.spend(ERROR_STEPS)?;
                    first_fault.get_or_insert(fault);
                }
            }
        }
        first_fault.map_or(Ok(Value::Bool(!decided_by)), Err)
    }

    fn access(&mut self, access: Access, [operand, key]: &[Node; 2]) -> Outcome {
        let operand = self.eval(operand)?;
        // After one optional step, the rest of a path is optional too.
        let (container, optional) = match &operand {
            Value::Optional(None) if access == Access::Presence => return Ok(Value::Bool(false)),
            Value::Optional(None) => return Ok(operand),
            Value::Optional(Some(inner)) => (&**inner, true),
            other => (other, access == Access::Optional),
        };
        let computed;
        let key = match key.constant() {
            Some(key) => key,
            None => {
                computed = self.eval(key)?;
                &computed
            }
        };
        self.meter.spend_bytes(key.text_len())?;
        match look_up(container, key)? {
            found if access == Access::Presence => Ok(Value::Bool(found.is_some())),
            found if optional => Ok(Value::optional(found.cloned())),
            Some(found) => Ok(found.clone()),
            None => Err(missing(container, key)),
        }
    }

    fn item(&mut self, optional: bool, node: &Node) -> Outcome<Option<Value>> {
        match self.eval(node)? {
            value if !optional => Ok(Some(value)),
            Value::Optional(value) => Ok(value.as_deref().cloned()),
            other => Err(Fault::no_overload("?", &[other])),
        }
    }

    fn list(&mut self, items: &[Item<Node>]) -> Outcome {
        self.meter.spend(items.len())?;
        items.iter().filter_map(|item| self.item(item.optional, &item.content).transpose()).collect()
    }

    fn map(&mut self, items: &[Item<[Node; 2]>]) -> Outcome {
        self.meter.spend(items.len() * 2)?;
        let mut entries = Vec::with_capacity(items.len());
        for Item { optional, content: [key, value] } in items {
            let key = self.eval(key)?;
            self.meter.spend_bytes(key.text_len())?;
            entries.extend(self.item(*optional, value)?.map(|value| (key, value)));
        }
        Map::new(entries).map(Value::Map)
    }

    fn fallback(&mut self, unwrap: bool, [first, second]: &[Node; 2]) -> Outcome {
        match self.eval(first)? {
            Value::Optional(Some(value)) if unwrap => Ok((*value).clone()),
            first @ Value::Optional(Some(_)) => Ok(first),
            Value::Optional(None) => match self.eval(second)? {
                second if unwrap || matches!(second, Value::Optional(_)) => Ok(second),
                second => Err(Fault::no_overload("or", &[Value::Optional(None), second])),
            },
            other => Err(Fault::no_overload(if unwrap { "orValue" } else { "or" }, &[other])),
        }
    }

    /// Evaluates arguments and pays for one pass over their text, which is all that most functions need.
    fn arguments<'v>(&mut self, args: &[Node], values: &'v mut [Value; MAX_ARGS]) -> Outcome<&'v [Value]> {
        for (value, arg) in values.iter_mut().zip(args) {
            *value = self.eval(arg)?;
            self.meter.spend_bytes(value.text_len())?;
        }
        Ok(&values[..args.len().min(MAX_ARGS)])
    }

    fn call(&mut self, overloads: &[&Function], args: &[Node]) -> Outcome {
        let mut values = Default::default();
        let args = self.arguments(args, &mut values)?;
        for function in overloads {
            match (function.run)(self.meter, args) {
                Err(Fault::Mismatch) => {}
                outcome => return outcome,
            }
        }
        Err(Fault::no_overload(overloads.first().map_or("", |function| function.shown_name()), args))
    }

    fn search(&mut self, search: Search, compiled: Option<&Pattern>, args: &[Node]) -> Outcome {
        let mut values = Default::default();
        let (text, pattern, limit) = match self.arguments(args, &mut values)? {
            [Value::String(text), Value::String(pattern)] => (text, pattern, -1),
            [Value::String(text), Value::String(pattern), Value::Int(limit)] => (text, pattern, *limit),
            other => return Err(Fault::no_overload(search.name(), other)),
        };
        match compiled {
            Some(pattern) => pattern.search(search, text, limit, self.meter),
            None => Pattern::compile(pattern, self.meter)?.search(search, text, limit, self.meter),
        }
    }

    fn method(&mut self, [receiver, argument]: &[Node; 2]) -> Outcome {
        let receiver = match receiver {
            Node::Global(index) => Receiver::Variable(*index),
            other => Receiver::Computed(self.eval(other)?),
        };
        let argument = self.eval(argument)?;
        self.activation.call(receiver, &argument, self.meter)
    }

    fn with<T>(&mut self, variable: &Value, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.meter.spend(1)?;
        self.variables.push(variable.clone());
        let outcome = work(self);
        self.variables.pop();
        outcome
    }

    fn expand(&mut self, call: &Macro) -> Outcome {
        let on_optional = matches!(call.kind, MacroKind::OptMap | MacroKind::OptFlatMap);
        match self.eval(&call.range)? {
            Value::List(items) if !on_optional => self.iterate(call, items.iter()),
            Value::Map(map) if !on_optional => self.iterate(call, map.entries().iter().map(|(key, _)| key)),
            Value::Optional(None) if on_optional => Ok(Value::Optional(None)),
            Value::Optional(Some(value)) if on_optional => match self.with(&value, |this| this.eval(&call.body))? {
                mapped if call.kind == MacroKind::OptMap => Ok(Value::optional(Some(mapped))),
                mapped @ Value::Optional(_) => Ok(mapped),
                other => Err(Fault::no_overload(call.name, &[Value::Optional(None), other])),
            },
            other => Err(Fault::no_overload(call.name, &[other])),
        }
    }

    fn iterate<'v>(&mut self, call: &Macro, items: impl Iterator<Item = &'v Value>) -> Outcome {
        let holds = |this: &mut Self, item: &Value, test: &Node| this.with(item, |this| this.test(call.name, test));
        if let MacroKind::All | MacroKind::Exists = call.kind {
            return self.decide(call.kind == MacroKind::Exists, items, |this, item| holds(this, item, &call.body));
        }
        let mut kept = Vec::new();
        for item in items {
            if call.kind != MacroKind::Map {
                kept.extend(holds(self, item, &call.body)?.then(|| item.clone()));
            } else if call.guard.as_ref().map_or(Ok(true), |guard| holds(self, item, guard))? {
                kept.push(self.with(item, |this| this.eval(&call.body))?);
            }
        }
        Ok(if call.kind == MacroKind::ExistsOne { Value::Bool(kept.len() == 1) } else { Value::List(kept.into()) })
    }
}

/// What has no fields lacks every key, so that `has()` and `.?` are safe on data of any shape.
fn look_up<'v>(container: &'v Value, key: &Value) -> Outcome<Option<&'v Value>> {
    match container {
        Value::List(_) if whole(key).is_none() => Err(Fault::no_overload("[]", &[container.clone(), key.clone()])),
        _ => Ok(container.get(key)),
    }
}

fn missing(container: &Value, key: &Value) -> Fault {
    match (container, key, whole(key)) {
        (Value::List(_), _, Some(index)) => Fault::other(format!("index out of range: {index}")),
        (_, _, Some(number)) => Fault::other(format!("no such key: {number}")),
        (_, Value::String(key), _) => Fault::other(format!("no such key: {}", quote(key))),
        (_, Value::Bool(_) | Value::Double(_), _) => Fault::other("no such key"),
        _ => Fault::no_overload("map key", slice::from_ref(key)),
    }
}
