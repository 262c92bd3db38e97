//! The parameters that say what to run.

use std::path::PathBuf;

use wakeline_sim::config::MAX_CORES;

use super::{Error, Parameters};
use crate::Selection;

const TRACE_PREFIX: &str = "cbp_trace_r";
const NAMES: [&str; 7] = [
    "frontend",
    "num_cores",
    "inst_limit",
    "memtrace_roi_begin",
    "memtrace_roi_end",
    "fast_forward",
    "fast_forward_trace_ins",
];

pub(super) fn models(name: &str) -> bool {
    let core = name
        .strip_prefix(TRACE_PREFIX)
        .and_then(|core| core.parse().ok());
    NAMES.contains(&name) || core.is_some_and(|core: usize| core < MAX_CORES)
}

/// What Scarab's parameters ask to be run.
#[derive(Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run {
    /// One a core, or none.
    pub traces: Vec<PathBuf>,
    /// The number of cores, if it was given.
    pub cores: Option<usize>,
    /// Instructions to measure: none for no limit, one for all cores, or one a core.
    pub limits: Vec<Option<u64>>,
    /// The region of each trace.
    pub selection: Selection,
}

impl Parameters {
    /// The traces, cores, limits and region.
    pub fn run(&self) -> Result<Run, Error> {
        if let Some(front_end) = self.text("frontend").filter(|it| *it != "memtrace") {
            let problem =
                "only memtrace is offered; to run a program, use `wakeline sim -- COMMAND`";
            return Err(Error::of("frontend", front_end, problem));
        }
        let cores = match self.number("num_cores")? {
            Some(cores) if !(1..=MAX_CORES as u64).contains(&cores) => {
                let problem = format!("choose from 1 to {MAX_CORES}");
                return Err(Error::of("num_cores", &cores.to_string(), problem));
            }
            cores => cores.map(|cores| cores as usize),
        };
        Ok(Run {
            traces: self.traces(cores)?,
            cores,
            limits: self.limits()?,
            selection: self.selection()?,
        })
    }

    fn traces(&self, cores: Option<usize>) -> Result<Vec<PathBuf>, Error> {
        let trace = |core| self.text(&format!("{TRACE_PREFIX}{core}"));
        let Some(last) = (0..MAX_CORES).rfind(|&core| trace(core).is_some()) else {
            return Ok(Vec::new());
        };
        let missing = |core| {
            Error::Failed(format!(
                "core {core} has no trace; add --{TRACE_PREFIX}{core}=FILE"
            ))
        };
        let named = (0..cores.unwrap_or(last + 1))
            .map(|core| trace(core).map(PathBuf::from).ok_or_else(|| missing(core)));
        named.collect()
    }

    /// Scarab's limit includes its timed warm-up, and 0 is none.
    fn limits(&self) -> Result<Vec<Option<u64>>, Error> {
        let warm_up = self.number("full_warmup")?.unwrap_or(0);
        let measured = |limit: u64| match limit {
            0 => Ok(None),
            _ if limit > warm_up => Ok(Some(limit - warm_up)),
            _ => Err(Error::of(
                "inst_limit",
                &limit.to_string(),
                "it includes --full_warmup, so raise it above that",
            )),
        };
        self.numbers("inst_limit")?
            .unwrap_or_default()
            .into_iter()
            .map(measured)
            .collect()
    }

    fn selection(&self) -> Result<Selection, Error> {
        let given = |name| Ok::<_, Error>(self.number(name)?.filter(|&it| it > 0));
        let (begin, end) = (given("memtrace_roi_begin")?, given("memtrace_roi_end")?);
        let mut selection = Selection::default();
        if self.switch("fast_forward")? == Some(true) {
            let fail = |problem| Error::of("fast_forward", "1", problem);
            if begin.or(end).is_some() {
                return Err(fail(
                    "it excludes --memtrace_roi_begin and --memtrace_roi_end; keep one way",
                ));
            }
            selection.skip = (self.number("fast_forward_trace_ins")?).ok_or_else(|| {
                fail("marker instructions are not looked for; add --fast_forward_trace_ins N")
            })?;
            return Ok(selection);
        }
        selection.skip = begin.map_or(0, |first| first - 1);
        if let Some(end) = end {
            let problem = "it is before --memtrace_roi_begin; raise it";
            let take = end.checked_sub(selection.skip).filter(|&take| take > 0);
            selection.take =
                Some(take.ok_or_else(|| Error::of("memtrace_roi_end", &end.to_string(), problem))?);
        }
        Ok(selection)
    }
}
