//! Where several rules or faults meet, judged only by what the hub shows.

mod deletion;
mod requests;
mod room;
mod status;
mod taken_names;
mod waits;

use std::time::Duration;

use api::Kind;
use serde_json::{Value, json};

use super::moves::{after, freeze, hub_with, moving};
use super::ownership::{anothers, assert_blocked_by};
use super::sim::*;
use super::waves::{stable, waves};
use crate::engine::Key;
