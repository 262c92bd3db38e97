//! Errors, warnings and the exit codes that go with them: 0 success, 1 failure, 2 bad usage.
//!
//! Every message is escaped here, so callers may put paths and arguments in it as they are.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use wakeline_report::escape;

/// How a command ended.
pub type Outcome = Result<ExitCode, Failure>;

/// Why a command stopped early.
#[derive(Debug)]
pub struct Failure {
    message: Option<String>,
    code: u8,
}

impl Failure {
    /// Bad input or a failed step. The message names the cause and the next step.
    pub fn new(message: impl Display) -> Self {
        Self::with_code(1, message)
    }

    /// Arguments that make no sense, found after parsing them.
    pub fn usage(message: impl Display) -> Self {
        Self::with_code(2, message)
    }

    /// As [`Self::new`], with another exit code.
    pub fn with_code(code: u8, message: impl Display) -> Self {
        Self {
            message: Some(message.to_string()),
            code,
        }
    }

    /// A failure to write results. A reader that has left, as `head` does, is no error.
    pub fn writing(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            return Self {
                message: None,
                code: 0,
            };
        }
        Self::new(format_args!(
            "cannot write to standard output: {error}; send the output somewhere else"
        ))
    }

    /// Prints the message and gives the exit code.
    pub fn report(self) -> ExitCode {
        if let Some(message) = self.message {
            say("error: ", &message);
        }
        ExitCode::from(self.code)
    }
}

impl From<wakeline_job::Error> for Failure {
    fn from(error: wakeline_job::Error) -> Self {
        Self::new(error)
    }
}

/// Prints one line on standard error and carries on.
pub fn warn(message: impl Display) {
    say("warning: ", &message.to_string());
}

/// Prints one line on standard error that is neither a warning nor an error.
pub fn inform(message: impl Display) {
    say("", &message.to_string());
}

/// Prints what the argument parser has to say, which includes `--help` and `--version`.
pub fn usage(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        return match error.print() {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => Failure::writing(error).report(),
        };
    }
    // The parser quotes the offending argument as it came.
    for line in error.render().to_string().lines() {
        let _ = writeln!(io::stderr(), "{}", escape::prose(line));
    }
    ExitCode::from(2)
}

fn say(severity: &str, message: &str) {
    let line = format!("wakeline: {severity}{}\n", escape::prose(message));
    // If standard error is gone there is nowhere left to complain.
    let _ = io::stderr().write_all(line.as_bytes());
}
