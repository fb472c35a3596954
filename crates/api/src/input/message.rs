//! What the reader has to say, and about which line.

use std::fmt;
use std::sync::Arc;

const MAX_MESSAGES: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The path as the user gave it, safe to print, or `<stdin>`.
    pub file: Arc<str>,
    /// From 1, or 0 for the file as a whole.
    pub line: usize,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// One line, safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub origin: Origin,
    pub text: String,
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.text)
    }
}

/// Why the input can't be used: at least one message.
#[derive(Debug)]
pub struct Problems(pub Vec<Message>);

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [only] = self.0.as_slice() {
            return only.fmt(f);
        }
        f.write_str("the input has several problems")?;
        self.0.iter().try_for_each(|message| write!(f, "\n  {message}"))
    }
}

impl std::error::Error for Problems {}

/// Collects messages, up to a screenful.
#[derive(Default)]
pub struct Report(Vec<Message>);

impl Report {
    pub fn add(&mut self, origin: Origin, text: String) {
        if !self.is_full() {
            let text = if self.0.len() < MAX_MESSAGES { text } else { "more from here on are not shown".into() };
            self.0.push(Message { origin, text });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() > MAX_MESSAGES
    }

    pub fn into_messages(self) -> Vec<Message> {
        self.0
    }
}
