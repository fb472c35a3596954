//! What `--help` says, as tables.
//!
//! A part is `commands`, for the list of them; `command NAME...`, for some that are alike; or `flags HEADING`, for
//! those that several commands have under that heading.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use clap::{Arg, Command, CommandFactory};
use regex::Regex;

use crate::cli::Cli;
use crate::cli::help::GROUPS;

pub struct Flags<'a> {
    cli: Command,
    homes: &'a BTreeMap<String, String>,
}

impl<'a> Flags<'a> {
    pub fn new(homes: &'a BTreeMap<String, String>) -> Self {
        let mut cli = Cli::command().disable_help_subcommand(true);
        cli.build();
        Self { cli, homes }
    }

    pub fn render(&self, what: &str) -> String {
        match what.split_once(' ') {
            Some(("command", names)) => self.of_commands(&names.split(' ').map(|it| self.find(it)).collect::<Vec<_>>()),
            Some(("flags", heading)) => {
                let has_it = |command: &&Command| arguments(command).any(|arg| arg.get_help_heading() == Some(heading));
                table(&self.cli.get_subcommands().filter(has_it).collect::<Vec<_>>(), Some(heading))
            }
            _ if what == "commands" => self.overview(),
            _ => panic!("nothing generates {what:?}"),
        }
    }

    fn find(&self, name: &str) -> &Command {
        self.cli.find_subcommand(name).unwrap_or_else(|| panic!("there is no command {name}"))
    }

    /// It also makes sure that every command has a section.
    fn overview(&self) -> String {
        let row = |name: &&str| {
            let is_its = |what: &str| what.starts_with("command ") && what.split(' ').any(|word| word == *name);
            let home = self.homes.iter().find(|(what, _)| is_its(what)).unwrap_or_else(|| panic!("no page has {name}"));
            format!("| [`{name}`]({}) | {} |\n", home.1, markdown(&self.find(name).get_about().unwrap().to_string()))
        };
        let listed: usize = GROUPS.iter().map(|(_, names)| names.len()).sum();
        assert_eq!(listed, self.cli.get_subcommands().count(), "give each command a group in help.rs");
        GROUPS
            .map(|(title, names)| format!("| {title} | |\n|---|---|\n{}", String::from_iter(names.iter().map(row))))
            .join("\n")
    }

    fn of_commands(&self, commands: &[&Command]) -> String {
        let about = |command: &&Command| {
            let about = markdown(&command.get_long_about().or(command.get_about()).unwrap().to_string());
            let (summary, rest) = about.split_once("\n\n").unwrap_or((&about, ""));
            format!("`placewright {}`: {summary}. {rest}", command.get_name()).trim_end().to_owned()
        };
        let mut headings = Vec::new();
        for heading in commands.iter().flat_map(|it| arguments(it)).map(Arg::get_help_heading) {
            headings.extend((!headings.contains(&heading)).then_some(heading));
        }
        headings.sort_by_key(Option::is_some);
        // The flags that several commands share have a section of their own.
        headings.retain(|heading| heading.is_none_or(|heading| !self.homes.contains_key(&format!("flags {heading}"))));
        let tables = headings.into_iter().map(|heading| table(commands, heading));
        let parts: Vec<_> = commands.iter().map(about).chain(tables).collect();
        parts.join("\n\n")
    }
}

fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|arg| !arg.is_hide_set() && arg.get_id() != "help")
}

fn table(commands: &[&Command], heading: Option<&str>) -> String {
    let mut rows: Vec<([String; 3], Vec<&str>)> = Vec::new();
    for command in commands {
        for row in arguments(command).filter(|arg| arg.get_help_heading() == heading).map(row) {
            match rows.iter_mut().find(|(other, _)| *other == row) {
                Some((_, takers)) => takers.push(command.get_name()),
                None => rows.push((row, vec![command.get_name()])),
            }
        }
    }
    let has_defaults = rows.iter().any(|([_, default, _], _)| !default.is_empty());
    let line = |name: &str, default: &str, meaning: &str| match has_defaults {
        true => format!("| {name} | {default} | {meaning} |").replace("|  |", "| |"),
        false => format!("| {name} | {meaning} |"),
    };
    let mut lines = vec![line(heading.unwrap_or("Argument"), "Default", "Meaning"), line("---", "---", "---")];
    for ([name, default, meaning], takers) in rows {
        let others: Vec<_> = commands.iter().map(|it| it.get_name()).filter(|it| !takers.contains(it)).collect();
        let limit = match others.len() {
            0 => String::new(),
            count if count < takers.len() => format!(". Not for `{}`", others.join("`, `")),
            _ => format!(". Only for `{}`", takers.join("`, `")),
        };
        lines.push(line(&name, &default, &(meaning + &limit)));
    }
    lines.join("\n")
}

/// The flag, its default and its meaning.
fn row(arg: &Arg) -> [String; 3] {
    let names = [arg.get_short().map(|it| format!("`-{it}`")), arg.get_long().map(|it| format!("`--{it}`"))];
    let names: Vec<_> = names.into_iter().flatten().collect();
    let takes_value = arg.get_action().takes_values();
    let is_switch = !takes_value || arg.is_require_equals_set();
    let words: Vec<_> = arg.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
    let value = match arg.get_value_names() {
        _ if is_switch => String::new(),
        _ if !words.is_empty() => words.join(" / "),
        Some([name, ..]) => name.to_string(),
        _ => arg.get_id().as_str().to_uppercase(),
    };
    let help = markdown(&arg.get_long_help().or(arg.get_help()).map(ToString::to_string).unwrap_or_default());
    let described = help.strip_suffix(']').and_then(|help| help.rsplit_once(" [default: "));
    let default = match (arg.get_default_values(), described, arg.get_env()) {
        (_, Some((_, words)), Some(name)) => format!("${}, else {words}", name.display()),
        (_, Some((_, words)), None) => words.into(),
        ([value], ..) if takes_value && !value.is_empty() => format!("`{}`", value.display()),
        _ if arg.is_required_set() => "required".into(),
        _ => String::new(),
    };
    let meaning = described.map_or(&*help, |(meaning, _)| meaning).replace('\n', " ");
    [format!("{} {value}", names.join(", ")).trim().into(), default, meaning]
}

/// Help is plain text, in which flags and quoted values stand bare.
fn markdown(help: &str) -> String {
    static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(^|\s)(--?[a-zA-Z][\w-]*(?:=\w+)?|'[^']+')").unwrap());
    let parts = help.split('`').enumerate();
    let parts = parts.map(|(index, part)| if index % 2 == 0 { CODE.replace_all(part, "$1`$2`") } else { part.into() });
    parts.collect::<Vec<_>>().join("`").replace('|', r"\|")
}
