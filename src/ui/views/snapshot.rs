//! All views in one file, which has no script and loads nothing.

use anyhow::Result;
use engine::Key;
use maud::{DOCTYPE, Markup, html};
use plan::survey::Survey;
use plan::what_if::Action;

use super::frame::{head, header};
use super::parts::rest;
use super::site::{Links, Site, Tab};
use super::{fleet, placement, placements, timeline, what_if};

/// The most pressing placements get a section of their own.
const MOST_EXPLAINED: usize = 100;
const MOST_WHAT_IFS: usize = 20;

pub fn snapshot(survey: &Survey, key: Option<&str>) -> Result<String> {
    let explained = survey.placements.iter().take(MOST_EXPLAINED).map(|placement| &placement.key);
    let links = Links::Snapshot { explained: explained.clone().map(ToString::to_string).collect() };
    let site = Site::new(survey, key, &links)?;
    let section = |key: &Key| Ok(html! { section .view id=(key.to_string()) { (placement(&site, key)?) } });
    let sections: Vec<Markup> = explained.map(section).collect::<Result<_>>()?;
    let groups = survey.groups(&site.by);
    let loss = |value: &str| {
        let answer = survey.what_if(Action::Lose, survey.group(&site.by, value)?, &site.by)?;
        Ok(html! { section .view { (what_if(&site, Action::Lose, &answer)) } })
    };
    let losses: Vec<Markup> =
        groups.iter().take(MOST_WHAT_IFS).map(|(group, _)| loss(&group.name)).collect::<Result<_>>()?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (head("Snapshot"))
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
            }
            body {
                (header(None, &links, Some(survey)))
                main {
                    section id=(Tab::Fleet.anchor()) { (fleet(&site)) }
                    section .view id=(Tab::Placements.anchor()) { (placements(&site, "", 0)) }
                    section .view id=(Tab::Timeline.anchor()) { (timeline(&site, "all")) }
                    div id=(Tab::WhatIf.anchor()) {
                        @for loss in &losses { (loss) }
                        (rest(groups.len(), losses.len(), "placewright plan --without-each has every group."))
                    }
                    @for section in &sections { (section) }
                }
            }
        }
    };
    Ok(page.into_string())
}
