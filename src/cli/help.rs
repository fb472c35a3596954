//! Keeps `--help` short: the commands are grouped by who uses them, and each lists only its own flags.

use clap::{Arg, Args, Command};

use crate::settings::Given;

/// A command that none of these has is listed in the last.
pub const GROUPS: [(&str, &[&str]); 4] = [
    ("For a placement's owner", &["plan", "explain", "history", "queue", "approve", "rebalance"]),
    (
        "For the fleet's operator",
        &["status", "ui", "cordon", "uncordon", "drain", "freeze", "unfreeze", "pause", "resume"],
    ),
    ("To install and run", &["controller", "join", "leave", "agent", "debug", "crds"]),
    ("Other", &["completions"]),
];

pub fn grouped(command: Command) -> Command {
    let (heading, literal) = (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let mut rows: Vec<_> = command.get_subcommands().map(|one| (place(one.get_name()), one)).collect();
    rows.sort_by_key(|(place, _)| *place);
    let width = rows.iter().map(|(_, one)| one.get_name().len()).max().unwrap_or(0);
    let mut list = String::new();
    for (index, (title, _)) in GROUPS.iter().enumerate() {
        list += &format!("\n{heading}{title}:{heading:#}\n");
        for (_, one) in rows.iter().filter(|((group, _), _)| *group == index) {
            let about = one.get_about().map(ToString::to_string).unwrap_or_default();
            list += &format!("  {literal}{:width$}{literal:#}  {about}\n", one.get_name());
        }
    }
    let template =
        format!("{{about}}\n\n{{usage-heading}} {{usage}}\n{list}\n{heading}Options:{heading:#}\n{{options}}");
    command.help_template(template)
}

/// In the commands that only look, one line stands for the scheduling flags.
pub fn with_what_ifs_in_one_line(command: Command) -> Command {
    let what_ifs = <Given as Args>::augment_args(Command::new("what-ifs"));
    let is_what_if = |arg: &Arg| what_ifs.get_arguments().any(|other| other.get_id() == arg.get_id());
    let line = "To try other settings, add scheduling flags of `placewright controller`, such as --profile=safe.";
    ["plan", "explain", "queue", "status", "ui"].into_iter().fold(command, |command, name| {
        command.mut_subcommand(name, |it| {
            it.mut_args(|arg| if is_what_if(&arg) { arg.hide(true) } else { arg }).after_help(line)
        })
    })
}

fn place(name: &str) -> (usize, usize) {
    let mut groups = GROUPS.iter().enumerate();
    let found = groups.find_map(|(group, (_, names))| Some((group, names.iter().position(|it| *it == name)?)));
    found.unwrap_or((GROUPS.len() - 1, usize::MAX))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn a_command_that_only_looks_takes_the_scheduling_flags_without_listing_them() {
        for name in ["plan", "queue", "status", "ui"] {
            let mut command = with_what_ifs_in_one_line(Cli::command());
            let help = command.find_subcommand_mut(name).unwrap().render_long_help().to_string();
            assert!(
                help.contains("--filename") && help.contains("To try other") && !help.contains("--overlap"),
                "{help}"
            );
            command.try_get_matches_from(["placewright", name, "--overlap=1m"]).unwrap();
        }
    }

    #[test]
    fn every_command_is_listed_once_on_one_line() {
        Cli::command().debug_assert();
        let help = grouped(Cli::command()).term_width(100).render_help().to_string();
        for command in Cli::command().get_subcommands() {
            let (name, about) = (command.get_name(), command.get_about().unwrap().to_string());
            let lines = help.lines().filter(|line| line.starts_with(&format!("  {name} ")) && line.ends_with(&about));
            assert_eq!(lines.count(), 1, "{name} in\n{help}");
        }
        assert!(help.contains("\nFor a placement's owner:\n  plan "), "{help}");
    }
}
