//! What the log says of the job as a whole.

use wakeline_darshan::{Job, Mount, Timestamp};
use wakeline_model::{Run, Source};

use super::names::legible;
use super::ranks::Ranks;
use super::signed;

/// PyDarshan requires a release of Darshan. The counters follow this one's rules.
const DARSHAN_RELEASE: &str = "3.5.0";
const EXPORTER: &str = concat!("wakeline ", env!("CARGO_PKG_VERSION"));

/// How long the job lasted, as far as can be told before its events are read.
pub fn duration_ns(source: &dyn Source) -> u64 {
    let catalog = source.catalog();
    let starts = source.blocks().iter().map(|block| block.last_start_ns);
    let ends = catalog
        .processes
        .iter()
        .filter_map(|process| process.end_ns);
    let latest = starts.chain(ends).chain(catalog.run.duration_ns).max();
    latest.unwrap_or(0).max(1)
}

fn timestamp(unix_ns: u64) -> Timestamp {
    Timestamp {
        seconds: signed(unix_ns / 1_000_000_000),
        nanoseconds: signed(unix_ns % 1_000_000_000),
    }
}

pub fn describe(run: &Run, ranks: &Ranks, uid: u32, duration_ns: u64, mounts: Vec<Mount>) -> Job {
    // A parallel run's own command may be the launcher's.
    let of_rank = ranks.first().filter(|_| ranks.are_parallel);
    let commands = of_rank
        .map(|it| &it.command)
        .into_iter()
        .chain([&run.command]);
    let mut commands = commands.map(|words| legible(&words.join(&b' ')).into_owned());
    let command = commands.find(|command| !command.trim_ascii().is_empty());
    let metadata = [("lib_ver", DARSHAN_RELEASE), ("exporter", EXPORTER)];
    Job {
        uid: uid.into(),
        start: timestamp(run.start_unix_ns),
        end: timestamp(run.start_unix_ns.saturating_add(duration_ns)),
        nprocs: signed(ranks.count),
        jobid: (run
            .job_id
            .as_deref()
            .and_then(|id| id.split('.').next()?.parse().ok()))
        .unwrap_or_else(|| ranks.first().map_or(0, |process| process.pid.into())),
        metadata: metadata
            .map(|(key, value)| (key.into(), value.into()))
            .into(),
        command: command.unwrap_or_else(|| b"unknown".into()),
        mounts,
    }
}
