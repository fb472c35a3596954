//! What is around every view.

use api::text::printable;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use plan::survey::Survey;

use super::site::{Links, Tab};

pub fn served(tab: Tab, links: &Links, survey: Option<&Survey>, version: u64, content: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head { (head(tab.title())) script type="module" src="follow.js" {} }
            body data-version=(version) {
                (header(Some(tab), links, survey))
                p #stopped .banner.bad role="alert" hidden { "✕ The command has stopped, so this page is out of date." }
                p #waiting .banner.warning role="status" hidden { "! Updates wait while you type or have text selected." }
                main { (content) }
            }
        }
    };
    page.into_string()
}

pub fn head(title: &str) -> Markup {
    html! {
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        title { (title) " · Placewright" }
        link rel="icon" href="data:,";
        style { (PreEscaped(include_str!("style.css"))) }
    }
}

pub fn header(current: Option<Tab>, links: &Links, survey: Option<&Survey>) -> Markup {
    let as_of =
        |it: &Survey| format!("{} As of {} UTC.", it.hub.controller.sentence(), it.now.strftime("%Y-%m-%d %H:%M:%S"));
    html! {
        header {
            strong { "Placewright" }
            nav aria-label="Views" {
                @for tab in Tab::ALL {
                    a href=(links.tab(tab)) aria-current=[(current == Some(tab)).then_some("page")] { (tab.title()) }
                }
            }
            span #as-of .faint { (printable(&survey.map(as_of).unwrap_or_default())) }
        }
    }
}

pub fn trouble(title: &str, why: &str) -> Markup {
    html! { h1 { (title) } @for line in why.lines() { p { (printable(line)) } } }
}
