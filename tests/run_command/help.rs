//! Every command's help, the manual page and the completions, through the programs that read them.

use super::sandbox::Sandbox;

/// Every command and subcommand that `--help` lists, as `wakeline darshan dxt`.
fn commands(sandbox: &Sandbox, parent: &str) -> Vec<String> {
    let help = sandbox.shell(&format!("{parent} --help")).quiet_output();
    let listing = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listing
        .filter_map(|line| line[2..].split(' ').next())
        .filter(|name| !["", "help"].contains(name));
    let mut found = vec![parent.to_owned()];
    found.extend(names.flat_map(|name| commands(sandbox, &format!("{parent} {name}"))));
    found
}

#[test]
fn every_command_has_an_example_and_a_part_of_the_manual() {
    let sandbox = Sandbox::new();
    let manual = sandbox
        .shell("wakeline man | groff -man -ww -Tascii -P-cbou")
        .quiet_output();
    let commands = commands(&sandbox, "wakeline");
    assert!(commands.len() > 8, "{commands:?}");
    for command in commands {
        let help = sandbox.shell(&format!("{command} --help")).quiet_output();
        let examples = help
            .split_once("Examples:")
            .map_or("", |(_, examples)| examples);
        assert!(examples.contains(&command), "{help}");
        let has_heading = manual.lines().any(|line| line.trim() == command);
        assert!(has_heading || command == "wakeline", "{command}");
    }
    assert!(
        manual.contains("--spool-limit") && manual.contains("NO_COLOR"),
        "{manual}"
    );
}

#[test]
fn bash_completes_commands_and_options() {
    let sandbox = Sandbox::new();
    for (words, expected) in [
        ("wakeline doc", "doctor\n"),
        ("wakeline diff --fail", "--fail-over\n"),
    ] {
        let script = format!(
            "source <(wakeline completions bash); COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _wakeline wakeline ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        assert_eq!(sandbox.shell(&script).quiet_output(), expected);
    }
}

#[test]
fn a_closed_pipe_ends_them_quietly() {
    let sandbox = Sandbox::new();
    for words in [&["man"][..], &["completions", "zsh"], &["doctor"]] {
        let (_, closed) = std::io::pipe().unwrap();
        let ended = sandbox
            .command("wakeline")
            .args(words)
            .stdout(closed)
            .output()
            .unwrap();
        assert!(
            ended.status.success() && ended.stderr.is_empty(),
            "{ended:?}"
        );
    }
}
