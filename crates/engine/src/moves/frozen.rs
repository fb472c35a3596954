//! Which namespaces the settings freeze, and until when.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use api::text::quote;
use api::time;
use jiff::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freeze {
    ByPlacement,
    BySetting { until: Option<Timestamp> },
}

/// When an entry of the list ends. A later end is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum End {
    At(Timestamp),
    Never,
}

impl End {
    pub fn time(self) -> Option<Timestamp> {
        match self {
            Self::At(time) => Some(time),
            Self::Never => None,
        }
    }
}

impl From<Option<Timestamp>> for End {
    fn from(until: Option<Timestamp>) -> Self {
        until.map_or(Self::Never, Self::At)
    }
}

/// Such as `shop,ml=2030-01-05T06:00:00Z`, or `*,!ml` for all but one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Namespaces {
    /// The entry `*`.
    pub all: Option<End>,
    pub named: BTreeMap<String, End>,
    /// The namespaces that `*` leaves out.
    pub excepted: BTreeSet<String>,
}

impl Namespaces {
    /// The ends of the entries that cover the namespace.
    pub fn ends_for(&self, namespace: &str) -> impl Iterator<Item = End> {
        let of_all = self.all.filter(|_| !self.excepted.contains(namespace));
        of_all.into_iter().chain(self.named.get(namespace).copied())
    }
}

impl FromStr for Namespaces {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut namespaces = Self::default();
        for entry in text.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            let (item, end) = split_end(entry)?;
            let name = item.strip_prefix('!').unwrap_or(item);
            let is_name = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
            // `freeze: "true"` must not quietly freeze only a namespace of that name.
            let is_name = is_name && (1..=63).contains(&name.len()) && !matches!(name, "true" | "false");
            match item {
                "*" => namespaces.all = namespaces.all.max(Some(end)),
                _ if !is_name => return Err(format!("{} is not a namespace, * or !namespace", quote(item))),
                _ if name == item => {
                    let latest = namespaces.named.entry(name.into()).or_insert(end);
                    *latest = end.max(*latest);
                }
                _ if end != End::Never => return Err(format!("{} is an exception, which has no end", quote(item))),
                _ => _ = namespaces.excepted.insert(name.into()),
            }
        }
        if namespaces.all.is_none() && namespaces.named.is_empty() && !namespaces.excepted.is_empty() {
            return Err(format!("{} has only exceptions; begin with * to freeze all others", quote(text)));
        }
        // Only an entry with its own end outweighs an exception, as in `*,!ml,ml=2030-01-05T06:00:00Z`.
        namespaces.named.retain(|name, end| *end != End::Never || !namespaces.excepted.contains(name));
        Ok(namespaces)
    }
}

fn split_end(entry: &str) -> Result<(&str, End), String> {
    let Some((item, end)) = entry.split_once('=') else { return Ok((entry, End::Never)) };
    let time = time::parse(end).ok_or_else(|| format!("{} is not a time such as 2030-01-05T06:00:00Z", quote(end)))?;
    Ok((item, End::At(time)))
}

impl fmt::Display for Namespaces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry = |name: &str, end| match end {
            End::At(time) => format!("{name}={}", time::format(time)),
            End::Never => name.to_owned(),
        };
        let named = self.named.iter().map(|(name, &end)| entry(name, end));
        let excepted = self.excepted.iter().map(|name| format!("!{name}"));
        let entries: Vec<_> = self.all.map(|end| entry("*", end)).into_iter().chain(named).chain(excepted).collect();
        f.write_str(&entries.join(","))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FreezeSettings {
    pub namespaces: Namespaces,
    /// Ends the entries that have no end of their own.
    pub until: Option<Timestamp>,
}

impl FreezeSettings {
    /// Whether any namespace is frozen.
    pub fn is_on(&self, now: Timestamp) -> bool {
        self.ends_to_come(now).next().is_some()
    }

    /// When time alone next ends an entry.
    pub fn next_end(&self, now: Timestamp) -> Option<Timestamp> {
        self.ends_to_come(now).min()?.time()
    }

    /// A namespace is frozen until the last entry that covers it ends.
    pub fn of(&self, namespace: &str, now: Timestamp) -> Option<Freeze> {
        let end = self.namespaces.ends_for(namespace).filter_map(|end| self.end_to_come(end, now)).max()?;
        Some(Freeze::BySetting { until: end.time() })
    }

    /// The entries that have not ended, each with its own end.
    pub fn in_force(&self, now: Timestamp) -> Namespaces {
        let Namespaces { all, named, excepted } = &self.namespaces;
        let all = all.and_then(|end| self.end_to_come(end, now));
        let named = named.iter().filter_map(|(name, &end)| Some((name.clone(), self.end_to_come(end, now)?)));
        Namespaces { all, named: named.collect(), excepted: all.map(|_| excepted.clone()).unwrap_or_default() }
    }

    fn ends_to_come(&self, now: Timestamp) -> impl Iterator<Item = End> {
        let Namespaces { all, named, .. } = &self.namespaces;
        all.iter().chain(named.values()).filter_map(move |&end| self.end_to_come(end, now))
    }

    fn end_to_come(&self, own_end: End, now: Timestamp) -> Option<End> {
        Some(End::from(own_end.time().or(self.until))).filter(|&end| end > End::At(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn year(year: u32) -> Timestamp {
        format!("{year}-01-01T00:00:00Z").parse().unwrap()
    }

    #[test]
    fn a_list_names_namespaces_and_exceptions() {
        for (text, frozen) in [
            ("", [false, false]),
            ("shop, ml", [true, true]),
            ("*,!ml", [true, false]),
            ("ml,", [false, true]),
            ("shop,ml,!ml", [true, false]),
            ("*,!ml,ml=2031-01-01T00:00:00Z", [true, true]),
            ("*,shop=2020-01-01T00:00:00Z", [true, true]),
            ("*=2020-01-01T00:00:00Z,ml,ml=2020-01-01T00:00:00Z", [false, true]),
        ] {
            let freeze = FreezeSettings { namespaces: text.parse().unwrap(), until: None };
            assert_eq!(["shop", "ml"].map(|name| freeze.of(name, year(2030)).is_some()), frozen, "{text}");
            assert_eq!(freeze.namespaces.to_string().parse(), Ok(freeze.namespaces));
        }
        for text in ["true", "!ml", "Shop", "a b", "!*", "shop;ml", "shop=", "shop=2h", "*,!ml=2031-01-01T00:00:00Z"] {
            assert!(text.parse::<Namespaces>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_common_end_is_for_the_entries_without_their_own() {
        let namespaces = "shop=2031-01-01T00:00:00Z,ml,web=2033-01-01T00:00:00Z".parse().unwrap();
        let freeze = FreezeSettings { namespaces, until: Some(year(2032)) };
        for (now, frozen) in
            [(2030, [true; 3]), (2031, [false, true, true]), (2032, [false, false, true]), (2033, [false; 3])]
        {
            assert_eq!(["shop", "ml", "web"].map(|name| freeze.of(name, year(now)).is_some()), frozen, "{now}");
            assert_eq!(freeze.next_end(year(now)), (now < 2033).then(|| year(now + 1)));
            assert_eq!(freeze.is_on(year(now)), now < 2033);
        }
        assert_eq!(freeze.of("web", year(2030)), Some(Freeze::BySetting { until: Some(year(2033)) }));
        assert_eq!(freeze.in_force(year(2031)).to_string(), "ml=2032-01-01T00:00:00Z,web=2033-01-01T00:00:00Z");
    }
}
