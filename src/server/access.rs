//! Asks the hub who a caller is, and what they may do.

use std::fmt::Debug;
use std::sync::{Arc, Once};
use std::time::Duration;

use api::text::quote;
use api::{GROUP, Kind};
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, StatusCode, header};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, UserInfo};
use k8s_openapi::api::authorization::v1::{
    NonResourceAttributes, ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec,
};
use kube::api::PostParams;
use kube::{Api, Resource};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::hub::{Client, Complaints, Failure};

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
    /// With no user yet.
    question: SubjectAccessReviewSpec,
    description: String,
}

impl Right {
    pub fn get_url(path: &str) -> Self {
        let url = NonResourceAttributes { verb: Some("get".into()), path: Some(path.into()) };
        let question = SubjectAccessReviewSpec { non_resource_attributes: Some(url), ..Default::default() };
        Self { question, description: format!("get {}", quote(path)) }
    }

    /// On one placement, or with an empty name on all in the namespace.
    pub fn on_placements(verb: &str, namespace: &str, name: &str) -> Self {
        let resource = Kind::Placement.plural();
        let description = format!("{verb} {resource} in the namespace {}", quote(namespace));
        let [verb, group, resource, namespace, name] =
            [verb, GROUP, resource, namespace, name].map(|it| Some(it.into()));
        let objects = ResourceAttributes { verb, group, resource, namespace, name, ..Default::default() };
        Self {
            question: SubjectAccessReviewSpec { resource_attributes: Some(objects), ..Default::default() },
            description,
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
    apis: kube::Client,
    turns: Arc<Semaphore>,
    complaints: Arc<Mutex<Complaints>>,
    advice: Arc<Once>,
}

impl Gate {
    pub fn new(hub: Client) -> Self {
        let turns = Arc::new(Semaphore::new(REVIEWS_AT_ONCE));
        Self { apis: hub.for_apis(|| REVIEW_LIMIT), turns, complaints: Arc::default(), advice: Arc::new(Once::new()) }
    }

    pub async fn authenticate(&self, headers: &HeaderMap) -> Result<UserInfo, Denial> {
        let token = bearer_token(headers).ok_or(Denial::Unauthenticated)?;
        let spec = TokenReviewSpec { token: Some(token.into()), audiences: None };
        let status = self.review(TokenReview { spec, ..TokenReview::default() }).await?.status.unwrap_or_default();
        status.user.filter(|_| status.authenticated == Some(true)).ok_or(Denial::Unauthenticated)
    }

    pub async fn authorize(&self, user: &UserInfo, right: Right) -> Result<(), Denial> {
        let UserInfo { username, uid, groups, extra } = user.clone();
        let spec = SubjectAccessReviewSpec { user: username.clone(), uid, groups, extra, ..right.question };
        let review = self.review(SubjectAccessReview { spec, ..SubjectAccessReview::default() }).await?;
        if review.status.is_some_and(|status| status.allowed) {
            return Ok(());
        }
        let name = quote(username.as_deref().unwrap_or_default());
        Err(Denial::Forbidden(format!("the user {name} may not {}", right.description)))
    }

    /// Gives it back with its status.
    async fn review<K>(&self, review: K) -> Result<K, Denial>
    where
        K: Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned,
    {
        let _turn = timeout(REVIEW_LIMIT, self.turns.acquire()).await.map_err(|_| Denial::Unavailable)?;
        let answer = Api::all(self.apis.clone()).create(&PostParams::default(), &review).await;
        answer.map_err(Failure::from).map_err(|failure| {
            match (failure.code(), &*K::kind(&())) {
                (Some(403), "TokenReview") => self.advice.call_once(|| tracing::warn!("{NO_TOKEN_REVIEWS}")),
                (_, kind) => self.complaints.lock().warn(&format!("can't create a {kind}: {failure}")),
            }
            Denial::Unavailable
        })
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(token.trim())
        .filter(|token| scheme.eq_ignore_ascii_case("bearer") && (1..=LONGEST_TOKEN).contains(&token.len()))
}
