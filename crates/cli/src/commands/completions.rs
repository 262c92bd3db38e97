//! `wakeline completions`.

use std::io::Write;
use std::process::ExitCode;

use crate::messages::{Failure, Outcome};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  mkdir -p ~/.local/share/bash-completion/completions ~/.zfunc ~/.config/fish/completions
  wakeline completions bash > ~/.local/share/bash-completion/completions/wakeline
  wakeline completions zsh > ~/.zfunc/_wakeline
  wakeline completions fish > ~/.config/fish/completions/wakeline.fish";

/// Print a script that completes commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(args: Args, mut command: clap::Command) -> Outcome {
    // The generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "wakeline", &mut script);
    output::print(|out| out.write_all(&script)).map_err(Failure::writing)?;
    Ok(ExitCode::SUCCESS)
}
