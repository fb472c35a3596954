//! Kubernetes quantities: the text on the wire, and its exact value.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use placewright_cel::quantity;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize};

use super::IntOrString;
use super::text::{printable, quote};
use super::wire::{NumberOrText, Scalar};

pub(super) const QUANTITY_PATTERN: &str = concat!(
    r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))",
    r"(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$"
);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} is not a quantity such as 4, 500m or 16Gi", quote(.0))]
pub struct QuantityError(String);

/// A quantity as it was written, which may be invalid. An integer on the wire becomes its digits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Quantity(pub String);

impl Quantity {
    pub fn amount(&self) -> Result<Amount, QuantityError> {
        self.0.parse()
    }

    pub fn approx_f64(&self) -> Option<f64> {
        quantity::approx_f64(&self.0)
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&printable(&self.0))
    }
}

impl From<&str> for Quantity {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self(match from.deserialize_any(NumberOrText)? {
            Scalar::Int(int) => int.to_string(),
            Scalar::Float(float) => float.to_string(),
            Scalar::Text(text) => text,
        }))
    }
}

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = IntOrString::json_schema(generator);
        schema.insert("pattern".into(), QUANTITY_PATTERN.into());
        schema
    }
}

/// The exact value of a quantity, in billionths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amount(i128);

impl Amount {
    pub const ZERO: Self = Self(0);

    pub const fn from_nanos(nanos: i128) -> Self {
        Self(nanos)
    }

    pub const fn nanos(self) -> i128 {
        self.0
    }

    #[must_use]
    pub const fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    #[must_use]
    pub const fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    #[must_use]
    pub const fn times(self, factor: u64) -> Self {
        Self(self.0.saturating_mul(factor as i128))
    }

    /// How often `part` fits into this.
    pub fn holds(self, part: Self) -> u64 {
        self.0.max(0).checked_div(part.0).and_then(|times| times.try_into().ok()).unwrap_or(u64::MAX)
    }
}

impl FromStr for Amount {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        quantity::nanos(text).map(Self).ok_or_else(|| QuantityError(text.to_owned()))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&quantity::shortest(self.0))
    }
}
