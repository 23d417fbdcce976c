//! Runs the steps of one page in order, and stops at the first that does not do what the page says.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::output::Shown;
use crate::page::{Action, Command, Manner, steps};
use crate::shell::{DEADLINE, Shell};

const PAUSE: Duration = Duration::from_millis(200);

/// What shows that a command in the background is ready, if the page shows none of its output.
const READY: [(&str, &str); 2] =
    [("roost server", "... and serves at ..."), ("roost demo", "Roost is running at ...")];

pub fn page(docs: &Path, path: &Path) -> Result<()> {
    let sandbox = docs.join("../server/tests/manual/sandbox");
    let steps = steps(&fs::read_to_string(path)?, &fs::read_to_string(sandbox.join("hosts"))?)?;
    let mut shell = Shell::start(&sandbox)?;
    for step in steps {
        if let Err(error) = perform(&mut shell, &step.action) {
            bail!("{}:{}: {error:#}{}", path.display(), step.line, shell.logs());
        }
    }
    Ok(())
}

fn perform(shell: &mut Shell, action: &Action) -> Result<()> {
    match action {
        Action::Run(commands, manner) => {
            let earlier = Manner { retry: manner.retry, ..Manner::default() };
            for (place, command) in commands.iter().enumerate() {
                let manner = if place + 1 == commands.len() { manner } else { &earlier };
                run(shell, command, manner).with_context(|| format!("$ {}\n", command.text))?;
            }
            Ok(())
        }
        Action::Parse(commands) => commands.iter().try_for_each(|it| parse(shell, &it.text)),
        Action::Write { path, text } => succeed(
            shell,
            &format!("printf %s {} | install -Dm600 /dev/stdin {path}", shlex::try_quote(text)?),
        ),
    }
}

fn succeed(shell: &mut Shell, script: &str) -> Result<()> {
    let outcome = shell.run(script)?;
    ensure!(outcome.succeeded, "$ {script}\n{}", outcome.printed());
    Ok(())
}

fn run(shell: &mut Shell, command: &Command, manner: &Manner) -> Result<()> {
    let Command { text, shown } = command;
    // A comment may follow the command.
    let code = text
        .rsplit_once(" # ")
        .filter(|(_, it)| !it.contains('\n'))
        .map_or(text.as_str(), |it| it.0);
    if manner.background || code.trim_end().ends_with('&') {
        return start(shell, code.trim_end().trim_end_matches('&'), shown);
    }
    let (expected, began) = (Shown::new(shown)?, Instant::now());
    loop {
        let outcome = shell.run(text)?;
        let printed = outcome.printed();
        let fault = match (outcome.succeeded, manner.fails) {
            (false, false) => anyhow!("it failed:\n{printed}"),
            (true, true) => anyhow!("it should have failed:\n{printed}"),
            _ if shown.trim().is_empty() || expected.matches(&printed) => {
                show(text, &printed);
                return Ok(());
            }
            _ => anyhow!("the page shows:\n{shown}\nbut it printed:\n{printed}"),
        };
        if !manner.retry || began.elapsed() > DEADLINE {
            return Err(fault);
        }
        thread::sleep(PAUSE);
    }
}

/// Starts a command in the background, and waits until its output begins with what is shown.
fn start(shell: &mut Shell, text: &str, shown: &str) -> Result<()> {
    let expected = match READY.iter().find(|(command, _)| text.contains(command)) {
        Some((_, ready)) if shown.trim().is_empty() => format!("...\n{ready}\n..."),
        _ => format!("{shown}..."),
    };
    let (pattern, began) = (Shown::new(&expected)?, Instant::now());
    let outcome = shell.run(&format!("{text} &"))?;
    loop {
        thread::sleep(PAUSE);
        let (is_running, printed) = (shell.run("kill -0 $!")?.succeeded, outcome.printed());
        ensure!(is_running, "it ended:\n{printed}");
        if pattern.matches(&printed) {
            show(text, &printed);
            return Ok(());
        }
        ensure!(
            began.elapsed() < DEADLINE,
            "it should print:\n{expected}\nbut it printed:\n{printed}"
        );
    }
}

fn show(command: &str, printed: &str) {
    if env::var_os("MANUAL_SHOW").is_some() {
        println!("$ {command}\n{printed}");
    }
}

/// Has clap read each `roost` command in `text`. It refuses a wrong word before it comes to `--help`.
fn parse(shell: &mut Shell, text: &str) -> Result<()> {
    for words in roost_commands(&text.replace("\\\n", " ")) {
        // The files that it names are not here.
        let words = words
            .iter()
            .map(|word| if word.starts_with('@') { "@/etc/secret" } else { word.as_str() });
        succeed(shell, &format!("{} --help", shlex::try_join(words)?))?;
    }
    Ok(())
}

/// The words of each call of Roost, also behind `sudo` or `ssh HOST`, and within quotes or `$(…)`.
fn roost_commands(text: &str) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    for words in text.lines().filter_map(shlex::split) {
        let quoted = words.iter().filter(|word| word.contains(' ') && word.as_str() != text);
        found.extend(quoted.flat_map(|word| roost_commands(word)));
        for mut call in words.split(|word| ["|", "||", "&&", "&", ";"].contains(&word.as_str())) {
            while let [first, ..] = call {
                let skipped = match first.as_str() {
                    "ssh" | "-u" => 2,
                    word if word == "sudo" || word.contains('=') => 1,
                    _ => break,
                };
                call = call.get(skipped..).unwrap_or_default();
            }
            if call.first().is_some_and(|program| program == "roost" || program == "roost-agent") {
                let is_argument =
                    |word: &&String| !word.starts_with(['<', '>']) && !word.starts_with("2>");
                found.push(call.iter().take_while(is_argument).cloned().collect());
            }
        }
    }
    let substituted = text.split("$(").skip(1).filter_map(|rest| rest.split_once(')'));
    found.extend(substituted.flat_map(|(inner, _)| roost_commands(inner)));
    found
}
