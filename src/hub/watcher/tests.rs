//! The faults of lists and watches, played by a scripted server on a paused clock.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use axum::response::IntoResponse;
use http::{StatusCode, Uri};
use serde_json::{Value, json};

use super::*;
use crate::hub::{Identity, Typed};

impl Identified for Value {
    fn identity(&self) -> Identity<'_> {
        let field = |name| self["metadata"][name].as_str().unwrap_or_default();
        Identity { namespace: field("namespace"), name: field("name"), version: field("resourceVersion") }
    }
}

enum Reply {
    /// Sends the lines, and ends after this many seconds.
    Lines(Vec<Value>, u64),
    Status(u16),
    /// 429, with a `Retry-After` of 7 seconds.
    Busy,
    Hang,
}

/// From `name@version`.
fn object(text: &str) -> Value {
    let (name, version) = text.split_once('@').unwrap();
    json!({"metadata": {"name": name, "resourceVersion": version}})
}

fn page(objects: &[&str], version: &str, next: &str) -> Reply {
    let items: Vec<_> = objects.iter().copied().map(object).collect();
    Reply::Lines(vec![json!({"metadata": {"resourceVersion": version, "continue": next}, "items": items})], 0)
}

/// A whole list, or the answer to a check, with nothing new in it.
fn only_a() -> Reply {
    page(&["a@3"], "5", "")
}

fn quiet(seconds: u64) -> Reply {
    Reply::Lines(vec![], seconds)
}

fn event(kind: &str, object: Value) -> Value {
    json!({"type": kind, "object": object})
}

fn summary(uri: &Uri) -> String {
    let parameter = |name| uri.query().unwrap().split('&').find_map(|pair| pair.strip_prefix(name));
    match (parameter("watch="), parameter("continue="), parameter("limit=")) {
        (Some(_), ..) => format!("watch@{}", parameter("resourceVersion=").unwrap()),
        (_, Some(token), _) => format!("page@{token}"),
        (.., Some("1")) => format!("check:{}", parameter("fieldSelector=metadata.name%3D").unwrap_or_default()),
        _ => "list".into(),
    }
}

type Log = Arc<Mutex<Vec<String>>>;

/// Plays the replies in turn and logs the requests. The first one left over cancels `more`.
fn serve(script: impl Into<VecDeque<Reply>>, log: &Log, more: stream::AbortHandle) -> Client {
    let (script, log) = (Arc::new(Mutex::new(script.into())), Arc::clone(log));
    let server = Router::new().fallback(async move |uri: Uri| {
        log.lock().unwrap().push(summary(&uri));
        let reply = script.lock().unwrap().pop_front();
        match reply {
            Some(Reply::Lines(lines, seconds)) => {
                let lines = stream::iter(lines).map(|line| format!("{line}\n"));
                let end = stream::once(sleep(Duration::from_secs(seconds))).map(|()| String::new());
                Body::from_stream(lines.chain(end).map(Ok::<_, Infallible>)).into_response()
            }
            Some(Reply::Status(code)) => StatusCode::from_u16(code).unwrap().into_response(),
            Some(Reply::Busy) => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "7")]).into_response(),
            Some(Reply::Hang) => std::future::pending().await,
            None => {
                more.abort();
                std::future::pending().await
            }
        }
    });
    Client::of_router(server).unwrap()
}

fn nodes() -> Collection {
    Collection { path: "/api/v1/nodes".into(), field_selector: None, label_selector: None }
}

/// Compares the requests and the changes reported, up to the first request that the script has no reply for.
async fn check(script: impl Into<VecDeque<Reply>>, expected: &str) {
    let (log, (more, registration)) = (Log::default(), stream::AbortHandle::new_pair());
    let watcher = Watcher::new(serve(script, &log, more), nodes(), Typed::default(), Backoff::new(SETTLE, SETTLE));
    let mut changes = stream::Abortable::new(watcher.changes(), registration);
    while let Some(change) = changes.next().await {
        log.lock().unwrap().push(match change {
            Change::<Value>::Listing => "[".into(),
            Change::Listed => "]".into(),
            Change::Put(object) => format!("+{}", object.identity().name),
            Change::Deleted(object) => format!("-{}", object.identity().name),
            Change::Watching(true) => "up".into(),
            Change::Watching(false) => "down".into(),
            Change::WentBack => "BACK".into(),
            Change::Failed(..) => "!".into(),
        });
    }
    assert_eq!(log.lock().unwrap().join(" "), expected);
}

