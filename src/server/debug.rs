//! The debug route: evaluates one placement on a copy of the engine, for a caller with a right in its namespace.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use api::text::quote;
use api::{Kind, Metadata, schema};
use axum::Router;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use engine::select::cel::STACK_BYTES;
use engine::{Engine, Inspector, Key, Uninspected};
use http::{Method, StatusCode, header};
use http_body_util::LengthLimitError;
use plan::explain::Trace;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

use super::Shared;
use super::access::{Denial, Right};
use crate::clock;

const PATH: &str = "/debug/placements/";
const LARGEST_BODY: usize = 1 << 20;
/// Each takes a copy of the engine and a thread.
const AT_ONCE: usize = 2;
/// Each of these may hold a body.
const MOST_WAITING: usize = 32;
/// For the body, the wait for a turn and the evaluation together.
const TIME_LIMIT: Duration = Duration::from_secs(30);
/// The reply has a number for each prioritizer and eligible cluster, and a placement may list thousands of both.
const MOST_SCORES: usize = 1_000_000;
/// No placement on a hub can have this name.
const UNNAMED: &str = "(unnamed)";

struct Turns {
    /// Apart from `waiting`, so that slow uploads by callers without the right block no GET.
    uploading: Semaphore,
    waiting: Semaphore,
    running: Arc<Semaphore>,
}

enum Question {
    Existing(Key),
    Posted(Bytes),
}

struct Refusal(StatusCode, String);

pub fn routes() -> Router<Shared> {
    let turns = Arc::new(Turns {
        uploading: Semaphore::new(MOST_WAITING),
        waiting: Semaphore::new(MOST_WAITING),
        running: Arc::new(Semaphore::new(AT_ONCE)),
    });
    let handler = any(|State(shared): State<Shared>, request: Request| async move {
        let late = || Refusal::unavailable(format!("there was no answer within {} seconds", TIME_LIMIT.as_secs()));
        let reply = timeout(TIME_LIMIT, serve(&shared, &turns, request)).await.map_err(|_| late())??;
        Ok::<_, Refusal>(([(header::CONTENT_TYPE, "application/json")], reply))
    });
    Router::new().route(PATH, handler.clone()).route(&format!("{PATH}{{*key}}"), handler)
}

async fn serve(shared: &Shared, turns: &Turns, request: Request) -> Result<Vec<u8>, Refusal> {
    let (head, body) = request.into_parts();
    let user = shared.gate.authenticate(&head.headers).await?;
    let busy = || Refusal(StatusCode::TOO_MANY_REQUESTS, "too many debug requests are waiting".into());
    let (question, right) = match head.method {
        Method::GET => existing(head.uri.path())?,
        Method::POST => {
            let _place = turns.uploading.try_acquire().map_err(|_| busy())?;
            posted(body).await?
        }
        _ => return Err(Refusal(StatusCode::METHOD_NOT_ALLOWED, "use GET or POST".into())),
    };
    shared.gate.authorize(&user, right).await?;
    let _place = turns.waiting.try_acquire().map_err(|_| busy())?;
    if !shared.controller.is_ready() {
        return Err(Refusal::unavailable("the hub's objects are not listed yet"));
    }

    let stopping = || Refusal::unavailable("the controller is stopping");
    let turn = turns.running.clone().acquire_owned().await.map_err(|_| stopping())?;
    let engine = shared.controller.inspect(Engine::clone).await.ok_or_else(stopping)?;
    let (reply, replied) = oneshot::channel();
    // The thread keeps the turn, and gives up soon after the caller or the time limit does.
    let work = move || {
        let answer = answer(engine, question, &|| !reply.is_closed());
        drop((turn, reply.send(answer)));
    };
    let thread = thread::Builder::new().name("debug".into()).stack_size(STACK_BYTES).spawn(work);
    thread.map_err(|error| Refusal::unavailable(format!("can't start a thread: {error}")))?;
    replied.await.map_err(|_| Refusal(StatusCode::INTERNAL_SERVER_ERROR, "the evaluation failed".into()))?
}

fn existing(path: &str) -> Result<(Question, Right), Refusal> {
    let key = path.strip_prefix(PATH).and_then(|key| key.split_once('/'));
    let (namespace, name) = key
        .filter(|(namespace, name)| !namespace.is_empty() && !name.is_empty() && !name.contains('/'))
        .ok_or_else(|| Refusal::bad(format!("the path must be {PATH}<namespace>/<name>")))?;
    Ok((Question::Existing(Key::new(namespace, name)), Right::on_placements("get", namespace, name)))
}

