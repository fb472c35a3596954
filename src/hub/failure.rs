//! Why a request brought no result.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use http::{HeaderMap, StatusCode, header};
use kube::core::Status;

const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);

#[derive(Debug, Default)]
pub struct Failure {
    /// Absent if the server didn't answer.
    pub status: Option<StatusCode>,
    pub retry_after: Option<Duration>,
    /// The server's own words, if it answered.
    pub message: String,
    /// The request's verb and path, if an `Api` made it.
    pub request: Option<String>,
    /// The name of the object that the server says the failure is about.
    pub(super) subject: Option<String>,
}

impl Failure {
    pub fn unanswered(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn unreadable(error: impl fmt::Display) -> Self {
        Self::unanswered(format!("can't read the answer: {error}"))
    }

    pub(super) fn unsendable(error: impl fmt::Display) -> Self {
        Self::unanswered(format!("can't make the request: {error}"))
    }

    /// A proxy's body is not a Status.
    pub(super) fn refused(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let parsed = serde_json::from_str(body).ok().filter(|parsed: &Status| !parsed.message.is_empty());
        let failure = parsed.map_or_else(|| Self::unanswered(body.trim()), Self::from);
        let seconds = headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.trim().parse().ok());
        Self { status: Some(status), retry_after: seconds.map(retry_after).or(failure.retry_after), ..failure }
    }

    pub fn code(&self) -> Option<u16> {
        self.status.map(|status| status.as_u16())
    }

    pub fn is_conflict(&self) -> bool {
        self.status == Some(StatusCode::CONFLICT)
    }

    /// A server that is starting, or a proxy, answers 404 for objects that exist. It doesn't name them, though.
    pub fn is_absence_of(&self, name: &str) -> bool {
        self.status == Some(StatusCode::NOT_FOUND) && self.subject.as_deref() == Some(name)
    }

    /// If the server is only busy, how long it wants to be left alone.
    pub fn busy_for(&self) -> Option<Duration> {
        let pause = match self.code()? {
            429 => self.retry_after.unwrap_or(Duration::from_secs(1)),
            500.. => self.retry_after?,
            _ => return None,
        };
        Some(pause.max(Duration::from_millis(100)))
    }
}

fn retry_after(seconds: u64) -> Duration {
    Duration::from_secs(seconds).min(LONGEST_RETRY_AFTER)
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let (subject, seconds) = status.details.map(|details| (details.name, details.retry_after_seconds)).unzip();
        Self {
            status: StatusCode::from_u16(status.code).ok(),
            retry_after: seconds.filter(|seconds| *seconds > 0).map(|seconds| retry_after(seconds.into())),
            message: status.message,
            request: None,
            subject,
        }
    }
}

/// For the errors of an `Api` over [`Client::for_apis`](super::Client::for_apis).
impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Service(error) => error.downcast().map_or_else(Self::unsendable, |failure| *failure),
            kube::Error::SerdeError(error) => Self::unreadable(error),
            error => Self::unsendable(error),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(status) = self.status {
            write!(f, "{status}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl Error for Failure {}
