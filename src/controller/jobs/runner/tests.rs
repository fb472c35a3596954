//! A job and its mirror against a scripted server, on a paused clock.

use std::collections::VecDeque;
use std::future::pending;

use axum::response::IntoResponse;
use axum::{Json, Router};
use http::{StatusCode, Uri};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::*;
use crate::controller::jobs::mirror::{Changed, keys};
use crate::hub::{Client, Collection};

const SECOND: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
struct Thing {
    size: u32,
}

/// The server gives these lists of names and sizes in turn. Each watch expires, but for the one after the last.
fn mirror(lists: &[&[(&str, Value)]]) -> (Mirror<u32>, impl Stream<Item = Changed<u32>> + Unpin + use<>) {
    let object = |(name, size): &(&str, Value)| json!({"metadata": {"name": name}, "size": size});
    let list =
        |items: &&[_]| json!({"metadata": {"resourceVersion": "0"}, "items": Vec::from_iter(items.iter().map(object))});
    let lists = Arc::new(Mutex::new(VecDeque::from_iter(lists.iter().map(list))));
    let server = Router::new().fallback(async move |uri: Uri| {
        if lists.lock().is_empty() {
            pending::<()>().await;
        }
        if uri.query().unwrap().contains("watch=") {
            return StatusCode::GONE.into_response();
        }
        Json(lists.lock().pop_front()).into_response()
    });
    let collection = Collection { path: "/things".into(), field_selector: None, label_selector: None };
    Mirror::new(&Client::of_router(server).unwrap(), collection, |it: Thing| it.size)
}

fn key(name: &str) -> Key {
    Key::new("", name)
}

#[tokio::test(start_paused = true)]
async fn a_second_list_reports_only_what_differs_and_an_unreadable_object_keeps_its_state() {
    let first = [("broken", json!(1)), ("changed", json!(2)), ("gone", json!(3)), ("same", json!(4))];
    let second = [("broken", json!("x")), ("changed", json!(5)), ("new", json!("x")), ("same", json!(4))];
    let (mirror, changes) = mirror(&[&first, &second]);
    let reports: Vec<_> = changes.filter(|it| std::future::ready(!it.is_empty())).take(2).collect().await;

    assert_eq!(reports[0], first.map(|(name, _)| (key(name), None)));
    assert_eq!(reports[1], [(key("new"), None), (key("changed"), Some(2)), (key("gone"), Some(3))]);
    assert_eq!(mirror.starting_with("", ""), [(key("broken"), 1), (key("changed"), 5), (key("same"), 4)]);
    assert!(mirror.has(&key("new")) && !mirror.has(&key("gone")));
}

#[tokio::test(start_paused = true)]
async fn a_failing_key_backs_off_whatever_triggers_it_and_holds_up_no_other() {
    let (mirror, changes) = mirror(&[&[("failing", json!(1)), ("sound", json!(1))]]);
    let each_second = stream::repeat(()).then(|()| sleep(SECOND)).map(|()| vec![key("failing"), key("sound")]);
    let attempts = Mutex::new(Vec::new());
    let reconcile = async |key: Key| {
        attempts.lock().push(key.clone());
        if &*key.name == "sound" { Ok(()) } else { Err(Failure::unanswered("down")) }
    };
    let job = run(&mirror, stream::select(changes.map(keys), each_second), reconcile);
    timeout(60 * SECOND + SECOND / 2, job).await.unwrap_err();

    let count = |name| attempts.lock().iter().filter(|it| **it == key(name)).count();
    assert_eq!(count("sound"), 61);
    assert!((10..=11).contains(&count("failing")), "{}", count("failing"));
}

#[tokio::test(start_paused = true)]
async fn keys_that_all_fail_cause_no_flood() {
    let names: Vec<_> = (0..1000).map(|number| number.to_string()).collect();
    let (mirror, changes) = mirror(&[&Vec::from_iter(names.iter().map(|name| (name.as_str(), json!(1))))]);
    let attempts = Mutex::new(0);
    let reconcile = async |_| {
        *attempts.lock() += 1;
        sleep(SECOND / 1000).await;
        Err(Failure::unanswered("down"))
    };
    timeout(SECOND, run(&mirror, changes.map(keys), reconcile)).await.unwrap_err();
    assert!((10..=10 * AT_ONCE).contains(&attempts.into_inner()));
}