/// Reads only the namespace. The rest waits until the caller is known to have the right.
async fn posted(body: Body) -> Result<(Question, Right), Refusal> {
    #[derive(Deserialize)]
    struct Head {
        metadata: Place,
    }
    #[derive(Deserialize)]
    struct Place {
        #[serde(default)]
        namespace: String,
    }

    let body = to_bytes(body, LARGEST_BODY).await.map_err(|error| match error.into_inner() {
        error if error.is::<LengthLimitError>() => {
            Refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {} MiB", LARGEST_BODY >> 20))
        }
        error => Refusal::bad(format!("can't read the body: {error}")),
    })?;
    // A key that is given twice is refused here, so the namespace that is checked is the one that is used.
    let Head { metadata: Place { namespace } } = serde_json::from_slice(&body).map_err(Refusal::no_placement)?;
    if namespace.is_empty() {
        return Err(Refusal::bad("metadata.namespace is required"));
    }
    Ok((Question::Posted(body), Right::on_placements("create", &namespace, "")))
}

fn answer(engine: Engine, question: Question, go_on: &dyn Fn() -> bool) -> Result<Vec<u8>, Refusal> {
    let mut inspector = Inspector::new(engine, clock::now());
    let key = match question {
        Question::Existing(key) => key,
        Question::Posted(body) => {
            let placement = admit(&body)?;
            let key = Key::of(&placement.metadata);
            inspector.suppose(placement);
            key
        }
    };
    let inspection = inspector.inspect(&key, go_on).map_err(|cause| match cause {
        Uninspected::Unknown => Refusal(StatusCode::NOT_FOUND, format!("there is no placement {}", quote(&key.name))),
        Uninspected::Interrupted => Refusal::unavailable("the evaluation was given up"),
    })?;
    if inspection.cx.policy.prioritizers.len() * inspection.candidates.len() > MOST_SCORES {
        return Err(Refusal::bad(format!("the reply could have over {MOST_SCORES} scores; use placewright explain")));
    }
    serde_json::to_vec(&Trace::new(&inspection))
        .map_err(|error| Refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}

/// The placement as an API server would store it, without what only a server may set.
fn admit(body: &[u8]) -> Result<api::Placement, Refusal> {
    let mut value: Value = serde_json::from_slice(body).map_err(Refusal::no_placement)?;
    if let Some(kind) = value.get("kind").filter(|kind| *kind != Kind::Placement.name()) {
        return Err(Refusal::bad(format!("kind: must be Placement, not {}", quote(kind.as_str().unwrap_or_default()))));
    }
    value.as_object_mut().and_then(|fields| fields.remove("status"));
    let metadata = value.get_mut("metadata").and_then(Value::as_object_mut);
    let metadata = metadata.ok_or_else(|| Refusal::bad("metadata: must be an object"))?;
    let is_named = metadata.get("name").is_some_and(|name| name != "");
    if !is_named {
        metadata.insert("name".into(), "unnamed".into());
    }
    if let Some(violation) = schema::of(Kind::Placement).apply(&mut value).first() {
        return Err(Refusal::bad(format!("{}: {}", violation.path, violation.problem)));
    }
    let api::Placement { metadata, spec, .. } = serde_json::from_value(value).map_err(Refusal::no_placement)?;
    let Metadata { name, namespace, labels, annotations, .. } = metadata;
    let name = if is_named { name } else { UNNAMED.into() };
    let metadata = Metadata { name, namespace, labels, annotations, ..Metadata::default() };
    Ok(api::Placement { metadata, spec, status: None })
}

impl Refusal {
    fn bad(message: impl Into<String>) -> Self {
        Self(StatusCode::BAD_REQUEST, message.into())
    }

    fn no_placement(error: serde_json::Error) -> Self {
        Self::bad(format!("the body is not a Placement in JSON: {error}"))
    }

    fn unavailable(message: impl Into<String>) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, message.into())
    }
}

impl From<Denial> for Refusal {
    fn from(denial: Denial) -> Self {
        Self(denial.status(), denial.message().into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, error) = self;
        let header = match status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::METHOD_NOT_ALLOWED => Some([(header::ALLOW, "GET, POST")]),
            _ => None,
        };
        (status, header, axum::Json(json!({"error": error}))).into_response()
    }
}
