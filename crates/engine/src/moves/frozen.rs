//! Which namespaces the settings freeze, and until when.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use api::text::quote;
use jiff::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freeze {
    ByPlacement,
    BySetting { until: Option<Timestamp> },
}

/// Such as `shop,ml`, or `*,!ml` for all but one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Namespaces {
    pub all: bool,
    pub named: BTreeSet<String>,
    pub excepted: BTreeSet<String>,
}

impl Namespaces {
    pub fn contains(&self, namespace: &str) -> bool {
        (self.all || self.named.contains(namespace)) && !self.excepted.contains(namespace)
    }
}

impl FromStr for Namespaces {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut namespaces = Self::default();
        for item in text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let name = item.strip_prefix('!').unwrap_or(item);
            let is_name = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
            // `freeze: "true"` must not quietly freeze only a namespace of that name.
            let is_name = is_name && (1..=63).contains(&name.len()) && !matches!(name, "true" | "false");
            match item {
                "*" => namespaces.all = true,
                _ if !is_name => return Err(format!("{} is not a namespace, * or !namespace", quote(item))),
                _ if name == item => _ = namespaces.named.insert(name.into()),
                _ => _ = namespaces.excepted.insert(name.into()),
            }
        }
        if !namespaces.all && namespaces.named.is_empty() && !namespaces.excepted.is_empty() {
            return Err(format!("{} has only exceptions; begin with * to freeze all others", quote(text)));
        }
        Ok(namespaces)
    }
}

impl fmt::Display for Namespaces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (all, excepted) = (self.all.then(|| "*".to_owned()), self.excepted.iter().map(|name| format!("!{name}")));
        f.write_str(&all.into_iter().chain(self.named.iter().cloned()).chain(excepted).collect::<Vec<_>>().join(","))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FreezeSettings {
    pub namespaces: Namespaces,
    pub until: Option<Timestamp>,
}

impl FreezeSettings {
    /// Whether any namespace is frozen.
    pub fn is_on(&self, now: Timestamp) -> bool {
        let Namespaces { all, named, excepted } = &self.namespaces;
        (*all || !named.is_subset(excepted)) && self.until.is_none_or(|until| now < until)
    }

    /// When time alone next lifts a freeze.
    pub fn next_end(&self, now: Timestamp) -> Option<Timestamp> {
        self.until.filter(|&until| until > now)
    }

    pub fn of(&self, namespace: &str, now: Timestamp) -> Option<Freeze> {
        let is_on = self.namespaces.contains(namespace) && self.until.is_none_or(|until| now < until);
        is_on.then_some(Freeze::BySetting { until: self.until })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_names_namespaces_and_exceptions() {
        for (text, frozen) in
            [("", [false, false]), ("shop, ml", [true, true]), ("*,!ml", [true, false]), ("ml,", [false, true])]
        {
            let namespaces: Namespaces = text.parse().unwrap();
            assert_eq!(["shop", "ml"].map(|name| namespaces.contains(name)), frozen, "{text}");
            assert_eq!(namespaces.to_string().parse(), Ok(namespaces));
        }
        for text in ["true", "!ml", "Shop", "a b", "!*", "shop;ml"] {
            assert!(text.parse::<Namespaces>().is_err(), "{text}");
        }
    }
}
