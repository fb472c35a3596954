//! What an expression reads, found in its tree without evaluating it.

use cel::common::ast::operators;

use super::eval::look_up;
use super::subject::{Scores, Subject};
use super::tree::Node;
use super::value::Value;
use crate::api::text::{self, quote};

const MAX_INPUTS: usize = 20;
const MAX_BYTES: usize = 200;

enum Input<'a> {
    /// The keys that lead from `managedCluster` to a field.
    Field(Vec<&'a Value>),
    /// `None` if the name is computed.
    Scores(Option<&'a str>),
}

pub fn score_names(root: &Node) -> Vec<Option<String>> {
    let name = |input| match input {
        Input::Scores(name) => Some(name.map(str::to_owned)),
        Input::Field(_) => None,
    };
    inputs(root).into_iter().filter_map(name).collect()
}

pub fn describe(root: &Node, subject: &Subject) -> Vec<(String, String)> {
    let scores = |name: &str| (format!("scores({})", quote(name)), subject.scores(name).ok().map(show_scores));
    let lines = inputs(root).into_iter().flat_map(|input| match input {
        Input::Field(keys) => vec![(show_path(&keys), follow(subject, &keys).map(show))],
        Input::Scores(Some(name)) => vec![scores(name)],
        Input::Scores(None) => subject.all_scores().iter().map(|all| scores(&all.resource_name)).collect(),
    });
    let short = |line: &str| text::cut(text::printable(line).into_owned(), MAX_BYTES);
    let mut described = Vec::new();
    for (path, value) in lines {
        let line = (short(&path), short(value.as_deref().unwrap_or("missing")));
        if described.len() < MAX_INPUTS && !described.contains(&line) {
            described.push(line);
        }
    }
    described
}

/// In the order written. It doesn't recurse, so any thread may call it.
fn inputs(root: &Node) -> Vec<Input<'_>> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(node) = pending.pop() {
        if let Some(keys) = path(node) {
            found.push(Input::Field(keys));
        } else if let Node::Scores(operands) = node {
            let [receiver, name] = &**operands;
            found.push(Input::Scores(name.constant_text()));
            pending.extend([name, receiver].into_iter().filter(|operand| !matches!(operand, Node::Cluster)));
        } else {
            pending.extend(node.children().into_iter().rev());
        }
    }
    found
}

fn path(mut node: &Node) -> Option<Vec<&Value>> {
    let mut keys = Vec::new();
    // `"key" in labels` reads one label. In a list, `in` looks for a value instead.
    if let Node::Call { overloads, args } = node
        && let ([function], [Node::Constant(key), map @ Node::Access(_, operands)]) = (&overloads[..], &args[..])
        && function.name == operators::IN
        && matches!(operands[1].constant_text(), Some("labels" | "annotations" | "allocatable" | "capacity"))
    {
        keys.push(key);
        node = map;
    }
    while let Node::Access(_, operands) = node {
        keys.push(operands[1].constant()?);
        node = &operands[0];
    }
    keys.reverse();
    matches!(node, Node::Cluster).then_some(keys)
}

fn follow<'a>(subject: &'a Subject, keys: &[&Value]) -> Option<&'a Value> {
    keys.iter().try_fold(subject.cluster().ok()?, |value, key| look_up(value, key).ok()?)
}

fn show_path(keys: &[&Value]) -> String {
    let step = |key: &&Value| match key {
        Value::String(name) if is_identifier(name) => format!(".{name}"),
        other => format!("[{}]", show(other)),
    };
    let path: String = keys.iter().map(step).collect();
    path.strip_prefix('.').map_or_else(|| format!("managedCluster{path}"), str::to_owned)
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn show_scores(scores: &Scores) -> String {
    let values = scores.values.iter().take(MAX_BYTES).map(|(name, value)| format!("{}: {value}", quote(name)));
    format!("{{{}}}", values.collect::<Vec<_>>().join(", "))
}

fn show(value: &Value) -> String {
    let mut shown = String::new();
    write(value, &mut shown);
    shown
}

/// Stops soon after there is more than will be shown.
fn write(value: &Value, out: &mut String) {
    match value {
        Value::String(text) => out.push_str(&quote(text)),
        Value::List(items) => write_all(['[', ']'], items, out, write),
        Value::Map(map) => write_all(['{', '}'], map.entries(), out, |(key, value), out| {
            write(key, out);
            out.push_str(": ");
            write(value, out);
        }),
        Value::Null => out.push_str("null"),
        Value::Bool(flag) => out.push_str(&flag.to_string()),
        Value::Int(number) => out.push_str(&number.to_string()),
        other => out.push_str(&other.as_number().map_or_else(|| other.type_name().into(), |number| number.to_string())),
    }
}

fn write_all<T>([open, close]: [char; 2], items: &[T], out: &mut String, write: fn(&T, &mut String)) {
    out.push(open);
    for (index, item) in items.iter().enumerate() {
        if out.len() > MAX_BYTES {
            break;
        }
        out.push_str(if index == 0 { "" } else { ", " });
        write(item, out);
    }
    out.push(close);
}
