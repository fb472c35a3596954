//! Asks the hub who a caller is, and what they may do.

use std::sync::{Arc, Mutex, Once, PoisonError};
use std::time::Duration;

use api::text::quote;
use api::{GROUP, Kind};
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, Method, StatusCode, header};
use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::hub::{Client, Complaints};

const REVIEW_LIMIT: Duration = Duration::from_secs(10);
/// Anyone who can reach the port can cause a review, and must not be able to flood the hub with them.
const REVIEWS_AT_ONCE: usize = 4;
const LONGEST_TOKEN: usize = 64 << 10;
/// OCM's ClusterRole lacks this right before v1.3.
const NO_TOKEN_REVIEWS: &str = "/metrics and the debug route answer 503, as the right to create TokenReviews is \
    missing. Bind a ClusterRole with the rule {apiGroups: [authentication.k8s.io], resources: [tokenreviews], \
    verbs: [create]} to this controller's ServiceAccount";

/// Something that RBAC can allow.
pub struct Right {
    field: &'static str,
    attributes: Value,
    description: String,
}

impl Right {
    pub fn get_url(path: &str) -> Self {
        let attributes = json!({"verb": "get", "path": path});
        Self { field: "nonResourceAttributes", attributes, description: format!("get {}", quote(path)) }
    }

    /// On one placement, or with an empty name on all in the namespace.
    pub fn on_placements(verb: &str, namespace: &str, name: &str) -> Self {
        let resource = Kind::Placement.plural();
        Self {
            field: "resourceAttributes",
            attributes: json!({"verb": verb, "group": GROUP, "resource": resource, "namespace": namespace, "name": name}),
            description: format!("{verb} {resource} in the namespace {}", quote(namespace)),
        }
    }
}

#[derive(Debug)]
pub enum Denial {
    Unauthenticated,
    Forbidden(String),
    /// The hub could not be asked.
    Unavailable,
}

impl Denial {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Unauthenticated => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    pub fn message(&self) -> &str {
        match self {
            Self::Unauthenticated => "a valid bearer token is needed",
            Self::Forbidden(message) => message,
            Self::Unavailable => "the hub can't be asked about the token now",
        }
    }
}

impl IntoResponse for Denial {
    fn into_response(self) -> Response {
        let challenge = matches!(self, Self::Unauthenticated).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.status(), challenge, format!("{}\n", self.message())).into_response()
    }
}

/// Keeps no answer, so a revoked token or right stops working at once.
#[derive(Clone)]
pub struct Gate {
    hub: Client,
    turns: Arc<Semaphore>,
    complaints: Arc<Mutex<Complaints>>,
    advice: Arc<Once>,
}

impl Gate {
    pub fn new(hub: Client) -> Self {
        let turns = Arc::new(Semaphore::new(REVIEWS_AT_ONCE));
        Self { hub, turns, complaints: Arc::default(), advice: Arc::new(Once::new()) }
    }

    pub async fn authenticate(&self, headers: &HeaderMap) -> Result<UserInfo, Denial> {
        let token = bearer_token(headers).ok_or(Denial::Unauthenticated)?;
        let status = self.review("authentication.k8s.io/v1", "TokenReview", json!({"token": token})).await?;
        let user = status.get("user").filter(|_| status.get("authenticated") == Some(&Value::Bool(true)));
        user.and_then(|user| serde_json::from_value(user.clone()).ok()).ok_or(Denial::Unauthenticated)
    }

    pub async fn authorize(&self, user: &UserInfo, right: Right) -> Result<(), Denial> {
        let UserInfo { username, uid, groups, extra } = user;
        let spec =
            json!({"user": username, "uid": uid, "groups": groups, "extra": extra, right.field: right.attributes});
        let status = self.review("authorization.k8s.io/v1", "SubjectAccessReview", spec).await?;
        if status.get("allowed") == Some(&Value::Bool(true)) {
            return Ok(());
        }
        let name = quote(username.as_deref().unwrap_or_default());
        Err(Denial::Forbidden(format!("the user {name} may not {}", right.description)))
    }

    /// Creates a review and gives its status.
    async fn review(&self, api_version: &str, kind: &str, spec: Value) -> Result<Value, Denial> {
        let _turn = timeout(REVIEW_LIMIT, self.turns.acquire()).await.map_err(|_| Denial::Unavailable)?;
        let path = format!("/apis/{api_version}/{}s", kind.to_lowercase());
        let review = json!({"apiVersion": api_version, "kind": kind, "spec": spec});
        match self.hub.exchange(Method::POST, &path, Some(&review), REVIEW_LIMIT).await {
            Ok(mut answer) => Ok(answer.get_mut("status").map(Value::take).unwrap_or_default()),
            Err(failure) if failure.code() == Some(403) && kind == "TokenReview" => {
                self.advice.call_once(|| tracing::warn!("{NO_TOKEN_REVIEWS}"));
                Err(Denial::Unavailable)
            }
            Err(failure) => {
                let mut complaints = self.complaints.lock().unwrap_or_else(PoisonError::into_inner);
                complaints.warn(&format!("can't create a {kind}: {failure}"));
                Err(Denial::Unavailable)
            }
        }
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(token.trim())
        .filter(|token| scheme.eq_ignore_ascii_case("bearer") && (1..=LONGEST_TOKEN).contains(&token.len()))
}
