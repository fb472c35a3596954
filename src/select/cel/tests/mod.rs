mod limits;
mod random;

use super::compile::callable_names;
use super::meter::Meter;
use super::*;
use crate::api::text::printable;

const LANGUAGE: &str = include_str!("language.cel");
const LIBRARIES: &str = include_str!("libraries.cel");

fn subject_of(json: &str) -> Subject {
    Subject::new(json, &[("usage", &[("cpu".to_owned(), 22), ("mem".to_owned(), -5)])])
}

fn subject() -> Subject {
    subject_of(include_str!("cluster.json"))
}

fn on_stack<T: Send>(bytes: usize, work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| thread::Builder::new().stack_size(bytes).spawn_scoped(scope, work).unwrap().join().unwrap())
}

/// The value with its exact types, or how it failed and the message.
fn outcome(source: &str, subject: &Subject) -> Result<String, (&'static str, String)> {
    let program = Program::compile(source).map_err(|error| ("refused", error.to_string()))?;
    match eval::evaluate(&program.root, subject, &mut Meter::new(STEP_LIMIT)).map_err(EvalError::from) {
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

fn manual() -> String {
    std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/cel.md")).unwrap()
}

#[test]
fn the_manuals_examples_are_true_of_its_cluster() {
    let manual = manual();
    let blocks = |language| manual.split("```").filter_map(move |block| block.strip_prefix(language));
    let cluster = blocks("yaml\n").find(|block| block.contains("kind: ManagedCluster")).unwrap();
    let cluster: serde_json::Value = serde_saphyr::from_str(cluster).unwrap();
    let examples: String = blocks("cel\n").collect();
    assert!(examples.lines().count() > 30);
    check(&examples, &subject_of(&cluster.to_string()));
}

#[test]
fn every_function_is_tested_and_in_the_manual() {
    let manual = manual();
    for name in callable_names() {
        let call = format!("{name}(");
        assert!(LANGUAGE.contains(&call) || LIBRARIES.contains(&call), "{name} has no test");
        assert!(manual.contains(&call), "{name} is not in the manual");
    }
}

#[test]
fn answers_keep_what_filters_and_scores_need() {
    let answer = |source| Program::compile(source).unwrap().eval(&subject()).unwrap();
    assert_eq!(answer("managedCluster.spec.hubAcceptsClient"), Answer::Bool(true));
    assert_eq!(["-2", "2u", "2.5"].map(answer), [-2.0, 2.0, 2.5].map(Answer::Number));
    assert_eq!(["'true'", "optional.of(true)", "null"].map(answer), [Answer::Other; 3]);
}

#[test]
fn threads_share_a_program() {
    let program = Program::compile("managedCluster.kind.matches('^Managed')").unwrap();
    assert_eq!(on_stack(STACK_BYTES, || program.eval(&subject())), Ok(Answer::Bool(true)));
}

#[test]
fn an_error_names_its_line() {
    let error = |source| Program::compile(source).unwrap_err().to_string();
    assert!(error("true &&\n  'é' == nope").starts_with("line 2, column 10: unknown variable"));
    assert!(error("true &&\n  'é' == == 1").starts_with("line 2, column 10: syntax error: unexpected"));
    assert_eq!(error(""), "line 1, column 1: syntax error: the expression ends too early");
}

#[test]
fn a_program_knows_which_scores_it_may_read() {
    let reads = |source| ["usage", "other"].map(|name| Program::compile(source).unwrap().reads_scores(name));
    assert_eq!(reads("managedCluster.kind == 'usage'"), [false, false]);
    assert_eq!(reads("true || [1].all(x, managedCluster.scores('us' + 'age')[0].value > x)"), [true, false]);
    assert_eq!(reads("managedCluster.scores('usage') == managedCluster.scores('other')"), [true, true]);
    assert_eq!(reads("['a'].map(name, managedCluster.scores(name))"), [true, true]);
}

#[test]
fn inputs_are_listed_once_in_the_order_written() {
    let source = "managedCluster.metadata.labels['example.com/gpu'] == managedCluster.?spec.nothing.orValue('')
        && 'env' in managedCluster.metadata.labels && managedCluster.metadata.labels.env != ''
        && managedCluster.status.clusterClaims[0] != managedCluster.metadata.annotations.bell
        && managedCluster.scores('usage') != managedCluster.scores('absent')";
    let inputs = Program::compile(source).unwrap().inputs(&subject());
    let expected = [
        (r#"metadata.labels["example.com/gpu"]"#, r#""l4""#),
        ("spec.nothing", "missing"),
        ("metadata.labels.env", r#""prod""#),
        ("status.clusterClaims[0]", r#"{"name": "product", "value": "EKS"}"#),
        ("metadata.annotations.bell", r#""a\u{7}\u{1b}[2J\nb""#),
        (r#"scores("usage")"#, r#"{"cpu": 22, "mem": -5}"#),
        (r#"scores("absent")"#, "missing"),
    ];
    assert_eq!(inputs, expected.map(|(path, value)| (path.to_owned(), value.to_owned())));

    let whole = Program::compile("size(managedCluster)").unwrap().inputs(&subject());
    assert!(matches!(&whole[..], [(path, value)] if path == "managedCluster" && value.len() <= 200), "{whole:?}");
}

#[test]
fn an_unreadable_cluster_is_an_error() {
    check("managedCluster.kind // error: the cluster can't be read", &subject_of("{"));
}
