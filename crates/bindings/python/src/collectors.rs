//! Tasks, tensors, gauges, and the choice of counters.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple, PyType};
use wakeline_sdk::tensors::ElementType;
use wakeline_sdk::{CollectorError, counters, scopes, tasks, tensors};

use crate::buffer::Buffer;
use crate::region::Region;
use crate::value::{handle_bytes, text};

fn refused(error: CollectorError) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// Also measures the ordinary spans that match, as in "solve*,load".
#[pyfunction]
pub(crate) fn choose_counter_spans(py: Python<'_>, patterns: &str) -> PyResult<()> {
    counters::choose_spans(patterns);
    crate::carry::install(py)
}

/// Counts these events, as in "cycles,instructions"; "" for the default.
#[pyfunction]
pub(crate) fn choose_counter_events(names: &str) -> PyResult<()> {
    counters::choose_events(names).map_err(refused)
}

/// `count` runs of `length` bytes, `stride` bytes apart. The address is never followed.
#[pyclass(frozen, module = "wakeline")]
pub(crate) struct Range(tasks::Range);

#[pymethods]
impl Range {
    #[new]
    #[pyo3(signature = (address, length, stride = 0, count = 1))]
    fn new(address: u64, length: u64, stride: i64, count: u64) -> Self {
        Self(tasks::Range::strided(address, length, stride, count))
    }
}

/// A submitted task, for any process of the run. It can be pickled, and `Task(bytes(task))` is the
/// same task.
#[pyclass(frozen, eq, hash, module = "wakeline")]
#[derive(PartialEq, Hash)]
pub(crate) struct Task(tasks::Task);

#[pymethods]
impl Task {
    #[new]
    #[pyo3(signature = (data, /))]
    fn new(data: &Bound<'_, PyAny>) -> PyResult<Self> {
        handle_bytes(data, "task").map(|it| Self(tasks::Task::from_bytes(it)))
    }

    fn __bytes__<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.to_bytes())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Bound<'py, PyBytes>,)) {
        (py.get_type::<Self>(), (self.__bytes__(py),))
    }

    /// Its number in `wakeline inspect tasks`; 0 if nothing was recording.
    #[getter]
    fn number(&self) -> u64 {
        self.0.number()
    }

    /// A context manager that times it, in any thread or process.
    fn run(&self) -> Region {
        Region::run(self.0)
    }
}

/// The items of a list or a tuple, or else the one object: an array is not a list of its rows.
fn items(given: Option<Bound<'_, PyAny>>) -> PyResult<Vec<Bound<'_, PyAny>>> {
    match given {
        Some(many) if many.is_instance_of::<PyList>() || many.is_instance_of::<PyTuple>() => {
            many.try_iter()?.collect()
        }
        one => Ok(one.into_iter().collect()),
    }
}

/// Declares the process's next task: the buffers or ranges that it touches, and whom it waits for.
#[pyfunction]
#[pyo3(signature = (name, *, reads = None, writes = None, updates = None, after = None))]
pub(crate) fn task<'py>(
    name: &Bound<'py, PyString>,
    reads: Option<Bound<'py, PyAny>>,
    writes: Option<Bound<'py, PyAny>>,
    updates: Option<Bound<'py, PyAny>>,
    after: Option<Bound<'py, PyAny>>,
) -> PyResult<Task> {
    let name = text(name);
    let mut builder = tasks::Builder::new(&*name);
    for (given, reads, writes) in [
        (reads, true, false),
        (writes, false, true),
        (updates, true, true),
    ] {
        for item in items(given)? {
            if let Ok(range) = item.cast::<Range>() {
                builder = match (reads, writes) {
                    (true, true) => builder.updates(range.get().0),
                    (true, false) => builder.reads(range.get().0),
                    (false, _) => builder.writes(range.get().0),
                };
                continue;
            }
            let buffer = Buffer::bytes(&item)?;
            if reads {
                builder = builder.reads_tensor(&buffer.view());
            }
            if writes {
                builder = builder.writes_tensor(&buffer.view());
            }
        }
    }
    for earlier in items(after)? {
        let wrong = |_| PyTypeError::new_err("`after` takes what wakeline.task() returned");
        builder = builder.after(earlier.cast::<Task>().map_err(wrong)?.get().0);
    }
    builder.submit().map(Task).map_err(refused)
}

fn element_type(name: &str) -> PyResult<ElementType> {
    ElementType::from_name(name).ok_or_else(|| {
        let names = Vec::from_iter(ElementType::ALL.iter().map(|it| it.name())).join(", ");
        PyValueError::new_err(format!("{name:?} is not a dtype; use one of {names}"))
    })
}

/// Records any buffer as it is now. `dtype` reads its items as another type, such as "bf16".
#[pyfunction]
#[pyo3(signature = (name, data, *, dtype = None, before = None, after = None, statistics_only = false))]
pub(crate) fn tensor(
    name: &Bound<'_, PyString>,
    data: &Bound<'_, PyAny>,
    dtype: Option<&str>,
    before: Option<Bound<'_, Task>>,
    after: Option<Bound<'_, Task>>,
    statistics_only: bool,
) -> PyResult<()> {
    let (name, buffer) = (
        text(name),
        Buffer::typed(data, dtype.map(element_type).transpose()?)?,
    );
    let builder = tensors::Builder::new(&*name);
    let mut builder = match (before, after) {
        (None, None) => builder,
        (Some(task), None) => builder.before(task.get().0),
        (None, Some(task)) => builder.after(task.get().0),
        _ => return Err(PyValueError::new_err("give `before` or `after`, not both")),
    };
    if statistics_only {
        builder = builder.statistics_only();
    }
    builder.dump(&buffer.view()).map_err(refused)
}

/// Past this many bytes of elements in the process and its forks, only statistics are kept.
#[pyfunction]
pub(crate) fn set_tensor_budget(bytes: u64) {
    tensors::set_budget(bytes);
}

/// A level whose high-water mark each scope keeps. The same name gives the same gauge.
#[pyclass(frozen, module = "wakeline")]
pub(crate) struct Gauge(scopes::Gauge);

#[pymethods]
impl Gauge {
    #[new]
    #[pyo3(signature = (name, capacity = None, *, per_thread = false))]
    fn new(name: &Bound<'_, PyString>, capacity: Option<u64>, per_thread: bool) -> PyResult<Self> {
        let gauge = match per_thread {
            true => scopes::Gauge::per_thread(&*text(name), capacity),
            false => scopes::Gauge::shared(&*text(name), capacity),
        };
        gauge.map(Self).map_err(refused)
    }

    /// Gives it a value.
    fn set(&self, value: u64) {
        self.0.set(value);
    }

    /// Raises it.
    fn add(&self, amount: u64) {
        self.0.add(amount);
    }

    /// Lowers it, to at least 0.
    fn sub(&self, amount: u64) {
        self.0.sub(amount);
    }
}
