//! HTTPS: probes, metrics and the debug route.
