//! Arrow's C data and stream interfaces, as their producer.
//!
//! Each structure owns its private data until it is released. A consumer moves one by copying it
//! and clearing the original's `release`, so dropping releases only what nobody took.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};

use super::column::{Batches, Values};

const NULLABLE: i64 = 2;
const EIO: c_int = 5;

#[repr(C)]
struct Schema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *mut *mut Schema,
    dictionary: *mut Schema,
    release: Option<unsafe extern "C" fn(*mut Schema)>,
    private_data: *mut Children<Schema>,
}

#[repr(C)]
struct Array {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *mut *const c_void,
    children: *mut *mut Array,
    dictionary: *mut Array,
    release: Option<unsafe extern "C" fn(*mut Array)>,
    private_data: *mut ArrayData,
}

#[repr(C)]
pub(super) struct Stream {
    get_schema: unsafe extern "C" fn(*mut Stream, *mut Schema) -> c_int,
    get_next: unsafe extern "C" fn(*mut Stream, *mut Array) -> c_int,
    get_last_error: unsafe extern "C" fn(*mut Stream) -> *const c_char,
    release: Option<unsafe extern "C" fn(*mut Stream)>,
    private_data: *mut Box<dyn Batches>,
}

// SAFETY: the interface lets one thread at a time use a stream, and `Stream::new` requires batches
// that are tied to none.
unsafe impl Send for Stream {}

macro_rules! released_on_drop {
    ($($type:ty),*) => {$(
        impl $type {
            unsafe extern "C" fn release(this: *mut Self) {
                // SAFETY: it is called once, on a structure whose private data is our box.
                unsafe {
                    drop(Box::from_raw((*this).private_data));
                    (*this).release = None;
                }
            }
        }

        impl Drop for $type {
            fn drop(&mut self) {
                if let Some(release) = self.release {
                    // SAFETY: nobody has released or moved it.
                    unsafe { release(self) };
                }
            }
        }
    )*};
}

released_on_drop!(Schema, Array, Stream);

/// Boxes, as the raw pointers that a consumer sees.
struct Children<T>(Vec<*mut T>);

impl<T> Children<T> {
    fn new(children: Vec<T>) -> Self {
        Self(
            children
                .into_iter()
                .map(Box::new)
                .map(Box::into_raw)
                .collect(),
        )
    }
}

impl<T> Drop for Children<T> {
    fn drop(&mut self) {
        for &child in &self.0 {
            // SAFETY: each is a box from `new`, and the consumer never frees one.
            drop(unsafe { Box::from_raw(child) });
        }
    }
}

/// What an array's pointers point into.
struct ArrayData {
    _buffers: Vec<*const c_void>,
    _children: Children<Array>,
    _values: Option<Values>,
}

impl Schema {
    fn new(name: &'static CStr, format: &'static CStr, children: Vec<Self>) -> Self {
        let mut children = Children::new(children);
        Self {
            format: format.as_ptr(),
            name: name.as_ptr(),
            metadata: null(),
            flags: if name.is_empty() { 0 } else { NULLABLE },
            n_children: children.0.len() as i64,
            children: children.0.as_mut_ptr(),
            dictionary: null_mut(),
            release: Some(Self::release),
            private_data: Box::into_raw(Box::new(children)),
        }
    }
}

impl Array {
    /// A column if it has values, and otherwise a batch of columns.
    fn new(length: usize, values: Option<Values>, children: Vec<Self>) -> Self {
        let mut buffers: Vec<*const c_void> = vec![null()];
        if let Some(values) = &values {
            buffers = vec![
                values.validity.as_ptr().cast(),
                values.words.as_ptr().cast(),
            ];
            buffers.extend(
                values
                    .text
                    .as_ref()
                    .map(|text| text.as_ptr().cast::<c_void>()),
            );
        }
        let mut children = Children::new(children);
        Self {
            length: length as i64,
            null_count: values.as_ref().map_or(0, |values| values.nulls as i64),
            offset: 0,
            n_buffers: buffers.len() as i64,
            n_children: children.0.len() as i64,
            buffers: buffers.as_mut_ptr(),
            children: children.0.as_mut_ptr(),
            dictionary: null_mut(),
            release: Some(Self::release),
            private_data: Box::into_raw(Box::new(ArrayData {
                _buffers: buffers,
                _children: children,
                _values: values,
            })),
        }
    }
}

impl Stream {
    /// # Safety
    ///
    /// `batches` can be used and dropped on any thread.
    pub unsafe fn new(batches: Box<dyn Batches>) -> Self {
        Self {
            get_schema,
            get_next,
            get_last_error,
            release: Some(Self::release),
            private_data: Box::into_raw(Box::new(batches)),
        }
    }
}

/// # Safety
///
/// The stream is ours and not released, no other thread is using it, and `out` can be written.
unsafe fn answer<T>(
    stream: *mut Stream,
    out: *mut T,
    make: impl FnOnce(&mut dyn Batches) -> T,
) -> c_int {
    // SAFETY: as the caller promises.
    let work = || unsafe { out.write(make(&mut **(*stream).private_data)) };
    catch_unwind(AssertUnwindSafe(work)).map_or(EIO, |()| 0)
}

unsafe extern "C" fn get_schema(stream: *mut Stream, out: *mut Schema) -> c_int {
    let make = |batches: &mut dyn Batches| {
        let columns = batches.schema().into_iter();
        let columns = columns.map(|(name, format)| Schema::new(name, format, Vec::new()));
        Schema::new(c"", c"+s", columns.collect())
    };
    // SAFETY: the interface demands the same of its consumer.
    unsafe { answer(stream, out, make) }
}

unsafe extern "C" fn get_next(stream: *mut Stream, out: *mut Array) -> c_int {
    let make = |batches: &mut dyn Batches| match batches.next_batch() {
        Some((rows, columns)) => {
            let column = |values| Array::new(rows, Some(values), Vec::new());
            Array::new(rows, None, columns.into_iter().map(column).collect())
        }
        // SAFETY: zeros are numbers, null pointers and no `release`, which marks the end.
        None => unsafe { std::mem::zeroed() },
    };
    // SAFETY: the interface demands the same of its consumer.
    unsafe { answer(stream, out, make) }
}

/// Only a panic makes a call fail.
unsafe extern "C" fn get_last_error(_: *mut Stream) -> *const c_char {
    c"a bug in Wakeline stopped the reading; please report what it printed on standard error"
        .as_ptr()
}
