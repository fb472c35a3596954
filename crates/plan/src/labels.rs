//! Label selectors as kubectl's `-l` takes them.

use std::str::FromStr;

use api::Metadata;
use api::text::quote;
use engine::select::{Properties, Selector};

#[derive(Clone, Debug)]
pub struct Labels(Selector);

impl Labels {
    pub fn matches(&self, metadata: &Metadata) -> bool {
        self.0.matches(&Properties { labels: metadata.labels.clone(), ..Properties::default() })
    }
}

/// An empty selector is refused: it is usually an unset variable, and would match every cluster.
impl FromStr for Labels {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut in_list = false;
        let terms = text.split(|c| {
            in_list = (in_list || c == '(') && c != ')';
            c == ',' && !in_list
        });
        let wire =
            api::LabelSelector { match_expressions: terms.map(term).collect::<Result<_, _>>()?, ..Default::default() };
        Selector::compile(&wire, &[], "").map(Self).map_err(|error| error.problem)
    }
}

fn term(text: &str) -> Result<api::Requirement, String> {
    let text = text.trim();
    let requirement = |key: &str, operator: &str, values: Vec<&str>| api::Requirement {
        key: key.trim().into(),
        operator: operator.into(),
        values: values.into_iter().map(|value| value.trim().into()).collect(),
    };
    if let Some((start, list)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        return match start.split_whitespace().collect::<Vec<_>>()[..] {
            [key, "in"] => Ok(requirement(key, "In", list.split(',').collect())),
            [key, "notin"] => Ok(requirement(key, "NotIn", list.split(',').collect())),
            _ => Err(format!("{} is not like \"env in (prod,staging)\" or \"env notin (prod)\"", quote(text))),
        };
    }
    let comparison = [("!=", "NotIn"), ("==", "In"), ("=", "In")]
        .into_iter()
        .find_map(|(sign, operator)| text.split_once(sign).map(|(key, value)| requirement(key, operator, vec![value])));
    Ok(comparison.unwrap_or_else(|| match text.strip_prefix('!') {
        Some(key) => requirement(key, "DoesNotExist", Vec::new()),
        None => requirement(text, "Exists", Vec::new()),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_kubectl_s_is_read() {
        let labels = [("env", "prod"), ("a.io/zone", "eu")].map(|(key, value)| (key.into(), value.into())).into();
        let cluster = Metadata { labels, ..Metadata::default() };
        let matches = |text: &str| text.parse::<Labels>().map(|labels| labels.matches(&cluster));
        for text in
            ["env=prod", "env == prod", "env!=dev,gpu!=a", "env,!gpu", "env in (dev, prod),a.io/zone notin (us)"]
        {
            assert_eq!(matches(text), Ok(true), "{text}");
        }
        for text in ["env=dev", "env=", "!env", "gpu", "env=prod,a.io/zone in (us,ap)", "env notin (prod)"] {
            assert_eq!(matches(text), Ok(false), "{text}");
        }
        for text in ["", " ", "env=prod,", "env: prod", "env in (a", "env of (a)", "env=a=b", "=a"] {
            assert!(matches(text).is_err(), "{text}");
        }
    }
}
