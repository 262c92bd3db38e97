//! `wakeline man`: one manual page for all commands, made from their help.

use std::io::{self, Write};
use std::process::ExitCode;

use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use crate::messages::{Failure, Outcome};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  wakeline man | man -l -
  mkdir -p ~/.local/share/man/man1
  wakeline man > ~/.local/share/man/man1/wakeline.1";

const EXIT_STATUS: &str = "run ends as its command did. Every other command gives 0 for success, \
    1 for bad input or a failure, and 2 for bad usage.";

const ENVIRONMENT: [(&str, &str); 5] = [
    ("WAKELINE_SPOOL", "The folder for spools, as with --spool."),
    (
        "WAKELINE_JOB",
        "Tells one launch of a parallel job from the next, where its launcher does not.",
    ),
    ("WAKELINE_LOG", "The level of the SDK's text logger."),
    (
        "XDG_CACHE_HOME",
        "Where the recording library is written out.",
    ),
    ("NO_COLOR", "Turns colour off, unless it is empty."),
];

/// Print the manual page, in roff
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {}

pub fn run(_: Args, command: clap::Command) -> Outcome {
    output::print(|out| write_page(out, command)).map_err(Failure::writing)?;
    Ok(ExitCode::SUCCESS)
}

fn write_page(out: &mut dyn Write, command: clap::Command) -> io::Result<()> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let page = Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    write_examples(out, &command)?;
    Roff::new().control("SH", ["COMMANDS"]).to_writer(out)?;
    write_commands(out, &command)?;

    let mut roff = Roff::new();
    roff.control("SH", ["EXIT STATUS"])
        .text([roman(EXIT_STATUS)]);
    roff.control("SH", ["ENVIRONMENT"]);
    for (name, meaning) in ENVIRONMENT {
        roff.control("TP", [])
            .text([bold(name)])
            .text([roman(meaning)]);
    }
    roff.to_writer(out)
}

fn write_commands(out: &mut dyn Write, parent: &clap::Command) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|it| !it.is_hide_set()) {
        let about = command.get_long_about().or(command.get_about());
        let mut heading = Roff::new();
        heading.control("SS", [command.get_bin_name().unwrap_or_default()]);
        heading
            .text([roman(about.map(ToString::to_string).unwrap_or_default())])
            .to_writer(out)?;

        let (page, mut sections) = (Man::new(command.clone()), Vec::new());
        page.render_synopsis_section(&mut sections)?;
        page.render_options_section(&mut sections)?;
        // Here they are paragraphs of one command, not sections of the page.
        for line in String::from_utf8_lossy(&sections).lines() {
            writeln!(
                out,
                "{}",
                if line.starts_with(".SH") { ".PP" } else { line }
            )?;
        }
        write_examples(out, command)?;
        write_commands(out, command)?;
    }
    Ok(())
}

fn write_examples(out: &mut dyn Write, command: &clap::Command) -> io::Result<()> {
    let examples = command.get_after_help().map(ToString::to_string);
    let mut roff = Roff::new();
    roff.control("PP", [])
        .control("nf", [])
        .text([roman(examples.unwrap_or_default())]);
    roff.control("fi", []).to_writer(out)
}
