//! The answers of the expressions in `replicas` and `values`.
//!
//! They are needed only for the selected clusters and their nearest rivals, and may depend on a cluster's group. So an evaluation says which it
//! lacks, waits while CEL's workers find them, and is made again. From then on they are kept current.

mod programs;
mod sheet;
mod store;

pub use sheet::Sheet;
pub use store::OutputCache;
