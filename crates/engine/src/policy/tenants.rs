//! The limits that the hub's administrator sets for each namespace.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use api::text::quote;
use api::{Amount, Quantity};
use serde::Deserialize;

use crate::cache::{Amounts, Name};

const ALL_OTHERS: &str = "*";

#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub max_priority: Option<i32>,
    /// None if it would be empty.
    pub quota: Option<Arc<Amounts>>,
}

impl Limits {
    /// What the priority counts as.
    pub fn cap(&self, priority: i32) -> i32 {
        self.max_priority.map_or(priority, |most| most.min(priority))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tenants(Arc<BTreeMap<Name, Limits>>);

impl Tenants {
    /// A namespace that is named takes nothing from `*`.
    pub fn of(&self, namespace: &str) -> &Limits {
        static NONE: Limits = Limits { max_priority: None, quota: None };
        self.0.get(namespace).or_else(|| self.0.get(ALL_OTHERS)).unwrap_or(&NONE)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Written {
    max_priority: Option<i32>,
    quota: BTreeMap<String, Quantity>,
}

impl FromStr for Tenants {
    type Err = String;

    fn from_str(yaml: &str) -> Result<Self, String> {
        let written: Option<BTreeMap<String, Option<Written>>> =
            serde_saphyr::from_str(yaml).map_err(|error| error.without_snippet().to_string())?;
        let tenants = written.into_iter().flatten().map(|(namespace, written)| {
            let limits = limits(&namespace, written.unwrap_or_default());
            Ok((namespace.as_str().into(), limits.map_err(|problem| format!("{}: {problem}", quote(&namespace)))?))
        });
        Ok(Self(Arc::new(tenants.collect::<Result<_, String>>()?)))
    }
}

fn limits(namespace: &str, Written { max_priority, quota }: Written) -> Result<Limits, String> {
    // A pattern such as `team-*` would quietly limit no one.
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if namespace != ALL_OTHERS && (namespace.is_empty() || !namespace.chars().all(is_plain)) {
        return Err(format!("must be a namespace's name, or {ALL_OTHERS} for all others"));
    }
    let amounts = quota.into_iter().map(|(resource, quantity)| match quantity.amount() {
        Ok(amount) if amount >= Amount::ZERO => Ok((resource.into(), amount)),
        Ok(_) => Err(format!("the quota of {} must not be negative", quote(&resource))),
        Err(error) => Err(error.to_string()),
    });
    let quota: Amounts = amounts.collect::<Result<_, _>>()?;
    Ok(Limits { max_priority, quota: (!quota.is_empty()).then(|| Arc::new(quota)) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_has_its_own_limits_or_else_those_of_all_others() {
        let tenants: Tenants = "{'*': {maxPriority: 0}, ml: {quota: {cpu: 1.5, memory: 1Ki}}, ops: }".parse().unwrap();
        assert_eq!(["shop", "ml", "ops"].map(|namespace| tenants.of(namespace).cap(7)), [0, 7, 7]);
        let quota = tenants.of("ml").quota.as_ref().unwrap();
        assert_eq!(Vec::from_iter(quota.values().map(|it| it.nanos())), [1_500_000_000, 1_024_000_000_000]);
        assert_eq!("".parse::<Tenants>().unwrap().of("ml").cap(7), 7);
    }

    #[test]
    fn a_slip_is_refused_with_its_cause() {
        for (yaml, cause) in [
            ("ml: {quotas: {cpu: 1}}", "unknown field `quotas`"),
            ("ml: {quota: {cpu: -1}}", "must not be negative"),
            ("ml: {quota: {cpu: lots}}", "\"lots\" is not a quantity"),
            ("team-*: {}", "must be a namespace's name"),
            ("{ml: {}, ml: {}}", "duplicate"),
        ] {
            let error = yaml.parse::<Tenants>().unwrap_err();
            assert!(error.contains(cause), "{yaml}: {error}");
        }
    }
}
