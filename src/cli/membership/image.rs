//! The agent's image.

use serde_json::{Value, json};

/// The name that `cargo xtask image` gives. A node would look for it on Docker Hub, where it isn't ours.
const UNPUBLISHED: &str = "placewright";

/// The release workflow says where it publishes the image.
pub fn default() -> String {
    let repository = option_env!("PLACEWRIGHT_IMAGE_REPOSITORY").unwrap_or(UNPUBLISHED);
    format!("{repository}:{}", env!("CARGO_PKG_VERSION"))
}

/// Whether the nodes must have it already.
pub fn is_unpublished(image: &str) -> bool {
    image.split([':', '@']).next() == Some(UNPUBLISHED) && !image.contains('/')
}

/// As the chart's value `image`.
pub fn values(image: &str) -> Value {
    match (image.split_once('@'), image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'))) {
        (Some((repository, digest)), _) => json!({"repository": repository, "digest": digest}),
        (None, Some((repository, tag))) => json!({"repository": repository, "tag": tag}),
        (None, None) => json!({"repository": image, "tag": "latest"}),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_bare_name_is_unpublished() {
        assert!(["placewright", "placewright:0.2.0", "placewright@sha256:00"].into_iter().all(is_unpublished));
        assert!(
            !["ghcr.io/x/placewright:1", "placewright:5000/placewright", "x/placewright"]
                .into_iter()
                .any(is_unpublished)
        );
    }
}
