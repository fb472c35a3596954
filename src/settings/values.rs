//! Settings as text, and how they are taken from a command line.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use super::flags::Decisions;

/// Settings as text, by their flags' names without the dashes.
pub type Values = BTreeMap<String, String>;

/// Those of the flags of `T` that the command line has.
pub struct Given<T = Decisions> {
    pub values: Values,
    flags: PhantomData<fn() -> T>,
}

impl<T: Args> FromArgMatches for Given<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_given = |arg: &&Arg| matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
        let values = command::<T>().get_arguments().filter(is_given).filter_map(|arg| entry(arg, matches)).collect();
        Ok(Self { values, flags: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| self.values.extend(given.values))
    }
}

impl<T: Args> Args for Given<T> {
    fn augment_args(command: Command) -> Command {
        T::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

pub(super) fn command<T: Args>() -> Command {
    T::augment_args(Command::new("settings").no_binary_name(true).disable_help_flag(true))
}

pub(super) fn entry(arg: &Arg, matches: &ArgMatches) -> Option<(String, String)> {
    let parts: Vec<_> = matches.get_raw(arg.get_id().as_str())?.map(|part| part.to_string_lossy()).collect();
    Some((arg.get_long()?.to_owned(), parts.join(",")))
}
