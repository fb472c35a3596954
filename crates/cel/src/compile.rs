//! Lowers the parser's tree: resolves names, expands macros and works out constants.

use cel::common::ast::{CallExpr, EntryExpr, Expr, IdedExpr, LiteralValue, SourceInfo, operators};

use super::environment::{Environment, Unbound};
use super::error::{CompileError, Fault};
use super::library::{self, Function, Pattern, Search};
use super::meter::{Meter, STEP_LIMIT};
use super::tree::{Access, Item, Macro, MacroKind, Node};
use super::value::{TYPE_NAMES, Value};
use super::{eval, parse};
use crate::text::{self, quote};

/// What a program may spend on constants, which it then keeps in memory. The rest is left to each evaluation.
const FOLDING_STEPS: u64 = 50_000;

const MACROS: &[(&str, MacroKind)] = &[
    ("all", MacroKind::All),
    ("exists", MacroKind::Exists),
    ("exists_one", MacroKind::ExistsOne),
    ("filter", MacroKind::Filter),
    ("map", MacroKind::Map),
    ("optMap", MacroKind::OptMap),
    ("optFlatMap", MacroKind::OptFlatMap),
];

/// Calls that have a node of their own, and how each is written.
const SPECIAL_FORMS: &[(&str, &str)] = &[
    ("has", "has(x.field)"),
    ("or", "x.or(_)"),
    ("orValue", "x.orValue(_)"),
    ("matches", "x.matches(pattern)"),
    ("find", "x.find(pattern)"),
    ("findAll", "x.findAll(pattern) or x.findAll(pattern, limit)"),
];

/// The name of every function and macro.
pub fn callable_names() -> impl Iterator<Item = &'static str> {
    let functions = library::functions().filter(|function| !function.is_operator()).map(|function| function.name);
    functions.chain(MACROS.iter().map(|(name, _)| *name)).chain(SPECIAL_FORMS.iter().map(|(name, _)| *name))
}

/// Also gives about how many bytes the tree keeps.
pub fn compile(source: &str, environment: &Environment) -> Result<(Node, usize), CompileError> {
    let (root, positions) = parse::parse(source)?;
    let mut compiler = Compiler {
        source,
        positions: &positions,
        variables: Vec::new(),
        environment,
        folding: Meter::new(FOLDING_STEPS),
        patterns: Meter::new(STEP_LIMIT),
        bytes: 0,
    };
    let root = compiler.lower(&root)?;
    let constants = (FOLDING_STEPS - compiler.folding.left()) as usize * size_of::<Value>();
    Ok((root, compiler.bytes + constants + source.len()))
}

type Lowered<T = Node> = Result<T, CompileError>;

struct Compiler<'a> {
    source: &'a str,
    positions: &'a SourceInfo,
    variables: Vec<&'a str>,
    environment: &'a Environment<'a>,
    folding: Meter,
    patterns: Meter,
    bytes: usize,
}

