//! Which resources are scored, and how an amount becomes a score.

use std::str::FromStr;

use api::Amount;
use api::text::quote;

const NANOS_PER_UNIT: i128 = 1_000_000_000;
const NANOS_PER_MILLI: i128 = 1_000_000;
/// 1Ei: more than any cluster has, and small enough that no score overflows.
const LARGEST_MAX: i128 = (1 << 60) * NANOS_PER_UNIT;
const DEFAULTS: [(&str, &str, i128); 4] =
    [("cpu", "cpu", 100), ("mem", "memory", 1 << 40), ("gpu", "nvidia.com/gpu", 20), ("tpu", "google.com/tpu", 20)];

/// One scored resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scale {
    /// What the names of its two scores start with.
    pub name: String,
    /// Its name in Nodes and Pods.
    pub resource: String,
    max: Amount,
}

impl Scale {
    /// The four default scales, changed or extended by `flags`. Of two flags for one name the last counts.
    pub fn all(flags: &[Scale]) -> Vec<Scale> {
        let mut scales = Vec::from(DEFAULTS.map(|(name, resource, max)| Scale {
            name: name.into(),
            resource: resource.into(),
            max: Amount::from_nanos(max * NANOS_PER_UNIT),
        }));
        for flag in flags {
            match scales.iter_mut().find(|scale| scale.name == flag.name) {
                Some(scale) => scale.clone_from(flag),
                None => scales.push(flag.clone()),
            }
        }
        scales
    }

    /// An amount as kube-scheduler holds it: thousandths of a CPU, or whole units of anything else, rounded up.
    pub fn units(&self, amount: Amount) -> u64 {
        let nanos = amount.nanos().max(0).unsigned_abs();
        u64::try_from(nanos.div_ceil(self.nanos_per_unit().unsigned_abs())).unwrap_or(u64::MAX)
    }

    /// `200 × free ÷ max − 100`, clamped, and truncated toward zero.
    pub fn score(&self, free_units: u128) -> i32 {
        let max = self.max.nanos();
        let free = i128::try_from(free_units).unwrap_or(i128::MAX).saturating_mul(self.nanos_per_unit()).min(max);
        ((200 * free - 100 * max) / max) as i32
    }

    fn nanos_per_unit(&self) -> i128 {
        if self.resource == "cpu" { NANOS_PER_MILLI } else { NANOS_PER_UNIT }
    }
}

/// Reads `NAME=RESOURCE:MAX`, or `NAME=MAX` for one of the default names.
impl FromStr for Scale {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, rest) = text.split_once('=').ok_or("expected NAME=MAX or NAME=RESOURCE:MAX, as in cpu=400")?;
        if !is_word(name, 63, "") {
            return Err(format!("the name {} must be 1 to 63 letters and digits", quote(name)));
        }
        let (resource, max) = match (rest.split_once(':'), DEFAULTS.iter().find(|(known, ..)| *known == name)) {
            (Some(both), _) => both,
            (None, Some((_, resource, _))) => (*resource, rest),
            (None, None) => return Err(format!("{name} is not cpu, mem, gpu or tpu, so write {name}=RESOURCE:MAX")),
        };
        if !is_word(resource, 317, "-_./") {
            return Err(format!("{} is not a resource name such as amd.com/gpu", quote(resource)));
        }
        let max: Amount = max.parse().map_err(|error| format!("{error}"))?;
        if !(1..=LARGEST_MAX).contains(&max.nanos()) {
            return Err("the maximum must be above 0 and at most 1Ei".into());
        }
        Ok(Self { name: name.into(), resource: resource.into(), max })
    }
}

fn is_word(text: &str, longest: usize, punctuation: &str) -> bool {
    (1..=longest).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn score(scale: &str, free: &str) -> i32 {
        let scale: Scale = scale.parse().unwrap();
        scale.score(scale.units(free.parse().unwrap()).into())
    }

    #[test]
    fn scores_are_clamped_and_truncated_toward_zero() {
        for (free, expected) in
            [("0", -100), ("1m", -99), ("49750m", 0), ("50250m", 0), ("75", 50), ("99999m", 99), ("100", 100)]
        {
            assert_eq!(score("cpu=100", free), expected, "{free}");
        }
        assert_eq!(score("mem=1Ti", "256Gi"), -50);
        assert_eq!(score("mem=1Ei", "1e300"), 100);
        assert_eq!(score("gpu=1n", "1"), 100);
        assert_eq!(score("gpu=20", "-3"), -100);
        assert_eq!("mem=1Ei".parse::<Scale>().unwrap().score(u128::MAX), 100);
    }

    #[test]
    fn flags_change_and_add_scales() {
        let flags = ["cpu=1", "cpu=400", "gpu=amd.com/gpu:8", "disk=ephemeral-storage:2Ti"].map(|f| f.parse().unwrap());
        let all: Vec<_> = Scale::all(&flags).iter().map(|s| format!("{}={}:{}", s.name, s.resource, s.max)).collect();
        assert_eq!(
            all.join(" "),
            "cpu=cpu:400 mem=memory:1Ti gpu=amd.com/gpu:8 tpu=google.com/tpu:20 disk=ephemeral-storage:2Ti"
        );
    }

    #[test]
    fn a_bad_flag_is_explained() {
        for (flag, reason) in [
            ("cpu", "expected NAME=MAX"),
            ("=4", "letters and digits"),
            ("a\x1b=cpu:4", r#""a\u{1b}" must be"#),
            ("memory=1Ti", "write memory=RESOURCE:MAX"),
            ("gpu=:4", "not a resource name"),
            ("cpu=lots", "not a quantity"),
            ("cpu=0", "above 0"),
            ("cpu=-1", "above 0"),
            ("mem=2Ei", "at most 1Ei"),
        ] {
            let error = flag.parse::<Scale>().unwrap_err();
            assert!(error.contains(reason), "{flag}: {error}");
        }
    }
}
