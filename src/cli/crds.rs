//! `placewright crds`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;

/// Print the CustomResourceDefinitions, for `kubectl apply -f -`
///
/// A hub that runs Open Cluster Management already has its own, and Placewright works with those too.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args) -> anyhow::Result<ExitCode> {
    io::stdout().write_all(documents()?.concat().as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// Each starts with `---`, so that they can be joined in any order.
fn documents() -> anyhow::Result<Vec<String>> {
    let yaml = |crd| serde_saphyr::to_string(crd).context("cannot write a CRD as YAML");
    api::crds().iter().map(|crd| Ok(format!("---\n{}", yaml(crd)?))).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::fs;

    use api::yaml::{self, Part};

    use super::*;

    #[test]
    fn the_crds_folder_is_current() {
        let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/crds")).unwrap().map(Result::unwrap);
        let found: BTreeMap<_, _> = files
            .map(|file| (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap()))
            .collect();
        let names = api::Kind::ALL.map(|kind| format!("{}.yaml", kind.plural()));
        let current = names.into_iter().zip(documents().unwrap()).collect();
        assert!(found == current, "crds/ is stale: run `cargo xtask crds`");
    }

    #[test]
    fn kubectl_would_read_back_what_was_generated() {
        let mut read = Vec::new();
        yaml::read(&documents().unwrap().concat(), 0, &mut |(Part::Document(node) | Part::Item(node))| {
            read.push(node.value);
        })
        .unwrap();
        assert_eq!(read, api::crds());
    }
}
