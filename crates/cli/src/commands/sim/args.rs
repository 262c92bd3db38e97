//! `wakeline sim`'s arguments, in its own spelling and in Scarab's.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use wakeline_sim::Config;
use wakeline_sim::config::{MAX_CORES, WhenFinished, parse_scaled};
use wakeline_sim_driver::{Selection, TracerKind, scarab};

use crate::commands::report::parse_top;
use crate::inputs::Strictness;

const EXAMPLES: &str = "\
A count or a size may end in k, M or G. Scarab's options are accepted as they are. With them the
machine is Scarab's, and PARAMS.in is read from the current folder.

Examples:
  wakeline sim -- ./solver small.in
  wakeline sim drmemtrace.solver.1234.0001.dir --warm-up 10M --inst-limit 10M
  wakeline sim a.trace.zip b.champsimtrace.xz --json | jq '.cores[].ipc'
  wakeline sim a.trace.zip --cores 8 --set llc.bytes=16M
  wakeline sim a.trace.zip --sweep llc.bytes=1M,2M,4M --sweep llc.replacement=lru,ship --csv
  wakeline sim --frontend memtrace --num_cores=2 --cbp_trace_r0=A --cbp_trace_r1=B";

const WHAT: &str = "What to run";
const MACHINE: &str = "The machine";
const CAPTURE: &str = "Capturing a command";
const RESULTS: &str = "Results";

