//! Gets an agent's token from the hub: one that the agent renews, or one that doesn't expire.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::api::{DynamicObject, PostParams};
use serde_json::json;

use super::credentials::{ACCOUNT, find_account};
use super::objects;
use crate::agent::token::Token;
use crate::cli::output::warn;
use crate::cli::session::Session;

const PERMANENT_SECRET: &str = "placewright-agent-token";
const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(200);

/// It warns if the hub grants less time than is asked for.
pub fn expiring(hub: &Session, cluster: &str, lifetime: Duration) -> Result<Token> {
    let token = hub.runtime.block_on(Token::request(&hub.client, cluster, ACCOUNT, lifetime))?;
    if let Some(granted) = token.lifetime.filter(|granted| *granted < lifetime) {
        let [asked, granted, least_left] = [lifetime, granted, granted / 3 * 2].map(SignedDuration::try_from);
        warn(format_args!(
            "the hub grants tokens for {:#}, not {:#}. The agent renews its token, but if {cluster} is away for more \
             than {:#} it may be locked out until it joins again. --permanent-token gives one that doesn't expire",
            granted?, asked?, least_left?
        ));
    }
    Ok(token)
}

/// The hub's kube-controller-manager writes it to a Secret, and it is good for as long as that exists.
pub fn permanent(hub: &Session, cluster: &str) -> Result<Token> {
    match find_permanent(hub, cluster)? {
        Some(token) if is_valid(hub, &token)? => return Ok(token),
        // A Secret from a backup has the token of another ServiceAccount, and nothing would replace that.
        _ => revoke_permanent(hub, cluster)?,
    }
    let mut secret = permanent_secret(cluster).data(json!({"type": "kubernetes.io/service-account-token"}));
    secret.metadata.annotations = Some([("kubernetes.io/service-account.name".into(), ACCOUNT.into())].into());
    objects::apply(hub, &[secret])?;
    let started = Instant::now();
    loop {
        if let Some(token) = find_permanent(hub, cluster)? {
            return Ok(token);
        }
        ensure!(
            started.elapsed() < PATIENCE,
            "the hub has put no token in the Secret {cluster}/{PERMANENT_SECRET}. Does its kube-controller-manager run?"
        );
        sleep(POLL);
    }
}

pub fn find_permanent(hub: &Session, cluster: &str) -> Result<Option<Token>> {
    let secret = hub.find(&Api::<Secret>::namespaced(hub.apis.clone(), cluster), PERMANENT_SECRET)?;
    Ok(secret.and_then(|secret| Token::parse(str::from_utf8(&secret.data?.get("token")?.0).ok()?)))
}

pub fn revoke_permanent(hub: &Session, cluster: &str) -> Result<()> {
    objects::delete(hub, &[permanent_secret(cluster)]).map(drop)
}

pub fn permanent_secret(cluster: &str) -> DynamicObject {
    objects::named::<Secret>(PERMANENT_SECRET).within(cluster)
}

/// Whether the hub takes the token, and will for more than a moment. The hub stores no TokenReview.
pub fn is_valid(hub: &Session, token: &Token) -> Result<bool> {
    let spec = TokenReviewSpec { token: Some(token.text.clone()), audiences: None };
    let review = TokenReview { spec, ..TokenReview::default() };
    let review = hub.wait(Api::all(hub.apis.clone()).create(&PostParams::default(), &review));
    let status = review.context("can't check the token that the cluster has")?.status.unwrap_or_default();
    // The hub remembers for some seconds that a token was good, also if its ServiceAccount is gone.
    let account = find_account(hub, &token.namespace)?;
    let is_same_account = account.zip(status.user).is_some_and(|(account, user)| account.metadata.uid == user.uid);
    Ok(status.authenticated == Some(true) && is_same_account)
}
