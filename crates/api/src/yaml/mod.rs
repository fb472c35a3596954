//! Reads YAML and JSON into the values that kubectl would send.
//!
//! This works on the events of serde-saphyr's parser, as no options of its deserializer (2.2) give these:
//!
//! - kubectl's scalars. `legacy_octal_numbers` reads `010`, but `yEs` is still true, `1__` is text, `!foo 1` is a number
//!   and `1e999` is refused. Keys keep their spelling, where kubectl makes `on` into `"true"`.
//! - kubectl's `<<`, which overrides the keys above it. The library's gives way to them.
//! - JSON as kubectl takes it: one object straight after another, and with characters that YAML forbids.
//! - The items of a `List` one at a time, as it can be too large to hold as one value. That takes a `DeserializeSeed`,
//!   which the library runs only on a text of one document.
//!
//! Its `Budget` and `Spanned` could limit aliases and find a field's line, but only inside that deserializer.

mod error;
mod events;
mod outline;
mod scalar;

use std::collections::{HashMap, HashSet};

pub use error::SyntaxError;
use error::{MAX_DEPTH, MAX_VALUES, too_deep, too_many_copies, too_many_values};
use events::{Event, Events};
pub use outline::{Lines, Outline};
use serde_json::{Map, Value};

use crate::Step;

/// A value, and where its fields were written.
pub struct Node {
    pub value: Value,
    pub outline: Outline,
}

impl Node {
    /// Whether it states its own kind. An item that doesn't must be kept until its list, which may state it last.
    pub fn is_typed(&self) -> bool {
        self.value["kind"].is_string() && self.value["apiVersion"].is_string()
    }
}

pub enum Part {
    /// An element of a document's top-level `items`. It comes before its document, in which that list is then empty.
    Item(Node),
    Document(Node),
}

/// Hands over each document that is not empty. Aliases may copy about `max_copies` values in all.
pub fn read(text: &str, max_copies: usize, each: &mut dyn FnMut(Part)) -> Result<(), SyntaxError> {
    let (events, anchors, outline) = (Events::new(text), HashMap::new(), Outline::default());
    let mut reader = Reader { events, anchors, copies_left: max_copies, values: 0, anchored_values: 0, outline, each };
    while let Some((event, line)) = reader.events.next()? {
        reader.outline = Outline::starting_at(line);
        let value = reader.value(event, line, 0)?;
        reader.anchors.clear();
        (reader.values, reader.anchored_values) = (0, 0);
        if !value.is_null() {
            (reader.each)(Part::Document(Node { value, outline: std::mem::take(&mut reader.outline) }));
        }
    }
    Ok(())
}

struct Reader<'a, 'f> {
    events: Events<'a>,
    anchors: HashMap<usize, (Value, Size)>,
    copies_left: usize,
    /// How many values of this document are in memory. Those of a typed item go once it is handed over.
    values: usize,
    /// How many more are in `anchors`.
    anchored_values: usize,
    outline: Outline,
    each: &'f mut dyn FnMut(Part),
}

