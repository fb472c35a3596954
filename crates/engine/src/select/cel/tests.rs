use super::*;

fn subject_of(json: &str) -> Subject {
    Subject::new(json, &[("usage", &[("cpu".to_owned(), 22), ("mem".to_owned(), -5)])])
}

fn subject() -> Subject {
    subject_of(include_str!("cluster.json"))
}

/// The value with its exact types, or how it failed and the message.
fn outcome(source: &str, subject: &Subject) -> Result<String, (&'static str, String)> {
    let program = Program::compile(source).map_err(|error| ("refused", error.to_string()))?;
    let kind = |error: &EvalError| if error.kind == ErrorKind::Type { "type error" } else { "error" };
    let value = program.compiled.eval(subject).map_err(|error| (kind(&error), error.message.to_string()))?;
    Ok(format!("{value:?}"))
}

/// Each line is written as the manual's examples are.
fn check(table: &str, subject: &Subject) {
    for line in table.lines().filter(|line| !line.is_empty()) {
        let (source, expected) = line.rsplit_once(" // ").unwrap();
        let (expected_kind, part) = expected.split_once(": ").unwrap_or((expected, ""));
        match outcome(source, subject) {
            Err((kind, message)) => assert!(kind == expected_kind && message.contains(part), "{line}: {message}"),
            value => assert_eq!(value, outcome(expected, subject), "{line}"),
        }
    }
}

#[test]
fn the_cluster_and_its_scores_have_their_names() {
    let table = r#"
managedCluster.scores('usage') // [{'name': 'cpu', 'value': 22}, {'name': 'mem', 'value': -5}]
managedCluster.scores('us' + managedCluster.kind.substring(3, 6)).size() // 2
[managedCluster].map(c, c.scores('usage').size()) // [2]
managedCluster.scores('absent') // error: no AddOnPlacementScore "absent"
{'metadata': {'name': 'other'}}.scores('usage') // type error
managedCluster.scores(dyn(1)) // type error
cluster.metadata.name == 'x' // refused: unknown variable "cluster"; the cluster is "managedCluster"
managedCluster.score('usage') // refused: did you mean "scores"?
scores('usage') // refused: scores is written managedCluster.scores(name)
"#;
    check(table, &subject());
}

#[test]
fn the_manuals_examples_are_true_of_its_cluster() {
    let manual = include_str!("../../../../../docs/cel.md");
    let blocks = |language| manual.split("```").filter_map(move |block| block.strip_prefix(language));
    let cluster = blocks("yaml\n").find(|block| block.contains("kind: ManagedCluster")).unwrap();
    let cluster: serde_json::Value = serde_saphyr::from_str(cluster).unwrap();
    let examples: String = blocks("cel\n").collect();
    assert!(examples.lines().count() > 30);
    check(&examples, &subject_of(&cluster.to_string()));
}

#[test]
fn answers_keep_what_placements_need() {
    let answer = |source| Program::compile(source).unwrap().eval(&subject()).unwrap();
    assert_eq!(answer("managedCluster.spec.hubAcceptsClient"), Answer::Bool(true));
    assert_eq!(["-2", "2u", "2.5"].map(|it| answer(it).number()), [-2.0, 2.0, 2.5].map(Some));
    assert_eq!(answer("'true'"), Answer::String("true".into()));
    assert_eq!(["optional.of(true)", "null"].map(answer), ["optional_type", "null_type"].map(Answer::Other));
}

#[test]
fn a_program_knows_which_scores_it_may_read() {
    let reads = |source| ["usage", "other"].map(|name| Program::compile(source).unwrap().reads(&Changed::Scores(name)));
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

/// Each `seen` is what OCM's own types make of `stored`.
#[test]
fn the_cluster_is_as_ocm_s_go_type_prints_it() {
    for case in serde_json::from_str::<Vec<serde_json::Value>>(include_str!("typed.json")).unwrap() {
        let seen = Value::from_json(&case["seen"].to_string()).unwrap();
        assert_eq!(outcome("managedCluster", &subject_of(&case["stored"].to_string())), Ok(format!("{seen:?}")));
    }
}

#[test]
fn what_that_type_lacks_or_cannot_read_stays() {
    let cluster = subject_of(r#"{"kind": "K", "status": {"mood": [], "capacity": {"cpu": "lots"}}}"#);
    check(
        "[managedCluster.kind, managedCluster.status.mood, managedCluster.status.capacity.cpu] // ['K', [], 'lots']",
        &cluster,
    );
}

#[test]
fn a_change_reaches_only_the_expressions_that_read_it() {
    let cluster = |version: u8, status: &str| {
        format!(r#"{{"metadata":{{"resourceVersion":"{version}"}},"status":{{{status}}}}}"#)
    };
    let old = cluster(1, r#""conditions":[1]"#);
    let (beaten, claimed) = (cluster(2, r#""conditions":[2]"#), cluster(2, r#""conditions":[1],"clusterClaims":[]"#));
    let changes = [(&*old, &*beaten), (&old, &claimed), (&claimed, &old), ("", &old)];
    for (source, expected) in [
        ("managedCluster.status.clusterClaims.exists(c, c.name == 'a')", [false, true, true, true]),
        ("has(managedCluster.status.clusterClaims)", [false, true, true, true]),
        ("managedCluster['status'].?conditions.hasValue()", [true, false, false, true]),
        ("managedCluster.metadata.labels[managedCluster.metadata.name] == ''", [false, false, false, true]),
        ("managedCluster.scores('usage').size() > 0", [false, false, false, true]),
        ("managedCluster.metadata.resourceVersion == '1'", [true; 4]),
        ("'conditions' in managedCluster.status", [true; 4]),
        ("managedCluster.status['con' + managedCluster.metadata.name] == []", [true; 4]),
        ("[managedCluster].all(it, it.status.conditions == [])", [true; 4]),
    ] {
        let program = Program::compile(source).unwrap();
        assert_eq!(changes.map(|(old, new)| program.reads(&Changed::between(old, new))), expected, "{source}");
    }
}
