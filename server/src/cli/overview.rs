//! The page of `roost --help`, which lists the commands by subject. clap itself has only one list.

use clap::Command;

/// Each heading, with the names of its commands.
const SECTIONS: [(&str, &str); 14] = [
    ("Run Roost", "demo server agent swarm broker"),
    ("See how the cloud is", "status servers agents groups checks versions why"),
    ("Rehearse a failover", "what-if reachability drill drills plan"),
    ("Steer servers", "maintenance drain rebalance rollout rollouts master remove-server"),
    ("Manage agents", "label group-rule pin unpin refused admit remove-agents ping call"),
    ("Handle alerts", "alerts alert incidents acknowledge unacknowledge comment silence window"),
    ("Get notified", "destination rule"),
    ("Look back", "history events failovers availability incident-report audit"),
    ("Configure the cloud", "settings secret export apply import"),
    (
        "Sign in and manage access",
        "login logout session users disable-user enable-user remove-user tokens revoke-token authority-rotation",
    ),
    ("Join several clouds", "peer caller key"),
    ("With the database, on a server's host", "doctor user token authority secret-key db"),
    ("On an agent's host", "failover leave"),
    ("In your shell", "completions"),
];

pub fn with_overview(roost: Command) -> Command {
    let (header, literal) = (*roost.get_styles().get_header(), *roost.get_styles().get_literal());
    let width = roost.get_subcommands().map(|it| it.get_name().len()).max().unwrap_or_default();
    let line = |name: &str| {
        let about = roost.find_subcommand(name)?.get_about()?.to_string();
        // clap does not wrap a template, so what follows a semicolon is left to the command's own help.
        let about = about.split(';').next()?;
        Some(format!("  {literal}{name:width$}{literal:#}  {about}\n"))
    };
    let sections = SECTIONS.map(|(heading, names)| {
        let lines: String = names.split(' ').filter_map(line).collect();
        format!("{header}{heading}:{header:#}\n{lines}")
    });
    let commands = format!("{}\n{header}Options:{header:#}", sections.join("\n"));
    roost.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{commands}\n{{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn each_command_is_in_one_section() {
        let roost = Cli::command();
        let shown = roost.get_subcommands().filter(|it| !it.is_hide_set());
        let names = BTreeSet::from_iter(shown.map(Command::get_name));
        let mut listed = Vec::from_iter(SECTIONS.iter().flat_map(|(_, names)| names.split(' ')));
        listed.sort_unstable();
        assert_eq!(listed, Vec::from_iter(names));

        let page = with_overview(Cli::command()).render_help().to_string();
        assert!(page.contains("\n\nRun Roost:\n  demo  "), "{page}");
        assert!(page.contains("The exit code is 0"), "{page}");
    }

    #[test]
    fn long_help_is_wrapped() {
        let doctor = Cli::command().find_subcommand("doctor").unwrap().clone();
        let page = doctor.term_width(80).render_long_help().to_string();
        assert!(page.lines().all(|line| line.trim_end().chars().count() <= 80), "{page}");
    }

    #[test]
    fn each_argument_is_explained() {
        let mut commands = vec![Cli::command()];
        while let Some(command) = commands.pop() {
            for arg in command.get_arguments() {
                assert!(arg.get_help().is_some(), "{} of {command}", arg.get_id());
            }
            commands.extend(command.get_subcommands().filter(|it| !it.is_hide_set()).cloned());
        }
    }
}
