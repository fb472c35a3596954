//! Runs the marked `console` blocks of the manual, and compares what they print. `BLESS=1` rewrites them instead.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::plan_live::settle;
use crate::support::*;

const OFFLINE: &str = "<!-- sample -->\n```console\n";
const ON_A_HUB: &str = "<!-- sample: hub -->\n```console\n";
const END: &str = "```\n";
/// Printed after each command, to tell their outputs apart.
const SEPARATOR: char = '\x1e';

#[test]
fn the_samples_are_current() {
    let hub = hub();
    settle(&hub, &read_manifests(&repository("examples")).unwrap());
    let mut stale = Vec::new();
    for path in pages() {
        let page = fs::read_to_string(&path).unwrap();
        assert_eq!(unmarked(&page), None, "{}: mark this sample, as docs/contributing.md says", path.display());
        let current = refresh(&page, OFFLINE, |block| replay(block, shell(&hub).env("KUBECONFIG", "/no/such/file")));
        let current = refresh(&current, ON_A_HUB, |block| replay(block, &mut shell(&hub)));
        if current != page && env::var_os("BLESS").is_some() {
            fs::write(&path, current).unwrap();
        } else if current != page {
            let (old, new) = page.lines().zip(current.lines()).find(|(old, new)| old != new).unwrap_or_default();
            stale.push(format!("{} has\n  {old}\nbut the command prints\n  {new}", path.display()));
        }
    }
    assert!(stale.is_empty(), "{}\nIf that is right, run this test with BLESS=1.", stale.join("\n"));
}

#[test]
fn a_stale_or_unmarked_sample_is_noticed() {
    let commands = ["$ echo new; false\n", "$ echo $? \\\n  >&2\n", "$ cat <<EOF\n$((1 + 1))\nEOF\n"];
    let page = |outputs: [&str; 3]| {
        let block: String = commands.iter().zip(outputs).flat_map(|(command, output)| [*command, output]).collect();
        format!("Text\n{OFFLINE}{block}{END}More\n")
    };
    let refreshed = refresh(&page(["old\n", "", "3\n"]), OFFLINE, |block| replay(block, &mut Command::new("sh")));
    assert_eq!(refreshed, page(["new\n", "1\n", "2\n"]));

    let block = "```console\n$ placewright plan\n```\n";
    assert_eq!(unmarked(block), Some("$ placewright plan"));
    assert_eq!(unmarked(&format!("<!-- sample: hub -->\n{block}")), None);
}

fn pages() -> Vec<PathBuf> {
    let mut pages: Vec<_> = repository("docs").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.push(repository("README.md"));
    pages
}

/// The first command that shows output of `plan` or `explain` outside a marked block.
fn unmarked(page: &str) -> Option<&str> {
    let is_marked = |start: usize| [OFFLINE, ON_A_HUB].iter().any(|mark| page[..start].ends_with(mark));
    let starts = page.match_indices("```console\n").map(|(at, fence)| at + fence.len());
    let lines =
        starts.filter(|&start| !is_marked(start)).flat_map(|start| page[start..].split(END).next().unwrap().lines());
    let names = ["placewright plan", "placewright explain", "kubectl placement"];
    lines.filter(|line| line.starts_with("$ ")).find(|line| names.iter().any(|name| line.contains(name)))
}

fn refresh(page: &str, mark: &str, mut replay: impl FnMut(&str) -> String) -> String {
    let mut parts = page.split(mark);
    let mut current = parts.next().unwrap().to_owned();
    for part in parts {
        let (block, rest) = part.split_once(END).expect("a sample has no end");
        current += &format!("{mark}{}{END}{rest}", replay(block));
    }
    current
}

/// A shell in a scratch folder that has a copy of `examples/`, with the programs on its path.
pub fn shell(hub: &Hub) -> Command {
    let folder = hub.unique_path("sample");
    let programs = folder.join(".bin");
    fs::create_dir_all(&programs).unwrap();
    hub.run("cp", [Path::new("-R"), &repository("examples"), &folder], "").success();
    let kubectl = tools::Tool::Kubectl.require().unwrap();
    for (name, target) in
        [("placewright", Path::new(BINARY)), ("kubectl-placement", Path::new(BINARY)), ("kubectl", &kubectl)]
    {
        std::os::unix::fs::symlink(target, programs.join(name)).unwrap();
    }
    let mut command = hub.command("sh");
    command.current_dir(&folder).env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap()));
    command
}

/// The block with what its commands print now. They share one shell, so `$?` and variables carry over.
fn replay(block: &str, shell: &mut Command) -> String {
    let commands = commands(block);
    assert!(!commands.is_empty(), "this sample has no line that starts with `$ `:\n{block}");
    let steps = commands.iter().map(|command| format!("{command}code=$?; printf '{SEPARATOR}'; (exit $code)\n"));
    let script = format!("exec 2>&1\n{}", steps.collect::<String>());
    let printed = Output::of(shell.args(["-c", &script]), "").unwrap().stdout;
    assert_eq!(printed.matches(SEPARATOR).count(), commands.len(), "the shell gave up on\n{block}\nwith\n{printed}");
    let ended = |output: &str| if output.is_empty() || output.ends_with('\n') { "" } else { "\n" };
    commands
        .iter()
        .zip(printed.split(SEPARATOR))
        .map(|(command, output)| format!("$ {command}{output}{}", ended(output)))
        .collect()
}

/// A command starts with `$ `, and goes on after a `\` or a `|`, and to the end of an `EOF` here-document.
fn commands(block: &str) -> Vec<String> {
    let mut commands: Vec<String> = Vec::new();
    let (mut continues, mut in_document) = (false, false);
    for line in block.lines() {
        match (line.strip_prefix("$ "), commands.last_mut()) {
            (_, Some(command)) if continues || in_document => *command += &format!("{line}\n"),
            (Some(start), _) => commands.push(format!("{start}\n")),
            (None, _) => continue,
        }
        in_document = if in_document { line != "EOF" } else { line.contains("<<EOF") || line.contains("<<'EOF'") };
        continues = line.ends_with(['\\', '|']);
    }
    commands
}
