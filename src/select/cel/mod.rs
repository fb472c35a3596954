//! CEL expressions over a cluster.
