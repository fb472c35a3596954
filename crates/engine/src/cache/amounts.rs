//! Sums of resources.

use std::collections::BTreeMap;

use api::Amount;

use super::Name;

/// By resource.
pub type Amounts = BTreeMap<Name, Amount>;

/// A sum of requests.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Charge(Amounts);

impl Charge {
    pub fn of(&self, resource: &str) -> Amount {
        self.0.get(resource).copied().unwrap_or(Amount::ZERO)
    }

    pub fn add(&mut self, amounts: &Amounts) {
        for (resource, &amount) in amounts {
            self.0.insert(resource.clone(), self.of(resource).saturating_add(amount));
        }
    }

    pub fn subtract(&mut self, amounts: &Amounts) {
        for (resource, &amount) in amounts {
            match self.of(resource).saturating_sub(amount) {
                Amount::ZERO => self.0.remove(resource),
                rest => self.0.insert(resource.clone(), rest),
            };
        }
    }

    pub fn amounts(&self) -> &Amounts {
        &self.0
    }
}