/// Replay memory traces on a model of out-of-order cores, and show where the cycles go
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// drmemtrace files or folders, or ChampSim files; each thread gets a core
    #[arg(value_name = "TRACE")]
    pub traces: Vec<PathBuf>,
    /// A command to trace, and then simulate
    #[arg(last = true, value_name = "COMMAND", conflicts_with = "traces")]
    pub command: Vec<OsString>,

    /// Use N cores: spare ones run copies of the traces, and with too few, threads take turns
    #[arg(long, value_name = "N", value_parser = parse_cores, help_heading = WHAT)]
    pub cores: Option<usize>,
    /// Stop a core after N instructions, not counting its warm-up; a list gives each core its own
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = parse_limit, help_heading = WHAT)]
    pub inst_limit: Vec<u64>,
    /// First train each core's caches and predictors on N instructions
    #[arg(long, value_name = "N", value_parser = parse_count, help_heading = WHAT)]
    pub warm_up: Option<u64>,
    /// Use only these instructions of each thread, numbered from 1; either end may be left out, and a list gives each trace its own
    #[arg(long, value_name = "FIRST:LAST", value_delimiter = ',', value_parser = parse_region, help_heading = WHAT)]
    pub region: Vec<Selection>,
    /// Estimate one core's run from short regions of it, with an error bar
    #[arg(long, conflicts_with_all = ["interval", "cache_only"], help_heading = WHAT)]
    pub sample: bool,
    /// ChampSim's warm-up [default: a fifth of its limit]
    #[arg(short = 'w', long, alias = "warmup_instructions", value_name = "N", value_parser = parse_count, conflicts_with = "warm_up", help_heading = WHAT)]
    warmup_instructions: Option<u64>,
    /// ChampSim's limit: as there, traces loop and finished cores keep running
    #[arg(short = 'i', long, alias = "simulation_instructions", value_name = "N", value_parser = parse_limit, conflicts_with = "inst_limit", help_heading = WHAT)]
    simulation_instructions: Option<u64>,
    /// Start a trace again at its end, until the limit is reached
    #[arg(long = "loop", help_heading = WHAT)]
    pub looped: bool,
    /// Give every thread an address space of its own
    #[arg(long, help_heading = WHAT)]
    pub separate: bool,
    /// What a core does once it has finished [default: stop]
    #[arg(long, value_name = "WHAT", help_heading = WHAT)]
    pub when_finished: Option<Finish>,

    /// The machine to start from [default: golden-cove]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(Config::PRESETS), help_heading = MACHINE)]
    pub preset: Option<String>,
    /// Change it by a TOML file, or by one of Scarab's PARAMS files
    #[arg(long, visible_alias = "params", value_name = "FILE", help_heading = MACHINE)]
    pub config: Vec<PathBuf>,
    /// Change one parameter, as in l1d.ways=8 or perfect.llc=true
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_setting, help_heading = MACHINE)]
    pub set: Vec<(String, String)>,
    /// Run with each of these values; several sweeps give every combination
    #[arg(long, value_name = "NAME=V1,V2,...", value_parser = parse_sweep, conflicts_with = "print_config", help_heading = MACHINE)]
    pub sweep: Vec<(String, Vec<String>)>,
    /// Vary what is arbitrary: the places of pages, and the regions of --sample [default: 0]
    #[arg(long, value_name = "N", help_heading = MACHINE)]
    pub seed: Option<u64>,
    /// Read N fetch targets ahead, for oracle policies
    #[arg(long, value_name = "N", value_parser = parse_count, help_heading = MACHINE)]
    pub lookahead: Option<u64>,
    /// Count cache misses only, which is many times faster
    #[arg(long, help_heading = MACHINE)]
    pub cache_only: bool,
    /// Print every parameter as TOML, and run nothing
    #[arg(long, help_heading = MACHINE)]
    pub print_config: bool,

    /// The tracer to use [default: DynamoRIO if it is installed]
    #[arg(long, value_name = "NAME", requires = "command", conflicts_with = "traces", help_heading = CAPTURE)]
    pub tracer: Option<Tracer>,
    /// Keep the trace in this new or empty folder
    #[arg(long, value_name = "DIR", requires = "command", conflicts_with = "traces", help_heading = CAPTURE)]
    pub save_trace: Option<PathBuf>,
    /// Kill the command once about N instructions are recorded
    #[arg(long, value_name = "N", value_parser = parse_limit, requires = "command", conflicts_with = "traces", help_heading = CAPTURE)]
    pub end_after: Option<u64>,

    /// Print one JSON object
    #[arg(long, help_heading = RESULTS)]
    pub json: bool,
    /// Print a row of CSV for each core
    #[arg(long, conflicts_with = "json", help_heading = RESULTS)]
    pub csv: bool,
    /// Give the statistics of every N instructions
    #[arg(long, value_name = "N", value_parser = parse_limit, help_heading = RESULTS)]
    pub interval: Option<u64>,
    /// Do not run each program of a mix alone as well, which its weighted speed-up needs
    #[arg(long, help_heading = RESULTS)]
    pub no_speed_up: bool,
    /// List N costly instructions and N bouncing lines [default: 10, and 20 a core in JSON]
    #[arg(long, value_name = "N", value_parser = parse_top, help_heading = RESULTS)]
    pub top: Option<usize>,
    #[command(flatten, next_help_heading = RESULTS)]
    pub strictness: Strictness,
    #[command(flatten)]
    pub ownership: crate::ownership_args::OwnershipArgs,

    /// What [`respell`] makes of Scarab's options.
    #[arg(long, hide = true, value_name = "NAME=VALUE", value_parser = parse_scarab)]
    pub scarab: Vec<(String, String)>,
}

