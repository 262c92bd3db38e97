//! Pointers from C, as types that can be checked without `unsafe`.
//!
//! These cannot be made in Rust. Whoever passes one vouches that it is null, or valid for the call.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};

use wakeline_sdk::Value;

use crate::boundary::{Failure, Handle, Outcome, Status, fail};

#[cold]
pub(crate) fn null(what: &str) -> Failure {
    let message = format_args!("`{what}` is a null pointer; pass what wakeline.h describes");
    fail(Status::NullPointer, message)
}

#[cold]
pub(crate) fn unknown(what: &str, number: u32) -> Failure {
    let message = format_args!("{number} is not {what}; use a constant from wakeline.h");
    fail(Status::Invalid, message)
}

/// A string that ends with a 0.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Text(*const c_char);

impl Text {
    #[inline]
    pub fn check(&self, what: &str) -> Outcome {
        match self.0.is_null() {
            true => Err(null(what)),
            false => Ok(()),
        }
    }

    #[inline]
    pub fn bytes(&self, what: &str) -> Outcome<&[u8]> {
        self.check(what)?;
        // SAFETY: it is not null, so the caller vouches for it.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    #[inline]
    pub fn get(&self, what: &str) -> Outcome<Cow<'_, str>> {
        self.bytes(what).map(String::from_utf8_lossy)
    }

    pub fn or_empty(&self) -> Cow<'_, str> {
        match self.0.is_null() {
            true => Cow::default(),
            false => self.get("").unwrap_or_default(),
        }
    }
}

/// The first of some items, whose count is another argument.
#[repr(transparent)]
pub(crate) struct Array<T>(*const T);

impl<T> Array<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// # Safety
    ///
    /// `count` is at most what the caller gave for this array.
    pub unsafe fn get(&self, count: usize, what: &str) -> Outcome<&[T]> {
        if count == 0 {
            return Ok(&[]);
        }
        if self.is_null() {
            return Err(null(what));
        }
        // Catches a negative count that was converted.
        if i32::try_from(count).is_err() || !self.0.is_aligned() {
            let message = format_args!("`{what}` is not an array of {count}; check its count");
            return Err(fail(Status::Invalid, message));
        }
        // SAFETY: it is aligned and not null, so the caller vouches for that many.
        Ok(unsafe { std::slice::from_raw_parts(self.0, count) })
    }
}

/// Where a new handle goes. It is not a reference, since C need not have initialised it.
#[repr(transparent)]
pub(crate) struct Output(*mut Handle);

impl Output {
    /// Stores the handle that `make` gives, or else the one that stands for nothing.
    pub fn fill(self, what: &str, make: impl FnOnce() -> Outcome<u64>) -> Outcome {
        if self.0.is_null() {
            return Err(null(what));
        }
        let made = make();
        // SAFETY: it is not null, so the caller vouches for it.
        unsafe { self.0.write(Handle(*made.as_ref().unwrap_or(&0))) };
        made.map(drop)
    }
}

/// `wakeline_value`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct RawValue {
    kind: u32,
    content: Content,
}

#[derive(Clone, Copy)]
#[repr(C)]
union Content {
    integer: i64,
    real: f64,
    text: Text,
}

/// A checked value, which owns its text if that had to be repaired.
pub(crate) enum CheckedValue<'a> {
    Plain(Value<'static>),
    Text(Cow<'a, str>),
}

impl RawValue {
    pub fn check(&self) -> Outcome<CheckedValue<'_>> {
        // SAFETY: the kind says which field was written.
        Ok(CheckedValue::Plain(unsafe {
            match self.kind {
                1 => Value::Bool(self.content.integer != 0),
                2 => Value::Integer(self.content.integer),
                3 => Value::Float(self.content.real),
                4 => return self.content.text.get("value").map(CheckedValue::Text),
                kind => return Err(unknown("a kind of value", kind)),
            }
        }))
    }
}

impl CheckedValue<'_> {
    pub fn get(&self) -> Value<'_> {
        match self {
            Self::Plain(value) => *value,
            Self::Text(text) => Value::Text(text),
        }
    }
}

/// The header's `WAKELINE_SAME_ROUND` and `WAKELINE_NO_CAPACITY` both mean none.
pub(crate) fn optional(number: u64) -> Option<u64> {
    (number != u64::MAX).then_some(number)
}
