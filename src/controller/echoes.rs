//! Takes the echoes of our own writes out of a watch before they are decoded.
//!
//! An event whose object is byte for byte a write's reply tells the engine nothing new. Any other event passes, and so
//! does an echo that comes before its reply.

use std::collections::VecDeque;
use std::io::BufRead;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hyper::body::Bytes;

const MOST_REPLIES: usize = 64;
const OPENINGS: [&[u8]; 2] = [br#"{"type":"ADDED","object":"#, br#"{"type":"MODIFIED","object":"#];

/// Counts the lists that the engine was given.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Era(u64);

#[derive(Clone, Default)]
pub struct Echoes(Arc<Mutex<Replies>>);

#[derive(Default)]
struct Replies {
    era: Era,
    texts: VecDeque<String>,
}

impl Echoes {
    fn replies(&self) -> MutexGuard<'_, Replies> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn era(&self) -> Era {
        self.replies().era
    }

    /// A list may have missed the writes begun so far, and then it takes their echoes to put that right.
    pub fn note_list(&self) {
        let mut replies = self.replies();
        *replies = Replies { era: Era(replies.era.0 + 1), texts: VecDeque::new() };
    }

    /// The reply must be on its way to the engine. `began` is the era in which the engine asked for the write.
    pub fn expect(&self, began: Era, reply: String) {
        let mut replies = self.replies();
        if replies.era == began {
            if replies.texts.len() >= MOST_REPLIES {
                replies.texts.pop_front();
            }
            replies.texts.push_back(reply);
        }
    }

    fn take(&self, line: &[u8]) -> bool {
        let object = OPENINGS.iter().find_map(|opening| line.strip_prefix(*opening)?.strip_suffix(b"}\n"));
        let texts = &mut self.replies().texts;
        let position = texts.iter().rposition(|text| Some(text.as_bytes().trim_ascii_end()) == object);
        position.and_then(|position| texts.remove(position)).is_some()
    }

    /// For one watch's body: gives the whole lines that each piece completes, less the echoes.
    pub fn sieve(&self) -> impl FnMut(Bytes) -> Bytes + use<> {
        let (echoes, mut line) = (self.clone(), Vec::new());
        move |piece| {
            let (mut rest, mut kept) = (&piece[..], Vec::new());
            while rest.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
                if !echoes.take(&line) {
                    kept.extend_from_slice(&line);
                }
                line.clear();
            }
            kept.into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = r#"{"metadata":{"resourceVersion":"7"}}"#;

    fn event(kind: &str, object: &str) -> String {
        format!("{{\"type\":\"{kind}\",\"object\":{object}}}\n")
    }

    fn sift(echoes: &Echoes, body: &str, piece_bytes: usize) -> String {
        let pieces = body.as_bytes().chunks(piece_bytes).map(Bytes::copy_from_slice);
        String::from_utf8(pieces.flat_map(echoes.sieve()).collect()).unwrap()
    }

    #[test]
    fn only_the_echo_goes_however_the_body_is_cut() {
        let before = event("MODIFIED", &REPLY.replace('7', "6")) + &event("DELETED", REPLY);
        let after = event("BOOKMARK", REPLY) + &event("ADDED", r#"{"é":"\n"}"#);
        for kind in ["ADDED", "MODIFIED"] {
            let body = [before.as_str(), &event(kind, REPLY), &after].concat();
            for piece_bytes in 1..=body.len() {
                let echoes = Echoes::default();
                echoes.expect(echoes.era(), format!("{REPLY}\n"));
                assert_eq!(sift(&echoes, &body, piece_bytes), format!("{before}{after}"));
            }
        }
    }

    #[test]
    fn the_echo_of_a_write_that_began_before_a_list_passes() {
        let (echoes, echo) = (Echoes::default(), event("ADDED", REPLY));
        let began = echoes.era();
        echoes.expect(began, REPLY.into());
        echoes.note_list();
        echoes.expect(began, REPLY.into());
        assert_eq!(sift(&echoes, &echo, 100), echo);
    }

    #[test]
    fn replies_without_an_echo_are_forgotten() {
        let echoes = Echoes::default();
        (0..1000).for_each(|number| echoes.expect(echoes.era(), number.to_string()));
        assert_eq!(echoes.replies().texts.len(), MOST_REPLIES);
        assert_eq!(sift(&echoes, &(event("ADDED", "0") + &event("ADDED", "999")), 100), event("ADDED", "0"));
    }
}
