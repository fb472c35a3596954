//! The small pieces that several views have.

use api::text::{printable, some_of};
use maud::{Markup, html};
use plan::status::{Fullest, Group};

#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Busy,
    Warning,
    Bad,
    Faint,
}

impl Tone {
    pub fn class(self) -> &'static str {
        ["good", "busy", "warning", "bad", "faint"][self as usize]
    }

    /// Says the same as the colour.
    pub fn sign(self) -> &'static str {
        ["✓", "→", "!", "✕", "·"][self as usize]
    }
}

pub fn badge(tone: Tone, word: &str) -> Markup {
    html! { span .badge.(tone.class()) { (tone.sign()) " " (word) } }
}

/// From one percentage of its width to another.
pub fn bar(from: u32, to: u32) -> Markup {
    let (from, to) = (from.min(100), to.min(100));
    html! {
        svg .bar viewBox="0 0 100 8" preserveAspectRatio="none" aria-hidden="true" {
            rect x=(from.min(to)) width=(from.abs_diff(to)) height="8" {}
        }
    }
}

pub fn gauge(group: &Group) -> Markup {
    html! {
        @if let Some(fullest @ Fullest { percent, .. }) = group.fullest() {
            span .gauge.full[percent >= 90] { (bar(0, percent)) " " (printable(&fullest.to_string())) }
        }
    }
}

pub fn names(names: impl IntoIterator<Item = impl std::fmt::Display>, most: usize) -> String {
    printable(&some_of(names, most)).into_owned()
}

pub fn table(headings: &[&str], rows: Markup) -> Markup {
    html! { div .scroll { table { thead { tr { @for heading in headings { th scope="col" { (heading) } } } } tbody { (rows) } } } }
}

/// Says how many rows are left out, and where to find them.
pub fn rest(all: usize, shown: usize, hint: &str) -> Markup {
    html! { @if all > shown { p .faint { "And " (all - shown) " more. " (hint) } } }
}
