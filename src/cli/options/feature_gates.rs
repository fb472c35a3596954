//! `--feature-gates`, as OCM's operator passes it.

use api::text::quote;

const SIG_PLACEMENT_DECISION: &str = "SIGPlacementDecision";

#[derive(Clone, Debug, clap::Args)]
pub struct FeatureGates {
    /// OCM's gates, repeated or with commas between. SIGPlacementDecision publishes decisions in SIG-Multicluster's
    /// API too. Any other is logged and ignored
    #[arg(long, value_name = "NAME=BOOL", value_delimiter = ',', value_parser = gate)]
    feature_gates: Vec<Gate>,
}

/// Absent for an empty entry.
#[derive(Clone, Debug)]
struct Gate(Option<(String, bool)>);

fn gate(text: &str) -> Result<Gate, &'static str> {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    match (name.trim(), value.trim().to_lowercase().as_str()) {
        ("", "") => Ok(Gate(None)),
        (name, "true" | "t" | "1") => Ok(Gate(Some((name.into(), true)))),
        (name, "false" | "f" | "0") => Ok(Gate(Some((name.into(), false)))),
        _ => Err("write NAME=true or NAME=false"),
    }
}

impl FeatureGates {
    fn gates(&self) -> impl Iterator<Item = &(String, bool)> {
        self.feature_gates.iter().filter_map(|gate| gate.0.as_ref())
    }

    pub fn sig_placement_decision(&self) -> bool {
        self.gates().filter(|(name, _)| name == SIG_PLACEMENT_DECISION).last().is_some_and(|(_, on)| *on)
    }

    pub fn log_unknown(&self) {
        for (name, _) in self.gates().filter(|(name, _)| name != SIG_PLACEMENT_DECISION) {
            tracing::warn!("the feature gate {} is unknown, and is ignored", quote(name));
        }
    }
}