impl<'a> Reader<'a, '_> {
    /// The next event within a list or map, unless that has ended.
    fn member(&mut self) -> Result<Option<(Event<'a>, usize)>, SyntaxError> {
        Ok(self.events.next()?.filter(|(event, _)| !matches!(event, Event::End)))
    }

    fn value(&mut self, event: Event<'a>, line: usize, depth: usize) -> Result<Value, SyntaxError> {
        check_depth(depth, line)?;
        self.values += 1;
        if self.is_too_large() {
            return Err(too_many_values(line));
        }
        let (value, anchor) = match event {
            Event::Scalar { text, typed: true, anchor } => (scalar::resolve(&text, line)?, anchor),
            Event::Scalar { text, typed: false, anchor } => (text.into(), anchor),
            Event::List { anchor } => (self.list(depth + 1)?, anchor),
            Event::Map { anchor } => (self.map(depth + 1, depth == 0 && anchor.is_none())?, anchor),
            Event::Alias(anchor) => (self.copy(anchor, line, depth)?, None),
            Event::End => (Value::Null, None),
        };
        if let Some(anchor) = anchor {
            let size = Size::of(&value);
            self.anchored_values += size.weight;
            self.spend(size, line)?;
            self.anchors.insert(anchor, (value.clone(), size));
        }
        Ok(value)
    }

    fn copy(&mut self, anchor: usize, line: usize, depth: usize) -> Result<Value, SyntaxError> {
        let unfinished = || SyntaxError::new(line, "this alias refers to a value that contains it");
        let (value, size) = self.anchors.get(&anchor).ok_or_else(unfinished)?.clone();
        check_depth(depth + size.depth, line)?;
        self.values += size.weight;
        self.spend(size, line)?;
        Ok(value)
    }

    fn spend(&mut self, copy: Size, line: usize) -> Result<(), SyntaxError> {
        let left = self.copies_left.checked_sub(copy.weight).filter(|_| !self.is_too_large());
        self.copies_left = left.ok_or_else(|| too_many_copies(line))?;
        Ok(())
    }

    fn is_too_large(&self) -> bool {
        self.values + self.anchored_values > MAX_VALUES
    }

    fn list(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        let mut list = Vec::new();
        while let Some((event, line)) = self.member()? {
            self.outline.mark(depth, Step::Index(list.len()), line);
            list.push(self.value(event, line, depth)?);
        }
        Ok(Value::Array(list))
    }

    fn hand_over_items(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        let around = std::mem::take(&mut self.outline);
        while let Some((event, line)) = self.member()? {
            self.outline = Outline::starting_at(line);
            let values_before = self.values;
            let item = Node { value: self.value(event, line, depth)?, outline: std::mem::take(&mut self.outline) };
            if item.is_typed() {
                self.values = values_before;
            }
            (self.each)(Part::Item(item));
        }
        self.outline = around;
        Ok(Value::Array(Vec::new()))
    }

    fn map(&mut self, depth: usize, may_stream: bool) -> Result<Value, SyntaxError> {
        let mut map = Map::new();
        // Keys that only `<<` has set. Writing one of those is an override, not a duplicate.
        let mut merged = HashSet::new();
        while let Some((event, line)) = self.member()? {
            let is_merge = matches!(&event, Event::Scalar { text, typed: true, .. } if text == "<<");
            let name = match event {
                Event::Scalar { text, typed, anchor: None } if !typed || scalar::is_surely_text(&text) => text.into(),
                event => scalar::key(self.value(event, line, depth)?, line)?,
            };
            self.outline.mark(depth, Step::Key(name.clone()), line);
            if map.contains_key(&name) && !merged.remove(&name) {
                self.outline.mark_duplicate();
            }
            let value = match self.member()? {
                Some((Event::List { anchor: None }, _)) if may_stream && name == "items" => {
                    self.hand_over_items(depth + 1)?
                }
                Some((event, line)) => self.value(event, line, depth)?,
                None => Value::Null,
            };
            if is_merge {
                merge(value, &mut map, &mut merged, line)?;
            } else {
                map.insert(name, value);
            }
        }
        Ok(Value::Object(map))
    }
}

/// As in kubectl, merged keys replace those written above the `<<`, and of several sources the first wins.
fn merge(
    from: Value,
    map: &mut Map<String, Value>,
    merged: &mut HashSet<String>,
    line: usize,
) -> Result<(), SyntaxError> {
    let sources = match from {
        Value::Array(sources) => sources,
        source => vec![source],
    };
    for source in sources.into_iter().rev() {
        let Value::Object(source) = source else {
            return Err(SyntaxError::new(line, "`<<` takes an object or a list of objects"));
        };
        merged.extend(source.keys().filter(|key| !map.contains_key(*key)).cloned());
        map.extend(source);
    }
    Ok(())
}

fn check_depth(depth: usize, line: usize) -> Result<(), SyntaxError> {
    if depth > MAX_DEPTH { Err(too_deep(line)) } else { Ok(()) }
}

/// What a copy costs. Long text weighs as much as the small values that would fill its memory.
#[derive(Clone, Copy)]
struct Size {
    weight: usize,
    depth: usize,
}

impl Size {
    fn of(value: &Value) -> Self {
        let text = |text: &str| Self { weight: 1 + text.len() / size_of::<Value>(), depth: 0 };
        let add =
            |sum: Self, part: Self| Self { weight: sum.weight + part.weight, depth: sum.depth.max(part.depth + 1) };
        match value {
            Value::Array(list) => list.iter().map(Self::of).fold(text(""), add),
            Value::Object(map) => map.iter().flat_map(|(key, value)| [text(key), Self::of(value)]).fold(text(""), add),
            other => text(other.as_str().unwrap_or_default()),
        }
    }
}
