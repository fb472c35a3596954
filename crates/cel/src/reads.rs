//! What an expression reads, found in its tree without evaluating it.

use cel::common::ast::operators;

use super::tree::Node;
use super::value::Value;

#[derive(Debug)]
pub enum Read<'a> {
    Field {
        /// Its position in the environment.
        variable: usize,
        /// The constant keys that lead from the variable to the field.
        keys: Vec<&'a Value>,
        /// The constant of `constant in field`.
        member: Option<&'a Value>,
    },
    /// The environment's method, with its argument if that is constant text.
    Call(Option<&'a str>),
}

/// It doesn't recurse, so any thread may call it.
pub fn reads(root: &Node) -> Vec<Read<'_>> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(node) = pending.pop() {
        if let Some(field) = field(node) {
            found.push(field);
        } else if let Node::Method(operands) = node {
            let [receiver, argument] = &**operands;
            found.push(Read::Call(argument.constant_text()));
            pending.extend([argument, receiver].into_iter().filter(|operand| !matches!(operand, Node::Global(_))));
        } else {
            pending.extend(node.children().into_iter().rev());
        }
    }
    found
}

fn field(mut node: &Node) -> Option<Read<'_>> {
    let (mut keys, mut member) = (Vec::new(), None);
    if let Node::Call { overloads, args } = node
        && let ([function], [Node::Constant(constant), container]) = (&overloads[..], &args[..])
        && function.name == operators::IN
    {
        (member, node) = (Some(constant), container);
    }
    while let Node::Access(_, operands) = node {
        keys.push(operands[1].constant()?);
        node = &operands[0];
    }
    keys.reverse();
    let Node::Global(variable) = *node else { return None };
    Some(Read::Field { variable, keys, member })
}