#[tokio::test(start_paused = true)]
async fn it_lists_by_pages_and_resumes_each_watch_where_the_last_ended() {
    let bookmark = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"resourceVersion": "9"}});
    let script = [
        page(&["a@3"], "5", "x"),
        page(&["b@1"], "5", ""),
        Reply::Lines(vec![event("MODIFIED", object("a@6")), event("DELETED", object("b@7"))], 15),
        page(&[], "7", ""),
        Reply::Lines(vec![event("BOOKMARK", bookmark)], 15),
        page(&["b@10"], "10", ""),
    ];
    check(script, "[ list +a page@x +b ] watch@5 +a -b up check:b watch@7 check:b watch@9").await;
}

#[tokio::test(start_paused = true)]
async fn a_list_that_fails_midway_never_ends_and_starts_again() {
    for fault in [Reply::Status(410), Reply::Status(500), Reply::Hang, Reply::Lines(vec![json!("junk")], 0)] {
        let script = [page(&["a@3"], "5", "x"), fault, page(&["b@1"], "8", "")];
        check(script, "[ list +a page@x ! [ list +b ] watch@8").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_busy_server_is_asked_for_the_same_page_when_it_says() {
    let script = || [page(&["a@3"], "5", "x"), Reply::Busy, Reply::Busy, page(&["b@1"], "5", "")];
    let start = Instant::now();
    check(script(), "[ list +a page@x ! page@x ! page@x +b ] watch@5").await;
    assert!((14..=21).contains(&start.elapsed().as_secs()));

    let (log, start, more) = (Log::default(), Instant::now(), stream::AbortHandle::new_pair().0);
    let listed = nodes().list(&serve(script(), &log, more.clone()), &Typed::<Value>::default()).await;
    assert_eq!(listed.unwrap(), [object("a@3"), object("b@1")]);
    assert_eq!(log.lock().unwrap().join(" "), "list page@x page@x page@x");
    assert!((14..=21).contains(&start.elapsed().as_secs()));

    let endless = serve([(); 100].map(|()| Reply::Busy), &log, more);
    assert_eq!(nodes().list(&endless, &Typed::<Value>::default()).await.unwrap_err().code(), Some(429));
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_is_refused_is_down_until_another_has_settled() {
    for fault in [Reply::Status(403), Reply::Status(429), Reply::Busy] {
        let script = [only_a(), quiet(15), only_a(), fault, only_a(), quiet(15)];
        check(script, "[ list +a ] watch@5 up check:a watch@5 down ! check:a watch@5 up check:a").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_fails_in_any_other_way_leads_to_a_list() {
    let error = |code| Reply::Lines(vec![event("ERROR", json!({"code": code}))], 0);
    let unreadable = Reply::Lines(vec![json!({"type": "ADDED"})], 15);
    for fault in [Reply::Status(410), Reply::Status(504), Reply::Hang, quiet(0), error(410), error(500), unreadable] {
        check([only_a(), fault, only_a()], "[ list +a ] watch@5 ! check:a [ list").await;
    }
    check([only_a(), quiet(100_000), only_a()], "[ list +a ] watch@5 up down ! check:a [ list").await;
}

#[tokio::test(start_paused = true)]
async fn a_server_that_went_back_is_found_out_though_nothing_failed() {
    for (seconds, answer, outcome) in [
        (15, page(&["a@3"], "4", ""), "down BACK [ list"),
        // Its version has caught up, but the last change is undone.
        (15, page(&["a@2"], "50", ""), "down BACK [ list"),
        (15, page(&[], "50", ""), "down [ list"),
        (15, page(&["a@49"], "50", ""), "watch@5"),
        (5, page(&["a@49"], "50", ""), "down [ list"),
        (5, page(&["a@3"], "50", ""), "watch@5"),
    ] {
        check([only_a(), quiet(seconds), answer], &format!("[ list +a ] watch@5 up check:a {outcome}")).await;
    }
    let deletion = Reply::Lines(vec![event("DELETED", object("a@6"))], 15);
    check([only_a(), deletion, page(&["a@3"], "50", "")], "[ list +a ] watch@5 -a up check:a down BACK [ list").await;
    check([page(&[], "5", ""), quiet(15), page(&[], "4", "")], "[ list ] watch@5 up check: down BACK [ list").await;
}
