//! Turns the text of each file into checked objects.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::foreign::{self, Remark};
use super::message::Report;
use super::skipped::Skipped;
use super::{Document, Loaded, Origin, Problems, kustomization, pasted, profiles, template};
use crate::text::{printable, quote};
use crate::yaml::{self, Lines, Node, Part, SyntaxError};
use crate::{ClusterProfile, FieldPath, Kind, Object, Step, schema};

/// What the aliases of any file may copy: 100 values for each of 10,000 clusters. A large file gets more.
const ALIAS_COPIES: usize = 1_000_000;
const MISSING_SEPARATOR: &str =
    "is a `---` missing above? kubectl prints none between the objects that it changes, so give it `-o json`";

pub struct Loader<'a> {
    default_namespace: &'a str,
    file: Arc<str>,
    found_anything: bool,
    documents: Vec<Document>,
    profiles: Vec<(ClusterProfile, Origin)>,
    namespaces: BTreeSet<String>,
    /// Where each object is in `documents`.
    positions: HashMap<(Kind, String, String), usize>,
    newer_fields: HashSet<(Kind, String)>,
    problems: Report,
    warnings: Report,
    skipped: Skipped,
}

impl<'a> Loader<'a> {
    /// An object that needs a namespace and names none gets `default_namespace`.
    pub fn new(default_namespace: &'a str) -> Self {
        Self {
            default_namespace,
            file: Arc::default(),
            found_anything: false,
            documents: Vec::new(),
            profiles: Vec::new(),
            namespaces: BTreeSet::new(),
            positions: HashMap::new(),
            newer_fields: HashSet::new(),
            problems: Report::default(),
            warnings: Report::default(),
            skipped: Skipped::default(),
        }
    }

    pub fn load(&mut self, file: &str, bytes: Result<&[u8], String>) {
        self.file = file.into();
        let text = bytes.map_err(|problem| SyntaxError { line: 0, problem }).and_then(decode);
        if let Err(error) = text.and_then(|text| self.text(&text)) {
            self.problems.add(self.line(error.line), error.problem);
        }
    }

    pub fn finish(mut self) -> Result<Loaded, Problems> {
        // Most often the command before the pipe has failed.
        if !self.found_anything && !self.file.is_empty() && self.problems.is_empty() {
            self.problems.add(self.line(0), "has no objects".into());
        }
        if !self.problems.is_empty() {
            return Err(Problems(self.problems.into_messages()));
        }
        Ok(Loaded {
            documents: self.documents,
            profiles: self.profiles,
            namespaces: self.namespaces,
            warnings: self.warnings.into_messages(),
            skipped: self.skipped.summary(),
        })
    }

    fn text(&mut self, text: &str) -> Result<(), SyntaxError> {
        // Items that lack a kind take it from their list, which may state it last.
        let mut waiting = Vec::new();
        let result = yaml::read(text, ALIAS_COPIES + text.len() / 8, &mut |part| match part {
            Part::Item(item) if item.is_typed() => self.node(item),
            Part::Item(item) => waiting.push(item),
            Part::Document(mut document) => {
                kustomization::fill_in_kind(&self.file, &mut document.value);
                for mut item in waiting.drain(..) {
                    inherit_type(&mut item.value, &document.value);
                    self.node(item);
                }
                self.node(document);
            }
        });
        result.map_err(|error| match template::behind_error(text, error.line) {
            Some(line) => SyntaxError { line, problem: template::UNRENDERED.into() },
            None => pasted::behind_error(text, error.line).unwrap_or(error),
        })
    }

    fn node(&mut self, Node { value, outline }: Node) {
        self.found_anything = true;
        // kubectl lets the last one win, so within other kinds a duplicate is none of our business.
        let is_foreign = matches!(foreign::identify(&value), Ok(None)) && !is_list(&value);
        match outline.duplicates().iter().find(|duplicate| !is_foreign || is_top_level(&duplicate.path)) {
            Some(duplicate) => {
                let fix = if is_top_level(&duplicate.path) { MISSING_SEPARATOR } else { "keep one of them" };
                self.problems.add(self.line(duplicate.line), format!("{} is given twice; {fix}", duplicate.path));
            }
            None => self.value(value, outline.lines()),
        }
    }

