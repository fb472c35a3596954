//! No page for users shows a command that no test runs.

use regex::Regex;

use super::page::Page;
use super::tasks::FOLLOWED;
use crate::support::*;

const FOR_CONTRIBUTORS: [&str; 3] = ["docs/architecture.md", "docs/benchmarking.md", "docs/contributing.md"];
/// By `cargo xtask release-check`, by the tests of CEL, and by `scores.rs`.
const RUN_ELSEWHERE: [&str; 3] = ["README.md", "docs/cel.md", "docs/scores.md"];

fn pages_for_users() -> Vec<Page> {
    let paths = Page::all_paths().into_iter().filter(|path| !FOR_CONTRIBUTORS.contains(&path.as_str()));
    paths.map(|path| Page::read(&path)).collect()
}

#[test]
fn every_block_of_commands_is_run() {
    for page in pages_for_users() {
        let is_run = FOLLOWED.iter().chain(&RUN_ELSEWHERE).any(|path| *path == page.path)
            || page.blocks.iter().all(|block| block.is_data() || block.is_sample());
        assert!(is_run, "no test follows {}: list it in tasks.rs", page.path);
    }
}

#[test]
fn a_command_in_a_sentence_is_a_short_form_of_one_that_is_run() {
    let pages = pages_for_users();
    let blocks = pages.iter().flat_map(|page| &page.blocks).filter(|block| !block.is_data());
    let run: Vec<_> = blocks.flat_map(|block| block.commands()).collect();
    let inline = Regex::new(r"`((?:placewright|kubectl|helm)\s[^`]+)`").unwrap();
    let generated = Regex::new(r"(?s)<!-- generated.*?<!-- end -->").unwrap();
    let mut not_run = Vec::new();
    for page in &pages {
        for found in inline.captures_iter(&generated.replace_all(&page.text, "")) {
            let has_all = |command: &String| {
                found[1].split_whitespace().all(|it| command.split_whitespace().any(|word| word == it))
            };
            not_run.extend((!run.iter().any(has_all)).then(|| format!("{}: {}", page.path, &found[1])));
        }
    }
    assert!(not_run.is_empty(), "no block has these: {not_run:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    for path in Page::all_paths().iter().filter(|path| *path != "README.md") {
        assert!(readme.contains(&format!("({path})")), "README.md has no link to {path}");
    }
}
