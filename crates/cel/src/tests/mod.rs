mod limits;
mod random;

use super::compile::callable_names;
use super::*;
use crate::text::printable;

const LANGUAGE: &str = include_str!("language.cel");
const LIBRARIES: &str = include_str!("libraries.cel");

const ENVIRONMENT: Environment = Environment {
    variables: &["object", "size"],
    hint: "try object",
    method: Some(Method { name: "echo", form: "x.echo(_)" }),
};

struct Subject([Value; 2]);

impl Activation for Subject {
    fn variable(&self, index: usize) -> Outcome<&Value> {
        Ok(&self.0[index])
    }

    fn call(&self, receiver: Receiver, argument: &Value, _: &mut Meter) -> Outcome {
        let receiver = match receiver {
            Receiver::Variable(index) => ENVIRONMENT.variables[index].into(),
            Receiver::Computed(value) => value,
        };
        Ok([receiver, argument.clone()].into_iter().collect())
    }
}

fn subject() -> Subject {
    Subject([Value::from_json(include_str!("object.json")).unwrap(), Value::Int(7)])
}

fn compile(source: &str) -> Result<Program, CompileError> {
    Program::compile(source, &ENVIRONMENT)
}

fn on_stack<T: Send>(bytes: usize, work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| thread::Builder::new().stack_size(bytes).spawn_scoped(scope, work).unwrap().join().unwrap())
}

/// The value with its exact types, or how it failed and the message.
fn outcome(source: &str, subject: &Subject) -> Result<String, (&'static str, String)> {
    let program = compile(source).map_err(|error| ("refused", error.to_string()))?;
    match program.eval(subject) {
        Ok(value) => Ok(format!("{value:?}")),
        Err(EvalError { kind: ErrorKind::Type, message }) => Err(("type error", message.to_string())),
        Err(EvalError { kind: ErrorKind::Cost, message }) => Err(("too costly", message.to_string())),
        Err(EvalError { kind: ErrorKind::Other, message }) => Err(("error", message.to_string())),
    }
}

/// Checks lines in the format that language.cel describes.
fn check(table: &str, subject: &Subject) {
    let mut wrong = Vec::new();
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
        let (source, expected) = line.rsplit_once(" // ").unwrap_or_else(|| panic!("no result in: {line}"));
        let (expected_kind, part) = expected.split_once(": ").unwrap_or((expected, ""));
        let actual = outcome(source, subject);
        let right = match &actual {
            Ok(_) => actual == outcome(expected, subject),
            Err((kind, message)) => *kind == expected_kind && message.contains(part) && printable(message) == **message,
        };
        if !right {
            wrong.push(format!("{line}\n    gave {actual:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_language_gives_the_results_in_its_table() {
    check(LANGUAGE, &subject());
}

#[test]
fn the_libraries_give_the_results_in_their_table() {
    check(LIBRARIES, &subject());
}

#[test]
fn every_function_is_tested_and_in_the_manual() {
    let manual = include_str!("../../../../docs/cel.md");
    for name in callable_names() {
        let call = format!("{name}(");
        assert!(LANGUAGE.contains(&call) || LIBRARIES.contains(&call), "{name} has no test");
        assert!(manual.contains(&call), "{name} is not in the manual");
    }
}

#[test]
fn threads_share_a_program() {
    let program = compile("object.kind.matches('^Managed')").unwrap();
    assert!(matches!(on_stack(STACK_BYTES, || program.eval(&subject())), Ok(Value::Bool(true))));
}

#[test]
fn an_error_names_its_line() {
    let error = |source| compile(source).unwrap_err().to_string();
    assert!(error("true &&\n  'é' == nope").starts_with("line 2, column 10: unknown variable"));
    assert!(error("true &&\n  'é' == == 1").starts_with("line 2, column 10: syntax error: unexpected"));
    assert_eq!(error(""), "line 1, column 1: syntax error: the expression ends too early");
}

/// Each line has a quantity, and what Kubernetes prints for it.
#[test]
fn quantities_have_kubernetes_canonical_form() {
    for (written, printed) in include_str!("canonical.txt").lines().map(|line| line.split_once(' ').unwrap()) {
        assert_eq!(quantity::canonical(written).as_deref(), Some(printed), "{written}");
    }
    assert_eq!(quantity::canonical("lots"), None);
}
