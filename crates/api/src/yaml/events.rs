//! YAML or JSON as one stream of events, each with its line.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_saphyr::granit_parser::{self as yaml, ErrorKind, Parser, ScalarStyle, ScanError, StrInput};

use super::error::{SyntaxError, too_deep};
use crate::text::{cut, printable};

pub(super) enum Event<'a> {
    /// `typed` is for text without quotes, which may stand for a number, a boolean or null.
    Scalar {
        text: Cow<'a, str>,
        typed: bool,
        anchor: Option<usize>,
    },
    List {
        anchor: Option<usize>,
    },
    Map {
        anchor: Option<usize>,
    },
    End,
    Alias(usize),
}

type Next<'a> = Result<Option<(Event<'a>, usize)>, SyntaxError>;

pub(super) enum Events<'a> {
    /// The rest of a text that is known to be valid. Unlike YAML, it may hold one value straight after another.
    Json {
        rest: &'a str,
        line: usize,
    },
    Yaml {
        parser: Box<Parser<'a, StrInput<'a>>>,
        as_json: Option<SyntaxError>,
    },
}

impl<'a> Events<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut as_json = None;
        if text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '}'])) {
            match serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>().find_map(Result::err) {
                None => return Self::Json { rest: text, line: 1 },
                Some(error) => as_json = Some(json_error(&error, error.line())),
            }
        }
        let options = yaml::options! { emit_comments: false };
        Self::Yaml { parser: Box::new(Parser::new_from_str_with_options(text, options)), as_json }
    }

    pub fn next(&mut self) -> Next<'a> {
        match self {
            Self::Json { rest, line } => next_json(rest, line),
            // Of the two readings, the one that got further is the one that was meant.
            Self::Yaml { parser, as_json } => next_yaml(parser)
                .map_err(|error| as_json.take().filter(|json| json.line >= error.line).unwrap_or(error)),
        }
    }
}

fn next_yaml<'a>(parser: &mut Parser<'a, StrInput<'a>>) -> Next<'a> {
    let anchor = |id: usize| Some(id).filter(|id| *id != 0);
    for result in parser {
        let (event, span) = result.map_err(|error| yaml_error(&error))?;
        let line = span.start.line();
        let event = match event {
            yaml::Event::Scalar(text, style, id, tag) => {
                let typed = match tag.as_deref() {
                    None => style == ScalarStyle::Plain,
                    Some(tag) if tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref() == Some("binary") => {
                        return Err(SyntaxError::new(line, "!!binary is not supported; write the text itself"));
                    }
                    Some(tag) => matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null")),
                };
                Event::Scalar { text, typed, anchor: anchor(id) }
            }
            yaml::Event::SequenceStart(_, id, _) => Event::List { anchor: anchor(id) },
            yaml::Event::MappingStart(_, id, _) => Event::Map { anchor: anchor(id) },
            yaml::Event::SequenceEnd | yaml::Event::MappingEnd => Event::End,
            yaml::Event::Alias(id) => Event::Alias(id),
            _ => continue,
        };
        return Ok(Some((event, line)));
    }
    Ok(None)
}

fn yaml_error(error: &ScanError) -> SyntaxError {
    let line = error.marker().line();
    let fix = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(line),
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar => "; indent with spaces",
        ErrorKind::MappingValueNotAllowed => r#"; check the indentation, and put text that contains ": " in quotes"#,
        ErrorKind::ExpectedBlockMappingKey | ErrorKind::ExpectedBlockSequenceEntry => "; check the indentation",
        ErrorKind::UnknownAnchor => {
            "; define it earlier in the same document, or put text that starts with * in quotes"
        }
        _ => "",
    };
    SyntaxError::new(line, format!("invalid YAML: {}{fix}", cut(printable(&error.info()).into_owned(), 200)))
}

fn next_json<'a>(rest: &mut &'a str, line: &mut usize) -> Next<'a> {
    let text = rest.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == ',' || c == ':');
    *line += rest[..rest.len() - text.len()].bytes().filter(|byte| *byte == b'\n').count();
    let (event, length) = match text.bytes().next() {
        None => return Ok(None),
        Some(b'{') => (Event::Map { anchor: None }, 1),
        Some(b'[') => (Event::List { anchor: None }, 1),
        Some(b'}' | b']') => (Event::End, 1),
        Some(b'"') => {
            let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
            let string = strings.next().transpose().map_err(|error| json_error(&error, *line))?.unwrap_or_default();
            (Event::Scalar { text: string.into(), typed: false, anchor: None }, strings.byte_offset())
        }
        Some(_) => {
            let length = text.find(|c: char| c.is_ascii_whitespace() || ",:{}[]\"".contains(c)).unwrap_or(text.len());
            (Event::Scalar { text: text[..length].into(), typed: true, anchor: None }, length)
        }
    };
    *rest = text.get(length..).unwrap_or_default();
    Ok(Some((event, *line)))
}

fn json_error(error: &serde_json::Error, line: usize) -> SyntaxError {
    let message = error.to_string();
    let what = message.rsplit_once(" at line ").map_or(message.as_str(), |(what, _)| what);
    SyntaxError::new(line, format!("invalid JSON: {what}"))
}
