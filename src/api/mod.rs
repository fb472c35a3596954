//! The six kinds as they are on the wire.
