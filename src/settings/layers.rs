//! Lays the profile, the flags and the ConfigMap over each other.
//!
//! All of them go through the parser of the flags, so a new flag in `flags.rs` is a key of the ConfigMap too.

use std::collections::BTreeMap;
use std::error::Error;

use api::text::{printable, quote};
use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Command, FromArgMatches, ValueEnum};
use engine::Settings;
use engine::select::unknown_word;

use super::flags::{AllSettings, Profile};
use super::values::{Values, command, entry};

/// The ConfigMap's name. It is in the Lease's namespace.
pub const CONFIG_MAP: &str = "placewright-settings";

/// They choose the Lease or what is watched, so they can't change while the controller runs.
const FLAGS_ONLY: [&str; 3] = ["scheduler-name", "claimed-only", "argocd-namespace"];

const FREEZE: &str = "freeze";
const FREEZE_UNTIL: &str = "freeze-until";
const PAUSED: &str = "paused";

/// What the flags and the ConfigMap come to.
#[derive(Clone, Debug, Default)]
pub struct Effective {
    pub engine: Settings,
    pub paused: bool,
    /// A key is bad and has no last good value, so the whole hub is frozen and only replacements are granted.
    pub fails_closed: bool,
    /// Every setting that has a value, be it a default.
    pub values: Values,
    /// The last good value of each key that the ConfigMap has.
    pub accepted: Values,
    /// What is wrong, by key.
    pub problems: BTreeMap<String, String>,
}

/// The settings of a controller that has these flags and no ConfigMap.
pub fn of_flags(flags: &Values) -> Effective {
    resolve(flags, &Values::new(), &Values::new())
}

/// The settings of a controller that has these flags and reads this ConfigMap.
pub fn resolve(flags: &Values, config_map: &Values, last_good: &Values) -> Effective {
    Layers::of(flags, config_map, last_good).effective
}

/// Settings that are valid after each step.
pub struct Layers {
    parser: Command,
    given: Values,
    pub effective: Effective,
}

impl Layers {
    pub fn of(flags: &Values, config_map: &Values, last_good: &Values) -> Self {
        let mut layers =
            Self { parser: command::<AllSettings>(), given: Values::new(), effective: Effective::default() };

        layers.lay(flags);
        layers.lay_source(config_map, |layers, key, value| layers.lay_key(key, value.trim_end(), last_good.get(key)));
        if layers.effective.fails_closed {
            layers.lay(&[(FREEZE.into(), "*".into())].into());
        }
        layers
    }

    /// Flags can be bad only if they are those of another version's controller.
    pub fn lay(&mut self, flags: &Values) {
        self.lay_source(flags, |layers, key, value| {
            if let Err(problem) = layers.set(key, value) {
                layers.effective.problems.insert(format!("--{key}"), problem);
            }
        });
    }

    /// `freeze-until` belongs to the `freeze` of its own source, so that a forgotten end can't lift another freeze.
    fn lay_source(&mut self, source: &Values, lay_entry: impl Fn(&mut Self, &str, &str)) {
        let earlier_end = self.given.remove(FREEZE_UNTIL).unwrap_or_default();
        source.iter().for_each(|(key, value)| lay_entry(self, key, value));
        let own_end = self.given.get(FREEZE_UNTIL).cloned().unwrap_or_default();
        // Both ends have been accepted before.
        _ = self.set(FREEZE_UNTIL, if source.contains_key(FREEZE) { &own_end } else { &earlier_end });
    }

    fn lay_key(&mut self, key: &str, value: &str, last_good: Option<&String>) {
        if FLAGS_ONLY.contains(&key) {
            self.effective.problems.insert(key.into(), format!("{key} can only be a flag"));
            return;
        }
        let Err(mut problem) = self.set(key, value) else {
            self.effective.accepted.insert(key.into(), value.into());
            return;
        };
        if let Some(good) = last_good.filter(|good| self.set(key, good).is_ok()) {
            problem += &format!(", so it stays {}", quote(good));
            self.effective.accepted.insert(key.into(), good.clone());
        } else if key == PAUSED && self.set(key, "true").is_ok() {
            problem += r#", so it counts as "true""#;
        } else if self.names().contains(&key) {
            problem += ", so the whole hub is frozen and only replacements are granted";
            self.effective.fails_closed = true;
        }
        self.effective.problems.insert(key.into(), problem);
    }

    fn names(&self) -> Vec<&str> {
        self.parser.get_arguments().filter_map(Arg::get_long).collect()
    }

    /// Changes nothing if it fails.
    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let known = self.names();
        if !known.contains(&key) {
            return Err(unknown_word("setting", key, &known));
        }
        let mut given = self.given.clone();
        given.insert(key.into(), value.into());
        let matches = self.parse(&given).map_err(|error| describe(key, value, &error))?;
        let all = AllSettings::from_arg_matches(&matches).map_err(|error| describe(key, value, &error))?;
        self.given = given;
        self.effective.values = self.parser.get_arguments().filter_map(|arg| entry(arg, &matches)).collect();
        self.effective.engine = Settings { only_replacements: self.effective.fails_closed, ..all.decisions.settings() };
        self.effective.paused = all.paused;
        Ok(())
    }

    fn parse(&mut self, given: &Values) -> Result<ArgMatches, clap::Error> {
        let profile = given.get("profile").and_then(|name| Profile::from_str(name, false).ok());
        let defaults = profile.iter().flat_map(|profile| profile.defaults()).copied();
        let values = defaults.filter(|(key, _)| !given.contains_key(*key));
        let values = values.chain(given.iter().map(|(key, value)| (key.as_str(), value.as_str())));
        // An empty value takes back a setting whose default is to have none.
        let has_default = |key| {
            self.parser.get_arguments().any(|arg| arg.get_long() == Some(key) && !arg.get_default_values().is_empty())
        };
        let values = values.filter(|(key, value)| !value.is_empty() || has_default(*key));
        let words: Vec<_> = values.map(|(key, value)| format!("--{key}={value}")).collect();
        self.parser.try_get_matches_from_mut(words)
    }
}

fn describe(key: &str, value: &str, error: &clap::Error) -> String {
    let cause = match (error.source(), error.get(clap::error::ContextKind::ValidValue)) {
        (Some(cause), _) => cause.to_string(),
        (None, Some(valid)) if error.kind() == ErrorKind::InvalidValue => format!("use one of {valid}"),
        _ => error.kind().to_string(),
    };
    format!("{key} can't be {}: {}", quote(value), printable(&cause))
}

#[cfg(test)]
mod tests;
