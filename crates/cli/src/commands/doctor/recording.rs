//! What `run` needs: its library, a spool and a place for the log. Then a trial.

use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};

use wakeline_analysis::{Filter, summarize};
use wakeline_launch::{Spool, SpoolMedium};
use wakeline_report::{Check, Health};

use super::{amiss, fine};
use crate::spools;

const ELSEWHERE: &str =
    "Give --spool or WAKELINE_SPOOL a folder on a local ext4, XFS or tmpfs file system.";

const COMFORTABLE_MIB: u64 = 64;

pub(super) fn checks(spool_parent: Option<&Path>) -> Vec<Check> {
    let mut checks = vec![library()];
    match Spool::create(spool_parent) {
        Ok(spool) => {
            checks.push(spool_place(&spool));
            let leftovers = spools::leftovers(spool.path(), false);
            checks.extend(leftovers.map(|found| {
                amiss(
                    "leftovers",
                    Health::Note,
                    found,
                    "Recover them, or delete the folders.",
                )
            }));
        }
        Err(error) => checks.push(amiss(
            "spool",
            Health::Problem,
            error.to_string(),
            ELSEWHERE,
        )),
    }
    if checks.iter().all(|check| check.health != Health::Problem) {
        checks.push(match trial(spool_parent) {
            Ok(()) => fine(
                "trial",
                "A traced shell's write was recorded, with its stack.",
            ),
            Err(error) => amiss(
                "trial",
                Health::Problem,
                format!("Tracing a shell failed: {error}"),
                "Run `wakeline run -- sh -c 'echo x > file'`, and read the gaps in its report.",
            ),
        });
    }
    checks.push(match tempfile::tempfile_in(".") {
        Ok(_) => fine("log", "The current folder can take a log."),
        Err(error) => amiss(
            "log",
            Health::Warning,
            format!("The current folder cannot take a log: {error}."),
            "Name another place with `run -o`.",
        ),
    });
    checks
}

fn library() -> Check {
    match wakeline_launch::library_place() {
        Ok((library, passed_over)) if passed_over.is_empty() => {
            fine("library", format!("Loaded from {}.", library.display()))
        }
        Ok((library, passed_over)) => {
            let reasons = passed_over
                .iter()
                .map(|(folder, error)| format!(" Not from {}: {error}.", folder.display()));
            amiss(
                "library",
                Health::Note,
                format!(
                    "Loaded from {}.{}",
                    library.display(),
                    reasons.collect::<String>()
                ),
                "Nothing, unless that place is cleaned during jobs. Then set XDG_CACHE_HOME.",
            )
        }
        Err(error) => amiss(
            "library",
            Health::Problem,
            error.to_string(),
            "The folder must allow programs to run, and its path must hold no space or colon.",
        ),
    }
}

fn spool_place(spool: &Spool) -> Check {
    let parent = spool.path().parent().unwrap_or(spool.path()).display();
    let (limit_mib, free_mib) = (spool.default_limit() >> 20, spool.free_bytes() >> 20);
    let trouble = match spool.medium() {
        SpoolMedium::Network => "is on a network or FUSE file system, where shared mappings are slow and may lose records".to_owned(),
        SpoolMedium::CopyOnWrite => "is on a copy-on-write file system, where a full disk can stall or kill the traced program".to_owned(),
        _ if limit_mib < COMFORTABLE_MIB => format!("has {free_mib} MiB free, so a busy program may have to wait for the sealer"),
        medium => {
            let place = if medium == SpoolMedium::Memory { "in memory, which counts as the job's" } else { "on a local disk" };
            return fine("spool", format!("Up to {limit_mib} MiB in {parent}, {place}."));
        }
    };
    amiss(
        "spool",
        Health::Warning,
        format!("{parent} {trouble}."),
        ELSEWHERE,
    )
}

fn trial(spool_parent: Option<&Path>) -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir().or_else(|_| tempfile::tempdir_in("."))?;
    let (log, file) = (folder.path().join("trial.wake"), folder.path().join("file"));
    let mut run = Command::new(std::env::current_exe()?);
    // Under a launcher, `run` would wait for the other ranks' trials.
    let places = [
        "HOME",
        "TMPDIR",
        "XDG_CACHE_HOME",
        "WAKELINE_SPOOL",
        "LD_PRELOAD",
        "LD_LIBRARY_PATH",
    ];
    run.env_clear().envs(
        places
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?))),
    );
    run.envs(spool_parent.map(|parent| ("WAKELINE_SPOOL", parent)));
    run.args(["run", "-q", "-o"])
        .arg(&log)
        .args(["--", "/bin/sh", "-c", "echo x > \"$0\""])
        .arg(file);
    let ended = run.stdin(Stdio::null()).output()?;
    if !ended.status.success() || !log.exists() {
        return Err(format!(
            "{}; {}",
            ended.status,
            String::from_utf8_lossy(&ended.stderr).trim()
        )
        .into());
    }
    let summary = summarize(
        wakeline_input::open(&log)?.source(),
        &Filter::default(),
        &|_| {},
    );
    if summary
        .sites
        .iter()
        .any(|row| row.totals.bytes_written == 2)
    {
        return Ok(());
    }
    let gaps = summary
        .gaps
        .iter()
        .map(|row| format!(" {}", row.gap.detail));
    Err(format!(
        "its write is missing, or has no stack.{}",
        gaps.collect::<String>()
    )
    .into())
}
