//! Python objects as names and as the values of attributes.

use std::borrow::Cow;

use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyMemoryView, PyString};
use wakeline_sdk::Value;

/// Lone surrogates, as in the name of a file that is not UTF-8, are replaced.
#[inline]
pub(crate) fn text<'a>(string: &'a Bound<'_, PyString>) -> Cow<'a, str> {
    match string.to_str() {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => string.to_string_lossy(),
    }
}

/// The commonest value, without the cost of trying other types.
#[inline]
pub(crate) fn small_integer(object: &Bound<'_, PyAny>) -> Option<i64> {
    let (integer, mut overflow) = (object.cast_exact::<PyInt>().ok()?, 0);
    // SAFETY: it is an integer, for which the call raises nothing.
    let value = unsafe { pyo3::ffi::PyLong_AsLongLongAndOverflow(integer.as_ptr(), &mut overflow) };
    (overflow == 0).then_some(value)
}

/// Whether keeping it for longer goes unnoticed: it has no finaliser, and is small.
#[inline]
pub(crate) fn is_inert(object: &Bound<'_, PyAny>) -> bool {
    object.is_exact_instance_of::<PyInt>()
        || object.is_exact_instance_of::<PyFloat>()
        || object.is_exact_instance_of::<PyBool>()
        || object.is_exact_instance_of::<PyString>() && object.len().is_ok_and(|it| it <= 4096)
}

/// An attribute for which no more Python code has to run.
pub(crate) struct Attribute<'py> {
    key: Bound<'py, PyString>,
    value: Plain<'py>,
}

enum Plain<'py> {
    Number(Value<'static>),
    Text(Bound<'py, PyString>),
}

/// `None` if the object has no such form. An interrupt is passed on.
#[inline]
fn attempt<T>(py: Python<'_>, result: PyResult<T>) -> PyResult<Option<T>> {
    match result {
        Err(error) if error.is_instance_of::<PyException>(py) => Ok(None),
        other => other.map(Some),
    }
}

impl<'py> Attribute<'py> {
    #[inline]
    pub fn new(key: &Bound<'py, PyString>, object: &Bound<'py, PyAny>) -> PyResult<Self> {
        let py = object.py();
        let value = if let Ok(truth) = object.cast_exact::<PyBool>() {
            Plain::Number(Value::Bool(truth.is_true()))
        } else if let Ok(real) = object.cast_exact::<PyFloat>() {
            Plain::Number(Value::Float(real.value()))
        } else if let Ok(string) = object.cast_exact::<PyString>() {
            Plain::Text(string.clone())
        } else if let Some(integer) = attempt(py, object.extract())? {
            Plain::Number(Value::Integer(integer))
        } else if let Some(real) = attempt(py, object.extract())? {
            Plain::Number(Value::Float(real))
        } else {
            let shown = attempt(py, object.str())?;
            Plain::Text(shown.unwrap_or_else(|| PyString::new(py, "<unprintable>")))
        };
        let key = key.clone();
        Ok(Self { key, value })
    }

    #[inline]
    pub fn value(&self) -> Lent<'_> {
        match &self.value {
            Plain::Number(number) => Lent::Number(*number),
            Plain::Text(string) => Lent::Text(text(string)),
        }
    }
}

/// The keys and values as UTF-8, after which the interpreter is not needed.
pub(crate) fn parts<'a>(attributes: &'a [Attribute<'_>]) -> Vec<(Cow<'a, str>, Lent<'a>)> {
    attributes
        .iter()
        .map(|it| (text(&it.key), it.value()))
        .collect()
}

/// A value with its text as UTF-8.
pub(crate) enum Lent<'a> {
    Number(Value<'static>),
    Text(Cow<'a, str>),
}

impl Lent<'_> {
    #[inline]
    pub fn get(&self) -> Value<'_> {
        match self {
            Self::Number(number) => *number,
            Self::Text(text) => Value::Text(text),
        }
    }
}

/// Keyword arguments as attributes.
pub(crate) fn attributes<'py>(
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Vec<Attribute<'py>>> {
    let pairs = keywords.into_iter().flatten();
    (pairs.map(|(key, value)| Attribute::new(key.cast::<PyString>()?, &value))).collect()
}

/// The bytes of a link or a task, from any buffer.
pub(crate) fn handle_bytes<const N: usize>(
    data: &Bound<'_, PyAny>,
    what: &str,
) -> PyResult<[u8; N]> {
    let bytes: Vec<u8> = PyMemoryView::from(data)?
        .call_method0("tobytes")?
        .extract()?;
    bytes.try_into().map_err(|bytes: Vec<u8>| {
        let length = bytes.len();
        PyValueError::new_err(format!(
            "a {what} has {N} bytes, not {length}; pass what bytes({what}) gave"
        ))
    })
}
