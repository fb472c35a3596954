//! Which taints a placement puts up with, and for how long.

use api::FieldError;
use api::text::{quote, suggest};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::cache::Taint;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Toleration(api::Toleration);

impl From<api::Toleration> for Toleration {
    fn from(wire: api::Toleration) -> Self {
        Self(wire)
    }
}

impl Toleration {
    pub(super) fn compile(wire: &api::Toleration, path: &str) -> Result<Self, FieldError> {
        let exists = wire.operator == "Exists";
        if wire.key.is_empty() && !exists {
            let hint = match suggest(&wire.operator, ["Exists"]) {
                Some(likely) => format!("; did you mean {} in place of {}?", quote(likely), quote(&wire.operator)),
                None => String::new(),
            };
            return Err(FieldError::new(
                format!("{path}.operator"),
                format!("must be Exists when there is no key{hint}"),
            ));
        }
        if exists && !wire.value.is_empty() {
            return Err(FieldError::new(format!("{path}.value"), "must be empty when the operator is Exists"));
        }
        Ok(Self(wire.clone()))
    }

    pub fn wire(&self) -> &api::Toleration {
        &self.0
    }

    /// When this toleration stops covering the taint, or None if it doesn't match.
    pub fn end(&self, taint: &Taint) -> Option<Timestamp> {
        let Self(wire) = self;
        let value_matches = match wire.operator.as_str() {
            "Exists" => true,
            "" | "Equal" => wire.value == taint.value,
            _ => false,
        };
        let key_matches = wire.key.is_empty() || *wire.key == *taint.key;
        let effect_matches = wire.effect.is_empty() || wire.effect == taint.effect.name();
        (value_matches && key_matches && effect_matches).then(|| match (wire.toleration_seconds, taint.added) {
            (None, _) => Timestamp::MAX,
            (Some(_), None) => Timestamp::MIN,
            (Some(seconds), Some(added)) => {
                let limit = if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX };
                added.checked_add(SignedDuration::from_secs(seconds)).unwrap_or(limit)
            }
        })
    }
}
