//! What the user asked of a recording, and its command, in the terms that a sealer takes.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_arch::OPTIONAL_CALLS;
use wakeline_launch::{Command, can_load, survives_calls};
use wakeline_model::{Exit, OwnerRule};
use wakeline_seal::{Options, PartialLog, Spool};

/// How to record. Paths are not `PathBuf`s, which serde refuses unless they are UTF-8.
#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct Settings {
    /// The log to write.
    pub log: OsString,
    /// Whether the log that it replaces is kept as `LOG.old`.
    pub keeps_old: bool,
    /// The folder to make the spool in.
    pub spool: Option<OsString>,
    /// The most bytes that the spool may hold.
    pub spool_limit: Option<u64>,
    /// Whether command lines keep their secrets.
    pub keeps_arguments: bool,
    /// Whether to record call stacks.
    pub stacks: bool,
    /// Whether to sample the threads' time.
    pub samples: bool,
    /// Whose code is whose.
    pub owner_rules: Vec<OwnerRule>,
    /// Absolute globs of the only paths to record.
    pub include: Vec<OsString>,
    /// Absolute globs of paths to leave out.
    pub exclude: Vec<OsString>,
    /// How long to wait for descendants after the command ends.
    pub linger: Duration,
}

impl Settings {
    pub(crate) fn sealer_options(
        &self,
        spool: &Spool,
        partial_log: PartialLog,
        command: &[OsString],
    ) -> Options {
        Options {
            spool: spool.path().to_owned(),
            spool_limit: self.spool_limit.unwrap_or_else(|| spool.default_limit()),
            partial_log,
            job: None,
            flushes: true,
            command: command.to_vec(),
            keeps_arguments: self.keeps_arguments,
            stacks: self.stacks,
            samples: self.samples,
            has_sandbox: !survives_calls(OPTIONAL_CALLS),
            forbids_loading: !can_load(),
            owner_rules: self.owner_rules.clone(),
            include: self.include.clone(),
            exclude: self.exclude.clone(),
        }
    }
}

pub(crate) fn exit_of(status: &ExitStatus) -> Exit {
    match (status.code(), status.signal()) {
        (Some(code), _) => Exit::Code(code as u8),
        (_, Some(signal)) => Exit::Signal(signal as u8),
        _ => Exit::Unknown,
    }
}

pub(crate) fn program_of(command: &Command) -> PathBuf {
    std::path::absolute(command.program()).unwrap_or_else(|_| command.program().to_owned())
}
