//! All I/O with the hub.
