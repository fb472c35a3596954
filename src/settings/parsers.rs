//! Kinds of value that many flags take.

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction};

/// For `#[arg(switch = DEFAULT)]`: a flag that stands alone or takes a value after `=`, as in Go.
pub trait Switch {
    fn switch(self, default: bool) -> Self;
}

impl Switch for Arg {
    fn switch(self, default: bool) -> Self {
        let flag = self.action(ArgAction::Set).num_args(0..=1).require_equals(true).default_missing_value("true");
        let flag = flag.value_name("BOOL").value_parser(BoolishValueParser::new()).hide_possible_values(true);
        flag.default_value(if default { "true" } else { "false" })
    }
}

/// Checks a value that becomes part of an object's name, and so of a URL.
pub fn dns_name(text: &str) -> Result<String, &'static str> {
    let is_label = |label: &str| {
        let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        !label.is_empty() && label.bytes().all(allowed) && label.trim_matches('-') == label
    };
    if text.len() <= 63 && text.split('.').all(is_label) {
        return Ok(text.to_owned());
    }
    Err("use at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end")
}
