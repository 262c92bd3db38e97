//! What `run` says about a finished log.
//!
//! The log is read in a process of its own, so that nothing that happens there, such as running out
//! of memory, changes how `run` ends.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use wakeline_findings::summarize;
use wakeline_model::Gap;
use wakeline_summary::Filter;

use crate::inputs;
use crate::messages::{self, Failure, Outcome};

/// The hidden command that reads the log, from its standard input.
pub const SUBCOMMAND: &str = "summarize-run";

#[derive(clap::Args)]
pub struct Args {
    /// Summarise a log of up to this many events, and of any other only warn of the gaps
    #[arg(long)]
    most_events: Option<u64>,
    /// What to call the log
    log: PathBuf,
}

/// Prints the summary of a log, or only its warnings. Says whether that worked.
pub(super) fn show(log: &Path, content: io::Result<File>, most_events: Option<u64>) -> bool {
    let ended = content.and_then(|content| {
        Command::new("/proc/self/exe")
            .arg0("wakeline")
            .arg(SUBCOMMAND)
            .args(most_events.map(|most| format!("--most-events={most}")))
            .arg("--")
            .arg(log)
            .stdin(content)
            .stdout(Stdio::null())
            .status()
    });
    let cause = match ended {
        Ok(status) if status.success() => return true,
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    messages::warn(format_args!(
        "the log is written, but gives no summary ({cause}); try `wakeline report {}`",
        wakeline_model::escape::shell_path(log)
    ));
    false
}

pub fn run(args: Args) -> Outcome {
    // Where memory runs out, the kernel is to choose this process.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    let threads = rayon::ThreadPoolBuilder::new;
    let pool =
        (threads().build()).or_else(|_| threads().num_threads(1).use_current_thread().build());
    pool.map_err(Failure::new)?.install(|| {
        let mut input = wakeline_input::open("/proc/self/fd/0".as_ref()).map_err(Failure::new)?;
        // Opening has applied them, but only now is a mistyped one worth a warning.
        let rules = input.source().catalog().run.owner_rules.clone();
        input
            .assign_owners(&rules)
            .into_iter()
            .for_each(messages::warn);
        let events: u64 = input.source().blocks().iter().map(|it| it.events).sum();
        if Some(events) > args.most_events {
            warn_of(&input.source().catalog().gaps);
            if args.most_events.is_some() {
                messages::inform(format_args!(
                    "{events} events; see them with `wakeline report {}`",
                    args.log.display()
                ));
            }
            return Ok(ExitCode::SUCCESS);
        }
        let progress = inputs::reading(&input);
        let summary = summarize(input.source(), &Filter::default(), &|events| {
            progress.advance(events)
        });
        drop(progress);
        // If standard error is gone there is nowhere left to complain.
        let _ = wakeline_report::write_run_summary(&mut io::stderr(), &summary, &args.log);
        Ok(ExitCode::SUCCESS)
    })
}

/// Warns once of each kind of gap that hides I/O.
pub(super) fn warn_of(gaps: &[Gap]) {
    let mut gaps: Vec<_> = gaps.iter().collect();
    gaps.retain(|gap| gap.may_hide_io());
    gaps.sort_by_key(|gap| &gap.reason);
    for alike in gaps.chunk_by(|a, b| a.reason == b.reason) {
        let others = match alike.len() - 1 {
            0 => String::new(),
            count => format!(" (and {count} more; `wakeline info` lists them)"),
        };
        let Gap { reason, detail, .. } = alike[0];
        messages::warn(format_args!("{reason}: {detail}{others}"));
    }
}
