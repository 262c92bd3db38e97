//! The options of `wakeline run`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wakeline_job::Settings;
use wakeline_seal::min_spool_limit;
use wakeline_summary::PathPattern;

use crate::filter_args::patterns;
use crate::messages::{self, Failure};
use crate::ownership_args::OwnershipArgs;

/// Darshan's switch for call stacks.
const STACKS_VARIABLE: &str = "DXT_ENABLE_STACK_TRACE";

const EXAMPLES: &str = "\
Examples:
  wakeline run -- tar cf /tmp/docs.tar /usr/share/doc
  wakeline run -o job.wake --include /scratch --exclude '*.log' -- ./simulate input.cfg
  mpiexec -n 64 wakeline run -o job.wake -- ./app
  wakeline run --linger forever -- ./start-workers.sh";

/// Trace a command and its descendants into one log
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The log to write [default: the command's name and .wake, in the current folder]
    #[arg(short, long, value_name = "LOG")]
    pub output: Option<PathBuf>,
    /// Print only warnings, and no summary
    #[arg(short, long)]
    pub quiet: bool,
    /// Record no call stacks, and so no source lines
    #[arg(long)]
    no_stacks: bool,
    /// Take no samples, so that only the time in recorded calls is explained
    #[arg(long)]
    no_samples: bool,
    /// Record command lines as they are, with their tokens and passwords
    #[arg(long)]
    pub keep_arguments: bool,
    /// Record only matching paths, even those left out by default; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub include: Vec<PathBuf>,
    /// Leave out matching paths, even included ones; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<PathBuf>,
    /// A local folder for records on their way to the log [default: WAKELINE_SPOOL, or a temporary
    /// folder]
    #[arg(long, value_name = "DIR")]
    pub spool: Option<PathBuf>,
    /// The most that the spool may hold [default: 1G, or 256M on tmpfs]
    #[arg(long, value_name = "SIZE", value_parser = parse_spool_limit)]
    pub spool_limit: Option<u64>,
    /// At MPI_Finalize, share out symbol lookups and measure clock offsets; every rank must be
    /// traced with this option, or the job hangs
    #[arg(long)]
    pub mpi_reduce: bool,
    /// How long to wait for descendants after the command ends, or `forever`
    #[arg(long, value_name = "SECONDS", default_value = "3", value_parser = parse_linger)]
    pub linger: Duration,
    /// The command and its arguments
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
    #[command(flatten)]
    ownership: OwnershipArgs,
}

impl Args {
    pub fn settings(&self) -> Result<Settings, Failure> {
        Ok(Settings {
            include: absolute_globs(&self.include)?,
            exclude: absolute_globs(&self.exclude)?,
            owner_rules: self.ownership.rules()?,
            log: self.log_path()?.into(),
            keeps_old: self.output.is_none(),
            spool: self.spool.clone().map(Into::into),
            spool_limit: self.spool_limit,
            keeps_arguments: self.keep_arguments,
            stacks: self.stacks(),
            samples: !self.no_samples,
            linger: self.linger,
        })
    }

    pub fn log_path(&self) -> Result<PathBuf, Failure> {
        match &self.output {
            Some(path) if path.as_os_str() == "-" => Err(Failure::usage(
                "-o -: standard output belongs to the command; name a file for the log",
            )),
            Some(path) => Ok(path.clone()),
            None => {
                let base_name = self
                    .command
                    .first()
                    .and_then(|name| Path::new(name).file_name());
                let mut name = base_name.unwrap_or_default().to_owned();
                name.push(".wake");
                Ok(name.into())
            }
        }
    }

    /// Whether to record stacks. Warns of a setting that it does not understand.
    fn stacks(&self) -> bool {
        let setting = std::env::var_os(STACKS_VARIABLE).unwrap_or_else(|| "1".into());
        if setting != "0" && setting != "1" {
            messages::warn(format_args!(
                "{STACKS_VARIABLE}={setting:?} is ignored; set it to 0 for no call stacks, or to 1"
            ));
        }
        !self.no_stacks && setting != "0"
    }
}

fn absolute_globs(texts: &[PathBuf]) -> Result<Vec<OsString>, Failure> {
    let patterns = patterns("the pattern", texts)?.into_iter();
    let globs = patterns.flat_map(PathPattern::into_globs);
    Ok(globs.map(OsString::from_vec).collect())
}

fn parse_spool_limit(text: &str) -> Result<u64, String> {
    match wakeline_model::parse_size(text) {
        Some(bytes) if bytes >= min_spool_limit() => Ok(bytes),
        Some(_) => Err(format!(
            "the spool needs at least {}K",
            min_spool_limit().div_ceil(1024)
        )),
        None => Err(
            "expected a number of bytes below 2^64, such as 65536, 64K, 10M, 10MiB or 1G".into(),
        ),
    }
}

fn parse_linger(text: &str) -> Result<Duration, &'static str> {
    if text == "forever" {
        return Ok(Duration::MAX);
    }
    let seconds = text.parse().ok();
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds, such as 0 or 2.5, or `forever`")
}
