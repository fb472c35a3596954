//! `matches`, `find` and `findAll`, with what they cost.

use regex_automata::meta::{Config, Regex};
use regex_syntax::hir::{Class, Hir, HirKind};

use super::{Fault, Meter, Outcome, Value, re2};
use crate::text::quote;

/// Building a matcher, in steps: once, for each byte of the pattern, and for each state.
const BUILD_STEPS: usize = 1_000;
const BYTE_STEPS: usize = 20;
const STATE_STEPS: usize = 10;
/// A matcher keeps a cache for each thread that uses it.
const THREADS: usize = 2;
/// What a matcher takes beyond the memory that it reports.
const FIXED_BYTES: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Search {
    Matches,
    Find,
    FindAll,
}

impl Search {
    pub fn name(self) -> &'static str {
        match self {
            Search::Matches => "matches",
            Search::Find => "find",
            Search::FindAll => "findAll",
        }
    }
}

#[derive(Debug)]
pub struct Pattern {
    regex: Regex,
    /// How many states can be live at one byte of the text.
    width: usize,
}

impl Pattern {
    pub fn compile(pattern: &str, meter: &mut Meter) -> Outcome<Pattern> {
        let invalid = |why: &str| Fault::other(format!("bad regular expression {}: {why}", quote(pattern)));
        meter.spend(BUILD_STEPS.saturating_add(pattern.len().saturating_mul(BYTE_STEPS)))?;
        let translated = re2::translate(pattern).map_err(invalid)?;
        meter.spend(translated.class_steps)?;
        let hir = regex_syntax::parse(&translated.pattern).map_err(|error| match error {
            regex_syntax::Error::Parse(error) => invalid(&error.kind().to_string()),
            regex_syntax::Error::Translate(error) => invalid(&error.kind().to_string()),
            _ => invalid("it can't be read"),
        })?;
        meter.spend(states(&hir, class_states).saturating_mul(STATE_STEPS))?;
        // These engines would take time or memory that the number of states doesn't show.
        let config = Config::new().onepass(false).dfa(false).hybrid(false).backtrack(false).auto_prefilter(false);
        let regex = Regex::builder().configure(config).build_from_hir(&hir);
        Ok(Pattern { regex: regex.map_err(|_| invalid("it is too large"))?, width: states(&hir, |_| 1) })
    }

    pub fn bytes(&self) -> usize {
        let mut cache = self.regex.create_cache();
        cache.reset(&self.regex);
        FIXED_BYTES + self.regex.memory_usage() + THREADS * cache.memory_usage()
    }

    /// A negative `limit` is none.
    pub fn search(&self, search: Search, text: &str, limit: i64, meter: &mut Meter) -> Outcome {
        let scan =
            |meter: &mut Meter, from: usize| meter.spend_bytes((text.len() - from + 1).saturating_mul(self.width));
        scan(meter, 0)?;
        match search {
            Search::Matches => Ok(self.regex.is_match(text).into()),
            Search::Find => Ok(self.regex.find(text).and_then(|found| text.get(found.range())).unwrap_or("").into()),
            Search::FindAll => {
                let matches = self.regex.find_iter(text).take(usize::try_from(limit).unwrap_or(usize::MAX));
                let paid = matches.map(|found| {
                    // The search for the next one may again read to the end.
                    scan(meter, found.end())?;
                    meter.spend_strings(1)?;
                    Ok(Value::from(text.get(found.range()).unwrap_or("")))
                });
                paid.collect()
            }
        }
    }
}

/// The size of a pattern with its repetitions written out. The parser has limited its depth.
fn states(hir: &Hir, of_class: fn(&Class) -> usize) -> usize {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => 1,
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(class) => of_class(class),
        HirKind::Capture(capture) => states(&capture.sub, of_class),
        HirKind::Repetition(repetition) => {
            let copies = repetition.max.unwrap_or(repetition.min).max(1) as usize;
            states(&repetition.sub, of_class).saturating_mul(copies).saturating_add(1)
        }
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().fold(0, |total, part| total.saturating_add(states(part, of_class)))
        }
    }
}

/// A range beyond ASCII becomes several sequences of UTF-8.
fn class_states(class: &Class) -> usize {
    match class {
        Class::Unicode(class) => {
            class.iter().map(|range| if range.end().is_ascii() { 1 } else { 8 }).sum::<usize>() + 1
        }
        Class::Bytes(class) => class.ranges().len() + 1,
    }
}
