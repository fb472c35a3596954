//! The freeze that is in force on a hub, as something to change and to tell of.

use std::fmt;

use api::text::some_of;
use api::time;
use engine::moves::{FreezeSettings, Namespaces};
use jiff::Timestamp;
use serde::Serialize;

use crate::words::as_text;

#[derive(Clone, Default, Serialize)]
pub struct Frozen {
    #[serde(serialize_with = "as_text")]
    pub namespaces: Namespaces,
    pub until: Option<Timestamp>,
}

impl Frozen {
    pub fn of(settings: &FreezeSettings, now: Timestamp) -> Self {
        if !settings.is_on(now) {
            return Self::default();
        }
        let Namespaces { all, named, excepted } = settings.namespaces.clone();
        let namespaces = match all {
            true => Namespaces { all, excepted, ..Namespaces::default() },
            false => Namespaces { named: &named - &excepted, ..Namespaces::default() },
        };
        Self { namespaces, until: settings.until }
    }

    pub fn is_empty(&self) -> bool {
        !self.namespaces.all && self.namespaces.named.is_empty()
    }

    /// Freezes or thaws these namespaces, or else all.
    pub fn set(&mut self, names: Option<&[String]>, frozen: bool) {
        let Some(names) = names else {
            self.namespaces = Namespaces { all: frozen, ..Namespaces::default() };
            return;
        };
        let Namespaces { all, named, excepted } = &mut self.namespaces;
        let list = if *all { excepted } else { named };
        match frozen != *all {
            true => list.extend(names.iter().cloned()),
            false => list.retain(|name| !names.contains(name)),
        }
    }
}

impl fmt::Display for Frozen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Namespaces { all, named, excepted } = &self.namespaces;
        match (all, named.len(), excepted.len()) {
            (false, 0, _) => return write!(f, "No namespace is frozen"),
            (false, 1, _) => write!(f, "{} is frozen", some_of(named, 1)),
            (false, ..) => write!(f, "{} are frozen", some_of(named, 5)),
            (true, _, 0) => write!(f, "Every namespace is frozen"),
            (true, ..) => write!(f, "Every namespace but {} is frozen", some_of(excepted, 5)),
        }?;
        self.until.map_or(Ok(()), |until| write!(f, " until {}", time::format(until)))
    }
}
