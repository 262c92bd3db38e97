//! An opened input, whose tables `_reading.py` presents.

mod events;
mod summary;
mod table;

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use wakeline_findings::summarize;
use wakeline_input::Input;
use wakeline_model::View;
use wakeline_report::escape::prose;
use wakeline_summary::{Filter, PathPattern, Summary};

use events::Events;
use table::{names, stream};

#[pyclass(frozen, module = "wakeline._native")]
struct Reader {
    input: Arc<Input>,
    filter: Filter,
    /// A warning for each of `mine` and `not_mine` that matches nothing.
    unmatched: Vec<String>,
    summary: OnceLock<Summary>,
}

impl Reader {
    fn summary(&self, py: Python<'_>) -> PyResult<&Summary> {
        if let Some(summary) = self.summary.get() {
            return Ok(summary);
        }
        // Not the global pool, whose threads a forked worker would wait for in vain.
        let pool = rayon::ThreadPoolBuilder::new().build().map_err(|cause| {
            PyOSError::new_err(format!(
                "cannot start threads: {cause}; set RAYON_NUM_THREADS=1"
            ))
        })?;
        let work = || summarize(self.input.source(), &self.filter, &|_| {});
        let summary = py.detach(|| pool.install(work));
        Ok(self.summary.get_or_init(|| summary))
    }
}

#[pymethods]
impl Reader {
    #[new]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        paths: Vec<OsString>,
        pids: Vec<u32>,
        ranks: Vec<u32>,
        times_ns: (Option<u64>, Option<u64>),
        mine_and_not: (Vec<OsString>, Vec<OsString>),
    ) -> PyResult<Self> {
        let pattern = |text: &OsString| {
            PathPattern::new(text.as_bytes())
                .map_err(|error| PyValueError::new_err(error.to_string()))
        };
        let filter = Filter {
            paths: paths.iter().map(pattern).collect::<PyResult<_>>()?,
            pids,
            ranks,
            since_ns: times_ns.0,
            until_ns: times_ns.1,
            ..Filter::default()
        };
        let rules = wakeline_input::owner_rules(&mine_and_not.0, &mine_and_not.1)
            .map_err(|(text, error)| PyValueError::new_err(format!("{text:?}: {error}")))?;
        let opened = py.detach(|| wakeline_input::open(&path).map_err(|error| error.to_string()));
        let mut input = opened.map_err(PyOSError::new_err)?;
        Ok(Self {
            unmatched: input.assign_owners(&rules),
            input: Arc::new(input),
            filter,
            summary: OnceLock::new(),
        })
    }

    /// Damage, and the choice among several jobs. It checks every checksum, since a stream has no
    /// way to warn of a block that it skips.
    fn warnings(&self, py: Python<'_>) -> Vec<String> {
        let found = py.detach(|| self.input.verify());
        let gaps = self.input.source().catalog().gaps.iter().chain(&found);
        let mut damage = gaps.filter(|gap| gap.reason == "damaged");
        let damage = damage.next().map(|gap| {
            format!(
                "{} Only the intact part is read; see the table `gaps`.",
                prose(&gap.detail)
            )
        });
        (self
            .input
            .notice()
            .map(str::to_owned)
            .into_iter()
            .chain(damage))
        .chain(self.unmatched.clone())
        .collect()
    }

    /// Why the input cannot supply a table.
    fn lacks(&self, table: &str) -> Option<&str> {
        let source = self.input.source();
        match table {
            "events" | "slowest" => source.lacks(View::Events),
            "sites" => source.lacks(View::Sites),
            "errors" if !source.counters().is_empty() => {
                Some("The log does not list failed calls.")
            }
            "mounts" if source.catalog().mounts.is_empty() => Some("The log records no mounts."),
            _ => None,
        }
    }

    fn columns(&self, table: &str) -> Vec<&'static str> {
        match table {
            "events" => names(&events::columns()),
            _ => summary::table(table).0,
        }
    }

    fn stream<'py>(
        &self,
        py: Python<'py>,
        table: &str,
        columns: Vec<String>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let stream = match table {
            "events" => {
                // SAFETY: a stream keeps rows only while it makes one batch.
                let rows = unsafe { Events::new(Arc::clone(&self.input), &self.filter) };
                stream(events::columns(), &columns, rows)
            }
            _ => summary::table(table).1(self.summary(py)?, &columns),
        }?;
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Reader>()
}