impl Args {
    /// Turns ChampSim's options into Wakeline's.
    pub fn follow_champsim(&mut self) {
        self.warm_up = self.warm_up.or(self.warmup_instructions);
        if let Some(limit) = self.simulation_instructions {
            (self.inst_limit, self.looped) = (vec![limit], true);
            self.warm_up.get_or_insert(limit / 5);
            self.when_finished.get_or_insert(Finish::KeepRunning);
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Finish {
    /// It stops, so the others meet less contention
    Stop,
    /// It runs on, uncounted, until all have finished
    KeepRunning,
    /// The whole run ends
    EndRun,
}

impl From<Finish> for WhenFinished {
    fn from(finish: Finish) -> Self {
        match finish {
            Finish::Stop => Self::Stop,
            Finish::KeepRunning => Self::KeepRunning,
            Finish::EndRun => Self::EndRun,
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Tracer {
    Dynamorio,
    Lackey,
}

impl From<Tracer> for TracerKind {
    fn from(tracer: Tracer) -> Self {
        match tracer {
            Tracer::Dynamorio => Self::DynamoRio,
            Tracer::Lackey => Self::Lackey,
        }
    }
}

/// Rewrites each of Scarab's options as `--scarab=NAME=VALUE`, because it has hundreds and the
/// parser takes only those that it knows. Any other command's arguments are left as they are.
pub fn respell(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments = arguments.peekable();
    let mut respelt: Vec<_> = arguments.by_ref().take(2).collect();
    let is_sim = respelt.get(1).is_some_and(|command| command == "sim");
    while let Some(argument) = arguments.next_if(|argument| is_sim && argument != "--") {
        let option = argument
            .as_encoded_bytes()
            .strip_prefix(b"--")
            .unwrap_or_default();
        let name = option
            .split(|&byte| byte == b'=')
            .next()
            .unwrap_or_default();
        if !scarab::is_option(&String::from_utf8_lossy(name)) {
            respelt.push(argument);
            continue;
        }
        let mut setting = OsString::from("--scarab=");
        setting.push(&argument);
        if name == option
            && let Some(value) =
                arguments.next_if(|next| !next.as_encoded_bytes().starts_with(b"--"))
        {
            setting.extend(["=".as_ref(), value.as_os_str()]);
        }
        respelt.push(setting);
    }
    respelt.extend(arguments);
    respelt
}

fn parse_scarab(text: &str) -> Result<(String, String), String> {
    parse_setting(text.trim_start_matches('-')).map_err(|_| {
        format!("each of Scarab's options takes a value, as in {text}=1; Wakeline's own have hyphens, not underscores")
    })
}

fn parse_setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("expected NAME=VALUE, as in l1d.ways=8")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn parse_sweep(text: &str) -> Result<(String, Vec<String>), &'static str> {
    const EXPECTED: &str = "expected NAME=V1,V2,…, as in llc.bytes=1M,2M,4M";
    let (name, list) = text.split_once('=').ok_or(EXPECTED)?;
    // A value may itself be a list.
    let mut depth = 0;
    let values = list.split(|c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        c == ',' && depth == 0
    });
    let values = Vec::from_iter(values.map(|value| value.trim().to_owned()));
    match values.iter().any(String::is_empty) {
        true => Err(EXPECTED),
        false => Ok((name.trim().to_owned(), values)),
    }
}

fn parse_cores(text: &str) -> Result<usize, String> {
    let cores = text
        .parse()
        .ok()
        .filter(|cores| (1..=MAX_CORES).contains(cores));
    cores.ok_or_else(|| format!("expected from 1 to {MAX_CORES} cores"))
}

fn parse_count(text: &str) -> Result<u64, &'static str> {
    parse_scaled(text, 1000).ok_or("expected a whole number, such as 2500000, 2500k or 10M")
}

fn parse_limit(text: &str) -> Result<u64, &'static str> {
    // A list must not swallow the groups of `1,000,000`.
    let is_group = text.len() > 1 && text.starts_with('0');
    let limit = Some(parse_count(text)?).filter(|&limit| limit > 0 && !is_group);
    limit.ok_or("expected 1 or more, without separators, such as 1000000 or 1M")
}

fn parse_region(text: &str) -> Result<Selection, &'static str> {
    const EXPECTED: &str = "expected FIRST:LAST, from 1 and in order, such as 10M:20M or 10M:";
    let (first, last) = text.split_once(':').ok_or(EXPECTED)?;
    let end = |text: &str| (!text.is_empty()).then(|| parse_count(text)).transpose();
    let (first, last) = (end(first)?.unwrap_or(1), end(last)?);
    if first == 0 || last.is_some_and(|last| last < first) {
        return Err(EXPECTED);
    }
    Ok(Selection {
        skip: first - 1,
        take: last.map(|last| last - first + 1),
        looped: false,
    })
}
