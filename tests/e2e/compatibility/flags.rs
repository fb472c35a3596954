//! Commands, their flags and the flags' defaults.

use regex::Regex;

use super::*;

fn of_command(command: &str) -> Promises {
    let help = output(&[command, "-h"]);
    let flag = Regex::new(r"(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)( <|\[=)?").unwrap();
    // A default of several words is a description, which may be reworded.
    let default = Regex::new(r"\[default: (\S+)\]").unwrap();
    let values = Regex::new(r"\[possible values: ([^\]]+)\]").unwrap();
    let usage = help.lines().find(|line| line.starts_with("Usage:")).unwrap();
    let mut promises = Promises::from([command.to_owned()]);
    for (found, text) in flag.captures_iter(&help).zip(flag.split(&help).skip(1)) {
        let (name, text) = (&found[2], text.split_whitespace().collect::<Vec<_>>().join(" "));
        let mut promise = |what: &str| promises.insert(format!("{command} {name} {what}"));
        promise(match found.get(3).map(|value| value.as_str()) {
            Some(" <") => "takes a value",
            _ => "stands alone",
        });
        if found[0].ends_with("[=") {
            promise("takes a value");
        }
        if !usage.split(' ').any(|word| word == name) {
            promise("is optional");
        }
        if let Some(short) = found.get(1) {
            promise(&format!("is also {}", short.as_str()));
        }
        if let Some(default) = default.captures(&text) {
            promise(&format!("defaults to {}", &default[1]));
        }
        for value in values.captures(&text).iter().flat_map(|values| values[1].split(", ")) {
            promise(&format!("accepts {value}"));
        }
    }
    promises
}

#[test]
fn commands_keep_their_flags() {
    let completions = output(&["completions", "fish"]);
    let command = Regex::new(r#"needs_command" -f -a "([\w-]+)""#).unwrap();
    let commands = command.captures_iter(&completions).filter(|found| &found[1] != "help");
    let mut promises: Promises = commands.flat_map(|found| of_command(&found[1])).collect();
    // A what-if is the controller's own flag, which only the completions list for the other commands.
    let flag = Regex::new(r#"using_subcommand (plan|explain|queue|status|ui)" -l ([\w-]+)"#).unwrap();
    let of_controller = of_command("controller");
    for (_, [command, flag]) in flag.captures_iter(&completions).map(|found| found.extract()) {
        if !promises.iter().any(|promise| promise.starts_with(&format!("{command} --{flag} "))) {
            let shared = of_controller.iter().filter(|it| it.starts_with(&format!("controller --{flag} ")));
            promises.extend(shared.map(|promise| promise.replacen("controller", command, 1)));
        }
    }
    releases().iter().for_each(|release| assert_kept(release, "flags.txt", &promises));
}
