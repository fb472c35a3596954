//! A page of the manual, and its code blocks.

use std::ops::Range;
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;

use crate::support::*;

pub struct Page {
    pub path: String,
    pub text: String,
    pub blocks: Vec<Block>,
}

#[derive(Clone)]
pub struct Block {
    pub language: String,
    /// The line above it, if that is a comment.
    pub mark: Option<String>,
    pub body: String,
    pub place: Range<usize>,
}

/// The page's code blocks in one language.
pub fn blocks(path: &str, language: &str) -> Vec<String> {
    Page::read(path).blocks.into_iter().filter(|it| it.language == language).map(|it| it.body).collect()
}

impl Page {
    pub fn read(path: &str) -> Self {
        Self::of(path, fs::read_to_string(repository(path)).unwrap())
    }

    pub fn of(path: &str, text: String) -> Self {
        let fenced = Regex::new(r"(?ms)^(?:<!-- ([^\n]*) -->\n)? *```([^\n]*)\n(.*?)^ *```$").unwrap();
        let blocks = fenced.captures_iter(&text).map(|found| Block {
            mark: found.get(1).map(|mark| mark.as_str().into()),
            language: found[2].into(),
            body: found[3].into(),
            place: found.get(3).unwrap().range(),
        });
        Self { path: path.into(), blocks: blocks.collect(), text }
    }

    pub fn all_paths() -> Vec<String> {
        let names = repository("docs").read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
        let paths = names.filter(|name| name.ends_with(".md")).map(|name| format!("docs/{name}"));
        paths.chain(["README.md".into(), "examples/README.md".into()]).collect()
    }

    /// The page with only its blocks before these words, and with only those after them.
    pub fn split_at(self, words: &str) -> (Self, Self) {
        let middle = self.text.find(words).unwrap_or_else(|| panic!("{} lacks {words:?}", self.path));
        let (before, after) = self.blocks.into_iter().partition(|block| block.place.start < middle);
        (Self { path: self.path.clone(), text: self.text.clone(), blocks: before }, Self { blocks: after, ..self })
    }

    /// The page with these bodies for its blocks, except where only times differ.
    pub fn with(&self, bodies: &[(Block, String)]) -> String {
        let mut text = self.text.clone();
        for (block, body) in bodies.iter().rev().filter(|(block, body)| timeless(&block.body) != timeless(body)) {
            text.replace_range(block.place.clone(), body);
        }
        text
    }

    /// Fails unless the page has these bodies already. With `BLESS=1` it is rewritten instead.
    pub fn expect(&self, bodies: &[(Block, String)]) {
        let Some((block, body)) = bodies.iter().find(|(block, body)| timeless(&block.body) != timeless(body)) else {
            return;
        };
        assert!(
            env::var_os("BLESS").is_some(),
            "{} has\n\n{}\nbut now it would be\n\n{body}\nIf that is right, run this test with BLESS=1.",
            self.path,
            block.body
        );
        fs::write(repository(&self.path), self.with(bodies)).unwrap();
    }
}

/// Without points in time and ages.
fn timeless(text: &str) -> String {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\dZ|, UTC)|^\d\d:\d\d  |  (\d+m)?\d+[ms]  +").unwrap()
    });
    TIME.replace_all(text, "TIME").into_owned()
}

impl Block {
    /// Anything else counts as commands, so that a block can't escape the tests by its language.
    pub fn is_data(&self) -> bool {
        ["yaml", "json", "text", "mermaid"].contains(&self.language.as_str())
    }

    pub fn is_sample(&self) -> bool {
        self.language == "console" && matches!(self.mark.as_deref(), Some("sample" | "sample: hub"))
    }

    /// In a `console` block, a command starts with `$ `. It goes on after a `\` or a `|`, and to the end of an `EOF`
    /// here-document.
    pub fn commands(&self) -> Vec<String> {
        let prompt = if self.language == "console" { "$ " } else { "" };
        let mut commands: Vec<String> = Vec::new();
        let (mut continues, mut in_document) = (false, false);
        for line in self.body.lines() {
            match (line.strip_prefix(prompt), commands.last_mut()) {
                (_, Some(command)) if continues || in_document => *command += &format!("{line}\n"),
                (Some(start), _) => commands.push(format!("{start}\n")),
                (None, _) => continue,
            }
            in_document = if in_document { line != "EOF" } else { line.contains("<<EOF") || line.contains("<<'EOF'") };
            continues = line.ends_with(['\\', '|']);
        }
        assert!(!commands.is_empty(), "this block has no command:\n{}", self.body);
        commands
    }
}
