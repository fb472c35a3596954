//! The fields and scores that an expression names, with their values on one cluster.

use api::text::{self, quote};
use placewright_cel::{Read, Value};

use super::subject::{CLUSTER, Scores, Subject};

const MAX_INPUTS: usize = 20;
const MAX_BYTES: usize = 200;

pub fn describe(reads: Vec<Read>, subject: &Subject) -> Vec<(String, String)> {
    let scores = |name: &str| (format!("scores({})", quote(name)), subject.scores(name).ok().map(show_scores));
    let lines = reads.into_iter().flat_map(|read| match read {
        Read::Field { mut keys, member, .. } => {
            // `"key" in labels` reads one label. In a list, `in` looks for a value instead.
            let field = keys.last().and_then(|key| key.as_text());
            keys.extend(
                member.filter(|_| matches!(field, Some("labels" | "annotations" | "allocatable" | "capacity"))),
            );
            vec![(show_path(&keys), follow(subject, &keys).map(Value::show))]
        }
        Read::Call(Some(name)) => vec![scores(name)],
        Read::Call(None) => subject.all_scores().iter().map(|all| scores(&all.resource_name)).collect(),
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

fn follow<'a>(subject: &'a Subject, keys: &[&Value]) -> Option<&'a Value> {
    keys.iter().try_fold(subject.cluster().ok()?, |value, key| value.get(key))
}

fn show_path(keys: &[&Value]) -> String {
    let step = |key: &&Value| match key {
        Value::String(name) if is_identifier(name) => format!(".{name}"),
        other => format!("[{}]", other.show()),
    };
    let path: String = keys.iter().map(step).collect();
    path.strip_prefix('.').map_or_else(|| format!("{CLUSTER}{path}"), str::to_owned)
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn show_scores(scores: &Scores) -> String {
    let values = scores.values.iter().take(MAX_BYTES).map(|(name, value)| format!("{}: {value}", quote(name)));
    format!("{{{}}}", values.collect::<Vec<_>>().join(", "))
}
