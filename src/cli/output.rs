//! Printing for people and for programs. No text of a user's reaches a terminal with a control character in it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::env;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::Context;
use api::text::printable;
use clap::builder::styling::{AnsiColor, Style};
use parking_lot::Mutex;
use serde::Serialize;

#[derive(Clone, Debug, clap::Args)]
pub struct Output {
    /// Print for programs instead of for people
    #[arg(short = 'o', long = "output", value_enum, value_name = "FORMAT")]
    pub format: Option<Format>,
}

impl Output {
    /// Prints the value in the format that was asked for, or else as `for_people` writes it.
    pub fn print<T: Serialize>(
        &self,
        value: &T,
        for_people: impl FnOnce(&mut dyn Write, &T) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        print(|out| match self.format {
            Some(format) => format.write(out, value),
            None => for_people(out, value),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

impl Format {
    pub fn write(self, out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
        if self == Self::Yaml {
            let yaml = serde_saphyr::to_string(value).map_err(io::Error::other)?;
            // Outside double quotes YAML has no escapes. But JSON has, and is YAML too.
            if yaml.split('\n').all(|line| printable(line) == line) {
                return out.write_all(yaml.as_bytes());
            }
        }
        serde_json::to_writer_pretty(Escaping(out), value)?;
        writeln!(out)
    }
}

/// serde_json escapes the ASCII control characters, but leaves others that a terminal may obey.
struct Escaping<'a>(&'a mut dyn Write);

impl Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match str::from_utf8(bytes) {
            Ok(text) if !text.is_ascii() => {
                for c in text.chars() {
                    match printable(c.encode_utf8(&mut [0; 4])) {
                        Cow::Owned(_) if !c.is_ascii() => write!(self.0, "\\u{:04x}", u32::from(c))?,
                        _ => write!(self.0, "{c}")?,
                    }
                }
            }
            _ => self.0.write_all(bytes)?,
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Writes to standard output. A reader that leaves early, like `head`, is no error and doesn't alter the exit code.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("can't write the output"),
    }
}

/// One line on standard output.
pub fn say(line: impl Display) -> anyhow::Result<()> {
    print(|out| writeln!(out, "{}", printable(&line.to_string())))
}

/// A command that keeps running meets the same trouble again and again, so each warning is given once.
pub fn warn(message: impl Display) {
    static GIVEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if !GIVEN.lock().insert(message.to_string()) {
        return;
    }
    let label = Palette::of(&io::stderr()).paint(Tone::Warning, "warning:");
    // A closed standard error is no reason to stop.
    let _ = writeln!(io::stderr(), "{label} {}", printable(&message.to_string()));
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Warning,
    Bad,
}

/// The default has no colour.
#[derive(Clone, Copy, Debug, Default)]
pub struct Palette {
    pub colour: bool,
}

impl Palette {
    pub fn for_stdout() -> Self {
        Self::of(&io::stdout())
    }

    fn of(stream: &impl IsTerminal) -> Self {
        let declined = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Self { colour: stream.is_terminal() && !declined && env::var_os("TERM").is_none_or(|term| term != "dumb") }
    }

    /// The text, made safe to print.
    pub fn paint(self, tone: Tone, text: &str) -> String {
        let style = match if self.colour && !text.is_empty() { tone } else { Tone::Plain } {
            Tone::Plain => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Faint => Style::new().dimmed(),
            Tone::Good => AnsiColor::Green.on_default(),
            Tone::Warning => AnsiColor::Yellow.on_default(),
            Tone::Bad => AnsiColor::Red.on_default(),
        };
        format!("{style}{}{style:#}", printable(text))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_our_own_escapes_reach_the_terminal() {
        let paint = |colour| Palette { colour }.paint(Tone::Bad, "a\x1bb");
        assert_eq!(paint(false), r"a\u{1b}b");
        assert_eq!(paint(true), "\x1b[31ma\\u{1b}b\x1b[0m");
    }

    #[test]
    fn both_formats_escape_what_a_terminal_obeys_and_read_back_the_same() {
        let value =
            json!({"a": "é\x1b[2J", "b": "x\u{9b}2J", "c": "x\u{202e}y", "d": "x\u{200b}\ny", "e": ["no", "1e3"]});
        for format in [Format::Json, Format::Yaml] {
            let mut bytes = Vec::new();
            format.write(&mut bytes, &value).unwrap();
            let text = String::from_utf8(bytes).unwrap();
            assert!(text.lines().all(|line| printable(line) == line), "{text:?}");
            assert_eq!(serde_saphyr::from_str::<Value>(&text).unwrap(), value, "{text}");
        }
    }
}