impl<'a> Compiler<'a> {
    fn lower(&mut self, expr: &'a IdedExpr) -> Lowered {
        self.bytes += size_of::<Node>();
        let node = match &expr.expr {
            Expr::Literal(literal) => return Ok(Node::Constant(constant(literal))),
            Expr::Ident(name) => return self.identifier(expr, name),
            Expr::Select(select) => match self.dotted_name(expr).and_then(|name| named_type(&name)) {
                Some(node) => node,
                None => self.field(Access::Required, &select.operand, &select.field)?,
            },
            Expr::List(list) => {
                let items = self.lower_all(&list.elements)?.into_iter().enumerate();
                let optional = |index| list.optional_indices.binary_search(&index).is_ok();
                Node::List(items.map(|(index, content)| Item { optional: optional(index), content }).collect())
            }
            Expr::Map(map) => {
                let mut entries = Vec::new();
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        let content = [self.lower(&entry.key)?, self.lower(&entry.value)?];
                        entries.push(Item { optional: entry.optional, content });
                    }
                }
                Node::Map(entries)
            }
            Expr::Call(call) => self.call(expr, call)?,
            Expr::Struct(message) => {
                let name = &message.type_name;
                return Err(self.error(expr, name, format!("unknown message type {}", quote(name))));
            }
            Expr::Comprehension(_) | Expr::Unspecified => return Err(self.error(expr, "", "syntax error".into())),
        };
        Ok(self.fold(node))
    }

    fn lower_all(&mut self, exprs: impl IntoIterator<Item = &'a IdedExpr>) -> Lowered<Vec<Node>> {
        exprs.into_iter().map(|expr| self.lower(expr)).collect()
    }

    fn pair(&mut self, first: &'a IdedExpr, second: &'a IdedExpr) -> Lowered<Box<[Node; 2]>> {
        Ok(Box::new([self.lower(first)?, self.lower(second)?]))
    }

    /// So `quantity("30Gi")` is parsed once. An error stays where it is, since it may never be reached.
    fn fold(&mut self, node: Node) -> Node {
        let foldable = matches!(node, Node::Call { .. } | Node::List(_) | Node::Map(_));
        if !foldable || node.children().iter().any(|child| child.constant().is_none()) {
            return node;
        }
        eval::evaluate(&node, &Unbound, &mut self.folding).map_or(node, Node::Constant)
    }

    fn identifier(&self, expr: &IdedExpr, name: &str) -> Lowered {
        if let Some(index) = self.variables.iter().rposition(|variable| *variable == name) {
            return Ok(Node::Variable(index));
        }
        // A leading dot looks past the variables of macros.
        let name = name.trim_start_matches('.');
        let Environment { variables, hint, .. } = self.environment;
        if let Some(index) = variables.iter().position(|variable| *variable == name) {
            return Ok(Node::Global(index));
        }
        named_type(name).ok_or_else(|| {
            let known = self.variables.iter().chain(*variables).copied().chain(["true", "false", "null"]);
            let hint = likely(name, known).unwrap_or_else(|| format!("; {hint}"));
            self.error(expr, "", format!("unknown variable {}{hint}", quote(name)))
        })
    }

    fn is_variable(&self, name: &str) -> bool {
        self.variables.contains(&name) || self.environment.variables.contains(&name)
    }

    /// `a.b.c` as text, unless `a` is a variable.
    fn dotted_name(&self, expr: &IdedExpr) -> Option<String> {
        match &expr.expr {
            Expr::Ident(name) if !self.is_variable(name) => Some(name.trim_start_matches('.').to_owned()),
            Expr::Select(select) => Some(self.dotted_name(&select.operand)? + "." + &select.field),
            _ => None,
        }
    }

    fn field(&mut self, access: Access, operand: &'a IdedExpr, field: &str) -> Lowered {
        Ok(Node::Access(access, Box::new([self.lower(operand)?, Node::Constant(field.into())])))
    }

    fn call(&mut self, expr: &IdedExpr, call: &'a CallExpr) -> Lowered {
        let name = call.func_name.trim_start_matches('.');
        let target = call.target.as_deref();
        if let Some(qualified) = target.and_then(|target| self.qualified(target, name)) {
            return self.function(expr, &qualified, None, &call.args);
        }
        if let (Some(range), Some(&(name, kind))) = (target, MACROS.iter().find(|(known, _)| *known == name)) {
            return self.expand(expr, name, kind, range, &call.args);
        }
        Ok(match (name, target, call.args.as_slice()) {
            (operators::LOGICAL_OR, None, [a, b]) => logic(true, *self.pair(a, b)?),
            (operators::LOGICAL_AND, None, [a, b]) => logic(false, *self.pair(a, b)?),
            (operators::CONDITIONAL, None, [a, b, c]) => {
                Node::Conditional(Box::new([self.lower(a)?, self.lower(b)?, self.lower(c)?]))
            }
            (operators::INDEX, None, [a, b]) => Node::Access(Access::Required, self.pair(a, b)?),
            (operators::OPT_INDEX | operators::OPT_SELECT, None, [a, b]) => {
                Node::Access(Access::Optional, self.pair(a, b)?)
            }
            ("has", None, [IdedExpr { expr: Expr::Select(select), .. }]) => {
                self.field(Access::Presence, &select.operand, &select.field)?
            }
            ("or" | "orValue", Some(a), [b]) => Node::Fallback { unwrap: name != "or", operands: self.pair(a, b)? },
            (_, Some(a), [b]) if self.environment.method.is_some_and(|method| method.name == name) => {
                Node::Method(self.pair(a, b)?)
            }
            ("matches", Some(_), [_]) | ("matches", None, [_, _]) => self.search(expr, Search::Matches, call)?,
            ("find", Some(_), [_]) => self.search(expr, Search::Find, call)?,
            ("findAll", Some(_), [_] | [_, _]) => self.search(expr, Search::FindAll, call)?,
            _ => self.function(expr, name, target, &call.args)?,
        })
    }

    /// The whole name, if `target` is a namespace such as `optional` and not a receiver.
    fn qualified(&self, target: &IdedExpr, name: &str) -> Option<String> {
        let Expr::Ident(first) = &target.expr else { return None };
        let prefix = format!("{}.", first.trim_start_matches('.'));
        let mut members = library::functions().filter_map(|function| function.name.strip_prefix(&prefix));
        let shadowed = self.is_variable(first);
        members.any(|member| !shadowed || member == name).then(|| format!("{prefix}{name}"))
    }

    fn function(&mut self, expr: &IdedExpr, name: &str, target: Option<&'a IdedExpr>, args: &'a [IdedExpr]) -> Lowered {
        let fits = |function: &&Function| function.name == name && function.takes(target.is_some(), args.len());
        let overloads: Vec<_> = library::functions().filter(fits).collect();
        if overloads.is_empty() {
            return Err(self.error(expr, name, wrong_call(name, self.environment)));
        }
        let args = self.lower_all(target.into_iter().chain(args))?;
        if let ("format", [Node::Constant(Value::String(template)), values]) = (name, args.as_slice()) {
            let count = match values {
                Node::Constant(Value::List(items)) => Some(items.len()),
                Node::List(items) => Some(items.len()),
                _ => None,
            };
            if let Some(Err(Fault::Other(problem))) = count.map(|count| library::check_template(template, count)) {
                return Err(self.error(expr, name, problem.to_string()));
            }
        }
        Ok(Node::Call { overloads, args })
    }

    fn search(&mut self, expr: &IdedExpr, search: Search, call: &'a CallExpr) -> Lowered {
        let args = self.lower_all(call.target.as_deref().into_iter().chain(&call.args))?;
        let constant = args.get(1).and_then(Node::constant_text);
        let pattern = match constant.map(|text| Pattern::compile(text, &mut self.patterns)) {
            Some(Ok(pattern)) => Some(Box::new(pattern)),
            // As in OCM, a bad pattern in `matches` is an error only once it is reached.
            Some(Err(Fault::Other(problem))) if search != Search::Matches => {
                return Err(self.error(expr, search.name(), problem.to_string()));
            }
            _ => None,
        };
        self.bytes += pattern.as_ref().map_or(0, |pattern| pattern.bytes());
        Ok(Node::Search { search, pattern, args })
    }

    fn expand(
        &mut self,
        expr: &IdedExpr,
        name: &'static str,
        kind: MacroKind,
        range: &'a IdedExpr,
        args: &'a [IdedExpr],
    ) -> Lowered {
        let (variable, guard, body) = match args {
            [IdedExpr { expr: Expr::Ident(variable), .. }, body] => (variable, None, body),
            [IdedExpr { expr: Expr::Ident(variable), .. }, guard, body] if kind == MacroKind::Map => {
                (variable, Some(guard), body)
            }
            _ => return Err(self.error(expr, name, wrong_call(name, self.environment))),
        };
        let range = self.lower(range)?;
        self.variables.push(variable);
        let guard = guard.map(|guard| self.lower(guard)).transpose()?;
        let body = self.lower(body)?;
        self.variables.pop();
        Ok(Node::Macro(Box::new(Macro { name, kind, range, guard, body })))
    }

    /// The parser places a call at its bracket, so this steps back to its `name`.
    fn error(&self, expr: &IdedExpr, name: &str, message: String) -> CompileError {
        let offset = self.positions.offset_for(expr.id).map_or(0, |(start, _)| start as usize);
        let start = self.source.get(..offset).and_then(|before| before.rfind(name));
        CompileError::at(self.source, start.unwrap_or(offset), message)
    }
}

