//! Keeps the generated parts of the manual current. `BLESS=1` rewrites them.
//!
//! Each runs from a line `<!-- generated: WHAT -->` to the next `<!-- end -->`.

mod alerts;
mod fields;
mod flags;
mod links;

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use regex::{Captures, Regex};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const START: &str = "<!-- generated: ";

/// The Markdown files of a folder, by name.
fn pages(folder: &str) -> BTreeMap<String, String> {
    let names = Path::new(ROOT).join(folder).read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap()).filter(|name| name.ends_with(".md"));
    names.map(|name| (name.clone(), fs::read_to_string(Path::new(ROOT).join(folder).join(name)).unwrap())).collect()
}

/// A link to the section of each generated part.
fn homes(pages: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let mut homes = BTreeMap::new();
    for (name, page) in pages {
        let mut section = String::new();
        for line in links::prose(page) {
            section = links::anchor(line).unwrap_or(section);
            if let Some(what) = line.strip_prefix(START).and_then(|rest| rest.strip_suffix(" -->")) {
                assert!(homes.insert(what.to_owned(), format!("{name}#{section}")).is_none(), "{what} stands twice");
            }
        }
    }
    homes
}

#[test]
fn the_generated_parts_of_the_manual_are_current() {
    let pages = pages("docs");
    let homes = homes(&pages);
    assert!(homes.contains_key("fields"), "no page has the fields");
    let flags = flags::Flags::new(&homes);
    let part = Regex::new(&format!("(?ms)^{START}([^\n]+) -->\n.*?^<!-- end -->")).unwrap();
    let mut stale = Vec::new();
    for (name, page) in &pages {
        assert_eq!(part.find_iter(page).count(), page.matches(&format!("\n{START}")).count(), "{name} lacks an end");
        let current = part.replace_all(page, |found: &Captures| {
            let text = match &found[1] {
                "alerts" => alerts::table(),
                "fields" => fields::of_every_kind(),
                what => flags.render(what),
            };
            format!("{START}{} -->\n{}\n<!-- end -->", &found[1], text.trim().replace(&format!("({name}#"), "(#"))
        });
        if current != *page && env::var_os("BLESS").is_some() {
            fs::write(Path::new(ROOT).join("docs").join(name), &*current).unwrap();
        } else if current != *page {
            stale.push(name);
        }
    }
    assert!(stale.is_empty(), "{stale:?} are stale: run `BLESS=1 cargo test --workspace --lib cli::reference`");
}
