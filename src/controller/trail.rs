//! How far a leader's requests have got in one kind's versions, which may be ahead of its own watch.

use engine::Reply;

use crate::hub::Failure;

#[derive(Default)]
pub struct Trail {
    /// Of any reply.
    newest: u64,
    under_way: usize,
    /// Counts the requests that may have left or found a change at an unknown version: a deletion, or a lost reply.
    doubts: u64,
    /// How many of those came before a write whose version is known, and so is higher.
    overtaken: u64,
}

/// The trail as a request began.
pub struct Departure {
    writes: bool,
    newest: u64,
    doubts: u64,
}

impl Trail {
    /// A term begins with a view that has all of them, and after a restore their versions mean nothing.
    pub fn forget_ended(&mut self) {
        (self.newest, self.overtaken) = (0, self.doubts);
    }

    /// `watched` is the newest version that the watch has shown.
    pub fn begin(&mut self, writes: bool, watched: u64) -> Departure {
        self.under_way += 1;
        Departure { writes, newest: self.newest.max(watched), doubts: self.doubts }
    }

    /// There is no result if the request was cut off.
    pub fn end(&mut self, departure: Departure, result: Option<&Result<Reply, Failure>>) {
        self.under_way = self.under_way.saturating_sub(1);
        match result {
            Some(Ok(Reply::Found(object))) => match object.metadata().resource_version.parse() {
                Ok(version) => {
                    self.newest = self.newest.max(version);
                    // A write that changes nothing keeps the version that it expected.
                    if departure.writes && version > departure.newest {
                        self.overtaken = self.overtaken.max(departure.doubts);
                    }
                }
                Err(_) => self.doubts += 1,
            },
            Some(Ok(Reply::Conflict)) => {}
            Some(Err(failure)) if matches!(failure.code(), Some(400 | 401 | 403 | 413 | 422 | 429)) => {}
            None | Some(Err(_)) if !departure.writes => {}
            _ => self.doubts += 1,
        }
    }

    /// No request has written or read anything newer than this.
    pub fn bound(&self) -> Option<u64> {
        (self.under_way == 0 && self.overtaken == self.doubts).then_some(self.newest)
    }
}

#[cfg(test)]
mod tests {
    use api::Kind;
    use engine::Object;
    use http::StatusCode;
    use serde_json::json;

    use super::*;

    type End = Option<Result<Reply, Failure>>;

    fn found(version: u64) -> End {
        let json = json!({"metadata": {"name": "a", "resourceVersion": version.to_string()}}).to_string();
        Some(Ok(Reply::Found(Object::decode(Kind::PlacementDecision, &json).unwrap())))
    }

    fn failed(status: Option<StatusCode>) -> End {
        let mut failure = Failure::unanswered("");
        failure.status = status;
        Some(Err(failure))
    }

    /// The watch stands at 5.
    fn request(trail: &mut Trail, writes: bool, end: End) -> Option<u64> {
        let departure = trail.begin(writes, 5);
        assert_eq!(trail.bound(), None);
        trail.end(departure, end.as_ref());
        trail.bound()
    }

    #[test]
    fn a_write_at_an_unknown_version_leaves_no_bound_until_a_later_one_is_known() {
        for end in [Some(Ok(Reply::Gone)), failed(None), failed(Some(StatusCode::GATEWAY_TIMEOUT)), None] {
            let trail = &mut Trail::default();
            assert_eq!(request(trail, true, end), None);
            assert_eq!(request(trail, true, found(5)), None);
            assert_eq!(request(trail, false, found(6)), None);
            assert_eq!(request(trail, true, found(7)), Some(7));
        }
    }

    #[test]
    fn a_write_that_was_already_under_way_may_be_the_earlier_one() {
        let mut trail = Trail::default();
        let [write, deletion] = [(); 2].map(|()| trail.begin(true, 5));
        trail.end(deletion, Some(&Ok(Reply::Gone)));
        trail.end(write, found(6).as_ref());
        assert_eq!(trail.bound(), None);
        trail.forget_ended();
        assert_eq!(trail.bound(), Some(0));
    }

    #[test]
    fn a_request_that_surely_changed_nothing_keeps_the_bound() {
        let trail = &mut Trail::default();
        assert_eq!(request(trail, false, found(6)), Some(6));
        assert_eq!(request(trail, false, failed(None)), Some(6));
        assert_eq!(request(trail, true, Some(Ok(Reply::Conflict))), Some(6));
        assert_eq!(request(trail, true, failed(Some(StatusCode::TOO_MANY_REQUESTS))), Some(6));
    }
}
