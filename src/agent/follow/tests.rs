//! The faults of lists and watches, played by a scripted server on a paused clock.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use futures::{StreamExt, stream};
use http::{StatusCode, Uri};
use serde_json::{Value, json};

use super::*;

enum Reply {
    /// Sends the lines, and ends after this many seconds.
    Lines(Vec<Value>, u64),
    Status(u16),
    Hang,
}

fn node(name: &str, version: &str) -> Value {
    json!({"metadata": {"name": name, "resourceVersion": version}})
}

fn page(name: &str, version: &str, next: &str) -> Reply {
    let page = json!({"metadata": {"resourceVersion": version, "continue": next}, "items": [node(name, "1")]});
    Reply::Lines(vec![page], 0)
}

fn event(kind: &str, object: Value) -> Value {
    json!({"type": kind, "object": object})
}

fn summary(uri: &Uri) -> String {
    let parameter = |name| uri.query().unwrap().split('&').find_map(|pair| pair.strip_prefix(name));
    match (parameter("watch="), parameter("continue=")) {
        (Some(_), _) => format!("watch@{}", parameter("resourceVersion=").unwrap()),
        (None, Some(token)) => format!("page@{token}"),
        (None, None) => format!("list/{}", parameter("limit=").unwrap()),
    }
}

/// Plays the replies in turn, and compares the requests and the changes reported, up to the first request left over.
async fn check(script: impl Into<VecDeque<Reply>>, expected: &str) {
    let (script, log) = (Arc::new(Mutex::new(script.into())), Arc::new(Mutex::new(Vec::new())));
    let (done, requests) = (Arc::new(tokio::sync::Notify::new()), Arc::clone(&log));
    let finished = Arc::clone(&done);
    let server = Router::new().fallback(async move |uri: Uri| {
        requests.lock().unwrap().push(summary(&uri));
        let reply = script.lock().unwrap().pop_front();
        match reply {
            Some(Reply::Lines(lines, seconds)) => {
                let lines = stream::iter(lines).map(|line| format!("{line}\n"));
                let end = stream::once(sleep(Duration::from_secs(seconds))).map(|()| String::new());
                (StatusCode::OK, Body::from_stream(lines.chain(end).map(Ok::<_, Infallible>)))
            }
            Some(Reply::Status(code)) => (StatusCode::from_u16(code).unwrap(), Body::empty()),
            Some(Reply::Hang) => std::future::pending().await,
            None => {
                done.notify_one();
                std::future::pending().await
            }
        }
    });
    let client = Client::new(server, "default");
    let following = follow(&client, |change: Change<Node>| {
        log.lock().unwrap().push(match change {
            Change::ListStarted => "[".into(),
            Change::ListEnded => "]".into(),
            Change::Applied(node) => format!("+{}", node.metadata.name),
            Change::Deleted(node) => format!("-{}", node.metadata.name),
            Change::Watching(true) => "up".into(),
            Change::Watching(false) => "down".into(),
        });
    });
    tokio::select! {
        never = following => match never {},
        () = finished.notified() => assert_eq!(log.lock().unwrap().join(" "), expected),
    }
}

#[tokio::test(start_paused = true)]
async fn it_lists_by_pages_and_resumes_each_watch_where_the_last_ended() {
    let bookmark = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"resourceVersion": "9"}});
    let changes = vec![event("MODIFIED", node("a", "6")), event("DELETED", node("b", "7"))];
    let quiet = vec![event("BOOKMARK", bookmark)];
    let script = [page("a", "5", "x"), page("b", "5", ""), Reply::Lines(changes, 60), Reply::Lines(quiet, 60)];
    check(script, "[ list/250 +a page@x +b ] watch@5 +a -b up watch@7 watch@9").await;
}

#[tokio::test(start_paused = true)]
async fn a_list_that_fails_midway_never_ends_and_starts_again() {
    for fault in [Reply::Status(410), Reply::Status(500), Reply::Hang, Reply::Lines(vec![json!("junk")], 0)] {
        check([page("a", "5", "x"), fault, page("b", "8", "")], "[ list/250 +a page@x [ list/250 +b ] watch@8").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_fails_or_goes_silent_is_down_until_another_has_settled() {
    let quiet = |seconds| Reply::Lines(vec![], seconds);
    for fault in [Reply::Status(403), Reply::Status(503), Reply::Hang, quiet(0), quiet(100_000)] {
        let script = [page("a", "5", ""), quiet(60), fault, quiet(60)];
        check(script, "[ list/250 +a ] watch@5 up watch@5 down watch@5 up watch@5").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_cannot_resume_leads_to_a_list_and_is_never_up() {
    let gone = event("ERROR", json!({"code": 410, "reason": "Expired"}));
    let broken = event("ERROR", json!({"code": 500}));
    let unreadable = event("ADDED", json!({"spec": 4}));
    for fault in [
        Reply::Status(410),
        Reply::Status(504),
        Reply::Lines(vec![gone], 0),
        Reply::Lines(vec![broken], 0),
        Reply::Lines(vec![unreadable], 60),
    ] {
        check([page("a", "5", ""), fault], "[ list/250 +a ] watch@5 [ list/250").await;
    }
}
