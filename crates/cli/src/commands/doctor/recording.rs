//! What `run` needs: its library, a spool and a place for the log. Then a trial.

use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};

use wakeline_findings::summarize;
use wakeline_report::{Check, Health};
use wakeline_seal::{Spool, SpoolMedium};
use wakeline_summary::{Filter, Site};

use super::{find_program, passed, problem};

const ELSEWHERE: &str =
    "Give --spool or WAKELINE_SPOOL a folder on a local ext4, XFS or tmpfs file system.";

const COMFORTABLE_MIB: u64 = 64;

pub(super) fn checks(spool_parent: Option<&Path>) -> Vec<Check> {
    let chosen = Spool::chosen_place(spool_parent).unwrap_or_default();
    let missing: Vec<_> = chosen.ancestors().take_while(|it| !it.exists()).collect();
    let mut checks = vec![library()];
    match Spool::create(spool_parent) {
        Ok(spool) => {
            checks.extend([spool_place(&spool), overflow(&spool)]);
            let leftovers = wakeline_job::leftover_spools(spool.path(), false);
            checks.extend(leftovers.map(|found| {
                problem(
                    "leftovers",
                    Health::Note,
                    found,
                    "Recover them, or delete the folders.",
                )
            }));
        }
        Err(error) => checks.push(problem(
            "spool",
            Health::Problem,
            error.to_string(),
            ELSEWHERE,
        )),
    }
    if checks.iter().all(|check| check.health != Health::Problem) {
        checks.push(
            match trial(spool_parent, "/bin/sh".as_ref(), "echo x > \"$0\"") {
                Ok(_) => passed(
                    "trial",
                    "A traced shell's write was recorded, with its stack.",
                ),
                Err(error) => problem(
                    "trial",
                    Health::Problem,
                    format!("Tracing a shell failed: {error}"),
                    "Run `wakeline run -- sh -c 'echo x > file'`, and read the gaps in its report.",
                ),
            },
        );
        checks.extend(find_program("python3").map(|it| python(spool_parent, &it)));
    }
    for folder in missing {
        let _ = std::fs::remove_dir(folder);
    }
    checks.push(match tempfile::tempfile_in(".") {
        Ok(_) => passed("log", "The current folder can take a log."),
        Err(error) => problem(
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
            passed("library", format!("Loaded from {}.", library.display()))
        }
        Ok((library, passed_over)) => {
            let reasons = passed_over
                .iter()
                .map(|(folder, error)| format!(" Not from {}: {error}.", folder.display()));
            problem(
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
        Err(error) => problem(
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
            return passed("spool", format!("Up to {limit_mib} MiB in {parent}, {place}."));
        }
    };
    problem(
        "spool",
        Health::Warning,
        format!("{parent} {trouble}."),
        ELSEWHERE,
    )
}

fn overflow(spool: &Spool) -> Check {
    match spool.overflow().and_then(Path::parent) {
        Some(disk) => passed(
            "overflow",
            format!(
                "The partial log, and records that the spool has no room for, go in {}.",
                disk.display()
            ),
        ),
        None => problem(
            "overflow",
            Health::Note,
            "No temporary folder is on a disk. A program waits while the spool is full, and a large partial log goes beside the log.",
            "Set TMPDIR to a writable folder on a disk.",
        ),
    }
}

fn python(spool_parent: Option<&Path>, python: &Path) -> Check {
    let script = "import sys; open(sys.argv[1], 'wb', 0).write(b'xx')";
    let (outcome, python) = (trial(spool_parent, python, script), python.display());
    let cause = match outcome {
        Ok(site) if site.file.as_deref() == Some("<string>") => {
            return passed(
                "python",
                format!("Stacks in {python} have their Python lines."),
            );
        }
        Ok(_) => "its stacks have no Python lines".to_owned(),
        Err(error) => error.to_string(),
    };
    problem(
        "python",
        Health::Note,
        format!("Tracing {python}: {cause}."),
        "For Python lines, use a release build of CPython 3.9 to 3.15.",
    )
}

/// Traces a script that writes two bytes to the file named after it, and gives that call's site.
fn trial(
    spool_parent: Option<&Path>,
    interpreter: &Path,
    script: &str,
) -> Result<Site, Box<dyn Error>> {
    let folder = tempfile::tempdir().or_else(|_| tempfile::tempdir_in("."))?;
    let (log, file) = (folder.path().join("trial.wake"), folder.path().join("file"));
    let mut run = Command::new(std::env::current_exe()?);
    // Under a launcher, `run` would wait for the other ranks' trials.
    let places = [
        "HOME",
        "PATH",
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
        .arg("--")
        .arg(interpreter)
        .args(["-c", script])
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
    if let Some(row) = summary.sites.iter().find(|it| it.totals.bytes_written == 2) {
        return Ok(row.site.clone());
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
