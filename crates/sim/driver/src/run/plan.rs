//! What to run: the traces, their cores, and each core's part of them.

use std::path::{Path, PathBuf};

use wakeline_sim_trace::Trace;

use super::{Console, Error, Options};
use crate::feed::why_cache_only;
use crate::placement::{Placement, Selection, Sharing};
use crate::scarab::Parameters;

/// What the arguments ask for, checked as far as that is possible before there is a trace.
pub struct Draft {
    pub traces: Vec<PathBuf>,
    /// Whether the traces were given as Scarab's, one thread to a core.
    is_scarab: bool,
    cores: Option<usize>,
    sharing: Sharing,
    limits: Vec<Option<u64>>,
    /// One for all traces, or one each.
    selections: Vec<Selection>,
}

impl Draft {
    pub fn new(options: &Options, scarab: &Parameters) -> Result<Self, Error> {
        let run = scarab.run()?;
        let is_scarab = options.traces.is_empty() && options.command.is_empty();
        if is_scarab && run.traces.is_empty() {
            return Err(Error::usage(
                "name a trace, or capture one with `wakeline sim -- COMMAND`",
            ));
        }
        if !is_scarab
            && options
                .scarab
                .iter()
                .any(|(name, _)| name.starts_with("cbp_trace_r"))
        {
            return Err(Error::usage(
                "name the traces in one way: as arguments, or with --cbp_trace_rN",
            ));
        }
        let limits: Vec<_> = match options.inst_limit.is_empty() {
            true => run.limits,
            false => options.inst_limit.iter().copied().map(Some).collect(),
        };
        if options.looped && (limits.is_empty() || limits.contains(&None)) {
            return Err(Error::usage("--loop would never end; add --inst-limit"));
        }
        let mut selections = match options.regions.is_empty() {
            true => vec![run.selection],
            false => options.regions.clone(),
        };
        selections
            .iter_mut()
            .for_each(|it| it.looped = options.looped);
        Ok(Self {
            traces: if is_scarab {
                run.traces
            } else {
                options.traces.clone()
            },
            is_scarab,
            cores: options.cores.or(run.cores),
            sharing: if is_scarab || options.separate {
                Sharing::Never
            } else {
                Sharing::ByProcess
            },
            limits,
            selections,
        })
    }

    pub fn plan(self, console: &impl Console) -> Result<Plan, Error> {
        let traces: Vec<_> = self
            .traces
            .iter()
            .map(|path| self.open(path, console))
            .collect::<Result<_, _>>()?;
        let selections = match self.selections[..] {
            [selection] => vec![selection; traces.len()],
            _ if self.selections.len() == traces.len() => self.selections,
            ref regions => {
                return Err(Error::usage(format_args!(
                    "there are {} regions and the number of traces is {}; give one region, or one a trace",
                    regions.len(),
                    traces.len()
                )));
            }
        };
        let placement = Placement::new(&traces, &selections, self.cores, self.sharing)?;
        let cores = placement.assignments().len();
        let limits = match self.limits[..] {
            [] => vec![None; cores],
            [limit] => vec![limit; cores],
            _ if self.limits.len() == cores => self.limits,
            ref limits => {
                return Err(Error::usage(format_args!(
                    "there are {} instruction limits and the number of cores is {cores}; give one limit, or one a core",
                    limits.len()
                )));
            }
        };
        Ok(Plan {
            traces,
            placement,
            limits,
        })
    }

    fn open(&self, path: &Path, console: &impl Console) -> Result<Trace, Error> {
        if path.is_file() && wakeline_wake::is_log_file(path) {
            return Err(Error::new(format_args!(
                "{path:?} is a log of I/O, not a memory trace; read it with `wakeline report`, \
                 or capture a trace with `wakeline sim -- COMMAND`"
            )));
        }
        let mut trace = Trace::open(path).map_err(Error::new)?;
        if self.is_scarab && trace.streams().len() > 1 {
            console.warn(format_args!(
                "only the first thread of {path:?} is simulated, as in Scarab; to run them all, name it as an argument"
            ));
            trace.keep_first_stream();
        }
        Ok(trace)
    }
}

pub struct Plan {
    pub traces: Vec<Trace>,
    pub placement: Placement,
    /// One a core.
    pub limits: Vec<Option<u64>>,
}

impl Plan {
    /// Why the traces cannot drive the core model, if they cannot.
    pub fn why_cache_only(&self) -> Option<String> {
        let reason = |trace: &Trace| {
            Some(format!(
                "{:?} {}",
                trace.path(),
                why_cache_only(trace.header())?
            ))
        };
        self.traces.iter().find_map(reason)
    }
}
