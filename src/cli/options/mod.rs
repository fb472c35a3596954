//! Groups of flags that several subcommands share.

mod connection;
mod decisions;
mod feature_gates;
mod labels;
mod logging;
mod settings;
mod side_jobs;

pub use connection::{Connection, Kubeconfig};
pub use feature_gates::FeatureGates;
pub use labels::Labels;
pub use logging::Logging;
pub use settings::{AllSettings, Given, Layers, resolve};
pub use side_jobs::OtherSystems;

/// Checks a value that becomes part of an object's name, and so of a URL.
pub fn dns_name(text: &str) -> Result<String, &'static str> {
    let is_label = |label: &str| {
        let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        !label.is_empty() && label.bytes().all(allowed) && label.trim_matches('-') == label
    };
    if text.len() <= 63 && text.split('.').all(is_label) {
        return Ok(text.to_owned());
    }
    Err("use at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end")
}
