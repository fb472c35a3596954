//! From an address to its view.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Result, bail};
use http::StatusCode;
use maud::Markup;
use plan::lookup::find_placement;
use plan::survey::Survey;
use plan::what_if::Action;

use super::views::{self, Links, Site, Tab};

#[derive(Default)]
pub struct Latest {
    /// It rises with each survey, which tells an open page to ask again.
    pub version: u64,
    /// None until the hub has first been read.
    pub survey: Option<Result<Survey, String>>,
}

type Query<'a> = BTreeMap<Cow<'a, str>, Cow<'a, str>>;

pub fn view(latest: &Latest, path: &str, query: &str, default_key: Option<&str>) -> (StatusCode, String) {
    let query: Query = form_urlencoded::parse(query.as_bytes()).collect();
    let chosen_key = query.get("by").map(|key| &**key);
    let links = Links::Served { key: chosen_key };
    let survey = latest.survey.as_ref().map(Result::as_ref);
    let (status, content) = match survey {
        None => (StatusCode::SERVICE_UNAVAILABLE, views::trouble("Reading the hub…", "")),
        Some(Err(why)) => (StatusCode::SERVICE_UNAVAILABLE, views::trouble("The hub can't be read", why)),
        Some(Ok(survey)) => {
            match Site::new(survey, chosen_key.or(default_key), &links).and_then(|it| content(&it, path, &query)) {
                Ok(content) => (StatusCode::OK, content),
                Err(error) => (StatusCode::NOT_FOUND, views::trouble("Not found", &format!("{error:#}"))),
            }
        }
    };
    let tab = Tab::ALL.into_iter().find(|tab| tab.path() == path).unwrap_or(Tab::Placements);
    (status, views::served(tab, &links, survey.and_then(Result::ok), latest.version, &content))
}

fn content(site: &Site, path: &str, query: &Query) -> Result<Markup> {
    let (survey, get) = (site.survey, |name: &str| query.get(name).map_or("", |value| &**value));
    Ok(match path {
        "" => views::fleet(site),
        "placements" => views::placements(site, get("search"), get("from").parse().unwrap_or(0)),
        "placement" => views::placement(site, &find_placement(&survey.world, get("name"), "default", true)?)?,
        "timeline" => views::timeline(site, get("last")),
        "what-if" => {
            let action = if get("action") == "drain" { Action::Drain } else { Action::Lose };
            let clusters = match (get("cluster").trim(), query.get("group")) {
                ("", None) => return Ok(views::what_if_choices(site)),
                ("", Some(value)) => survey.group(&site.by, value)?,
                (name, _) => survey.cluster(name)?,
            };
            views::what_if(site, action, &survey.what_if(action, clusters, &site.by)?)
        }
        _ => bail!("there is no such view"),
    })
}
