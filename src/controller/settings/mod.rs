//! Settings that change while the controller runs: a ConfigMap's keys, laid over the flags.

mod announcement;

use std::collections::BTreeMap;

pub use announcement::Announcement;
use engine::Settings;

/// The ConfigMap's name. It is in the Lease's namespace.
pub const CONFIG_MAP: &str = "placewright-settings";

/// Settings as text, by their flags' names without the dashes.
pub type Values = BTreeMap<String, String>;

/// What the flags and the ConfigMap come to.
#[derive(Clone, Debug, Default)]
pub struct Effective {
    pub engine: Settings,
    pub paused: bool,
    /// Every setting that has a value, be it a default.
    pub values: Values,
    /// The last good value of each key that the ConfigMap has.
    pub accepted: Values,
    /// What is wrong, by key.
    pub problems: BTreeMap<String, String>,
}

/// Where the settings come from.
pub struct Sources {
    pub namespace: String,
    /// Only those that were given.
    pub flags: Values,
    pub resolve: fn(flags: &Values, config_map: &Values, last_good: &Values) -> Effective,
}
