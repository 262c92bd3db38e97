//! What becomes of the records, and of an earlier log, when a run can write no log.

use std::fmt::Display;
use std::path::Path;

use wakeline_seal::{Output, Spool};

use crate::recovery::{recover_command, spools_of};

/// Keeps whatever was recorded for a log that cannot be finished, and says where it is.
pub(crate) fn give_up(log: &Path, output: Output, spool: Spool, cause: &dyn Display) -> String {
    let spool = spool.keep();
    let partial = output.salvage(&spool);
    let kept = match partial {
        _ if spool.exists() => advice(&spool),
        Some(partial) => format!("the earlier records are kept in {}", partial.display()),
        None => "the records are lost".to_owned(),
    };
    unfinished(log, cause, &kept)
}

/// Says where the records of `log` are, if a run that has given up on it left any.
pub fn abandoned(log: &Path, cause: &dyn Display) -> Option<String> {
    Some(unfinished(log, cause, &advice(&spools_of(log).pop()?)))
}

fn advice(spool: &Path) -> String {
    let command = recover_command(spool);
    format!("the records are kept, and `{command}` makes a log of them")
}

fn unfinished(log: &Path, cause: &dyn Display, kept: &str) -> String {
    format!(
        "cannot finish {}: {cause}; {kept}{}",
        log.display(),
        set_aside(log)
    )
}

/// Keeps an earlier log from passing for that of a run that has none. Gives the end of a warning.
pub fn set_aside(log: &Path) -> String {
    // With no descriptor left to read it by, a file has to be taken for a log.
    let may_be_log =
        log.is_file() && (wakeline_wake::is_log_file(log) || std::fs::File::open(log).is_err());
    match may_be_log.then(|| Output::set_aside(log)) {
        None | Some(Ok(None)) => String::new(),
        Some(Ok(Some(backup))) => format!("; the earlier log is now {}", backup.display()),
        Some(Err(error)) => format!(
            "; {} is from an earlier run, and cannot be moved: {error}",
            log.display()
        ),
    }
}
