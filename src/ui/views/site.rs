//! What every view is made from, and how views link to each other.

use std::collections::BTreeSet;

use anyhow::Result;
use api::text::printable;
use maud::{Markup, html};
use plan::status::By;
use plan::survey::Survey;

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Fleet,
    Placements,
    Timeline,
    WhatIf,
}

impl Tab {
    pub const ALL: [Self; 4] = [Self::Fleet, Self::Placements, Self::Timeline, Self::WhatIf];

    pub fn title(self) -> &'static str {
        ["Fleet", "Placements", "Timeline", "What if"][self as usize]
    }

    pub fn path(self) -> &'static str {
        ["", "placements", "timeline", "what-if"][self as usize]
    }

    pub fn anchor(self) -> &'static str {
        if self == Self::Fleet { "fleet" } else { self.path() }
    }
}

pub enum Links<'a> {
    /// With the key that the user has chosen to group by, which every link passes on.
    Served { key: Option<&'a str> },
    /// All views are in one file, which has a section for each of these placements.
    Snapshot { explained: BTreeSet<String> },
}

impl Links<'_> {
    /// None in a snapshot.
    pub fn to(&self, path: &str, parameters: &[(&str, &str)]) -> Option<String> {
        let Self::Served { key } = self else { return None };
        let mut query = form_urlencoded::Serializer::new(String::new());
        let query = query.extend_pairs(parameters).extend_pairs(key.map(|key| ("by", key))).finish();
        Some(format!("./{path}{}{query}", if query.is_empty() { "" } else { "?" }))
    }

    pub fn tab(&self, tab: Tab) -> String {
        self.to(tab.path(), &[]).unwrap_or_else(|| format!("#{}", tab.anchor()))
    }

    pub fn placement(&self, key: impl ToString) -> Markup {
        let key = key.to_string();
        let target = match self {
            Self::Snapshot { explained } => explained.contains(&key).then(|| format!("#{key}")),
            Self::Served { .. } => self.to("placement", &[("name", &key)]),
        };
        html! { @if let Some(target) = target { a href=(target) { (printable(&key)) } } @else { (printable(&key)) } }
    }

    pub fn is_served(&self) -> bool {
        matches!(self, Self::Served { .. })
    }

    /// For a form, which replaces the whole query.
    pub fn hidden_key(&self) -> Markup {
        html! { @if let Self::Served { key: Some(key) } = self { input type="hidden" name="by" value=(key); } }
    }
}

pub struct Site<'a> {
    pub survey: &'a Survey,
    pub links: &'a Links<'a>,
    /// The label or claim that groups the clusters. Empty for none.
    pub key: &'a str,
    pub by: By,
}

impl<'a> Site<'a> {
    pub fn new(survey: &'a Survey, key: Option<&'a str>, links: &'a Links<'a>) -> Result<Self> {
        let key = key.or(survey.keys.first().map(String::as_str)).unwrap_or_default();
        Ok(Self { survey, links, key, by: survey.by(key)? })
    }

    pub fn group_name(&self, value: &str) -> String {
        let name = match (self.key, value) {
            ("", _) => "All clusters".into(),
            (key, "") => format!("No {key}"),
            (_, value) => value.to_owned(),
        };
        printable(&name).into_owned()
    }

    /// A form that shows the same view, grouped by another key.
    pub fn key_chooser(&self) -> Markup {
        let keys = self.survey.keys.iter().map(String::as_str);
        let unlisted = Some(self.key).filter(|key| !key.is_empty() && !keys.clone().any(|other| other == *key));
        html! {
            @if self.links.is_served() {
                form {
                    label { "Group by "
                        select name="by" {
                            @for key in unlisted.into_iter().chain(keys) {
                                option value=(key) selected[key == self.key] { (printable(key)) }
                            }
                            option value="" selected[self.key.is_empty()] { "nothing" }
                        }
                    }
                    button { "Group" }
                }
            }
        }
    }
}
