//! A compiled expression: every name is resolved.

use super::library::{Function, Pattern, Search};
use super::value::Value;

#[derive(Debug)]
pub enum Node {
    Constant(Value),
    /// A variable of the environment.
    Global(usize),
    /// The variable of an enclosing macro, counted from the outermost.
    Variable(usize),
    /// `a.b`, `a[b]`, their optional forms and `has(a.b)`: the operand and the key.
    Access(Access, Box<[Node; 2]>),
    List(Vec<Item<Node>>),
    Map(Vec<Item<[Node; 2]>>),
    /// A chain of `||` (decided by `true`) or of `&&` (decided by `false`).
    Logic {
        decided_by: bool,
        terms: Vec<Node>,
    },
    Conditional(Box<[Node; 3]>),
    /// `a.or(b)` and `a.orValue(b)`, which evaluate `b` only if needed.
    Fallback {
        unwrap: bool,
        operands: Box<[Node; 2]>,
    },
    /// The receiver, if any, is the first argument.
    Call {
        overloads: Vec<&'static Function>,
        args: Vec<Node>,
    },
    /// A regular expression function. `pattern` is its second argument, if that could be compiled ahead.
    Search {
        search: Search,
        pattern: Option<Box<Pattern>>,
        args: Vec<Node>,
    },
    /// The environment's method: the receiver and the argument.
    Method(Box<[Node; 2]>),
    Macro(Box<Macro>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Required,
    Optional,
    Presence,
}

/// An element of a list or an entry of a map. One marked with `?` is left out if it has no value.
#[derive(Debug)]
pub struct Item<T> {
    pub optional: bool,
    pub content: T,
}

#[derive(Debug)]
pub struct Macro {
    pub name: &'static str,
    pub kind: MacroKind,
    pub range: Node,
    /// The middle argument of `map(x, guard, body)`.
    pub guard: Option<Node>,
    pub body: Node,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MacroKind {
    All,
    Exists,
    ExistsOne,
    Filter,
    Map,
    OptMap,
    OptFlatMap,
}

impl Node {
    pub fn constant(&self) -> Option<&Value> {
        match self {
            Node::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn constant_text(&self) -> Option<&str> {
        match self {
            Node::Constant(Value::String(text)) => Some(text),
            _ => None,
        }
    }

    /// In the order in which they are written.
    pub fn children(&self) -> Vec<&Node> {
        match self {
            Node::Constant(_) | Node::Global(_) | Node::Variable(_) => Vec::new(),
            Node::Access(_, operands) | Node::Fallback { operands, .. } | Node::Method(operands) => {
                operands.iter().collect()
            }
            Node::List(items) => items.iter().map(|item| &item.content).collect(),
            Node::Map(entries) => entries.iter().flat_map(|entry| &entry.content).collect(),
            Node::Logic { terms: args, .. } | Node::Call { args, .. } | Node::Search { args, .. } => {
                args.iter().collect()
            }
            Node::Conditional(operands) => operands.iter().collect(),
            Node::Macro(call) => [&call.range].into_iter().chain(&call.guard).chain([&call.body]).collect(),
        }
    }
}
