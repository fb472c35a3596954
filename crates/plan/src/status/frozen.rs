//! The freeze that is in force on a hub, as something to change and to tell of.

use std::collections::BTreeMap;
use std::fmt;

use api::text::some_of;
use api::time;
use engine::moves::{End, FreezeSettings, Namespaces};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

#[derive(Clone, Default)]
pub struct Frozen {
    pub namespaces: Namespaces,
}

impl Frozen {
    pub fn of(settings: &FreezeSettings, now: Timestamp) -> Self {
        Self { namespaces: settings.in_force(now) }
    }

    pub fn is_empty(&self) -> bool {
        self.last_end().is_none()
    }

    pub fn contains(&self, namespace: &str) -> bool {
        self.namespaces.ends_for(namespace).next().is_some()
    }

    fn last_end(&self) -> Option<End> {
        self.namespaces.named.values().copied().max().max(self.namespaces.all)
    }

    /// Sets the entries of these namespaces, or else that for all. No other entry changes.
    pub fn freeze(&mut self, names: Option<&[String]>, end: End) {
        let Namespaces { all, named, excepted } = &mut self.namespaces;
        let Some(names) = names else {
            *all = Some(end);
            excepted.clear();
            return;
        };
        named.extend(names.iter().map(|name| (name.clone(), end)));
        if *all <= Some(end) {
            excepted.retain(|name| !names.contains(name));
        }
    }

    /// Thaws these namespaces, or else all.
    pub fn thaw(&mut self, names: Option<&[String]>) {
        let Some(names) = names else {
            *self = Self::default();
            return;
        };
        let Namespaces { all, named, excepted } = &mut self.namespaces;
        named.retain(|name, _| !names.contains(name));
        if all.is_some() {
            excepted.extend(names.iter().cloned());
        }
    }

    /// One for each end, without a full stop.
    pub fn sentences(&self) -> Vec<String> {
        let Namespaces { all, named, excepted } = &self.namespaces;
        let until = |end: End| end.time().map(|time| format!(" until {}", time::format(time))).unwrap_or_default();
        let mut sentences = Vec::from_iter(all.map(|end| match excepted.is_empty() {
            true => format!("Every namespace is frozen{}", until(end)),
            false => format!("Every namespace but {} is frozen{}", some_of(excepted, 5), until(end)),
        }));
        let mut by_end = BTreeMap::<_, Vec<_>>::new();
        for (name, &end) in named.iter().filter(|(name, end)| *all < Some(**end) || excepted.contains(*name)) {
            by_end.entry(end).or_default().push(name);
        }
        for (end, names) in by_end.into_iter().rev() {
            let verb = if names.len() == 1 { "is" } else { "are" };
            sentences.push(format!("{} {verb} frozen{}", some_of(names, 5), until(end)));
        }
        sentences
    }
}

impl Serialize for Frozen {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        json!({"namespaces": self.namespaces.to_string(), "until": self.last_end().and_then(End::time)}).serialize(to)
    }
}

impl fmt::Display for Frozen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&if self.is_empty() { "No namespace is frozen".into() } else { self.sentences().join(". ") })
    }
}
