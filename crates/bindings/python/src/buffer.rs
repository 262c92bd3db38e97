//! Any object with the buffer protocol, as a tensor.
//!
//! PyO3's own buffer type refuses those without strides or a shape, as ctypes and scalars give.

use std::ffi::{CStr, c_int};

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use wakeline_sdk::tensors::{ElementType, View};

/// Keeps the object's memory in place. Boxed, because an exporter may point into its own fields.
struct Exported<'py> {
    raw: Box<ffi::Py_buffer>,
    _attached: Python<'py>,
}

impl<'py> Exported<'py> {
    fn get(object: &Bound<'py, PyAny>, flags: c_int) -> PyResult<Self> {
        let (mut raw, py) = (Box::new(ffi::Py_buffer::new()), object.py());
        // SAFETY: both pointers are valid, and the GIL is held.
        match unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), &mut *raw, flags) } {
            0 => Ok(Self { raw, _attached: py }),
            _ => Err(PyErr::fetch(py)),
        }
    }

    fn per_dimension(&self, numbers: *const isize) -> Option<&[isize]> {
        let count = usize::try_from(self.raw.ndim).ok()?;
        // SAFETY: it is given only the shape and the strides, which have that many unless null.
        (!numbers.is_null()).then(|| unsafe { std::slice::from_raw_parts(numbers, count) })
    }

    /// As the `struct` module writes it.
    fn format(&self) -> String {
        match self.raw.format.is_null() {
            true => "B".to_owned(),
            // SAFETY: a format that is not null is a string, for as long as the buffer is held.
            false => (unsafe { CStr::from_ptr(self.raw.format) }.to_string_lossy()).into_owned(),
        }
    }
}

impl Drop for Exported<'_> {
    fn drop(&mut self) {
        // SAFETY: it was filled in by `PyObject_GetBuffer`, and the GIL is still held.
        unsafe { ffi::PyBuffer_Release(&mut *self.raw) };
    }
}

pub(crate) struct Buffer<'py> {
    exported: Exported<'py>,
    element: ElementType,
    shape: Vec<u64>,
    strides: Option<Vec<i64>>,
}

fn element_of(format: &str, bytes: usize) -> Option<ElementType> {
    use ElementType::*;
    let family: &[_] = match format.trim_start_matches(['@', '=', '<', '>', '!']) {
        "?" => &[Bool],
        "b" | "h" | "i" | "l" | "q" | "n" => &[I8, I16, I32, I64],
        "B" | "c" | "H" | "I" | "L" | "Q" | "N" => &[U8, U16, U32, U64],
        "e" | "f" | "d" => &[F16, F32, F64],
        "Zf" | "Zd" | "F" | "D" => &[C64, C128],
        _ => &[],
    };
    family.iter().copied().find(|it| it.bytes() == bytes)
}

impl<'py> Buffer<'py> {
    fn open(object: &Bound<'py, PyAny>) -> PyResult<(Self, Option<String>)> {
        // NumPy exports a type that `struct` has no letter for only if no format is asked of it.
        let (exported, format) = match Exported::get(object, ffi::PyBUF_RECORDS_RO) {
            Ok(exported) => {
                let format = exported.format();
                (exported, Some(format))
            }
            Err(_) => {
                let exported = Exported::get(object, ffi::PyBUF_STRIDES).map_err(|cause| {
                    PyTypeError::new_err(format!(
                        "cannot read it as a buffer ({cause}); pass a NumPy array, bytes or a \
                         memoryview, such as a PyTorch tensor's .detach().cpu().numpy()"
                    ))
                })?;
                (exported, None)
            }
        };
        let shape = exported
            .per_dimension(exported.raw.shape)
            .unwrap_or_default();
        let strides = exported.per_dimension(exported.raw.strides);
        let buffer = Self {
            element: ElementType::U8,
            shape: shape.iter().map(|&length| length as u64).collect(),
            strides: strides.map(|all| all.iter().map(|&stride| stride as i64).collect()),
            exported,
        };
        Ok((buffer, format))
    }

    /// The bytes of its items, whatever their type.
    pub fn bytes(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        let (mut buffer, _) = Self::open(object)?;
        buffer.shape.push(buffer.exported.raw.itemsize as u64);
        buffer.strides.iter_mut().for_each(|all| all.push(1));
        Ok(buffer)
    }

    /// Its items, as their own type or else as `wanted`.
    pub fn typed(object: &Bound<'py, PyAny>, wanted: Option<ElementType>) -> PyResult<Self> {
        let (mut buffer, format) = Self::open(object)?;
        let (format, item_bytes) = (
            format.unwrap_or_default(),
            buffer.exported.raw.itemsize as usize,
        );
        if item_bytes > 1 && format.starts_with(['>', '!']) {
            let message = "the buffer is big-endian; convert it first, as with .astype('<f4')";
            return Err(PyValueError::new_err(message));
        }
        buffer.element = (wanted.or_else(|| element_of(&format, item_bytes))).ok_or_else(|| {
            PyTypeError::new_err(format!(
                "the buffer's format {format:?} is no type of tensor; name one, as in dtype=\"bf16\""
            ))
        })?;
        if buffer.element.bytes() != item_bytes {
            buffer.regroup(item_bytes).ok_or_else(|| {
                PyValueError::new_err(format!(
                    "{} needs items of {} bytes, or whole elements' bytes along the last \
                     dimension, and this buffer has items of {item_bytes}; check dtype",
                    buffer.element.name(),
                    buffer.element.bytes(),
                ))
            })?;
        }
        Ok(buffer)
    }

    /// Takes neighbouring bytes of the last dimension as one element.
    fn regroup(&mut self, item_bytes: usize) -> Option<()> {
        let size = self.element.bytes() as u64;
        let length = (self.shape.last_mut()).filter(|it| item_bytes == 1 && **it % size == 0)?;
        *length /= size;
        if let Some(strides) = &mut self.strides {
            *strides.last_mut().filter(|stride| **stride == 1)? = size as i64;
        }
        Some(())
    }

    pub fn view(&self) -> View<'_> {
        let first = self.exported.raw.buf.cast_const().cast();
        // SAFETY: the shape and strides cover the exporter's items and no more, and those stay in
        // place while `self` is borrowed.
        unsafe { View::from_raw(first, self.element, &self.shape, self.strides.as_deref()) }
    }
}