fn constant(literal: &LiteralValue) -> Value {
    match literal {
        LiteralValue::Null => Value::Null,
        LiteralValue::Boolean(flag) => Value::Bool(*flag.inner()),
        LiteralValue::Int(number) => Value::Int(*number.inner()),
        LiteralValue::UInt(number) => Value::Uint(*number.inner()),
        LiteralValue::Double(number) => Value::Double(*number.inner()),
        LiteralValue::String(text) => text.inner().into(),
        LiteralValue::Bytes(bytes) => Value::Bytes(bytes.inner().into()),
    }
}

fn named_type(name: &str) -> Option<Node> {
    TYPE_NAMES.iter().find(|known| **known == name).map(|known| Node::Constant(Value::Type(known)))
}

/// One flat chain, so that its length adds no depth.
fn logic(decided_by: bool, operands: [Node; 2]) -> Node {
    let flatten = |operand| match operand {
        Node::Logic { decided_by: inner, terms } if inner == decided_by => terms,
        other => vec![other],
    };
    Node::Logic { decided_by, terms: operands.into_iter().flat_map(flatten).collect() }
}

/// Why nothing called `name` fits a call.
fn wrong_call(name: &str, environment: &Environment) -> String {
    let mut forms: Vec<_> = library::functions().filter(|known| known.name == name).flat_map(Function::forms).collect();
    forms.extend(SPECIAL_FORMS.iter().filter(|(known, _)| *known == name).map(|(_, form)| (*form).to_owned()));
    forms.extend(MACROS.iter().filter(|(known, _)| *known == name).map(|_| format!("x.{name}(variable, expression)")));
    let method = environment.method;
    forms.extend(method.filter(|method| method.name == name).map(|method| method.form.to_owned()));
    forms.sort();
    forms.dedup();
    if forms.is_empty() {
        let known = method.map(|method| method.name).into_iter().chain(callable_names().map(|name| name as &str));
        return format!("unknown function {}{}", quote(name), likely(name, known).unwrap_or_default());
    }
    format!("{name} is written {}", forms.join(" or "))
}

fn likely<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    text::suggest(word, known).map(|likely| format!("; did you mean {}?", quote(likely)))
}
