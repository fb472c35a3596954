//! The list of commands in `--help`, grouped by who uses them.

use clap::Command;

/// A command that none of these has is listed in the last.
pub const GROUPS: [(&str, &[&str]); 4] = [
    ("For a placement's owner", &["plan", "explain", "history", "queue", "approve", "rebalance"]),
    ("For the fleet's operator", &["status", "cordon", "uncordon", "drain", "freeze", "unfreeze", "pause", "resume"]),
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
