//! What `wakeline run` does around a command, done by a program around itself.

use std::fmt::Display;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use wakeline_seal::{Options, Output, Sealer, Spool};
use wakeline_wake::is_log_file;

use super::SessionError;

pub(super) struct Recording {
    sealer: Sealer,
    output: Output,
    spool: Spool,
    log: PathBuf,
}

pub(super) fn no_spool(cause: impl Display) -> SessionError {
    SessionError::Open(format!(
        "cannot make the session's spool: {cause}; set WAKELINE_SPOOL to a writable local folder"
    ))
}

impl Recording {
    pub fn start(log: &Path) -> Result<Self, SessionError> {
        let no_log = |cause: &dyn Display| {
            SessionError::Open(format!(
                "cannot write the log to {log:?}: {cause}; name a file in a writable folder"
            ))
        };
        let mut output = Output::claim(log).map_err(|error| no_log(error.cause()))?;
        let log = std::path::absolute(log).map_err(|error| no_log(&error))?;
        let spool = Spool::create(None).map_err(|error| no_spool(error.cause()))?;
        output.hide_in(&spool);
        let options = Options {
            spool: spool.path().to_owned(),
            spool_limit: spool.default_limit(),
            partial_log: output.writer(),
            job: None,
            flushes: false,
            command: std::env::args_os().collect(),
            keeps_arguments: false,
            stacks: false,
            samples: false,
            has_sandbox: false,
            forbids_loading: false,
            owner_rules: Vec::new(),
            include: Vec::new(),
            exclude: Vec::new(),
        };
        let sealer = Sealer::start(options).map_err(no_spool)?;
        Ok(Self {
            sealer,
            spool,
            output,
            log,
        })
    }

    /// What the recorder attaches to.
    pub fn spool_address(&self) -> Vec<u8> {
        self.sealer.environment().1.into_vec()
    }

    pub fn finish(self) -> Result<PathBuf, SessionError> {
        let mut output = self.output;
        let sealed = self.sealer.finish_from_within();
        let published = (sealed.map_err(|error| error.to_string())).and_then(|_| {
            output
                .publish(is_log_file)
                .map_err(|error| error.to_string())
        });
        if let Err(cause) = published {
            let spool = self.spool.keep();
            output.salvage(&spool);
            // An earlier log must not pass for this one.
            if self.log.is_file() && is_log_file(&self.log) {
                let _ = Output::set_aside(&self.log);
            }
            return Err(SessionError::Close(format!(
                "cannot finish the log {:?}: {cause}; nothing is lost, so run `wakeline recover {} \
                 -o LOG`",
                self.log,
                spool.display()
            )));
        }
        drop((self.spool, output));
        Ok(self.log)
    }
}