    fn value(&mut self, mut value: Value, lines: Lines) {
        if self.problems.is_full() {
            return;
        }
        match foreign::identify(&value) {
            Ok(Some(kind)) => self.object(kind, value, lines),
            _ if is_list(&value) => {
                let items = value.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take);
                for (mut item, lines) in items.into_iter().flatten().zip(lines.at(&FieldPath::of(&["items"])).items()) {
                    inherit_type(&mut item, &value);
                    self.value(item, lines);
                }
            }
            Ok(None) if profiles::is_profile(&value) => match profiles::decode(&value, self.default_namespace) {
                Ok(profile) => self.profiles.push((profile, self.line(lines.line))),
                Err(problem) => self.refuse(lines, Remark::at(&[], printable(&format!("ClusterProfile: {problem}")))),
            },
            Ok(None) if value["kind"] == "Namespace" && value["apiVersion"] == "v1" => {
                self.namespaces
                    .extend(value["metadata"]["name"].as_str().filter(|it| !it.is_empty()).map(String::from));
            }
            Ok(None) => {
                self.skipped.add(&value);
                foreign::warning(&value).into_iter().for_each(|remark| self.warn(lines, remark));
            }
            Err(remark) => self.refuse(lines, remark),
        }
    }

    fn object(&mut self, kind: Kind, mut value: Value, lines: Lines) {
        if let Some(path) = template::within(&value) {
            return self.refuse(lines, Remark { path, text: template::UNRENDERED.into() });
        }
        let subject = match value["metadata"]["name"].as_str() {
            Some(name) => format!("{kind} {}", quote(name)),
            None => kind.to_string(),
        };
        drop_empty_status(&mut value);
        if self.settle_namespace(kind, &mut value) {
            let text = format!("{subject} belongs to no namespace, so metadata.namespace is ignored");
            self.warn(lines, Remark::at(&["metadata", "namespace"], text));
        }
        let written: Box<str> = value.to_string().into();
        if !self.conforms(kind, &mut value, &subject, lines) {
            return;
        }
        let object = match Object::decode(kind, &value.to_string()) {
            Ok(object) => object,
            Err(error) => return self.refuse(lines, Remark::at(&[], printable(&format!("{subject}: {error}")))),
        };
        let origin = self.line(lines.line);
        match self.positions.entry((kind, object.metadata().namespace.clone(), object.metadata().name.clone())) {
            // Two charts may both render it, and applying it again changes nothing.
            Entry::Occupied(first) if self.documents[*first.get()].written == written => {}
            Entry::Occupied(first) => {
                let first = &self.documents[*first.get()].origin;
                let text = format!("{subject} is also at {first}, and differs there; remove or rename one of them");
                self.problems.add(origin, text);
            }
            Entry::Vacant(entry) => {
                entry.insert(self.documents.len());
                self.documents.push(Document { kind, object, written, origin });
            }
        }
    }

    /// Gives the object the namespace that a server would. Returns whether that overrules the file.
    fn settle_namespace(&self, kind: Kind, value: &mut Value) -> bool {
        let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut) else { return false };
        let given = metadata.remove("namespace").filter(|namespace| !namespace.is_null() && namespace != "");
        if !kind.namespaced() {
            return given.is_some();
        }
        metadata.insert("namespace".into(), given.unwrap_or_else(|| self.default_namespace.into()));
        false
    }

    /// Applies the schema, and reports what it finds.
    fn conforms(&mut self, kind: Kind, value: &mut Value, subject: &str, lines: Lines) -> bool {
        let is_dump = value["metadata"]["resourceVersion"].is_string();
        let mut conforms = true;
        let mut violations = schema::of(kind).apply(value);
        violations.sort_by_cached_key(|violation| lines.at(&violation.path).line);
        for schema::Violation { path, problem, unknown_field } in violations {
            // A hub with newer CRDs reports more than we know of. That is no slip of the user's.
            if unknown_field
                && is_dump
                && let [Step::Key(first), .., Step::Key(last)] = path.0.as_slice()
                && first == "status"
            {
                if self.newer_fields.insert((kind, last.clone())) {
                    let text = format!("{subject}: {path} is unknown to this version of Placewright");
                    self.warn(lines, Remark { path, text });
                }
            } else {
                conforms = false;
                self.refuse(lines, Remark { text: format!("{subject}: {path}: {problem}"), path });
            }
        }
        conforms
    }

    fn refuse(&mut self, lines: Lines, remark: Remark) {
        self.problems.add(self.line(lines.at(&remark.path).line), remark.text);
    }

    fn warn(&mut self, lines: Lines, remark: Remark) {
        self.warnings.add(self.line(lines.at(&remark.path).line), remark.text);
    }

    fn line(&self, line: usize) -> Origin {
        Origin { file: Arc::clone(&self.file), line }
    }
}

fn is_list(value: &Value) -> bool {
    value["items"].is_array()
}

/// Whether the path is that of a key with which an object starts.
fn is_top_level(path: &FieldPath) -> bool {
    matches!(path.0.as_slice(), [Step::Key(key)] if key == "apiVersion" || key == "kind")
}

/// The items of a `PlacementList` are Placements, whether they say so or not.
fn inherit_type(item: &mut Value, list: &Value) {
    let kind = list["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).filter(|kind| !kind.is_empty());
    if let (Some(kind), Some(item)) = (kind, item.as_object_mut()) {
        item.entry("kind").or_insert_with(|| kind.into());
        item.entry("apiVersion").or_insert_with(|| list["apiVersion"].clone());
    }
}

fn drop_empty_status(value: &mut Value) {
    fn is_empty(value: &Value) -> bool {
        value.is_null() || value.as_object().is_some_and(|map| map.values().all(is_empty))
    }
    if is_empty(&value["status"])
        && let Some(object) = value.as_object_mut()
    {
        object.remove("status");
    }
}

/// UTF-8, unless a byte order mark says UTF-16.
fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, SyntaxError> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    let at = |bad: char, problem: String| {
        let line = text.split('\n').position(|line| line.contains(bad)).map_or(0, |index| index + 1);
        Err(SyntaxError { line, problem })
    };
    if text.contains('\0') {
        at('\0', "has NUL bytes, as binary files and UTF-16 without a byte order mark do; save it as UTF-8".into())
    } else if malformed {
        at(char::REPLACEMENT_CHARACTER, format!("is not valid {}; save it as UTF-8", encoding.name()))
    } else {
        Ok(text)
    }
}
