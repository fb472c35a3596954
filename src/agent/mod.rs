//! The score agent.
