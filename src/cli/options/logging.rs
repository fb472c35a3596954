//! What is logged, and in which form.

use std::io;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Logging")]
pub struct Logging {
    /// How much to log: 0 to 3 what happens, 4 and 5 also every request, 6 and up also the HTTP client's details
    #[arg(short = 'v', long = "v", value_name = "LEVEL", default_value_t = 0)]
    verbosity: u8,

    /// The form of the log, which goes to standard error
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t = Format::Text)]
    log_format: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Logging {
    /// Starts logging for the whole process.
    pub fn init(&self) {
        // Libraries stay quiet by default: they repeat, at every retry, the errors that we report once.
        let (ours, libraries) = match self.verbosity {
            0..=3 => (LevelFilter::INFO, LevelFilter::OFF),
            4..=5 => (LevelFilter::DEBUG, LevelFilter::OFF),
            6.. => (LevelFilter::TRACE, LevelFilter::DEBUG),
        };
        let targets = Targets::new().with_default(libraries).with_target(env!("CARGO_CRATE_NAME"), ours);
        let registry = tracing_subscriber::registry().with(targets);
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(io::stderr)
            .with_ansi(false)
            .with_target(false)
            // Its report of a failed write would panic, as it goes to standard error too.
            .log_internal_errors(false);
        match self.log_format {
            Format::Text => registry.with(lines).init(),
            Format::Json => registry.with(lines.json().flatten_event(true)).init(),
        }
    }
}
