//! The filter flags, which mean the same wherever they apply.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use wakeline_analysis::{Filter, PathPattern, parse_time_ns};
use wakeline_report::escape;

use crate::messages::Failure;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Keep this file, this folder, or what this glob matches (* also crosses /); can be repeated
    #[arg(long, value_name = "GLOB")]
    path: Vec<OsString>,
    /// Keep this process; can be repeated
    #[arg(long, value_delimiter = ',')]
    pid: Vec<u32>,
    /// Keep this rank of a parallel job; can be repeated
    #[arg(long, value_delimiter = ',')]
    rank: Vec<u32>,
    /// Keep calls that start at or after this time into the run: 1.5, 1.5s, 200ms
    #[arg(long, value_name = "TIME", value_parser = parse_time_ns, allow_hyphen_values = true)]
    since: Option<u64>,
    /// Keep calls that start before this time into the run
    #[arg(long, value_name = "TIME", value_parser = parse_time_ns, allow_hyphen_values = true)]
    until: Option<u64>,
}

impl FilterArgs {
    pub fn into_filter(self) -> Result<Filter, Failure> {
        if let (Some(since), Some(until)) = (self.since, self.until)
            && since > until
        {
            return Err(Failure::usage("--since is after --until; swap them"));
        }
        let spellings = self
            .path
            .iter()
            .flat_map(|text| crate::globs::spellings(text.as_bytes()));
        let patterns = spellings.map(|text| pattern(&text));
        Ok(Filter {
            paths: patterns.collect::<Result<_, _>>()?,
            pids: self.pid,
            ranks: self.rank,
            since_ns: self.since,
            until_ns: self.until,
        })
    }
}

fn pattern(text: &[u8]) -> Result<PathPattern, Failure> {
    let shown = escape::shell_word(text);
    let folder = match std::env::current_dir() {
        Ok(folder) => folder.into_os_string().into_vec(),
        Err(_) if matches!(text, [b'/' | b'*', ..]) => Vec::new(),
        Err(error) => {
            return Err(Failure::new(format_args!(
                "--path {shown}: cannot find the current folder: {error}; give an absolute path"
            )));
        }
    };
    PathPattern::new(text, &folder)
        .map_err(|error| Failure::usage(format_args!("--path {shown}: {error}")))
}
