//! The filter flags, which mean the same wherever they apply.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use wakeline_report::escape;
use wakeline_summary::{Filter, NamePattern, PathPattern, PatternError, parse_time_ns};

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
    /// Keep calls from this line, function or source file: solver.c:41, 'save_*'; can be repeated
    #[arg(long, value_name = "GLOB")]
    site: Vec<OsString>,
    /// Keep calls on this dataset or variable, and those that they cause; can be repeated
    #[arg(long, value_name = "GLOB")]
    object: Vec<OsString>,
    /// Keep calls whose innermost span has this name, or with '' those in none; can be repeated
    #[arg(long, value_name = "GLOB")]
    span: Vec<OsString>,
    /// Keep calls that start at or after this time into the run: 1.5, 1.5s, 200ms
    #[arg(long, value_name = "TIME", value_parser = parse_time_ns, allow_hyphen_values = true)]
    since: Option<u64>,
    /// Keep calls that start before this time into the run
    #[arg(long, value_name = "TIME", value_parser = parse_time_ns, allow_hyphen_values = true)]
    until: Option<u64>,
}

impl FilterArgs {
    /// Each flag with its values.
    pub fn given(&self) -> [(&'static str, Vec<OsString>); 8] {
        let numbers = |all: &[u32]| all.iter().map(|it| it.to_string().into()).collect();
        let time = |ns: Option<u64>| {
            let exact = ns.map(|ns| format!("{}.{:09}", ns / 1_000_000_000, ns % 1_000_000_000));
            Vec::from_iter(
                exact.map(|it| {
                    format!("{}s", it.trim_end_matches('0').trim_end_matches('.')).into()
                }),
            )
        };
        [
            ("--path", self.path.clone()),
            ("--pid", numbers(&self.pid)),
            ("--rank", numbers(&self.rank)),
            ("--site", self.site.clone()),
            ("--object", self.object.clone()),
            ("--span", self.span.clone()),
            ("--since", time(self.since)),
            ("--until", time(self.until)),
        ]
    }

    pub fn into_filter(self) -> Result<Filter, Failure> {
        if let (Some(since), Some(until)) = (self.since, self.until)
            && since > until
        {
            return Err(Failure::usage("--since is after --until; swap them"));
        }
        Ok(Filter {
            paths: patterns("--path", &self.path)?,
            pids: self.pid,
            ranks: self.rank,
            since_ns: self.since,
            until_ns: self.until,
            sites: read_each("--site", &self.site, NamePattern::new)?,
            objects: read_each("--object", &self.object, NamePattern::new)?,
            spans: read_each("--span", &self.span, NamePattern::new)?,
        })
    }
}

/// `what` names the option in an error.
pub fn patterns(what: &str, texts: &[impl AsRef<OsStr>]) -> Result<Vec<PathPattern>, Failure> {
    read_each(what, texts, PathPattern::new)
}

fn read_each<Pattern>(
    what: &str,
    texts: &[impl AsRef<OsStr>],
    read: fn(&[u8]) -> Result<Pattern, PatternError>,
) -> Result<Vec<Pattern>, Failure> {
    let pattern = |text: &[u8]| {
        read(text).map_err(|error| {
            let message = format!("{what} {}: {error}", escape::shell_word(text));
            match error {
                PatternError::NoFolder(_) => Failure::new(message),
                _ => Failure::usage(message),
            }
        })
    };
    (texts.iter().map(|text| pattern(text.as_ref().as_bytes()))).collect()
}
