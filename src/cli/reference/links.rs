//! The manual's links lead to files and sections that exist.

use std::fs;
use std::path::Path;

use regex::Regex;

use super::{ROOT, pages};

/// The lines outside code blocks.
pub fn prose(page: &str) -> impl Iterator<Item = &str> {
    let mut in_code = false;
    page.lines().filter(move |line| {
        in_code ^= line.starts_with("```");
        !in_code
    })
}

/// What GitHub makes of a heading.
pub fn anchor(line: &str) -> Option<String> {
    let title = line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')?;
    Some(title.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""))
}

#[test]
fn every_link_of_the_manual_leads_somewhere() {
    let link = Regex::new(r"\]\(([^)#: ]*)(?:#([^) ]+))?\)").unwrap();
    let mut broken = Vec::new();
    for folder in [".", "docs", "enhancements", "examples"] {
        for (name, page) in pages(folder) {
            for found in prose(&page).flat_map(|line| link.captures_iter(line)) {
                let target = Path::new(ROOT).join(folder).join(if found[1].is_empty() { &name } else { &found[1] });
                let has = |section: &str| {
                    prose(&fs::read_to_string(&target).unwrap()).filter_map(anchor).any(|it| it == section)
                };
                if !target.exists() || found.get(2).is_some_and(|section| !has(section.as_str())) {
                    broken.push(format!("{folder}/{name}: {}", &found[0][1..]));
                }
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
